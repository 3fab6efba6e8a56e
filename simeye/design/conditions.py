"""The circumstances of use, and the protocol by which a layout is calibrated and tested."""

from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from pydantic import (
    Field,
    PlainSerializer,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    model_serializer,
)

from simeye.design.calibration import (
    EVERY_FRAME,
    FITTED_TO_ONE_EYE,
    FROM_SCRATCH,
    USUAL_CALIBRATION,
    Calibration,
    named_by,
    points_of,
)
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
CHOOSING_WEARERS, CHOOSING_FRAMES = 32, 240
MIN_PEOPLE, MAX_PEOPLE = 4, 30_000
_TRAINING_KEYS = {"wearings", "schedule"}  # what a wearer trains on, as only from scratch they do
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

    calibration: Calibration | None = None  # 9-point, unless the rest only suits from-scratch
    people: int = Field(default=300, ge=MIN_PEOPLE, le=MAX_PEOPLE)  # in a population model
    # Of each camera's place and aim, between the units that a population model meets.
    tolerance_mm: Spread = 0.25
    tolerance_deg: Spread = 2.0
    split: SplitName | None = None
    wearers: Wearers | None = None  # to screen on, or to measure an experiment's points on
    choosing_wearers: Wearers | None = None  # see `choosing`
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

    def choosing(self) -> Self:
        """For a study's second stage, with its wearers counted.

        After a short calibration people differ far more than frames do, so more of them are
        tested, each on fewer frames.
        """
        if self.points in (None, EVERY_FRAME):
            return self.changed(choosing_wearers=self.choosing_wearers or SCREENING_WEARERS)
        return self.changed(
            choosing_wearers=self.choosing_wearers or CHOOSING_WEARERS,
            frames=min(self.frames, CHOOSING_FRAMES),
        )

    @property
    def calibrated_by(self) -> str:
        by_wearing = self.split in (None, "session")
        return self.calibration or (USUAL_CALIBRATION if by_wearing else FROM_SCRATCH)

    @property
    def points(self) -> int | None:
        """The targets that correct a population model, or None to train from scratch."""
        return points_of(self.calibrated_by)

    @property
    def tolerance(self) -> tuple[float, float]:
        """A model of one person's own unit does not care how it differs from the next."""
        return (0.0, 0.0) if self.points is None else (self.tolerance_mm, self.tolerance_deg)

    def settled(self, estimator: str, from_scratch: bool = False) -> Self:
        """With its calibration named. `from_scratch` is for what has no population by default."""
        own = named_by(estimator)
        if own and self.calibration not in (None, own, FROM_SCRATCH):
            raise ValueError(f"{estimator} is a {own} calibration, and not {self.calibration}")
        from_scratch |= estimator in FITTED_TO_ONE_EYE or self.points is None
        usual = FROM_SCRATCH if from_scratch else own or self.calibrated_by
        return self.model_copy(update={"calibration": self.calibration or usual})

    def require_simulable(self) -> None:
        if self.points is not None and self.split not in (None, "session"):
            raise ValueError(
                f"a {self.calibration} calibration is tested on other wearings, so it takes no "
                f"split by {self.split}. Leave the split out, or calibrate from-scratch"
            )

    @model_serializer(mode="wrap")
    def _meaning_the_same(self, usual: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A file that has either of these keys and no calibration would read as from-scratch."""
        table = usual(self)
        for key in _TRAINING_KEYS if self.calibration is None else ():
            if getattr(self, key) == type(self).model_fields[key].default:
                table.pop(key, None)
            else:
                table["calibration"] = self.calibrated_by
        return table

    @classmethod
    def _expand(cls, table: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        if isinstance(table.get("wearings"), int):
            raise ValueError("wearings is [to train on, to test on], such as [16, 32]")
        return {"calibration": FROM_SCRATCH} | table if _TRAINING_KEYS & {*table} else table
