"""The paper's five features, as scikit-learn transformers from uint8 crops (n, ..., height, width).

The paper names them without their parameters, so those here are the usual ones.
"""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from simeye.arrays import Array
from simeye.estimators.tablet.histograms import (
    LEVELS,
    level_blocks,
    oriented_histograms,
    sliding_blocks,
)
from simeye.eye_finding.crops import laplacian_of_gaussian

_RING = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))
# Ojala's uniform patterns, with at most two changes around the ring, each get a bin; the rest share.
_IS_UNIFORM = np.array([(c ^ (c >> 1 | (c & 1) << 7)).bit_count() <= 2 for c in range(256)])
_PATTERNS = int(_IS_UNIFORM.sum()) + 1
_BIN_OF_CODE = np.where(_IS_UNIFORM, np.cumsum(_IS_UNIFORM) - 1, _PATTERNS - 1)


class CropFeature(TransformerMixin, BaseEstimator, ABC):
    """Learns nothing. A row may hold several eyes, whose features are put end to end."""

    def fit(self, crops: Array, labels: Array | None = None) -> Self:
        return self

    def transform(self, crops: Array) -> Array:
        if crops.dtype != np.uint8 or crops.ndim < 3:
            raise ValueError(f"crops are uint8 images, not {crops.dtype} of shape {crops.shape}")
        return self._describe(crops.reshape(-1, *crops.shape[-2:])).reshape(len(crops), -1)

    @abstractmethod
    def _describe(self, eyes: Array) -> Array: ...

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class Intensities(CropFeature):
    """Each eye's pixels, at a mean of zero and a standard deviation of one."""

    def _describe(self, eyes: Array) -> Array:
        return standardised(eyes)


class LaplacianOfGaussian(CropFeature):
    def _describe(self, eyes: Array) -> Array:
        return standardised(np.array([laplacian_of_gaussian(eye) for eye in eyes]))


class LocalBinaryPatterns(CropFeature):
    """The share of each uniform 8-neighbour pattern in each of `cells` (across, down)."""

    def __init__(self, cells: tuple[int, int] = (7, 2)) -> None:
        self.cells = cells

    def _describe(self, eyes: Array) -> Array:
        middle = eyes[:, 1:-1, 1:-1]
        count, height, width = middle.shape
        bits = [eyes[:, y : y + height, x : x + width] >= middle for y, x in _RING]
        codes = np.packbits(bits, axis=0, bitorder="little")[0]
        across, down = self.cells
        cell = np.add.outer(
            np.arange(height) * down // height * across, np.arange(width) * across // width
        )
        bins = (np.arange(count)[:, None, None] * across * down + cell) * _PATTERNS
        counts = np.bincount(
            (bins + _BIN_OF_CODE[codes]).ravel(), minlength=count * across * down * _PATTERNS
        ).reshape(count, -1, _PATTERNS)
        return (counts / counts.sum(axis=2, keepdims=True)).astype(np.float32)


class Hog(CropFeature):
    """Dalal and Triggs's, with signed gradients: overlapping blocks of 2x2 square cells."""

    def __init__(self, cell_px: int = 10) -> None:
        self.cell_px = cell_px

    def _describe(self, eyes: Array) -> Array:
        return oriented_histograms(eyes, sliding_blocks(*eyes.shape[1:], self.cell_px))


class MultilevelHog(CropFeature):
    """The crop is tiled with blocks once per level; `levels` counts them across and down."""

    def __init__(self, levels: tuple[tuple[int, int], ...] = LEVELS) -> None:
        self.levels = levels

    def _describe(self, eyes: Array) -> Array:
        return oriented_histograms(eyes, level_blocks(*eyes.shape[1:], self.levels))


def standardised(images: Array) -> Array:
    """Over the last two axes. A flat image becomes zeros."""
    centred = images - images.mean(axis=(-2, -1), keepdims=True, dtype=np.float32)
    return centred / (centred.std(axis=(-2, -1), keepdims=True) + np.float32(1e-4))
