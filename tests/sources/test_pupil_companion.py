import shutil

import numpy as np
import pytest

from simeye import InputError, evaluate, open_dataset
from simeye.design import geometry
from simeye.sources.pupil.neon import read_calibration

from . import devices
from .devices import UNIX_S, assert_labels_match_pictures, has_problem


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return devices.write_companion(tmp_path_factory.mktemp("neon"))


@pytest.fixture
def neon(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "neon")


@pytest.mark.parametrize("device", ["neon", "invisible"])
def test_both_eyes_are_labelled_with_the_devices_estimates(tmp_path, device):
    data = open_dataset(devices.write_companion(tmp_path, device, parts=(1, 2, 10)))
    assert (data.format, data.label_source) == (f"pupil-{device}", "device estimates")
    assert data.usable.sum() == 3 * 54 and (np.diff(data.time_s) > 0).all()
    assert has_problem(data, "part 3", "missing")
    assert has_problem(data, "nominal lens") == (device == "invisible")
    for eye in ("left", "right"):
        assert_labels_match_pictures(data, eye, eye)
        first = data.images[eye].read(np.array([0]))[0] * 255
        assert np.abs(first - devices.eyes(eye)[0]).mean() < 3


def test_gaze_is_matched_by_time_and_not_by_part(neon):
    for suffix in (".raw", ".time"):
        (neon / f"gaze ps2{suffix}").replace(neon / f"gaze ps1{suffix}")
    data = open_dataset(neon)
    assert data.usable.tolist() == [False] * 54 + [True] * 54


def test_gaze_computed_afterwards_at_200_hz_comes_first(neon):
    shutil.copy(neon / "gaze ps1.time", neon / "gaze_200hz.time")
    np.tile(np.float32([820, 590]), (54, 1)).tofile(neon / "gaze_200hz.raw")
    np.testing.assert_allclose(open_dataset(neon).labels[:54], 0, atol=1e-6)


def test_frames_not_worn_and_blinks_are_left_out(neon):
    (neon / "worn ps1.raw").write_bytes(bytes(4) + b"\xff" * 50 + b"\n")
    start = (UNIX_S + 2) * 10**9 + 1_000_000
    (neon / "blinks ps1.raw").write_bytes(
        bytes(4) + np.int64([start, start + 15_000_000]).tobytes()
    )
    data = open_dataset(neon)
    assert data.left_out_counts() == {"not worn": 4, "blink": 3} and not data.problems


def test_a_slower_worn_stream_covers_the_frames_between_its_samples(neon):
    for suffix in (".raw", ".time"):
        shutil.copy(neon / f"gaze ps1{suffix}", neon / f"gaze_200hz{suffix}")
    np.fromfile(neon / "gaze ps1.time", "<i8")[1::3].tofile(neon / "gaze ps1.time")
    (neon / "worn ps1.raw").write_bytes(b"\xff" * 6 + bytes(6) + b"\xff" * 6)
    off = open_dataset(neon).left_out == "not worn"
    assert np.flatnonzero(off).tolist() == list(range(18, 36))


def test_empty_side_files_count_as_absent(neon):
    for name in ("gaze_200hz.raw", "gaze_200hz.time", "gaze.dtype"):
        (neon / name).touch()
    (neon / "Neon Sensor Module v1 ps2.time").write_bytes(b"")
    data = open_dataset(neon)
    assert data.usable.sum() == 54 and has_problem(data, "ps2.time is not used: empty")


@pytest.mark.parametrize("removed", ["*.time", "*_timestamps.npy", "nothing"])
@pytest.mark.parametrize(
    ("device", "size_px"), [("neon", (1600, 1200)), ("invisible", (1088, 1080))]
)
def test_a_folder_that_a_player_has_converted_reads_as_before(tmp_path, device, size_px, removed):
    before = open_dataset(devices.write_companion(tmp_path, device, parts=(1,))).loaded()
    devices.convert_as_player(tmp_path, device, size_px)
    for file in list(tmp_path.glob(removed)):
        file.unlink()
    data = open_dataset(tmp_path).loaded()
    assert (data.format, data.left_out_counts()) == (before.format, {"not worn": 4})
    np.testing.assert_allclose(data.time_s - UNIX_S, before.time_s - UNIX_S, atol=1e-6)
    np.testing.assert_allclose(data.labels[5:], before.labels[5:], atol=1e-4)
    for eye in ("left", "right"):
        np.testing.assert_array_equal(data.images[eye].frames, before.images[eye].frames)


@pytest.mark.parametrize("described", [True, False])
def test_eye_states_with_lid_columns_are_read(neon, described):
    shutil.copy(neon / "gaze ps1.time", neon / "eye_state ps1.time")
    np.tile(np.arange(20, dtype="<f4"), (54, 1)).tofile(neon / "eye_state ps1.raw")
    if described:
        (neon / "eye_state.dtype").write_text(str([(f"f{k}", "<f4") for k in range(20)]))
    extras = open_dataset(neon).extras
    assert extras["pupil_mm"][53].tolist() == [0, 7]
    assert extras["eye_centre_mm"][53].tolist() == [[1, 2, 3], [8, 9, 10]]
    assert extras["optical_axis"][53].tolist() == [[4, 5, 6], [11, 12, 13]]
    assert np.isnan(extras["pupil_mm"][54:]).all()


def test_a_description_of_rows_is_parsed_and_never_run(neon):
    (neon / "gaze.dtype").write_text(f"open({str(neon / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match=r"gaze\.dtype: damaged"):
        open_dataset(neon)
    assert not (neon / "ran").exists()


def test_a_damaged_calibration_is_named_and_not_used(neon):
    content = bytearray((neon / "calibration.bin").read_bytes())
    content[14] ^= 1
    (neon / "calibration.bin").write_bytes(content)
    with pytest.raises(InputError, match="checksum"):
        read_calibration(neon)
    data = open_dataset(neon)
    assert has_problem(data, "checksum") and has_problem(data, "nominal lens")


def test_a_cloud_export_says_that_it_lacks_eye_video(tmp_path):
    (tmp_path / "info.json").write_text('{"data_format_version": "2.3"}')
    (tmp_path / "gaze.csv").write_text("timestamp [ns],gaze x [px],gaze y [px]\n")
    with pytest.raises(InputError, match="Cloud export without eye video"):
        open_dataset(tmp_path)


@pytest.mark.parametrize("reordered", ["0", "2"])
def test_frames_predicted_from_a_lost_one_are_left_out(neon, reordered):
    shown = np.repeat(np.arange(9), 6)
    frames = np.concatenate([devices.eyes(eye)[shown] for eye in ("left", "right")], axis=2)
    options = {"x264-params": f"keyint=18:min-keyint=18:scenecut=0:b-adapt=0:bframes={reordered}"}
    path = neon / "Neon Sensor Module v1 ps1.mp4"
    devices.write_video(path, frames, None, "libx264", options, spoil=19)
    data = open_dataset(neon).loaded()
    assert data.usable[:15].all() and not data.usable[21:36].any() and data.usable[36:].all()
    assert_labels_match_pictures(data)


def test_the_real_recording_is_within_its_error_at_five_by_five(samples):
    result = evaluate(capture=samples / "pupil-neon", estimator="kernel-ridge", workers=1)
    assert (result.split, result.protocol.test_frames) == ("time", 1545)
    assert result.error.mean <= 0.85


def test_the_real_eye_states_agree_with_the_labels_and_the_cameras(samples):
    data = open_dataset(samples / "pupil-neon")
    data, cameras = data.select(data.usable), read_calibration(samples / "pupil-neon")
    axes, centres = data.extras["optical_axis"], data.extras["eye_centre_mm"]
    angles = geometry.yaw_pitch(axes.mean(axis=1) * [-1, -1, 1])
    assert all(np.corrcoef(angles[:, k], data.labels[:, k])[0, 1] > 0.7 for k in (0, 1))
    assert (centres[:, 0, 0] < -25).all() and (centres[:, 1, 0] > 25).all()
    for index, eye in enumerate(("left", "right")):
        camera_from_scene = np.linalg.inv(cameras[eye].scene_from_camera)
        pupils = geometry.transformed(camera_from_scene, (centres + 10.15 * axes)[:, index])
        assert np.abs(cameras[eye].intrinsics.project(pupils) - 96).max() < 60
