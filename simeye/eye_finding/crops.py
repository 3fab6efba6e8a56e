"""The paper's eye crops and eye-position features."""

import cv2
import numpy as np

from simeye.arrays import Array
from simeye.eye_finding.patches import resized

BOX_PX = 100
EYE_ROWS = slice(52, 82)  # 15 either side of the pupil, which is two thirds down the box
CROP_PX = (BOX_PX, EYE_ROWS.stop - EYE_ROWS.start)
POSITION_FEATURES = 10
LOG_SIGMA_PX = 1.5


def eye_crops(frame: Array, pair: Array) -> Array:
    """(2, 30, 100) uint8."""
    boxes = (cv2.getRectSubPix(frame, (round(side),) * 2, (x, y)) for x, y, side in pair.tolist())
    return np.array([resized(box, (BOX_PX, BOX_PX))[EYE_ROWS] for box in boxes])


def position_features(pair: Array, frame_width_px: int) -> Array:
    """Each eye's x and y, each box's width and height, and the eyes' difference in x and y.

    They are shares of the frame's width, so that a model survives a change of resolution.
    """
    centres, sides = pair[:, :2], pair[:, 2]
    return np.r_[centres.ravel(), sides.repeat(2), centres[1] - centres[0]] / frame_width_px


def laplacian_of_gaussian(crop: Array) -> Array:
    return cv2.Laplacian(cv2.GaussianBlur(crop.astype(np.float32), (0, 0), LOG_SIGMA_PX), -1)
