"""The default for front cameras."""

from typing import Self

import numpy as np

from simeye.arrays import Array, stream
from simeye.dataset.dataset import Dataset
from simeye.estimators.base import State
from simeye.estimators.tablet import views
from simeye.estimators.tablet.front import FEATURES, FrontEstimator
from simeye.estimators.tablet.ridge import fit_ridge
from simeye.eye_finding import eyes

_SAVED = ("shape", "jump", "weights", "intercept", "bounds")
_CHUNK = 1024


class Screen(FrontEstimator):
    """Estimates stay within the rectangle of the training labels, as the paper's forest does."""

    name = "screen"
    find_pair = staticmethod(eyes.find_pair)
    follow_pair = staticmethod(eyes.follow_pair)

    @classmethod
    def describe(cls, frame: Array, pair: Array) -> Array:
        return views.describe(frame, pair)

    @classmethod
    def describe_eye(cls, image: Array, second: bool) -> Array:
        return views.describe_eye(image, second)

    def fit(self, data: Dataset, groups: Array) -> Self:
        self._note(data)
        view = np.repeat(np.arange(len(views.VIEW_VALUES)), views.VIEW_VALUES)[: self.shape[1]]
        self.weights, self.intercept = fit_ridge(
            data.prepared[FEATURES], view, data.labels, groups, stream(self.seed, "screen")
        )
        self.bounds = np.array([data.labels.min(axis=0), data.labels.max(axis=0)])
        return self

    def _gaze(self, features: Array, positions: Array | None) -> Array:
        chunks = np.array_split(features.reshape(len(features), -1), len(features) // _CHUNK + 1)
        gaze = np.vstack([chunk @ self.weights for chunk in chunks]) + self.intercept
        return gaze.clip(*self.bounds)

    def state(self) -> State:
        return {name: getattr(self, name) for name in _SAVED}

    @classmethod
    def restore(cls, state: State) -> Self:
        model = cls()
        vars(model).update({name: state[name] for name in _SAVED})
        return model
