"""OpenCV's camera model, and the distortion that a data sheet's field of view implies."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from simeye.arrays import Array
from simeye.design.geometry import unit

# atan(x) / x as the ratio of cubics in x^2 that OpenCV's rational model holds, fitted up to x = 9.
_ATAN_NUMERATOR = np.array([0.49107, 0.0284706, 0.000100563])
_ATAN_DENOMINATOR = np.array([0.821361, 0.111939, 0.00174841])
REMEMBERED_RAYS = 90_000  # every unit of a design has the same
_TANGENTS = np.tan(np.radians(np.linspace(0.0, 88.0, 1761)))


@dataclass(frozen=True)
class Intrinsics:
    """Pixel centres are whole numbers, and `distortion` is k1 k2 p1 p2 k3 k4 k5 k6."""

    size_px: tuple[int, int]
    focal_px: tuple[float, float]
    centre_px: tuple[float, float]
    distortion: tuple[float, ...] = (0.0,) * 8

    @property
    def matrix(self) -> Array:
        (fx, fy), (cx, cy) = self.focal_px, self.centre_px
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    def window(self, box_px: tuple[float, float, float, float], size_px: tuple[int, int]) -> Self:
        """The camera of the box (left, top, width, height), resampled to `size_px`."""
        scale = np.divide(size_px, box_px[2:])
        focal = np.multiply(self.focal_px, scale)
        centre = (np.add(self.centre_px, 0.5) - box_px[:2]) * scale - 0.5
        return replace(self, size_px=size_px, focal_px=tuple(focal), centre_px=tuple(centre))

    def resized(self, size_px: tuple[int, int]) -> Self:
        return self.window((0, 0, *self.size_px), size_px)

    def mirrored(self) -> Self:
        """The camera whose picture of a mirrored scene is this one's, reversed left to right."""
        k1, k2, p1, p2, *rest = self.distortion
        centre = (self.size_px[0] - 1 - self.centre_px[0], self.centre_px[1])
        return replace(self, centre_px=centre, distortion=(k1, k2, p1, -p2, *rest))

    def project(self, points: ArrayLike) -> Array:
        """Pixels (..., 2) of camera-frame points; NaN behind the camera or past the lens's reach."""
        array = np.asarray(points, dtype=float)
        plane = array[..., :2] / np.where(array[..., 2:] > 0, array[..., 2:], np.nan)
        radius = np.linalg.norm(plane, axis=-1, keepdims=True)
        radius = np.where(radius <= self.max_tangent, radius, np.nan)
        bent = plane * _radial_gain(self.distortion, radius) + self._tangential(plane)
        return bent * self.focal_px + self.centre_px

    def unproject(self, pixels: ArrayLike) -> Array:
        """Unit rays (..., 3) in the camera's frame."""
        bent = (np.asarray(pixels, dtype=float) - self.centre_px) / self.focal_px
        tangents, radii = self._radial_table()
        plane = np.zeros_like(bent)
        for _ in range(4 if any(self.distortion[2:4]) else 1):
            radial = bent - self._tangential(plane)
            radius = np.maximum(np.linalg.norm(radial, axis=-1, keepdims=True), 1e-12)
            plane = radial * np.interp(radius, radii, tangents) / radius
        return unit(np.concatenate([plane, np.ones_like(plane[..., :1])], axis=-1))

    def rays(self) -> Array:
        """The ray through each pixel's centre, (height, width, 3). It is not to be changed."""
        small = self.size_px[0] * self.size_px[1] <= REMEMBERED_RAYS
        return _remembered_rays(self) if small else _rays(self)

    @property
    def max_tangent(self) -> float:
        """Past this tangent of the field angle, the distortion polynomial folds back."""
        return float(self._radial_table()[0][-1])

    @property
    def fov_deg(self) -> float:
        width, height = self.size_px
        left, right = self.unproject([[-0.5, (height - 1) / 2], [width - 0.5, (height - 1) / 2]])
        return float(np.degrees(np.arccos(left @ right)))

    def _radial_table(self) -> tuple[Array, Array]:
        radii = _TANGENTS * _radial_gain(self.distortion, _TANGENTS)
        folds = np.flatnonzero(np.diff(radii) <= 0)
        end = folds[0] + 1 if len(folds) else len(radii)
        return _TANGENTS[:end], radii[:end]

    def _tangential(self, plane: Array) -> Array:
        p2_p1 = np.array(self.distortion[3:1:-1])
        along = (plane * p2_p1).sum(-1, keepdims=True)
        return 2 * plane * along + p2_p1 * (plane**2).sum(-1, keepdims=True)


def _radial_gain(distortion: tuple[float, ...], radius: Array) -> Array:
    k1, k2, _, _, k3, k4, k5, k6 = distortion
    square = radius**2
    return np.polyval([k3, k2, k1, 1], square) / np.polyval([k6, k5, k4, 1], square)


def barrel_distortion(half_angle_deg: float, image_radius: float) -> tuple[float, ...]:
    """Coefficients that land a field angle at `image_radius` (in focal lengths).

    The family is r = atan(c tan(angle)) / c, which runs from a pinhole (c = 0) past an
    equidistant fisheye (c = 1). Pincushion is not represented.
    """
    tangent = np.tan(np.radians(half_angle_deg))

    def coefficients(c: float) -> tuple[float, ...]:
        powers = c ** np.array([2, 4, 6])
        k1, k2, k3 = (_ATAN_NUMERATOR * powers).tolist()
        return (k1, k2, 0.0, 0.0, k3, *(_ATAN_DENOMINATOR * powers).tolist())

    strengths = np.linspace(1.6, 0.0, 161)
    radii = [tangent * _radial_gain(coefficients(c), tangent) for c in strengths]
    return coefficients(float(np.interp(image_radius, radii, strengths)))


def _rays(lens: Intrinsics) -> Array:
    return lens.unproject(np.stack(np.meshgrid(*map(np.arange, lens.size_px)), axis=-1))


_remembered_rays = lru_cache(maxsize=32)(_rays)
