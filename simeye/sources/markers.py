"""Finding a gaze target in a scene camera's picture: Pupil's concentric marker, or ArUco."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from simeye.arrays import Array

ARUCO_ID = 0  # of DICT_4X4_50
MIN_DIAMETER_PX = 12
MIN_CONTRAST = 25  # of 255, between the marker's black and its white
# Marker v0.4 has edges at 0.32, 0.63 and 1 of its outer radius. These lie inside its dot, its
# white ring, its black ring and the paper around it. The stop marker is the inverse, and fails.
_RADII = np.array([0.17, 0.48, 0.82, 1.2])
_IS_WHITE = np.array([False, True, False, True])
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False) + 0.13
_PROBES = _RADII[:, None, None] * np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
NOT_FOUND = np.full(2, np.nan)


def find_marker(image: Array) -> Array:
    """The centre (x, y) in an 8-bit grey picture; NaN if there is no marker, or more than one."""
    centres = concentric_centres(image) or aruco_centres(image)
    return centres[0] if len(centres) == 1 else NOT_FOUND


def concentric_centres(image: Array) -> list[Array]:
    block = max(image.shape) // 24 | 1
    dark = cv2.adaptiveThreshold(
        cv2.blur(image, (3, 3)),
        255,
        cv2.ADAPTIVE_THRESH_MEAN_C,
        cv2.THRESH_BINARY_INV,
        max(block, 15),
        8,
    )
    contours, links = cv2.findContours(dark, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    centres: list[Array] = []
    for index in np.flatnonzero(links.reshape(-1, 4)[:, 2] >= 0) if contours else ():
        outline = contours[index]  # of something dark with a hole in it
        if len(outline) < 2 * MIN_DIAMETER_PX:
            continue
        centre, axes, angle = cv2.fitEllipse(outline)
        area = np.pi / 4 * axes[0] * axes[1]
        elliptic = abs(cv2.contourArea(outline) - area) < 0.08 * area
        if elliptic and min(axes) > 0.35 * max(axes) and _has_rings(image, centre, axes, angle):
            centres.append(np.array(centre))
    return centres


def _has_rings(image: Array, centre: Any, axes: Any, angle_deg: float) -> bool:
    cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    points = (_PROBES * np.divide(axes, 2) @ [[cos, sin], [-sin, cos]] + centre).astype(np.float32)
    levels = cv2.remap(image, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    usual = np.median(levels, axis=1)
    black, white = usual[~_IS_WHITE].max(), usual[_IS_WHITE].min()
    agreeing = ((levels > (black + white) / 2) == _IS_WHITE[:, None]).mean(axis=1)
    return bool(white - black >= MIN_CONTRAST and agreeing[0] > 0.6 and agreeing[1:].min() > 0.9)


def aruco_centres(image: Array) -> list[Array]:
    corners, ids, _ = _aruco_detector().detectMarkers(image)
    centres = []
    for index in np.flatnonzero(np.ravel(ids) == ARUCO_ID):
        # Under perspective the centre is where the diagonals cross, not the corners' mean.
        a, b, c, d = np.column_stack([corners[index].reshape(4, 2), np.ones(4)])
        crossing = np.cross(np.cross(a, c), np.cross(b, d))
        centres.append(crossing[:2] / crossing[2])
    return centres


@cache
def _aruco_detector() -> Any:
    parameters = cv2.aruco.DetectorParameters()
    parameters.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    dictionary = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    return cv2.aruco.ArucoDetector(dictionary, parameters)
