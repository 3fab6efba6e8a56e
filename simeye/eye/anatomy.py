"""The shape of the eye region, defined once for the ray tracer and the mesh.

Everything is in millimetres in the *socket frame*: the head frame moved to the left eye's centre
of rotation, so +x is toward the temple. A right eye is its mirror image.

The skin is one fixed surface, as if the eye were shut. The lid opening is cut out of it along
lines through the eye's centre, and that cut is the lid margin. So lids slide without bulging, and
there are no facial expressions.
"""

from typing import NamedTuple

import numpy as np

from simeye.eye.compiled import inline, single
from simeye.eye.vectors import (
    Vec,
    along,
    bump,
    dot,
    larger,
    length,
    normalised,
    saturate,
    scale,
    smaller,
    smooth_min,
    sub,
)

MISS = single(1000.0)  # the distance given to a ray that hits nothing
CHART_RADIUS = single(13.0)  # the lids are charted on a sphere of this radius
CHART_REACH = single(14.2)
CORNER_SHIFT = single(1.2)  # of the opening toward the nose
# The lid margin is bevelled: its inner edges lie this much further apart than its outer ones.
UPPER_BEVEL, LOWER_BEVEL = single((0.6, 0.25))
CARUNCLE_CENTRE, CARUNCLE_RECESS = single(((-12.4, -1.6, 1.2), 7.2))
# The lids reach past the globe on the nasal side, over the caruncle.
_LID_SHIFT, _LID_SQUEEZE = single((2.2, 0.88))


class Face(NamedTuple):
    half_ipd: float
    lid_radius: float
    brow_height: float
    brow_projection: float
    socket_depth: float
    cheek: float
    hood: float  # how far the fold above the lid stands out
    nose_root: float  # z of the bridge at eye level
    nose_half_width: float
    corner_half_span: float  # on the chart, as are the three below
    canthal_tilt: float  # rise of the outer corner
    crease_height: float
    epicanthus: float  # 0 to 1: how much of the inner corner a fold covers


class Eyeball(NamedTuple):
    radius: float
    cornea_radius: float
    cornea_offset: float  # of its centre along the optical axis, as is the iris plane's
    iris_offset: float
    limbus_radius: float


class Lids(NamedTuple):
    """Heights on the chart at the middle of the opening."""

    upper: float
    lower: float


@inline
def lid_distance(face: Face, p: Vec) -> float:
    return length(((p[0] + _LID_SHIFT) * _LID_SQUEEZE, p[1], p[2])) - face.lid_radius


@inline
def skin_distance(face: Face, p: Vec) -> float:
    """Roughly the distance to the skin, negative inside, for both halves of the face."""
    across = abs(p[0] + face.half_ipd)
    x, y, z = across - face.half_ipd, p[1], p[2]

    to_brow, to_cheek = (y - face.brow_height) * 0.055, (y + 30.0) * 0.04
    socket_x, socket_y = (x + 10.0) * 0.038, (y - 1.0) * 0.047
    hood_x, hood_y = (x - 2.0) * 0.05, (y - 10.5) * 0.125
    beyond = larger(abs(y + 4.0) - 30.0, 0.0)
    relief = (
        face.brow_projection * bump(to_brow * to_brow * (1.0 if to_brow < 0.0 else 0.15))
        + face.cheek * bump(to_cheek * to_cheek)
        - face.socket_depth * bump(socket_x * socket_x + socket_y * socket_y)
        + face.hood * bump(hood_x * hood_x + hood_y * hood_y)
        - 0.008 * beyond * beyond
    )
    head = (length((across * 34.5 / face.half_ipd, 0.0, z + 60.0 - relief)) - 80.0) * 0.85

    down = smaller(larger(4.0 - y, 0.0), 38.0)
    width = face.nose_half_width + 0.075 * down
    ridge = face.nose_root + down * (0.2 + 0.008 * down) - width
    ahead = z - ridge
    past_ends = larger(-30.0 - y, 0.0) + larger(y - 8.0, 0.0) * 0.4
    nose = length((across, past_ends, larger(ahead, 0.0))) - width + 0.15 * smaller(ahead, 0.0)

    return smooth_min(smooth_min(head, nose, 9.0), lid_distance(face, (x, y, z)), 2.6)


@inline
def skin_gradient(face: Face, p: Vec, distance: float) -> Vec:
    """`distance` is `skin_distance` at `p`, which callers already have."""
    return (
        (skin_distance(face, (p[0] + 0.05, p[1], p[2])) - distance) * 20.0,
        (skin_distance(face, (p[0], p[1] + 0.05, p[2])) - distance) * 20.0,
        (skin_distance(face, (p[0], p[1], p[2] + 0.05)) - distance) * 20.0,
    )


@inline
def march_step(distance: float, last_distance: float, last_step: float) -> float:
    """The next advance along a ray: a secant step, held back where the ray grazes the skin."""
    slope = (last_distance - distance) * last_step / (last_step * last_step + 1e-8)
    return distance / smaller(larger(slope, 0.45), 1.5)


@inline
def skin_hit(face: Face, origin: Vec, ray: Vec, steps: int) -> float:
    """The distance along a ray that must hit the skin, by cautious steps."""
    reach = 0.0
    for _ in range(steps):
        reach += 0.7 * skin_distance(face, along(origin, ray, reach))
    return reach


@inline
def chart(p: Vec) -> tuple[float, float]:
    """Across and up, as seen from the eye's centre or, beyond the lids, from the front."""
    factor = CHART_RADIUS / smaller(length(p), CHART_REACH)
    return (p[0] * factor if p[2] > 0.0 else CHART_RADIUS), p[1] * factor


@inline
def off_chart(across: float, up: float) -> Vec:
    """The unit direction from the eye's centre to a place on the chart."""
    forward = np.sqrt(larger(CHART_RADIUS * CHART_RADIUS - across * across - up * up, 0.0))
    return normalised((across, up, forward))


@inline
def skin_at(face: Face, across: float, up: float) -> Vec:
    """The point of the lids' outer surface at a place on the chart."""
    outward = off_chart(across, up)
    p = scale(outward, face.lid_radius)
    p = scale(outward, smaller(face.lid_radius - skin_distance(face, p), CHART_REACH))
    return (p[0], p[1], p[2] - smaller(skin_distance(face, p), 0.0) * 1.1)


@inline
def between_corners(face: Face, across: float) -> float:
    """-1 at the inner corner and 1 at the outer."""
    return (across + CORNER_SHIFT) / face.corner_half_span


@inline
def lid_edges(face: Face, lids: Lids, across: float) -> tuple[float, float]:
    """Heights of the margins' outer edges, upper then lower. Past the corners they cross."""
    s = between_corners(face, across)
    arch = 1.0 - s * s
    corners = face.canthal_tilt * s - 0.9
    lake = (s + 0.85) * 2.6  # the opening narrows around the caruncle
    pinch = bump(lake * lake)
    lower = corners + (lids.lower + 0.9) * arch * (1.0 + 0.2 * s + 0.1 * s * s - 0.35 * pinch)
    # An epicanthic fold runs down across the inner corner and hides the caruncle.
    fold = face.epicanthus * saturate(-0.35 - s) * 0.42
    gap = arch * (1.0 + 0.16 * s * s + 0.1 * s - 0.22 * pinch * (1.0 - face.epicanthus)) - fold
    return lower + (lids.upper - lids.lower) * gap, lower


@inline
def lid_exit(face: Face, p: Vec, direction: Vec) -> Vec:
    """Where a ray from the eyeball passes through the lids' outer surface."""
    ahead = dot(p, direction)
    inside = ahead * ahead + face.lid_radius * face.lid_radius - dot(p, p)
    return along(p, direction, larger(np.sqrt(larger(inside, 0.0)) - ahead, 0.0))


@inline
def sphere_hit(origin: Vec, ray: Vec, centre: Vec, radius: float) -> tuple[float, float]:
    """Distance along the ray to the sphere (or to its nearest approach), and the gap if it misses."""
    to_centre = sub(centre, origin)
    nearest = dot(to_centre, ray)
    offset = along(to_centre, ray, -nearest)
    inside = radius * radius - dot(offset, offset)
    return nearest - np.sqrt(larger(inside, 0.0)), -inside * 0.5 / radius


@inline
def eyeball_hit(eyeball: Eyeball, axis: Vec, origin: Vec, ray: Vec) -> tuple[float, float]:
    """As `sphere_hit`, for the globe and cornea together; the gap is negative on a hit."""
    globe, globe_gap = sphere_hit(origin, ray, (0.0, 0.0, 0.0), eyeball.radius)
    centre = scale(axis, eyeball.cornea_offset)
    cornea, cornea_gap = sphere_hit(origin, ray, centre, eyeball.cornea_radius)
    on_cornea = (cornea < globe) & (cornea_gap < 0.0) | (globe_gap > 0.0) & (cornea_gap < globe_gap)
    return (cornea if on_cornea else globe), smaller(globe_gap, cornea_gap)


@inline
def caruncle_hit(face: Face, origin: Vec, ray: Vec) -> tuple[float, float]:
    """The moist floor of the inner corner, which lies in front of the globe only there."""
    return sphere_hit(origin, ray, CARUNCLE_CENTRE, face.lid_radius - CARUNCLE_RECESS)
