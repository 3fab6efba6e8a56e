"""What a study finds."""

from dataclasses import dataclass
from typing import Any

from simeye.design.cost import Cost
from simeye.evaluation.buildability import Problem
from simeye.evaluation.intervals import Error
from simeye.evaluation.scoring import Evidence


@dataclass(frozen=True)
class Trial:
    number: int
    params: dict[str, Any]  # what the sampler chose
    layout: dict[str, Any]  # as its file would hold it
    cost: Cost
    problems: tuple[Problem, ...]  # why it cannot be built; it is then not scored
    screened: Error | None = None


@dataclass(frozen=True)
class Design:
    """A member of the front. Its error is from data that played no part in choosing it."""

    layout: str  # a path inside the study folder
    number: int
    cameras: int
    pixels: int
    data_rate_kbit_s: float | None
    power_mw: float | None
    error: Error
    chance: Error
    protocol: Evidence


@dataclass(frozen=True)
class Summary:
    format: int
    name: str
    seed: int
    source: str
    trials: int
    buildable: int
    unbuildable: dict[str, int]  # trials by kind of problem
    front: tuple[Design, ...]
    notes: tuple[str, ...]
    versions: dict[str, str]
