"""What is done along time in a video: removing blinks, and smoothing gaze without blurring jumps."""

from collections import deque

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from simeye.arrays import Array

BLINK_WINDOW, BLINK_FRAMES = 20, 6  # the paper's, at 15 to 30 frames a second
BLINK_RISE = 0.04  # of the crops' brightness, when the lids cover the dark irises
FILTER_S = 0.2  # the bilateral filter's standard deviation in time
FILTER_REACH = 3  # standard deviations


def blinks(brightness: Array) -> Array:
    """Which of these consecutive frames to skip: six around each rise and fall in brightness.

    A peak must stand above the ten frames before it and the ten after, so that a lasting change
    (looking down, a lamp) is not a blink. NaN marks frames with no eyes found.
    """
    skipped, seen = np.zeros(len(brightness), bool), np.flatnonzero(np.isfinite(brightness))
    if len(seen) < BLINK_WINDOW:
        return skipped
    level, half = np.interp(np.arange(len(brightness)), seen, brightness[seen]), BLINK_WINDOW // 2
    around = sliding_window_view(np.pad(level, half, "reflect"), 2 * half + 1)
    usual = np.maximum(np.median(around[:, :half], axis=1), np.median(around[:, -half:], axis=1))
    highest = around[:, half - 3 : half + 4].argmax(axis=1) == 3
    for peak in np.flatnonzero(highest & (level > (1 + BLINK_RISE) * usual)):
        skipped[max(peak - BLINK_FRAMES // 2 + 1, 0) : peak + BLINK_FRAMES // 2 + 1] = True
    return skipped


class BlinkWatch:
    """The same for a live stream, which cannot wait for the fall: a rise costs up to six frames."""

    def __init__(self) -> None:
        self._recent: deque[float] = deque(maxlen=BLINK_WINDOW)
        self._raised = 0

    def __call__(self, brightness: float) -> bool:
        ready = len(self._recent) >= BLINK_FRAMES
        raised = ready and brightness > (1 + BLINK_RISE) * np.median(self._recent)
        self._raised = self._raised + 1 if raised else 0
        self._recent.append(brightness)
        return 0 < self._raised <= BLINK_FRAMES


def bilateral(gaze: Array, time_s: Array, jump: float, sigma_s: float = FILTER_S) -> Array:
    """Each of (n, 2) averaged with those near it both in time and on the screen.

    `jump` is the standard deviation on the screen, in the gaze's unit: shifts of a few times
    that survive. Times ascend. Rows of NaN stay NaN and are not used.
    """
    smooth, seen = np.full(gaze.shape, np.nan), np.flatnonzero(np.isfinite(gaze).all(axis=1))
    gaze, time_s = gaze[seen], time_s[seen]
    starts = np.searchsorted(time_s, time_s - FILTER_REACH * sigma_s)
    ends = np.searchsorted(time_s, time_s + FILTER_REACH * sigma_s, "right")
    for index, near in enumerate(map(slice, starts, ends)):
        ages = (time_s[near] - time_s[index]) / sigma_s
        smooth[seen[index]] = _weighted(gaze[near], gaze[index], ages, jump)
    return smooth


class LiveBilateral:
    """`bilateral` over the past alone."""

    def __init__(self, jump: float, sigma_s: float = FILTER_S) -> None:
        self.jump, self.sigma_s = jump, sigma_s
        self._recent = np.empty((0, 3))

    def __call__(self, gaze: Array, time_s: float) -> Array:
        recent = np.vstack([self._recent, [*gaze, time_s]])
        ages = (recent[:, 2] - time_s) / self.sigma_s
        kept = (ages >= -FILTER_REACH) & (ages <= 0)
        self._recent = recent[kept]
        return _weighted(self._recent[:, :2], gaze, ages[kept], self.jump)


def _weighted(near: Array, own: Array, ages: Array, jump: float) -> Array:
    weights = np.exp(-(ages**2 + ((near - own) ** 2).sum(axis=1) / jump**2) / 2)
    return weights @ near / weights.sum()
