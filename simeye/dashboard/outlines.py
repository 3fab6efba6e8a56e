"""The frame and the face as flat outlines in millimetres, to place cameras on."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from simeye.arrays import Array
from simeye.design import geometry, mount
from simeye.design.frame import Frame
from simeye.eye import mesh
from simeye.eye.states import posed
from simeye.eye.wearers import NOMINAL

FRONT, SIDE = (0, 1), (2, 1)  # the axes of the head frame that run across and up each drawing
HALF_SPAN_MM, FRAME_PX_PER_MM, FACE_PX_PER_MM = 100, 10, 3
STAND_OFF_MM = 0.4  # of a snapped part, from the frame's surface toward the eye


@dataclass(frozen=True, eq=False)
class Outlines:
    """Each is a list of closed loops (points, 2); a loop inside another is a hole."""

    frame_front: list[Array]
    frame_side: list[Array]
    eyes_front: list[Array]
    face_side: list[Array]  # cut through the pupil
    seats_mm: Array  # (n, 3): places on the frame that face the left eye


@lru_cache(maxsize=4)
def outlines(frame: Frame) -> Outlines:
    lids = mesh.lid_margins(NOMINAL.left, posed(NOMINAL).lids_mm[0, 0], 48)[0][:, :2]
    opening = np.add(lids, [NOMINAL.half_ipd_mm, 0])
    points = mount.sites(frame).points_mm
    return Outlines(
        silhouette(frame, FRONT),
        silhouette(frame, SIDE),
        [opening, opening * geometry.MIRROR[:2]],
        _face_section(),
        points - STAND_OFF_MM * geometry.unit(points - geometry.nominal_pupil(1)),
    )


@lru_cache(maxsize=8)
def silhouette(frame: Frame, axes: tuple[int, int] = FRONT) -> list[Array]:
    corners = (mount.solid(frame).triangles[..., axes] + HALF_SPAN_MM) * FRAME_PX_PER_MM
    mask = np.zeros((2 * HALF_SPAN_MM * FRAME_PX_PER_MM,) * 2, np.uint8)
    for triangle in np.ascontiguousarray(np.rint(corners), np.int32):
        cv2.fillConvexPoly(mask, triangle, 1)
    return _loops(mask, FRAME_PX_PER_MM)


def svg_path(loops: list[Array]) -> str:
    return "".join("M" + "L".join(f"{x:.2f},{y:.2f}" for x, y in loop) + "Z" for loop in loops)


def _face_section() -> list[Array]:
    steps = np.arange(2 * HALF_SPAN_MM * FACE_PX_PER_MM) / FACE_PX_PER_MM - HALF_SPAN_MM
    z, y = np.meshgrid(steps, steps)
    near = (abs(y) < 50) & (abs(z) < 40)
    points = np.column_stack([np.full(near.sum(), geometry.NOMINAL_HALF_IPD_MM), y[near], z[near]])
    inside = np.zeros(near.shape, np.uint8)
    inside[near] = mesh.clearance_mm(NOMINAL, points) < 0
    return _loops(inside, FACE_PX_PER_MM)


def _loops(mask: Array, px_per_mm: int) -> list[Array]:
    contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [
        cv2.approxPolyDP(contour, 0.9, True).reshape(-1, 2) / px_per_mm - HALF_SPAN_MM
        for contour in contours
    ]
