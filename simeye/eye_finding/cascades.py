"""Shiqi Yu's eye cascades, and the paper's way of picking a pair from them. No face is needed.

Frames are grey uint8. Boxes and pairs are as in `patches`. A *window* is OpenCV's
(left, top, width, height).
"""

import threading
from itertools import product
from typing import TypeAlias

import cv2
import numpy as np

from simeye.arrays import Array
from simeye.eye_finding.patches import spacing_px

Sides: TypeAlias = tuple[float, float]  # the smallest and largest box to look for, in pixels
YU = ("righteye_2splits", "lefteye_2splits")  # a person's right eye is on the image's left
SCALE_STEP, NEIGHBOURS = 1.1, 3
SIDE_SHARES = (1 / 24, 1 / 4)  # of the frame's longer side: a face from about 15 to 80 cm
SPACING = (0.8, 2.2)  # between the boxes' centres, in box sides
MAX_SIZE_RATIO, MAX_TILT_DEG = 1.6, 25.0
NEARBY_SIDES, NEARBY_MARGIN = (0.75, 1.35), 0.85  # when following, in the last box's sides

_local = threading.local()  # a cascade keeps the image it works on, so threads cannot share one


def hits(name: str, image: Array, sides: Sides) -> Array:
    """Every window in which the cascade fires."""
    if not hasattr(_local, name):
        file = f"{cv2.data.haarcascades}haarcascade_{name}.xml"
        setattr(_local, name, cv2.CascadeClassifier(file))
    low, high = ((max(int(side), 1),) * 2 for side in sides)
    found = getattr(_local, name).detectMultiScale(image, SCALE_STEP, 0, minSize=low, maxSize=high)
    return np.array(found, int).reshape(-1, 4)


def whole_frame_sides(frame: Array) -> Sides:
    return SIDE_SHARES[0] * max(frame.shape), SIDE_SHARES[1] * max(frame.shape)


def boxes_of(windows: Array) -> Array:
    return np.column_stack([windows[:, :2] + (windows[:, 2:] - 1) / 2, windows[:, 2]])


def grouped(windows: Array, neighbours: int) -> tuple[Array, Array]:
    """OpenCV's own grouping: the boxes, and the number of windows behind each."""
    merged, votes = cv2.groupRectangles(sorted(windows.tolist()), neighbours, 0.2)
    return boxes_of(np.reshape(merged, (-1, 4))), np.ravel(votes)


def is_plausible(pair: Array) -> bool:
    """The size and symmetry checks: two like boxes, side by side and roughly level."""
    across, down = pair[1, :2] - pair[0, :2]
    sides = pair[:, 2]
    return bool(
        sides.max() <= MAX_SIZE_RATIO * sides.min()
        and SPACING[0] <= spacing_px(pair) / sides.mean() <= SPACING[1]
        and abs(np.degrees(np.arctan2(down, across))) <= MAX_TILT_DEG
    )


def find_pair(frame: Array) -> Array | None:
    """One box from each cascade over the whole frame: the best supported pair that passes."""
    return _best_pair([hits(name, frame, whole_frame_sides(frame)) for name in YU])


def follow_pair(frame: Array, near: Array) -> Array | None:
    """The same search, only around where each eye last was."""
    side, windows = near[:, 2].mean(), []
    for name, box in zip(YU, near, strict=True):
        left, top = np.maximum(box[:2] - NEARBY_MARGIN * side, 0).astype(int)
        right, bottom = (box[:2] + NEARBY_MARGIN * side + 1).astype(int)
        sides = (NEARBY_SIDES[0] * side, NEARBY_SIDES[1] * side)
        windows.append(hits(name, frame[top:bottom, left:right], sides) + np.r_[left, top, 0, 0])
    return _best_pair(windows)


def _best_pair(windows: list[Array]) -> Array | None:
    first, second = (zip(*grouped(each, NEIGHBOURS), strict=True) for each in windows)
    pairs = [(m + n, np.array([a, b])) for (a, m), (b, n) in product(first, second)]
    plausible = [entry for entry in pairs if is_plausible(entry[1])]
    return max(plausible, key=lambda entry: entry[0])[1] if plausible else None
