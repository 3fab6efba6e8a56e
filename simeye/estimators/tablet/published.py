"""The TabletGaze pipeline: cascades, 30x100 crops, a feature, PCA and LDA, a regressor per axis."""

from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from simeye.arrays import Array, stream
from simeye.dataset.dataset import Dataset
from simeye.errors import InputError
from simeye.estimators.base import State
from simeye.estimators.tablet import features, regressors
from simeye.estimators.tablet.fitc import SparseGaussianProcess
from simeye.estimators.tablet.front import FEATURES, POSITIONS, FrontEstimator
from simeye.estimators.tablet.reduction import PcaLda
from simeye.eye_finding import cascades
from simeye.eye_finding.crops import CROP_PX, eye_crops
from simeye.eye_finding.patches import resized

TRANSFORMERS = {
    "intensity": features.Intensities(),
    "log": features.LaplacianOfGaussian(),
    "lbp": features.LocalBinaryPatterns(),
    "hog": features.Hog(),
    "mhog": features.MultilevelHog(),
}
REGRESSORS = {
    "knn": regressors.Neighbours,
    "forest": regressors.Forest,
    "gp": SparseGaussianProcess,
    "svr": regressors.SupportVectors,
}


class TabletGaze(FrontEstimator):
    name = "tabletgaze"
    feature: ClassVar[str] = "mhog"
    regressor: ClassVar[str] = "forest"
    uses_position: ClassVar[bool] = False
    find_pair = staticmethod(cascades.find_pair)
    follow_pair = staticmethod(cascades.follow_pair)

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed)
        kind, rng = REGRESSORS[self.regressor], stream(seed, "tabletgaze")
        self.steps: dict[str, BaseEstimator] = {"reduction": PcaLda(), "x": kind(), "y": kind()}
        for step in self.steps.values():
            if "random_state" in step.get_params():
                step.set_params(random_state=int(rng.integers(2**31)))

    @classmethod
    def describe(cls, frame: Array, pair: Array) -> Array:
        return TRANSFORMERS[cls.feature].transform(eye_crops(frame, pair)).astype(np.float16)

    @classmethod
    def describe_eye(cls, image: Array, second: bool) -> Array:
        crop = resized(image, CROP_PX)
        return TRANSFORMERS[cls.feature].transform(crop[None])[0].astype(np.float16)

    def fit(self, data: Dataset, groups: Array) -> Self:
        self._note(data)
        described, positions = data.prepared[FEATURES], data.prepared.get(POSITIONS)
        # The kernels and neighbours weigh a position feature like one of LDA's unit dimensions.
        self._position_scale = np.ones(1) if positions is None else positions.std(axis=0) + 1e-6
        self.steps["reduction"].fit(described.reshape(len(data), -1), data.labels)
        inputs = self._inputs(described, positions)
        for axis, values in zip("xy", data.labels.T, strict=True):
            self.steps[axis].fit(inputs, values, groups)
        return self

    def _gaze(self, features: Array, positions: Array | None) -> Array:
        inputs = self._inputs(features, positions)
        return np.column_stack([self.steps[axis].predict(inputs) for axis in "xy"])

    def _inputs(self, described: Array, positions: Array | None) -> Array:
        reduced = self.steps["reduction"].transform(described.reshape(len(described), -1))
        if not self.uses_position:
            return reduced
        if positions is None:
            raise InputError(
                f"{self.name} needs the eyes' places in the frame, which cropped images have "
                f"lost. Use {self.name.removesuffix('-position')}."
            )
        return np.hstack([reduced, positions / self._position_scale])

    def state(self) -> State:
        learnt = {
            f"{name}.{attribute}": np.asarray(value)
            for name, step in self.steps.items()
            for attribute, value in vars(step).items()
            if attribute.endswith("_")
        }
        return learnt | {"shape": self.shape, "jump": self.jump, "scale": self._position_scale}

    @classmethod
    def restore(cls, state: State) -> Self:
        model = cls()
        model.shape, model.jump = state["shape"], state["jump"]
        model._position_scale = state["scale"]
        for key, value in state.items():
            name, _, attribute = key.partition(".")
            if name in model.steps and attribute.endswith("_") and not attribute.startswith("_"):
                setattr(model.steps[name], attribute, value)
        model.gaze(np.zeros((1, *model.shape)), np.zeros((1, len(state["scale"]))))  # or it raises
        return model
