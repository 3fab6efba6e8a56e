"""What every estimator does, and the scaling of pixels that they share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import Dataset
from simeye.errors import InputError

LOG_FLOOR = 0.01  # of the converter's range, so that black stays finite
# Whitening stops at this share of the mean variance, below which a component is mostly noise.
WHITENING_FLOOR, MOST_COMPONENTS = 0.3, 128
CHUNK_ROWS = 1024  # predicted at a time, which keeps a network's layers in the processor's cache
State: TypeAlias = dict[str, Array]
Progress: TypeAlias = Callable[[int, int], None]  # takes the work done, and the total


def unreported(done: int, total: int) -> None:
    """The `Progress` that nobody watches."""


@dataclass(frozen=True)
class Formula:
    """An estimator as a function of one moment's pixels: see `PixelRegressor`."""

    pooled_px: Callable[[tuple[int, int]], tuple[int, int]]
    from_pixels: Callable[[Array], Array]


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

    @property
    def formula(self) -> Formula | None:
        """None if, once fitted, it still has to search each frame, or is not known to be a formula."""
        return None

    @property
    def multiply_adds(self) -> int | None:
        """In the matrix products of one frame's estimate, after any pooling. None if unknown."""
        return None

    @property
    def bytes(self) -> int | None:
        """Of the weights that one frame's estimate reads, unquantised. None if unknown."""
        return None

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

    @property
    def formula(self) -> Formula:
        return Formula(self.pooled_px, self.from_pixels)


def in_chunks(function: Callable[[Array], Array], rows: Array) -> Array:
    return np.vstack([function(part) for part in np.array_split(rows, len(rows) // CHUNK_ROWS + 1)])


def prefixed(prefix: str, state: State) -> State:
    """A part's state, to be saved inside another's."""
    return {f"{prefix}/{key}": value for key, value in state.items()}


def unprefixed(prefix: str, state: State) -> State:
    start = f"{prefix}/"
    return {key.removeprefix(start): value for key, value in state.items() if key.startswith(start)}


def log_of(pixels: Array) -> Array:
    return np.log(np.maximum(pixels, 0) + LOG_FLOOR)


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
            values = log_of(values)
        return (values - self.mean) / self.scale

    def undo(self, scaled: Array) -> Array:
        return scaled * self.scale + self.mean

    def state(self, name: str) -> State:
        return {f"{name}.{key}": np.asarray(value) for key, value in vars(self).items()}

    @classmethod
    def restore(cls, state: State, name: str) -> Self:
        scale, logarithmic = state[f"{name}.scale"], state[f"{name}.logarithmic"]
        return cls(state[f"{name}.mean"], float(scale), bool(logarithmic))


@dataclass(frozen=True, eq=False)
class Whitening:
    """The largest principal components, brought near to one spread, for a mean square of one."""

    mean: Array
    matrix: Array

    @classmethod
    def of(cls, values: Array, weights: Array | float = 1.0) -> Self:
        """`weights` scales each column first."""
        mean = values.mean(axis=0, dtype=float).astype(np.float32)
        if not values.shape[1]:
            return cls(mean, np.zeros((0, 0), np.float32))
        sample = (values[:: len(values) // 20_000 + 1] - mean).astype(float) * weights
        variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
        floor = WHITENING_FLOOR * variances.mean() + 1e-12
        variances, axes = variances[-MOST_COMPONENTS:].clip(0), axes[:, -MOST_COMPONENTS:]
        kept = max(np.mean(variances / (variances + floor)), 1e-3)
        matrix = (axes.T * weights).T / np.sqrt((variances + floor) * kept)
        return cls(mean, matrix.astype(np.float32))

    def __call__(self, values: Array) -> Array:
        return (values - self.mean) @ self.matrix

    def state(self, name: str) -> State:
        return {f"{name}.mean": self.mean, f"{name}.matrix": self.matrix}

    @classmethod
    def restore(cls, state: State, name: str) -> Self:
        return cls(state[f"{name}.mean"], state[f"{name}.matrix"])
