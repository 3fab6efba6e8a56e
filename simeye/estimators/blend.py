"""For one person's fine images: the mean of the convolutional network and of fast ones on pooled pixels.

One person's few wearings are too few for convolutions alone, which then do no better than pooled
pixels. But the two err differently under slippage, so their mean beats both.
"""

from typing import Self

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import Dataset
from simeye.estimators.base import PixelRegressor, State, in_chunks, prefixed, unprefixed
from simeye.estimators.cameras import Size, pooled_to
from simeye.estimators.convolutional import Convolutional
from simeye.estimators.networks import FastNetwork

POOLED_SIDES_PX = (7, 10)  # the fast network is at its best between these, on the shipped layouts


class Blend(PixelRegressor):
    name = "blend"

    @classmethod
    def prepare(cls, data: Dataset) -> Dataset:
        return Convolutional.prepare(data)

    def fit(self, data: Dataset, groups: Array) -> Self:
        self._fine = Convolutional(self.seed).fit(data, groups)
        data = pooled_to(data, self._fine.cameras.finest_px)
        self._pooled = {
            side: FastNetwork(self.seed + number).fit(pooled_to(data, side), groups)
            for number, side in enumerate(POOLED_SIDES_PX)
        }
        return self

    def predict(self, data: Dataset) -> Array:
        return in_chunks(self.from_pixels, self._fine.cameras.pixels(data))

    def pooled_px(self, size_px: Size) -> Size:
        return self._fine.pooled_px(size_px)

    def from_pixels(self, pixels: Array) -> Array:
        total = self._fine.from_pixels(pixels)
        for side, network in self._pooled.items():
            images = [camera.pooled(pixels, side) for camera in self._fine.cameras.each]
            total = total + network.from_pixels(np.concatenate(images, axis=1))
        return total / (1 + len(self._pooled))

    @property
    def multiply_adds(self) -> int:
        return self._fine.multiply_adds + sum(each.multiply_adds for each in self._pooled.values())

    @property
    def bytes(self) -> int:
        return self._fine.bytes + sum(each.bytes for each in self._pooled.values())

    def state(self) -> State:
        state = prefixed("fine", self._fine.state()) | {"sides": np.array(list(self._pooled))}
        for side, network in self._pooled.items():
            state |= prefixed(f"pooled{side}", network.state())
        return state

    @classmethod
    def restore(cls, state: State) -> Self:
        self = cls()
        self._fine = Convolutional.restore(unprefixed("fine", state))
        self._pooled = {
            side: FastNetwork.restore(unprefixed(f"pooled{side}", state))
            for side in state["sides"].tolist()
        }
        return self
