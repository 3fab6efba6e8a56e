"""What a study's screened trials say as a whole. The figures that draw these are apart."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import groups_of
from simeye.design import geometry
from simeye.results.records import Trial

SECTORS = 24  # around the eye
MIN_PEERS = 3  # trials, before a class of cost or a place on the frame is judged
IMPORTANCE_TRIALS, MIN_IMPORTANCE_TRIALS = 400, 20


@dataclass(frozen=True)
class Place:
    """A sector of the frame around the eye; the right side is folded onto the left."""

    position_mm: tuple[float, float]
    relative_error: float  # of layouts with a camera here, over the median at the same cost
    trials: int


def _screened(trials: Iterable[Trial]) -> list[tuple[Trial, float]]:
    return [(trial, trial.screened.mean) for trial in trials if trial.screened]


def side_px(trial: Trial) -> float:
    """The side of a square image with the mean number of pixels of its cameras."""
    return round(math.sqrt(trial.cost.pixels / trial.cost.cameras), 1)


def best_by_resolution(trials: Iterable[Trial]) -> dict[int, dict[float, float]]:
    """By number of cameras, then by pixels a side: the lowest screened error."""
    best: dict[int, dict[float, float]] = defaultdict(dict)
    for trial, error in _screened(trials):
        curve, side = best[trial.cost.cameras], side_px(trial)
        curve[side] = min(error, curve.get(side, math.inf))
    return {count: dict(sorted(best[count].items())) for count in sorted(best)}


def improvements(trials: Iterable[Trial]) -> dict[int, dict[int, float]]:
    """By number of cameras: the trials that beat every earlier one, and their errors."""
    records: dict[int, dict[int, float]] = defaultdict(dict)
    for trial, error in sorted(_screened(trials), key=lambda pair: pair[0].number):
        steps = records[trial.cost.cameras]
        if error < next(reversed(steps.values()), math.inf):
            steps[trial.number] = error
    return dict(sorted(records.items()))


def unbuildable(trials: Iterable[Trial]) -> dict[str, int]:
    """Trials by kind of problem, commonest first. One trial may have several."""
    kinds = Counter(kind for t in trials for kind in sorted({p.kind for p in t.problems}))
    return dict(kinds.most_common())


def places(trials: Iterable[Trial], mount_from_layout: Array | None = None) -> list[Place]:
    """Errors are taken relative to trials of like cost, or dear layouts would colour the map."""
    peers = defaultdict(list)
    for trial, error in _screened(trials):
        peers[trial.cost.cameras, round(math.log2(trial.cost.pixels))].append((trial, error))
    rows = [
        (*camera["position_mm"], math.log(max(error, 1e-9) / usual), trial.number)
        for group in peers.values()
        if len(group) >= MIN_PEERS
        for usual in [max(float(np.median([error for _, error in group])), 1e-9)]
        for trial, error in group
        for camera in trial.layout["camera"]
        if "position_mm" in camera
    ]
    if not rows:
        return []
    table = np.array(rows)
    pose = np.eye(4) if mount_from_layout is None else mount_from_layout
    x, y, _ = geometry.transformed(pose, table[:, :3]).T
    turn = np.arctan2(y, abs(x) - geometry.NOMINAL_HALF_IPD_MM) / (2 * np.pi) % 1
    found = [
        Place(
            (float(abs(x[at]).mean()), float(y[at].mean())),
            math.exp(table[at, 3].mean()),
            len(np.unique(table[at, 4])),
        )
        for at in groups_of((turn * SECTORS).astype(int))
    ]
    return [place for place in found if place.trials >= MIN_PEERS]


def importance(trials: Sequence[Trial]) -> dict[str, float]:
    """Optuna's PED-ANOVA on an even subsample: how much the best trials agree on each parameter.

    Empty where there are too few trials to say.
    """
    scored = _screened(trials)
    scored = scored[:: math.ceil(len(scored) / IMPORTANCE_TRIALS) or 1]
    values: dict[str, list[Any]] = defaultdict(list)
    for trial, _ in scored:
        for name, value in trial.params.items():
            values[name].append(value)
    varied = {name: seen for name, seen in values.items() if len(set(map(str, seen))) > 1}
    if len(scored) < MIN_IMPORTANCE_TRIALS or not varied:
        return {}
    import optuna
    from optuna.distributions import CategoricalDistribution, FloatDistribution

    numeric = {name for name, seen in varied.items() if {*map(type, seen)} <= {int, float}}
    ranges = {
        name: FloatDistribution(min(seen), max(seen))
        if name in numeric
        else CategoricalDistribution(sorted(set(map(str, seen))))
        for name, seen in varied.items()
    }
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study()
    for trial, error in scored:
        params = {n: v if n in numeric else str(v) for n, v in trial.params.items() if n in ranges}
        study.add_trial(
            optuna.trial.create_trial(
                params=params, distributions={name: ranges[name] for name in params}, value=error
            )
        )
    return optuna.importance.get_param_importances(study)
