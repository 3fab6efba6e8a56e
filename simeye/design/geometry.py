"""The head frame: +x is the wearer's left, +y up, +z forward, from between the eyes."""

import numpy as np
from numpy.typing import ArrayLike

from simeye.arrays import Array

NOMINAL_HALF_IPD_MM = 31.5
CORNEAL_APEX_MM = 13.2  # in front of the eye's centre of rotation
NOMINAL_PUPIL_MM = (NOMINAL_HALF_IPD_MM, 0.0, 10.0)  # the left entrance pupil, looking ahead
MIRROR = np.array([-1.0, 1.0, 1.0])


def unit(vectors: ArrayLike) -> Array:
    array = np.asarray(vectors, dtype=float)
    return array / np.linalg.norm(array, axis=-1, keepdims=True)


def direction(yaw_pitch_deg: ArrayLike) -> Array:
    """Unit vectors (..., 3) from angles (..., 2)."""
    yaw, pitch = np.moveaxis(np.radians(np.asarray(yaw_pitch_deg, dtype=float)), -1, 0)
    return np.stack([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)], -1)


def yaw_pitch(vectors: ArrayLike) -> Array:
    """Angles in degrees (..., 2) from vectors (..., 3) of any length."""
    x, y, z = np.moveaxis(np.asarray(vectors, dtype=float), -1, 0)
    return np.degrees(np.stack([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))], -1))


def angle_between(a: ArrayLike, b: ArrayLike) -> Array:
    """Degrees, exact near zero, where the arccosine is not."""
    first, second = unit(a), unit(b)
    apart, together = (np.linalg.norm(first + sign * second, axis=-1) for sign in (-1, 1))
    return np.degrees(2 * np.arctan2(apart, together))


def aimed(position: ArrayLike, look_at: ArrayLike, roll_deg: float = 0.0) -> Array:
    """The 4x4 pose of an upright OpenCV camera (x right, y down, z along the view)."""
    forward = unit(np.subtract(look_at, position))
    up = [0.0, 1.0, 0.0] if abs(forward[1]) < 0.9999 else [0.0, 0.0, np.sign(forward[1])]
    right = unit(np.cross(forward, up))
    down = np.cross(forward, right)
    cos, sin = np.cos(np.radians(roll_deg)), np.sin(np.radians(roll_deg))
    pose = np.eye(4)
    pose[:3] = np.column_stack(
        [cos * right + sin * down, cos * down - sin * right, forward, np.asarray(position)]
    )
    return pose


def rotations(vectors: Array) -> Array:
    """Rodrigues' formula, for rotation vectors (..., 3) in radians."""
    angle = np.linalg.norm(vectors, axis=-1)[..., None, None]
    cross = np.cross(np.eye(3), vectors[..., None, :])
    return (
        np.eye(3)
        + np.sinc(angle / np.pi) * cross
        + np.sinc(angle / (2 * np.pi)) ** 2 / 2 * cross @ cross
    )


def transformed(pose: Array, points: ArrayLike) -> Array:
    """Points (..., 3) through 4x4 poses that broadcast against them."""
    return (pose[..., :3, :3] @ np.asarray(points, dtype=float)[..., None])[..., 0] + pose[
        ..., :3, 3
    ]


def side_of(position_mm: ArrayLike) -> int:
    """Which eye a part serves: +1 for the left, -1 for the right."""
    return 1 if np.asarray(position_mm)[0] >= 0 else -1


def nominal_pupil(side: int) -> Array:
    return np.multiply(NOMINAL_PUPIL_MM, [side, 1, 1])
