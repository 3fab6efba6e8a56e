"""Which of one person's recorded frames make an N-point calibration, and which can then test it."""

from dataclasses import replace

import numpy as np

from simeye.arrays import Array, far_apart
from simeye.dataset import splits
from simeye.dataset.dataset import Dataset, groups_of
from simeye.errors import InputError

LOOK_S, LOOK_FRAMES = 0.5, 15  # at one target; the frames are for a capture without times
VIDEO_STEP = 0.05  # of the labels' range, from frame to frame
AT_A_TARGET = "at a calibration target"
SAME_WEARING = "in the calibration's wearing"


class NothingToTestError(InputError):
    """The calibration could be made, but not measured."""


def looks(person: Dataset, points: int) -> list[Array]:
    """The rows of half a second at each target, from the first wearing that has enough of them.

    A wearing that is held out is taken only if all are.
    """
    if not points:
        return []
    free = np.ones(len(person), bool) if person.held_out is None else ~person.held_out
    free = free if free.any() else ~free
    codes = splits.target_groups(person)
    if codes is None:  # gaze that never rests is cut into stretches, which stand for targets
        codes = _stretches(person)
    wearings = [rows[free[rows]] for rows in sorted(groups_of(person.session), key=min)]
    counts = [len(np.unique(codes[rows])) for rows in wearings]
    if max(counts) < points:
        raise InputError(
            f"{points}-point calibration needs {points} targets in one wearing, and "
            f"'{person.subject[0]}' has at most {max(counts)}. Ask for fewer points."
        )
    rows = next(rows for rows, count in zip(wearings, counts, strict=True) if count >= points)
    visits = [_last_look(person, rows[own]) for own in groups_of(codes[rows])]
    places = np.array([person.labels[visit].mean(axis=0) for visit in visits])
    return [visits[index] for index in far_apart(places, points)]


def _stretches(person: Dataset) -> Array:
    """Frames without times are a video if the gaze flows from one to the next."""
    if person.time_s is not None:
        return person.time_s // LOOK_S
    steps = np.linalg.norm(np.diff(person.labels, axis=0), axis=1)
    flows = len(steps) and np.median(steps) < VIDEO_STEP * np.ptp(person.labels, axis=0).max()
    return np.arange(len(person)) // (LOOK_FRAMES if flows else 1)


def _last_look(person: Dataset, rows: Array) -> Array:
    """The end of the first visit, by when the eyes have settled."""
    if person.time_s is None:
        return rows[:LOOK_FRAMES]
    times = person.time_s[rows]
    end = times[np.argmax(np.r_[np.abs(np.diff(times)) > LOOK_S, True])]
    return rows[(times <= end) & (times > end - LOOK_S)]


def frames_of(person: Dataset, visits: list[Array]) -> Dataset:
    """Each look has one label, even where the gaze moved a little."""
    numbers = np.repeat(np.arange(len(visits)), [len(visit) for visit in visits])
    labels = np.array([np.median(person.labels[visit], axis=0) for visit in visits])
    return replace(person.select(np.concatenate(visits)), target=numbers, labels=labels[numbers])


def for_testing(person: Dataset, visits: list[Array]) -> Dataset:
    """With every row left out that the calibration has seen the like of.

    Those are its targets, and its whole wearing where the person has another.
    """
    if not visits:
        return person
    used, codes = np.concatenate(visits), splits.target_groups(person)
    same_wearing = person.session == person.session[used[0]]
    if codes is not None:
        near = np.isin(codes, codes[used])
    else:
        reach = np.arange(-splits.GAP_FRAMES, splits.GAP_FRAMES + 1)
        near = np.isin(np.arange(len(person)), used[:, None] + reach) & same_wearing
    tested = person.leaving_out(near, AT_A_TARGET)
    if (tested.usable & ~same_wearing).any():
        tested = tested.leaving_out(same_wearing, SAME_WEARING)
    if not tested.usable.any():
        raise NothingToTestError(
            f"{len(visits)}-point calibration takes every target of '{person.subject[0]}', and "
            "leaves none to test on. Ask for fewer points."
        )
    return tested
