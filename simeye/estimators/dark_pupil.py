"""Dark-pupil detection: the darkest ellipse that has an edge most of the way round.

Thresholds propose outlines, and each is then fitted to the image's own gradient. Under visible
light, or with a light on the camera's axis, a pupil is not dark and will not be found.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from simeye.arrays import Array
from simeye.dataset.images import Images, grey

MIN_SIDE_PX, WORKING_SIDE_PX = 32, 256
LEVELS = (0.04, 0.08, 0.14, 0.22, 0.32, 0.45, 0.6)  # from the darkest value to the median
DIAMETER_SHARE = (0.03, 0.6)  # of the image's shorter side
MIN_ASPECT = 0.3  # a pupil seen from 75 degrees
MIN_FILL = 0.7  # of its ellipse, by a thresholded blob
MIN_CONTRAST = 0.1  # the step at the rim, as a share of the way from darkest to median
MAX_UNEVENNESS = 0.5  # of the inside, against that step; an iris has a pupil in it
MAX_SLOPE = 0.3  # further brightening beyond the rim, against that step: a shadow fades out
MIN_SURROUND = 0.12  # like MIN_CONTRAST, but nearly all the way round: a crease has dark ends
MIN_CONFIDENCE = 0.6
_TURN = np.linspace(0, 2 * np.pi, 40, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_TURN), np.sin(_TURN)])
_ACROSS_PX = np.linspace(-4, 4, 17)
_Ellipse = tuple[tuple[float, float], tuple[float, float], float]


@dataclass(frozen=True)
class Pupil:
    """An ellipse as OpenCV has it: pixel centres are whole numbers, and axes are full lengths."""

    centre_px: tuple[float, float]
    axes_px: tuple[float, float]
    angle_deg: float
    confidence: float  # the share of the rim that lies on an edge


def detect(image: Array) -> Pupil | None:
    """In one grey frame (height, width) of any type."""
    image = grey(image[None])[0]
    shrink = max(min(image.shape) / WORKING_SIDE_PX, 1)
    if shrink > 1:
        image = cv2.resize(image, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    image = cv2.GaussianBlur(image, (5, 5), 0.8)
    brush = np.ones((3, 3) if min(image.shape) < 128 else (5, 5), np.uint8)
    without_lashes = cv2.morphologyEx(image, cv2.MORPH_CLOSE, brush)
    darkest = float(without_lashes.min())
    span = float(np.median(image[::4, ::4])) - darkest
    found: list[tuple[float, Pupil]] = []
    for level in LEVELS if span > 0 else ():
        for guess in _outlines(without_lashes < darkest + level * span):
            # Round a pupil that is already found lies that pupil again, or its iris.
            apart = (math.dist(guess[0], pupil.centre_px) for _, pupil in found)
            if min(apart, default=np.inf) > max(guess[1]) / 2 and (fit := _fit(image, guess, span)):
                found.append(fit)
    if not found:
        return None
    best = max(found, key=lambda fit: fit[0])[1]
    x, y = ((value + 0.5) * shrink - 0.5 for value in best.centre_px)
    width, height = (value * shrink for value in best.axes_px)
    return Pupil((x, y), (width, height), best.angle_deg, best.confidence)


def pupil_centres(images: Images, count: int) -> Array:
    """Pixels (count, 2), NaN where there is no pupil. One batch of frames is held at a time."""
    centres = np.full((count, 2), np.nan)
    for positions, frames in images.batches(np.arange(count)):
        for position, frame in zip(positions, grey(frames), strict=True):
            if pupil := detect(frame):
                centres[position] = pupil.centre_px
    return centres


def _plausible(ellipse: _Ellipse, shape: tuple[int, ...]) -> bool:
    (x, y), axes, _ = ellipse
    low, high = (share * min(shape) for share in DIAMETER_SHARE)
    inside = 0 <= x < shape[1] and 0 <= y < shape[0]
    return inside and max(low, 4) <= max(axes) <= high and min(axes) >= MIN_ASPECT * max(axes)


def _outlines(dark: Array) -> Iterator[_Ellipse]:
    """Convex hulls bridge the bite that a glint takes out of the rim."""
    contours, _ = cv2.findContours(dark.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    for contour in contours:
        hull = cv2.convexHull(contour)
        if len(contour) >= 10 and len(hull) >= 6:
            ellipse = cv2.fitEllipseDirect(hull)
            area = np.pi / 4 * ellipse[1][0] * ellipse[1][1]
            if _plausible(ellipse, dark.shape) and cv2.contourArea(contour) > MIN_FILL * area:
                yield ellipse


def _axes(ellipse: _Ellipse) -> tuple[Array, Array]:
    """The half lengths, and the directions as rows."""
    cos, sin = np.cos(np.radians(ellipse[2])), np.sin(np.radians(ellipse[2]))
    return np.divide(ellipse[1], 2), np.array([[cos, sin], [-sin, cos]])


def _sample(image: Array, points: Array) -> Array:
    return cv2.remap(
        image, points.astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )


def _edges(image: Array, ellipse: _Ellipse) -> tuple[Array, Array]:
    """Near each point of the rim, where the image brightens outwards fastest, and by how much."""
    radii, directions = _axes(ellipse)
    rim = (_CIRCLE * radii) @ directions + ellipse[0]
    normals = (_CIRCLE / radii) @ directions
    normals *= min(radii.min() / 5, 1) / np.hypot(*normals.T)[:, None]
    profiles = _sample(image, rim[:, None] + normals[:, None] * _ACROSS_PX[:, None])
    rise = np.maximum(np.diff(profiles), 0)
    weights = np.maximum(rise - 0.6 * rise.max(axis=1, keepdims=True), 0) + 1e-9
    offsets = weights @ ((_ACROSS_PX[1:] + _ACROSS_PX[:-1]) / 2) / weights.sum(axis=1)
    return rim + normals * offsets[:, None], profiles[:, -2] - profiles[:, 1]


def _off_rim_px(points: Array, ellipse: _Ellipse) -> Array:
    radii, directions = _axes(ellipse)
    local = (points - ellipse[0]) @ directions.T
    return np.hypot(*local.T) * np.abs(1 - 1 / np.maximum(np.hypot(*(local / radii).T), 1e-6))


def _fit(image: Array, ellipse: _Ellipse, span: float) -> tuple[float, Pupil] | None:
    """The pupil near this outline, with a merit to rank it by."""
    for _ in range(2):
        points, steps = _edges(image, ellipse)
        step = float(np.sort(steps)[len(steps) // 2])
        if step < MIN_CONTRAST * span:
            return None
        # A much greater step is a glint or a lid, and a much smaller one is no edge at all.
        on_edge = kept = (steps > 0.35 * step) & (steps < 2.2 * step)
        tolerance = max(0.5, 0.025 * max(ellipse[1]))
        for slack in (2, 1, 1):
            if kept.mean() < MIN_CONFIDENCE:
                return None
            ellipse = cv2.fitEllipseDirect(points[kept].astype(np.float32))
            if not _plausible(ellipse, image.shape):
                return None
            kept = on_edge & (_off_rim_px(points, ellipse) < slack * tolerance)
    radii, directions = _axes(ellipse)
    reach = np.minimum(0.4 * radii, 3.0)
    sizes = np.array([0.15 * radii, 0.4 * radii, 0.65 * radii, radii + reach, radii + 2 * reach])
    rings = (sizes[:, None] * _CIRCLE) @ directions + ellipse[0]
    *inside, outside, beyond = _sample(image, rings)
    dark, usual = np.quantile(inside, [0.03, 0.65])
    confidence = float(kept.mean())
    if confidence < MIN_CONFIDENCE or usual - dark > MAX_UNEVENNESS * step:
        return None
    if np.quantile(beyond - outside, 0.3) > MAX_SLOPE * step:
        return None
    if np.quantile(outside, 0.1) - usual < MIN_SURROUND * span:
        return None
    merit = confidence**2 * step / (usual + step) * np.sqrt(radii.min())
    return float(merit), Pupil(*ellipse, confidence=confidence)
