"""Stages that find the skin along each ray of a block, and give it lids, folds and brows.

Every edge is blended over the ray's footprint. One degree of gaze moves the iris by 3% of a 5x5
pixel, so a hard edge would turn aliasing into false signal. Each ridge and groove widens with the
footprint too, and fades so as to keep its area.
"""

import numpy as np

from simeye.arrays import Array
from simeye.eye import anatomy
from simeye.eye.compiled import inline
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
            put(block, b.DISTANCE, i, anatomy.skin_distance(now.face, p))
        under_way = 0.0
        for i in range(BLOCK):
            distance, last = get(block, b.DISTANCE, i), get(block, b.LAST_DISTANCE, i)
            step = anatomy.march_step(distance, last, get(block, b.LAST_STEP, i))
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
        distance = anatomy.skin_distance(now.face, p)
        put(block, b.DISTANCE, i, distance)
        put3(block, b.SKIN_NORMAL, i, anatomy.skin_gradient(now.face, p, distance))
    for i in range(BLOCK):
        ray, gradient = get3(block, b.RAY, i), get3(block, b.SKIN_NORMAL, i)
        distance = get(block, b.DISTANCE, i)
        reach = get(block, b.SKIN_REACH, i) + refine * distance / larger(-dot(gradient, ray), 0.3)
        p, on_face = along(now.origin, ray, reach), saturate(2.0 - distance * 0.5)
        put(block, b.SKIN_REACH, i, reach)
        put3(block, b.SKIN_POINT, i, p)
        put3(block, b.SKIN_NORMAL, i, normalised(gradient))
        put(block, b.ON_FACE, i, on_face)
        put(
            block, b.NEAR_LIDS, i, saturate(4.0 - anatomy.lid_distance(now.face, p) * 0.8) * on_face
        )
    for i in range(BLOCK):
        above = along(get3(block, b.SKIN_POINT, i), get3(block, b.SKIN_NORMAL, i), 7.0)
        put(
            block,
            b.SKIN_OPENNESS,
            i,
            saturate(0.02 + anatomy.skin_distance(now.face, above) * 0.15),
        )


@inline
def chart(block: Array, now: Moment, point_row: int, chart_row: int) -> None:
    for i in range(BLOCK):
        put2(block, chart_row, i, anatomy.chart(get3(block, point_row, i)))
    for i in range(BLOCK):
        put2(
            block, chart_row + 2, i, anatomy.lid_edges(now.face, now.lids, get(block, chart_row, i))
        )


@inline
def colour(block: Array, now: Moment) -> None:
    """The brow, and the darker, shinier skin around the eye."""
    face = now.face
    for i in range(BLOCK):
        p = get3(block, b.SKIN_POINT, i)
        x = abs(p[0] + face.half_ipd) - face.half_ipd
        brow_line = face.brow_height + 0.9 - 0.008 * (x - 7.0) * (x - 7.0)
        brow_x, brow_y = (x - 2.0) * 0.043, (p[1] - brow_line) / (6.2 - 0.08 * smaller(x, 40.0))
        around_eye = bump((p[1] * p[1] * 1.6 + (x + 4.0) * (x + 4.0)) * 0.0019)
        put(
            block,
            b.SKIN_HAIR,
            i,
            0.78 * bump(brow_x * brow_x * brow_x * brow_x) * bump(brow_y * brow_y),
        )
        put(block, b.SKIN_FLUSH, i, 0.3 * around_eye)
        put(block, b.SKIN_TONE, i, 1.0 - 0.2 * around_eye)
        put(block, b.SKIN_GLOSS, i, 1.0 + around_eye)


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
        narrowness = 1.0 / np.sqrt(1.2 + width * width)
        rim = bump(outside * outside * narrowness * narrowness) * near * 1.1 * narrowness
        lash_line = rim * saturate(across * 0.25 + 2.7) * mix(0.16, 0.85, is_upper)
        gain(block, b.SKIN_NORMAL + 1, i, rim * mix(0.9, -0.9, is_upper))
        gain(block, b.SKIN_HAIR, i, lash_line * (1.0 - get(block, b.SKIN_HAIR, i)))
        gain(block, b.SKIN_FLUSH, i, 0.3 * rim)
        put(block, b.OPEN, i, is_open)
        opened += is_open
    return opened > 0.0


@inline
def fold(block: Array, now: Moment) -> None:
    """The crease above the upper lid, which half follows it, and the furrow under the lower."""
    face = now.face
    for i in range(BLOCK):
        across, up, upper, lower = get4(block, b.SKIN_CHART, i)
        width, s = footprint(block, b.SKIN_REACH, i), anatomy.between_corners(face, across)
        span = bump(s * s * s * s * 0.62) * get(block, b.NEAR_LIDS, i)
        at_rest = (4.3 + face.crease_height) * (1.0 - 0.62 * s * s) + face.canthal_tilt * s - 0.4
        above = up - mix(at_rest, upper + face.crease_height * (1.0 - 0.3 * s * s), 0.55)
        narrowness = 1.0 / np.sqrt(0.2 + 1.5 * width * width)
        crease = bump(above * above * narrowness * narrowness) * span * 0.45 * narrowness
        overhang, below = bump(above * above * 0.3) * span, (lower - up - 2.9) * 0.42
        gain(
            block,
            b.SKIN_NORMAL + 1,
            i,
            -0.7 * overhang * above - 0.55 * bump(below * below) * span * below,
        )
        times(block, b.SKIN_TONE, i, (1.0 - 0.6 * crease) * (1.0 - 0.17 * overhang))


@inline
def settle_normals(block: Array) -> None:
    for i in range(BLOCK):
        put3(block, b.SKIN_NORMAL, i, normalised(get3(block, b.SKIN_NORMAL, i)))
