"""A study: which layouts to try, on what, and how to judge them."""

import math
from typing import Annotated, ClassVar, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from simeye.design.conditions import (
    MIN_SCORED_FRAMES,
    Conditions,
    ConditionsReference,
    Protocol,
    RendererName,
)
from simeye.design.estimators import EstimatorName
from simeye.design.files import (
    AnyCase,
    FilePath,
    Name,
    Positive,
    Range,
    Record,
    Several,
    Vector,
    named,
    suggestion,
)
from simeye.design.geometry import transformed
from simeye.design.layout import Band, Camera, FieldOfView, Layout, Led, Readout
from simeye.design.mounted import Mounted
from simeye.design.population import Population, PopulationReference
from simeye.design.rig import VISIBLE_LIMIT_NM
from simeye.design.sensor import Sensor, SensorReference, Side
from simeye.design.sweep import Count, SearchedSide, Sweep

MAX_TRIALS = 1_000_000
MAX_SEARCHED_LIGHTS = 8
Objective: TypeAlias = AnyCase[
    Literal["cameras", "pixels", "power_mw", "data_rate_kbit_s", "price", "own"]
]
HARDWARE_COSTS = ("power_mw", "data_rate_kbit_s", "price")
LIGHT_KEYS = ("lights", "current_ma", "led")
HARDWARE_KEYS = (*LIGHT_KEYS, "exposure_ms", "fixed", "gaze_origin_mm", "start")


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
    fixed: Several[Camera] = ()  # in every layout, besides those that are searched
    gaze_origin_mm: Vector | None = None
    # For each eye in use, placed by the search; by default there is one beside each camera.
    lights: Range[Annotated[int, Field(ge=1, le=MAX_SEARCHED_LIGHTS)]] | None = None
    led: Led | None = None
    current_ma: Range[Annotated[float, Field(ge=0.01, le=2000)]] | None = None
    exposure_ms: Range[Positive] | None = None  # automatic by default


class Budget(Record):
    cameras: Positive | None = None
    pixels: Positive | None = None
    power_mw: Positive | None = None
    data_rate_kbit_s: Positive | None = None
    price: Positive | None = None


class Search(Record):
    trials: int = Field(default=200, ge=1, le=MAX_TRIALS)
    sampler: AnyCase[Literal["auto", "tpe", "nsga2", "random"]] = "auto"
    objectives: Several[Objective] = ("cameras", "pixels")  # beside the error
    error: AnyCase[Literal["mean", "p95", "worst"]] = "mean"  # over frames, or of the worst wearer
    screening: AnyCase[Literal["kernel-ridge", "network"]] = "kernel-ridge"
    start: Several[Annotated[Layout, named(Layout)]] = ()  # the first trials
    window: int = Field(default=8, ge=1, le=4096)  # trials in flight; it changes the results
    contenders: int = Field(default=16, ge=1, le=1000)
    finalists: int = Field(default=8, ge=1, le=1000)


class Study(Mounted):
    catalogue: ClassVar[str] = "studies"

    name: Name = "study"
    seed: int = Field(default=0, ge=0, lt=2**63)
    conditions: ConditionsReference = Field(default_factory=lambda: Conditions.shipped("mobile"))
    renderer: RendererName = "raytrace"
    estimator: EstimatorName = "auto"  # for contenders and finalists
    population: PopulationReference = Field(default_factory=lambda: Population.shipped("adults"))
    source: SourceChoice = Field(default_factory=SourceChoice)
    space: Space = Field(default_factory=Space)
    budget: Budget = Field(default_factory=Budget)
    search: Search = Field(default_factory=Search)
    sweep: Sweep | None = None
    protocol: Protocol = Field(default_factory=Protocol)

    @property
    def settled(self) -> Protocol:
        """The protocol, with the calibration that this study has by default."""
        return self.settled_for(self.estimator)

    def settled_for(self, estimator: str) -> Protocol:
        own_frames = self.source.path is not None or bool(self.sweep and self.sweep.training_keys)
        return self.protocol.settled(estimator, own_frames)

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
        for key in (
            HARDWARE_KEYS if self.source.path or self.sweep else self.carrier.unsearched_keys
        ):
            table = "search" if key in Search.model_fields else "space"
            if getattr(getattr(self, table), key):
                raise ValueError(f"{table}.{key} applies only to a search on simulated glasses")
        if self.settled.points is not None and self.sweep and self.sweep.training_keys:
            raise ValueError(
                f"sweep.{self.sweep.training_keys[0]} varies what a model trains on from scratch, "
                f"so it does not go with a {self.protocol.calibration} calibration"
            )
        if self.source.path is None:
            self._check_simulated()
        elif any(map(self.uses, HARDWARE_COSTS)):
            raise ValueError("a recording has no known power or data rate, or price, to search on")
        return self

    def _check_simulated(self) -> None:
        self.settled.require_simulable()
        if self.protocol.frames < MIN_SCORED_FRAMES:
            raise ValueError(f"protocol.frames: a score needs at least {MIN_SCORED_FRAMES}")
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
        self._check_lighting()
        self._check_given_parts()

    def _check_lighting(self) -> None:
        space = self.space
        if any(getattr(space, key) for key in LIGHT_KEYS) and (
            space.band != "infrared" or (space.led or Led()).wavelength_nm <= VISIBLE_LIMIT_NM
        ):
            raise ValueError("space: only infrared lights are searched, for infrared cameras")
        for sensor in space.sensors:
            shortest, longest = sensor.exposure_ms
            longest = min(longest, 1000 / (space.fps or sensor.default_fps))
            if not all(shortest <= time <= longest for time in space.exposure_ms or ()):
                raise ValueError(
                    f"space.exposure_ms: {sensor.name} exposes for {shortest:g} to {longest:.4g} ms"
                )

    def _check_given_parts(self) -> None:
        space = self.space
        if len({sensor.name for sensor in space.sensors}) < len(set(space.sensors)):
            raise ValueError("space.sensors: two parts have the same name. Give each its own")
        if self.uses("price"):
            for sensor in (*space.sensors, *(camera.sensor for camera in space.fixed)):
                if sensor.price is None:
                    raise ValueError(
                        f"the price of {sensor.name} is not known. "
                        f'Give the sensor as {{ base = "{sensor.name}", price = ... }}'
                    )
            has_lights = "led" not in self.carrier.unsearched_keys
            if space.band == "infrared" and has_lights and not (space.led or Led()).price:
                raise ValueError("the price of a light is not known. Set price under [space.led]")
        searched = {f"cam{slot + 1}" for slot in range(space.cameras[1])}
        for camera in space.fixed:
            if camera.position_mm is None or camera.name.casefold() in searched:
                raise ValueError(
                    f"space.fixed: '{camera.name}' needs a position_mm, and a name other than "
                    "cam1, cam2 and so on"
                )
        for layout in self.search.start:
            origin = layout.gaze_origin_mm
            if origin and layout.coordinates == "cad":
                origin = tuple(transformed(layout.frame.mount_from_cad(), origin))
            if layout.carrier != self.carrier:
                raise ValueError(f"search.start: {layout.name} is not on the study's frame")
            if math.dist(origin or (0, 0, 0), space.gaze_origin_mm or (0, 0, 0)) > 0.1:
                raise ValueError(
                    f"search.start: {layout.name} has another gaze_origin_mm, so its errors would "
                    "not compare. Set the same under [space]"
                )
            if not set(space.fixed) <= set(layout.cameras):
                raise ValueError(f"search.start: {layout.name} lacks a camera of space.fixed")

    def uses(self, cost: str) -> bool:
        return cost in self.search.objectives or getattr(self.budget, cost, None) is not None
