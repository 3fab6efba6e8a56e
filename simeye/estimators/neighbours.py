"""InvisibleEye's baseline: the five nearest training frames, by raw pixels of all cameras."""

from functools import cached_property
from typing import Self

import numpy as np
from sklearn.neighbors import KNeighborsRegressor

from simeye.arrays import Array
from simeye.dataset.dataset import Dataset
from simeye.estimators.base import PixelRegressor, State

NEIGHBOURS = 5


class Neighbours(PixelRegressor):
    name = "knn"

    def fit(self, data: Dataset, groups: Array) -> Self:
        return self._remember(np.hstack(data.pixels()), data.labels)

    def predict(self, data: Dataset) -> Array:
        model = KNeighborsRegressor(self._count).fit(self._pixels, self._labels)
        return model.predict(np.hstack(data.pixels()))

    def from_pixels(self, pixels: Array) -> Array:
        """Frames that tie for the last place all count."""
        slopes, squares = self._expanded
        distances = pixels @ slopes + squares  # squared, less a constant
        last = np.partition(distances, self._count - 1, axis=1)[:, self._count - 1 : self._count]
        near = (distances <= last).astype(float)
        return near @ self._labels / near.sum(axis=1, keepdims=True)

    @property
    def multiply_adds(self) -> int:
        return self._pixels.size + self._labels.size

    @property
    def bytes(self) -> int:
        return self._pixels.nbytes + self._labels.nbytes

    def state(self) -> State:
        return {"pixels": self._pixels, "labels": self._labels}

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls()._remember(state["pixels"], state["labels"])

    @cached_property
    def _expanded(self) -> tuple[Array, Array]:
        columns = np.ascontiguousarray(self._pixels.T, float)
        return -2 * columns, (columns**2).sum(axis=0)

    def _remember(self, pixels: Array, labels: Array) -> Self:
        self._pixels, self._labels, self._count = pixels, labels, min(NEIGHBOURS, len(labels))
        return self
