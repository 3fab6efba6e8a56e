"""What is fixed for one camera, whoever wears it: its rays, its lights and the frame in the way."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simeye.arrays import Array, singles
from simeye.design import geometry
from simeye.design.frame import Frame
from simeye.design.intrinsics import Intrinsics
from simeye.design.rig import PlacedCamera, PlacedLight, Rig
from simeye.eye.states import States
from simeye.render import obstacles
from simeye.render.block import BLOCK

STUDY_SAMPLES, SCREENING_SAMPLES = 40, 22  # across a view of a few pixels
DETAIL_FROM_SAMPLES = 96
COLOUR_NM = (610.0, 540.0, 460.0)
LENS_TRANSMITTANCE = {"none": 1.0, "coated": 0.96, "uncoated": 0.92}


@dataclass(frozen=True)
class Quality:
    samples_per_pixel: int  # along each side
    tolerance_mm: float  # of the march to the skin
    detail: bool  # textures and single lashes; without it they are averaged
    rough: bool = False  # a few thick strands stand for all the lashes

    @classmethod
    def for_camera(cls, camera: PlacedCamera) -> "Quality":
        """Enough samples that a finer render differs by about half of one of 255 levels."""
        side = min(camera.intrinsics.size_px)
        samples = max(_samples(camera, STUDY_SAMPLES), 3 if side < DETAIL_FROM_SAMPLES else 1)
        detail = side * samples >= DETAIL_FROM_SAMPLES and side >= 32
        return cls(samples, 0.02 if detail else 0.35, detail)

    @classmethod
    def for_screening(cls, camera: PlacedCamera) -> "Quality":
        """A third of the samples, which is lost in the noise of slippage but not without it."""
        return cls(max(_samples(camera, SCREENING_SAMPLES), 2), 0.6, detail=False, rough=True)


def _samples(camera: PlacedCamera, across: int) -> int:
    """Per pixel, for this many across a view of up to 60 degrees, and more across a wider one."""
    wider = min(max(1.0, camera.intrinsics.fov_deg / 60), 2.0)
    return math.ceil(across * wider / min(camera.intrinsics.size_px) - 0.01)


@dataclass(frozen=True, eq=False)
class View:
    camera: PlacedCamera
    lights: tuple[PlacedLight, ...]
    frame: Frame | None  # None leaves the glasses out of the picture
    quality: Quality

    @classmethod
    def of(cls, rig: Rig, camera: PlacedCamera, quality: Quality | None = None) -> "View":
        return cls(camera, rig.lights_for(camera), rig.frame, quality or Quality.for_camera(camera))

    @cached_property
    def grid(self) -> Intrinsics:
        """The camera at the resolution of the samples."""
        width, height = self.camera.intrinsics.size_px
        factor = self.quality.samples_per_pixel
        return self.camera.intrinsics.resized((width * factor, height * factor))

    @cached_property
    def rays(self) -> Array:
        """(height, width, 3), in the camera's frame."""
        return self.grid.rays()

    @cached_property
    def solid_angles(self) -> Array:
        down, across = np.gradient(self.rays, axis=(0, 1))
        return np.linalg.norm(np.cross(across, down), axis=-1)

    @cached_property
    def ray_blocks(self) -> Array:
        """(block, 4, BLOCK): each ray and its angular width; the last block is padded."""
        table = np.dstack([self.rays, np.sqrt(self.solid_angles)]).reshape(-1, 4)
        padded = np.pad(table, [(0, -len(table) % BLOCK), (0, 0)], mode="edge")
        return np.ascontiguousarray(padded.reshape(-1, BLOCK, 4).swapaxes(1, 2), dtype=np.float32)

    @cached_property
    def projection(self) -> tuple[float, ...]:
        """What compiled code needs to project a point: see `projection.project`."""
        grid = self.grid
        return tuple(singles([*grid.focal_px, *grid.centre_px, *grid.distortion, grid.max_tangent]))

    @cached_property
    def wavelengths_nm(self) -> tuple[float, ...]:
        """One per channel. A mono camera sees at the mean wavelength of its lights."""
        if self.camera.spec.band == "colour":
            return COLOUR_NM
        if not self.lights:
            return (850.0 if self.camera.spec.band == "infrared" else 550.0,)
        weights = [light.intensity_mw_sr for light in self.lights]
        return (
            float(np.average([light.spec.wavelength_nm for light in self.lights], weights=weights)),
        )

    @property
    def longest_exposure_ms(self) -> float:
        """Automatic exposure ends with the shortest light pulse."""
        duty = min((light.spec.duty for light in self.lights), default=1.0)
        return min(self.camera.sensor.exposure_ms[1], duty * 1000 / self.camera.fps)

    @cached_property
    def pulse_shares(self) -> tuple[float, ...]:
        """How much of the exposure each light is on for."""
        exposure = self.camera.spec.exposure_ms or self.longest_exposure_ms
        return tuple(
            min(1.0, light.spec.duty * 1000 / self.camera.fps / exposure) for light in self.lights
        )

    @cached_property
    def light_shares(self) -> tuple[float, ...]:
        """How much of each light reaches the face during the exposure: it may cross a lens."""
        return tuple(
            share * self.transmittance(light.position_mm)
            for light, share in zip(self.lights, self.pulse_shares, strict=True)
        )

    def gains(self, states: States) -> Array:
        """(n, light) for this view's lights."""
        alike = states.light_gain.shape[1] == 1
        return states.light_gain[:, [0 if alike else light.number for light in self.lights]]

    def transmittance(self, position_mm: Array) -> float:
        if self.frame is None or not obstacles.is_outside_lens(self.frame, position_mm):
            return 1.0
        return LENS_TRANSMITTANCE[self.frame.lenses]

    @cached_property
    def obstacle(self) -> obstacles.Obstacle | None:
        if self.frame is None:
            return None
        return obstacles.in_view(self.frame, self.camera, self.grid)

    @cached_property
    def light_masks(self) -> obstacles.LightMasks:
        return obstacles.light_masks(self.frame, self.lights, self.camera)

    @property
    def sample_mm(self) -> float:
        """The width of a sample at the front of the eye."""
        return max(self.eye_distance_mm - 4, 4) / self.grid.focal_px[0]

    @property
    def eye_distance_mm(self) -> float:
        pupil = geometry.nominal_pupil(self.camera.side)
        return float(np.linalg.norm(self.camera.position_mm - pupil))
