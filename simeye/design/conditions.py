"""The circumstances of use, and the protocol by which a layout is calibrated and tested."""

from typing import Annotated, Any, ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PlainSerializer, ValidationInfo, model_validator

from simeye.design.files import (
    AnyCase,
    Document,
    Name,
    NonNegative,
    Pair,
    Range,
    Record,
    Share,
    folder_of,
    named,
)

MAX_FRAMES, MIN_SCORED_FRAMES = 1_000_000, 30
SCREENING_WEARERS = 4
DARK_LUX = 0.1  # stands for 0 at the low end of a range, which is spread over its logarithm
SplitName: TypeAlias = AnyCase[Literal["target", "session", "subject", "time", "given", "random"]]
RendererName: TypeAlias = AnyCase[Literal["raytrace", "pyrender"]]
Spread: TypeAlias = Annotated[float, Field(ge=0, le=20)]
Wearers: TypeAlias = Annotated[int, Field(ge=1, le=10_000)]


class Conditions(Document):
    """Spreads are standard deviations, along x, y and z where there are three.

    A table of overrides starts from `base`, which is `mobile` unless named.
    """

    catalogue: ClassVar[str] = "studies/conditions"

    name: Name
    gaze_range_deg: Pair[Annotated[float, Field(gt=0, le=110)]]  # full width and height
    target_depth_mm: Range[Annotated[float, Field(ge=100)]]
    chin_rest: bool  # targets are fixed to the head, not to the glasses
    fixation_error_deg: Spread
    fit_mm: tuple[Spread, Spread, Spread]  # how the frame sits on different people
    slip_between_mm: tuple[Spread, Spread, Spread]
    slip_between_deg: tuple[Spread, Spread, Spread]
    slip_within: NonNegative  # during a wearing, as a share of the slip between wearings
    pupil_mm: Range[Annotated[float, Field(ge=1, le=9)]]
    lid_jitter_mm: Spread
    blink_share: float = Field(ge=0, le=0.5)
    ambient_lux: Range[Annotated[float, Field(ge=0, le=200_000)]]  # on the face
    infrared_w_m2_per_klux: NonNegative
    ambient_unevenness: Share
    sun_share: Share  # of the ambient light that comes from one distant source
    light_drift: Share  # of the LEDs' output, between wearings
    sensor_noise: bool

    def lux_at(self, share: ArrayLike) -> Any:
        """The ambient light this share of the way up its range, on a logarithmic scale."""
        low, high = self.ambient_lux
        low = low or min(DARK_LUX, high)
        return low * (high / low if low else 1.0) ** np.asarray(share)

    @classmethod
    def _expand(cls, table: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        base = table.pop("base", None)
        if base is None and table.keys() >= cls.model_fields.keys():
            return table
        start = cls.load(str(base or "mobile"), folder_of(info))
        return start.table() | {"name": f"{start.name}, changed"} | table


ConditionsReference: TypeAlias = Annotated[
    Conditions, named(Conditions), PlainSerializer(Conditions.reference)
]


class Protocol(Record):
    """`frames` and `wearings` are per wearer. The schedule applies to glasses.

    `random` has a new target in every frame. `grid` spreads the frames over a grid of `targets`
    and tests on some of them; `offset-grids` trains on all, and tests on the points between.
    `marker` is video of `sweeps` head movements a wearing, with the eyes on a marker.
    """

    split: SplitName | None = None
    wearers: Wearers | None = None  # to screen on, or to measure an experiment's points on
    choosing_wearers: Wearers = 4
    reporting_wearers: Wearers = 16
    frames: int = Field(default=1920, ge=1, le=MAX_FRAMES)
    screening_frames: int = Field(default=1200, ge=MIN_SCORED_FRAMES, le=MAX_FRAMES)  # if fewer
    wearings: tuple[Annotated[int, Field(ge=1)], Annotated[int, Field(ge=1)]] = (16, 32)
    schedule: AnyCase[Literal["random", "grid", "offset-grids", "marker"]] = "random"
    test_share: float = Field(default=1 / 3, ge=0.05, le=0.95)  # but for offset-grids
    targets: Pair[Annotated[int, Field(ge=2, le=1000)]] = (24, 17)  # across and down
    sweeps: int = Field(default=6, ge=1, le=1000)

    @property
    def screening_wearers(self) -> int:
        return self.wearers or SCREENING_WEARERS

    @model_validator(mode="before")
    @classmethod
    def _one_count(cls, value: Any) -> Any:
        if isinstance(value, dict) and isinstance(value.get("wearings"), int):
            raise ValueError("wearings is [to train on, to test on], such as [16, 32]")
        return value
