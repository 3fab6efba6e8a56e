"""The scene cameras' lenses: from a recording's own file, or else the makers' nominal figures."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from simeye.arrays import Array
from simeye.design import geometry
from simeye.design.intrinsics import Intrinsics
from simeye.sources.scene import Lens


@dataclass(frozen=True, eq=False)
class Fisheye:
    """OpenCV's fisheye model, which `Intrinsics` does not hold."""

    matrix: Array
    distortion: Array

    def unproject(self, pixels: Array) -> Array:
        """NaN where the model has no solution."""
        rays = np.full((len(pixels), 3), np.nan)
        known = np.flatnonzero(~np.isnan(pixels).any(axis=1))
        if len(known):
            points = pixels[known, None].astype(float)
            plane = cv2.fisheye.undistortPoints(points, self.matrix, self.distortion).reshape(-1, 2)
            plane[np.abs(plane) > 1e5] = np.nan  # OpenCV's mark of failure
            rays[known] = geometry.unit(np.column_stack([plane, np.ones(len(plane))]))
        return rays


def radial(size_px: tuple[int, int], matrix: ArrayLike, distortion: ArrayLike) -> Intrinsics:
    (fx, _, cx), (_, fy, cy), _ = np.reshape(matrix, (3, 3)).tolist()
    return Intrinsics(size_px, (fx, fy), (cx, cy), (*np.ravel(distortion).tolist(), *[0.0] * 8)[:8])


# fmt: off
# By picture size, which tells the devices apart. From Pupil's camera_models.py.
NOMINAL: dict[tuple[int, ...], Lens] = {
    (640, 480): Intrinsics(
        (640, 480), (395.6066, 395.5698), (316.7221, 259.2066),
        (-0.243049, 0.162350, 0.000163, 0.000083, 0.017860, 0.196928, 0.005777, 0.098923),
    ),
    (1280, 720): Intrinsics(
        (1280, 720), (794.3311, 793.5290), (633.0104, 397.3693),
        (-0.375863, 0.164333, 0.000122, 0.000134, 0.033437, 0.082352, -0.082258, 0.144634),
    ),
    (1920, 1080): Fisheye(
        np.array([[793.8053, 0, 953.2237], [0, 792.3104, 572.5037], [0, 0, 1]]),
        np.array([-0.136485, -0.003379, -0.002344, 0.001926]),
    ),
    (1088, 1080): Intrinsics(
        (1088, 1080), (766.2927, 766.3976), (543.6272, 566.0580),
        (-0.123907, 0.099830, 0.001385, -0.000365, 0.020072, 0.205217, 0.009921, 0.066319),
    ),
    (1600, 1200): Intrinsics(
        (1600, 1200), (892.1746, 891.4721), (829.7903, 606.9966),
        (-0.131991, 0.110641, 0.000104, -0.000195, -0.002838, 0.171258, 0.051676, 0.021300),
    ),
}
# fmt: on
