import cv2
import numpy as np
import pytest

from simeye import InputError, open_dataset

from . import devices
from .devices import GAZES_DEG, SCREEN_TOML

ANGLES, POINTS = "yaw_deg,pitch_deg", "x_mm,y_mm,z_mm"
PX, CM = "screen_x_px,screen_y_px", "screen_x_cm,screen_y_cm"
PIXELS, AHEAD = devices.screen_pixels(GAZES_DEG), devices.forward(GAZES_DEG) * [-1, -1, 1]


def opened(folder, header, rows, settings=""):
    cv2.imwrite(str(folder / "a.png"), np.zeros((4, 4), np.uint8))
    lines = [",".join(map(str, ["a.png", *row])) for row in rows]
    (folder / "labels.csv").write_text("\n".join([f"camera.a,{header}", *lines]))
    (folder / "capture.toml").write_text(settings)
    return open_dataset(folder)


@pytest.mark.parametrize(
    ("header", "rows", "settings", "cause"),
    [
        (ANGLES, np.radians(GAZES_DEG), "", "probably radians"),
        (ANGLES, GAZES_DEG + np.array([90, 0]), "", "another axis"),
        (POINTS, AHEAD * [0.5, 0.5, 500], "", "span only .* another unit"),
        (POINTS, AHEAD * [500, 500, 0.5], "", "over 60 degrees .* another unit"),
        (PX, PIXELS / [1200, 800], "", "shares of the screen"),
        (PX, PIXELS / 20, "", "probably centimetres"),
        (CM, PIXELS / 2000, "", "metres"),
        (CM, PIXELS, "", "probably pixels"),
        (CM, PIXELS, SCREEN_TOML, "Check their unit"),
        (PX, PIXELS[[0, 2, 6, 8]] / [1200, 800], SCREEN_TOML, "larger unit"),
        (PX, PIXELS / 20, SCREEN_TOML, "larger unit"),
        (PX, PIXELS / 2, SCREEN_TOML, "larger unit"),
        (PX, PIXELS - [600, 400], SCREEN_TOML, "count from its centre"),
        (PX, PIXELS, SCREEN_TOML.replace("= 500", "= 50"), "not in millimetres"),
        (PX, PIXELS, SCREEN_TOML.replace("600, 400", "60, 40"), "not in millimetres"),
        (PX, PIXELS, SCREEN_TOML.replace("600, 400", "400, 600"), r"\[width, height\]"),
    ],
)
def test_labels_in_another_unit_are_refused_with_the_likely_cause(
    tmp_path, header, rows, settings, cause
):
    with pytest.raises(InputError, match=rf"labels\.csv: .* cannot be what they say.*{cause}"):
        opened(tmp_path, header, rows, settings)
    assert opened(tmp_path, header, rows, f"check_units = false\n{settings}").usable.all()


@pytest.mark.parametrize(
    ("header", "rows", "expected"),
    [
        (ANGLES, GAZES_DEG / 8, GAZES_DEG / 8),
        (POINTS, AHEAD / 2, GAZES_DEG),
        (CM, PIXELS / 20, GAZES_DEG),
        (PX, PIXELS[[0, 1, 3, 4]], GAZES_DEG[[0, 1, 3, 4]]),
    ],
)
def test_a_narrow_range_points_in_any_one_unit_and_a_run_cut_short_are_sound(
    tmp_path, header, rows, expected
):
    np.testing.assert_allclose(
        opened(tmp_path, header, rows, SCREEN_TOML).labels, expected, atol=1e-9
    )


def test_a_target_log_is_checked_alike(tmp_path):
    devices.write_companion(tmp_path, parts=(1,))
    devices.write_log(tmp_path, devices.protocol(targets=9))
    (tmp_path / "capture.toml").write_text(SCREEN_TOML.replace("1200, 800", "2400, 1600"))
    with pytest.raises(InputError, match=r"targets\.csv: .* a browser's pixels"):
        open_dataset(tmp_path)


def test_only_a_reason_leaves_a_row_out(tmp_path):
    cells = ["FALSE", "0", "0.0", "NA", "no", "Falsch", "", "TRUE", "blink"]
    rows = [(*gaze, cell) for gaze, cell in zip(GAZES_DEG, cells, strict=True)]
    assert opened(tmp_path, f"{ANGLES},left_out", rows).left_out_counts() == {"TRUE": 1, "blink": 1}


@pytest.mark.parametrize("label", [(-1, -1, -1), ("?", "shut.", ""), (1e6, 0, 1)])
def test_a_row_that_is_left_out_may_hold_anything(tmp_path, label):
    rows = [(*point, "train", "") for point in AHEAD] + [(*label, "NA", "blink")]
    data = opened(tmp_path, f"{POINTS},split,left_out", rows)
    assert data.left_out_counts() == {"blink": 1}
    np.testing.assert_allclose(data.labels[:-1], GAZES_DEG, atol=1e-9)


def test_a_missing_value_is_not_a_session(tmp_path):
    header = f"{ANGLES},session"
    assert set(opened(tmp_path, header, [(0, 0, "NA"), (9, 9, "")]).session) == {"1"}
    with pytest.raises(InputError, match="line 3: session is 'NA', which means no value"):
        opened(tmp_path, header, [(0, 0, 1), (9, 9, "NA")])


def test_unix_milliseconds_are_not_taken_for_seconds(tmp_path):
    with pytest.raises(InputError, match="line 2: time_s is too large for seconds"):
        opened(tmp_path, f"{ANGLES},time_s", [(0, 0, devices.UNIX_S * 1000)])
