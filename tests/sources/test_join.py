"""Labelling a vendor's recording from a target log, by timestamps or by the screen's flashes."""

import cv2
import numpy as np
import pytest

from simeye import InputError, evaluate, open_dataset
from simeye.sources.flashes import fit_clock
from simeye.sources.naneye import RATES_FPS

from . import devices
from .devices import GAZES_DEG, UNIX_S, has_problem

EVENTS = devices.protocol(targets=21)
END_S = EVENTS[-1][1] + 1
TIMES = np.arange(0.3, END_S, 1 / 45)


def write_camera(folder, name, time_s, events=EVENTS, flash=25):
    frames = np.pad(devices.filmed(events, time_s, flash=flash), ((0, 0), (2, 2), (2, 2)))
    devices.write_video(folder / f"{name}.avi", frames)


def assert_labelled_by(data, time_s, events=EVENTS):
    """`time_s` is when each row was really taken."""
    shown, _ = devices.watched(events, time_s[data.usable])
    assert data.usable.sum() > 0.25 * len(data)
    np.testing.assert_allclose(data.labels[data.usable], GAZES_DEG[shown], atol=1e-6)
    np.testing.assert_array_equal(data.held_out[data.usable], shown % 2)


def test_free_running_cameras_without_times_are_each_fitted_to_the_flashes(tmp_path):
    fast = np.arange(1.1, END_S, 1 / 61)
    write_camera(tmp_path, "a", TIMES)
    write_camera(tmp_path, "b", fast)
    devices.write_log(tmp_path, EVENTS)
    data = open_dataset(tmp_path)
    assert has_problem(data, "'a'", "11 of 11 flashes", "45.0")
    assert np.abs(data.time_s - UNIX_S - TIMES).max() < 1 / 45
    assert np.nanmax(np.abs(data.extras["time_s/b"] - data.time_s)) < 1 / 61
    assert_labelled_by(data, TIMES)
    devices.assert_labels_match_pictures(data, "b")
    result = evaluate(capture=tmp_path, split="given", estimator="kernel-ridge", workers=1)
    assert result.error.mean < result.chance.mean / 2


def glow(events, time_s, rng):
    """Mean brightness with gaze, slow light, noise, and blinks as strong as the flashes."""
    shown, lit = devices.watched(events, time_s)
    blinks = rng.uniform(0, time_s[-1], int(time_s[-1] / 4))
    bumps = sum(
        rng.uniform(0.3, 1.5) * np.exp(-(((time_s - at) / rng.uniform(0.06, 0.16)) ** 2))
        for at in blinks
    )
    gaze = rng.normal(0, 0.15, len(GAZES_DEG))[shown]
    return 0.3 + 0.03 * (lit + bumps + gaze + np.sin(time_s / 9) + rng.normal(0, 0.04, len(lit)))


def flashes_of(events):
    return np.array([event[:2] for event in events if event[2] == "flash"])


@pytest.mark.parametrize("seed", range(8))
def test_a_drifting_rate_is_followed_through_blinks(seed):
    rng, events = np.random.default_rng(seed), devices.protocol(targets=200, seed=seed)
    rate = rng.uniform(43, 61)
    ticks = np.arange(int((events[-1][1] + 2) * rate), dtype=float)
    time_s = np.cumsum(1 / (rate * (1 + 0.01 * (ticks / ticks[-1] - 0.5))))
    clock = fit_clock(ticks, glow(events, time_s, rng), flashes_of(events), RATES_FPS)
    miss = np.abs(clock.seconds(ticks) - time_s)
    assert np.isnan(miss).mean() < 0.15 and np.nanmax(miss) < 0.15 and np.nanmedian(miss) < 0.02


@pytest.mark.parametrize("seed", range(4))
def test_the_log_of_another_recording_fits_no_clock(seed):
    events, other = devices.protocol(100, seed), devices.protocol(100, seed + 50)
    time_s = np.arange(0, events[-1][1] + 2, 1 / 50)
    levels = glow(events, time_s, np.random.default_rng(seed))
    assert fit_clock(time_s * 50, levels, flashes_of(other), RATES_FPS) is None


@pytest.mark.parametrize("lost_s", [0.3, 0.6, 2.0])
def test_frames_lost_between_two_flashes_never_shift_a_label(lost_s):
    events = devices.protocol(200)
    time_s = np.arange(0, events[-1][1] + 2, 1 / 50)
    time_s = time_s[(time_s < 190) | (time_s > 190 + lost_s)]
    ticks, levels = np.arange(len(time_s), dtype=float), devices.watched(events, time_s)[1] * 0.1
    clock = fit_clock(ticks, levels, flashes_of(events), RATES_FPS)
    miss = np.abs(clock.seconds(ticks) - time_s)
    assert np.nanmax(miss) < 0.05 and np.isfinite(miss).mean() > 0.6


def test_blinks_after_lost_frames_do_not_pass_for_the_missing_flashes():
    timed = []
    for seed in range(20):
        rng, events = np.random.default_rng(seed), devices.protocol(200, seed)
        time_s, lost_at = np.arange(0, events[-1][1] + 2, 1 / 50), rng.uniform(20, 220)
        time_s = time_s[(time_s < lost_at) | (time_s > lost_at + rng.uniform(0.4, 3))]
        ticks = np.arange(len(time_s), dtype=float)
        if clock := fit_clock(ticks, glow(events, time_s, rng), flashes_of(events), RATES_FPS):
            miss = np.abs(clock.seconds(ticks) - time_s)
            assert not (miss > 0.25).any()
            timed.append(np.isfinite(miss).mean())
    assert sum(timed) > 10


def test_a_camera_that_saw_no_flash_and_has_no_times_is_refused(tmp_path):
    write_camera(tmp_path, "a", TIMES, flash=0)
    devices.write_log(tmp_path, EVENTS)
    with pytest.raises(InputError, match="camera 'a' has no timestamps"):
        open_dataset(tmp_path)


@pytest.mark.parametrize(("per_second", "start_s", "flash"), [(1e9, UNIX_S, 0), (1e3, 77, 25)])
def test_timestamp_files_are_used_in_any_unit_and_from_any_origin(
    tmp_path, per_second, start_s, flash
):
    times = np.delete(TIMES, np.arange(400, 500))
    write_camera(tmp_path, "a", times, flash=flash)
    lines = [f"{number},{(start_s + time) * per_second:.0f}" for number, time in enumerate(times)]
    (tmp_path / "a_timestamps.csv").write_text("\n".join(["frame,time", *lines]))
    devices.write_log(tmp_path, EVENTS)
    data = open_dataset(tmp_path)
    assert np.abs(data.time_s - UNIX_S - times).max() < 0.012
    assert has_problem(data, "taken to agree") == (not flash)
    assert_labelled_by(data, times)
    (tmp_path / "a_timestamps.csv").write_text("\n".join(lines[5:]))
    with pytest.raises(InputError, match=r"a_timestamps.csv: has [\d,]+ timestamps for"):
        open_dataset(tmp_path)


def test_missing_numbers_in_a_series_do_not_shift_later_frames(tmp_path):
    events = devices.protocol(targets=3)
    times = np.arange(1.5, events[-1][1] + 0.5, 1 / 44)
    kept = np.delete(np.arange(len(times)), np.arange(180, 200))
    (tmp_path / "nasal").mkdir()
    for number, frame in zip(kept, devices.filmed(events, times[kept]), strict=True):
        cv2.imwrite(str(tmp_path / "nasal" / f"frame{number}.png"), frame)
    devices.write_log(tmp_path, events)
    data = open_dataset(tmp_path)
    assert list(data.images) == ["nasal"] and has_problem(data, "20 numbers are missing")
    assert np.abs(data.time_s - UNIX_S - times[kept]).max() < 1 / 44


def test_a_pupil_clock_that_is_seconds_out_is_set_by_the_scene_camera(tmp_path):
    devices.write_core(tmp_path, seconds=1)
    (tmp_path / "eye0.mp4").unlink()
    times = np.arange(0.3, END_S, 1 / 30)
    for stem, flash in (("eye1", 0), ("world", 50)):
        devices.write_video(tmp_path / f"{stem}.mp4", devices.filmed(EVENTS, times, flash=flash))
        np.save(tmp_path / f"{stem}_timestamps.npy", times + 500 - 2.5)
    devices.write_log(tmp_path, EVENTS)
    data = open_dataset(tmp_path)
    assert has_problem(data, "'scene' saw 11 of 11")
    assert_labelled_by(data, times)


HELD = [(1 + 0.03 * gaze - 0.001, 1 + 0.03 * gaze + 0.026, "target", gaze) for gaze in range(9)]


def test_a_log_outranks_neons_estimates_and_its_discards_are_honoured(tmp_path):
    devices.write_companion(tmp_path, parts=(1,))
    devices.write_log(tmp_path, [*HELD, (1.029, 1.089, "discard", -1)])
    with (tmp_path / "targets.csv").open("a") as file:
        file.write("17000000")
    data = open_dataset(tmp_path)
    assert (data.label_source, data.left_out_counts()) == ("targets", {"discarded": 12})
    devices.assert_labels_match_pictures(data)


def test_a_log_from_another_time_is_refused_until_the_offset_is_given(tmp_path):
    devices.write_companion(tmp_path, parts=(1,), start_s=3600)
    devices.write_log(tmp_path, HELD)
    with pytest.raises(InputError, match=r"targets\.csv: no frame falls on a target"):
        open_dataset(tmp_path)
    (tmp_path / "capture.toml").write_text("clock_offset_s = -3600\n" + devices.SCREEN_TOML)
    devices.assert_labels_match_pictures(open_dataset(tmp_path))
