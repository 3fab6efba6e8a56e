"""How a mount is shown: in three dimensions, and flat on the designer's boards."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np
import trimesh

from simeye.arrays import Array
from simeye.design.files import Vector
from simeye.render.portrait import Solid, Viewpoint

Span: TypeAlias = tuple[float, float]
FRONT, SIDE = (0, 1), (2, 1)  # the axes that run across and up each drawing
SILHOUETTE_PX = 2000


@dataclass(frozen=True, eq=False)
class Staging:
    solids: tuple[Solid, ...]  # the mount itself, in its own frame
    head_from_mount: Array  # as it is usually worn or held
    gaze_deg: tuple[float, float]  # at the middle of the gaze range
    viewpoints: tuple[Viewpoint, ...]  # for a picture, side by side
    bounds_mm: tuple[Span, Span, Span]  # of an interactive model
    shows_face: bool  # whether the face is within them
    cad_coordinates: str  # in words: those of the files for a mechanical engineer


class Shape(NamedTuple):
    kind: str  # frame, screen, face, eye or iris
    loops: list[Array]  # each closed, (points, 2) in millimetres; one inside another is a hole


@dataclass(frozen=True, eq=False)
class Board:
    front: list[Shape]
    side: list[Shape]
    mm_per_unit: float  # a board is 164 units wide
    height_units: Span
    position_mm: tuple[Span, Span, Span]  # the usual ranges, for sliders
    aim_mm: tuple[Span, Span]
    width_px: tuple[int, int]
    usual_aim_mm: Vector  # of a part on the +x side
    aim_follows: bool  # whether that is measured from the part
    clear_view_deg: float | None  # around the usual aim, which parts must keep out of
    frames: tuple[str, ...]  # the shipped alternatives to its `frame` key


def circle(centre_mm: Span, radius_mm: float) -> Array:
    turn = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    return centre_mm + radius_mm * np.column_stack([np.cos(turn), np.sin(turn)])


@lru_cache(maxsize=16)
def silhouette(solid: trimesh.Trimesh, axes: tuple[int, int]) -> list[Array]:
    flat = solid.triangles[..., axes]
    half_span = float(np.abs(flat).max()) + 1
    mask = np.zeros((SILHOUETTE_PX, SILHOUETTE_PX), np.uint8)
    corners = (flat / half_span + 1) * SILHOUETTE_PX / 2
    for triangle in np.ascontiguousarray(np.rint(corners), np.int32):
        cv2.fillConvexPoly(mask, triangle, 1)
    return loops(mask, half_span)


def loops(mask: Array, half_span_mm: float) -> list[Array]:
    """The outlines in a square mask that is centred on the origin."""
    contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [
        (cv2.approxPolyDP(contour, 0.9, True).reshape(-1, 2) * 2 / len(mask) - 1) * half_span_mm
        for contour in contours
    ]


def svg_path(outlines: list[Array]) -> str:
    return "".join("M" + "L".join(f"{x:.2f},{y:.2f}" for x, y in loop) + "Z" for loop in outlines)
