"""Detail for close views. Each pattern averages to nothing, so a study can leave all of it out."""

import numpy as np

from simeye.arrays import Array
from simeye.eye import lid_opening, skin_surface
from simeye.eye.compiled import inline
from simeye.eye.vectors import (
    along,
    bump,
    into,
    larger,
    length,
    mix,
    normalised,
    saturate,
    smaller,
)
from simeye.render import block as b
from simeye.render.block import BLOCK, footprint, gain, get, get3, get4, put, put3, times
from simeye.render.scene import Moment


@inline
def _fraction(value: float) -> float:
    return value - np.floor(value)


@inline
def _scramble(x: float, y: float) -> float:
    """A repeatable value from -1 to 1 for a lattice point, without integer arithmetic."""
    u, v = _fraction(x * 0.318_31 + 0.71) * 47.0, _fraction(y * 0.367_88 + 0.113) * 53.0
    return _fraction(u * v * (u + v) * 0.013) * 2.0 - 1.0


@inline
def _sloped_noise(x: float, y: float) -> tuple[float, float, float]:
    """Smooth noise with unit cells, and its two derivatives."""
    column, row = np.floor(x), np.floor(y)
    u, v = x - column, y - row
    a, right = _scramble(column, row), _scramble(column + 1.0, row)
    below, both = _scramble(column, row + 1.0), _scramble(column + 1.0, row + 1.0)
    su, sv = u * u * (3.0 - 2.0 * u), v * v * (3.0 - 2.0 * v)
    top, bottom = mix(a, right, su), mix(below, both, su)
    slope_x = 6.0 * u * (1.0 - u) * mix(right - a, both - below, sv)
    return mix(top, bottom, sv), slope_x, 6.0 * v * (1.0 - v) * (bottom - top)


@inline
def _noise(x: float, y: float) -> float:
    return _sloped_noise(x, y)[0]


@inline
def _resolved(cell_mm: float, width: float) -> float:
    """How much of a pattern survives a sample of this width."""
    return saturate(1.35 - 0.9 * width / cell_mm)


@inline
def texture_skin(block: Array, now: Moment) -> None:
    face, seed = now.face, now.pattern
    for i in range(BLOCK):
        p, normal = get3(block, b.SKIN_POINT, i), get3(block, b.SKIN_NORMAL, i)
        width = footprint(block, b.SKIN_REACH, i)
        # Unrolled around the head, so that the sides of the nose and temple are not streaked.
        u, v = p[0] - 0.55 * p[2] * smaller(larger(p[0] * 0.1, -1.0), 1.0) + seed, p[1]
        pore, pore_x, pore_y = _sloped_noise(u * 2.6 + v * 1.5, v * 2.6 - u * 1.5)
        grain, grain_x, grain_y = _sloped_noise(u * 4.1 - v * 3.3, v * 4.1 + u * 3.3)
        blotch = _noise(u * 0.7 + v * 0.4, v * 0.7 - u * 0.4 + 9.0)
        pores, grains = _resolved(0.33, width), _resolved(0.19, width)

        # Fine wrinkles run along the lids.
        _, up, upper, lower = get4(block, b.SKIN_CHART, i)
        contour = (
            up - mix(lower, upper, saturate((up - lower + 0.5) / (abs(upper - lower) + 1.0))) * 0.6
        )
        line, _, line_slope = _sloped_noise(
            p[0] * 0.45 + seed + blotch * 0.2, contour * 4.0 + blotch * 0.35
        )
        lines = _resolved(0.3, width) * saturate(1.1 - skin_surface.lid_distance(face, p) * 0.35)

        tilt_x = 0.045 * pore_x * pores + 0.04 * grain_x * grains
        tilt_y = (
            0.045 * pore_y * pores
            + 0.04 * grain_y * grains
            + mix(0.1, 0.055, now.infrared) * line_slope * lines
        )
        put3(block, b.SKIN_NORMAL, i, along(normal, (tilt_x, tilt_y, 0.0), 1.0))
        tone = (
            0.03 * pore * pores
            + 0.025 * grain * grains
            + 0.02 * blotch * (1.0 - now.infrared)
            + 0.02 * line * lines
        )
        times(block, b.SKIN_TONE, i, 1.0 + tone)
        times(block, b.SKIN_GLOSS, i, 1.0 + 0.6 * grain * grains + 0.4 * pore * pores)
        gain(block, b.SKIN_FLUSH, i, 0.07 * blotch + 0.05 * pore * pores)
    for i in range(BLOCK):
        p, hair = get3(block, b.SKIN_POINT, i), get(block, b.SKIN_HAIR, i)
        width = footprint(block, b.SKIN_REACH, i)
        # Brow hairs rise steeply by the nose and lie down toward the temple.
        x = abs(p[0] + face.half_ipd) - face.half_ipd
        flow = p[1] - 0.22 * x + 0.019 * (x - 4.0) * (x - 4.0)
        hairs = _noise(flow * 7.5 + seed, x * 0.2 + flow * 1.3) + _noise(
            flow * 6.0 + x * 1.3, x * 0.25 - flow
        )
        swing = smaller(hair, 1.0 - hair) * saturate(p[1] * 0.5 - 4.5) * _resolved(0.25, width)
        put(block, b.SKIN_HAIR, i, hair + swing * smaller(larger(hairs * 1.3, -1.0), 1.0))


@inline
def texture_eye(block: Array, now: Moment) -> None:
    eyeball, seed = now.eyeball, now.pattern
    for i in range(BLOCK):
        width = footprint(block, b.EYE_REACH, i)
        inner = get3(block, b.IRIS_POINT, i)
        radius = length((inner[0], inner[1], 0.0))
        # The pattern stretches with the pupil. Noise on a circle has no seam.
        t = smaller((radius - now.pupil_radius) / (eyeball.limbus_radius - now.pupil_radius), 1.2)
        cos, sin = inner[0] / radius, inner[1] / radius
        wave = _noise(cos * 4.0 + t * 3.0 + seed, sin * 4.0 - t * 2.0)
        crypts = _noise(cos * (7.0 + 2.5 * t) + t * 1.5, sin * (7.0 + 2.5 * t) + seed)
        fibres = _noise(
            cos * (19.0 + 2.0 * t) + wave * 0.5 + seed, sin * (19.0 + 2.0 * t) + wave * 0.5
        )
        threads = _noise(cos * (37.0 + 3.0 * t) + wave, sin * (37.0 + 3.0 * t) - wave + seed)
        collarette = (t - 0.3 - 0.07 * crypts) * 9.0
        ruff = t * 12.0
        tone = (
            0.1 * wave * (1.0 - now.infrared)
            + 0.26 * crypts * _resolved(0.45, width)
            + 0.3 * fibres * _resolved(0.2, width)
            + 0.22 * threads * _resolved(0.11, width)
            + 0.22 * bump(collarette * collarette)
            - 0.45 * bump(ruff * ruff)
            - 0.012
        )
        contrast = mix(1.0, 0.35, now.infrared)
        times(block, b.IRIS_TONE, i, larger(1.0 + contrast * tone, 0.15))
        put(
            block,
            b.IRIS_INNER,
            i,
            saturate(get(block, b.IRIS_INNER, i) * (1.0 + 0.5 * crypts + 0.4 * fibres)),
        )
    for i in range(BLOCK):
        p, normal = get3(block, b.EYE_POINT, i), get3(block, b.EYE_NORMAL, i)
        width = footprint(block, b.EYE_REACH, i)
        local = into(now.eye, p)
        u, v = local[0] - 0.4 * local[2] * (1.0 if local[0] > 0.0 else -1.0), local[1]
        warp, warp_x, warp_y = _sloped_noise(u * 1.3 + seed, v * 1.3)
        vein = _noise(u * 0.3 + warp * 0.2 + seed, v * 0.8 + warp * 0.3) * 14.0
        capillary = _noise(u * 0.7 - warp * 0.3, v * 1.3 + warp * 0.4 + seed) * 9.0
        vessels = 0.5 * bump(vein * vein) + 0.22 * bump(capillary * capillary) - 0.07
        reach = saturate((abs(local[0]) - 5.5) * 0.22) * _resolved(0.2, width) * (0.7 + 0.5 * warp)
        gain(block, b.SCLERA_FLUSH, i, vessels * reach * (1.0 - get(block, b.ON_CARUNCLE, i)))

        # The tear film is rippled off the cornea, and climbs the lower lid in a meniscus.
        _, up, _, lower = get4(block, b.EYE_CHART, i)
        to_lid = (up - lower + lid_opening.LOWER_BEVEL_MM - 0.1) * 3.6
        meniscus = bump(to_lid * to_lid) * _resolved(0.25, width)
        ripple = (0.03 + 0.06 * get(block, b.ON_CARUNCLE, i)) * (1.0 - get(block, b.ON_CORNEA, i))
        tilt = (
            ripple * warp_x - 0.5 * meniscus * normal[0],
            ripple * warp_y + meniscus * (0.75 - 0.6 * to_lid),
            0.0,
        )
        put3(block, b.EYE_NORMAL, i, normalised(along(normal, tilt, 1.0)))
        times(
            block,
            b.SCLERA_TONE,
            i,
            1.0 - 0.2 * meniscus + 0.04 * warp * get(block, b.ON_CARUNCLE, i),
        )
