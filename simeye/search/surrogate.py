"""A Gaussian process over layouts that treats a layout as a *set* of cameras.

General samplers see `cam1.around` and `cam2.around` as unrelated, so what one trial teaches about
a place on the rim is lost to the other slots and to other camera counts. Here two layouts are alike
as far as their cameras are, in any order and number.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from simeye.arrays import Array, singles

# Length scales and spreads of log error, rounded from a fit by marginal likelihood to one study.
PLACE_MM, AIM_MM, LOG_WIDTH = 25.0, 13.0, 0.75
LOG_COUNT, COARSENESS, PAIRED, APART_MM, SENSOR = 1.9, 0.28, 4.0, 50.0, 1.0
TREND_SD, CAMERA_SD, NOISE_SD, LOOSENESS = 0.58, 0.3, 0.06, 0.9


@dataclass(frozen=True, eq=False)
class Features:
    """Of several layouts, in units of their length scales."""

    whole: Array  # (layout, feature)
    cameras: Array  # (camera, feature), a layout's cameras together
    shares: Array  # of each camera in its layout
    starts: Array  # of each layout's cameras

    @classmethod
    def of(
        cls,
        copies: Array,
        side_px: Array,
        sensor: Array,
        places_mm: Array,
        aims_mm: Array,
        widths_mm: Array,
        lighting: Array,
    ) -> "Features":
        """`copies` (layout, slot) is 0 for an empty slot and 2 for a pair; `sensor` is one-hot."""
        count = copies.sum(axis=1)
        shares = copies / count[:, None]
        middle = (places_mm * shares[..., None]).sum(axis=1, keepdims=True)
        apart = np.sqrt((((places_mm - middle) ** 2).sum(axis=-1) * shares).sum(axis=1))
        whole = [
            np.log(count) / LOG_COUNT,
            side_px**-0.7 / COARSENESS,
            (copies[:, 0] == 2) / PAIRED,
            apart / APART_MM,
            sensor / SENSOR,
            lighting,
        ]
        each = np.dstack([places_mm / PLACE_MM, aims_mm / AIM_MM, np.log(widths_mm) / LOG_WIDTH])
        used = copies > 0
        starts = np.r_[0, np.cumsum(used.sum(axis=1))[:-1]]
        return cls(
            singles(np.column_stack(whole)), singles(each[used]), singles(shares[used]), starts
        )


def _squared_distances(a: Array, b: Array) -> Array:
    a, b = a - b[0], b - b[0]
    return np.maximum((a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T, 0)


def covariance(a: Features, b: Features) -> Array:
    pairs = np.exp(-0.5 * _squared_distances(a.cameras, b.cameras)) * b.shares
    alike = np.add.reduceat(np.add.reduceat(pairs, b.starts, axis=1) * a.shares[:, None], a.starts)
    apart = _squared_distances(a.whole, b.whole)
    return TREND_SD**2 * np.exp(-0.5 * apart) + CAMERA_SD**2 * alike * np.exp(
        -0.5 * LOOSENESS * apart
    )


def _variance(a: Features) -> Array:
    owner = np.repeat(np.arange(len(a.starts)), np.diff(np.r_[a.starts, len(a.shares)]))
    alike = a.shares**2
    for shift in range(1, int(np.bincount(owner).max())):
        near = np.exp(-0.5 * ((a.cameras[shift:] - a.cameras[:-shift]) ** 2).sum(axis=1))
        alike[shift:] += (
            2 * near * a.shares[shift:] * a.shares[:-shift] * (owner[shift:] == owner[:-shift])
        )
    return TREND_SD**2 + CAMERA_SD**2 * np.bincount(owner, alike)


class Surrogate:
    def __init__(self, known: Features, values: Array) -> None:
        self._known, self._mean = known, float(values.mean())
        prior = covariance(known, known).astype(float)
        self._factor = cho_factor(
            prior + NOISE_SD**2 * np.eye(len(values)), lower=True, check_finite=False
        )
        self._weights = cho_solve(self._factor, values - self._mean, check_finite=False)
        self.fitted = self._mean + prior @ self._weights  # the known values, less their luck

    def mean(self, layouts: Features) -> Array:
        return self._mean + covariance(layouts, self._known) @ self._weights

    def predict(self, layouts: Features) -> tuple[Array, Array]:
        """The mean and the standard deviation."""
        cross = covariance(layouts, self._known)
        explained = solve_triangular(self._factor[0], cross.T, lower=True, check_finite=False)
        spread = np.sqrt(np.maximum(_variance(layouts) - (explained**2).sum(axis=0), 1e-6))
        return self._mean + cross @ self._weights, spread
