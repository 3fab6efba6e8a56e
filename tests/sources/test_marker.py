import cv2
import numpy as np
import pytest

from simeye import InputError, inspect, open_dataset
from simeye.sources.markers import find_marker

from . import devices
from .devices import GAZES_DEG, scene_picture


@pytest.mark.parametrize(
    ("kind", "radius", "squash"),
    [("concentric", 9, 1), ("concentric", 60, 1), ("concentric", 25, 0.55), ("aruco", 18, 1)],
)
def test_a_blurred_noisy_marker_is_found_within_half_a_pixel(kind, radius, squash):
    image = cv2.GaussianBlur(scene_picture((170.3, 110.6), kind, radius, squash), (0, 0), 0.7)
    noisy = image * 0.6 + np.random.default_rng(0).normal(20, 3, image.shape)
    np.testing.assert_allclose(find_marker(noisy.astype(np.uint8)), (170.3, 110.6), atol=0.5)


@pytest.mark.parametrize("kind", ["none", "stop"])
def test_clutter_and_the_stop_marker_are_not_targets(kind):
    for seed in range(5):
        assert np.isnan(
            find_marker(scene_picture((150, 120), kind, 15 + 9 * seed, seed=seed))
        ).all()


def test_two_markers_are_no_target():
    assert np.isnan(find_marker(np.hstack([scene_picture((150, 120))] * 2))).all()


@pytest.mark.parametrize("side", [60, 150, 500])
def test_pupils_own_artwork_is_told_from_its_stop_marker(samples, side):
    def shown(name):
        art = cv2.imread(str(samples / "pupil-marker" / name), cv2.IMREAD_GRAYSCALE)
        art = cv2.resize(
            art, None, fx=side / len(art), fy=side / len(art), interpolation=cv2.INTER_AREA
        )
        return np.pad(
            art, ((100, 620 - art.shape[0]), (200, 1080 - art.shape[1])), constant_values=200
        )

    image = shown("calibration.jpg")
    middle = np.argwhere(image < 100).mean(axis=0)[::-1]
    np.testing.assert_allclose(find_marker(image), middle, atol=1 + side / 100)
    assert np.isnan(find_marker(shown("stop.jpg"))).all()


def write_sweep(folder, pictures, settings):
    devices.write_video(folder / "scene.avi", pictures)
    devices.write_video(folder / "eye.avi", devices.eyes())
    rows = [f"eye.avi,{k},scene.avi,{len(GAZES_DEG) - 1 - k}" for k in range(len(GAZES_DEG))]
    (folder / "labels.csv").write_text("\n".join(["camera.left,frame,scene,frame.scene", *rows]))
    (folder / "capture.toml").write_text(settings)
    return folder


CALIBRATED = (
    "[scene]\nfocal_px = 250\ncentre_px = [150, 125]\ndistortion = [-0.3, 0.1, 0.001, -0.002]"
)


@pytest.mark.parametrize("kind", ["concentric", "aruco"])
def test_a_plain_capture_is_labelled_through_its_scene_camera(tmp_path, kind):
    pictures = [scene_picture(place, kind) for place in devices.scene_pixels(GAZES_DEG)[::-1]]
    pictures[0] = scene_picture((0, 0), "none")
    data = open_dataset(write_sweep(tmp_path, pictures, CALIBRATED))
    assert (data.label_source, list(data.images)) == ("scene marker", ["left"])
    assert data.usable.tolist() == [True] * 8 + [False]
    devices.assert_labels_match_pictures(data, within_deg=0.15)


def test_a_field_of_view_stands_for_a_pinhole(tmp_path):
    pictures = [scene_picture((159.5 - 80, 119.5))] * 9
    labels = open_dataset(write_sweep(tmp_path, pictures, "scene.fov_deg = 90")).labels
    np.testing.assert_allclose(labels[0], (np.degrees(np.arctan(0.5)), 0), atol=0.15)


def test_a_sweep_without_a_marker_is_refused(tmp_path):
    with pytest.raises(InputError, match="shows no marker"):
        open_dataset(write_sweep(tmp_path, [scene_picture((0, 0), "none")] * 9, CALIBRATED))


def write_world(folder, gaze_at, seconds):
    devices.write_core(folder, seconds=seconds)
    (folder / "notify.pldata").unlink()
    times = np.arange(0.02, seconds, 1 / 15)
    places = devices.scene_pixels(gaze_at(times))
    drawn = {place: scene_picture(place) for place in set(map(tuple, places))}
    devices.write_video(folder / "world.mp4", [drawn[tuple(place)] for place in places], times)
    np.save(folder / "world_timestamps.npy", times + 500)
    return folder


def test_a_moving_marker_is_followed_between_scene_frames_and_outranks_estimates(tmp_path):
    def sweep(time_s):
        return np.column_stack([15 * np.sin(time_s), 10 * np.cos(time_s)])

    write_world(tmp_path, sweep, seconds=3)
    gaze = [d | {"confidence": 1} for d in devices.references(np.arange(0, 3, 0.03), 500.0)]
    devices.write_pldata(tmp_path / "gaze.pldata", gaze)
    data = open_dataset(tmp_path)
    assert (data.label_source, inspect(tmp_path).default_split) == ("scene marker", "time")
    inner = slice(1, -2)
    np.testing.assert_allclose(
        data.labels[inner], sweep(data.time_s - devices.UNIX_S)[inner], atol=0.15
    )
    (tmp_path / "capture.toml").write_text('labels = "device"')
    assert open_dataset(tmp_path).label_source == "device estimates"


def test_a_marker_that_jumps_leaves_the_eyes_time_and_a_revisit_is_one_target(tmp_path):
    write_world(tmp_path, lambda time_s: GAZES_DEG[devices.dwelling(time_s) % 3], seconds=4)
    data = open_dataset(tmp_path)
    assert 0.29 < ((data.time_s[data.usable] - devices.UNIX_S) % 1)[:15].min() < 0.4
    assert inspect(tmp_path).targets == 3 and data.target[15] == data.target[105]
