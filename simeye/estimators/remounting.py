"""Images as a camera would see them if it were mounted a little differently, for training on."""

from collections.abc import Callable

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import groups_of
from simeye.estimators.cameras import Camera, Cameras

# Standard deviations, as shares of the image's side. Two degrees are 0.04 of a 45 degree view.
SHIFT, STRETCH = 0.04, 0.03
COARSE_STRENGTH = 0.6  # an image of a few pixels interpolates badly, so it is moved less
COPIES = 4  # of each person of a population; eight did no better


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


def copies(
    describe: Callable[[Array], Array],
    cameras: Cameras,
    pixels: Array,
    labels: Array,
    people: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """The population's rows, described and labelled, and then those of each copy of it.

    The error falls with the number of people. A mirror image is one more, and so is the same face
    through a unit that is mounted differently.
    """
    everyone, mirroring = groups_of(people), cameras.mirroring()
    described = np.empty((COPIES, len(pixels), describe(pixels[:1]).shape[1]), np.float32)
    gaze = np.tile(labels, (COPIES, 1, 1))
    for number in range(COPIES):
        mirrored = mirroring is not None and number % 2 == 1
        if mirrored:
            gaze[number, :, 0] = 2 * labels[:, 0].mean() - labels[:, 0]
        moves = [
            (c, *remountings(c, len(everyone), 1 if c.is_convolved else COARSE_STRENGTH, rng))
            for c in (
                cameras.each if number > mirrored else ()
            )  # the first of each kind is as it is
        ]
        for person, rows in enumerate(everyone):
            own = pixels[rows][:, mirroring] if mirrored else pixels[rows]
            for camera, down, across in moves:
                images = own[:, camera.span].reshape(len(rows), *camera.size_px[::-1])
                own[:, camera.span] = (down[person] @ images @ across[person]).reshape(
                    len(rows), -1
                )
            described[number, rows] = describe(own)
    return described.reshape(COPIES * len(pixels), -1), gaze.reshape(-1, 2)
