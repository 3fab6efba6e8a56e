"""Image sensors and photodiodes, with the lenses that they are sold with."""

import math
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PlainSerializer, ValidationInfo, model_validator

from simeye.design.files import (
    AnyCase,
    Document,
    Name,
    NonNegative,
    Pair,
    Positive,
    Range,
    Record,
    Share,
    folder_of,
    named,
)
from simeye.design.intrinsics import Intrinsics, barrel_distortion

MAX_SIDE_PX = 4096
Side: TypeAlias = Annotated[int, Field(ge=1, le=MAX_SIDE_PX)]


class Lens(Record):
    name: Name
    diagonal_fov_deg: float = Field(gt=1, le=170)
    focal_length_mm: Positive
    f_number: Positive
    focus_mm: Positive = 20.0
    corner_illumination: float = Field(default=0.6, gt=0, le=1)
    blur_px: Positive = 0.7  # standard deviation of the in-focus spot, in native pixels


class Power(Record):
    """A data sheet's figure: `mw` while reading the whole array at `at_fps`."""

    mw: Positive
    at_fps: Positive
    fixed_share: Share = 1.0  # the part that reading fewer pixels does not save


class Sensor(Document):
    catalogue: ClassVar[str] = "hardware/sensors"

    kind: AnyCase[Literal["camera", "photodiode"]] = "camera"
    sources: tuple[str, ...] = ()
    assumed: tuple[str, ...] = ()  # the keys whose values no source confirms
    native_px: Pair[Side]
    pixel_um: Positive
    module_mm: tuple[Positive, Positive, Positive]  # width, height, depth
    fps: Range[Positive]
    default_fps: Positive
    exposure_ms: Range[Positive]
    windowing: bool = False  # whether a crop saves reading the other pixels
    binning: tuple[Annotated[int, Field(ge=1)], ...] = (1,)  # factors done on the chip
    bit_depth: int = Field(ge=1, le=24)
    quantum_efficiency: tuple[tuple[Positive, Share], ...] = Field(min_length=1)  # by nm
    full_well_e: Positive
    full_scale_dn: Positive  # at the full well, above the black level
    black_level_dn: NonNegative = 0.0
    read_noise_e: NonNegative
    row_noise_e: NonNegative = 0.0
    dsnu_e: NonNegative = 0.0
    prnu: Share = 0.0
    hot_pixel_share: Share = 0.0  # of the pixels, which read as full whatever the light
    half_angle_deg: float | None = Field(default=None, gt=1, le=80)  # of a photodiode
    power: Power | None = None
    price: Positive | None = None  # of one, with its lens, in the user's own currency
    lenses: tuple[Lens, ...] = Field(default=(), alias="lens")

    @classmethod
    def _expand(cls, table: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        """`base` names a part to start from, as when only its price is to be added."""
        base = table.pop("base", None)
        return table if base is None else cls.load(str(base), folder_of(info)).table() | table

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.kind == "camera" and not self.lenses:
            raise ValueError("a camera needs at least one [[lens]]")
        if self.kind == "photodiode" and (self.half_angle_deg is None or self.native_px != (1, 1)):
            raise ValueError("a photodiode needs half_angle_deg and native_px = [1, 1]")
        if not self.fps[0] <= self.default_fps <= self.fps[1]:
            raise ValueError(f"default_fps must lie within fps, {list(self.fps)}")
        if self.black_level_dn + self.full_scale_dn > 2**self.bit_depth - 1:
            raise ValueError(
                f"black_level_dn plus full_scale_dn does not fit in {self.bit_depth} bits"
            )
        return self

    def efficiency_at(self, wavelengths_nm: ArrayLike) -> Any:
        return np.interp(np.asarray(wavelengths_nm), *np.array(sorted(self.quantum_efficiency)).T)

    @property
    def optics(self) -> tuple[Lens, ...]:
        """The lenses, narrowest first. A photodiode's view is sampled through a fisheye."""
        if self.kind == "camera":
            return tuple(sorted(self.lenses, key=lambda lens: lens.diagonal_fov_deg))
        focal = self.pixel_um / 2000 / math.radians(80)
        return (Lens(name="none", diagonal_fov_deg=160, focal_length_mm=focal, f_number=1),)


SensorReference: TypeAlias = Annotated[Sensor, named(Sensor), PlainSerializer(Sensor.reference)]


@lru_cache(maxsize=256)
def native_intrinsics(sensor: Sensor, lens: Lens) -> Intrinsics:
    width, height = sensor.native_px
    focal_px = lens.focal_length_mm * 1000 / sensor.pixel_um
    corner = math.hypot(width, height) / 2 / focal_px
    if sensor.kind == "photodiode":  # whose field is a circle within the square
        corner = width / 2 / focal_px
    return Intrinsics(
        sensor.native_px,
        (focal_px, focal_px),
        ((width - 1) / 2, (height - 1) / 2),
        barrel_distortion(lens.diagonal_fov_deg / 2, corner),
    )
