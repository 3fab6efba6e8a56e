import os
import stat

import cv2
import numpy as np
import pytest

from simeye.design.layout import Camera, Layout
from simeye.sources import cache, media, recording
from simeye.sources.recording import Recording

from . import devices


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMEYE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def neon(tmp_path):
    return devices.write_companion(tmp_path / "neon", parts=(1,))


@pytest.fixture
def decodings(monkeypatch):
    """The videos that have been decoded for their frames, rather than for their size."""
    calls, decode = [], media.video_frames

    def counting(path, wanted=None):
        calls.extend([path] if wanted is not None else [])
        return decode(path, wanted)

    monkeypatch.setattr(media, "video_frames", counting)
    return calls


def pixels(folder, **changes):
    opened = Recording.open(folder)
    return np.hstack(opened.dataset(opened.whole_layout().with_cameras(**changes)).pixels())


def test_both_eyes_take_one_decoding_and_a_second_use_takes_none(neon, decodings):
    first = pixels(neon, resolution_px=4)
    np.testing.assert_array_equal(pixels(neon, resolution_px=4), first)
    assert len(decodings) == 1
    right = devices.eyes("right")[0].reshape(4, 8, 4, 8).mean(axis=(1, 3))
    np.testing.assert_allclose(first[0, 16:] * 255, right.ravel(), atol=1.5)


def test_full_frames_of_the_second_eye_come_from_the_first_decoding_if_the_rows_match(
    neon, decodings
):
    eyes, rows = Recording.open(neon).data.images, np.array([50, 0, 20])
    for asked, decoded in ((rows, 1), (rows[::-1], 3)):
        eyes["left"].read(rows)
        assert devices.gaze_shown(eyes["right"], asked, "right").tolist() == (asked // 6).tolist()
        assert len(decodings) == decoded


def test_another_crop_or_other_code_is_computed_afresh(neon, decodings, monkeypatch):
    assert not np.allclose(pixels(neon), pixels(neon, crop=(0, 0, 0.5, 1)))
    monkeypatch.setattr(cache, "code_digest", lambda *packages: "edited")
    pixels(neon)
    assert len(decodings) == 3


def test_a_changed_file_or_setting_is_seen_though_size_and_date_are_the_same(tmp_path):
    picture, ramp = tmp_path / "a.pgm", np.tile(np.arange(0, 250, 10, dtype=np.uint8), (25, 1))
    cv2.imwrite(str(picture), ramp)
    (tmp_path / "labels.csv").write_text("camera.eye,yaw_deg,pitch_deg\na.pgm,1,2")
    first, before = pixels(tmp_path), picture.stat()
    cv2.imwrite(str(picture), ramp[:, ::-1])
    os.utime(picture, ns=(before.st_atime_ns, before.st_mtime_ns))
    np.testing.assert_allclose(pixels(tmp_path), first[:, ::-1], atol=1e-6)
    (tmp_path / "capture.toml").write_text('camera.eye.flip = "horizontal"')
    np.testing.assert_allclose(pixels(tmp_path), first, atol=1e-6)


@pytest.mark.parametrize("damage", [lambda b: b[:-30], lambda b: b[:300] + b"?" * 9 + b[309:]])
def test_a_damaged_entry_is_computed_again(neon, damage):
    first = pixels(neon)
    for entry in cache.folder().iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    np.testing.assert_array_equal(pixels(neon), first)


def test_a_cache_that_cannot_be_written_changes_nothing(neon, monkeypatch):
    first = pixels(neon)
    monkeypatch.setenv("SIMEYE_CACHE", str(neon / "info.json"))
    np.testing.assert_array_equal(pixels(neon), first)


@pytest.mark.skipif(os.name != "posix", reason="permission bits")
def test_only_the_owner_can_read_the_cache(neon):
    pixels(neon)
    modes = {
        stat.S_IMODE(path.stat().st_mode) for path in (cache.folder(), *cache.folder().iterdir())
    }
    assert modes == {0o700, 0o600}


def test_a_reading_that_is_abandoned_leaves_no_entry():
    reading = cache.chunks(["key"], lambda: [(np.zeros(1),), (np.ones(1),)])
    next(reading)
    reading.close()
    assert not list(cache.folder().iterdir())


def test_the_least_recently_used_entries_go_when_it_is_full(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 45_000)
    computed = []

    def use(key, size=10_000):
        cache.arrays([key], lambda: (computed.append(key) or np.zeros(size, np.uint8),))
        for entry in cache.folder().iterdir():
            os.utime(entry, (entry.stat().st_mtime - 10,) * 2)

    for key in "abcdaeab":
        use(key)
    use("large", 20_000)
    assert computed == [*"abcdeb", "large"]
    assert sorted(entry.stat().st_size // 10_000 for entry in cache.folder().iterdir()) == [1] * 4


def test_a_recording_too_long_to_hold_is_thinned_evenly_and_says_so(neon, monkeypatch):
    monkeypatch.setattr(recording, "MAX_HELD_BYTES", 18 * 2 * 2 * 32 * 32)
    held = Recording.open(neon).held_in_memory(32)
    assert devices.has_problem(held.data, "18 of its 54")
    assert np.unique(held.data.labels, axis=0, return_counts=True)[1].tolist() == [2] * 9
    layout = Layout(cameras=(Camera(name="right", resolution_px=(32, 32)),))
    devices.assert_labels_match_pictures(held.dataset(layout), "right", "right")
