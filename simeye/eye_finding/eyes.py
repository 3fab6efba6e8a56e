"""A surer and steadier eye finder on the same cascades: propose from afar, then look closely.

Frames are grey uint8, and boxes and pairs are as in `patches`. None means not found.
"""

from collections.abc import Callable
from itertools import permutations

import cv2
import numpy as np

from simeye.arrays import Array
from simeye.eye_finding.cascades import (
    YU,
    Sides,
    boxes_of,
    grouped,
    hits,
    is_plausible,
    whole_frame_sides,
)
from simeye.eye_finding.patches import band_pass, levelled, offset_px, resized, spacing_px

# Shameem Hameed's cascades cope better with thick frames and glare. Their boxes are centred on the
# eye, so they are enlarged and raised (by a share of the new side) to where Yu's would be.
RESERVES, RESERVE_GROWTH, RESERVE_RISE = ("eye_tree_eyeglasses", "eye"), 1.2, 0.15
SEARCH_PX = 640  # the longer side of the frame that proposals come from
MAX_CANDIDATES = 4
PARTNER_SPACINGS = (1.3, 1.7, 1.0)  # where to look beside a lone eye, in its box's sides

# A closer look is a levelled patch in which a typical box is 52 pixels wide, because OpenCV tries
# every position only where a window is at least twice the cascade's own 20 pixels.
LOOK_PX, LOOK_WIDTH, LOOK_SIDES = 92, 1.24, (40, 68)
# Windows that must fire in a closer look, on each eye and on the two together.
HITS_TO_PURSUE, HITS_TO_ACCEPT = (2, 12), (6, 30)
ENOUGH_HITS = 12  # with fewer on an eye, the reserves are asked as well
MIN_SYMMETRY = 0.35  # real pairs nearly always have more, and chance pairs in textures often less
SETTLED, MAX_LOOKS = 0.08, 3  # a look that moves a box further, in spacings, is taken again


def find_pair(frame: Array) -> Array | None:
    """Either cascade may propose either eye, and a lone eye proposes its partner.

    Nothing is accepted until the cascades have fired on both eyes in a closer look.
    """
    shrink = max(max(frame.shape) / SEARCH_PX, 1)
    height, width = np.ceil(np.divide(frame.shape, shrink)).astype(int)
    small = resized(frame, (width, height))
    sides = whole_frame_sides(small)
    windows = _yu_hits(small, sides)
    if (pair := _confirmed(frame, windows, shrink)) is not None:
        return pair
    # A cascade skips windows of low contrast, which a face against a bright wall is made of.
    clearer = cv2.createCLAHE(clipLimit=3.0).apply(small)
    more = [windows, _yu_hits(clearer, sides), _reserve_hits(clearer, sides)]
    return _confirmed(frame, np.vstack(more), shrink)


def follow_pair(frame: Array, near: Array) -> Array | None:
    """The eyes close to where they were last seen, in a few milliseconds."""
    for _ in range(MAX_LOOKS):
        look = _look(frame, near, HITS_TO_ACCEPT)
        if look is None:
            return None
        moved, near = np.abs(look[1] - near)[:, :2].max(), look[1]
        if moved < SETTLED * spacing_px(near):
            break
    return near if _symmetry(frame, near) >= MIN_SYMMETRY else None


def _yu_hits(image: Array, sides: Sides) -> Array:
    return np.vstack([hits(name, image, sides) for name in YU])


def _reserve_hits(image: Array, sides: Sides) -> Array:
    smaller = (sides[0] / RESERVE_GROWTH, sides[1] / RESERVE_GROWTH)
    x, y, side = boxes_of(np.vstack([hits(name, image, smaller) for name in RESERVES])).T
    side = side * RESERVE_GROWTH
    corner = np.column_stack([x, y - RESERVE_RISE * side]) - (side[:, None] - 1) / 2
    return np.column_stack([corner, side, side]).round().astype(int)


def _confirmed(frame: Array, windows: Array, shrink: float) -> Array | None:
    boxes, votes = grouped(windows, 1)
    boxes = shrink * boxes[np.argsort(-votes, kind="stable")[:MAX_CANDIDATES]]
    pairs = list(filter(is_plausible, map(np.array, permutations(boxes, 2))))
    partners = [
        np.array([box, box + np.array([way * spacing * box[2], 0, 0])])[::way]
        for box in boxes
        for spacing in PARTNER_SPACINGS
        for way in (1, -1)
    ]
    for guesses in (pairs, partners):
        looks = [look for guess in guesses if (look := _look(frame, guess, HITS_TO_PURSUE))]
        for _, pair in sorted(looks, key=lambda look: -look[0]):
            if (settled := follow_pair(frame, pair)) is not None:
                return settled
    return None


def _look(frame: Array, guess: Array, needed: tuple[int, int]) -> tuple[int, Array] | None:
    """The strength of the evidence, and each box as the mean of all the windows that fire on it.

    That mean is far steadier than one detection on the whole frame's coarse grid.
    """
    pair, counts = np.empty((2, 3)), []
    for eye, box in enumerate(guess):
        patch = levelled(frame, guess, box[:2], LOOK_WIDTH, (LOOK_PX, LOOK_PX))
        patch = cv2.normalize(patch, None, 0, 255, cv2.NORM_MINMAX)
        found = _both_ways(_yu_hits, patch)
        if len(found) < ENOUGH_HITS:
            found = np.vstack([found, _both_ways(_reserve_hits, patch)])
        if len(found) < needed[0]:
            return None
        across, down, side = found.mean(axis=0) * LOOK_WIDTH / LOOK_PX
        pair[eye] = *(box[:2] + offset_px(guess, across, down)), side * spacing_px(guess)
        counts.append(len(found))
    inside = ((pair[:, :2] >= 0) & (pair[:, :2] < frame.shape[::-1])).all()
    accepted = inside and sum(counts) >= needed[1] and is_plausible(pair)
    return (counts[0] * counts[1], pair) if accepted else None


def _both_ways(search: Callable[[Array, Sides], Array], patch: Array) -> Array:
    """Boxes about the patch's middle, found in it and in its mirror image, to favour no side."""
    middle = np.array([LOOK_PX - 1, LOOK_PX - 1, 0]) / 2
    plain, mirrored = (
        boxes_of(search(image, LOOK_SIDES)) - middle for image in (patch, cv2.flip(patch, 1))
    )
    return np.vstack([plain, mirrored * [-1, 1, 1]])


def _symmetry(frame: Array, pair: Array) -> float:
    """The correlation of one eye's surroundings with the other's mirror image, shading removed."""
    detail = band_pass(levelled(frame, pair, pair[:, :2].mean(axis=0), 1.8, (36, 20)), 0.8, 3)
    mirrored = cv2.flip(detail, 1)[2:-2, 2:16]
    return float(cv2.matchTemplate(detail[:, :18], mirrored, cv2.TM_CCOEFF_NORMED).max())
