"""What every estimator does, and the scaling of pixels that they share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import Dataset
from simeye.errors import InputError

LOG_FLOOR = 0.01  # of the converter's range, so that black stays finite
State: TypeAlias = dict[str, Array]


class Estimator(ABC):
    name: str
    abstains_because = "no estimate"
    full_resolution = False  # whether it wants a recording's own pixels when no layout is given

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    @classmethod
    def prepare(cls, data: Dataset) -> Dataset:
        """Work on each frame that is done once, before any split, and so must not read labels.

        It keeps every row. It may replace images with arrays in `prepared`, and may give reasons
        to leave rows out. What it returns is in memory, and is what `fit` and `predict` receive.
        """
        return data.loaded()

    @abstractmethod
    def fit(self, data: Dataset, groups: Array) -> Self:
        """Any tuning inside holds out whole `groups`, which gives one code per row."""

    @abstractmethod
    def predict(self, data: Dataset) -> Array:
        """Labels (n, 2); NaN where the estimator abstains."""

    def state(self) -> State:
        """All that `predict` needs after `fit`, as arrays of numbers or text, to be saved."""
        raise InputError(f"A {self.name} model cannot be saved. Choose another --estimator.")

    @classmethod
    def restore(cls, state: State) -> "Estimator":
        """A fitted estimator from its `state`."""
        raise InputError(f"A {cls.name} model cannot be loaded.")


class PixelRegressor(Estimator):
    """Once fitted, a formula of one moment's pixels: quick for a single frame, and exportable."""

    def pooled_px(self, size_px: tuple[int, int]) -> tuple[int, int]:
        """The size to which an image is averaged down for `from_pixels`."""
        return size_px

    @abstractmethod
    def from_pixels(self, pixels: Array) -> Array:
        """What `predict` gives, from (n, pixels), in the NumPy that `onnx_graph` can trace."""


@dataclass(frozen=True, eq=False)
class Scaling:
    """Centres each column and divides all by one scale, for a mean square of one.

    Scaling pixels separately would blow up the noise of those that are nearly always saturated.
    """

    mean: Array
    scale: float
    logarithmic: bool = False

    @classmethod
    def of(cls, values: Array, logarithmic: bool = False) -> Self:
        values = cls(np.zeros(1, values.dtype), 1.0, logarithmic)(values)
        mean = values.mean(axis=0, dtype=float).astype(values.dtype)
        return cls(mean, float(np.sqrt(np.mean((values - mean) ** 2))) or 1.0, logarithmic)

    def __call__(self, values: Array) -> Array:
        if self.logarithmic:
            values = np.log(np.maximum(values, 0) + LOG_FLOOR)
        return (values - self.mean) / self.scale

    def undo(self, scaled: Array) -> Array:
        return scaled * self.scale + self.mean

    def state(self, name: str) -> State:
        return {f"{name}.{key}": np.asarray(value) for key, value in vars(self).items()}

    @classmethod
    def restore(cls, state: State, name: str) -> Self:
        scale, logarithmic = state[f"{name}.scale"], state[f"{name}.logarithmic"]
        return cls(state[f"{name}.mean"], float(scale), bool(logarithmic))
