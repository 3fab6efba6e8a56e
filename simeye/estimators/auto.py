"""The estimators that choose another: a network by the images' size, and `auto`, the default.

`auto` takes that network or kernel ridge on pooled pixels, whichever does better on held-out groups.
Networks win with many varied frames. On a few real targets they extrapolate badly.
"""

from typing import Self

import numpy as np

from simeye.arrays import Array, stream
from simeye.dataset.dataset import Dataset, distance
from simeye.estimators.base import Estimator, PixelRegressor, State
from simeye.estimators.blend import POOLED_SIDES_PX, Blend
from simeye.estimators.cameras import Cameras, Size, finest_px, pooled_to
from simeye.estimators.convolutional import Convolutional
from simeye.estimators.kernel_ridge import KernelRidge, inner_masks
from simeye.estimators.networks import FastNetwork

# Inner folds are tried until this many groups have been held out: one group is a poor judge.
GROUPS_TO_JUDGE_BY = 4
CLEAR_LOSS = 1.5  # a network this much worse gets no further folds


class Choice(PixelRegressor):
    """Once fitted it stands for the estimator that it chose, and takes that one's name."""

    chosen: PixelRegressor

    @classmethod
    def prepare(cls, data: Dataset) -> Dataset:
        return Convolutional.prepare(data)

    def _choose(self, chosen: PixelRegressor) -> Self:
        self.chosen, self.name = chosen, chosen.name
        return self

    def predict(self, data: Dataset) -> Array:
        return self.chosen.predict(data)

    def pooled_px(self, size_px: Size) -> Size:
        return self.chosen.pooled_px(size_px)

    def from_pixels(self, pixels: Array) -> Array:
        return self.chosen.from_pixels(pixels)

    @property
    def multiply_adds(self) -> int | None:
        return self.chosen.multiply_adds

    @property
    def bytes(self) -> int | None:
        return self.chosen.bytes

    def state(self) -> State:
        return self.chosen.state()


class SizedNetwork(Choice):
    """The blend if any camera is fine enough for convolutions, and otherwise the fast network."""

    name = "network"

    def fit(self, data: Dataset, groups: Array) -> Self:
        return self._choose(_network_for(data)(self.seed).fit(data, groups))

    @classmethod
    def restore(cls, state: State) -> Estimator:
        """Only the fast network is saved under this name."""
        return FastNetwork.restore(state)


def _network_for(data: Dataset) -> type[PixelRegressor]:
    """The fast network never pools, so it cannot have a thin image that `prepare` has pooled."""
    fine = (c.is_convolved or finest_px(data) in c.size_px for c in Cameras.of(data).each)
    return Blend if any(fine) else FastNetwork


class Auto(Choice):
    name = "auto"

    def fit(self, data: Dataset, groups: Array) -> Self:
        ridge, network = KernelRidge(self.seed).fit(data, groups), _network_for(data)
        ridge_error = network_error = 0.0
        judged = 0
        for mask in inner_masks(groups, stream(self.seed, "auto")):
            train, test = data.select(~mask), data.select(mask)
            ridge_error += _total_error(KernelRidge(self.seed).refit(train, ridge.setting), test)
            if network is Blend:  # its coarsest member stands for it, in a tenth of the time
                train, test = (pooled_to(part, POOLED_SIDES_PX[0]) for part in (train, test))
            network_error += _total_error(FastNetwork(self.seed).fit(train, groups[~mask]), test)
            judged += len(np.unique(groups[mask]))
            enough = judged >= GROUPS_TO_JUDGE_BY or len(np.unique(groups)) == 1
            if enough or network_error > CLEAR_LOSS * ridge_error:
                break
        network_wins = network_error < ridge_error
        return self._choose(network(self.seed).fit(data, groups) if network_wins else ridge)


def _total_error(estimator: Estimator, test: Dataset) -> float:
    return float(distance(estimator.predict(test), test.labels, test.unit).sum())
