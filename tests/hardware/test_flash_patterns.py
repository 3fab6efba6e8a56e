"""A run's flashes time its own recording, and no other."""

import json
import urllib.request

import numpy as np
import pytest

from simeye.api.record import record
from simeye.hardware.recording import protocols
from simeye.sources.flashes import REACH_S, fit_clock
from simeye.sources.naneye import RATES_FPS

FPS = 50
QUICK = protocols.screen_steps("quick", protocols.field_share(None, None), 0)
# What version 0.1 showed for `quick` with the default seed: the start of each flash, in seconds.
RELEASED_S = [
    0.0, 1.3, 2.2, 2.8, 3.55, 5.1, 6.2, 32.1, 46.0, 71.9, 73.3, 74.2, 74.95, 76.5, 77.1, 78.4, 79.5,
]  # fmt: skip


def starts_s(seed):
    steps = protocols.with_flashes(QUICK, np.random.default_rng(seed))
    lengths = np.array([step.before_ms + step.show_ms + step.after_ms for step in steps]) / 1000
    return (np.cumsum(lengths) - lengths)[[step.kind == "flash" for step in steps]]


def clock(filmed_s, logged_s, after_s=2):
    """Of a camera that starts two seconds before the first flash."""
    ticks = np.arange((2 + filmed_s[-1] + after_s) * FPS)
    edges = np.add.outer(filmed_s, [0, 0.2]).ravel()
    levels = edges.searchsorted(ticks / FPS - 2) % 2 * 0.1
    return fit_clock(ticks, levels, np.add.outer(logged_s, [0, 0.2]), RATES_FPS)


def test_two_runs_with_one_seed_show_the_same_targets_and_other_flashes(tmp_path):
    direct, runs = urllib.request.build_opener(urllib.request.ProxyHandler({})), []

    def look_and_stop(address):
        with direct.open(address.replace("/?", "/steps?"), timeout=20) as reply:
            steps = json.load(reply)["steps"]
        runs.append({k: [step for step in steps if step["kind"] == k] for k in ("target", "flash")})
        raise KeyboardInterrupt

    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            record(tmp_path, protocol="quick", targets_only=True, on_ready=look_and_stop)
    assert runs[0]["target"] == runs[1]["target"] and runs[0]["flash"] != runs[1]["flash"]


def test_a_log_times_its_own_recording_and_not_the_next_runs():
    for seed in range(30):
        own = starts_s(seed)
        assert clock(own, own).seconds(np.array([32.0 * FPS])) == pytest.approx(30, abs=1 / FPS)
        assert clock(own, starts_s(seed + 1)) is None


def test_a_few_flashes_at_the_very_end_of_a_recording_are_too_few_to_trust():
    logged_s = starts_s(0)
    assert clock(logged_s[:6], logged_s, after_s=0.4) is None
    assert clock(logged_s[:9], logged_s, after_s=0.4).rate == pytest.approx(FPS, rel=0.05)


def test_flashes_come_under_twice_a_second_and_close_enough_to_count_as_bursts():
    for seed in range(30):
        periods = np.diff(starts_s(seed))
        assert periods.min() > 0.5 and periods[: protocols.BURST_FLASHES - 1].max() < REACH_S


def test_a_log_with_the_released_versions_shorter_bursts_still_times_its_recording():
    seconds = clock(RELEASED_S, RELEASED_S).seconds(np.array([32.0 * FPS]))
    assert seconds == pytest.approx(30, abs=1 / FPS)
