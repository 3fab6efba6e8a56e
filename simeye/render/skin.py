"""Stages that find the skin along each ray of a block, and give it lids, folds and brows.

Every edge is blended over the ray's footprint. One degree of gaze moves the iris by 3% of a 5x5
pixel, so a hard edge would turn aliasing into false signal. Each ridge and groove widens with the
footprint too, and fades so as to keep its area.
"""

import numpy as np

from simeye.arrays import Array
from simeye.eye import anatomy, lid_opening, skin_surface
from simeye.eye.compiled import inline, single
from simeye.eye.vectors import (
    along,
    bump,
    dot,
    edge,
    larger,
    mix,
    normalised,
    out_of,
    saturate,
    smaller,
)
from simeye.render import block as b
from simeye.render.block import BLOCK, footprint, gain, get, get3, get4, put, put2, put3, times
from simeye.render.scene import Moment

# These were judged by eye against real frames. Fades and spans are as in simeye.eye. A flush is a
# blend toward flesh, a shade is a share of the albedo lost, and a tilt is added to the normal's y.
SKY_TEST_MM, SKY_PER_MM, LEAST_SKY = single((7.0, 0.15, 0.02))  # by the clearance above a point
LIDS_END_MM, LIDS_FADE_PER_MM = single((5.0, 0.8))  # from the lids' ball

# The eyebrow arches over the ridge, and thins toward the temple.
BROW_LIFT_MM, BROW_PEAK_X_MM, BROW_ARCH_PER_MM = single((0.9, 7.0, 0.008))
BROW_CENTRE_X_MM, BROW_FADE_PER_MM = single((2.0, 0.043))
BROW_HALF_HEIGHT_MM, BROW_TAPER, BROW_TAPER_ENDS_MM = single((6.2, 0.08, 40.0))

# The darker, shinier oval around the eye.
ORBIT_CENTRE_X_MM, ORBIT_FLATNESS, ORBIT_FADE_PER_MM2 = single((-4.0, 1.6, 0.0019))
ORBIT_FLUSH, ORBIT_SHADE = single((0.3, 0.2))

# The lids' rounded rims, and the lashes' roots on them, which stop short of the inner corner.
RIM_WIDTH_MM2, RIM_AREA_MM, RIM_TILT, RIM_FLUSH = single((1.2, 1.1, 0.9, 0.3))
ROOTS_FROM_MM, ROOTS_RISE_PER_MM = single((-10.8, 0.25))
UPPER_ROOTS_COVER, LOWER_ROOTS_COVER = single((0.85, 0.16))

# The crease lies between an arch that rests on the face and one that follows the upper lid.
RESTING_LID_MM, RESTING_DROP_MM, RESTING_ARCH = single((4.3, 0.4, 0.62))
FOLLOWING_ARCH, CREASE_FOLLOWS, CREASE_END_FADE = single((0.3, 0.55, 0.62))
CREASE_WIDTH_MM2, CREASE_BLUR, CREASE_AREA_MM, CREASE_SHADE = single((0.2, 1.5, 0.45, 0.6))
OVERHANG_FADE_PER_MM2, OVERHANG_TILT_PER_MM, OVERHANG_SHADE = single((0.3, 0.7, 0.17))
FURROW_BELOW_MM, FURROW_FADE_PER_MM, FURROW_TILT = single((2.9, 0.42, 0.55))


@inline
def aim(block: Array, now: Moment, rays: Array) -> None:
    for i in range(BLOCK):
        put3(block, b.RAY, i, out_of(now.camera, get3(rays, 0, i)))
        put(block, b.SPREAD, i, get(rays, 3, i))


@inline
def march(block: Array, now: Moment, tolerance: float, steps: int) -> None:
    """Steps until each ray is within `tolerance` mm of the skin, and then once more, or has left."""
    clearance = larger(now.clearance, 0.01)
    for i in range(BLOCK):
        first = clearance / larger(-dot(now.away, get3(block, b.RAY, i)), 0.6)
        put(block, b.SKIN_REACH, i, first)
        put(block, b.LAST_STEP, i, first)
        put(block, b.LAST_DISTANCE, i, clearance)
    for _ in range(steps):
        for i in range(BLOCK):
            p = along(now.origin, get3(block, b.RAY, i), get(block, b.SKIN_REACH, i))
            put(block, b.DISTANCE, i, skin_surface.skin_distance(now.face, p))
        under_way = 0.0
        for i in range(BLOCK):
            distance, last = get(block, b.DISTANCE, i), get(block, b.LAST_DISTANCE, i)
            step = skin_surface.march_step(distance, last, get(block, b.LAST_STEP, i))
            put(block, b.SKIN_REACH, i, smaller(get(block, b.SKIN_REACH, i) + step, anatomy.MISS))
            put(block, b.LAST_DISTANCE, i, distance)
            put(block, b.LAST_STEP, i, step)
            under_way += 1.0 if (abs(distance) > tolerance) & (distance < clearance + 20.0) else 0.0
        if under_way == 0.0:
            break


@inline
def shape(block: Array, now: Moment, refine: float) -> None:
    """With `refine` at 1, the gradient that gives the normal also gives a last Newton step."""
    for i in range(BLOCK):
        p = along(now.origin, get3(block, b.RAY, i), get(block, b.SKIN_REACH, i))
        distance = skin_surface.skin_distance(now.face, p)
        put(block, b.DISTANCE, i, distance)
        put3(block, b.SKIN_NORMAL, i, skin_surface.skin_gradient(now.face, p, distance))
    for i in range(BLOCK):
        ray, gradient = get3(block, b.RAY, i), get3(block, b.SKIN_NORMAL, i)
        distance = get(block, b.DISTANCE, i)
        reach = get(block, b.SKIN_REACH, i) + refine * distance / larger(-dot(gradient, ray), 0.3)
        p, on_face = along(now.origin, ray, reach), saturate(2.0 - distance * 0.5)
        put(block, b.SKIN_REACH, i, reach)
        put3(block, b.SKIN_POINT, i, p)
        put3(block, b.SKIN_NORMAL, i, normalised(gradient))
        put(block, b.ON_FACE, i, on_face)
        within_lids = LIDS_END_MM - skin_surface.lid_distance(now.face, p)
        put(block, b.NEAR_LIDS, i, saturate(within_lids * LIDS_FADE_PER_MM) * on_face)
    for i in range(BLOCK):
        above = along(get3(block, b.SKIN_POINT, i), get3(block, b.SKIN_NORMAL, i), SKY_TEST_MM)
        clearance = skin_surface.skin_distance(now.face, above)
        put(block, b.SKIN_OPENNESS, i, saturate(LEAST_SKY + clearance * SKY_PER_MM))


@inline
def chart(block: Array, now: Moment, point_row: int, chart_row: int) -> None:
    for i in range(BLOCK):
        put2(block, chart_row, i, lid_opening.chart(get3(block, point_row, i)))
    for i in range(BLOCK):
        put2(
            block,
            chart_row + 2,
            i,
            lid_opening.lid_edges(now.face, now.lids, get(block, chart_row, i)),
        )


@inline
def _eyebrow(face: anatomy.Face, x: float, y: float) -> float:
    from_peak, across = x - BROW_PEAK_X_MM, (x - BROW_CENTRE_X_MM) * BROW_FADE_PER_MM
    line = face.brow_height + BROW_LIFT_MM - BROW_ARCH_PER_MM * from_peak * from_peak
    up = (y - line) / (BROW_HALF_HEIGHT_MM - BROW_TAPER * smaller(x, BROW_TAPER_ENDS_MM))
    return bump(across * across * across * across) * bump(up * up)


@inline
def colour(block: Array, now: Moment) -> None:
    """The eyebrow, and the darker, shinier skin around the eye."""
    face = now.face
    for i in range(BLOCK):
        p = get3(block, b.SKIN_POINT, i)
        x, y = abs(p[0] + face.half_ipd) - face.half_ipd, p[1]
        aside = x - ORBIT_CENTRE_X_MM
        orbit = bump((y * y * ORBIT_FLATNESS + aside * aside) * ORBIT_FADE_PER_MM2)
        put(block, b.SKIN_HAIR, i, now.shading.brow_cover * _eyebrow(face, x, y))
        put(block, b.SKIN_FLUSH, i, ORBIT_FLUSH * orbit)
        put(block, b.SKIN_TONE, i, 1.0 - ORBIT_SHADE * orbit)
        put(block, b.SKIN_GLOSS, i, 1.0 + orbit)


@inline
def cut_opening(block: Array, now: Moment) -> bool:
    """Opens the lids and rounds their rims. Returns whether any ray of the block passes in."""
    opened = 0.0
    for i in range(BLOCK):
        across, up, upper, lower = get4(block, b.SKIN_CHART, i)
        width, near = footprint(block, b.SKIN_REACH, i), get(block, b.NEAR_LIDS, i)
        outside, sharpness = larger(up - upper, lower - up), 1.0 / width
        is_open = edge(-outside * sharpness) * near
        is_upper = edge((2.0 * up - upper - lower) * sharpness)
        narrowness = 1.0 / np.sqrt(RIM_WIDTH_MM2 + width * width)
        rim = bump(outside * outside * narrowness * narrowness) * near * RIM_AREA_MM * narrowness
        rooted = saturate((across - ROOTS_FROM_MM) * ROOTS_RISE_PER_MM)
        lash_line = rim * rooted * mix(LOWER_ROOTS_COVER, UPPER_ROOTS_COVER, is_upper)
        gain(block, b.SKIN_NORMAL + 1, i, rim * mix(RIM_TILT, -RIM_TILT, is_upper))
        gain(block, b.SKIN_HAIR, i, lash_line * (1.0 - get(block, b.SKIN_HAIR, i)))
        gain(block, b.SKIN_FLUSH, i, RIM_FLUSH * rim)
        put(block, b.OPEN, i, is_open)
        opened += is_open
    return opened > 0.0


@inline
def _crease_height(face: anatomy.Face, upper: float, s: float) -> float:
    resting = (RESTING_LID_MM + face.crease_height) * (1.0 - RESTING_ARCH * s * s)
    following = upper + face.crease_height * (1.0 - FOLLOWING_ARCH * s * s)
    return mix(resting + face.canthal_tilt * s - RESTING_DROP_MM, following, CREASE_FOLLOWS)


@inline
def fold(block: Array, now: Moment) -> None:
    """The crease above the upper lid, which half follows it, and the furrow under the lower."""
    face = now.face
    for i in range(BLOCK):
        across, up, upper, lower = get4(block, b.SKIN_CHART, i)
        width, s = footprint(block, b.SKIN_REACH, i), lid_opening.between_corners(face, across)
        extent = bump(s * s * s * s * CREASE_END_FADE) * get(block, b.NEAR_LIDS, i)
        above = up - _crease_height(face, upper, s)
        narrowness = 1.0 / np.sqrt(CREASE_WIDTH_MM2 + CREASE_BLUR * width * width)
        groove = (
            bump(above * above * narrowness * narrowness) * extent * CREASE_AREA_MM * narrowness
        )
        overhang = bump(above * above * OVERHANG_FADE_PER_MM2) * extent
        below = (lower - up - FURROW_BELOW_MM) * FURROW_FADE_PER_MM
        furrow = FURROW_TILT * bump(below * below) * extent * below
        gain(block, b.SKIN_NORMAL + 1, i, -OVERHANG_TILT_PER_MM * overhang * above - furrow)
        tone = (1.0 - CREASE_SHADE * groove) * (1.0 - OVERHANG_SHADE * overhang)
        times(block, b.SKIN_TONE, i, tone)


@inline
def settle_normals(block: Array) -> None:
    for i in range(BLOCK):
        put3(block, b.SKIN_NORMAL, i, normalised(get3(block, b.SKIN_NORMAL, i)))
