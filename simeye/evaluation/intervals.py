"""Summaries of error whose intervals count independent units, never frames."""

from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from scipy.special import ndtri, stdtrit

from simeye.arrays import Array
from simeye.dataset.dataset import Unit

MIN_UNITS = 3
Interval: TypeAlias = tuple[float, float]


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
        interval = mean_interval(means)
        median, p95 = np.quantile(errors, [0.5, 0.95]).tolist()
        return cls(
            float(means.mean()),
            median,
            p95,
            interval and (max(interval[0], 0.0), interval[1]),
            unit,
        )

    def __str__(self) -> str:
        interval = (
            "no interval" if self.ci95 is None else "95% CI {:.2f} to {:.2f}".format(*self.ci95)
        )
        return f"{self.mean:.2f} {self.unit} ({interval})"


@dataclass(frozen=True)
class Difference:
    """One error less another, unit by unit, so that what the units have in common cancels."""

    mean: float
    ci95: tuple[float, float] | None
    unit: Unit

    @classmethod
    def paired(
        cls, errors: Array, units: Array, less: Array, less_units: Array, unit: Unit
    ) -> Self:
        """From the frames of two scores, over the units that both have."""
        _, here, there = np.intersect1d(
            np.unique(units), np.unique(less_units), return_indices=True
        )
        gaps = unit_means(errors, units)[here] - unit_means(less, less_units)[there]
        return cls(float(gaps.mean()), mean_interval(gaps), unit)

    def __neg__(self) -> "Difference":
        return Difference(-self.mean, self.ci95 and (-self.ci95[1], -self.ci95[0]), self.unit)

    @property
    def is_clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.ci95 is not None and (self.ci95[0] > 0 or self.ci95[1] < 0)

    def __str__(self) -> str:
        span = "no interval" if self.ci95 is None else "{:+.2f} to {:+.2f}".format(*self.ci95)
        return f"{self.mean:+.2f} {self.unit} ({span})"


@dataclass(frozen=True)
class Proportion:
    share: float
    ci95: tuple[float, float]  # Wilson's score interval

    @classmethod
    def of(cls, passed: Array) -> Self:
        share, spread = float(passed.mean()), float(ndtri(0.975)) ** 2 / len(passed)
        middle, half = share + spread / 2, (spread * share * (1 - share) + spread**2 / 4) ** 0.5
        low, high = (middle - half) / (1 + spread), (middle + half) / (1 + spread)
        return cls(share, (max(low, 0.0), min(high, 1.0)))

    def __str__(self) -> str:
        return "{:.0%} ({:.0%} to {:.0%})".format(self.share, *self.ci95)


def mean_interval(values: Array) -> Interval | None:
    """Student's 95% interval for the mean of independent values."""
    if len(values) < MIN_UNITS:
        return None
    half = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - half), float(values.mean() + half)


def unit_means(errors: Array, units: Array) -> Array:
    codes = np.unique(units, return_inverse=True)[1]
    return np.bincount(codes, errors) / np.bincount(codes)
