"""The opening between the lids, cut out of the skin along lines through the eye's centre.

That cut is the lid margin, so lids slide without bulging. Its outline is drawn on a *chart*: the
front of a sphere about the eye's centre. A *span* runs from -1 at the inner corner to 1 at the
outer. The outline's numbers were judged by eye against real frames.
"""

import numpy as np

from simeye.eye.anatomy import Face, Lids
from simeye.eye.compiled import inline, single
from simeye.eye.skin_surface import skin_distance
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
)

CHART_RADIUS_MM, CHART_REACH_MM = single((13.0, 14.2))  # skin further out is charted from the front
SURFACING_STEP = single(1.1)  # overshoots, since `skin_distance` understates
CORNER_SHIFT_MM, CORNER_DROP_MM = single((1.2, 0.9))  # toward the nose, and below the eye's centre
# The margin is bevelled: its inner edges lie this much further apart than its outer ones.
UPPER_BEVEL_MM, LOWER_BEVEL_MM = single((0.6, 0.25))
# Each arch is a parabola, made higher toward the temple by its skew and near the corners by its
# fullness: one for the lower lid's sag, and one for the gap above it.
SAG_SKEW, SAG_FULLNESS, GAP_SKEW, GAP_FULLNESS = single((0.2, 0.1, 0.1, 0.16))
# Both lose these shares around the caruncle.
LAKE_SPAN, LAKE_FADE_PER_SPAN, LAKE_SAG_SHARE, LAKE_GAP_SHARE = single((-0.85, 2.6, 0.35, 0.22))
# An epicanthic fold runs down across the inner corner and hides the caruncle.
FOLD_FROM_SPAN, FOLD_GAP_PER_SPAN = single((-0.35, 0.42))


@inline
def chart(p: Vec) -> tuple[float, float]:
    """Across and up, as seen from the eye's centre or, beyond the lids, from the front."""
    factor = CHART_RADIUS_MM / smaller(length(p), CHART_REACH_MM)
    return (p[0] * factor if p[2] > 0.0 else CHART_RADIUS_MM), p[1] * factor


@inline
def off_chart(across: float, up: float) -> Vec:
    """The unit direction from the eye's centre to a place on the chart."""
    forward = np.sqrt(larger(CHART_RADIUS_MM * CHART_RADIUS_MM - across * across - up * up, 0.0))
    return normalised((across, up, forward))


@inline
def skin_at(face: Face, across: float, up: float) -> Vec:
    """The point of the lids' outer surface at a place on the chart."""
    outward = off_chart(across, up)
    p = scale(outward, face.lid_radius)
    p = scale(outward, smaller(face.lid_radius - skin_distance(face, p), CHART_REACH_MM))
    return (p[0], p[1], p[2] - smaller(skin_distance(face, p), 0.0) * SURFACING_STEP)


@inline
def between_corners(face: Face, across: float) -> float:
    """The span at a place on the chart."""
    return (across + CORNER_SHIFT_MM) / face.corner_half_span


@inline
def lid_edges(face: Face, lids: Lids, across: float) -> tuple[float, float]:
    """Heights of the margins' outer edges, upper then lower. Past the corners they cross."""
    s = between_corners(face, across)
    arch = 1.0 - s * s
    to_lake = (s - LAKE_SPAN) * LAKE_FADE_PER_SPAN
    lake = bump(to_lake * to_lake)
    sag = arch * (1.0 + SAG_SKEW * s + SAG_FULLNESS * s * s - LAKE_SAG_SHARE * lake)
    lower = face.canthal_tilt * s - CORNER_DROP_MM + (lids.lower + CORNER_DROP_MM) * sag
    pinch = LAKE_GAP_SHARE * lake * (1.0 - face.epicanthus)
    fold = face.epicanthus * saturate(FOLD_FROM_SPAN - s) * FOLD_GAP_PER_SPAN
    gap = arch * (1.0 + GAP_FULLNESS * s * s + GAP_SKEW * s - pinch) - fold
    return lower + (lids.upper - lids.lower) * gap, lower


@inline
def lid_exit(face: Face, p: Vec, direction: Vec) -> Vec:
    """Where a ray from the eyeball passes through the lids' outer surface."""
    ahead = dot(p, direction)
    inside = ahead * ahead + face.lid_radius * face.lid_radius - dot(p, p)
    return along(p, direction, larger(np.sqrt(larger(inside, 0.0)) - ahead, 0.0))
