import json
import subprocess
import sys

import pytest
from builders import write_capture

from simeye.cli import main


@pytest.fixture
def simeye(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def call(line):
        monkeypatch.setattr(sys, "argv", ["simeye", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return call


def test_a_starter_layout_is_scored_as_one_json_object(simeye):
    assert simeye("new layout mine.toml")[0] == 0
    status, out, _ = simeye(
        "evaluate mine.toml --subjects 3 --frames 90 --people 8 --estimator kernel-ridge --json"
    )
    result = json.loads(out)
    assert (status, result["buildable"], result["cameras"], result["pixels"]) == (0, True, 1, 25)
    assert result["error"]["ci95"][0] < result["error"]["mean"] < result["chance"]["mean"]


def test_a_capture_is_inspected_and_scored_with_its_split_named(simeye, tmp_path):
    write_capture(tmp_path / "take")
    found = json.loads(simeye("inspect take --json")[1])
    assert [found[key] for key in ("format", "cameras", "frames", "labelled_frames")] == [
        "plain",
        ["eye"],
        96,
        96,
    ]
    assert "Split by target" in simeye("evaluate --capture take --estimator knn")[1]


def test_render_reports_how_often_the_pupil_is_seen(simeye):
    status, out, err = simeye("render one-below --out set --subjects 1 --frames 30")
    assert status == 0
    assert "pupil seen in" in out
    assert "rendering 1/1" in err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate", "Give a layout"),
        ("evaluate one-bellow", "Did you mean 'one-below'?"),
        ("evaluate one-below --conditions mobil", "Did you mean 'mobile'?"),
        ("evaluate one-below --subjects 0", "subjects"),
        ("evaluate --capture . --conditions lab", "does not apply"),
        ("inspect nowhere", "nowhere: no such folder"),
        ("run quickstart --out x --trials 0", "trials"),
        ("new glasses x.toml", "Choose from"),
    ],
)
def test_bad_input_is_one_line_and_status_two(simeye, line, message):
    status, out, err = simeye(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_help_loads_no_heavy_library():
    code = (
        "import sys, simeye.cli.commands; print({'numpy', 'torch', 'pydantic'} & set(sys.modules))"
    )
    assert (
        subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout
        == "set()\n"
    )
