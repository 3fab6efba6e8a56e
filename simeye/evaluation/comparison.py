"""Layouts side by side, with differences paired over the wearers that they share."""

from dataclasses import dataclass

from simeye.evaluation.intervals import Difference, Error
from simeye.evaluation.scoring import Evidence


@dataclass(frozen=True)
class Entry:
    layout: str
    error: Error
    protocol: Evidence
    cameras: int
    pixels: int
    data_rate_kbit_s: float | None
    power_mw: float | None
    problems: tuple[str, ...]
    by_unit: dict[str, float]  # the mean error of each wearer or held-out group


@dataclass(frozen=True)
class Pairing:
    layout: str
    against: str
    difference: Difference  # the layout's error less the other's

    @property
    def verdict(self) -> str:
        if not self.difference.is_clear:
            return "cannot be told apart"
        return f"{self.layout if self.difference.mean < 0 else self.against} is better"


@dataclass(frozen=True)
class Comparison:
    format: int
    source: str
    seed: int
    layouts: tuple[Entry, ...]  # in the order given
    pairs: tuple[Pairing, ...]  # each layout against each earlier one
    notes: tuple[str, ...]
