"""One camera's view of one wearer, as the single-precision arrays that the kernels read.

All of it is in the socket frame of the eye that the camera serves.
"""

from typing import NamedTuple

import numpy as np

from simeye.arrays import Array, singles
from simeye.design.population import Tissues
from simeye.eye.anatomy import Eyeball, Face, Lids
from simeye.eye.compiled import inline, single
from simeye.eye.lid_opening import CHART_RADIUS_MM, LOWER_BEVEL_MM
from simeye.eye.skin_surface import skin_distance, skin_gradient
from simeye.eye.states import SIDES, States, socket_from_head
from simeye.eye.vectors import Basis, Vec, columns, vec
from simeye.render.view import View

LUMENS_PER_WATT = 250.0  # of white light, counting the visible band only
SUN_DISTANCE_MM = 5000.0
SUN_RADIUS_MM = 120.0  # a hazy sun, or a lamp
MARGIN_LIFT_MM = 0.3  # of the lower lid's inner edge off the globe


class Shading(NamedTuple):
    """The figures of `Tissues` that hold for every channel, in the camera's band."""

    dark_pupil: float
    bright_pupil: float
    bright_pupil_rad: float
    background: float
    wrap: float
    bounce: float
    sheen: float
    sheen_spread: float
    brow_cover: float


class Scene(NamedTuple):
    face: Face
    eyeball: Eyeball
    shading: Shading
    albedos: Array  # (channel, tissue)
    pattern: float
    infrared: float  # 1 or 0
    socket_from_camera: Array  # (n, 3, 4)
    socket_from_eye: Array  # (n, 3, 3)
    lids: Array  # (n, 2), on the chart
    pupil_radius: Array
    ambient: Array  # (n, 4): W/m2, then the side that it comes from
    lights: Array  # (n, light, 9): the fields of Lamp
    gains: Array  # (n, light), which `lights` already holds; the sun has none


class Moment(NamedTuple):
    """One frame of a Scene, as scalars."""

    face: Face
    eyeball: Eyeball
    shading: Shading
    origin: Vec
    clearance: float  # of the camera from the skin
    away: Vec  # the direction in which that clearance grows
    camera: Basis
    eye: Basis
    lids: Lids
    pupil_radius: float
    ambient: float
    ambient_from: Vec
    pattern: float
    infrared: float  # 1 or 0


class Lamp(NamedTuple):
    position: Vec
    axis: Vec
    intensity: float  # W/m2 at one millimetre
    beam_slope: float
    radius: float


@inline
def moment_of(scene: Scene, frame: int) -> Moment:
    pose, ambient = scene.socket_from_camera[frame], scene.ambient[frame]
    origin = vec(pose[:, 3])
    clearance = skin_distance(scene.face, origin)
    return Moment(
        scene.face,
        scene.eyeball,
        scene.shading,
        origin,
        clearance,
        skin_gradient(scene.face, origin, clearance),
        columns(pose),
        columns(scene.socket_from_eye[frame]),
        Lids(scene.lids[frame, 0], scene.lids[frame, 1]),
        scene.pupil_radius[frame],
        ambient[0],
        vec(ambient[1:]),
        scene.pattern,
        scene.infrared,
    )


@inline
def lamp_of(lights: Array, index: int) -> Lamp:
    row = lights[index]
    return Lamp(vec(row), vec(row[3:]), row[6], row[7], row[8])


def chart_lids(states: States, side: int) -> Array:
    """From the front, the upper lid's outer edge and the lower lid's inner edge bound the opening."""
    upper_mm, lower_mm = states.lids_mm[:, SIDES.index(side)].T
    lower = (
        lower_mm * CHART_RADIUS_MM / (states.wearer.eye(side).eyeball.radius + MARGIN_LIFT_MM)
        + LOWER_BEVEL_MM
    )
    return np.stack([lower + upper_mm - lower_mm, lower], axis=-1)


def _shading(tissues: Tissues, infrared: bool) -> Shading:
    figures = dict(tissues) | {
        "dark_pupil": tissues.dark_pupil[infrared],
        "bright_pupil_rad": tissues.bright_pupil_mrad / 1000,
    }
    return Shading(*singles([figures[key] for key in Shading._fields]))


def build_scene(view: View, states: States) -> Scene:
    wearer, side = states.wearer, view.camera.side
    from_head = socket_from_head(wearer, side)
    from_mount = (from_head @ states.head_from_mount)[:, :3]
    infrared = view.camera.spec.band == "infrared"
    ambient = states.infrared_w_m2 if infrared else states.ambient_lux / LUMENS_PER_WATT
    ambient_from = states.ambient_from * [side, 1, 1]

    sunny, gains = bool(states.sun_share.any()), view.gains(states)
    lights = np.zeros((len(states), len(view.lights) + sunny, 9), np.float32)
    for index, (light, share) in enumerate(zip(view.lights, view.light_shares, strict=True)):
        lights[:, index, :3] = from_mount @ np.append(light.position_mm, 1)
        lights[:, index, 3:6] = from_mount @ np.append(light.axis, 0)
        lights[:, index, 6] = 1000 * light.intensity_mw_sr * share * gains[:, index]
        lights[:, index, 7:] = light.beam_slope, light.radius_mm
    if sunny:
        bearing = ambient_from / np.linalg.norm(ambient_from, axis=-1, keepdims=True)
        lights[:, -1, :3] = bearing * SUN_DISTANCE_MM
        lights[:, -1, 6] = ambient * states.sun_share * SUN_DISTANCE_MM**2
        lights[:, -1, 8] = SUN_RADIUS_MM

    arrays = (
        from_mount @ view.camera.mount_from_camera,
        states.socket_from_eye[:, SIDES.index(side)],
        chart_lids(states, side),
        states.pupil_mm / 2,
        np.column_stack([ambient * (1 - states.sun_share), ambient_from]),
        lights,
        gains,
    )
    return Scene(
        wearer.eye(side).face,
        wearer.eye(side).eyeball,
        _shading(wearer.tissues, infrared),
        wearer.albedos(view.wavelengths_nm),
        single(wearer.pattern / 16),
        single(float(infrared)),
        *(np.ascontiguousarray(array, dtype=np.float32) for array in arrays),
    )
