"""The default sampler for cameras on a frame.

It breeds candidates from the best layouts so far (move a camera, add one, drop one, borrow one,
change the resolution), and proposes the one that the surrogate expects to add most to the front.
"""

from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution
from optuna.samplers import RandomSampler
from scipy.special import ndtr

from simeye.arrays import Array, stream
from simeye.design.study import Study
from simeye.results.records import Trial
from simeye.search.frame_space import CAMERA_STEPS, COUNT, MIRROR, SENSOR, SIDE, FrameSpace
from simeye.search.surrogate import Surrogate

RANDOM_TRIALS, CANDIDATES, MEMORY, REFIT_EVERY = 16, 160, 256, 4
BUDGETS = 96  # drawn at random, over which the gain to the front is summed
USELESS_RATIO = 3.0  # an error this many times the best adds nothing to the front


class Proposal(RandomSampler):
    """An Optuna sampler that hands out the values of one proposal."""

    def __init__(self, params: dict[str, Any], seed: int) -> None:
        super().__init__(seed)
        self._params = params

    def sample_independent(
        self, study: Any, trial: Any, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        if param_name in self._params:
            return self._params[param_name]
        return super().sample_independent(study, trial, param_name, param_distribution)


class Guide:
    """A pure function of the trials asked and told so far, so a resumed study proposes the same."""

    def __init__(self, study: Study, space: FrameSpace) -> None:
        self._study, self._space = study, space
        self._costs = [*study.search.objectives, *(name for name, limit in study.budget if limit)]
        self._told: list[Trial] = []
        self._genes: list[Array] = []
        self._model: _Model | None = None
        self._asked: set[bytes] = set()

    def note(self, params: dict[str, Any]) -> None:
        """Of every trial as it is asked, so that none is proposed twice."""
        self._asked.add(self._space.identity(self._space.genes_of(params)))

    def tell(self, trial: Trial) -> None:
        self._told.append(trial)
        self._genes.append(self._space.genes_of(trial.params))

    def propose(self, number: int) -> dict[str, Any]:
        """Empty, for Optuna to draw at random, until there is something to learn from."""
        known = len(self._told) // REFIT_EVERY * REFIT_EVERY
        known -= known % 2 ** max(known.bit_length() - 6, 0)  # long studies refit less often
        if self._model is None or self._model.known != known:
            if (
                sum(trial.screened is not None for trial in self._told[:known]) < RANDOM_TRIALS // 2
                or number < RANDOM_TRIALS
            ):
                return {}
            self._model = _Model(
                self._space, self._told[:known], np.array(self._genes[:known]), self._costs
            )
        rng = stream(self._study.seed, "guide", number)
        candidates = _bred(self._space, self._model.parents, rng)
        limits = [limit for _, limit in self._study.budget if limit]
        ranked = candidates[
            np.argsort(-self._model.promise(candidates, limits, rng), kind="stable")
        ]
        new = (genes for genes in ranked if self._space.identity(genes) not in self._asked)
        return self._space.params_of(next(new, ranked[0]))


class _Model:
    def __init__(
        self, space: FrameSpace, trials: list[Trial], genes: Array, costs: list[str]
    ) -> None:
        self.known, self._space, self._names = len(trials), space, costs
        spent = np.array([[getattr(trial.cost, name) for name in costs] for trial in trials], float)
        self._rates = np.linalg.lstsq(space.bill(genes), spent)[0]
        self._least = spent.min(axis=0) / 2

        scored = np.flatnonzero([trial.screened is not None for trial in trials])
        errors = np.log([max(trial.judged, 1e-6) for trial in trials if trial.screened])
        front = _front(spent[scored], errors)
        behind = errors - _best_within(spent[scored][front], errors[front], spent[scored])
        behind += np.maximum(errors - errors.min() - np.log(USELESS_RATIO), 0)
        ranked = np.argsort(behind, kind="stable")
        kept = np.union1d(ranked[: MEMORY // 2], np.arange(len(scored))[-MEMORY // 2 :])
        self.parents = genes[scored[ranked[: max(len(front), 12)]]]
        self._error = Surrogate(space.features(genes[scored[kept]]), errors[kept])
        self._spent = spent[scored[kept]]

        failed = np.array([trial.screened is None for trial in trials[-MEMORY:]], float)
        self._failure = (
            Surrogate(space.features(genes[-MEMORY:]), failed) if failed.mean() > 0.05 else None
        )

    def promise(self, candidates: Array, limits: list[float], rng: np.random.Generator) -> Array:
        """Expected improvement in log error, summed over the budgets that each candidate fits."""
        features = self._space.features(candidates)
        mean, spread = self._error.predict(features)
        spent = np.maximum(self._space.bill(candidates) @ self._rates, self._least)
        counted = self._space.counted(candidates)
        for column, name in enumerate(self._names):
            spent[:, column] = counted.get(name, spent[:, column])
        everything = np.vstack([spent, self._spent])
        low, high = np.log(everything.min(axis=0)), np.log(everything.max(axis=0) * 1.3)
        budgets = np.exp(rng.uniform(low, high, (BUDGETS, len(low))))
        budgets[:, len(low) - len(limits) :] = limits
        fitted = self._error.fitted
        best = np.minimum(
            _best_within(self._spent, fitted, budgets), fitted.min() + np.log(USELESS_RATIO)
        )
        margin = (best - mean[:, None]) / spread[:, None]
        gain = spread[:, None] * (
            margin * ndtr(margin) + np.exp(-0.5 * margin**2) / np.sqrt(2 * np.pi)
        )
        promise = (gain * _fits(spent, budgets)).sum(axis=1) + 1e-9
        if self._failure is not None:
            promise *= np.clip(1 - 1.5 * self._failure.mean(features), 1e-3, 1)
        return promise * self._space.has_room(candidates)


def _fits(spent: Array, budgets: Array) -> Array:
    """(layout, budget). A cost at a time, since NumPy is slow to reduce a short last axis."""
    fits = np.ones((len(spent), len(budgets)), bool)
    for used, allowed in zip(spent.T, budgets.T * (1 + 1e-9), strict=True):
        fits &= used[:, None] <= allowed
    return fits


def _best_within(spent: Array, errors: Array, budgets: Array) -> Array:
    return np.where(_fits(spent, budgets), errors[:, None], np.inf).min(axis=0)


def _front(spent: Array, errors: Array) -> list[int]:
    front, left = [], np.argsort(errors, kind="stable")
    while len(left):
        front.append(int(left[0]))
        left = left[~(spent[left[0]] <= spent[left]).all(axis=1)]
    return front


def _bred(space: FrameSpace, parents: Array, rng: np.random.Generator) -> Array:
    def some(share: float, *shape: int) -> Array:
        return rng.uniform(size=(CANDIDATES, *shape)) < share

    children, strangers = (
        parents[rng.integers(len(parents), size=CANDIDATES)],
        space.random(CANDIDATES, rng),
    )
    pool = space.cameras(parents)[space.copies(parents) > 0]
    cameras, slots = space.cameras(children), space.slots
    borrowed = (space.copies(children) == 0) | some(0.12, slots)
    cameras[borrowed] = pool[rng.integers(len(pool), size=borrowed.sum())]
    fresh = some(0.12, slots)
    cameras[fresh] = space.cameras(strangers)[fresh]
    step = (
        rng.normal(size=cameras.shape) * CAMERA_STEPS * rng.choice([0.5, 1, 2], (CANDIDATES, 1, 1))
    )
    cameras += step * some(0.6, slots, 1)
    shuffled = some(0.3)  # so that any camera may be the one that is dropped
    cameras[shuffled] = np.roll(cameras[shuffled], -1, axis=1)

    children[:, COUNT] += some(0.35) * rng.choice([-2, -1, 1, 1, 2], CANDIDATES)
    children[:, SIDE] *= np.exp(some(0.5) * rng.normal(0, 0.35, CANDIDATES))
    for gene in (MIRROR, SENSOR):
        children[:, gene] = np.where(some(0.2), strangers[:, gene], children[:, gene])
    if size := space.lighting.size:
        lit = space.lit(children)
        lit += rng.normal(size=lit.shape) * space.lighting.steps * some(0.4, size)
        lit[:] = np.where(some(0.08, size), space.lit(strangers), lit)
    return space.repaired(children)
