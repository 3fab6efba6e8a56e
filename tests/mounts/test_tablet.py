import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from builders import tiny_study

from simeye import (
    InputError,
    Layout,
    compare,
    evaluate,
    open_dataset,
    predict,
    run,
    train,
    validate,
)
from simeye.api.options import Options
from simeye.design import geometry
from simeye.design.intrinsics import Intrinsics
from simeye.design.rig import assemble
from simeye.evaluation import buildability
from simeye.eye.states import posed
from simeye.eye.wearers import NOMINAL
from simeye.mounts import mount_of
from simeye.mounts.tablet.eye_crops import eye_centres, sighting

TAB = Layout.load("galaxy-tab-s")
SMALL = TAB.with_cameras(resolution_px=(480, 270))
QUICK = {"subjects": 2, "frames": 240, "estimator": "kernel-ridge", "calibration": "from-scratch"}


def test_users_sit_at_30_to_50_cm_facing_the_screen_and_look_where_the_label_says():
    schedule, states = Options.of(frames=600).simulator().wearing(0, mount_of(TAB))
    eyes = np.linalg.inv(states.head_from_mount)[:, :3, 3]
    assert (
        300 - 1e-6
        <= np.linalg.norm(eyes, axis=1).min()
        < np.linalg.norm(eyes, axis=1).max()
        <= 500 + 1e-6
    )
    x_cm, y_cm = TAB.tablet.labels_cm(schedule.target_mm).T
    yaw, pitch = geometry.yaw_pitch(states.socket_from_eye[:, 0, :, 2]).T
    assert np.corrcoef(x_cm, yaw)[0, 1] < -0.9  # the screen's right is the user's right
    assert np.corrcoef(y_cm, pitch)[0, 1] < -0.6
    assert pitch.mean() < -8


def test_a_narrow_view_pays_for_the_eyes_that_it_misses():
    wide, narrow = (evaluate(SMALL.with_cameras(fov_deg=fov), **QUICK) for fov in (80, 20))
    assert wide.error.unit == "cm"
    assert wide.error.mean < 0.6 * wide.chance.mean < 0.7 * narrow.error.mean
    assert wide.protocol.test_frames == narrow.protocol.test_frames


@pytest.mark.parametrize(
    ("width_px", "focal_px", "reach_mm"),
    [(200, 160, 160 / 28), (1280, 480, 480 / (1280 / 16))],
)
def test_eyes_are_lost_beyond_the_distance_at_which_the_finder_fails(width_px, focal_px, reach_mm):
    """`reach_mm` is for each millimetre between the eyes, by similar triangles."""
    camera = assemble(TAB).cameras[0]
    lens = Intrinsics((width_px,) * 2, (focal_px,) * 2, (width_px / 2,) * 2)
    camera, states = replace(camera, intrinsics=lens), posed(NOMINAL, np.zeros((2, 2)))
    left, right = (eye_centres(states, side)[0] for side in (1, -1))
    head_from_camera = np.tile(np.diag([1.0, -1, -1, 1]), (2, 1, 1))
    head_from_camera[:, 2, 3] = left[2] + (left - right)[0] * reach_mm * np.array([0.99, 1.01])
    states = replace(
        states, head_from_mount=head_from_camera @ np.linalg.inv(camera.mount_from_camera)
    )
    assert sighting(camera, states, 1).lost.tolist() == ["", "eyes too small to find"]


def test_a_camera_too_coarse_for_the_eye_finder_does_no_better_than_chance():
    coarse = evaluate(TAB.with_cameras(resolution_px=(96, 54)), **QUICK | {"frames": 120})
    assert coarse.error.mean > 0.95 * coarse.chance.mean
    lost = dict(re.findall(r"(view|finder) in (\d+) of 240 frames", " ".join(coarse.notes)))
    assert int(lost["finder"]) == 240 - int(lost["view"]) > 200


@pytest.mark.parametrize(("y_mm", "kinds"), [(79, []), (60, ["blocks view"]), (95, ["overlap"])])
def test_a_camera_must_be_on_the_bezel(y_mm, kinds):
    rig = assemble(TAB.with_cameras(position_mm=(0, y_mm, 0)))
    assert [problem.kind for problem in buildability.problems(rig)] == kinds


def test_a_study_searches_the_bezel(tmp_path):
    space = {"sensors": "tablet-front", "width_px": [160, 320], "fov_deg": [60, 80]}
    summary = run(
        tiny_study(tablet={}, space=space, search={"trials": 3}, protocol={"frames": 30}),
        tmp_path,
        workers=1,
    )
    layout = Layout.load(tmp_path / summary.front[0].layout)
    assert layout.tablet.past_screen_mm(np.array(layout.cameras[0].position_mm)) == pytest.approx(
        7, abs=0.1
    )
    assert summary.front[0].error.unit == "cm"


@pytest.fixture(scope="module")
def cropped(tmp_path_factory):
    """A capture of both eyes side by side, from a user whom no prediction simulates."""
    folder = tmp_path_factory.mktemp("tablet")
    data = Options.of(subjects=1, frames=120, seed=5).simulator().dataset(SMALL)
    frames = np.dstack([images.read(np.arange(120)) for images in data.images.values()])
    lines = ["session,time_s,camera.front,screen_x_cm,screen_y_cm"]
    for row in np.flatnonzero(data.usable & (frames.min(axis=(1, 2)) > 0)):
        cv2.imwrite(str(folder / f"{row}.png"), np.rint(frames[row] * 255).astype(np.uint8))
        lines.append(f"{row // 40},{row},{row}.png,{data.labels[row, 0]},{data.labels[row, 1]}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder


def test_validate_compares_a_tablet_layout_with_a_tablet_capture(cropped, tmp_path):
    result = validate(SMALL, cropped, tmp_path, cropped=True, subjects=4)
    assert (result.protocol.estimator, result.measured.unit, result.verdict) == (
        "screen",
        "cm",
        "as predicted",
    )
    with pytest.raises(InputError, match="outside the layout's screen"):
        validate(SMALL.changed(tablet={"screen_mm": (100, 60)}), cropped, cropped=True)


@pytest.mark.parametrize(
    ("screen", "refusal"),
    [
        ("", "pixels of a screen of unknown size.*size_mm.*2560 by 1600"),
        ("size_px = [2560, 1600]", "reach only 48% across .* 48% down"),
        ("size_px = [1280, 800]\ndistance_mm = 400", "angles.*no screen.distance_mm"),
        ("size_px = [1280, 800]", None),
    ],
)
def test_a_browsers_pixels_are_never_taken_for_the_tablets(tmp_path, screen, refusal):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((20, 50), np.uint8))
    lines = ["camera.front,screen_x_px,screen_y_px", "a.png,64,40", "a.png,1224,765"]
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    if screen:
        (tmp_path / "capture.toml").write_text(f"[screen]\nsize_mm = [226.2, 141.4]\n{screen}")
    if refusal:
        with pytest.raises(InputError, match=refusal):
            validate(TAB, tmp_path, cropped=True)
    else:
        data = open_dataset(tmp_path)
        mount_of(TAB).require_labels(data)
        assert data.labels[0] == pytest.approx([22.62 / 20, 14.14 / 20])


def test_a_cropped_model_is_trained_by_default_as_screen_and_predicts_with_the_filter(
    cropped, tmp_path
):
    assert train(capture=cropped, out=tmp_path / "model", cropped=True).estimator == "screen"
    result = predict(tmp_path / "model", capture=cropped, out=tmp_path / "gaze.csv")
    table = np.genfromtxt(tmp_path / "gaze.csv", delimiter=",", names=True)
    truth = np.genfromtxt(cropped / "labels.csv", delimiter=",", names=True)
    assert result.estimates == len(truth)
    for column in ("screen_x_cm", "raw_screen_x_cm"):
        assert np.corrcoef(table[column], truth["screen_x_cm"])[0, 1] > 0.9


def test_a_camera_that_is_blind_in_its_band_cannot_be_built():
    result = evaluate(SMALL.with_cameras(band="infrared"), **QUICK)
    assert "is blind at 850 nm" in result.problems[0]


def test_a_comparison_says_when_a_camera_loses_the_eyes():
    narrow = SMALL.with_cameras(fov_deg=20).changed(name="narrow")
    assert "narrow: an eye is outside" in " ".join(compare([SMALL, narrow], **QUICK).notes)
