"""A layout made concrete: twins and default lights added, with full poses and intrinsics."""

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from simeye.arrays import Array
from simeye.design import geometry
from simeye.design.files import Vector, suggestion
from simeye.design.frame import Frame
from simeye.design.intrinsics import Intrinsics
from simeye.design.layout import TWIN_SUFFIX, Camera, Layout, Light
from simeye.design.sensor import Lens, Sensor, native_intrinsics
from simeye.errors import InputError

MAX_REACH_MM = 3000.0
LIGHT_GAP_MM = 1.3  # between a camera's module and the light put beside it
VISIBLE_LIMIT_NM = 720.0


@dataclass(frozen=True, eq=False)
class PlacedCamera:
    name: str
    spec: Camera
    mount_from_camera: Array
    aim_mm: Array
    lens: Lens
    crop_px: tuple[float, float]  # the native pixels in view
    intrinsics: Intrinsics  # of the output image

    @property
    def sensor(self) -> Sensor:
        return self.spec.sensor

    @property
    def position_mm(self) -> Array:
        return self.mount_from_camera[:3, 3]

    @property
    def side(self) -> int:
        return geometry.side_of(self.position_mm)

    @property
    def placement(self) -> "Placement":
        return Placement(self.mount_from_camera.tobytes(), self)

    @property
    def fps(self) -> float:
        return self.spec.fps or self.sensor.default_fps

    @property
    def radius_mm(self) -> float:
        return max(self.sensor.module_mm[:2]) / 2

    @property
    def native_per_pixel(self) -> tuple[float, float]:
        """How many photosites, across and down, make one output pixel."""
        if self.spec.readout == "native" or self.sensor.kind == "photodiode":
            return (1.0, 1.0)
        width, height = self.intrinsics.size_px
        return (self.crop_px[0] / width, self.crop_px[1] / height)


@dataclass(frozen=True)
class Placement:
    """A camera as the key of a cache: equal to any other that has the same pose."""

    pose: bytes
    camera: PlacedCamera = field(compare=False)


@dataclass(frozen=True, eq=False)
class PlacedLight:
    name: str
    spec: Light
    position_mm: Array
    aim_mm: Array
    number: int = 0  # its place among the rig's lights, which picks its gain in States

    @property
    def axis(self) -> Array:
        return geometry.unit(self.aim_mm - self.position_mm)

    @property
    def side(self) -> int:
        return geometry.side_of(self.position_mm)

    @property
    def radius_mm(self) -> float:
        return self.spec.size_mm / 2

    @property
    def beam_slope(self) -> float:
        """Intensity falls as 1 - slope (1 - cos angle): Lambertian for a 120 degree beam."""
        return 0.5 / (1 - math.cos(math.radians(self.spec.beam_deg / 2)))

    @property
    def on_power_mw(self) -> float:
        return self.spec.current_ma * self.spec.forward_voltage_v

    @property
    def intensity_mw_sr(self) -> float:
        return self.on_power_mw * self.spec.efficiency * self.beam_slope / math.pi

    def intensity_toward(self, points_mm: Array) -> Array:
        """W/m2 at one millimetre, in the direction of each point."""
        cosine = geometry.unit(points_mm - self.position_mm) @ self.axis
        return 1000 * self.intensity_mw_sr * np.maximum(1 - self.beam_slope * (1 - cosine), 0)


Part: TypeAlias = PlacedCamera | PlacedLight


def called(part: Part) -> str:
    return f"{'camera' if isinstance(part, PlacedCamera) else 'light'} '{part.name}'"


@dataclass(frozen=True, eq=False)
class Rig:
    layout: Layout
    cameras: tuple[PlacedCamera, ...]
    lights: tuple[PlacedLight, ...]
    gaze_origin_mm: Array

    @property
    def frame(self) -> Frame:
        return self.layout.frame

    @property
    def parts(self) -> tuple[Part, ...]:
        return (*self.cameras, *self.lights)

    def lights_for(self, camera: PlacedCamera) -> tuple[PlacedLight, ...]:
        """The lights in the camera's band that shine on what it sees."""
        infrared = camera.spec.band == "infrared"
        return tuple(
            light
            for light in self.lights
            if (light.spec.wavelength_nm > VISIBLE_LIMIT_NM) == infrared
            and self.layout.carrier.lights_view(light.position_mm, camera.position_mm)
        )


def assemble(layout: Layout) -> Rig:
    """Raises InputError where a camera has no pose, or one that its sensor cannot give."""
    to_mount = layout.carrier.mount_from_cad() if layout.coordinates == "cad" else np.eye(4)

    def aim(part: Camera | Light, position: Vector) -> tuple[Array, Array]:
        place = geometry.transformed(to_mount, position)
        if np.linalg.norm(place) > MAX_REACH_MM:
            raise ValueError(f"position_mm is over {MAX_REACH_MM:g} mm away. Use millimetres")
        target = layout.carrier.aim_for(place)
        if part.look_at_mm is not None:
            target = geometry.transformed(to_mount, part.look_at_mm)
        if np.linalg.norm(target - place) < 1e-6:
            raise ValueError("look_at_mm is the same point as position_mm")
        return place, target

    cameras: list[PlacedCamera] = []
    lights: list[PlacedLight] = []
    parts: tuple[Camera | Light, ...] = (*layout.cameras, *(layout.lights or ()))
    for part in parts:
        try:
            if part.position_mm is None:
                raise ValueError("position_mm is missing; simulating needs it")
            place, target = aim(part, part.position_mm)
            if isinstance(part, Camera):
                cameras += _place_camera(part, place, target)
            else:
                lights += _place_light(part, place, target)
        except ValueError as error:
            kind = type(part).__name__.lower()
            raise InputError(f"{layout.name}: {kind} '{part.name}': {error}.") from None
    if layout.lights is None:
        lights = [_light_beside(c, layout) for c in cameras if c.spec.band == "infrared"]
    origin = layout.gaze_origin_mm
    gaze_origin = np.zeros(3) if origin is None else geometry.transformed(to_mount, origin)
    numbered = tuple(replace(light, number=number) for number, light in enumerate(lights))
    return Rig(layout, tuple(cameras), numbered, gaze_origin)


def _place_camera(spec: Camera, place: Array, target: Array) -> list[PlacedCamera]:
    lens, box_px = lens_and_crop(spec)
    intrinsics = _native(spec, lens).window(box_px, spec.resolution_px)
    pose = geometry.aimed(place, target, spec.roll_deg)
    camera = PlacedCamera(spec.name, spec, pose, target, lens, box_px[2:], intrinsics)
    if not spec.mirror:
        return [camera]
    place, target = place * geometry.MIRROR, target * geometry.MIRROR
    twin = replace(
        camera,
        name=spec.name + TWIN_SUFFIX,
        mount_from_camera=geometry.aimed(place, target, -spec.roll_deg),
        aim_mm=target,
        intrinsics=intrinsics.mirrored(),
    )
    return [camera, twin]


def _place_light(spec: Light, place: Array, target: Array) -> list[PlacedLight]:
    light, mirror = PlacedLight(spec.name, spec, place, target), geometry.MIRROR
    twin = PlacedLight(spec.name + TWIN_SUFFIX, spec, place * mirror, target * mirror)
    return [light, twin] if spec.mirror else [light]


def _light_beside(camera: PlacedCamera, layout: Layout) -> PlacedLight:
    """Next to the camera along the rim, which runs around the eye."""
    pupil = layout.carrier.eye_for(camera.position_mm)
    around = np.cross([0.0, 0.0, camera.side], camera.position_mm - pupil)
    along = geometry.unit(around) if around.any() else np.array([camera.side, 0.0, 0.0])
    place = camera.position_mm + along * (camera.radius_mm + LIGHT_GAP_MM)
    spec = Light(name=f"{camera.name}-light", position_mm=tuple(place))
    return _place_light(spec, place, pupil)[0]


@lru_cache(maxsize=256)
def _widest(sensor: Sensor, lens: Lens, aspect: float) -> float:
    """The widest view in degrees whose crop, of this width over height, fits on the sensor."""
    width, height = sensor.native_px
    crop = min(width, height * aspect)
    return (
        native_intrinsics(sensor, lens)
        .window(((width - crop) / 2, 0, crop, height), (1, 1))
        .fov_deg
    )


def widest_fov_deg(sensor: Sensor, aspect: float = 1.0) -> float:
    return _widest(sensor, sensor.optics[-1], aspect)


def _native(spec: Camera, lens: Lens) -> Intrinsics:
    own = spec.calibration
    if own is None:
        return native_intrinsics(spec.sensor, lens)
    distortion = own.distortion + (0.0,) * (8 - len(own.distortion))
    return Intrinsics(spec.sensor.native_px, own.focal_px, own.centre_px, distortion)


def lens_and_crop(spec: Camera) -> tuple[Lens, tuple[float, float, float, float]]:
    """The lens, and the box (left, top, width, height) of native pixels that the camera keeps."""
    sensor, (width, height) = spec.sensor, spec.resolution_px
    lenses = [lens for lens in sensor.optics if spec.lens in (None, lens.name)]
    if not lenses:
        known = suggestion(str(spec.lens), [lens.name for lens in sensor.optics])
        raise ValueError(f"{sensor.name} has no lens '{spec.lens}'. {known.rstrip('.')}")
    if spec.fov_deg is None:
        left, top, right, bottom = np.multiply(spec.crop, sensor.native_px * 2).tolist()
        return lenses[0], (left, top, right - left, bottom - top)
    reach = [_widest(sensor, lens, width / height) for lens in lenses]
    fov_deg = spec.fov_deg or reach[0]
    if fov_deg > reach[-1] + 1e-6:
        raise ValueError(
            f"fov_deg = {fov_deg:g} is wider than the {math.floor(reach[-1] * 10) / 10} "
            f"that {sensor.name} gives at {width}x{height} with lens '{lenses[-1].name}'"
        )
    lens = next(lens for lens, most in zip(lenses, reach, strict=True) if most + 1e-6 >= fov_deg)
    native = _native(spec, lens)
    edge = native.project([math.tan(math.radians(fov_deg / 2)), 0.0, 1.0])
    across = 2 * float(edge[0] - native.centre_px[0])
    down = across * height / width
    return lens, (
        (sensor.native_px[0] - across) / 2,
        (sensor.native_px[1] - down) / 2,
        across,
        down,
    )


def as_rig(design: Layout | Rig) -> Rig:
    return design if isinstance(design, Rig) else assemble(design)
