"""A population's estimator with one person's correction."""

from copy import copy
from typing import Self

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import Dataset
from simeye.errors import InputError
from simeye.estimators import estimator_class
from simeye.estimators.base import Estimator, Formula, State, prefixed, unprefixed
from simeye.estimators.conditioned import Conditioned
from simeye.estimators.correction import Correction

STAGE = "stage"  # the key in a saved state that says whether it is a population's or a person's


def labelled_frames(data: Dataset) -> Dataset:
    """The frames that can be calibrated on."""
    frames = data.select(data.usable & data.labelled)
    if not len(frames):
        raise InputError("No calibration frame is both usable and labelled.")
    if len(np.unique(frames.subject)) > 1:
        raise InputError("A calibration is one person's. Select that person's frames.")
    return frames


class Wrapper(Estimator):
    """Takes frames as the estimator inside it does, and saves that estimator with itself."""

    inner: Estimator
    stage: str

    def _wrap(self, inner: Estimator) -> None:
        self.inner, self.name = inner, inner.name
        self.abstains_because, self.full_resolution = inner.abstains_because, inner.full_resolution

    def prepare(self, data: Dataset) -> Dataset:  # type: ignore[override]
        return self.inner.prepare(data)

    def state(self) -> State:
        kind = "" if isinstance(self.inner, Conditioned) else self.inner.name
        own = {STAGE: np.array(self.stage), "kind": np.array(kind)}
        return own | prefixed("inner", self.inner.state())

    @staticmethod
    def _restored_inner(state: State, kind: type[Estimator] | None) -> Estimator:
        name = str(state["kind"])
        restore = (kind or estimator_class(name)).restore if name else Conditioned.restore
        return restore(unprefixed("inner", state))


class Adapted(Wrapper):
    """What `PopulationModel.adapted` returns."""

    stage = "adapted"

    def __init__(self, inner: Estimator, correction: Correction) -> None:
        super().__init__(inner.seed)
        self._wrap(inner)
        self.correction = correction

    def fit(self, data: Dataset, groups: Array) -> Self:
        """Finds the correction anew. Without any estimate to correct, it is left as it is."""
        outputs, answered = self._answered(data)
        if len(answered):
            self.correction = Correction.of(self.correction.prior, outputs, answered)
        return self

    def recentred(self, frames: Dataset) -> Self:
        """For a new wearing, from a look at one target in it (or at several)."""
        outputs, answered = self._answered(labelled_frames(frames))
        recentred = copy(self)
        if len(answered):
            recentred.correction = self.correction.recentred(outputs, answered)
        return recentred

    def predict(self, data: Dataset) -> Array:
        return self.correction(self.inner.predict(data))

    @property
    def formula(self) -> Formula | None:
        inner, correction = self.inner.formula, self.correction
        if inner is None:
            return None
        return Formula(inner.pooled_px, lambda pixels: correction(inner.from_pixels(pixels)))

    @property
    def multiply_adds(self) -> int | None:
        inner = self.inner.multiply_adds
        return None if inner is None else inner + self.correction.multiply_adds

    @property
    def bytes(self) -> int | None:
        inner = self.inner.bytes
        return None if inner is None else inner + self.correction.bytes

    def state(self) -> State:
        return super().state() | prefixed("correction", self.correction.state())

    @classmethod
    def restore(cls, state: State, kind: type[Estimator] | None = None) -> Self:
        """`kind` is needed only for an estimator that simeye does not know by name."""
        correction = Correction.restore(unprefixed("correction", state))
        return cls(cls._restored_inner(state, kind), correction)

    def _answered(self, data: Dataset) -> tuple[Array, Dataset]:
        outputs = self.inner.predict(data)
        answered = np.isfinite(outputs.sum(axis=1))
        return outputs[answered], data.select(answered)
