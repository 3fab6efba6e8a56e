"""The options that several public functions share, checked like the keys of a file."""

from pathlib import Path
from typing import Any, TypeAlias

from pydantic import Field

from simeye.design.conditions import (
    Conditions,
    ConditionsReference,
    Protocol,
    RendererName,
    SplitName,
    Wearers,
)
from simeye.design.estimators import EstimatorName
from simeye.design.files import Record
from simeye.design.layout import Layout
from simeye.design.sensor import Side
from simeye.sources.simulator import REPORTING, Simulator

LayoutLike: TypeAlias = str | Path | Layout
ConditionsLike: TypeAlias = str | Path | Conditions | dict[str, Any]


class Options(Record):
    conditions: ConditionsReference = Field(default_factory=lambda: Conditions.shipped("mobile"))
    renderer: RendererName = "raytrace"
    estimator: EstimatorName = "auto"
    split: SplitName | None = None
    subjects: Wearers = 16
    frames: int | None = None
    resolution: Side | None = None
    seed: int = Field(default=0, ge=0, lt=2**63)
    workers: int | None = Field(default=None, ge=1, le=1024)

    @classmethod
    def of(cls, **given: Any) -> "Options":
        return cls.parse(
            {key: value for key, value in given.items() if value is not None}, "option"
        )

    def layout(self, layout: LayoutLike) -> Layout:
        return Layout.load(layout).with_cameras(resolution_px=self.resolution)

    def simulator(self) -> Simulator:
        """On a study's reporting wearers, so that the same seed gives the front's own figure."""
        protocol = Protocol().changed(frames=self.frames)
        return Simulator(
            self.conditions, protocol, REPORTING, self.subjects, self.seed, self.renderer
        )
