"""Setting a camera's clock by the screen flashes that it saw."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from simeye.arrays import Array
from simeye.dataset.images import Images
from simeye.sources.cache import CachedReduction
from simeye.sources.streams import period_s

SEED_FLASHES = 4  # in a row, whose irregular spacing starts a match
MIN_MATCHES = 5
MIN_SHARE, MIN_BURST_SHARE = 0.6, 0.75  # of the flashes shown while the camera ran
MAX_SEEDS, MAX_STRAYS = 80, 3  # strays are blinks and the like among a seed's flashes
JITTER_FRAMES = 1.5
SEARCHED_DRIFT, USUAL_DRIFT = 0.01, 0.003  # of the rate, from one flash to the next
MAX_MISS_S = 0.1  # beyond drift: more means that frames were lost between two flashes
NEIGHBOURHOOD_S = 60.0
LIKE_HEIGHT, LIKE_LENGTH = 2.5, 0.4  # how far one camera's flashes differ: a factor, and a share
REACH_S = 2.5  # how far beyond a burst its rate is trusted
_EDGES = ("left_ips", "right_ips")
_Match: TypeAlias = dict[int, int]  # flashes to pulses


@dataclass(frozen=True, eq=False)
class Clock:
    """Flashes as a camera's ticks (frame numbers, or its own seconds) and as the log's seconds."""

    flashes: Array  # their places in the log
    ticks: Array
    time_s: Array
    jitter: float  # of a flash, in ticks

    @property
    def rate(self) -> float:
        """Ticks a second: the median over time, which lost frames do not move."""
        return _median_rate(np.diff(self.ticks), np.diff(self.time_s))

    def seconds(self, ticks: Array) -> Array:
        """Straight from flash to flash, so drift is followed. NaN where they vouch for nothing."""
        times = np.full(len(ticks), np.nan)
        for run in self._sound_runs():
            knots, values = self.ticks[run], self.time_s[run]
            in_burst = np.diff(values)[[0, -1]] < REACH_S
            reach = np.array([-REACH_S, REACH_S]) * in_burst
            knots = np.insert(knots, [0, len(run)], knots[[0, -1]] + reach * self.rate)
            values = np.insert(values, [0, len(run)], values[[0, -1]] + reach)
            inside = (ticks >= knots[0]) & (ticks <= knots[-1])
            times[inside] = np.interp(ticks[inside], knots, values)
        return times

    def _sound_runs(self) -> Iterator[Array]:
        """Flashes in a row between which the rate holds. A few blinks can fake a short run."""
        spans, lengths = np.diff(self.time_s), np.diff(self.ticks)
        breaks = []
        for index, span in enumerate(spans):
            near = self.time_s[1:] > self.time_s[index] - NEIGHBOURHOOD_S
            near &= self.time_s[:-1] < self.time_s[index + 1] + NEIGHBOURHOOD_S
            near[index] = False
            usual = _median_rate(lengths[near], spans[near])
            near &= np.abs(lengths - usual * spans) < self.jitter + USUAL_DRIFT * lengths
            rate = lengths[near].sum() / spans[near].sum()
            doubt = USUAL_DRIFT + self.jitter / lengths[near].sum()
            miss = abs(lengths[index] / rate - span)
            if span > NEIGHBOURHOOD_S or miss > MAX_MISS_S + doubt * span:
                breaks.append(index + 1)
        for run in np.split(np.arange(len(self.ticks)), breaks):
            groups = np.split(run, np.flatnonzero(np.diff(self.time_s[run]) > REACH_S) + 1)
            # Only a whole burst is sure to be real at the end of a run.
            first, last = (int(len(groups[end]) < SEED_FLASHES) for end in (0, -1))
            kept = np.concatenate([run[:0], *groups[first : len(groups) - last]])
            unbroken = np.flatnonzero(np.diff(self.flashes[kept]) == 1)
            if len(unbroken) >= SEED_FLASHES - 1:
                yield kept[unbroken[0] : unbroken[-1] + 2]


def _median_rate(lengths: Array, spans_s: Array) -> float:
    return float(np.quantile(lengths / spans_s, 0.5, weights=spans_s, method="inverted_cdf"))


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
    seeds = _seeds(pulses, middles, length_s, rates, jitter)
    matches = [_grown(pulses, middles, flash, seed, jitter) for flash, seed in seeds]
    matched = _pieced(matches, pulses, middles)
    if len(matched) < MIN_MATCHES:
        return None
    order = np.array(sorted(matched))
    clock = Clock(order, pulses.ticks[[matched[flash] for flash in order]], middles[order], jitter)
    ends = clock.time_s[[0, -1]] + (ticks[[0, -1]] - clock.ticks[[0, -1]]) / clock.rate
    shown = (middles > ends[0] - length_s) & (middles < ends[1] + length_s)
    close = np.pad(np.diff(middles) < REACH_S, 1)
    in_burst, found = close[:-1] | close[1:], np.isin(np.arange(len(middles)), order)
    # Any log of the same protocol has much the same lone flashes, so the bursts must agree as well.
    burst = np.cumsum(~close[:-1])
    if (
        2 * len(order) <= np.bincount(burst).max()
    ):  # a burst's tail can fit another's head by chance
        return None
    touched = shown & in_burst & np.isin(burst, burst[found])
    for some, share in ((shown, MIN_SHARE), (touched, MIN_BURST_SHARE)):
        if found[some].sum() < share * some.sum():
            return None
    return clock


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
    """Runs of flashes in a burst, by the first, and pulses spaced as they are. The likeliest come first."""
    seeds = []
    for flash in range(len(middles) - SEED_FLASHES + 1):
        offsets = middles[flash : flash + SEED_FLASHES] - middles[flash]
        if np.diff(offsets).max() > REACH_S:  # lone flashes are too regular to tell apart
            continue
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


def _grown(pulses: _Pulses, middles: Array, first: int, seed: Array, jitter: float) -> _Match:
    """Outwards from a seed, each flash takes a like pulse near where the last ones put it.

    Two misses in a row end the growth, since frames may have been lost there.
    """
    matched, at = dict(enumerate(seed.tolist(), first)), pulses.ticks
    alike = np.abs(np.log(pulses.heights / np.median(pulses.heights[seed]))) < np.log(LIKE_HEIGHT)
    alike &= np.abs(pulses.lengths / np.median(pulses.lengths[seed]) - 1) < LIKE_LENGTH
    for onward in (range(first + SEED_FLASHES, len(middles)), range(first - 1, -1, -1)):
        for flash in onward:
            near, *others = sorted(matched, key=lambda other: abs(other - flash))[:8]
            if abs(flash - near) > 2:
                break
            base = at[matched[near]] - at[matched[others[-1]]]
            step = base * (middles[flash] - middles[near]) / (middles[near] - middles[others[-1]])
            beyond = alike & ((at - at[matched[near]]) * step > 0)
            misses = np.where(beyond, np.abs(at - at[matched[near]] - step), np.inf)
            if misses.min() < jitter + abs(step) * (SEARCHED_DRIFT + jitter / abs(base)):
                matched[flash] = int(misses.argmin())
    return matched


def _pieced(matches: list[_Match], pulses: _Pulses, middles: Array) -> _Match:
    """The longest match, with those that continue it past a break. Empty if it has a rival."""

    def rate_and_height(match: _Match) -> Array:
        own = list(match.values())
        rate = np.ptp(pulses.ticks[own]) / np.ptp(middles[list(match)])
        return np.array([rate, np.median(pulses.heights[own])])

    matches = sorted((m for m in matches if len(m) > SEED_FLASHES), key=len, reverse=True)
    whole = dict(matches[0]) if matches else {}
    for match in matches[1:]:
        disputed = {flash for flash in match if whole.get(flash, match[flash]) != match[flash]}
        joined = {flash: pulse for flash, pulse in (match | whole).items() if flash not in disputed}
        in_order = (np.diff([joined[flash] for flash in sorted(joined)]) > 0).all()
        if len(match) == len(matches[0]) and len(disputed) > len(match) / 2:
            return {}
        ratios = rate_and_height(match) / rate_and_height(matches[0])
        alike = np.abs(np.log(ratios)) < [3 * SEARCHED_DRIFT, np.log(LIKE_HEIGHT)]
        if in_order and alike.all() and len(joined) > len(whole):
            whole = joined
    return whole
