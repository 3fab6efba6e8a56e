"""The kernel of both renderers: every frame of a Scene, a block of rays at a time."""

from typing import NamedTuple

import numpy as np

from simeye.arrays import Array
from simeye.eye.compiled import inline, kernel, single
from simeye.eye.skin_surface import lid_distance
from simeye.eye.vectors import Basis, columns, mix, normalised, out_of, scale, sub
from simeye.eye.wearers import TISSUES
from simeye.render import block as b
from simeye.render import globe, lighting, overlays, skin, textures
from simeye.render.block import BLOCK, get, get3, put
from simeye.render.obstacles import LightMasks, passing_share
from simeye.render.scene import Moment, Scene, lamp_of, moment_of

BACKGROUND, SKIN, LID, CARUNCLE, SCLERA, IRIS, PUPIL, LASHES, FRAME = range(9)
PARTS = ("background", "skin", "lid", "caruncle", "sclera", "iris", "pupil", "lashes", "frame")
LASH_AMBIENT_PER_SR = single(0.2)
_LASH_TISSUE = TISSUES.index("lash")
_FURTHEST_HIT_MM, _LID_LABEL_MM = single((900.0, 1.0))


class Sampling(NamedTuple):
    ray_blocks: Array  # (block, 4 * BLOCK)
    lash_blocks: Array  # (block, lashes.ROWS * BLOCK)
    lash_overlap: float
    lens: tuple[float, ...]
    height: int
    width: int
    tolerance_mm: float
    march_steps: int
    detail: bool
    masks: LightMasks
    # The frame in view, each (samples,) or empty; its radiance is (channel, light, samples) per
    # unit of each LED's gain, then (channel, samples) per unit of ambient light.
    frame_cover: Array
    frame_reach: Array
    frame_lit: Array
    frame_ambient: Array


@kernel
def trace(
    scene: Scene, sampling: Sampling, hits: Array, image: Array, glints: Array, parts: Array
) -> None:
    """Fills `image` (n, channel, padded samples) and `glints` (n, lamp, GLINT_FIELDS).

    `hits` (n, 2, padded samples) gives the distances to the skin and the eyeball where another
    renderer has found them; if it is empty, they are traced. `parts` (n, padded samples) is
    filled with indices into PARTS unless it is empty.
    """
    height, width = sampling.height, sampling.width
    block = np.zeros(b.ROWS * BLOCK, np.float32)
    reach = np.empty(image.shape[2], np.float32)
    reach_grid = reach[: height * width].reshape(height, width)
    hidden = np.empty((height + 2, width + 2), np.float32)  # by lashes, with a border
    behind_frame = np.zeros(height * width, np.float32)
    same_strands = (sampling.lash_blocks[:, :BLOCK] == sampling.lash_blocks[:1, :BLOCK]).all()
    for frame in range(len(image)):
        now, lights = moment_of(scene, frame), scene.lights[frame]
        glow, on_lashes = _survey_lamps(now, lights, sampling, glints[frame])
        for number in range(len(sampling.ray_blocks)):
            span = slice(number * BLOCK, (number + 1) * BLOCK)
            skin.aim(block, now, sampling.ray_blocks[number])
            if len(hits):
                _take_hits(block, now, hits[frame, 0, span], hits[frame, 1, span])
            else:
                skin.march(block, now, sampling.tolerance_mm, sampling.march_steps)
            sees_eye = _dress(block, now, sampling.detail, len(hits) == 0)
            _light(block, now, lights, sampling.masks, sees_eye)
            for channel in range(image.shape[1]):
                out = image[frame, channel, span]
                lighting.compose(block, now, scene.albedos[channel], glow, out, sees_eye)
            _keep_reach(block, reach[span])
            if len(parts):
                _label(block, now, parts[frame, span])
        _cover_with_lashes(block, now, sampling, same_strands, reach_grid, hidden)
        _cover_with_frame(sampling.frame_cover, sampling.frame_reach, reach, behind_frame)
        for channel in range(image.shape[1]):
            out = image[frame, channel]
            _draw_lashes(hidden, on_lashes * scene.albedos[channel, _LASH_TISSUE], out)
            if len(sampling.frame_cover):
                lit, unlit = sampling.frame_lit[channel], sampling.frame_ambient[channel]
                _draw_frame(behind_frame, lit, scene.gains[frame], unlit, now.ambient, out)
        _dim_glints(hidden, behind_frame, glints[frame])
        if len(parts):
            _label_overlays(hidden, behind_frame, parts[frame])


@inline
def _survey_lamps(
    now: Moment, lights: Array, sampling: Sampling, glints: Array
) -> tuple[float, float]:
    """Places each lamp's glint. Returns the bright pupil's glow, and the light on the lashes."""
    masks, poses, _ = sampling.masks
    glow, on_lashes = 0.0, now.ambient * LASH_AMBIENT_PER_SR
    for index in range(len(lights)):
        lamp = lamp_of(lights, index)
        away = normalised(sub(scale(now.eye[2], now.eyeball.radius), lamp.position))
        passing = passing_share(masks[index], _mask_basis(now, poses[index]), away)
        glow += passing * lighting.pupil_glow(now, lamp)
        on_lashes += passing * overlays.lash_irradiance(now, lamp)
        overlays.place_glint(now, sampling.lens, lamp, passing, glints[index])
    return glow, on_lashes


@inline
def _light(
    block: Array, now: Moment, lights: Array, in_the_way: LightMasks, sees_eye: bool
) -> None:
    masks, poses, shaded = in_the_way
    lighting.ambient_light(block, now, sees_eye)
    for index in range(len(lights)):
        lamp = lamp_of(lights, index)
        lighting.shadow_lamp(block, now, lamp)
        if shaded[index]:
            lighting.mask_lamp(block, masks[index], _mask_basis(now, poses[index]))
        lighting.light_skin(block, now)
        if sees_eye:
            lighting.light_eye(block, now, lamp)


@inline
def _cover_with_lashes(
    block: Array, now: Moment, sampling: Sampling, same_strands: bool, reach: Array, hidden: Array
) -> None:
    hidden[:] = 0.0
    for number in range(len(sampling.lash_blocks)):
        points, new_roots = sampling.lash_blocks[number], number == 0 or not same_strands
        overlays.shade_lashes(block, now, sampling.lens, points, reach, hidden, new_roots)
    flat, overlap = hidden.ravel(), sampling.lash_overlap
    for i in range(len(flat)):
        flat[i] = overlays.lash_cover(flat[i], overlap)


@inline
def _cover_with_frame(cover: Array, frame_reach: Array, reach: Array, behind_frame: Array) -> None:
    for i in range(len(cover)):
        behind_frame[i] = cover[i] if frame_reach[i] < reach[i] else 0.0


@inline
def _mask_basis(now: Moment, camera_from_light: Array) -> Basis:
    x, y, z = columns(camera_from_light)
    return (out_of(now.camera, x), out_of(now.camera, y), out_of(now.camera, z))


@inline
def _take_hits(block: Array, now: Moment, skin: Array, eyeball: Array) -> None:
    globe.intersect(block, now)
    for i in range(BLOCK):
        put(block, b.SKIN_REACH, i, skin[i])
        put(
            block,
            b.EYE_REACH,
            i,
            eyeball[i] if eyeball[i] < _FURTHEST_HIT_MM else get(block, b.EYE_REACH, i),
        )


@inline
def _dress(block: Array, now: Moment, detail: bool, traced: bool) -> bool:
    """Gives each sample its surface, normal and tissues. Returns whether any is of the eye."""
    skin.shape(block, now, 1.0 if traced else 0.0)
    skin.chart(block, now, b.SKIN_POINT, b.SKIN_CHART)
    skin.colour(block, now)
    sees_eye = skin.cut_opening(block, now)
    skin.fold(block, now)
    if detail:
        textures.texture_skin(block, now)
    if sees_eye:
        if traced:
            globe.intersect(block, now)
        globe.add_caruncle(block, now)
        skin.chart(block, now, b.EYE_POINT, b.EYE_CHART)
        globe.meet_lids(block)
        globe.look_through_cornea(block, now)
        if detail:
            textures.texture_eye(block, now)
    else:
        globe.hide(block)
    skin.settle_normals(block)
    return sees_eye


@inline
def _keep_reach(block: Array, reach: Array) -> None:
    for i in range(BLOCK):
        reach[i] = mix(
            get(block, b.SKIN_REACH, i), get(block, b.EYE_REACH, i), get(block, b.ON_EYE, i)
        )


@inline
def _label(block: Array, now: Moment, parts: Array) -> None:
    for i in range(BLOCK):
        if get(block, b.ON_FACE, i) < 0.5:
            parts[i] = BACKGROUND
        elif get(block, b.ON_EYE, i) < 0.5:
            on_lid = lid_distance(now.face, get3(block, b.SKIN_POINT, i)) < _LID_LABEL_MM
            parts[i] = LID if on_lid or get(block, b.OPEN, i) > 0.5 else SKIN
        elif get(block, b.ON_CARUNCLE, i) > 0.5:
            parts[i] = CARUNCLE
        elif get(block, b.ON_CORNEA, i) < 0.5:
            parts[i] = SCLERA
        else:
            parts[i] = PUPIL if get(block, b.IN_PUPIL, i) > 0.5 else IRIS


@inline
def _draw_lashes(hidden: Array, radiance: float, image: Array) -> None:
    width = hidden.shape[1] - 2
    for row in range(hidden.shape[0] - 2):
        line, hair = image[row * width : (row + 1) * width], hidden[row + 1, 1:]
        for column in range(width):
            line[column] = mix(line[column], radiance, hair[column])


@inline
def _draw_frame(
    cover: Array, lit: Array, gains: Array, unlit: Array, ambient: float, image: Array
) -> None:
    for i in range(len(cover)):
        image[i] = mix(image[i], ambient * unlit[i], cover[i])
    for light in range(len(gains)):
        gain, own = gains[light], lit[light]
        for i in range(len(cover)):
            image[i] += gain * own[i] * cover[i]


@inline
def _dim_glints(hidden: Array, behind_frame: Array, glints: Array) -> None:
    height, width = hidden.shape[0] - 2, hidden.shape[1] - 2
    for glint in glints:
        column = min(max(int(glint[0] + 0.5), 0), width - 1)
        row = min(max(int(glint[1] + 0.5), 0), height - 1)
        glint[2] *= (1.0 - hidden[row + 1, column + 1]) * (1.0 - behind_frame[row * width + column])


@inline
def _label_overlays(hidden: Array, behind_frame: Array, parts: Array) -> None:
    height, width = hidden.shape[0] - 2, hidden.shape[1] - 2
    for row in range(height):
        for column in range(width):
            if behind_frame[row * width + column] > 0.5:
                parts[row * width + column] = FRAME
            elif hidden[row + 1, column + 1] > 0.5:
                parts[row * width + column] = LASHES
