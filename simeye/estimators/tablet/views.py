"""What the `screen` estimator sees of each eye: level, steady patches at several scales.

Lengths are in spacings, the distance between the eyes. The second eye is mirrored, so that the
two give the same features when the face is symmetric.
"""

from functools import cache

import cv2
import numpy as np

from simeye.arrays import Array
from simeye.estimators.tablet.features import MultilevelHog, standardised
from simeye.eye_finding.patches import band_pass, levelled, offset_px, resized

EYE_BELOW_BOX = 0.105  # the pupil is 2/3 down a box 0.67 spacings wide
# Widths, and sizes in pixels.
TIGHT, TIGHT_PX, SHADES_PX = 0.55, (100, 40), (35, 14)  # lid to lid and corner to corner
WIDE, WIDE_PX = 0.8, (60, 40)  # with the lid's crease
HALF_FACE, HALF_FACE_PX = 1.1, (48, 48)  # brow, temple and the bridge of the nose: the head's pose
TIGHT_SHIFT_PX, WIDE_SHIFT_PX = 4, 2
HOG_VALUES = 1260
# The length of each view's features, in order: gradients and shades of the tight patch, which is
# all that a cropped image has, then gradients of the wide patch and of the half face.
VIEW_VALUES = (HOG_VALUES, SHADES_PX[0] * SHADES_PX[1], HOG_VALUES, HOG_VALUES)

TEMPLATE_STEP, TEMPLATE_PX, REACH_PX = 0.0125, (48, 24), 6
MATCH_SHARPNESS, BOX_DOUBT_PX = 20, 4  # how the match is weighed against the cascades' own place
# An adult's eye over 63 mm between the pupils: 29 mm between corners, an 11.7 mm iris.
HALF_OPENING, IRIS_RADIUS, UPPER_ARCH, LOWER_ARCH, CORNER_DROP = 0.23, 0.093, 0.095, 0.045, 0.03
LASH_WIDTH, LASH_DARKNESS = 0.02, 0.7
_HOG = MultilevelHog()


def describe(frame: Array, pair: Array) -> Array:
    """uint8 (2, values)."""
    centres = pair[:, :2] + offset_px(pair, 0, EYE_BELOW_BOX)
    rows = []
    for centre, way in zip(centres, (1, -1), strict=True):
        half_face = centres.mean(axis=0) - offset_px(pair, way * HALF_FACE / 2, 0)
        tight = levelled(frame, pair, registered(frame, pair, centre), TIGHT, TIGHT_PX)
        wide = levelled(frame, pair, centre, WIDE, WIDE_PX)[:, ::way]
        face = levelled(frame, pair, half_face, HALF_FACE, HALF_FACE_PX)[:, ::way]
        rows.append(
            [describe_eye(tight, way < 0), _gradients(wide, WIDE_SHIFT_PX), _gradients(face, 0)]
        )
    return np.array([np.concatenate(row) for row in rows])


def describe_eye(image: Array, second: bool) -> Array:
    """The first two views, of a tight patch."""
    patch = resized(cv2.flip(image, 1) if second else image, TIGHT_PX)
    shades = standardised(_reflectance(resized(patch, SHADES_PX), 0.5, 3.5))
    return np.concatenate([_gradients(patch, TIGHT_SHIFT_PX), _bytes(128 + 32 * shades.ravel())])


def registered(frame: Array, pair: Array, centre: Array) -> Array:
    """The eye's centre, moved to where a drawn eye matches best.

    Averaging over the shifts gives a fraction of a pixel, and stays put where glare hides the eye.
    """
    size = (TEMPLATE_PX[0] + 2 * REACH_PX, TEMPLATE_PX[1] + 2 * REACH_PX)
    patch = _reflectance(levelled(frame, pair, centre, TEMPLATE_STEP * size[0], size), 1, 6)
    match = cv2.matchTemplate(patch, _template(), cv2.TM_CCOEFF_NORMED)
    shifts = np.arange(-REACH_PX, REACH_PX + 1)
    doubt = np.add.outer(shifts**2, shifts**2) / (2 * BOX_DOUBT_PX**2)
    belief = np.exp(MATCH_SHARPNESS * match - doubt)
    across, down = (TEMPLATE_STEP * belief.sum(axis) @ shifts / belief.sum() for axis in (0, 1))
    return centre + offset_px(pair, across, down)


@cache
def _template() -> Array:
    """A dark iris between two parabolic lids, under a line of lashes."""
    x, y = np.meshgrid(*((np.arange(n) - (n - 1) / 2) * TEMPLATE_STEP for n in TEMPLATE_PX))
    arch = np.maximum(1 - (x / HALF_OPENING) ** 2, 0)
    upper, lower = CORNER_DROP - UPPER_ARCH * arch, CORNER_DROP + LOWER_ARCH * arch
    iris = (y > upper) & (y < lower) & (np.hypot(x, y) < IRIS_RADIUS)
    lashes = np.exp(-(((y - upper) / LASH_WIDTH) ** 2)) * (arch > 0)
    return band_pass(-(iris + LASH_DARKNESS * lashes), 1.5, 6)


def _reflectance(patch: Array, fine_px: float, coarse_px: float) -> Array:
    """In logarithms, light that varies slowly over the face is a term that can be filtered out."""
    return band_pass(np.log(patch + np.float32(8)), fine_px, coarse_px)


def _gradients(patch: Array, shift_px: int) -> Array:
    """Multilevel HoG, averaged over nine shifts so that an edge crosses between cells smoothly.

    The square root keeps one strong edge, such as a spectacle's rim, from ruling a block.
    """
    height, width = patch.shape
    padded = cv2.copyMakeBorder(patch, *[shift_px] * 4, cv2.BORDER_REPLICATE)
    starts = {0, shift_px, 2 * shift_px}
    shifted = np.array([padded[y : y + height, x : x + width] for y in starts for x in starts])
    return _bytes(255 * np.sqrt(_HOG.transform(shifted).mean(axis=0)))


def _bytes(values: Array) -> Array:
    return np.rint(values).clip(0, 255).astype(np.uint8)
