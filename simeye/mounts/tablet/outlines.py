"""A tablet as it is drawn."""

import math
from functools import lru_cache

import numpy as np
import trimesh

from simeye.design import geometry
from simeye.design.tablet import VIEWING_DISTANCE_MM, Tablet
from simeye.mounts.drawing import FRONT, SIDE, Board, Shape, Staging, silhouette
from simeye.mounts.tablet import postures
from simeye.render.portrait import Solid, Viewpoint

THICKNESS_MM, RECESS_MM = 7.0, 0.3  # the body lies a little behind z = 0, so that parts show
LEAST_ROOM_MM = 140.0  # around a narrow phone, so that its cameras' cones are not cut off
SCREEN_RGB = (86, 180, 233)
SCREEN_AXES = "from the screen's centre: +x to the user's right, +y up, +z toward the user"
_FREE_UNITS = (74, 40)  # half of a board's width and height, within its labels


@lru_cache(maxsize=4)
def staging(tablet: Tablet) -> Staging:
    width, height = np.add(tablet.screen_mm, 2 * tablet.bezel_mm).tolist()
    body = trimesh.creation.box((width, height, THICKNESS_MM))
    body.apply_translation([0, 0, -THICKNESS_MM / 2 - RECESS_MM])
    screen = trimesh.creation.box((*tablet.screen_mm, RECESS_MM))
    screen.apply_translation([0, 0, -RECESS_MM / 2])
    still = np.zeros(1, int), np.zeros((1, 3)), np.random.default_rng(0)
    head_from_mount = postures.head_from_screen(*still, movement=0)[0]
    face = geometry.transformed(np.linalg.inv(head_from_mount), [0, -3, 10])
    yaw, pitch = geometry.yaw_pitch(tablet.on_bezel(0) - face).tolist()
    room = max(width, LEAST_ROOM_MM)
    return Staging(
        solids=(Solid("tablet", body), Solid("screen", screen, rgb=SCREEN_RGB)),
        head_from_mount=head_from_mount,
        gaze_deg=tuple(geometry.yaw_pitch(head_from_mount[:3, 3]).tolist()),
        viewpoints=(
            Viewpoint((0, 0, 0), (16, 8), 1.3 * max(width, height)),
            Viewpoint(tuple(face.tolist()), (yaw, pitch), 200.0),
        ),
        bounds_mm=((-0.6 * room, 0.6 * room), (-0.6 * height, 0.8 * height), (-20, 0.5 * room)),
        shows_face=False,
        cad_coordinates=SCREEN_AXES,
    )


@lru_cache(maxsize=4)
def board(tablet: Tablet) -> Board:
    body, screen = (solid.mesh for solid in staging(tablet).solids)
    x, y = body.bounds[1, :2].tolist()
    return Board(
        front=[Shape("frame", silhouette(body, FRONT)), Shape("screen", silhouette(screen, FRONT))],
        side=[Shape("frame", silhouette(body, SIDE))],
        mm_per_unit=math.ceil(2 * max(x / _FREE_UNITS[0], y / _FREE_UNITS[1])) / 2,
        height_units=(-48, 48),
        position_mm=((-x, x), (-y, y), (-5, 20)),
        aim_mm=((-1.5 * x, 1.5 * x), (-1.5 * y, 1.5 * y)),
        width_px=(160, 1920),
        usual_aim_mm=(0, 0, VIEWING_DISTANCE_MM),
        aim_follows=True,
        clear_view_deg=None,
        frames=(),
    )
