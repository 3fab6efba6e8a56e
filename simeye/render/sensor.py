"""The sensor model: from radiance to the numbers that a camera gives out.

Each native pixel saturates, and has its own noise, before pixels are averaged into an output
pixel. Values are shares of the converter's range, black level included. A rolling shutter and
motion blur are not modelled.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from simeye.arrays import Array
from simeye.design.sensor import native_intrinsics
from simeye.eye.compiled import inline, kernel, single
from simeye.eye.vectors import larger, smaller
from simeye.render.renderer import Radiance
from simeye.render.view import View

JOULE_NM = 1.98645e-16  # Planck's constant times the speed of light
# Automatic exposure puts this quantile of the view at this share of the full well.
EXPOSURE_QUANTILE, EXPOSURE_LEVEL = 0.9, 0.6


@dataclass(frozen=True, eq=False)
class SensorModel:
    view: View
    exposure_ms: float

    @classmethod
    def exposed_for(cls, view: View, typical: Radiance) -> "SensorModel":
        """The camera's own exposure, or else the one that suits `typical` frames."""
        if view.camera.spec.exposure_ms is not None:
            return cls(view, view.camera.spec.exposure_ms)
        level = typical.image * cls(view, 1.0).response
        if view.camera.sensor.kind == "photodiode":
            level = level.mean(axis=(2, 3)) * 1.5  # headroom, since one pixel has no dark parts
        bright = max(float(np.quantile(level, EXPOSURE_QUANTILE)), 1e-9)
        shortest = view.camera.sensor.exposure_ms[0]
        return cls(view, max(min(EXPOSURE_LEVEL / bright, view.longest_exposure_ms), shortest))

    @cached_property
    def response(self) -> Array:
        """(channel, height, width): shares of the full well per W/m2/sr."""
        view, sensor, lens = self.view, self.view.camera.sensor, self.view.camera.lens
        cosine = view.rays[..., 2]
        if sensor.half_angle_deg is None:
            corner = math.cos(math.radians(lens.diagonal_fov_deg / 2))
            falloff = cosine ** (math.log(lens.corner_illumination) / math.log(corner))
            steradians = math.pi / (4 * lens.f_number**2) * falloff
        else:
            exponent = math.log(0.5) / math.log(math.cos(math.radians(sensor.half_angle_deg)))
            steradians = view.solid_angles * cosine.size * cosine**exponent
        wavelengths = np.array(view.wavelengths_nm)
        efficiency = sensor.efficiency_at(wavelengths)
        if len(wavelengths) > 1:  # white-balanced, with a third of the band in each filter
            efficiency = np.full(3, efficiency[1] * wavelengths[1] / 3) / wavelengths
        joules = (sensor.pixel_um * 1e-6) ** 2 * self.exposure_ms / 1000
        wells = joules * efficiency * wavelengths / JOULE_NM / sensor.full_well_e
        through_lens = view.transmittance(view.camera.position_mm)
        return (wells[:, None, None] * steradians * through_lens).astype(np.float32)

    @cached_property
    def blur_samples(self) -> float:
        """The standard deviation of the lens's spot at the eye, with defocus, in samples."""
        view, lens = self.view, self.view.camera.lens
        if view.camera.sensor.kind == "photodiode":
            return 0.0
        aperture_mm = lens.focal_length_mm / lens.f_number
        # A disc of diameter d spreads like a Gaussian of d / 4.
        defocus_rad = aperture_mm * abs(1 / lens.focus_mm - 1 / view.eye_distance_mm) / 4
        spot_rad = lens.blur_px / native_intrinsics(view.camera.sensor, lens).focal_px[0]
        return math.hypot(defocus_rad, spot_rad) * view.grid.focal_px[0]

    def collect(self, radiance: Radiance) -> tuple[Array, Array]:
        """Noise-free output pixels (n, channel, height, width) as shares of the full well.

        Also returns the part of each that is not saturated, which alone carries shot noise.
        """
        view, image = self.view, radiance.image
        # The tracer already blends edges over a sample, which is worth a spot of 0.3.
        blur = math.sqrt(max(self.blur_samples**2 - 0.3**2, 0))
        if blur > 0.3:
            planes = image.reshape(-1, *image.shape[2:])
            image = np.stack([cv2.GaussianBlur(p, (0, 0), blur) for p in planes]).reshape(
                image.shape
            )
        width, height = view.camera.intrinsics.size_px
        out = np.zeros((2, *image.shape[:2], height, width), np.float32)
        factor = view.quality.samples_per_pixel
        native_samples = factor / view.camera.native_per_pixel[0]
        # Photosites larger than a sample saturate as wholes, after the sum.
        ceiling = single(1.0 if native_samples < factor else 1e9)
        spot = single(math.hypot(self.blur_samples, 0.29 * min(native_samples, 1.0)))
        _collect(np.ascontiguousarray(image), radiance.glints, self.response, ceiling, spot, out)
        level = np.minimum(out[0], 1)
        return level, np.where(out[0] < 1, out[1], 0)

    def read(
        self, radiance: Radiance, device: np.random.Generator, shots: np.random.Generator | None
    ) -> Array:
        """(n, height, width[, colour]) float32. `device` draws this unit's fixed pattern.

        Without `shots` there is no noise of any kind.
        """
        sensor = self.view.camera.sensor
        level, unsaturated = self.collect(radiance)
        across, down = self.view.camera.native_per_pixel
        sites = max(across * down, 1.0)
        if shots is not None:
            well = sensor.full_well_e
            gain, offset = device.normal(size=(2, *level.shape[1:])).astype(np.float32) / math.sqrt(
                sites
            )
            step_e = well / sensor.full_scale_dn if sites >= 2 else 0.0  # or rounded below
            variance = unsaturated / well + (sensor.read_noise_e**2 + step_e**2 / 12) / well**2
            rows = shots.standard_normal((*level.shape[:3], 1), np.float32)
            level = (
                level
                + unsaturated * gain * sensor.prnu
                + offset * (sensor.dsnu_e / well)
                + np.sqrt(variance / sites) * shots.standard_normal(level.shape, np.float32)
                + rows * (sensor.row_noise_e / well / math.sqrt(max(down, 1.0)))
            )
            if sensor.hot_pixel_share:
                hot = device.binomial(round(sites), sensor.hot_pixel_share, level.shape[1:])
                level += (1 - level) * (hot / round(sites))
        top = 2**sensor.bit_depth - 1
        numbers = np.clip(sensor.black_level_dn + sensor.full_scale_dn * level, 0, top)
        if shots is not None and sites < 2:
            numbers = np.rint(numbers)
        pixels = np.moveaxis(numbers / top, 1, -1).astype(np.float32)
        return pixels[..., 0] if pixels.shape[-1] == 1 else pixels


@kernel
def _collect(
    image: Array, glints: Array, response: Array, ceiling: float, spot: float, out: Array
) -> None:
    frames, channels, height, width = image.shape
    factor = height // out.shape[3]
    share = 1.0 / np.float32(factor * factor)
    level = np.empty((height, width), np.float32)
    sums = np.empty((2, width), np.float32)
    for frame in range(frames):
        for channel in range(channels):
            flat, source, gain = (
                level.ravel(),
                image[frame, channel].ravel(),
                response[channel].ravel(),
            )
            for i in range(len(flat)):
                flat[i] = source[i] * gain[i]
            for glint in glints[frame]:
                _add_glint(level, response[channel], glint, ceiling, spot)
            for row in range(height // factor):
                sums[:] = 0.0
                total, noisy = sums[0], sums[1]
                for line in level[row * factor : (row + 1) * factor]:
                    for i in range(width):
                        total[i] += smaller(line[i], ceiling)
                        noisy[i] += line[i] if line[i] < ceiling else 0.0
                for column in range(width // factor):
                    a = c = 0.0
                    for i in range(column * factor, (column + 1) * factor):
                        a, c = a + total[np.uint32(i)], c + noisy[np.uint32(i)]
                    out[0, frame, channel, row, column] = a * share
                    out[1, frame, channel, row, column] = c * share


@inline
def _add_glint(level: Array, response: Array, glint: Array, ceiling: float, spot: float) -> None:
    height, width = level.shape
    x, y = glint[0], glint[1]
    if glint[2] <= 0.0 or x < -4.0 or y < -4.0 or x > width + 3 or y > height + 3:
        return
    nearest = min(max(int(y + 0.5), 0), height - 1), min(max(int(x + 0.5), 0), width - 1)
    flux = glint[2] * response[nearest]
    variance = spot * spot + 0.25 * glint[3] * glint[3]
    area = 6.2832 * variance
    if variance < 0.36:
        # The spot is smaller than a sample: keep only the part of it below the ceiling.
        headroom = larger(ceiling - level[nearest], 1e-6) * area
        flux = flux if flux < headroom else headroom * (1.0 + np.log(flux / headroom))
        variance, area = 0.36, 2.262
    radius = int(4.5 * np.sqrt(variance)) if flux > area else int(0.6 + 2.5 * np.sqrt(variance))
    centre_row, centre_column = int(np.floor(y + 0.5)), int(np.floor(x + 0.5))
    for row in range(max(centre_row - radius, 0), min(centre_row + radius + 1, height)):
        for column in range(max(centre_column - radius, 0), min(centre_column + radius + 1, width)):
            dx, dy = np.float32(column) - x, np.float32(row) - y
            level[row, column] += flux / area * np.exp(-0.5 * (dx * dx + dy * dy) / variance)
