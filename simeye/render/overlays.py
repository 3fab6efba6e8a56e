"""Things far thinner than a sample, which are placed exactly and not sampled: lashes and glints."""

import numpy as np

from simeye.arrays import Array
from simeye.eye import cornea, lashes
from simeye.eye.compiled import inline
from simeye.eye.vectors import (
    along,
    dot,
    edge,
    into,
    larger,
    length,
    normalised,
    saturate,
    scale,
    sub,
)
from simeye.render.block import BLOCK, get, get3, put, put3
from simeye.render.lighting import INVERSE_PI, face_shadow, irradiance, lid_shadow
from simeye.render.projection import project
from simeye.render.scene import Lamp, Moment

GLINT_FIELDS = 4  # column, row, flux (radiance times samples), and the source's radius in samples
_COLUMN, _ROW, _REACH, _COVER, _POINT, _TANGENT, _ROOT = (
    0,
    1,
    2,
    3,
    4,
    7,
    10,
)  # rows of the scratch block


@inline
def shade_lashes(
    block: Array,
    now: Moment,
    lens: tuple[float, ...],
    points: Array,
    reach: Array,
    depth: Array,
    new_roots: bool,
) -> None:
    """Adds one block of lash points to the optical `depth` (height, width) in front of `reach`.

    Without `new_roots`, these are further points of the strands of the block before.
    """
    for i in range(BLOCK if new_roots else 0):
        root = lashes.lash_root(
            now.face,
            now.lids,
            get(points, lashes.ACROSS, i),
            get(points, lashes.IS_UPPER, i),
            get(points, lashes.SET_BACK, i),
        )
        put3(block, _ROOT, i, root)
    for i in range(BLOCK):
        root = get3(block, _ROOT, i)
        put3(
            block,
            _POINT,
            i,
            along(root, lashes.from_root(root, get3(points, lashes.OFFSET, i)), 1.0),
        )
        put3(block, _TANGENT, i, lashes.from_root(root, get3(points, lashes.TANGENT, i)))
    for i in range(BLOCK):
        p = get3(block, _POINT, i)
        sight = sub(p, now.origin)
        distance = length(sight)
        end_on = dot(get3(block, _TANGENT, i), sight) / distance
        column, row = project(lens, now, p)
        samples_per_mm = lens[0] / distance
        broadside = np.sqrt(larger(1.0 - end_on * end_on, 0.02))
        put(block, _COLUMN, i, column)
        put(block, _ROW, i, row)
        put(block, _REACH, i, distance)
        put(
            block,
            _COVER,
            i,
            get(points, lashes.AREA, i) * broadside * samples_per_mm * samples_per_mm,
        )
    height, width = reach.shape
    for i in range(BLOCK):
        x, y = get(block, _COLUMN, i) + 1.0, get(block, _ROW, i) + 1.0
        if x > 0.0 and y > 0.0 and x < width + 1 and y < height + 1:
            left, top = np.uint32(x), np.uint32(y)
            behind = reach[
                min(max(int(y - 0.5), 0), height - 1), min(max(int(x - 0.5), 0), width - 1)
            ]
            cover = get(block, _COVER, i) * saturate(behind - get(block, _REACH, i) + 1.3)
            x, y = x - np.floor(x), y - np.floor(y)
            depth[top, left] += cover * (1.0 - x) * (1.0 - y)
            depth[top, left + 1] += cover * x * (1.0 - y)
            depth[top + 1, left] += cover * (1.0 - x) * y
            depth[top + 1, left + 1] += cover * x * y


@inline
def lash_cover(depth: float, overlap: float) -> float:
    """The share of a sample hidden by strands whose areas add up to `depth`."""
    return saturate(depth / (1.0 + overlap * depth))


@inline
def lash_irradiance(now: Moment, lamp: Lamp) -> float:
    return 0.5 * INVERSE_PI * irradiance(lamp, (0.0, now.lids.upper, now.face.lid_radius + 2.0))[0]


@inline
def place_glint(
    now: Moment, lens: tuple[float, ...], lamp: Lamp, passing: float, out: Array
) -> None:
    """The lamp's image in the cornea, dimmed by whatever hides it from the lamp or the camera."""
    eyeball, axis = now.eyeball, now.eye[2]
    p = cornea.glint_point(eyeball, axis, now.origin, lamp.position)
    arriving, toward = irradiance(lamp, p)
    centre, sight = scale(axis, eyeball.cornea_offset), normalised(sub(now.origin, p))
    cosine = dot(normalised(sub(p, centre)), sight)
    local = into(now.eye, p)
    on_cornea = edge((eyeball.limbus_radius - length((local[0], local[1], 0.0))) * 2.0) * saturate(
        local[2]
    )
    unhidden = lid_shadow(now, p, sight, 0.3) * lid_shadow(now, p, toward, 0.3)
    unhidden *= face_shadow(now.face, lamp, p, toward) * saturate(cosine * 10.0 - 0.1)

    spread, size = cornea.mirror_spread(centre, eyeball.cornea_radius, p, now.origin, lamp.position)
    at_camera = arriving * cornea.reflectance(cosine) / spread
    out[0], out[1] = project(lens, now, p)
    out[2] = at_camera * lens[0] * lens[1] * on_cornea * unhidden * passing
    out[3] = lamp.radius * size * lens[0]
