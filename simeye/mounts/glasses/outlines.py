"""The frame and the face as flat outlines in millimetres, to place cameras on."""

from functools import lru_cache

import numpy as np

from simeye.arrays import Array
from simeye.design import frame_mesh, geometry
from simeye.design.frame import Frame
from simeye.eye import mesh
from simeye.eye.states import posed
from simeye.eye.wearers import NOMINAL
from simeye.mounts.drawing import FRONT, SIDE, Board, Shape, circle, loops, silhouette
from simeye.mounts.glasses.fit import CLEAR_VIEW_DEG

HALF_SPAN_MM, FACE_PX_PER_MM = 100, 3
IRIS_MM, PUPIL_MM, GLOBE_MM = 5.9, 2.0, 12.0  # radii, as drawn


@lru_cache(maxsize=4)
def board(frame: Frame) -> Board:
    lids = mesh.lid_margins(NOMINAL.left, posed(NOMINAL).lids_mm[0, 0], 48)[0][:, :2]
    opening = np.add(lids, [geometry.NOMINAL_HALF_IPD_MM, 0])
    centres = [(side * geometry.NOMINAL_HALF_IPD_MM, 0.0) for side in (1, -1)]
    solid = frame_mesh.solid(frame)
    return Board(
        front=[
            Shape("eye", [opening, opening * geometry.MIRROR[:2]]),
            Shape("iris", [circle(centre, IRIS_MM) for centre in centres]),
            Shape("frame", [circle(centre, PUPIL_MM) for centre in centres]),
            Shape("frame", silhouette(solid, FRONT)),
        ],
        side=[
            Shape("face", _face_section()),
            Shape("eye", [circle((0, 0), GLOBE_MM)]),
            Shape("frame", silhouette(solid, SIDE)),
        ],
        mm_per_unit=1,
        height_units=(-38, 30),
        position_mm=((-80, 80), (-35, 30), (5, 50)),
        aim_mm=((-55, 55), (-20, 20)),
        width_px=(1, 64),
        usual_aim_mm=geometry.NOMINAL_PUPIL_MM,
        aim_follows=False,
        clear_view_deg=CLEAR_VIEW_DEG,
        frames=tuple(Frame.names()),
    )


def _face_section() -> list[Array]:
    """Cut through the pupil."""
    steps = np.arange(2 * HALF_SPAN_MM * FACE_PX_PER_MM) / FACE_PX_PER_MM - HALF_SPAN_MM
    z, y = np.meshgrid(steps, steps)
    near = (abs(y) < 50) & (abs(z) < 40)
    points = np.column_stack([np.full(near.sum(), geometry.NOMINAL_HALF_IPD_MM), y[near], z[near]])
    inside = np.zeros(near.shape, np.uint8)
    inside[near] = mesh.clearance_mm(NOMINAL, points) < 0
    return loops(inside, HALF_SPAN_MM)
