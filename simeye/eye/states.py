"""What one wearer's eyes, glasses and surroundings do in each frame, whatever the layout."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from simeye.arrays import Array, stream
from simeye.design import geometry
from simeye.design.conditions import Conditions, Protocol
from simeye.eye import targets
from simeye.eye.wearers import Wearer

SIDES = (1, -1)  # the order of the eyes in every per-eye array: left, right
BLINK_CLOSURE = 0.3  # frames with lids further shut than this are left out of scores
BLINK_LOWER_LID_MM = 0.8  # how far the lower lid rises to meet the upper
NOSE_PAD_MM = np.array([0.0, -2.0, 22.0])  # what the glasses turn about when they slip
CLEARED_NOSE_MM, CLEARED_BROW_MM = 24.5, 7.0  # a more prominent one pushes the glasses out
# How long each kind of variation takes to change, where a schedule has times. These are assumed.
PACE_S = {"slip": 20.0, "ambient": 20.0, "drift": 20.0, "pupil": 3.0, "lids": 1.5, "fixation": 0.7}
OVERHEAD = geometry.unit([0.0, 1.0, 0.6])


@dataclass(frozen=True, eq=False)
class Schedule:
    """When each frame is taken and what is looked at. Frames of a session are consecutive."""

    target_mm: Array  # (n, 3), in the mount's frame
    session: Array  # one per wearing, from 0
    held_out: Array  # frames of the wearings kept for testing
    time_s: Array | None = None  # without times, each frame is independent of the last

    def __getitem__(self, rows: slice | Array) -> Self:
        return replace(self, **{k: v[rows] for k, v in vars(self).items() if v is not None})

    def followed_by(self, more: Self) -> Self:
        """Without times."""
        names = ("target_mm", "session", "held_out")
        return type(self)(*(np.concatenate([vars(self)[k], vars(more)[k]]) for k in names))


@dataclass(frozen=True, eq=False)
class States:
    wearer: Wearer
    head_from_mount: Array  # (n, 4, 4)
    socket_from_eye: Array  # (n, 2, 3, 3): rotations whose last column is the optical axis
    lids_mm: Array  # (n, 2, 2): heights of each eye's upper and lower margin above its centre
    pupil_mm: Array  # diameter
    closure: Array  # 0 open, 1 shut
    ambient_lux: Array
    infrared_w_m2: Array  # ambient
    ambient_from: Array  # (n, 3) in the head frame; its length, up to 1, is how one-sided it is
    sun_share: Array  # of the ambient light, arriving along ambient_from
    light_gain: Array  # (n, lights of the rig), or (n, 1) for all of them alike
    time_s: Array | None = None  # None where each frame is independent of the last

    def __len__(self) -> int:
        return len(self.pupil_mm)

    def __getitem__(self, rows: slice | Array) -> Self:
        columns = {f.name: getattr(self, f.name) for f in fields(self)[1:]}
        return replace(self, **{k: v[rows] for k, v in columns.items() if v is not None})


def make_schedule(conditions: Conditions, protocol: Protocol, rng: np.random.Generator) -> Schedule:
    """The training wearings, and then those for testing."""
    test_frames = targets.held_out_frames(protocol)
    counts = (protocol.frames - test_frames, test_frames)
    train, test = (
        np.arange(n) * min(wearings, n) // n
        for n, wearings in zip(counts, protocol.wearings, strict=True)
    )
    session = np.concatenate([train, test + train[-1] + 1])
    places, depth_mm, time_s = targets.gazes(conditions, protocol, session, rng)
    return Schedule(
        target_mm=geometry.direction(places * conditions.gaze_range_deg) * depth_mm[:, None],
        session=session,
        held_out=np.repeat([False, True], counts),
        time_s=time_s,
    )


def sample(
    wearer: Wearer, conditions: Conditions, schedule: Schedule, seed: int, held: Array | None = None
) -> States:
    """Each kind of variation has its own random stream, so changing one leaves the others.

    `held` is head_from_mount for a mount that is not worn, and so does not slip.
    """
    session, n = schedule.session, len(schedule.session)

    def rng(purpose: str) -> np.random.Generator:
        return stream(seed, "states", wearer.name, purpose)

    def drifting(draw: np.random.Generator, size: int, pace_s: float) -> Array:
        """Of unit spread, and a new value every `pace_s` or so."""
        if schedule.time_s is None:
            return draw.normal(size=(n, size))
        steps = np.abs(np.diff(schedule.time_s, prepend=schedule.time_s[0])) / pace_s
        knot, share = np.divmod(np.cumsum(np.minimum(steps, 2)), 1)
        knots, turn = draw.normal(size=(int(knot[-1]) + 2, size)), share[:, None] * np.pi / 2
        return knots[knot.astype(int)] * np.cos(turn) + knots[knot.astype(int) + 1] * np.sin(turn)

    def wandering(purpose: str, within: float, size: int) -> Array:
        """Unit spread between wearings, and `within` as much again during one."""
        draw = rng(purpose)
        between = draw.normal(size=(session.max() + 1, size))[session]
        return np.clip(between + within * drifting(draw, size, PACE_S[purpose]), -3, 3)

    def spread_over(bounds: tuple[float, float], normal: Array) -> Array:
        return bounds[0] + (bounds[1] - bounds[0]) / (1 + np.exp(-1.7 * normal))

    slip = wandering("slip", conditions.slip_within, 6)
    head_from_mount = slipped(
        slip[:, :3] * conditions.slip_between_mm + _fit_mm(wearer, conditions, rng("fit")),
        slip[:, 3:] * conditions.slip_between_deg,
    )
    head_from_mount, target = head_from_mount if held is None else held, schedule.target_mm
    if held is not None or not conditions.chin_rest:
        target = geometry.transformed(head_from_mount, target)
    miss = drifting(rng("fixation"), 2, PACE_S["fixation"]) * conditions.fixation_error_deg
    missed = geometry.direction(geometry.yaw_pitch(target) + miss)
    target = missed * np.linalg.norm(target, axis=-1, keepdims=True)

    light = wandering("ambient", 0.5, 4)
    lux = conditions.lux_at(spread_over((0, 1), light[:, 0]))
    bearing = geometry.unit(OVERHEAD + conditions.ambient_unevenness * light[:, 1:])
    dilation = 0.6 * wandering("pupil", 0.8, 1)[:, 0] - 0.5 * light[:, 0] + 0.6 * wearer.pupil_bias
    blinks = rng("blinks").uniform(size=(2, n))
    closure = np.where(blinks[0] < conditions.blink_share, blinks[1], 0.0)
    lid_noise = 0.7 * wandering("lids", 1.0, 2) * conditions.lid_jitter_mm * [1.0, 0.5]
    return States(
        wearer=wearer,
        head_from_mount=head_from_mount,
        socket_from_eye=eye_rotations(wearer, target),
        lids_mm=lids(wearer, geometry.yaw_pitch(target)[:, 1], closure, lid_noise),
        pupil_mm=spread_over(conditions.pupil_mm, dilation),
        closure=closure,
        ambient_lux=lux,
        infrared_w_m2=lux / 1000 * conditions.infrared_w_m2_per_klux,
        ambient_from=bearing * 0.6,
        sun_share=np.full(n, conditions.sun_share),
        light_gain=1 + conditions.light_drift * wandering("drift", 0.2, 1),
        time_s=schedule.time_s,
    )


def posed(
    wearer: Wearer,
    gaze_deg: ArrayLike = (0.0, 0.0),
    *,
    pupil_mm: float = 4.0,
    closure: float = 0.0,
    ambient_lux: float = 300.0,
    infrared_w_m2: float = 0.1,
    ambient_from: ArrayLike = OVERHEAD * 0.6,
    sun_share: float = 0.0,
) -> States:
    """A wearer who looks into the distance at each (yaw, pitch), with the glasses in place."""
    gaze = np.atleast_2d(np.asarray(gaze_deg, dtype=float))
    ones = np.ones(len(gaze))
    return States(
        wearer=wearer,
        head_from_mount=np.tile(np.eye(4), (len(gaze), 1, 1)),
        socket_from_eye=eye_rotations(wearer, geometry.direction(gaze) * 1e6),
        lids_mm=lids(wearer, gaze[:, 1], closure * ones, np.zeros((len(gaze), 2))),
        pupil_mm=pupil_mm * ones,
        closure=closure * ones,
        ambient_lux=ambient_lux * ones,
        infrared_w_m2=infrared_w_m2 * ones,
        ambient_from=np.outer(ones, np.asarray(ambient_from)),
        sun_share=sun_share * ones,
        light_gain=ones[:, None],
    )


def socket_from_head(wearer: Wearer, side: int) -> Array:
    """For the right eye this includes a mirroring."""
    pose = np.diag([float(side), 1.0, 1.0, 1.0])
    pose[0, 3] = -wearer.half_ipd_mm
    return pose


def slipped(shift_mm: Array, turn_deg: Array) -> Array:
    """head_from_mount (n, 4, 4) for shifts and rotation vectors (n, 3) about the nose pads."""
    pose = np.tile(np.eye(4), (len(shift_mm), 1, 1))
    pose[:, :3, :3] = geometry.rotations(np.radians(turn_deg))
    pose[:, :3, 3] = shift_mm + NOSE_PAD_MM - pose[:, :3, :3] @ NOSE_PAD_MM
    return pose


def eye_rotations(wearer: Wearer, target_mm: Array) -> Array:
    """Both eyes converge on the target, each turning from straight ahead by Listing's law."""
    poses = np.stack([socket_from_head(wearer, side) for side in SIDES])
    gaze = geometry.transformed(poses, target_mm[:, None])
    kappa_deg = np.multiply([wearer.eye(side).kappa_deg for side in SIDES], [1, -1])
    return _listing(gaze) @ _listing(geometry.direction(kappa_deg))


def _listing(gaze: Array) -> Array:
    """The turn from +z to each direction about an axis in the frontal plane."""
    x, y, z = np.moveaxis(geometry.unit(gaze), -1, 0)
    axis = np.stack([-y, x, np.zeros_like(z)], axis=-1)
    return geometry.rotations(axis / np.sinc(np.arccos(np.clip(z, -1, 1)) / np.pi)[..., None])


def lids(wearer: Wearer, pitch_deg: Array, closure: Array, noise_mm: Array) -> Array:
    """(n, eye, upper and lower). Both eyes blink and jitter together."""
    at_rest, travel = np.swapaxes(
        [(eye.lids_mm, eye.lids_mm_per_deg) for eye in map(wearer.eye, SIDES)], 0, 1
    )
    upper, lower = (at_rest + travel * pitch_deg[:, None, None] + noise_mm[:, None]).T
    lower = lower + BLINK_LOWER_LID_MM * closure
    return np.stack([lower + np.maximum(upper - lower, 0) * (1 - closure), lower]).T


def _fit_mm(wearer: Wearer, conditions: Conditions, rng: np.random.Generator) -> Array:
    """How the frame sits on this face: at random, and further out on a high nose or brow."""
    brow = max(wearer.left.face.brow_projection, wearer.right.face.brow_projection)
    prominence = max(wearer.left.face.nose_root - CLEARED_NOSE_MM, brow - CLEARED_BROW_MM, 0.0)
    pushed = [0.0, 0.0, prominence * any(conditions.fit_mm)]
    return np.clip(rng.normal(size=3), -2, 2) * conditions.fit_mm + pushed
