"""A design's problems, and an error near chance, lead every output that shows the error."""

import json
import logging
import re
import sys

import numpy as np
import pytest
from builders import layout_of, tiny_study
from typer.testing import CliRunner

import simeye
from simeye import cli
from simeye.cli.commands import app
from simeye.dashboard.app.server import create_app
from simeye.dashboard.app.workspace import Workspace
from simeye.evaluation import forecast

UNSAFE = layout_of(light=[{"name": "led", "position_mm": (41, -19, 24), "beam_deg": 10}])
QUICK = ["--subjects=1", "--frames=240", "--estimator=kernel-ridge", "--workers=1", "--people=8"]


def printed(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def first_in_report(folder):
    return re.search(r"<main>\s*(.*)", (folder / "report.html").read_text(encoding="utf-8"))[1]


@pytest.mark.parametrize("command", ["evaluate", "stress", "compare", "validate"])
def test_an_unsafe_light_is_the_first_thing_said(command, tmp_path):
    (tmp_path / "unsafe.toml").write_text(UNSAFE.toml())
    more = {"evaluate": [], "compare": ["one-below"], "validate": [tmp_path / "take"]}
    arguments = [command, tmp_path / "unsafe.toml", *more.get(command, ()), *QUICK]
    if command == "validate":
        arguments.remove("--people=8")
        simeye.render_dataset(UNSAFE, tmp_path / "take", subjects=1, frames=90, workers=1)
    if command == "evaluate":
        assert "light 'led'" in json.loads(printed(*arguments, "--json"))["warnings"][0]
    else:
        arguments += ["--out", tmp_path / "out"]
    assert re.match(r"Warning .*cannot be built: light 'led'", printed(*arguments))
    assert command == "evaluate" or "annot be built: light" in first_in_report(tmp_path / "out")


def test_the_designer_gives_no_plain_error_for_an_unsafe_design(tmp_path):
    client = create_app(Workspace(tmp_path)).server.test_client()
    answer = client.post("/designer/estimate", json={"layout": UNSAFE.table()}).json
    assert answer["flags"].startswith("cannot be built")
    assert "light 'led'" in answer["warnings"][0]


def test_a_search_near_chance_recommends_nothing_and_says_so(tmp_path):
    weak = tiny_study(space={"resolution_px": 1, "cameras": 1}, search={"trials": 3})
    (tmp_path / "weak.toml").write_text(weak.toml())
    text = printed("run", tmp_path / "weak.toml", "--out", tmp_path / "out", "--workers=1")
    assert text.startswith("Warning  no layout is recommended")
    assert "Build trial" not in text and "(near chance)" in text
    assert "No layout is recommended" in first_in_report(tmp_path / "out")


def test_a_sound_design_has_no_warning():
    result = simeye.evaluate("three-around", subjects=1, frames=240, people=8, estimator="knn")
    assert result.warnings == ()


def test_a_bug_shows_its_traceback_and_has_its_own_exit_status(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["simeye", "evaluate", "one-below", *QUICK])
    monkeypatch.setattr("simeye.api.evaluate.simulated_score", lambda *given, **keys: 1 / 0)
    with pytest.raises(SystemExit) as stop:
        cli.main()
    assert stop.value.code == 70
    assert re.search("Traceback.*ZeroDivisionError", capsys.readouterr().err, re.DOTALL)


def test_what_cannot_fit_is_refused_before_anything_is_rendered(monkeypatch, tmp_path):
    monkeypatch.setattr("simeye.render.camera.SimulatedCamera.record", None)
    with pytest.raises(simeye.InputError, match="too much to train on"):
        simeye.evaluate("one-below", resolution=4096)
    with pytest.raises(simeye.InputError, match=r"that disk has|GB of memory"):
        simeye.render_dataset("one-below", tmp_path, resolution=4096, subjects=10_000)
    with pytest.raises(simeye.InputError, match="GB of memory"):
        forecast.Forecast(1, 1e15).announce("it")


def test_long_work_is_forecast_before_it_starts(caplog):
    def stop(done, total):
        raise KeyboardInterrupt

    with caplog.at_level(logging.INFO, "simeye"), pytest.raises(KeyboardInterrupt):
        simeye.evaluate("one-below", resolution=128, progress=stop)
    assert re.fullmatch(r"Expect about [\d.]+ CPU-minutes, and .* GB a process", caplog.messages[0])


@pytest.mark.parametrize("frames", [1, 6])
def test_a_handful_of_frames_can_be_rendered_in_the_dark(tmp_path, frames):
    conditions = {"ambient_lux": 0 if frames == 1 else [0, 100]}
    simeye.render_dataset("one-below", tmp_path, subjects=1, frames=frames, conditions=conditions)
    images = simeye.open_dataset(tmp_path).images["below"].read(np.arange(frames))
    assert images.min() > 0
