"""How people hold a tablet. The four postures are TabletGaze's; their figures are assumed."""

from typing import NamedTuple

import numpy as np

from simeye.arrays import Array
from simeye.design import geometry


class Posture(NamedTuple):
    distance_mm: float
    above_deg: float  # of the eyes, over the screen's normal
    looking_down_deg: float  # at the screen's centre, with the head where it is


POSTURES = {
    "sitting": Posture(400, 10, 14),
    "standing": Posture(380, 14, 18),
    "slouching": Posture(360, 4, 12),
    "lying": Posture(350, -2, 10),
}
DISTANCE_MM = (300.0, 500.0)
# Standard deviations between sessions: distance, the eyes' two angles from the normal, and the
# head's yaw, pitch and roll. Hands and head move by a share of that within one.
SPREADS, WITHIN, HEAD_FOLLOWS = np.array([40.0, 4.0, 6.0, 3.0, 4.0, 3.0]), 0.35, 0.15


def head_from_screen(
    session: Array, target_mm: Array, rng: np.random.Generator, movement: float = 1.0
) -> Array:
    """(n, 4, 4). Sessions take the postures in turn, and the head turns a little with the gaze."""
    n = len(session)
    between = rng.normal(size=(session.max() + 1, 6))[session]
    distance, aside, above, yaw, pitch, roll = (
        (between + WITHIN * rng.normal(size=(n, 6))) * SPREADS * movement
    ).T
    usual = np.array(list(POSTURES.values()))[session % len(POSTURES)]
    reach = np.clip(usual[:, 0] + distance, *DISTANCE_MM)
    eyes = geometry.direction(np.column_stack([aside, usual[:, 1] + above])) * reach[:, None]

    forward = geometry.unit(HEAD_FOLLOWS * target_mm - eyes)
    left = geometry.unit(np.cross([0.0, 1.0, 0.0], forward))
    facing = np.stack([left, np.cross(forward, left), forward], axis=-1)
    turn = geometry.rotations(np.radians(np.column_stack([pitch - usual[:, 2], yaw, roll])))
    pose = np.tile(np.eye(4), (n, 1, 1))
    pose[:, :3, :3] = (facing @ turn).swapaxes(1, 2)
    pose[:, :3, 3] = -(pose[:, :3, :3] @ eyes[..., None])[..., 0]
    return pose
