"""A layout: the cameras and lights on a frame, as the user writes them."""

from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

from pydantic import Field, ValidationInfo, model_validator

from simeye.design.files import (
    AnyCase,
    Name,
    Pair,
    Positive,
    Record,
    Share,
    Vector,
)
from simeye.design.mounted import Mounted
from simeye.design.sensor import Sensor, SensorReference, Side

MAX_CAMERAS = 64
MAX_LIGHTS = 32
TWIN_SUFFIX = "-mirror"
Band: TypeAlias = AnyCase[Literal["infrared", "visible", "colour"]]
Readout: TypeAlias = AnyCase[Literal["binned", "native"]]
Crop: TypeAlias = tuple[Share, Share, Share, Share]
FieldOfView: TypeAlias = Annotated[float, Field(ge=1, le=170)]
WHOLE_IMAGE: Crop = (0.0, 0.0, 1.0, 1.0)


class Calibration(Record):
    """A unit's own OpenCV intrinsics, for its sensor's native image, in place of the lens's."""

    focal_px: Pair[Positive]
    centre_px: tuple[float, float]
    distortion: tuple[float, ...] = Field(default=(), max_length=8)  # k1 k2 p1 p2 k3 k4 k5 k6


class Camera(Record):
    name: Name
    position_mm: Vector | None = None  # not needed on a recording
    look_at_mm: Vector | None = None  # the nominal pupil by default
    roll_deg: float = 0.0
    fov_deg: FieldOfView | None = None  # horizontal, after the crop; the whole lens by default
    resolution_px: Pair[Side] = (5, 5)
    sensor: SensorReference = Field(default_factory=lambda: Sensor.shipped("naneye-2d"))
    lens: Name | None = None  # the narrowest that covers fov_deg by default
    calibration: Calibration | None = None
    readout: Readout = "binned"
    fps: Positive | None = None
    exposure_ms: Positive | None = None  # set on a nominal wearer by default
    band: Band = "infrared"
    mirror: bool = False
    crop: Crop = WHOLE_IMAGE  # left, top, right, bottom, as shares of the sensor's image
    viewpoint_deg: tuple[float, float] | None = None  # of an import: azimuth, elevation

    @model_validator(mode="after")
    def _check(self) -> Self:
        left, top, right, bottom = self.crop
        if left >= right or top >= bottom:
            raise ValueError("crop is [left, top, right, bottom], each from 0 to 1")
        if self.fov_deg is not None and self.crop != WHOLE_IMAGE:
            raise ValueError("fov_deg is itself a centred crop. Give it or crop, not both")
        low, high = self.sensor.fps
        if self.fps is not None and not low <= self.fps <= high:
            raise ValueError(f"fps: {self.sensor.name} runs at {low:g} to {high:g}")
        if self.sensor.kind == "photodiode" and self.resolution_px != (1, 1):
            raise ValueError("a photodiode has one pixel. Set resolution_px = [1, 1]")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        """The images that this entry yields: its own, and its twin's on the other eye."""
        return (self.name, self.name + TWIN_SUFFIX) if self.mirror else (self.name,)

    def unplaced(self) -> Self:
        """All that a recording needs of it, with nothing of where it sits."""
        return self.model_copy(update={"position_mm": None, "look_at_mm": None, "roll_deg": 0.0})

    def crop_for(self, name: str) -> Crop:
        """A twin keeps the mirror image of the crop."""
        left, top, right, bottom = self.crop
        is_twin = name.casefold() == (self.name + TWIN_SUFFIX).casefold()
        return (1 - right, top, 1 - left, bottom) if is_twin else self.crop


class Led(Record):
    """The part and how it is driven. The defaults are a small wide-angle 850 nm one."""

    wavelength_nm: float = Field(default=850.0, ge=400, le=1000)
    beam_deg: float = Field(default=120.0, ge=10, le=170)  # full width at half intensity
    current_ma: float = Field(default=20.0, gt=0, le=2000)
    duty: float = Field(default=0.5, gt=0, le=1)  # of each frame, starting with the exposure
    rated_ma: Positive = 100.0  # on average; this and the next are assumed, for a 1 mm chip
    rated_pulse_ma: Positive = 500.0
    forward_voltage_v: Positive = 1.5
    efficiency: float = Field(default=0.35, gt=0, le=1)  # radiant over electrical power
    size_mm: float = Field(default=1.0, gt=0, le=10)
    price: Positive | None = None  # of one, in the user's own currency


class Light(Led):
    """An LED in its place."""

    name: Name = "light"
    position_mm: Vector
    look_at_mm: Vector | None = None
    mirror: bool = False


class Layout(Mounted):
    catalogue: ClassVar[str] = "hardware/layouts"

    name: Name = "layout"
    coordinates: AnyCase[Literal["mount", "cad"]] = "mount"
    gaze_origin_mm: Vector | None = None  # the scene camera; between the eyes by default
    cameras: tuple[Camera, ...] = Field(alias="camera", min_length=1, max_length=MAX_CAMERAS)
    # None puts a light beside each infrared camera; an empty list means no light at all.
    lights: tuple[Light, ...] | None = Field(default=None, alias="light", max_length=MAX_LIGHTS)

    @classmethod
    def _expand(cls, table: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        defaults = dict(cls.carrier_in(table).camera_defaults)
        if not defaults or not isinstance(table.get("camera"), list):
            return table
        cameras = [
            defaults | {k.lower(): v for k, v in c.items()} if isinstance(c, dict) else c
            for c in table["camera"]
        ]
        return table | {"camera": cameras}

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = [name.casefold() for camera in self.cameras for name in camera.names]
        repeated = [name for name in names if names.count(name) > 1]
        if repeated:
            raise ValueError(f"two cameras are named '{repeated[0]}'. Rename one")
        if self.coordinates == "cad" and self.frame.cad is None:
            raise ValueError('coordinates = "cad" needs a frame with a [cad] mesh')
        return self

    @property
    def stacks(self) -> tuple[tuple[str, ...], ...]:
        """Image names, with each mirrored pair together."""
        return tuple(camera.names for camera in self.cameras)

    def with_cameras(self, **changes: Any) -> Self:
        """The same change made to every camera; a photodiode keeps its one pixel."""

        def change(camera: Camera) -> Camera:
            is_diode = Sensor.load(changes.get("sensor") or camera.sensor).kind == "photodiode"
            return camera.changed(**(changes | {"resolution_px": 1} if is_diode else changes))

        return self.changed(cameras=tuple(map(change, self.cameras)))
