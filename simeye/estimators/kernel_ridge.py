"""RBF kernel ridge regression that tunes itself on held-out groups in a few hundredths of a second.

The kernel is expanded on landmark frames (Nystroem's method), so time grows in proportion to the
frames. One Gram matrix then serves every inner fold and every penalty.
"""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular

from simeye.arrays import Array, stream
from simeye.dataset.dataset import Dataset
from simeye.dataset.splits import grouped_masks
from simeye.estimators.base import PixelRegressor, Scaling, State
from simeye.estimators.cameras import at_most, pooled_to

WIDTHS = (0.004, 0.012, 0.04, 0.12, 0.4, 1.2)  # gamma, on mean squared pixel differences
# Fine pixels change abruptly under slippage, which suits a kernel badly, so pooling is tuned too.
POOLED_SIDES_PX = (5, 10)
PENALTIES = 10.0 ** np.arange(-10, -1.5, 1.0)  # per frame
TUNING_LANDMARKS, TUNING_FRAMES, INNER_FOLDS = 128, 2000, 4
LANDMARKS = ((640, 1280, 5120, 15360), (256, 512, 512, 1536))  # frames, and how many are landmarks
_JITTER = 1e-9
_CHUNK = 8192


@dataclass(frozen=True, order=True)
class Setting:
    error: float  # on the inner folds, in the labels' unit
    side_px: int
    logarithmic: bool
    width: float
    penalty: float


class _Expansion:
    def __init__(self, landmarks: Array, width: float) -> None:
        self.landmarks, self.gamma = landmarks.astype(float), width / landmarks.shape[1]
        self._slopes = np.ascontiguousarray(2 * self.gamma * self.landmarks.T)
        self._offsets = self.gamma * (self.landmarks**2).sum(axis=1)

    @cached_property
    def root(self) -> Array:
        kernel = self.kernel(self.landmarks) + _JITTER * np.eye(len(self.landmarks))
        return cholesky(kernel, lower=True, check_finite=False)

    def kernel(self, pixels: Array) -> Array:
        pixels = pixels.astype(float)
        exponent = pixels @ self._slopes
        exponent -= self.gamma * (pixels * pixels).sum(axis=1, keepdims=True)
        exponent -= self._offsets
        return np.exp(exponent, out=exponent)

    def features(self, pixels: Array) -> Array:
        kernel = self.kernel(pixels).T
        return solve_triangular(
            self.root, kernel, lower=True, overwrite_b=True, check_finite=False
        ).T


def _ridge(gram: Array, moments: Array, penalty: float) -> Array:
    system = gram.copy()
    system.flat[:: len(gram) + 1] += penalty
    return lapack.dposv(system.T, moments, lower=True, overwrite_a=True)[1]


class KernelRidge(PixelRegressor):
    name = "kernel-ridge"

    def fit(self, data: Dataset, groups: Array) -> Self:
        rng = stream(self.seed, "kernel-ridge")
        rows = rng.permutation(len(data))[:TUNING_FRAMES]
        return self.refit(data, _tune(data.select(rows), groups[rows], rng))

    def refit(self, data: Dataset, setting: Setting) -> Self:
        """Fit with a setting that is already chosen."""
        self.setting, pixels = setting, pooled(data, setting.side_px)
        self._scaling, self._mean = (
            Scaling.of(pixels, setting.logarithmic),
            data.labels.mean(axis=0),
        )
        scaled = self._scaling(pixels)
        count = int(np.interp(len(data), *LANDMARKS))
        landmarks = stream(self.seed, "landmarks").permutation(len(data))[:count]
        self._expansion = _Expansion(scaled[landmarks], setting.width)
        gram, moments = np.zeros((len(landmarks),) * 2), np.zeros((len(landmarks), 2))
        for start in range(0, len(data), _CHUNK):
            features = self._expansion.features(scaled[start : start + _CHUNK])
            gram += features.T @ features
            moments += features.T @ (data.labels[start : start + _CHUNK] - self._mean)
        weights = _ridge(gram, moments, setting.penalty * len(data))
        self._weights = solve_triangular(self._expansion.root.T, weights, check_finite=False)
        return self

    def predict(self, data: Dataset) -> Array:
        chunks = np.array_split(pooled(data, self.setting.side_px), len(data) // _CHUNK + 1)
        return np.vstack([self.from_pixels(chunk) for chunk in chunks])

    def pooled_px(self, size_px: tuple[int, int]) -> tuple[int, int]:
        return at_most(size_px, self.setting.side_px)

    def from_pixels(self, pixels: Array) -> Array:
        return self._expansion.kernel(self._scaling(pixels)) @ self._weights + self._mean

    @property
    def multiply_adds(self) -> int:
        return self._expansion.landmarks.size + self._weights.size

    @property
    def bytes(self) -> int:
        return self._expansion.landmarks.nbytes + self._weights.nbytes

    def state(self) -> State:
        return self._scaling.state("pixels") | {
            "setting": np.array(astuple(self.setting), float),
            "landmarks": self._expansion.landmarks,
            "weights": self._weights,
            "mean": self._mean,
        }

    @classmethod
    def restore(cls, state: State) -> Self:
        self, (error, side_px, logarithmic, width, penalty) = cls(), state["setting"].tolist()
        self.setting = Setting(error, int(side_px), bool(logarithmic), width, penalty)
        self._scaling = Scaling.restore(state, "pixels")
        self._expansion = _Expansion(state["landmarks"], width)
        self._weights, self._mean = state["weights"], state["mean"]
        return self


def pooled(data: Dataset, side_px: int) -> Array:
    """All cameras' pixels, each image first averaged down to at most this side."""
    return np.hstack(pooled_to(data, side_px).pixels())


def inner_masks(groups: Array, rng: np.random.Generator) -> list[Array]:
    """Held-out rows per inner fold. Where there is only one group, frames have to serve."""
    codes = groups if len(np.unique(groups)) > 1 else np.arange(len(groups))
    return grouped_masks(codes, INNER_FOLDS, rng)


def _tune(data: Dataset, groups: Array, rng: np.random.Generator) -> Setting:
    """Picks linear or log pixels at a middle width, then walks pooling and width downhill."""
    masks, labels = inner_masks(groups, rng), data.labels
    centred = labels - labels.mean(axis=0)

    @cache
    def scaled(side_px: int, logarithmic: bool) -> Array:
        pixels = pooled(data, side_px)
        return Scaling.of(pixels, logarithmic)(pixels)

    def best_at(side_px: int, logarithmic: bool, width: float) -> Setting:
        values = scaled(side_px, logarithmic)
        features = _Expansion(values[:TUNING_LANDMARKS], width).features(values)
        parts = [(features[mask], centred[mask]) for mask in masks]
        sums = [(x.T @ x, x.T @ y) for x, y in parts]
        gram, moments = (sum(terms) for terms in zip(*sums, strict=True))
        errors = np.zeros(len(PENALTIES))
        for (x, y), (held_gram, held_moments) in zip(parts, sums, strict=True):
            rest = gram - held_gram, moments - held_moments
            weights = np.stack([_ridge(*rest, p * (len(labels) - len(y))) for p in PENALTIES])
            errors += np.linalg.norm(x @ weights - y, axis=-1).sum(axis=-1)
        best = int(errors.argmin())
        error, penalty = float(errors[best] / len(labels)), float(PENALTIES[best])
        return Setting(error, side_px, logarithmic, width, penalty)

    def downhill(best: Setting, steps: Iterable[tuple[int, float]]) -> Setting:
        for side_px, width in steps:
            tried = best_at(side_px, best.logarithmic, width)
            if tried >= best:
                break
            best = tried
        return best

    full = max(max(images.size_px) for images in data.images.values())
    sides, start = [*(side for side in POOLED_SIDES_PX if side < full), full], len(WIDTHS) // 2 - 1
    best = min(best_at(sides[0], logarithmic, WIDTHS[start]) for logarithmic in (False, True))
    best = downhill(best, [(side, best.width) for side in sides[1:]])
    narrower = downhill(best, [(best.side_px, width) for width in WIDTHS[start + 1 :]])
    if narrower is not best:
        return narrower
    return downhill(best, [(best.side_px, width) for width in WIDTHS[:start][::-1]])
