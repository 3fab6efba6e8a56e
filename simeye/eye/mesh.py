"""The eye region as trimesh meshes, sampled from the anatomy that the ray tracer evaluates."""

from functools import lru_cache

import numpy as np
import trimesh

from simeye.arrays import Array, singles
from simeye.design.frame_mesh import ring_faces
from simeye.eye import anatomy, lashes, lid_opening, skin_surface
from simeye.eye.anatomy import Face, Lids
from simeye.eye.compiled import kernel
from simeye.eye.vectors import along, normalised, scale, sub, vec
from simeye.eye.wearers import Eye, Wearer

# The skin is found along rays toward a point deep in the head, through a plane in front of it.
_HUB_Y_MM, _HUB_Z_MM, _PLANE_Z_MM = -15.0, -60.0, 10.0
_OUTER_MM, _TOP_MM, _BOTTOM_MM = 105.0, 46.0, -52.0  # the patch's bounds on that plane


def clearance_mm(wearer: Wearer, points_mm: Array) -> Array:
    """Roughly how far head-frame points are from the skin; negative inside the head."""
    in_socket = singles(points_mm - [wearer.half_ipd_mm, 0, 0])
    return _distances(wearer.left.face, wearer.right.face, in_socket)


@lru_cache(maxsize=32)
def closed_skin(eye: Eye, rings: int, around: int) -> trimesh.Trimesh:
    """The face with its eyes shut, in this eye's socket frame and mirrored past the nose."""
    turn = np.linspace(0, 2 * np.pi, around, endpoint=False)
    centre = np.stack([1e-3 * np.cos(turn), 1e-3 * np.sin(turn), np.full(around, _PLANE_Z_MM)], -1)
    half = _rings_to_mesh(_patch(eye.face, centre, rings, 2.6))
    across_nose = np.diag([-1.0, 1, 1, 1])
    across_nose[0, 3] = -2 * eye.face.half_ipd
    return half + half.copy().apply_transform(across_nose)


def open_skin(eye: Eye, lids: Lids, rings: int, around: int) -> trimesh.Trimesh:
    """This eye's half of the face with its lids open. The innermost ring lies on the eye."""
    outer, inner = lid_margins(eye, lids, around)
    return _rings_to_mesh(np.concatenate([inner[None], _patch(eye.face, outer, rings, 3.2)]))


def lid_margins(eye: Eye, lids: Lids | Array, points: int) -> tuple[Array, Array]:
    """The margins' outer and inner edges (..., points, 3): from the outer corner, over the top."""
    turn = np.linspace(0, 2 * np.pi, points, endpoint=False)
    many = np.asarray(lids, np.float32).reshape(-1, 2)
    edges = _margins(eye.face, eye.eyeball.radius, many, singles([np.cos(turn), np.sin(turn)]))
    outer, inner = edges.reshape(2, *np.shape(lids)[:-1], points, 3).astype(float)
    return outer, inner


@lru_cache(maxsize=32)
def eyeball(eye: Eye, rings: int = 28, around: int = 48) -> trimesh.Trimesh:
    """Globe and cornea in the eye's own frame, with a ring of vertices on the limbus."""
    ball = eye.eyeball
    on_cornea = np.linspace(1e-3, np.arcsin(ball.limbus_radius / ball.cornea_radius), rings // 2)
    on_globe = np.linspace(np.arcsin(ball.limbus_radius / ball.radius), 2.3, rings // 2 + 1)[1:]
    radius = np.r_[ball.cornea_radius * np.sin(on_cornea), ball.radius * np.sin(on_globe)][:, None]
    z = np.r_[
        ball.cornea_offset + ball.cornea_radius * np.cos(on_cornea), ball.radius * np.cos(on_globe)
    ]
    turn = np.linspace(0, 2 * np.pi, around, endpoint=False)
    return _rings_to_mesh(
        np.stack(np.broadcast_arrays(radius * np.cos(turn), radius * np.sin(turn), z[:, None]), -1)
    )


def caruncle(eye: Eye) -> trimesh.Trimesh:
    ball = trimesh.creation.icosphere(2, eye.face.lid_radius - anatomy.CARUNCLE_RECESS_MM)
    return ball.apply_translation(anatomy.CARUNCLE_CENTRE_MM)


def lash_strands(eye: Eye, lids: Lids) -> trimesh.Trimesh:
    """Each lash as a tapering three-sided tube."""
    table = lashes.strands(eye, 6)
    strands, points = table.shape[1:]
    line = _lash_points(eye.face, Lids(*singles(lids)), table.reshape(lashes.ROWS, -1))
    turn = np.arange(3) * 2 * np.pi / 3
    section = np.stack([np.cos(turn), np.sin(turn), np.zeros(3)], axis=-1)
    vertices = line[:, None] + 0.6 * table[lashes.THICKNESS].reshape(-1, 1, 1) * section
    faces = ring_faces(points, 3) + 3 * points * np.arange(strands)[:, None, None]
    return trimesh.Trimesh(vertices.reshape(-1, 3), faces.reshape(-1, 3), process=False)


def _rings_to_mesh(rings: Array) -> trimesh.Trimesh:
    faces = ring_faces(*rings.shape[:2])[:, ::-1]
    return trimesh.Trimesh(rings.reshape(-1, 3), faces, process=False)


def _patch(face: Face, inner: Array, rings: int, growth: float) -> Array:
    """Rings of skin from the loop `inner` out to the midline and the patch's other bounds."""
    hub = np.array([-face.half_ipd, _HUB_Y_MM, _HUB_Z_MM])
    start = (hub + (inner - hub) * (_PLANE_Z_MM - _HUB_Z_MM) / (inner[:, 2:] - _HUB_Z_MM))[:, :2]
    turn = np.linspace(0, 2 * np.pi, len(inner), endpoint=False)
    heading = np.stack([np.cos(turn), np.sin(turn)], axis=-1)
    low, high = np.array([-face.half_ipd, _BOTTOM_MM]), np.array([_OUTER_MM, _TOP_MM])
    end = heading / np.where(heading > 0, heading / high, heading / low).max(axis=-1, keepdims=True)
    for corner in ([low[0], low[1]], [low[0], high[1]]):  # so that the two halves meet all the way
        end[np.linalg.norm(end - corner, axis=-1).argmin()] = corner
    share = np.expm1(growth * np.linspace(0, 1, rings))[:, None, None] / np.expm1(growth)
    plane = start + (end - start) * share
    through = np.dstack([plane, np.full(plane.shape[:2], _PLANE_Z_MM)]).reshape(-1, 3)
    return _skin_points(face, singles(hub), singles(through)).reshape(rings, -1, 3)


@kernel
def _distances(left: Face, right: Face, points: Array) -> Array:
    return np.array(
        [
            skin_surface.skin_distance(left if p[0] > -left.half_ipd else right, vec(p))
            for p in points
        ]
    )


@kernel
def _skin_points(face: Face, hub: Array, through: Array) -> Array:
    points = np.empty_like(through)
    for i in range(len(through)):
        inward = normalised(sub(vec(hub), vec(through[i])))
        origin = along(vec(hub), inward, -130.0)
        points[i] = along(origin, inward, skin_surface.skin_hit(face, origin, inward, 60))
    return points


@kernel
def _margins(face: Face, globe_radius: float, lids: Array, circle: Array) -> Array:
    edges = np.empty((2, len(lids), circle.shape[1], 3), np.float32)
    for frame in range(len(lids)):
        for i in range(circle.shape[1]):
            across = circle[0, i] * face.corner_half_span - lid_opening.CORNER_SHIFT_MM
            upper, lower = lid_opening.lid_edges(face, Lids(lids[frame, 0], lids[frame, 1]), across)
            is_upper = circle[1, i] > 0.0
            up = max(upper, lower) if is_upper else lower
            outer = lid_opening.skin_at(face, across, up)
            bevel = (
                lid_opening.UPPER_BEVEL_MM if is_upper else lid_opening.LOWER_BEVEL_MM
            ) * circle[1, i]
            on_globe = scale(lid_opening.off_chart(across, up + bevel), globe_radius)
            edges[0, frame, i] = outer
            # Past the globe's edge the margin runs down to the caruncle.
            edges[1, frame, i] = (
                on_globe if across > -10.0 else (outer[0], outer[1], outer[2] - 2.5)
            )
    return edges


@kernel
def _lash_points(face: Face, lids: Lids, table: Array) -> Array:
    points = np.empty((table.shape[1], 3), np.float32)
    for i in range(len(points)):
        row = table[:, i]
        root = lashes.lash_root(
            face, lids, row[lashes.ACROSS], row[lashes.IS_UPPER], row[lashes.SET_BACK]
        )
        points[i] = along(root, lashes.from_root(root, vec(row[lashes.OFFSET :])), 1.0)
    return points
