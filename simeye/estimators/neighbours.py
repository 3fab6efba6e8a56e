"""InvisibleEye's baseline: the five nearest training frames, by raw pixels of all cameras."""

from typing import Self

import numpy as np
from sklearn.neighbors import KNeighborsRegressor

from simeye.arrays import Array
from simeye.dataset.dataset import Dataset
from simeye.estimators.base import Estimator

NEIGHBOURS = 5


class Neighbours(Estimator):
    name = "knn"

    def fit(self, data: Dataset, groups: Array) -> Self:
        self._model = KNeighborsRegressor(min(NEIGHBOURS, len(data)))
        self._model.fit(np.hstack(data.pixels()), data.labels)
        return self

    def predict(self, data: Dataset) -> Array:
        return self._model.predict(np.hstack(data.pixels()))
