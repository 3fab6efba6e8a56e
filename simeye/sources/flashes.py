"""Setting a camera's clock by the screen flashes that it saw."""

from dataclasses import dataclass

import numpy as np

from simeye.arrays import Array
from simeye.dataset.images import Images
from simeye.sources.cache import CachedReduction
from simeye.sources.streams import period_s

SEED_FLASHES = 4  # in a row, whose irregular spacing starts a match
MIN_MATCHES, MIN_SHARE = 6, 0.6  # of the flashes shown while the camera ran
MAX_SEEDS, MAX_STRAYS = 80, 3  # strays are blinks and the like among a seed's flashes
JITTER_FRAMES = 1.5
SEARCHED_DRIFT, USUAL_DRIFT = 0.01, 0.003  # of the rate, from one flash to the next
MAX_MISS_S = 0.1  # beyond drift: more means that frames were lost between two flashes
NEIGHBOURHOOD_S = 60.0
REACH_S = 5.0  # before the first flash and after the last
_EDGES = ("left_ips", "right_ips")


@dataclass(frozen=True, eq=False)
class Clock:
    """Flashes as a camera's ticks (frame numbers, or its own seconds) and as the log's seconds."""

    ticks: Array
    time_s: Array
    jitter: float  # of a flash, in ticks

    @property
    def rate(self) -> float:
        return float(np.ptp(self.ticks) / np.ptp(self.time_s))

    def seconds(self, ticks: Array) -> Array:
        """Straight from flash to flash, so drift is followed. NaN where they vouch for nothing."""
        reach, ends = np.array([-REACH_S, REACH_S]), [0, len(self.ticks)]
        knots = np.insert(self.ticks, ends, self.ticks[[0, -1]] + reach * self.rate)
        values = np.insert(self.time_s, ends, self.time_s[[0, -1]] + reach)
        times = np.interp(ticks, knots, values, left=np.nan, right=np.nan)
        spans, lengths = np.diff(self.time_s), np.diff(self.ticks)
        for index, span in enumerate(spans):
            near = self.time_s[1:] > self.time_s[index] - NEIGHBOURHOOD_S
            near &= self.time_s[:-1] < self.time_s[index + 1] + NEIGHBOURHOOD_S
            near[index] = False
            rate = lengths[near].sum() / spans[near].sum()
            doubt = USUAL_DRIFT + self.jitter / lengths[near].sum()
            if abs(lengths[index] / rate - span) > MAX_MISS_S + doubt * span:
                times[(ticks > self.ticks[index]) & (ticks < self.ticks[index + 1])] = np.nan
        return times


@dataclass(frozen=True, eq=False)
class _Pulses:
    ticks: Array  # of their middles
    lengths: Array
    heights: Array


def brightness(images: Images, rows: Array) -> Array:
    return CachedReduction(images, (1, 1)).read(rows).ravel()


def fit_clock(
    ticks: Array, levels: Array, flashes_s: Array, rates: tuple[float, float]
) -> Clock | None:
    """None unless the pulses in `levels` match the flashes (start, end) in one way only.

    `rates` bounds the ticks per second.
    """
    known = np.flatnonzero(~np.isnan(ticks + levels))
    if min(len(known), len(flashes_s)) < MIN_MATCHES:
        return None
    known = known[np.argsort(ticks[known])]
    ticks, frame = ticks[known], period_s(ticks[known])
    middles, length_s = np.sort(flashes_s.mean(axis=1)), float(np.median(np.diff(flashes_s)))
    pulses = _pulses(ticks, levels[known], length_s * rates[1] / frame)
    jitter = JITTER_FRAMES * frame
    clocks = []
    for flash, seed in _seeds(pulses, middles, length_s, rates, jitter):
        clock = _grown(pulses, middles, flash, seed, jitter)
        ends = clock.time_s[0] + (ticks[[0, -1]] - clock.ticks[0]) / clock.rate
        shown = np.count_nonzero((middles > ends[0]) & (middles < ends[1]))
        if len(clock.ticks) >= max(MIN_MATCHES, MIN_SHARE * shown):
            clocks.append(clock)
    best = max(clocks, key=lambda clock: len(clock.ticks), default=None)
    if best is None:
        return None
    for rival in clocks:
        apart = np.abs(np.interp(rival.ticks, best.ticks, best.time_s) - rival.time_s)
        if len(rival.ticks) == len(best.ticks) and np.median(apart) > length_s:
            return None
    return best


def _pulses(ticks: Array, levels: Array, longest_frames: float) -> _Pulses:
    """Brief rises that stand clear of the noise. Blinks are among them."""
    from scipy.signal import find_peaks  # a second to import, and most captures never need it

    noise = 1.05 * np.median(np.abs(np.diff(levels)))  # a standard deviation, robustly
    _, found = find_peaks(
        levels, prominence=6 * noise + 1e-4, width=0, wlen=int(3 * longest_frames) + 5
    )
    start, end = (np.interp(found[key], np.arange(len(ticks)), ticks) for key in _EDGES)
    middles, once = np.unique((start + end) / 2, return_index=True)
    return _Pulses(middles, (end - start)[once], found["prominences"][once])


def _seeds(
    pulses: _Pulses, middles: Array, length_s: float, rates: tuple[float, float], jitter: float
) -> list[tuple[int, Array]]:
    """Runs of flashes, by the first, and pulses spaced as they are. The likeliest come first."""
    seeds = []
    for flash in range(len(middles) - SEED_FLASHES + 1):
        offsets = middles[flash : flash + SEED_FLASHES] - middles[flash]
        for least in np.quantile(pulses.heights, [0, 0.5, 0.9]) if len(pulses.ticks) else ():
            strong = np.flatnonzero(pulses.heights >= least)
            at = pulses.ticks[strong]
            for apart in range(SEED_FLASHES - 1, min(SEED_FLASHES + MAX_STRAYS, len(at))):
                rate = (at[apart:] - at[:-apart])[:, None] / offsets[-1]
                expected = at[:-apart, None] + rate * offsets
                chosen = strong[np.searchsorted(at[:-1] + np.diff(at) / 2, expected)]
                miss = np.abs(pulses.ticks[chosen] - expected).max(axis=1)
                misfit = np.abs(pulses.lengths[chosen] - rate * length_s) - rate * length_s / 4
                slack = jitter / offsets[-1]
                good = (miss < jitter) & (misfit.max(axis=1) < jitter)
                good &= (rate[:, 0] > rates[0] - slack) & (rate[:, 0] < rates[1] + slack)
                good &= (np.diff(chosen) > 0).all(axis=1)
                seeds += [(flash, *run) for run in chosen[good].tolist()]
    ranked = sorted(set(seeds), key=lambda seed: (-pulses.heights[list(seed[1:])].min(), seed))
    return [(seed[0], np.array(seed[1:])) for seed in ranked[:MAX_SEEDS]]


def _grown(pulses: _Pulses, middles: Array, first: int, seed: Array, jitter: float) -> Clock:
    """Outwards from a seed, each flash takes a like pulse near where the last ones put it."""
    matched = dict(enumerate(pulses.ticks[seed].tolist(), first))
    alike = np.abs(np.log(pulses.heights / np.median(pulses.heights[seed]))) < np.log(2.5)
    alike &= np.abs(pulses.lengths / np.median(pulses.lengths[seed]) - 1) < 0.4
    alike[seed] = True
    at = pulses.ticks[alike]
    for flash in (*range(first + SEED_FLASHES, len(middles)), *range(first - 1, -1, -1)):
        closest = sorted(matched, key=lambda other: abs(other - flash))[:12]
        near, far = closest[0], closest[-1]
        base = matched[near] - matched[far]
        step = base * (middles[flash] - middles[near]) / (middles[near] - middles[far])
        tick = at[np.abs(at - matched[near] - step).argmin()]
        allowed = jitter + abs(step) * (SEARCHED_DRIFT + jitter / abs(base))
        if abs(tick - matched[near] - step) < allowed and (tick - matched[near]) * step > 0:
            matched[flash] = tick
    order = sorted(matched)
    return Clock(np.array([matched[flash] for flash in order]), middles[order], jitter)
