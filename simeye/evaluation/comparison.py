"""Layouts side by side, with differences paired over the wearers that they share."""

from dataclasses import dataclass

from simeye.evaluation.evidence import Evidence
from simeye.evaluation.intervals import Difference, Error
from simeye.evaluation.warnings import flags, warnings
from simeye.printable import Printable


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
    chance: float | None = None

    @property
    def flags(self) -> str:
        return flags(self.problems, self.error.mean, self.chance)


@dataclass(frozen=True)
class Pairing:
    layout: str
    against: str
    difference: Difference  # the layout's error less the other's


@dataclass(frozen=True)
class Comparison(Printable):
    format: int
    source: str
    seed: int
    layouts: tuple[Entry, ...]  # in the order given
    pairs: tuple[Pairing, ...]  # each layout against each earlier one
    notes: tuple[str, ...]

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(
            f"{entry.layout}: {warning}"
            for entry in self.layouts
            for warning in warnings(entry.problems, entry.error.mean, entry.chance)
        )

    def verdict(self, pair: Pairing) -> str:
        if not pair.difference.is_clear:
            return "cannot be told apart"
        name = pair.layout if pair.difference.mean < 0 else pair.against
        faults = next(entry.flags for entry in self.layouts if entry.layout == name)
        return (
            f"{name} has less error, but is no choice ({faults})" if faults else f"{name} is better"
        )
