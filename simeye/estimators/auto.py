"""The default: the fast network or kernel ridge, whichever does better on held-out groups.

Networks win with many varied frames. On a few real targets they extrapolate badly.
"""

from typing import Self

import numpy as np

from simeye.arrays import Array, stream
from simeye.dataset.dataset import Dataset, distance
from simeye.estimators.base import Estimator, State
from simeye.estimators.kernel_ridge import KernelRidge, inner_masks
from simeye.estimators.networks import FastNetwork

# Inner folds are tried until this many groups have been held out: one group is a poor judge.
GROUPS_TO_JUDGE_BY = 4
CLEAR_LOSS = 1.5  # a network this much worse gets no further folds


class Auto(Estimator):
    name = "auto"

    def fit(self, data: Dataset, groups: Array) -> Self:
        ridge = KernelRidge(self.seed).fit(data, groups)
        ridge_error = network_error = 0.0
        judged = 0
        for mask in inner_masks(groups, stream(self.seed, "auto")):
            train, test = data.select(~mask), data.select(mask)
            ridge_error += _total_error(KernelRidge(self.seed).refit(train, ridge.setting), test)
            network_error += _total_error(FastNetwork(self.seed).fit(train, groups[~mask]), test)
            judged += len(np.unique(groups[mask]))
            enough = judged >= GROUPS_TO_JUDGE_BY or len(np.unique(groups)) == 1
            if enough or network_error > CLEAR_LOSS * ridge_error:
                break
        network_wins = network_error < ridge_error
        self.chosen = FastNetwork(self.seed).fit(data, groups) if network_wins else ridge
        self.name = self.chosen.name
        return self

    def predict(self, data: Dataset) -> Array:
        return self.chosen.predict(data)

    def state(self) -> State:
        """That of the chosen estimator, whose name this one has taken."""
        return self.chosen.state()


def _total_error(estimator: Estimator, test: Dataset) -> float:
    return float(distance(estimator.predict(test), test.labels, test.unit).sum())
