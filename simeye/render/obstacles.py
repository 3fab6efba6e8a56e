"""Where the frame blocks a camera or a light. It moves with them, so this is worked out once."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from simeye.arrays import Array
from simeye.design import frame_mesh, geometry
from simeye.design.frame import Frame
from simeye.design.intrinsics import Intrinsics
from simeye.design.rig import PlacedCamera, PlacedLight, Placement
from simeye.eye.compiled import inline, single
from simeye.eye.vectors import Basis, Vec, into, mix, saturate

# A part may be sunk into the frame: material this close to it is taken to be drilled away.
SEAT_MM = 2.0
MASK_SIDE = 48
REMEMBERED_SAMPLES = 40_000
SLIP_MARGIN_RAD = 0.1
_MASK_SCALE, _MASK_STRIDE = single((MASK_SIDE - 1.0, float(MASK_SIDE)))
_NEXT, _BELOW = np.uint32(1), np.uint32(MASK_SIDE)


class Obstacle(NamedTuple):
    """The frame as one camera sees it, per sample."""

    cover: Array
    reach_mm: Array


class LightMasks(NamedTuple):
    """Per light, the share that passes the frame in each direction of the half-space it faces."""

    passing: Array  # (light, MASK_SIDE squared), by the sines of the direction
    camera_from_light: Array  # (light, 3, 3)
    shaded: Array  # whether the frame blocks anything that the eye region would get


def _reach(frame: Frame, pose: Array, rays: Array) -> Array:
    """Distance to the frame along rays given in the coordinates of a part at `pose`."""
    directions = rays.reshape(-1, 3) @ pose[:3, :3].T
    hits = frame_mesh.first_hits(frame, pose[:3, 3] + directions * SEAT_MM, directions)
    return hits.reshape(rays.shape[:-1]) + SEAT_MM


def in_view(frame: Frame, camera: PlacedCamera, grid: Intrinsics) -> Obstacle | None:
    """Small views are remembered, since a search and the designer move one camera at a time."""
    find = _remembered if math.prod(grid.size_px) <= REMEMBERED_SAMPLES else _found
    return find(frame, camera.placement, grid)


def _found(frame: Frame, placed: Placement, grid: Intrinsics) -> Obstacle | None:
    camera, (width, height) = placed.camera, grid.size_px
    if not np.isfinite(_reach(frame, camera.mount_from_camera, grid.rays())).any():
        return None
    fine = 3 if width * height < 200_000 else 1
    rays = grid.resized((width * fine, height * fine)).rays()
    reach = _reach(frame, camera.mount_from_camera, rays).reshape(height, fine, width, fine)
    nearest = np.minimum(reach.min(axis=(1, 3)), 1e4)
    return Obstacle(
        np.isfinite(reach).mean(axis=(1, 3)).astype(np.float32), nearest.astype(np.float32)
    )


_remembered = lru_cache(maxsize=256)(_found)


@cache
def _mask_rays() -> Array:
    sines = np.stack(np.meshgrid(*[np.linspace(-1, 1, MASK_SIDE)] * 2), axis=-1)
    ahead = np.sqrt(np.maximum(1 - (sines**2).sum(-1, keepdims=True), 1e-4))
    return geometry.unit(np.concatenate([sines, ahead], axis=-1))


@lru_cache(maxsize=256)
def _before_light(frame: Frame, position_mm: tuple[float, ...]) -> tuple[Array, Array]:
    """The pose of a light that faces its eye, and the depth of the frame in each direction."""
    place, rays = np.array(position_mm), _mask_rays()
    pose = geometry.aimed(place, geometry.nominal_pupil(geometry.side_of(place)))
    return pose, _reach(frame, pose, rays) * rays[..., 2]


def light_masks(
    frame: Frame | None, lights: Sequence[PlacedLight], camera: PlacedCamera
) -> LightMasks:
    # One more than there are lights: the sun is never masked.
    passing = np.ones((len(lights) + 1, MASK_SIDE, MASK_SIDE), np.float32)
    bases = np.tile(np.eye(3, dtype=np.float32), (len(lights) + 1, 1, 1))
    for index, light in enumerate(lights if frame else ()):
        assert frame is not None
        pupil = geometry.nominal_pupil(light.side)
        pose, depth = _before_light(frame, tuple(light.position_mm.tolist()))
        # Only what stands between the light and the eye region casts a shadow on it.
        distance = np.linalg.norm(pupil - light.position_mm)
        in_view = geometry.unit(_viewed_points(camera) - light.position_mm) @ pose[:3, 2]
        widest = np.arccos(in_view.min()) + SLIP_MARGIN_RAD
        blocked = (depth < distance) & (_mask_rays()[..., 2] > np.cos(widest))
        passing[index] = cv2.GaussianBlur((~blocked).astype(np.float32), (3, 3), 0)
        bases[index] = camera.mount_from_camera[:3, :3].T @ pose[:3, :3]
    return LightMasks(passing.reshape(len(passing), -1), bases, passing.min(axis=(1, 2)) < 0.999)


def _viewed_points(camera: PlacedCamera) -> Array:
    """Roughly the part of the face that the camera sees."""
    distance = np.linalg.norm(geometry.nominal_pupil(camera.side) - camera.position_mm)
    rays = camera.intrinsics.resized((8, 8)).rays().reshape(-1, 3)
    return geometry.transformed(camera.mount_from_camera, rays * distance)


@inline
def passing_share(mask: Array, basis: Basis, direction: Vec) -> float:
    """Bilinear look-up of a unit direction away from the light, in the frame of `basis`."""
    local = into(basis, direction)
    x = saturate(local[0] * 0.5 + 0.5) * _MASK_SCALE * 0.9999
    y = saturate(local[1] * 0.5 + 0.5) * _MASK_SCALE * 0.9999
    at = np.uint32(np.floor(y) * _MASK_STRIDE + np.floor(x))
    x, y = x - np.floor(x), y - np.floor(y)
    top = mix(mask[at], mask[at + _NEXT], x)
    return mix(top, mix(mask[at + _BELOW], mask[at + _BELOW + _NEXT], x), y)


def is_outside_lens(frame: Frame, position_mm: Array) -> bool:
    """Whether a part reaches its eye through the spectacle lens."""
    side = geometry.side_of(position_mm)
    from_mount = np.linalg.inv(frame_mesh.lens_pose(frame, side))
    part, pupil = geometry.transformed(from_mount, [position_mm, geometry.nominal_pupil(side)])
    if frame.lenses == "none" or part[2] < frame.rim_mm:
        return False
    crossing = part + (pupil - part) * part[2] / (part[2] - pupil[2])
    return bool(within_lens(frame, crossing))


def within_lens(frame: Frame, local_mm: Array) -> Array:
    half_size = np.array([frame.lens_width_mm, frame.lens_height_mm]) / 2
    return (np.abs(local_mm[..., :2] / half_size) ** frame.squareness).sum(axis=-1) < 1
