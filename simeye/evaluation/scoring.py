"""The unit of work: one estimator on one Dataset under one split, keeping each frame's error."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from simeye.arrays import Array
from simeye.dataset import splits
from simeye.dataset.dataset import Dataset, distance, groups_of
from simeye.errors import InputError
from simeye.estimators import estimator_class, resolved
from simeye.evaluation.intervals import Error

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Evidence:
    """The protocol behind an error. Training counts are the mean for one model."""

    split: str
    shares_targets: bool
    estimator: str
    models: dict[str, int]  # how many of each kind were trained
    subjects: int
    train_frames: int
    train_sessions: int
    test_frames: int
    interval_over: str  # what the independent units are
    units: int
    left_out: dict[str, int]

    def __str__(self) -> str:
        shared = "; training saw the same targets" if self.shares_targets else ""
        left_out = ", ".join(f"{count:,} ({why})" for why, count in self.left_out.items())
        models = ", ".join(f"{count} {name}" for name, count in self.models.items())
        return (
            f"Split by {self.split}: {splits.DESCRIPTIONS[self.split]}{shared}. "
            f"Each model trained on {self.train_frames:,} frames from "
            f"{_some(self.train_sessions, 'session')} (models: {models}). "
            f"{self.test_frames:,} test frames of {_some(self.subjects, 'subject')}; "
            f"the mean and interval are over {_some(self.units, self.interval_over)}."
            + (f" Frames left out: {left_out}." if left_out else "")
        )


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass(frozen=True, eq=False)
class Frames:
    """Per test frame."""

    labels: Array
    errors: Array
    units: Array
    offsets: Array = field(default_factory=lambda: np.empty((0, 2)))  # estimate less label


@dataclass(frozen=True)
class Score:
    error: Error
    chance: Error  # of always answering the training mean
    evidence: Evidence
    frames: Frames | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, eq=False)
class _Tested:
    """One fold's outcome."""

    data: Dataset
    groups: Array
    offsets: Array
    errors: Array
    chance: Array
    model: str
    train_frames: int
    train_sessions: int


@cache
def _thread_pools(estimator: str) -> ThreadpoolController:
    estimator_class(estimator)  # loads the libraries whose threads are to be limited
    return ThreadpoolController()


def score(
    data: Dataset,
    estimator: str = "auto",
    split: str | None = None,
    seed: int = 0,
    threads: int = 1,
    *,
    plan: splits.Plan = splits.USUAL,
    prepared: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Score:
    """Training is per person unless the split is by subject.

    Each model is trained on one thread, so the result does not depend on `threads`.
    `prepared` says that the usable rows have been through the estimator's `prepare`.
    """
    estimator = resolved(estimator, data)
    kind = split or splits.default_split(data)
    together = splits.trains_across_people(data, kind)
    people = [np.arange(len(data))] if together else groups_of(data.subject)
    pools = _thread_pools(estimator)
    left_out: list[dict[str, int]] = []
    shared: list[bool] = []

    def test_person(rows: Array, each: Callable = map) -> list[_Tested]:
        person = data.select(rows)
        left_out.append(person.left_out_counts())
        if not person.usable.any():
            return []
        if not prepared:
            person = estimator_class(estimator).prepare(person.select(person.usable))
            left_out.append(person.left_out_counts())
        person = person.select(person.usable)
        if not len(person):
            return []
        try:
            codes = splits.groups(person, kind)
            folds = _unseen(splits.folds(person, kind, codes, seed, plan), person)
        except InputError as error:
            who = f"Subject '{person.subject[0]}': " if len(people) > 1 else ""
            raise InputError(f"{who}{error}") from None
        shared.append(bool(folds) and splits.shares_targets(person, folds))
        return list(each(lambda fold: _test_fold(person, codes, fold, estimator, seed), folds))

    def counted_map(work: Callable[[T], R], items: list[T]) -> Iterator[R]:
        progress(0, len(items))
        for done, result in enumerate(pool.map(work, items), 1):
            progress(done, len(items))
            yield result

    with (
        pools.limit(limits=1),
        ThreadPoolExecutor(threads, initializer=lambda: pools.limit(limits=1)) as pool,
    ):
        if len(people) == 1:
            tested = test_person(people[0], counted_map)
        else:
            tested = [fold for person in counted_map(test_person, people) for fold in person]
    counted = sum(map(Counter, left_out), Counter[str]())
    return _summarise(tested, data, kind, estimator, any(shared), counted)


def _unseen(folds: list[splits.Fold], data: Dataset) -> list[splits.Fold]:
    if data.train_only is None:
        return folds
    fresh = [splits.Fold(fold.train, fold.test[~data.train_only[fold.test]]) for fold in folds]
    return [fold for fold in fresh if len(fold.test)]


def _test_fold(
    data: Dataset, codes: Array, fold: splits.Fold, estimator: str, seed: int
) -> _Tested:
    train, test = data.select(fold.train), data.select(fold.test)
    model = estimator_class(estimator)(seed).fit(train, codes[fold.train])
    predicted = model.predict(test)
    if not model.full_resolution and not np.isfinite(predicted).all():  # these never abstain
        raise InputError(f"Training '{model.name}' diverged. Try another --estimator or --seed.")
    return _Tested(
        data=replace(test, images={}),
        groups=codes[fold.test],
        offsets=predicted - test.labels,
        errors=distance(predicted, test.labels, data.unit),
        chance=distance(train.labels.mean(axis=0), test.labels, data.unit),
        model=model.name,
        train_frames=len(train),
        train_sessions=len(set(zip(train.subject.tolist(), train.session.tolist(), strict=True))),
    )


def _summarise(
    tested: list[_Tested],
    data: Dataset,
    kind: str,
    estimator: str,
    shared: bool,
    left_out: Counter[str],
) -> Score:
    answered = np.isfinite(np.concatenate([np.empty(0), *(fold.errors for fold in tested)]))
    if not answered.any():
        raise InputError(f"No frame could be scored. Left out: {dict(sorted(left_out.items()))}.")

    def joined(column: Callable[[_Tested], Array]) -> Array:
        return np.concatenate([column(fold) for fold in tested])[answered]

    errors, subjects = joined(lambda fold: fold.errors), joined(lambda fold: fold.data.subject)
    people = len(np.unique(subjects))
    if people > 1 or kind == "random":  # frames drawn at random are not independent units
        units, interval_over = subjects, "subject"
    else:
        units, interval_over = joined(lambda fold: fold.groups), "held-out group"
    left_out += Counter({estimator_class(estimator).abstains_because: int((~answered).sum())})
    return Score(
        error=Error.of(errors, units, data.unit),
        chance=Error.of(joined(lambda fold: fold.chance), units, data.unit),
        evidence=Evidence(
            split=kind,
            shares_targets=shared,
            estimator=str(estimator),
            models=dict(sorted(Counter(fold.model for fold in tested).items())),
            subjects=people,
            train_frames=round(np.mean([fold.train_frames for fold in tested])),
            train_sessions=round(np.mean([fold.train_sessions for fold in tested])),
            test_frames=len(errors),
            interval_over=interval_over,
            units=len(np.unique(units)),
            left_out=dict(sorted(left_out.items())),
        ),
        frames=Frames(
            joined(lambda fold: fold.data.labels).astype(np.float32),
            errors.astype(np.float32),
            units,
            joined(lambda fold: fold.offsets).astype(np.float32),
        ),
    )
