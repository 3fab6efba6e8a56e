"""Cameras that each keep their own times, and their joining into the rows of a Dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import NO_LABELS, UNLABELLED, Dataset, Shows
from simeye.dataset.images import Images, Selected
from simeye.errors import InputError

NO_PICTURE, UNTIMED, UNMATCHED = "no picture", "no sound timestamp", "a camera dropped frames"
PAUSE_S = 1.0  # a longer step between timestamps starts a new stretch
SPARE_FRAMES = 2  # closing a recording can leave a video and its timestamps this far apart
MATCH_PERIODS = 0.75  # free-running cameras are never more than half a period apart


@dataclass(frozen=True, eq=False)
class Stream:
    """One camera's frames, in the order recorded."""

    images: Images | None  # None when only the timestamps survive
    present: Array  # whether each frame has a picture
    time_s: Array  # NaN where it is not known


def period_s(time_s: Array) -> float:
    """The usual step between frames; 0 if there is none."""
    steps = np.diff(time_s)
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0


def is_steady(time_s: Array) -> bool:
    """Whether frames come at one rate, with none dropped."""
    period = period_s(time_s)
    return bool((np.abs(np.diff(time_s) - period) < period / 2).all())


def sound_times(time_s: Array, name: str, problems: list[str]) -> Array:
    """With lone faults mended, and NaN for zeros and for times that a clock passed twice."""
    times = np.where(np.isfinite(time_s), time_s, np.nan)
    close = np.pad((times != 0) & (np.abs(times) < PAUSE_S), 1)
    times[(times == 0) & ~close[:-2] & ~close[2:]] = np.nan
    before, own, after = times[:-2], times[1:-1], times[2:]
    lone = ~((before < own) & (own < after)) & (before < after)
    lone &= after - before < 3.5 * period_s(times)
    own[lone] = (before + after)[lone] / 2
    if lone.any():
        problems.append(f"{name}: {lone.sum()} stray timestamps were set between their neighbours")

    known = np.flatnonzero(~np.isnan(times))
    if len(known):
        values = times[known]
        steps = np.diff(values)
        ends = np.flatnonzero((steps <= 0) | (steps > PAUSE_S))
        firsts, lasts = np.sort(values[np.r_[0, ends + 1]]), np.sort(values[np.r_[ends, -1]])
        passes = firsts.searchsorted(values, "right") - lasts.searchsorted(values)
        times[known[passes > 1]] = np.nan
        if (steps < 0).any():
            problems.append(f"{name}: its timestamps run backwards, as after a clock reset")
    if lost := np.isnan(times).sum():
        problems.append(f"{name}: {lost:,} frames have a zero or ambiguous timestamp")
    return times


def nearest(time_s: Array, wanted_s: Array, within_s: float) -> Array:
    """For each wanted time, the index of the nearest of `time_s`, in any order; -1 if too far."""
    order = np.argsort(time_s, kind="stable")[: np.count_nonzero(~np.isnan(time_s))]
    if not len(order):
        return np.full(len(wanted_s), -1)
    ordered = time_s[order]
    found = order[np.searchsorted(ordered[:-1] + np.diff(ordered) / 2, wanted_s)]
    return np.where(np.abs(time_s[found] - wanted_s) <= within_s, found, -1)


def taken(values: Array, index: Array) -> Array:
    """`values[index]`, and NaN where the index is -1."""
    return np.concatenate([values, np.full((1, *values.shape[1:]), np.nan, values.dtype)])[index]


def gather(
    streams: Mapping[str, Stream | None], folder: Path, format: str, problems: list[str]
) -> Dataset:
    """An unlabelled row per frame of the first camera, with each other camera's nearest frame."""
    timed = {
        name: stream
        for name, stream in streams.items()
        if stream is not None and not np.isnan(stream.time_s).all()
    }
    if not timed:
        raise InputError(f"{folder}: no eye camera has usable timestamps. {sentences(problems)}")
    seen = {name: stream for name, stream in timed.items() if stream.images is not None}
    lead_name, lead = next(iter((seen or timed).items()))
    rows, known = np.arange(len(lead.time_s)), ~np.isnan(lead.time_s)
    data = Dataset(
        images={},
        labels=np.full((len(rows), 2), np.nan),
        unit="deg",
        subject=np.full(len(rows), "1"),
        session=np.full(len(rows), "1"),
        left_out=np.full(len(rows), ""),
        time_s=np.interp(rows, rows[known], lead.time_s[known]),
        shows=Shows.NEAR_EYE,
        format=format,
        label_source=NO_LABELS,
    )
    data = data.leaving_out(~known, UNTIMED).leaving_out(~lead.present, NO_PICTURE)
    images, extras = {}, {}
    for name, stream in seen.items():
        assert stream.images is not None
        images[name], index = stream.images, rows
        if stream.time_s is not lead.time_s:
            index = nearest(stream.time_s, lead.time_s, MATCH_PERIODS * period_s(stream.time_s))
            images[name] = Selected(stream.images, index)
            data = data.leaving_out(index < 0, UNMATCHED)
            data = data.leaving_out(~stream.present[index], NO_PICTURE)
            reach_s = MATCH_PERIODS * period_s(lead.time_s)
            timed_s = stream.time_s[stream.present & ~np.isnan(stream.time_s)]
            alone = np.count_nonzero(nearest(lead.time_s, timed_s, reach_s) < 0)
            if alone > SPARE_FRAMES:
                problems.append(
                    f"{alone:,} of the {len(stream.time_s):,} frames of camera '{name}' are left "
                    f"out, as camera '{lead_name}' had stopped or dropped frames then"
                )
        if any(other.time_s is not lead.time_s for other in seen.values()):
            extras[f"time_s/{name}"] = taken(stream.time_s, index)
    return replace(data, images=images, extras=extras)


def row_times(data: Dataset) -> Array:
    """Of a gathered Dataset: NaN where `time_s` only fills a gap."""
    assert data.time_s is not None
    return np.where(data.left_out == UNTIMED, np.nan, data.time_s)


def with_labels(data: Dataset, labels: Array, source: str, **columns: Any) -> Dataset:
    data = replace(data, labels=labels, label_source=source, **columns)
    return data.leaving_out(~data.labelled, UNLABELLED)


def during(time_s: Array, starts_s: Array, ends_s: Array) -> Array:
    """Whether each time lies in any of the intervals, which may overlap."""
    return np.sort(starts_s).searchsorted(time_s, "right") > np.sort(ends_s).searchsorted(
        time_s, "right"
    )


def sentences(problems: Sequence[str]) -> str:
    """The first few problems, to end an error message with."""
    return " ".join(f"{problem}." for problem in problems[:4])
