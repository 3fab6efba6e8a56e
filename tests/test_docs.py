"""The docs' links lead somewhere, their commands exist, and their Python runs."""

import pkgutil
import re
import shlex
from pathlib import Path

import pytest
import typer.main

from simeye import Layout
from simeye.cli.commands import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / f"{name}.md" for name in ("README", "CHANGELOG", "CONTRIBUTING")]
PAGES += sorted((ROOT / "docs").glob("*.md"))
COMMANDS = typer.main.get_command(app).commands
RELEASED_NAMES = [
    "evaluate", "inspect", "new", "render_dataset", "run", "draw", "stress", "compare", "export",
    "validate", "rank", "characterize", "record", "train", "predict", "read_summary",
    "open_dataset", "TorchDataset", "Model", "InputError", "Camera", "Light", "Layout.with_cameras",
    "Study.load", "Sensor.changed", "Frame.toml", "Conditions", "api.dashboard.serve_dashboard",
    "dashboard.figures.front_figure", "dashboard.study_figures.convergence_figure",
    "dashboard.style.CONFIG", "results.reader.StudyReader.look", "hardware.model.Model.moment",
    "estimators.tablet.tracker.Tracker", "estimators.tablet.tracker.smoothed",
    "sources.pupil.pldata.datums", "sources.pupil.pldata.stored_polynomials",
    "sources.pupil.neon.read_calibration",
]  # fmt: skip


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
    examples = blocks(ROOT / "docs" / name, "python")
    assert examples
    for example in examples:
        exec(example, {})


@pytest.mark.parametrize("name", ["layouts.md", "tablets.md"])
def test_example_layouts_load(name, tmp_path):
    (tmp_path / "layout.toml").write_text(blocks(ROOT / "docs" / name, "toml")[0])
    assert Layout.load(tmp_path / "layout.toml").cameras


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_python_name_that_a_page_shows_imports(page):
    text = page.read_text(encoding="utf-8")
    names = re.findall(r"(?<![\w./-])simeye(?:\.\w+)+", text)
    for module, listed in re.findall(r"from (simeye[\w.]*) import (.+)", text):
        names += [f"{module}.{name}" for name in listed.split(", ")]
    for package, rows in re.findall(r"Class in `(simeye[\w.]+)`.*\n((?:\|.*\n)+)", text):
        names += [f"{package}.{name}" for name in re.findall(r"\| `(\w+\.\w+)` \|", rows)]
    for name in names:
        assert pkgutil.resolve_name(name) is not None


@pytest.mark.parametrize("name", RELEASED_NAMES)
def test_every_python_name_that_a_release_documented_imports(name):
    assert pkgutil.resolve_name(f"simeye.{name}") is not None
