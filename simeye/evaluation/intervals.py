"""Summaries of error whose intervals count independent units, never frames."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from simeye.arrays import Array
from simeye.dataset.dataset import Unit

MIN_UNITS = 3


@dataclass(frozen=True)
class Error:
    mean: float  # of the units' means
    median: float  # of the frames, as is p95
    p95: float
    ci95: tuple[float, float] | None  # Student's t over the units
    unit: Unit

    @classmethod
    def of(cls, errors: Array, units: Array, unit: Unit) -> Self:
        """`units` names, for each frame, the wearer or held-out group that it belongs to."""
        means = unit_means(errors, units)
        mean, interval = float(means.mean()), None
        if len(means) >= MIN_UNITS:
            half = float(stdtrit(len(means) - 1, 0.975) * means.std(ddof=1) / np.sqrt(len(means)))
            interval = (max(mean - half, 0.0), mean + half)
        median, p95 = np.quantile(errors, [0.5, 0.95]).tolist()
        return cls(mean, median, p95, interval, unit)

    def __str__(self) -> str:
        interval = (
            "no interval" if self.ci95 is None else "95% CI {:.2f} to {:.2f}".format(*self.ci95)
        )
        return f"{self.mean:.2f} {self.unit} ({interval})"


def unit_means(errors: Array, units: Array) -> Array:
    codes = np.unique(units, return_inverse=True)[1]
    return np.bincount(codes, errors) / np.bincount(codes)
