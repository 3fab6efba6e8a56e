"""Ways to hold data out, so that nothing tested on has leaked into training."""

from dataclasses import dataclass

import numpy as np

from simeye.arrays import Array, stream
from simeye.dataset.dataset import Dataset, groups_of
from simeye.errors import InputError

LEAVE_ONE_OUT_UP_TO, FOLDS, TIME_BLOCKS = 12, 5, 5
LEAVE_ONE_SUBJECT_OUT_UP_TO = 64
GAP_FRAMES, GAP_S = 20, 0.1  # left between a block of time and the training frames
RANDOM_TEST_SHARE = 0.2
FRAMES_AT_A_TARGET = 10
STILLS_APART = 0.4  # in spacings of an even grid of as many points
FRAMES_TO_CALIBRATE = 12  # people with fewer than this can only be scored person-independently
DESCRIPTIONS = {
    "target": "each target is tested by a model that never saw it",
    "session": "tested on sessions (wearings) that training never saw",
    "subject": "person-independent: tested on people that training never saw",
    "time": "blocks of time are held out, with a gap on each side",
    "given": "the data set's own training and test frames",
    "random": "frames held out at random, which flatters any real recording",
}


@dataclass(frozen=True, eq=False)
class Fold:
    train: Array
    test: Array


@dataclass(frozen=True)
class Plan:
    """How an experiment departs from a split's usual folds."""

    folds: int | None = None  # at most this many sets of whole groups
    train_frames: int | None = None  # drawn at random from each fold's training frames
    among_first: int | None = None  # ... or from only this many of the earliest

    def thinned(self, data: Dataset, train: Array, seed: int) -> Array:
        if self.train_frames is None:
            return train
        pool = train[np.argsort(_time_rank(data)[train])][: self.among_first]
        if len(pool) < self.train_frames:
            raise InputError(
                f"{self.train_frames:,} calibration frames are asked for, but there are only "
                f"{len(pool):,} to train on."
            )
        return np.sort(stream(seed, "calibration").permutation(pool)[: self.train_frames])


USUAL = Plan()


def target_groups(data: Dataset) -> Array | None:
    """A code per row for the target looked at, or None where gaze does not dwell on targets.

    The same place is one target whatever the file calls it, or it would leak under another name.
    """
    _, places, counts = np.unique(data.labels, axis=0, return_inverse=True, return_counts=True)
    visits = np.bincount(places[np.r_[True, np.diff(places) != 0]])
    if ((counts >= FRAMES_AT_A_TARGET) | (visits > 1))[places].mean() > 0.5:
        return places
    if data.target is None:
        return None
    _, named, counts = np.unique(data.target, return_inverse=True, return_counts=True)
    if (counts[named] > 1).mean() > 0.5:
        return named
    # Stills, one for each named target. Numbered frames of a video would flow into one another.
    steps = np.linalg.norm(np.diff(data.labels, axis=0), axis=1)
    spacing = np.linalg.norm(np.ptp(data.labels, axis=0)) / np.sqrt(len(data))
    return places if len(steps) and np.median(steps) > STILLS_APART * spacing else None


def default_split(data: Dataset) -> str:
    """The first kind that every person's usable frames allow."""
    if data.held_out_sessions:
        return "session"
    if data.held_out is None:
        return natural_split(data)
    kinds = _kinds_of_rows(data)
    return (
        "given"
        if (kinds == 2).all() or trains_across_people(data, "given")
        else natural_split(data)
    )


def _kinds_of_rows(data: Dataset) -> Array:
    """For each person, 2 if they have both training and test frames of their own, or else 1."""
    assert data.held_out is not None
    held_out, subject = data.held_out[data.usable], data.subject[data.usable]
    return np.array([len(np.unique(held_out[rows])) for rows in groups_of(subject)])


def trains_across_people(data: Dataset, kind: str) -> bool:
    """Whether one model serves everyone, as also where a given split holds out whole people."""
    if kind != "given" or data.held_out is None:
        return kind == "subject"
    return len(np.unique(data.held_out[data.usable])) == 2 and bool(
        (_kinds_of_rows(data) == 1).all()
    )


def natural_split(data: Dataset) -> str:
    data = data.select(data.usable)
    rows = groups_of(data.subject)
    if len(rows) > 1 and np.median([len(person) for person in rows]) < FRAMES_TO_CALIBRATE:
        return "subject"
    people = [data.select(person) for person in rows]
    targets = [target_groups(person) for person in people]
    if np.mean([codes is not None and len(np.unique(codes)) > 2 for codes in targets]) > 0.5:
        return "target"
    if all(len(np.unique(person.session)) > 1 for person in people):
        return "session"
    return "time"


def groups(data: Dataset, kind: str) -> Array:
    """A code per row such that rows of different codes are independent under this split."""
    if kind == "target":
        codes = target_groups(data)
        if codes is None:
            raise InputError("No target is looked at twice, so try --split session or time.")
        return codes
    if kind in ("session", "subject"):
        return np.unique(getattr(data, kind), return_inverse=True)[1]
    if kind == "time":
        return _time_rank(data) * TIME_BLOCKS // len(data)
    if kind == "given":
        if trains_across_people(data, kind):
            return groups(data, "subject")
        return groups(data, "session" if data.held_out_sessions else natural_split(data))
    return np.arange(len(data))


def folds(data: Dataset, kind: str, codes: Array, seed: int, plan: Plan = USUAL) -> list[Fold]:
    """For one person's usable rows or, with `subject`, everyone's. `codes` are from `groups`."""
    if kind == "given" or (kind == "session" and data.held_out_sessions):
        if data.held_out is None:
            raise InputError("There is no given split. Add a 'split' column of train and test.")
        tests = [data.held_out]
    elif kind == "random":
        tests = [stream(seed, "split").permutation(len(data)) < RANDOM_TEST_SHARE * len(data)]
    elif len(np.unique(codes)) < 2:
        raise InputError(f"There is only one {kind}, so none can be held out. Try another --split.")
    elif plan.folds and kind != "time":
        tests = _dealt(codes, plan.folds, stream(seed, "split"))
    else:
        people = len(np.unique(codes)) if kind == "subject" else 0
        count = people if FOLDS < people <= LEAVE_ONE_SUBJECT_OUT_UP_TO else FOLDS
        tests = grouped_masks(codes, count, stream(seed, "split"))
    trains = [~_with_gap(data, test) if kind == "time" else ~test for test in tests]
    if not all(mask.any() for mask in tests) or min(mask.sum() for mask in trains) < 2:
        raise InputError(f"{len(data)} usable frames are too few to split by {kind}.")
    return [
        Fold(plan.thinned(data, np.flatnonzero(train), seed), np.flatnonzero(test))
        for train, test in zip(trains, tests, strict=True)
    ]


def grouped_masks(codes: Array, count: int, rng: np.random.Generator) -> list[Array]:
    """Each group alone if there are few, or else `count` random sets of whole groups."""
    few = len(np.unique(codes)) <= LEAVE_ONE_OUT_UP_TO
    return _dealt(codes, LEAVE_ONE_OUT_UP_TO if few else count, rng)


def _dealt(codes: Array, count: int, rng: np.random.Generator) -> list[Array]:
    distinct, index = np.unique(codes, return_inverse=True)
    place = rng.permutation(len(distinct))[index] % count
    return [place == fold for fold in range(min(count, len(distinct)))]


def shares_targets(data: Dataset, some: list[Fold]) -> bool:
    """Whether most test frames look at a target that training also had."""
    codes = target_groups(data)
    if codes is None:
        return False
    return bool(np.concatenate([np.isin(codes[f.test], codes[f.train]) for f in some]).mean() > 0.5)


def _time_rank(data: Dataset) -> Array:
    """Each row's place in time, session by session."""
    times = np.arange(len(data)) if data.time_s is None else data.time_s
    order = np.concatenate(
        [rows[np.argsort(times[rows], kind="stable")] for rows in groups_of(data.session)]
    )
    return np.argsort(order)


def _with_gap(data: Dataset, test: Array) -> Array:
    rank = _time_rank(data)
    near = (rank >= rank[test].min() - GAP_FRAMES) & (rank <= rank[test].max() + GAP_FRAMES)
    if data.time_s is not None:
        for end in np.flatnonzero(test)[[rank[test].argmin(), rank[test].argmax()]]:
            same = data.session == data.session[end]
            near |= same & (np.abs(data.time_s - data.time_s[end]) <= GAP_S)
    return near
