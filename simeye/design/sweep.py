"""Grids of layouts and protocols in place of a search, with their figures and published values."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import AfterValidator, Field, model_validator

from simeye.design.conditions import ConditionsReference, SplitName
from simeye.design.estimators import EstimatorName
from simeye.design.files import (
    AnyCase,
    Name,
    Positive,
    Range,
    Record,
    Several,
    named,
    suggestion,
)
from simeye.design.layout import MAX_CAMERAS, FieldOfView, Layout
from simeye.design.sensor import SensorReference

MAX_SEARCHED_SIDE_PX = 128
Count: TypeAlias = Annotated[int, Field(ge=1, le=MAX_CAMERAS)]
SearchedSide: TypeAlias = Annotated[int, Field(ge=1, le=MAX_SEARCHED_SIDE_PX)]
AtLeastOne: TypeAlias = Annotated[int, Field(ge=1)]
Params: TypeAlias = Mapping[str, Any]
# What describes a point. An error may be averaged over the last four, and over no other.
Parameter: TypeAlias = Literal[
    "grid", "layout", "count", "resolution_px", "fov_deg", "sensor", "conditions", "estimator",
    "feature", "regressor", "split", "subjects", "training_subjects", "calibration_frames",
    "attribute", "training", "group", "cameras", "azimuth_deg", "elevation_deg", "repeat",
]  # fmt: skip
AVERAGED = get_args(Parameter)[-4:]
PRESENTATION = {"figures", "published", "published_on", "viewing_distance_mm"}


def _known(name: str) -> str:
    if name not in get_args(Parameter):
        raise ValueError(f"points have no '{name}'. {suggestion(name, get_args(Parameter))}")
    return name


ParameterName: TypeAlias = AnyCase[Annotated[str, AfterValidator(_known)]]


class Layouts(Record):
    """Every combination of the listed values; an empty list keeps each layout's own."""

    layouts: Several[Annotated[Layout, named(Layout)]] = ()
    cameras: Several[Count] = ()  # every subset with this many of a layout's cameras
    resolution_px: Several[SearchedSide] = ()
    fov_deg: Several[FieldOfView] = ()
    sensors: Several[SensorReference] = ()
    use: Several[Name] = ()  # the cameras that subsets are taken from; all by default
    subsets: AtLeastOne | None = None  # at most this many of each size, drawn at random
    mirror: bool | None = None
    keep_lights: bool | None = None  # a subset is lit by the whole rig, as on a recording


class Axes(Layouts):
    """An empty list of estimators, splits or conditions stands for the study's own."""

    conditions: Several[ConditionsReference] = ()
    estimators: Several[EstimatorName] = ()
    splits: Several[SplitName] = ()
    folds: Annotated[int, Field(ge=2)] | None = None  # at most this many sets of whole groups
    calibration_frames: Several[Annotated[int, Field(ge=2)]] = ()  # drawn from each training set
    calibration_among: AtLeastOne | None = None  # ... or from only this many of its first frames
    subjects: Several[AtLeastOne] = ()  # how many people take part, drawn at random
    training_subjects: Several[AtLeastOne] = ()  # one more take part, each left out in turn
    partitions: Several[AnyCase[Name]] = ()  # attributes, such as glasses or posture
    repeats: Annotated[int, Field(ge=1, le=1000)] | None = None  # of each draw of people


class Grid(Axes):
    name: Name


class Selection(Record):
    """Some points. Those that differ only in their cameras or their repeat make one value."""

    where: dict[ParameterName, Several[str | int | float]] = Field(default_factory=dict)
    # The mean over people, the same for the best of the points, or the mean over all frames.
    take: AnyCase[Literal["mean", "best", "frames"]] = "mean"

    def holds(self, params: Params) -> bool:
        return all(params.get(name) in values for name, values in self.where.items())


class Figure(Selection):
    title: Name
    kind: AnyCase[Literal["lines", "bars", "map"]] = "lines"
    x: ParameterName
    series: Several[ParameterName] = ()  # a line, a colour of bar, or a row of the map for each
    log_x: bool = False
    log_y: bool = False
    caption: str = ""

    @property
    def axes(self) -> tuple[str, ...]:
        return (self.x, *self.series)


class Published(Selection):
    label: Name
    value: Positive
    unit: AnyCase[Literal["deg", "px", "cm"]] = "deg"
    source: str = ""
    fitted: Name | None = None  # the conditions that were adjusted to give this value


class Sweep(Axes):
    """Its own axes are the only grid, or else the defaults of each named one."""

    # `front` screens the points and confirms the best; `all` measures and reports every one.
    report: AnyCase[Literal["front", "all"]] | None = None
    grids: tuple[Grid, ...] = Field(default=(), alias="grid")
    figures: tuple[Figure, ...] = Field(default=(), alias="figure")
    published: tuple[Published, ...] = ()
    published_on: Name | None = None  # the format of the capture that those values are from
    viewing_distance_mm: Range[Positive] | None = None  # turns errors in cm into degrees

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = [grid.name for grid in self.grids]
        for name in (name for name in names if names.count(name) > 1):
            raise ValueError(f"two grids are named '{name}'. Rename one")
        for selection in (*self.figures, *self.published):
            for unknown in set(map(str, selection.where.get("grid", ()))) - set(names):
                raise ValueError(f"there is no grid '{unknown}'. {suggestion(unknown, names)}")
        for grid in self.each_grid():
            if sum(map(bool, (grid.subjects, grid.training_subjects, grid.partitions))) > 1:
                raise ValueError(
                    "subjects, training_subjects and partitions each choose the people. "
                    "Give a grid only one of them"
                )
            if grid.calibration_among and not (
                0 < max(grid.calibration_frames, default=0) <= grid.calibration_among
            ):
                raise ValueError("calibration_among needs calibration_frames, and no more of them")
        if self.report == "front" and self._protocol_keys:
            raise ValueError(
                f'a front compares layouts alone, so {self._protocol_keys[0]} needs report = "all"'
            )
        return self

    @property
    def _protocol_keys(self) -> list[str]:
        """Those given that do more than make layouts."""
        others = (item for item in self if item[0] not in (*Layouts.model_fields, "report"))
        return [key for key, value in others if value not in (None, ())]

    @property
    def training_keys(self) -> list[str]:
        """Those given that choose which of the wearers' own frames a model trains on."""
        keys = (
            "splits",
            "folds",
            "calibration_frames",
            "subjects",
            "training_subjects",
            "partitions",
        )
        return [key for key in keys if any(getattr(grid, key) for grid in self.each_grid())]

    @property
    def is_experiment(self) -> bool:
        """Whether each point is measured and reported, where a plain sweep screens for a front."""
        return self.report == "all" or bool(self._protocol_keys)

    def each_grid(self) -> tuple[Grid, ...]:
        """With the defaults filled in."""
        own = {key: getattr(self, key) for key in Axes.model_fields}
        return tuple(
            grid.model_copy(update={k: v for k, v in own.items() if getattr(grid, k) in (None, ())})
            for grid in self.grids or (Grid(name="sweep"),)
        )

    def with_layouts(self, change: Callable[[Layout], Layout]) -> Self:
        grids = tuple(
            grid.model_copy(update={"layouts": tuple(map(change, grid.layouts))})
            for grid in self.grids
        )
        return self.model_copy(update={"layouts": tuple(map(change, self.layouts)), "grids": grids})
