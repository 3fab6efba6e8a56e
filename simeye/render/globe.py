"""Stages for what lies behind the lid opening: margin, caruncle, sclera, cornea, iris and pupil."""

import numpy as np

from simeye.arrays import Array
from simeye.eye import anatomy, cornea
from simeye.eye.compiled import inline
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
        in_front = edge((globe - reach) * smaller(0.6 * sharpness, 1.1))
        on_caruncle = on_floor * larger(in_front, 1.0 - on_globe)
        put3(block, b.EYE_POINT, i, along(now.origin, ray, mix(globe, reach, on_caruncle)))
        put(block, b.ON_CARUNCLE, i, on_caruncle)
        put(block, b.ON_EYE, i, larger(on_globe, on_floor))


@inline
def meet_lids(block: Array) -> None:
    """A ray that enters the opening and leaves it again has met the lid margin."""
    for i in range(BLOCK):
        # The caruncle faces forward, not away from the eye's centre.
        p = along(get3(block, b.EYE_POINT, i), (14.0, 0.0, 4.0), get(block, b.ON_CARUNCLE, i))
        put3(block, b.EYE_NORMAL, i, normalised(p))
    for i in range(BLOCK):
        across, up, upper, lower = get4(block, b.EYE_CHART, i)
        inside = smaller(upper + anatomy.UPPER_BEVEL - up, up - lower + anatomy.LOWER_BEVEL)
        uncovered = edge(inside / footprint(block, b.EYE_REACH, i))
        put(block, b.ON_EYE, i, smaller(get(block, b.OPEN, i), uncovered * get(block, b.ON_EYE, i)))
        shelter = (0.3 + 0.7 * saturate((upper - up) * 0.25)) * (
            0.55 + 0.45 * saturate(inside * 0.5)
        )
        put(block, b.EYE_OPENNESS, i, shelter * get(block, b.SKIN_OPENNESS, i))
        pink = 0.06 + 0.6 * bump(inside * inside * 0.07) * across * across * 0.008
        put(block, b.SCLERA_FLUSH, i, mix(pink, 0.92, get(block, b.ON_CARUNCLE, i)))
    for i in range(BLOCK):
        _, up, upper, lower = get4(block, b.EYE_CHART, i)
        on_eye, (x, y, z) = get(block, b.ON_EYE, i), get3(block, b.EYE_NORMAL, i)
        margin = (get(block, b.OPEN, i) - on_eye) / larger(1.0 - on_eye, 1e-3)
        facing = 1.0 - 2.0 * edge((2.0 * up - upper - lower) * 0.7)
        wall = (x * 0.2, y * 0.6 + facing * z, z * 0.6 - facing * y + 0.3 * x * x)
        put3(block, b.SKIN_NORMAL, i, mix3(get3(block, b.SKIN_NORMAL, i), wall, margin * 0.8))
        blend(block, b.SKIN_FLUSH, i, 0.52, margin)
        times(block, b.SKIN_HAIR, i, 1.0 - margin * (0.7 + 0.3 * facing))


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
        sharpness = 1.0 / np.sqrt(0.42 + width * width)  # the limbus itself is soft
        put(block, b.ON_CORNEA, i, edge(inside * sharpness) * (1.0 - get(block, b.ON_CARUNCLE, i)))
        put(block, b.IRIS_TONE, i, 1.0 - 0.5 * edge((0.55 - inside) * 0.65 * sharpness))
        put(block, b.SCLERA_TONE, i, 1.0 - 0.2 * bump(inside * inside * 0.36))
    for i in range(BLOCK):
        curved = along(get3(block, b.EYE_POINT, i), axis, -eyeball.cornea_offset)
        curved = scale(curved, 1.0 / eyeball.cornea_radius)
        normal = mix3(get3(block, b.EYE_NORMAL, i), curved, get(block, b.ON_CORNEA, i))
        put3(block, b.EYE_NORMAL, i, normalised(normal))
        x, y, _ = get3(block, b.IRIS_POINT, i)
        beyond = length((x, y, 0.0)) - now.pupil_radius
        width = footprint(block, b.EYE_REACH, i) * get(block, b.EYE_SLANT, i)
        put(block, b.IN_PUPIL, i, edge(-beyond / (0.04 + 0.9 * width)))
        put(
            block,
            b.IRIS_INNER,
            i,
            saturate(1.25 - 2.6 * beyond / (eyeball.limbus_radius - now.pupil_radius)),
        )


@inline
def hide(block: Array) -> None:
    """For a block that does not see into the opening."""
    for i in range(BLOCK):
        put(block, b.ON_EYE, i, 0.0)
