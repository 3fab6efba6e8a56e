"""The unit of work: one estimator on one Dataset under one split, keeping each frame's error."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from simeye.arrays import Array
from simeye.dataset import splits
from simeye.dataset.dataset import Dataset, groups_of
from simeye.design.calibration import ALL_FRAMES, EVERY_FRAME, FROM_SCRATCH, named_by, points_of
from simeye.errors import InputError
from simeye.estimators import estimator_class, resolved
from simeye.estimators.base import Progress, unreported
from simeye.evaluation.evidence import Evidence
from simeye.evaluation.intervals import Error
from simeye.evaluation.tested import Pretrained, Tested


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


@cache
def _thread_pools(estimator: str) -> ThreadpoolController:
    estimator_class(estimator)  # loads the libraries whose threads are to be limited
    return ThreadpoolController()


@contextmanager
def mapping(
    estimator: str, threads: int, progress: Progress
) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` that counts. Each item has one thread, so results do not depend on `threads`."""
    pools = _thread_pools(estimator)

    def counted(work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        progress(0, len(items))
        for done, result in enumerate(pool.map(work, items), 1):
            progress(done, len(items))
            yield result

    pool = ThreadPoolExecutor(threads, initializer=lambda: pools.limit(limits=1))
    try:
        with pools.limit(limits=1):
            yield counted
    finally:
        pool.shutdown(cancel_futures=True)


def score(
    data: Dataset,
    estimator: str = "auto",
    split: str | None = None,
    seed: int = 0,
    threads: int = 1,
    *,
    plan: splits.Plan = splits.USUAL,
    prepared: bool = False,
    calibrated_by: str = FROM_SCRATCH,
    model: Pretrained | None = None,
    progress: Progress = unreported,
) -> Score:
    """From scratch, training is per person unless the split is by subject.

    Any other calibration corrects `model` or, without one, a model of the data's other people.
    `prepared` says that the usable rows have been through the estimator's `prepare`.
    """
    estimator, calibrated_by = resolved(estimator, data), named_by(estimator) or calibrated_by
    points = points_of(calibrated_by)
    kind = split or splits.default_split(data)
    by_targets = points not in (None, EVERY_FRAME)
    if points == EVERY_FRAME and model is None:
        raise InputError(
            f"The calibration '{calibrated_by}' adapts a saved model, so give --model."
        )
    if by_targets:
        kind = _split_for_population(data, split, calibrated_by, model is not None)
    together = model is None and splits.trains_across_people(data, kind)
    people = [np.arange(len(data))] if together else groups_of(data.subject)
    prepare = model.prepared if model else estimator_class(estimator).prepare
    left_out: list[dict[str, int]] = []
    shared: list[bool] = []

    def test_fold(person: Dataset, codes: Array, fold: splits.Fold) -> list[Tested]:
        train, test = person.select(fold.train), person.select(fold.test)
        if points is None:
            fitted = estimator_class(estimator)(seed).fit(train, codes[fold.train])
            return [Tested.of(fitted, train, test, codes[fold.test])]
        if model:
            result = Tested.of(model.model.best_for(train), train, test, codes[fold.test])
            return [replace(result, pretrained=model)]
        others = of_recorded_people(train, estimator, seed)
        return [others.tested_on_capture(test.select(r), points) for r in groups_of(test.subject)]

    def test_person(rows: Array, each: Callable = map) -> list[Tested]:
        person = data.select(rows)
        left_out.append(person.left_out_counts())
        if not person.usable.any():
            return []
        if not prepared:
            person = prepare(person.select(person.usable))
            left_out.append(person.left_out_counts())
        person = person.select(person.usable)
        if not len(person):
            return []
        if model and by_targets:
            return [model.tested_on_capture(person, points or 0)]
        try:
            codes = splits.groups(person, kind)
            folds = _unseen(splits.folds(person, kind, codes, seed, plan), person)
        except InputError as error:
            who = f"Subject '{person.subject[0]}': " if len(people) > 1 else ""
            raise InputError(f"{who}{error}") from None
        shared.append(bool(folds) and splits.shares_targets(person, folds))
        return [one for some in each(partial(test_fold, person, codes), folds) for one in some]

    with mapping(estimator, threads, progress) as each:
        if len(people) == 1:
            tested = test_person(people[0], each)
        else:
            tested = [fold for person in each(test_person, people) for fold in person]
    if by_targets:
        kind = "target" if any(one.in_calibrations_wearing for one in tested) else "session"
    counted = sum(map(Counter, left_out), Counter[str]())
    return summarised(tested, kind, estimator, calibrated_by, any(shared), counted)


def of_recorded_people(data: Dataset, estimator: str, seed: int) -> Pretrained:
    """From prepared, usable frames."""
    from simeye.estimators.population import fit_population

    model = fit_population(estimator_class(estimator), data, seed)
    return Pretrained(model, len(np.unique(data.subject)), "other recorded people")


def _split_for_population(data: Dataset, split: str | None, name: str, has_model: bool) -> str:
    if split is not None and (has_model or not splits.trains_across_people(data, split)):
        raise InputError(
            f"A population model with the calibration '{name}' chooses its own test frames, so it "
            f"takes no split by {split}. Leave --split out."
        )
    if not has_model and len(np.unique(data.subject[data.usable])) < 2:
        raise InputError(
            f"The calibration '{name}' is of a model of other people, and this holds one person. "
            "Give --model, or calibrate from-scratch."
        )
    return split or ("given" if splits.trains_across_people(data, "given") else "subject")


def _unseen(folds: list[splits.Fold], data: Dataset) -> list[splits.Fold]:
    if data.train_only is None:
        return folds
    fresh = [splits.Fold(fold.train, fold.test[~data.train_only[fold.test]]) for fold in folds]
    return [fold for fold in fresh if len(fold.test)]


def summarised(
    tested: list[Tested],
    kind: str,
    estimator: str,
    calibrated_by: str = FROM_SCRATCH,
    shared: bool = False,
    left_out: Counter[str] | None = None,
) -> Score:
    counts = dict(sorted(sum((one.left_out for one in tested), left_out or Counter()).items()))
    answered = np.isfinite(np.concatenate([np.empty(0), *(fold.errors for fold in tested)]))
    if not answered.any():
        raise InputError(f"No frame could be scored. Left out: {counts}.")

    def joined(column: Callable[[Tested], Array]) -> Array:
        return np.concatenate([column(fold) for fold in tested])[answered]

    errors, subjects = joined(lambda fold: fold.errors), joined(lambda fold: fold.data.subject)
    people, unit, pretrained = len(np.unique(subjects)), tested[0].data.unit, tested[0].pretrained
    if people > 1 or kind == "random":  # frames drawn at random are not independent units
        units, interval_over = subjects, "subject"
    else:
        units, interval_over = joined(lambda fold: fold.groups), "held-out group"
    return Score(
        error=Error.of(errors, units, unit),
        chance=Error.of(joined(lambda fold: fold.chance), units, unit),
        evidence=Evidence(
            split=kind,
            shares_targets=shared and calibrated_by in (FROM_SCRATCH, ALL_FRAMES),
            estimator=str(estimator),
            models=dict(sorted(Counter(fold.model for fold in tested).items())),
            subjects=people,
            train_frames=round(np.mean([fold.train_frames for fold in tested])),
            train_sessions=round(np.mean([fold.train_sessions for fold in tested])),
            test_frames=len(errors),
            interval_over=interval_over,
            units=len(np.unique(units)),
            left_out=counts,
            calibration=calibrated_by,
            people=pretrained.people if pretrained else None,
            population=pretrained.who if pretrained else None,
        ),
        frames=Frames(
            joined(lambda fold: fold.data.labels).astype(np.float32),
            errors.astype(np.float32),
            units,
            joined(lambda fold: fold.offsets).astype(np.float32),
        ),
    )
