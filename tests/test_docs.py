"""The docs' links lead somewhere, their commands exist, and their Python runs."""

import re
import shlex
from pathlib import Path

import pytest
import typer.main

from simeye import Layout
from simeye.cli.commands import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(app).commands


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_commands_take_those_options(page):
    for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["simeye"]:
            COMMANDS[words[1]].make_context(words[1], words[2:])


@pytest.mark.parametrize("name", ["python.md", "datasets.md"])
def test_python_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = blocks(ROOT / "docs" / name, "python")
    exec(example, {})


@pytest.mark.parametrize("name", ["layouts.md", "tablets.md"])
def test_example_layouts_load(name, tmp_path):
    (tmp_path / "layout.toml").write_text(blocks(ROOT / "docs" / name, "toml")[0])
    assert Layout.load(tmp_path / "layout.toml").cameras
