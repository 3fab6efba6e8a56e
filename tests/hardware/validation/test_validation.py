import json
import sys

import numpy as np
import pytest
from builders import layout_of
from prototypes import DESIGN, FAULTS, write_prototype

from simeye import Layout, evaluate, new, open_dataset, rank, render_dataset, validate
from simeye.api.options import Options
from simeye.cli import main
from simeye.design.rig import assemble
from simeye.hardware.validation import diagnosis
from simeye.hardware.validation.neon_layout import replay_misses_px
from simeye.hardware.validation.replica import Replica
from simeye.sources.recording import Recording

QUICK = {"subjects": 6, "estimator": "kernel-ridge", "frames": 240}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return write_prototype(tmp_path_factory.mktemp("prototype") / "sound", 1, frames=360)


@pytest.fixture(scope="module")
def validated(sound):
    return validate(DESIGN, sound, sound.parent / "report", **QUICK)


def test_a_sound_prototype_is_as_predicted_and_has_no_fault(validated, sound):
    assert (validated.verdict, validated.diagnosis.faults) == ("as predicted", ())
    assert validated.protocol.split == "session"
    assert len(validated.by_cameras) == 7
    errors = {variant.resolution_px: variant.error.mean for variant in validated.by_resolution}
    assert errors[1] > 1.5 * errors[5]
    assert sum(cell.frames for cell in validated.error_map) == validated.protocol.test_frames
    np.testing.assert_allclose(validated.diagnosis.slippage_mm, (0.6, 1.0, 0.7), atol=0.6)
    stored = json.loads((sound.parent / "report" / "validation.json").read_text())
    assert stored["measured"]["mean"] == validated.measured.mean


def test_the_report_opens_offline(validated, sound, browser_page):
    browser_page.goto((sound.parent / "report" / "report.html").as_uri())
    browser_page.wait_for_selector("#map .point")
    assert "as predicted" in browser_page.inner_text("h1")
    assert browser_page.locator("figure img").count() == 6


@pytest.mark.parametrize(
    "planted",
    ["2 mm forward", "5 degrees of aim", "swapped", "flipped", "100 ms late", "blurred", "dark"],
)
def test_a_planted_fault_is_named(planted, tmp_path, monkeypatch):
    monkeypatch.setattr(diagnosis, "REFERENCE_WEARERS", 8)
    recording = Recording.open(
        write_prototype(tmp_path / "take", 1, planted, frames=720 if "degrees" in planted else 360)
    )
    replica = Replica.of(
        recording.data, DESIGN, Options.of(conditions="mobile", subjects=1).simulator()
    )
    faults = {(f.kind, f.camera) for f in diagnosis.diagnose(recording, DESIGN, replica)[0].faults}
    assert faults - {("swapped", "temporal")} == {(FAULTS[planted], "below")}


def test_the_prediction_does_not_depend_on_the_captures_pictures(tmp_path):
    render_dataset("one-below", tmp_path / "good", subjects=1, frames=240)
    render_dataset(
        layout_of(name="below", look_at_mm=(38, -30, 0)), tmp_path / "bad", subjects=1, frames=240
    )
    ranking = rank(["one-below"], [tmp_path / "bad", tmp_path / "good"], tmp_path / "out", **QUICK)
    good, bad = ranking.validations
    assert (good.capture, good.verdict, bad.verdict) == ("good", "as predicted", "worse")
    assert good.predicted == bad.predicted


def test_only_max_error_sets_the_exit_status(tmp_path, monkeypatch, capsys):
    render_dataset("one-below", tmp_path / "take", subjects=1, frames=40)
    monkeypatch.chdir(tmp_path)
    for out, limit, status in (("a", "90", 0), ("b", "0.1", 1)):
        line = f"simeye validate one-below take --out {out} --subjects 3 --estimator knn"
        line += f" --json --max-error {limit}"
        monkeypatch.setattr(sys, "argv", line.split())
        with pytest.raises(SystemExit) as stop:
            main()
        assert stop.value.code == status
        assert json.loads(capsys.readouterr().out)["verdict"] == "too little data to say"


def test_a_field_of_view_is_cut_out_of_a_sensors_whole_image(tmp_path):
    whole = layout_of(fov_deg=None, sensor="pupil-eye", lens="cam3", resolution_px=192)
    narrow = layout_of(fov_deg=30, sensor="pupil-eye", lens="cam3")
    keys = {"subjects": 1, "frames": 30, "conditions": "ideal"}
    render_dataset(whole, tmp_path / "whole", format="plain", **keys)
    (tmp_path / "whole" / "dataset.json").unlink()
    render_dataset(narrow, tmp_path / "narrow", **keys)
    cut, direct = (
        Recording.open(tmp_path / name).dataset(narrow).pixels()[0] for name in ("whole", "narrow")
    )
    assert np.corrcoef(cut.ravel(), direct.ravel())[0, 1] > 0.99


def test_a_neon_recording_yields_its_own_layout(samples, tmp_path):
    own = assemble(
        Layout.load(new("layout", tmp_path / "neon.toml", capture=samples / "pupil-neon"))
    )
    for mine, shipped in zip(own.cameras, assemble(Layout.load("pupil-neon")).cameras, strict=True):
        np.testing.assert_allclose(mine.mount_from_camera, shipped.mount_from_camera, atol=0.1)


def test_neons_own_eye_states_render_the_pupil_where_it_really_is(samples):
    folder = samples / "pupil-neon"
    assert max(map(np.median, replay_misses_px(folder, open_dataset(folder), 60).values())) < 3


def test_the_real_core_camera_is_found_lower_than_the_shipped_pose_and_saturated(samples):
    layout = Layout.load("pupil-core")
    recording = Recording.open(samples / "pupil-core-9-targets").named_as(layout)
    replica = Replica.of(
        recording.data, layout, Options.of(conditions="lab", subjects=1).simulator()
    )
    found = diagnosis.diagnose(recording, layout, replica)[0]
    assert "saturated" in {fault.kind for fault in found.faults}
    assert found.cameras[0].fitted_mm[1] < found.cameras[0].intended_mm[1] - 3


def test_the_real_neon_recording_scores_under_085_in_time_blocks(samples):
    result = evaluate("pupil-neon", capture=samples / "pupil-neon")
    assert result.split == "time"
    assert 0.5 < result.error.mean <= 0.85
