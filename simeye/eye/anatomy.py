"""What shapes one eye region, for the ray tracer and the mesh, and where rays meet its round parts.

Everything is in millimetres in the *socket frame*: the head frame moved to the eye's centre of
rotation, and mirrored for a right eye, so that +x is toward the temple. `skin_surface` and
`lid_opening` give the skin.
"""

from typing import NamedTuple

import numpy as np

from simeye.eye.compiled import inline, single
from simeye.eye.vectors import Vec, along, dot, larger, scale, smaller, sub

MISS = single(1000.0)  # the distance given to a ray that hits nothing
# The caruncle is a ball, this much smaller in radius than the lids.
CARUNCLE_CENTRE_MM, CARUNCLE_RECESS_MM = single(((-12.4, -1.6, 1.2), 7.2))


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
    return sphere_hit(origin, ray, CARUNCLE_CENTRE_MM, face.lid_radius - CARUNCLE_RECESS_MM)
