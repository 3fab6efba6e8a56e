"""Picking contenders and finalists: few, good, and spread along the trade-off."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from simeye.results.records import Trial

MIN_GAIN = 0.02  # a dearer layout must be this much better than every cheaper one to be worth it


def pareto(
    trials: Sequence[Trial], errors: Mapping[int, float], objectives: Sequence[str], limit: int
) -> list[Trial]:
    """At most `limit` of the non-dominated trials, dropping first those that add the least."""
    ranked = sorted(
        (t for t in trials if t.number in errors), key=lambda t: (errors[t.number], t.number)
    )
    front: list[Trial] = []
    for trial in ranked:
        if not any(_no_dearer(better, trial, objectives) for better in front):
            front.append(trial)
    while len(front) > 1:
        gains = [_gain(trial, front, errors, objectives) for trial in front]
        if len(front) <= limit and min(gains) >= MIN_GAIN:
            break
        # The most accurate layout ends the front, so it goes only for being no better.
        gains[0] = gains[0] if gains[0] < MIN_GAIN else math.inf
        if min(gains) >= MIN_GAIN:  # a gain counts for less among layouts too coarse to use
            best = errors[front[0].number]
            gains = [
                min(gain, 1) * (best / errors[t.number]) ** 2
                for gain, t in zip(gains, front, strict=True)
            ]
        del front[int(np.argmin(gains))]
    return front


def contenders(trials: Sequence[Trial], objectives: Sequence[str], count: int) -> list[Trial]:
    """The screened front, then the best of each class of cost, then the best of the rest.

    Screening undervalues high resolutions, which a network uses better, so each class gets a chance.
    """
    errors = {trial.number: trial.judged for trial in trials if trial.screened}
    ranked = sorted((t for t in trials if t.screened), key=lambda t: (errors[t.number], t.number))
    best_of_class: dict[tuple[int, int], Trial] = {}
    for trial in ranked:
        best_of_class.setdefault(
            (trial.cost.cameras, int(math.log(trial.cost.pixels, 3) + 1e-9)), trial
        )
    front = pareto(ranked, errors, objectives, math.ceil(0.6 * count))
    picked = {trial.number: trial for trial in (*front, *best_of_class.values(), *ranked)}
    return list(picked.values())[:count]


def _no_dearer(a: Trial, b: Trial, objectives: Sequence[str]) -> bool:
    return all(getattr(a.cost, name) <= getattr(b.cost, name) for name in objectives)


def _gain(
    trial: Trial, front: list[Trial], errors: Mapping[int, float], objectives: Sequence[str]
) -> float:
    cheaper = [
        errors[t.number] for t in front if t is not trial and _no_dearer(t, trial, objectives)
    ]
    return 1 - errors[trial.number] / max(min(cheaper), 1e-12) if cheaper else math.inf
