"""Stages that light a block of samples and turn it into radiance.

Light scatters under skin, so diffuse shading wraps a little past the terminator and shadows keep
some light from the skin around them. Those two amounts come with the wearer's tissues.
"""

import numpy as np

from simeye.arrays import Array
from simeye.eye import anatomy, cornea, lid_opening, skin_surface
from simeye.eye.compiled import inline, single
from simeye.eye.vectors import (
    Basis,
    Vec,
    along,
    dot,
    edge,
    larger,
    length,
    mix,
    normalised,
    saturate,
    scale,
    smaller,
    sub,
)
from simeye.render import block as b
from simeye.render.block import BLOCK, footprint, gain, get, get3, put, put2, put3, times
from simeye.render.obstacles import passing_share
from simeye.render.scene import Lamp, Moment

# How much of the ambient light reaches bare skin, and the eye however deep it lies behind the lids.
SKY_SHARE, LEAST_EYE_SKY_SHARE = single((0.8, 0.12))
# The face's shadow is tested this far toward the lamp, and is this many times sharper than that.
SHADOW_TEST_MM, SHADOW_SHARPNESS, LID_SHADOW_SOFTNESS_MM = single((11.0, 4.5, 1.1))
BRIGHT_PUPIL_AT_RADIUS_MM = single(2.0)  # the pupil for which its albedo is given
INVERSE_PI = single(1 / np.pi)


@inline
def irradiance(lamp: Lamp, p: Vec) -> tuple[float, Vec]:
    """On a surface that faces the lamp, and the unit direction to it."""
    offset = sub(lamp.position, p)
    inverse = 1.0 / np.sqrt(dot(offset, offset) + 1.0)
    toward = scale(offset, inverse)
    beam = saturate(1.0 - lamp.beam_slope * (1.0 + dot(toward, lamp.axis)))
    return lamp.intensity * beam * inverse * inverse, toward


@inline
def face_shadow(face: anatomy.Face, lamp: Lamp, p: Vec, toward: Vec) -> float:
    """Brow, nose and cheek, from how closely the way to the lamp passes the skin at one point."""
    reach = smaller(0.6 * dot(sub(lamp.position, p), toward) + 0.01, SHADOW_TEST_MM)
    sharpness = SHADOW_SHARPNESS / reach
    return edge(skin_surface.skin_distance(face, along(p, toward, reach)) * sharpness)


@inline
def _past_lids(now: Moment, across: float, up: float, softness: float) -> float:
    upper, lower = lid_opening.lid_edges(now.face, now.lids, across)
    return edge(smaller(upper - up, up - lower) / softness + 0.2)


@inline
def lid_shadow(now: Moment, p: Vec, toward: Vec, softness: float) -> float:
    """The share of the light along `toward` that the lids let reach a point of the eyeball."""
    across, up = lid_opening.chart(lid_opening.lid_exit(now.face, p, toward))
    return _past_lids(now, across, up, softness)


@inline
def _wrapped(cosine: float, wrap: float) -> float:
    return saturate((cosine + wrap) / (1.0 + wrap))


@inline
def _lobe(cosine: float, spread: float) -> float:
    """A highlight of the half-angle's cosine, of unit integral whatever its spread."""
    falloff = 1.0 / (1.0 + (1.0 - cosine) / spread)
    return falloff * falloff * falloff / spread


@inline
def ambient_light(block: Array, now: Moment, sees_eye: bool) -> None:
    for i in range(BLOCK):
        normal, openness = get3(block, b.SKIN_NORMAL, i), get(block, b.SKIN_OPENNESS, i)
        sky = now.ambient * (1.0 + dot(normal, now.ambient_from)) * SKY_SHARE
        put(block, b.SKIN_LIGHT, i, sky * openness)
        put(block, b.SKIN_FILL, i, now.ambient * (1.0 - openness) * SKY_SHARE)
        grazing = cornea.reflectance(0.25 - 0.75 * dot(normal, get3(block, b.RAY, i)))
        put(block, b.SKIN_SHEEN, i, sky * openness * grazing * get(block, b.SKIN_GLOSS, i) * 0.3)
    for i in range(BLOCK if sees_eye else 0):
        normal, ray = get3(block, b.EYE_NORMAL, i), get3(block, b.RAY, i)
        openness = get(block, b.EYE_OPENNESS, i)
        sky = SKY_SHARE + 0.5 * dot(normal, now.ambient_from)
        put(block, b.EYE_LIGHT, i, now.ambient * sky * mix(LEAST_EYE_SKY_SHARE, 1.0, openness))
        cosine = -dot(normal, ray)
        mirrored = along(ray, normal, 2.0 * cosine)
        toward_light = larger(dot(mirrored, now.ambient_from) * 1.6, 0.0)
        surroundings = 0.2 + 6.0 * edge((toward_light - 0.9) * 14.0)
        clear = edge(mirrored[2] * 2.2 - 0.6) * openness
        put(block, b.EYE_SHEEN, i, now.ambient * surroundings * clear * cornea.reflectance(cosine))


@inline
def mask_lamp(block: Array, mask: Array, basis: Basis) -> None:
    """Scales the unshadowed share by what the frame lets past."""
    for i in range(BLOCK):
        away = scale(get3(block, b.TOWARD, i), -1.0)
        times(block, b.UNSHADOWED, i, passing_share(mask, basis, away))


@inline
def _face_lamp(block: Array, lamp: Lamp, point_row: int) -> None:
    for i in range(BLOCK):
        arriving, toward = irradiance(lamp, get3(block, point_row, i))
        put(block, b.ARRIVING, i, arriving)
        put3(block, b.TOWARD, i, toward)


@inline
def shadow_lamp(block: Array, now: Moment, lamp: Lamp) -> None:
    _face_lamp(block, lamp, b.SKIN_POINT)
    for i in range(BLOCK):
        p, toward = get3(block, b.SKIN_POINT, i), get3(block, b.TOWARD, i)
        put(block, b.UNSHADOWED, i, face_shadow(now.face, lamp, p, toward))


@inline
def light_skin(block: Array, now: Moment) -> None:
    for i in range(BLOCK):
        normal = get3(block, b.SKIN_NORMAL, i)
        arriving, toward = get(block, b.ARRIVING, i), get3(block, b.TOWARD, i)
        cosine, lit = dot(normal, toward), arriving * get(block, b.UNSHADOWED, i)
        gain(block, b.SKIN_LIGHT, i, lit * _wrapped(cosine, now.shading.wrap))
        gain(
            block,
            b.SKIN_FILL,
            i,
            now.shading.bounce * mix(arriving, lit, 0.5) * (1.35 - get(block, b.SKIN_OPENNESS, i)),
        )
        halfway = dot(normal, normalised(sub(toward, get3(block, b.RAY, i))))
        sheen = now.shading.sheen * _lobe(halfway, now.shading.sheen_spread)
        sheen *= get(block, b.SKIN_GLOSS, i)
        gain(block, b.SKIN_SHEEN, i, lit * sheen * saturate(cosine * 4.0))


@inline
def light_eye(block: Array, now: Moment, lamp: Lamp) -> None:
    """Follows `light_skin`, whose shadows from the face and the frame it keeps."""
    _face_lamp(block, lamp, b.EYE_POINT)
    for i in range(BLOCK):
        p, toward = get3(block, b.EYE_POINT, i), get3(block, b.TOWARD, i)
        around = get(block, b.ARRIVING, i) * (0.25 + 0.75 * get(block, b.UNSHADOWED, i))
        gain(
            block,
            b.EYE_LIGHT,
            i,
            now.shading.bounce * around * (0.5 + 0.25 * get(block, b.EYE_OPENNESS, i)),
        )
        put2(block, b.EYE_CHART, i, lid_opening.chart(lid_opening.lid_exit(now.face, p, toward)))
    for i in range(BLOCK):
        across, up, _ = get3(block, b.EYE_CHART, i)
        times(
            block,
            b.UNSHADOWED,
            i,
            _past_lids(now, across, up, LID_SHADOW_SOFTNESS_MM + footprint(block, b.EYE_REACH, i)),
        )
    for i in range(BLOCK):
        normal, width = get3(block, b.EYE_NORMAL, i), footprint(block, b.EYE_REACH, i)
        arriving, toward = get(block, b.ARRIVING, i), get3(block, b.TOWARD, i)
        on_cornea, lit = get(block, b.ON_CORNEA, i), arriving * get(block, b.UNSHADOWED, i)
        # The cornea gathers oblique light onto the iris, which is flat.
        cosine = mix(dot(normal, toward), 0.25 + 0.75 * dot(now.eye[2], toward), on_cornea)
        gain(block, b.EYE_LIGHT, i, lit * _wrapped(cosine, now.shading.wrap))
        halfway = dot(normal, normalised(sub(toward, get3(block, b.RAY, i))))
        wet = 0.25 * cornea.NORMAL_REFLECTANCE * _lobe(halfway, 0.004 + 0.012 * width * width)
        gain(block, b.EYE_SHEEN, i, lit * wet * (1.0 - on_cornea))


@inline
def pupil_glow(now: Moment, lamp: Lamp) -> float:
    """The bright-pupil effect, as radiance times pi."""
    centre = scale(now.eye[2], now.eyeball.iris_offset)
    arriving, toward = irradiance(lamp, centre)
    apart = length(sub(toward, normalised(sub(now.origin, centre)))) / now.shading.bright_pupil_rad
    size = now.pupil_radius / BRIGHT_PUPIL_AT_RADIUS_MM
    entering = saturate(dot(toward, now.eye[2])) * size * size
    falloff = 1.0 / (1.0 + apart * apart)
    return arriving * now.shading.bright_pupil * entering * falloff * falloff * falloff


@inline
def compose(
    block: Array, now: Moment, albedos: Array, glow: float, out: Array, sees_eye: bool
) -> None:
    """Writes one channel's radiance in W/m2/sr."""
    skin, flesh, sclera, iris, inner_iris, hair = (
        albedos[0], albedos[1], albedos[2], albedos[3], albedos[4], albedos[5],
    )  # fmt: skip
    for i in range(BLOCK):
        bare = mix(skin, flesh, get(block, b.SKIN_FLUSH, i)) * get(block, b.SKIN_TONE, i)
        hairy = get(block, b.SKIN_HAIR, i)
        light = get(block, b.SKIN_LIGHT, i) + skin * get(block, b.SKIN_FILL, i)
        leaving = mix(bare, smaller(hair, bare), hairy) * light + get(block, b.SKIN_SHEEN, i) * (
            1.0 - hairy
        )
        out[i] = (
            mix(now.shading.background * now.ambient, leaving, get(block, b.ON_FACE, i))
            * INVERSE_PI
        )
    for i in range(BLOCK if sees_eye else 0):
        light = get(block, b.EYE_LIGHT, i)
        white = mix(sclera, flesh, get(block, b.SCLERA_FLUSH, i)) * get(block, b.SCLERA_TONE, i)
        coloured = mix(iris, inner_iris, get(block, b.IRIS_INNER, i)) * get(block, b.IRIS_TONE, i)
        pupil = light * now.shading.dark_pupil + glow * flesh
        inside = mix(coloured * light, pupil, get(block, b.IN_PUPIL, i))
        leaving = mix(white * light, inside, get(block, b.ON_CORNEA, i)) + get(
            block, b.EYE_SHEEN, i
        )
        out[i] = mix(out[i], leaving * INVERSE_PI, get(block, b.ON_EYE, i))
