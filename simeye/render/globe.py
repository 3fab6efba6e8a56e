"""Stages for what lies behind the lid opening: margin, caruncle, sclera, cornea, iris and pupil."""

import numpy as np

from simeye.arrays import Array
from simeye.eye import anatomy, cornea, lid_opening
from simeye.eye.compiled import inline, single
from simeye.eye.vectors import (
    along,
    bump,
    dot,
    edge,
    into,
    larger,
    length,
    mix,
    mix3,
    normalised,
    saturate,
    scale,
    smaller,
)
from simeye.render import block as b
from simeye.render.block import BLOCK, blend, footprint, get, get3, get4, put, put3, times
from simeye.render.scene import Moment

# These were judged by eye against real frames, and are named as in `skin`.
CARUNCLE_FACING_MM, CARUNCLE_FLUSH = single(((14.0, 0.0, 4.0), 0.92))  # forward, not outward
CARUNCLE_SHARPNESS, CARUNCLE_SHARPEST_PER_MM = single((0.6, 1.1))  # where it meets the globe
# The share of the sky that is left at the upper lid and at either margin, and how it recovers.
UNDER_LID_SKY, UNDER_LID_SKY_PER_MM, MARGIN_SKY, MARGIN_SKY_PER_MM = single((0.3, 0.25, 0.55, 0.5))
# The sclera is pinker near the lids, and more so toward the corners.
SCLERA_FLUSH, CORNER_FLUSH_PER_MM2, CORNER_FADE_PER_MM2 = single((0.06, 0.0048, 0.07))
# The margin's wall faces the other lid, leans outward, and turns forward at the corners.
WALL_ASIDE, WALL_OUTWARD, WALL_CORNER_TURN, WALL_SHARE = single((0.2, 0.6, 0.3, 0.8))
WALL_FLIP_PER_MM, WALL_FLUSH, UPPER_WALL_HAIR = single((0.7, 0.52, 0.6))
# The limbus is soft, with a dark ring on the iris and a paler one on the sclera.
LIMBUS_WIDTH_MM2, IRIS_RING_MM, IRIS_RING_SHARPNESS = single((0.42, 0.55, 0.65))
IRIS_RING_SHADE, SCLERA_RING_SHADE, SCLERA_RING_FADE_PER_MM2 = single((0.5, 0.2, 0.36))
PUPIL_EDGE_MM, PUPIL_BLUR = single((0.04, 0.9))
INNER_IRIS_AT_PUPIL, INNER_IRIS_FADE = single((1.25, 2.6))  # over the iris's width


@inline
def intersect(block: Array, now: Moment) -> None:
    for i in range(BLOCK):
        reach, gap = anatomy.eyeball_hit(now.eyeball, now.eye[2], now.origin, get3(block, b.RAY, i))
        put(block, b.EYE_REACH, i, reach)
        put(block, b.EYE_GAP, i, gap)


@inline
def add_caruncle(block: Array, now: Moment) -> None:
    for i in range(BLOCK):
        ray, globe = get3(block, b.RAY, i), get(block, b.EYE_REACH, i)
        sharpness = 1.0 / footprint(block, b.EYE_REACH, i)
        reach, gap = anatomy.caruncle_hit(now.face, now.origin, ray)
        on_globe, on_floor = edge(-get(block, b.EYE_GAP, i) * sharpness), edge(-gap * sharpness)
        in_front = edge(
            (globe - reach) * smaller(CARUNCLE_SHARPNESS * sharpness, CARUNCLE_SHARPEST_PER_MM)
        )
        on_caruncle = on_floor * larger(in_front, 1.0 - on_globe)
        put3(block, b.EYE_POINT, i, along(now.origin, ray, mix(globe, reach, on_caruncle)))
        put(block, b.ON_CARUNCLE, i, on_caruncle)
        put(block, b.ON_EYE, i, larger(on_globe, on_floor))


@inline
def meet_lids(block: Array) -> None:
    """A ray that enters the opening and leaves it again has met the lid margin."""
    for i in range(BLOCK):
        p = along(get3(block, b.EYE_POINT, i), CARUNCLE_FACING_MM, get(block, b.ON_CARUNCLE, i))
        put3(block, b.EYE_NORMAL, i, normalised(p))
    for i in range(BLOCK):
        across, up, upper, lower = get4(block, b.EYE_CHART, i)
        inside = smaller(
            upper + lid_opening.UPPER_BEVEL_MM - up, up - lower + lid_opening.LOWER_BEVEL_MM
        )
        uncovered = edge(inside / footprint(block, b.EYE_REACH, i))
        put(block, b.ON_EYE, i, smaller(get(block, b.OPEN, i), uncovered * get(block, b.ON_EYE, i)))
        shelter = mix(UNDER_LID_SKY, 1.0, saturate((upper - up) * UNDER_LID_SKY_PER_MM))
        shelter *= mix(MARGIN_SKY, 1.0, saturate(inside * MARGIN_SKY_PER_MM))
        put(block, b.EYE_OPENNESS, i, shelter * get(block, b.SKIN_OPENNESS, i))
        by_lid = bump(inside * inside * CORNER_FADE_PER_MM2)
        pink = SCLERA_FLUSH + CORNER_FLUSH_PER_MM2 * across * across * by_lid
        put(block, b.SCLERA_FLUSH, i, mix(pink, CARUNCLE_FLUSH, get(block, b.ON_CARUNCLE, i)))
    for i in range(BLOCK):
        _, up, upper, lower = get4(block, b.EYE_CHART, i)
        on_eye, (x, y, z) = get(block, b.ON_EYE, i), get3(block, b.EYE_NORMAL, i)
        margin = (get(block, b.OPEN, i) - on_eye) / larger(1.0 - on_eye, 1e-3)
        facing = 1.0 - 2.0 * edge((2.0 * up - upper - lower) * WALL_FLIP_PER_MM)
        wall = (
            x * WALL_ASIDE,
            y * WALL_OUTWARD + facing * z,
            z * WALL_OUTWARD - facing * y + WALL_CORNER_TURN * x * x,
        )
        normal = mix3(get3(block, b.SKIN_NORMAL, i), wall, margin * WALL_SHARE)
        put3(block, b.SKIN_NORMAL, i, normal)
        blend(block, b.SKIN_FLUSH, i, WALL_FLUSH, margin)
        times(block, b.SKIN_HAIR, i, mix(1.0, UPPER_WALL_HAIR * (0.5 - 0.5 * facing), margin))


@inline
def look_through_cornea(block: Array, now: Moment) -> None:
    eyeball, axis = now.eyeball, now.eye[2]
    for i in range(BLOCK):
        ray, p = get3(block, b.RAY, i), get3(block, b.EYE_POINT, i)
        put3(block, b.IRIS_POINT, i, into(now.eye, cornea.iris_hit(eyeball, axis, p, ray)))
        put(
            block,
            b.EYE_SLANT,
            i,
            1.0 / np.sqrt(larger(-dot(get3(block, b.EYE_NORMAL, i), ray), 0.1)),
        )
    for i in range(BLOCK):
        p, width = (
            get3(block, b.EYE_POINT, i),
            footprint(block, b.EYE_REACH, i) * get(block, b.EYE_SLANT, i),
        )
        ahead = dot(p, axis)
        inside = eyeball.limbus_radius - length(along(p, axis, -larger(ahead, 0.0)))
        sharpness = 1.0 / np.sqrt(LIMBUS_WIDTH_MM2 + width * width)
        put(block, b.ON_CORNEA, i, edge(inside * sharpness) * (1.0 - get(block, b.ON_CARUNCLE, i)))
        iris_ring = edge((IRIS_RING_MM - inside) * IRIS_RING_SHARPNESS * sharpness)
        sclera_ring = bump(inside * inside * SCLERA_RING_FADE_PER_MM2)
        put(block, b.IRIS_TONE, i, 1.0 - IRIS_RING_SHADE * iris_ring)
        put(block, b.SCLERA_TONE, i, 1.0 - SCLERA_RING_SHADE * sclera_ring)
    for i in range(BLOCK):
        curved = along(get3(block, b.EYE_POINT, i), axis, -eyeball.cornea_offset)
        curved = scale(curved, 1.0 / eyeball.cornea_radius)
        normal = mix3(get3(block, b.EYE_NORMAL, i), curved, get(block, b.ON_CORNEA, i))
        put3(block, b.EYE_NORMAL, i, normalised(normal))
        x, y, _ = get3(block, b.IRIS_POINT, i)
        beyond = length((x, y, 0.0)) - now.pupil_radius
        width = footprint(block, b.EYE_REACH, i) * get(block, b.EYE_SLANT, i)
        put(block, b.IN_PUPIL, i, edge(-beyond / (PUPIL_EDGE_MM + PUPIL_BLUR * width)))
        outward = beyond / (eyeball.limbus_radius - now.pupil_radius)
        put(block, b.IRIS_INNER, i, saturate(INNER_IRIS_AT_PUPIL - INNER_IRIS_FADE * outward))


@inline
def hide(block: Array) -> None:
    """For a block that does not see into the opening."""
    for i in range(BLOCK):
        put(block, b.ON_EYE, i, 0.0)
