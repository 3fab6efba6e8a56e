"""What a study finds."""

from dataclasses import dataclass
from typing import Any

from simeye.design.cost import Cost
from simeye.evaluation.evidence import Evidence
from simeye.evaluation.intervals import Error
from simeye.evaluation.warnings import flags, is_near_chance
from simeye.mounts.base import Problem
from simeye.printable import Printable
from simeye.results.recommendation import Recommendation

MEASURING = "measuring"  # the one stage of an experiment
FITTED, PREDICTED, MEASURED = "fitted", "predicted", "measured"


@dataclass(frozen=True)
class Trial:
    number: int
    params: dict[str, Any]  # what the sampler chose
    layout: dict[str, Any]  # as its file would hold it
    cost: Cost
    problems: tuple[Problem, ...]  # why it cannot be built; only an experiment then scores it
    screened: Error | None = None
    worst: float | None = None  # the worst wearer's screened error, if the study goes by that
    chance: float | None = None  # beside the screened error
    by: str = "mean"  # the statistic that the study goes by

    @property
    def judged(self) -> float:
        """The screened error that the search lowers."""
        assert self.screened is not None
        return getattr(self.screened, self.by) if self.worst is None else self.worst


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
    price: float | None = None
    worst: float | None = None  # the worst wearer's mean error
    own_cost: float | None = None

    @property
    def flags(self) -> str:
        return flags((), self.error.mean, self.chance.mean)


@dataclass(frozen=True)
class Measurement:
    """A point of an experiment, or the mean of several that differ in their cameras or repeat."""

    params: dict[str, Any]  # those that all of the points share
    numbers: tuple[int, ...]  # of their trials
    error: Error
    frame_mean: float  # over frames, where `error` is over people
    spread: tuple[float, float]  # the lowest and the highest of the points' means
    chance: float
    x_error: Error | None  # absolute, on a screen
    y_error: Error | None
    degrees: tuple[float, float] | None  # the mean, from the far and the near viewing distance
    protocol: Evidence  # of the first point
    problems: tuple[str, ...]  # why some of them could not be built

    @property
    def flags(self) -> str:
        return flags(self.problems, self.error.mean, self.chance)

    def taken(self, take: str) -> float:
        return self.frame_mean if take == "frames" else self.error.mean


@dataclass(frozen=True)
class Skipped:
    params: dict[str, Any]
    reason: str


@dataclass(frozen=True)
class Comparison:
    """A published value beside simeye's."""

    label: str
    source: str
    published: float
    unit: str
    role: str  # FITTED or PREDICTED in simulation, and MEASURED on a recording
    simeye: float | None = None
    take: str = "mean"
    error: Error | None = None  # over people, whichever mean is taken
    ratio: float | None = None  # simeye's over the published, where they can be compared
    baseline_ratio: float | None = None  # the same for merely repeating the fitted value
    note: str = ""


@dataclass(frozen=True)
class Summary(Printable):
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
    recommendation: Recommendation | None = None
    # An experiment has these in place of a front.
    points: tuple[Measurement, ...] = ()
    means: tuple[Measurement, ...] = ()
    published: tuple[Comparison, ...] = ()
    skipped: tuple[Skipped, ...] = ()

    @property
    def warnings(self) -> tuple[str, ...]:
        found = []
        if self.front and not self.recommendation:
            found.append(
                "no layout is recommended, since the best is near chance. Give the protocol more "
                "frames and wearings to calibrate with, or widen the space"
            )
        if poor := [str(design.number) for design in self.front if design.flags]:
            found.append(f"near chance, and so of no use: trial {', '.join(poor)}")
        if problems := dict.fromkeys(
            problem for point in self.points for problem in point.problems
        ):
            kinds = ", ".join(f"{kind} ({count})" for kind, count in self.unbuildable.items())
            found.append(
                f"{self.trials - self.buildable} of the points cannot be built, and are scored all "
                f"the same: {kinds}. For one, {next(iter(problems))}; trials.csv gives each reason"
            )
        if count := sum(is_near_chance(point.error.mean, point.chance) for point in self.points):
            found.append(f"{count} of the points are near chance, so they hardly track gaze")
        return tuple(found)
