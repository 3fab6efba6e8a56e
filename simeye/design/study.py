"""A study: which layouts to try, on what, and how to judge them."""

from typing import Annotated, ClassVar, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from simeye.design.conditions import (
    Conditions,
    ConditionsReference,
    Protocol,
    RendererName,
)
from simeye.design.estimators import EstimatorName
from simeye.design.files import (
    AnyCase,
    Document,
    FilePath,
    Name,
    Positive,
    Range,
    Record,
    Several,
    suggestion,
)
from simeye.design.frame import Frame, FrameReference
from simeye.design.layout import Band, FieldOfView, Readout
from simeye.design.sensor import Sensor, SensorReference, Side
from simeye.design.sweep import Count, SearchedSide, Sweep
from simeye.design.tablet import Tablet

MAX_TRIALS = 1_000_000
Objective: TypeAlias = AnyCase[Literal["cameras", "pixels", "power_mw", "data_rate_kbit_s"]]


class SourceChoice(Record):
    path: FilePath | None = None  # a recording or an import; the simulator by default


class Space(Record):
    cameras: Range[Count] = (1, 4)  # twins count
    resolution_px: Range[SearchedSide] = (1, 20)
    width_px: Range[Side] = (320, 1920)  # in place of resolution_px, on a tablet
    fov_deg: Range[FieldOfView] = (20.0, 80.0)
    aim_mm: float = Field(default=5.0, ge=0, le=20)  # how far from the pupil a camera may aim
    sensors: Several[SensorReference] = Field(
        default_factory=lambda: (Sensor.shipped("naneye-2d"),), min_length=1
    )
    zones: Several[str] = ()  # all of the frame's by default
    mirror: Several[bool] = Field(default=(False, True), min_length=1)
    readout: Readout = "binned"
    band: Band = "infrared"
    fps: Positive | None = None
    crop: Range[Annotated[float, Field(ge=0.05, le=1)]] = (0.3, 1.0)  # side, on a recording


class Budget(Record):
    cameras: Positive | None = None
    pixels: Positive | None = None
    power_mw: Positive | None = None
    data_rate_kbit_s: Positive | None = None


class Search(Record):
    trials: int = Field(default=200, ge=1, le=MAX_TRIALS)
    sampler: AnyCase[Literal["auto", "tpe", "nsga2", "random"]] = "auto"
    objectives: Several[Objective] = ("cameras", "pixels")  # beside the error
    window: int = Field(default=8, ge=1, le=4096)  # trials in flight; it changes the results
    contenders: int = Field(default=16, ge=1, le=1000)
    finalists: int = Field(default=8, ge=1, le=1000)


class Study(Document):
    catalogue: ClassVar[str] = "studies"

    name: Name = "study"
    seed: int = Field(default=0, ge=0, lt=2**63)
    conditions: ConditionsReference = Field(default_factory=lambda: Conditions.shipped("mobile"))
    renderer: RendererName = "raytrace"
    estimator: EstimatorName = "auto"  # for contenders; screening uses kernel ridge
    frame: FrameReference = Field(default_factory=lambda: Frame.shipped("classic"))
    tablet: Tablet | None = None  # searches its bezel, and not the frame
    source: SourceChoice = Field(default_factory=SourceChoice)
    space: Space = Field(default_factory=Space)
    budget: Budget = Field(default_factory=Budget)
    search: Search = Field(default_factory=Search)
    protocol: Protocol = Field(default_factory=Protocol)
    sweep: Sweep | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        for zone in self.space.zones:
            if zone not in self.frame.zones:
                raise ValueError(
                    f"space.zones: no zone '{zone}'. {suggestion(zone, self.frame.zones)}"
                )
        low, high = self.space.cameras
        if False not in self.space.mirror and low == high and low % 2:
            raise ValueError("space.cameras: mirrored pairs need an even number of cameras")
        if self.source.path is None:
            self._check_simulated()
        elif self.uses("power_mw") or self.uses("data_rate_kbit_s"):
            raise ValueError("a recording has no known power or data rate to search or budget")
        return self

    def _check_simulated(self) -> None:
        if self.protocol.reporting_wearers < 16:
            raise ValueError("protocol.reporting_wearers: a front is reported on at least 16")
        if self.sweep is not None:
            return
        for sensor in self.space.sensors:
            if self.uses("power_mw") and (sensor.power is None or self.space.readout == "native"):
                raise ValueError(
                    f"the power of a {self.space.readout} {sensor.name} is not known, so it "
                    "cannot be searched or budgeted. Use a sensor file with a [power] table"
                )
            if self.space.fps and not sensor.fps[0] <= self.space.fps <= sensor.fps[1]:
                raise ValueError(f"space.fps: {sensor.name} runs within {list(sensor.fps)}")

    def uses(self, cost: str) -> bool:
        return cost in self.search.objectives or getattr(self.budget, cost) is not None
