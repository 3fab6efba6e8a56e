"""Learns the correction's prior by rehearsing calibrations on people whom the fit did not see.

Each rehearsal calibrates in one wearing and is tested in the person's others. The prior is the one
with the least mean error over them all, so it is judged by the very thing that it is used for.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy.optimize import minimize

from simeye.arrays import Array
from simeye.dataset.dataset import Dataset, groups_of
from simeye.errors import InputError
from simeye.estimators.correction import Prior, fixations

REHEARSALS = 120  # of each size; more change the error by under 1%
MOST_TARGETS = 12  # in one rehearsal's calibration
TEST_WEARINGS, TEST_TARGETS = 5, 6  # to test each rehearsal on, and targets in each
LENGTHS = (0.9, 1.5)  # in spreads of the labels: a field that is local, and one that is broad
_FITTED = ("slip", "bias", "gain", "field", "embedding")
FIRMNESS = 0.002  # the share of the error that it must save to move a spread by a factor of e
# The estimator's outputs for the second rows, once it has been given the first to calibrate on.
Outputs: TypeAlias = Callable[[Array, Array], Array]


@dataclass(frozen=True, eq=False)
class _Rehearsals:
    """Each has its calibration's targets and then its tests', in rows padded to one length."""

    outputs: Array
    misses: Array
    known: Array
    is_whole: Array  # per rehearsal: whether it calibrates on more than one target

    def left_over(self, prior: Prior, design: Array) -> Array:
        """The misses on the tests after calibration, (rehearsals, tests, 2); zero where padded."""
        given, tests = slice(MOST_TARGETS), slice(MOST_TARGETS, None)
        wearing = self.known[:, given, None].astype(float)
        numbers = prior.solve(design[:, given], self.misses[:, given], wearing)
        moves = design[:, tests].reshape(len(design), -1, design.shape[-1]) @ numbers[..., None]
        return (self.misses[:, tests] - moves.reshape(len(moves), -1, 2)) * self.known[
            :, tests, None
        ]


def learn_prior(people: Dataset, outputs: Outputs, rng: np.random.Generator) -> Prior:
    rehearsals = _rehearse(people, outputs, rng)
    start = _first_guess(people.labels, rehearsals)
    tried = (_refined(replace(start, length=n * start.spread), rehearsals) for n in LENGTHS)
    prior = min(tried, key=lambda pair: pair[0])[1]
    return replace(prior, recentring=_recentring(prior, rehearsals))


def _rehearse(people: Dataset, outputs: Outputs, rng: np.random.Generator) -> _Rehearsals:
    everyone, found = groups_of(people.subject), []
    off_centre = np.linalg.norm(people.labels - people.labels.mean(axis=0), axis=1)

    def drawn(targets: Array, count: int) -> Array:
        """Some of a wearing's targets, with the most central first; -1 where there are too few."""
        rows = rng.permutation(targets)[:count]
        return np.append(rows[np.argsort(off_centre[rows])], np.full(count - len(rows), -1))

    for person in everyone:
        firsts = person[[rows[0] for rows in fixations(people.select(person))]]
        wearings = [firsts[rows] for rows in groups_of(people.session[firsts])]
        if len(wearings) == 1 < len(firsts):  # halves stand for wearings, and slip goes unseen
            wearings = np.array_split(rng.permutation(firsts), 2)
        count = -(-REHEARSALS // len(everyone)) if len(wearings) > 1 else 0
        for number in rng.permutation(len(wearings))[:count]:
            others = rng.permutation(np.delete(np.arange(len(wearings)), number))[:TEST_WEARINGS]
            tests = np.full((TEST_WEARINGS, TEST_TARGETS), -1)
            tests[: len(others)] = [drawn(wearings[other], TEST_TARGETS) for other in others]
            whole = drawn(wearings[number], MOST_TARGETS)
            for given in (whole, np.where(whole == whole[0], whole, -1)):
                rows = np.append(given, tests)
                answers = outputs(given[given >= 0], rows[rows >= 0])
                padded = np.full((len(rows), answers.shape[1]), np.nan)
                padded[rows >= 0] = answers
                found.append((padded, people.labels[rows] - padded[:, :2], given is whole))
    if not any(np.isfinite(misses[MOST_TARGETS:]).any() for _, misses, _ in found):
        raise InputError(
            "A population model needs estimates at two or more targets of each person, to learn "
            "how to correct them. Record more, or try another estimator."
        )
    answers, misses, is_whole = (np.array(column) for column in zip(*found, strict=True))
    known = np.isfinite(answers.sum(axis=2))
    answers, misses = (np.where(known[..., None], values, 0) for values in (answers, misses))
    return _Rehearsals(answers, misses, known, is_whole)


def _first_guess(labels: Array, rehearsals: _Rehearsals) -> Prior:
    """By analysis of variance, with wild misses clipped."""
    shape = (-1, TEST_WEARINGS, TEST_TARGETS)
    known = rehearsals.known[:, MOST_TARGETS:].reshape(shape)
    misses = rehearsals.misses[:, MOST_TARGETS:].reshape(*shape, 2)
    spread = float(np.sqrt(labels.var(axis=0).mean())) or 1.0
    limit = 4 * np.median(np.abs(misses[known])) + 1e-6 * spread
    misses, counts = misses.clip(-limit, limit), known.sum(axis=2)
    # Sums of products of misses, and their numbers: by the target, the wearing and the person.
    sums = np.array([np.square(misses.sum(axis=axes)).sum() / 2 for axes in ((), 2, (1, 2))])
    pairs = np.array([counts.sum(), np.square(counts).sum(), np.square(counts.sum(axis=1)).sum()])
    total, wearing, person = np.diff(sums, prepend=0) / np.maximum(np.diff(pairs, prepend=0), 1)
    variances = np.maximum([total - wearing, wearing - person, person], total / 50 + limit**2 / 1e4)
    noise, slip, bias = np.sqrt(variances).tolist()
    x, y = labels.mean(axis=0).tolist()
    # Half of what differs from target to target is taken to be the person's own field.
    return Prior(x, y, spread, 0.7 * noise, slip, bias, noise / 3, noise / 3, 1, spread, 0.9, 0)


def _refined(start: Prior, rehearsals: _Rehearsals) -> tuple[float, Prior]:
    design = start.design(rehearsals.outputs)

    def moved(steps: Array) -> Prior:
        spreads = {
            k: getattr(start, k) * float(np.exp(s)) for k, s in zip(_FITTED, steps, strict=False)
        }
        return replace(start, **spreads, shrinkage=start.shrinkage + 0.1 * float(steps[-1]))

    def error(steps: Array) -> float:
        total = np.linalg.norm(rehearsals.left_over(moved(steps), design), axis=2).sum()
        return float(np.log(total + 1e-12) + FIRMNESS * steps @ steps)

    bounds = [(-4, 4)] * len(_FITTED) + [(-8, 1)]  # the last keeps the shrinkage from 0.1 to 1
    best = minimize(error, np.zeros(len(bounds)), bounds=bounds, tol=1e-5, options={"maxiter": 15})
    return best.fun, moved(best.x)


def _recentring(prior: Prior, rehearsals: _Rehearsals) -> float:
    """Recentres each tested wearing on its most central target, by each share in turn."""
    shape, whole = (-1, TEST_TARGETS), rehearsals.is_whole
    left = rehearsals.left_over(prior, prior.design(rehearsals.outputs))[whole].reshape(*shape, 2)
    known, shares = rehearsals.known[whole, MOST_TARGETS:].reshape(shape), np.linspace(0, 1, 21)
    errors = [
        np.linalg.norm(left[:, 1:] - s * left[:, :1], axis=2)[known[:, 1:]].sum() for s in shares
    ]
    return float(shares[np.argmin(errors)])
