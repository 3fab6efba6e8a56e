"""Images as a camera would see them if it were mounted a little differently, for training on."""

import numpy as np

from simeye.arrays import Array
from simeye.estimators.cameras import Camera

# Standard deviations, as shares of the image's side. Two degrees are 0.04 of a 45 degree view.
SHIFT, STRETCH = 0.04, 0.03


def resampling(side_px: int, count: int, strength: float, rng: np.random.Generator) -> Array:
    """(count, side, side): matrices that shift and stretch one axis, by cubic interpolation."""
    shift, stretch = strength * np.clip(rng.normal(size=(2, count, 1)), -2, 2)
    centred = np.arange(side_px) - (side_px - 1) / 2
    places = centred * (1 + STRETCH * stretch) + SHIFT * side_px * shift
    apart = np.abs(places.clip(centred[0], centred[-1])[..., None] - centred)
    near, far = (1.5 * apart - 2.5) * apart**2 + 1, -0.5 * (apart - 1) * (apart - 2) ** 2
    weights = np.where(apart < 1, near, np.where(apart < 2, far, 0))  # Keys 1981
    return (weights / weights.sum(axis=2, keepdims=True)).astype(np.float32)


def remountings(
    camera: Camera, count: int, strength: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """`count` pairs of matrices, to multiply an image by from the left and from the right."""
    across, down = (resampling(side, count, strength, rng) for side in camera.size_px)
    return down, np.ascontiguousarray(across.swapaxes(1, 2))
