"""Training a model of the user's own on raw pixels."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from simeye.arrays import Array, stream
from simeye.dataset.dataset import Dataset
from simeye.estimators.base import Estimator, Scaling


class OnPixels(Estimator):
    """Gives the user's model every camera's pixels in a row. Both they and the labels are scaled."""

    given: ClassVar[Any]

    def fit(self, data: Dataset, groups: Array) -> Self:
        pixels = np.hstack(data.pixels())
        self._pixels, self._labels = Scaling.of(pixels), Scaling.of(data.labels)
        self._predict = self.trained(self._pixels(pixels), self._labels(data.labels))
        return self

    def trained(self, pixels: Array, labels: Array) -> Callable[[Array], Array]:
        raise NotImplementedError

    def predict(self, data: Dataset) -> Array:
        return self._labels.undo(self._predict(self._pixels(np.hstack(data.pixels()))))


class Regressor(OnPixels):
    def trained(self, pixels: Array, labels: Array) -> Callable[[Array], Array]:
        from sklearn.base import clone
        from sklearn.multioutput import MultiOutputRegressor
        from sklearn.utils import get_tags

        model = clone(self.given, safe=False)
        if hasattr(model, "get_params"):
            seed = int(stream(self.seed, "own").integers(2**31))
            unseeded = [
                key
                for key, value in model.get_params().items()
                if key.endswith("random_state") and value is None
            ]
            model.set_params(**dict.fromkeys(unseeded, seed))
        if hasattr(model, "__sklearn_tags__") and not get_tags(model).target_tags.multi_output:
            model = MultiOutputRegressor(model)
        model.fit(pixels, labels)
        return lambda values: np.asarray(model.predict(values))
