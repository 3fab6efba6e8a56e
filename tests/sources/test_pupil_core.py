import pickle
import shutil

import cv2
import msgpack
import numpy as np
import pytest

from simeye import InputError, evaluate, inspect, open_dataset
from simeye.estimators.pupil_polynomial import pupil_terms
from simeye.sources.pupil import pldata

from . import devices
from .devices import GAZES_DEG, UNIX_S, assert_labels_match_pictures, has_problem


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return devices.write_core(tmp_path_factory.mktemp("core"))


@pytest.fixture
def folder(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "séance de test" / "000")


def change_times(folder, change, stem="eye1"):
    times = np.load(folder / f"{stem}_timestamps.npy")
    change(times)
    np.save(folder / f"{stem}_timestamps.npy", times)


def left_eye(time_s):
    return devices.eyes()[devices.dwelling(time_s)]


LEFT_TIMES = np.arange(0.01, 9, 1 / 30)


@pytest.mark.parametrize("version", [1, 3])
def test_references_label_both_eyes_upright(tmp_path, version):
    data = open_dataset(devices.write_core(tmp_path, version))
    assert (data.format, data.label_source, data.problems) == ("pupil-core", "targets", ())
    assert data.usable.sum() > 170
    for eye in ("left", "right"):
        assert_labels_match_pictures(data, eye, eye)
        first = data.images[eye].read(np.array([0]))[0] * 255
        assert np.abs(first - devices.eyes(eye)[0]).mean() < 3
    assert data.time_s[0] == pytest.approx(UNIX_S + 0.01, abs=1e-5)
    assert 0.01 < np.abs(data.extras["time_s/right"] - data.time_s).max() < 0.025


def test_a_recording_is_scored_by_target_and_left_unchanged(folder):
    before = {file: file.read_bytes() for file in folder.iterdir()}
    result = evaluate(capture=folder, estimator="kernel-ridge", workers=1)
    assert (result.split, result.protocol.units) == ("target", 9)
    assert result.error.mean < result.chance.mean / 2
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_setting_moves_the_inversion_to_the_other_eye(sound, folder):
    (folder / "capture.toml").write_text('camera.right.flip = "none"\ncamera.left.flip = "both"')
    for eye in ("left", "right"):
        usual, custom = (open_dataset(f).images[eye].read(np.array([3])) for f in (sound, folder))
        np.testing.assert_array_equal(custom, usual[:, ::-1, ::-1])


def test_an_earlier_calibration_gives_way_to_the_devices_gaze(folder):
    stale = devices.references(np.arange(0, 9, 0.1), clock_s=400.0)
    gaze = [
        datum | {"confidence": 0.9, "eye_centers_3d": {0: [1, 2, 3]}}
        for datum in devices.references(LEFT_TIMES, clock_s=500.0)
    ]
    for datum in gaze[100:110]:
        datum.update(confidence=0.1, norm_pos=[0.9, 0.9])
    devices.write_pldata(folder / "notify.pldata", [{"ref_list": stale}])
    devices.write_pldata(folder / "gaze.pldata", gaze[::-1])
    data = open_dataset(folder)
    assert data.label_source == "device estimates"
    assert has_problem(data, "90 references", "before the recording")
    assert not data.usable[102:108].any()
    assert_labels_match_pictures(data)


def test_frames_where_pupil_found_neither_pupil_are_blinks(folder):
    pupils = [
        {"timestamp": 500 + time, "id": eye, "confidence": float(not start < time < start + 0.3)}
        for time in LEFT_TIMES.tolist()
        for eye, start in ((0, 2.3), (1, 2.3 if time < 4 else 5.3))
    ]
    devices.write_pldata(folder / "pupil.pldata", pupils)
    data = open_dataset(folder)
    blinks = data.time_s[data.left_out == "blink"] - UNIX_S
    assert len(blinks) >= 6 and blinks.min() > 2.3 and blinks.max() < 2.6


def test_parts_are_joined_and_a_missing_one_is_named(folder):
    for stem, times in zip(("eye1", "eye1_001", "eye1_002"), np.split(LEFT_TIMES, 3), strict=True):
        devices.write_video(folder / f"{stem}.mp4", left_eye(times), times, "mpeg4")
        np.save(folder / f"{stem}_timestamps.npy", times + 500)
    assert_labels_match_pictures(open_dataset(folder))
    (folder / "eye1_001.mp4").unlink()
    data = open_dataset(folder)
    assert has_problem(data, "eye1_001.mp4 is missing", "90 frames")
    assert data.left_out_counts()["no picture"] == 90
    assert_labels_match_pictures(data)
    (folder / "eye1_001_timestamps.npy").unlink()
    assert has_problem(open_dataset(folder), "part 1 of eye1 is missing")


def test_a_stray_timestamp_is_mended_and_zeros_are_left_out(folder):
    def damage(times):
        times[15], times[100:106] = 3.0, 0.0

    change_times(folder, damage)
    data = open_dataset(folder)
    assert data.time_s[15] == pytest.approx(UNIX_S + LEFT_TIMES[15], abs=1e-5) and data.usable[15]
    assert data.left_out_counts()["no sound timestamp"] == 6
    assert has_problem(data, "eye1.mp4", "6 frames", "zero")
    assert_labels_match_pictures(data)


def test_times_that_a_reset_clock_passed_twice_label_nothing(folder):
    change_times(folder, lambda times: np.subtract(times[180:], 2.0, out=times[180:]))
    data = open_dataset(folder)
    assert has_problem(data, "clock reset")
    assert not data.usable[121:239].any() and data.usable[:120].sum() > 70


def test_a_recording_never_closed_is_named(folder):
    for stem in ("eye0", "eye1"):
        (folder / f"{stem}.mp4").rename(folder / f"{stem}.mp4.writing")
        (folder / f"{stem}_timestamps.npy").unlink()
    with pytest.raises(InputError, match=r"eye1.mp4.writing has no timestamps.*never closed"):
        open_dataset(folder)


def test_one_eye_alone_is_read(folder):
    (folder / "eye1.mp4").unlink()
    data = open_dataset(folder)
    assert list(data.images) == ["right"] and has_problem(data, "eye1.mp4 is missing")
    assert_labels_match_pictures(data, "right", "right")


def test_a_corrupt_jpeg_costs_one_frame_and_shifts_no_other(folder):
    devices.write_video(folder / "eye1.mp4", left_eye(LEFT_TIMES), LEFT_TIMES, spoil=45)
    data = open_dataset(folder).loaded()
    assert np.flatnonzero(data.left_out == "unreadable image").tolist() == [45]
    rows = np.arange(46, len(data))
    shown = devices.gaze_shown(data.images["left"], rows)
    np.testing.assert_array_equal(shown, devices.dwelling(LEFT_TIMES[rows]))


def test_a_transcoded_video_is_refused_but_a_shortened_one_is_read(folder):
    devices.write_video(folder / "eye1.mp4", left_eye(LEFT_TIMES[:200]), LEFT_TIMES[:200])
    data = open_dataset(folder)
    assert has_problem(data, "200 frames for 270 timestamps", "first 200")
    assert_labels_match_pictures(data)
    resampled = np.arange(0, 9, 1 / 25)
    devices.write_video(folder / "eye1.mp4", left_eye(resampled), resampled)
    data = open_dataset(folder)
    assert "left" not in data.images and has_problem(data, "eye1.mp4", "transcoding")


def test_the_single_file_of_early_versions_is_read_unless_it_is_a_pickle(folder):
    notes = list(pldata.datums(folder, "notify"))
    (folder / "notify.pldata").unlink()
    (folder / "pupil_data").write_bytes(msgpack.packb({"notifications": notes}))
    assert_labels_match_pictures(open_dataset(folder))
    (folder / "pupil_data").write_bytes(pickle.dumps({"notifications": notes}))
    with pytest.raises(InputError, match="pupil_data: a Python pickle"):
        evaluate(capture=folder)


def test_a_torn_data_file_yields_what_is_sound(folder):
    with (folder / "notify.pldata").open("ab") as file:
        file.write(msgpack.packb(["topic", bytes(100)])[:50])
    data = open_dataset(folder)
    assert has_problem(data, "notify.pldata is damaged")
    assert_labels_match_pictures(data)


def test_pupil_mobile_has_big_endian_times(folder):
    for stem, name in (("eye0", "Pupil Cam2 ID0"), ("eye1", "Pupil Cam2 ID1")):
        np.load(folder / f"{stem}_timestamps.npy").astype(">f8").tofile(folder / f"{name}.time")
        (folder / f"{stem}_timestamps.npy").unlink()
        (folder / f"{stem}.mp4").rename(folder / f"{name}.mp4")
    assert_labels_match_pictures(open_dataset(folder), "right", "right")


def test_a_fisheye_scene_camera_is_undone_by_its_own_model(folder):
    bend, still = np.array([-0.14, 0.02, -0.01, 0.0]), np.zeros(3)
    times = np.arange(0.2, 0.8, 1 / 30)
    point = devices.forward([(25, -15)])[None]
    x, y = cv2.fisheye.projectPoints(point, still, still, devices.SCENE_MATRIX, bend)[0].ravel()
    found = [[[x, y], 0, 500 + time] for time in times.tolist()]
    lens = {"camera_matrix": devices.SCENE_MATRIX.tolist(), "dist_coefs": bend[:, None].tolist()}
    lenses = {str(devices.SCENE_PX): lens | {"cam_type": "fisheye"}}
    (folder / "world.intrinsics").write_bytes(msgpack.packb(lenses))
    (folder / "notify.pldata").unlink()
    (folder / "offline_data").mkdir()
    (folder / "offline_data/reference_locations.msgpack").write_bytes(
        msgpack.packb({"data": found})
    )
    data = open_dataset(folder)
    np.testing.assert_allclose(data.labels[data.usable].mean(axis=0), (25, -15), atol=0.01)


def test_an_unknown_lens_gives_pixels_and_not_guessed_degrees(folder):
    (folder / "world.intrinsics").unlink()
    data = open_dataset(folder)
    assert data.unit == "px" and has_problem(data, "lens is not known")
    np.testing.assert_allclose(data.labels[15], devices.scene_pixels(GAZES_DEG)[0])


@pytest.mark.parametrize("content", [b"", b"\xc1 torn"])
@pytest.mark.parametrize(
    "name",
    [
        "world_timestamps.npy",
        "world.intrinsics",
        "eye0_timestamps.npy",
        "info.player.json",
        "offline_data/reference_locations.msgpack",
    ],
)
def test_an_empty_or_damaged_side_file_counts_as_absent(folder, name, content):
    file = folder / name
    file.unlink(missing_ok=True)
    expected = open_dataset(folder)
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(content)
    data = open_dataset(folder)
    assert has_problem(data, file.name, "not used") and data.usable.sum() > 170
    np.testing.assert_array_equal(data.labels, expected.labels)


def test_frames_after_the_leading_camera_stops_are_counted(folder):
    devices.write_video(folder / "eye1.mp4", left_eye(LEFT_TIMES[:30]), LEFT_TIMES[:30])
    np.save(folder / "eye1_timestamps.npy", LEFT_TIMES[:30] + 500)
    assert has_problem(open_dataset(folder), "248 of the 279 frames of camera 'right'", "stopped")


@pytest.mark.parametrize("size_px", [(160, 120), (160, 160)])
def test_a_resized_scene_video_moves_no_label(folder, size_px):
    times = np.arange(0, 1, 1 / 15)
    marker = devices.scene_picture(devices.scene_pixels(GAZES_DEG)[0], radius=36)
    devices.write_video(folder / "world.mp4", [cv2.resize(marker, size_px)] * 15, times)
    np.save(folder / "world_timestamps.npy", times + 500)
    data = open_dataset(folder)
    assert has_problem(data, "is 160x", "recorded at 320x240")
    assert_labels_match_pictures(data)
    (folder / "capture.toml").write_text('labels = "marker"')
    if size_px == (160, 120):
        assert_labels_match_pictures(open_dataset(folder), within_deg=0.3)
    else:
        with pytest.raises(InputError, match="cut or stretched"):
            open_dataset(folder)


@pytest.mark.parametrize(("set_at_s", "usable"), [(0.05, 0), (4.0, 48)])
def test_a_clock_set_forward_is_named_and_labels_nothing_after_it(folder, set_at_s, usable):
    def set_forward(times):
        times[times > 500 + set_at_s] += 1.5

    for stem in ("eye0", "eye1"):
        change_times(folder, set_forward, stem)
    devices.write_log(folder, [(gaze + 0.3, gaze + 0.7, "target", gaze) for gaze in range(9)])
    data = open_dataset(folder)
    assert has_problem(data, "clock jumps by 1.", "clock_offset_s")
    assert data.usable.sum() == usable
    if not usable:
        (folder / "capture.toml").write_text("clock_offset_s = -1.5\n" + devices.SCREEN_TOML)
    assert_labels_match_pictures(open_dataset(folder))


def test_one_cameras_stall_is_not_a_jump_of_the_clock(folder):
    times = LEFT_TIMES[(LEFT_TIMES < 2) | (LEFT_TIMES > 4)]
    devices.write_video(folder / "eye1.mp4", left_eye(times), times)
    np.save(folder / "eye1_timestamps.npy", times + 500)
    devices.write_log(folder, [(gaze + 0.3, gaze + 0.7, "target", gaze) for gaze in range(9)])
    assert open_dataset(folder).usable.sum() == 7 * 12


def test_players_gaze_is_that_of_all_the_mappers_that_are_switched_on(folder):
    (folder / "notify.pldata").unlink()
    gaze = [datum | {"confidence": 1} for datum in devices.references(LEFT_TIMES, 500.0)]
    mapped = {"a": [d | {"norm_pos": [0.1, 0.1]} for d in gaze], "b": gaze[:99], "c": gaze[99:]}
    (folder / "offline_data/gaze-mappings").mkdir(parents=True)
    for key, datums in mapped.items():
        devices.write_pldata(folder / f"offline_data/gaze-mappings/Mapper-{key}.pldata", datums)
    assert has_problem(open_dataset(folder), "3 gaze mappers", "none is used")
    listed = [[key, "Mapper", "", [], [], 5, 0, 0, key != "a"] for key in mapped]
    (folder / "offline_data/gaze_mappers.msgpack").write_bytes(msgpack.packb({"data": listed}))
    data = open_dataset(folder)
    assert data.labelled.all()
    assert_labels_match_pictures(data)


def test_real_recordings_without_video_are_still_described(samples):
    old, new = inspect(samples / "pupil-core-v1"), inspect(samples / "pupil-core-v3")
    assert (old.frames, old.targets, old.label_source) == (2582, 5, "targets")
    assert (new.usable_frames, new.label_source) == (0, "device estimates")
    assert has_problem(old, "390 references") and has_problem(new, "200 references")
    with pytest.raises(InputError, match=r"eye1\.mp4 is missing"):
        evaluate(capture=samples / "pupil-core-v3")


def test_pupils_polynomial_reproduces_the_stored_gaze(samples):
    folder = samples / "pupil-core-v1"
    (models,) = pldata.stored_polynomials(folder)
    misses = {"binocular": [], "left": [], "right": []}
    for gaze in pldata.datums(folder, "gaze"):
        pupils = sorted(gaze["base_data"], key=lambda pupil: -pupil["id"])
        name = "binocular" if len(pupils) == 2 else ("right", "left")[pupils[0]["id"]]
        terms = pupil_terms(np.array([pupil["norm_pos"] for pupil in pupils])).ravel()
        mapped = models[name].coefficients @ terms + models[name].intercept
        misses[name].append(np.abs(mapped - gaze["norm_pos"]).max())
    assert len(misses["binocular"]) == 3779
    assert max(map(max, misses.values())) < 1e-12
