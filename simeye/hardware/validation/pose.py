"""Where each camera really points, from where it sees the pupil at known gazes.

One person's eyes can sit a few millimetres from the nominal ones, and that looks exactly like all
of the cameras being displaced. So the eyes, each session's slip and each camera are fitted together
under their known spreads, and a camera is only freed from its intended pose if the evidence for
that is clear. A lone camera's position cannot be told from the wearer's anatomy.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simeye.arrays import Array, singles
from simeye.design import geometry
from simeye.design.rig import PlacedCamera
from simeye.estimators.dark_pupil import Pupil
from simeye.eye.compiled import single
from simeye.eye.states import eye_rotations
from simeye.eye.wearers import NOMINAL
from simeye.render.truth import seen_pupil

# Spreads in mm and degrees. Shared: the frame's fit (3), half of the eye distance, the pupil's depth.
SHARED_SD = (0.6, 1.7, 1.5, 1.8, 0.45)
EYE_SD = (0.3, 0.4, 0.4, 1.4, 1.2)  # each eye's own position (3) and kappa (2)
SESSION_SD, SESSION_EYE_SD = 0.9, 0.3
FRAME_SD = (0.3, 0.3, 0.3, 0.7, 0.7)  # slip within a wearing, and fixation error
DETECTION_SD_MM = 0.06
AS_BUILT_SD, FAULTY_SD = (0.2, 0.6), (3.0, 7.0)  # of a camera's position and orientation
CLEAR_EVIDENCE = 3.5  # in log marginal likelihood
CLUSTER_MM, CONFIDENCE, ROUNDNESS, MIN_PUPILS = 2.5, 0.7, 0.85, 25
COMPLETE = 0.97  # of a rim
MAX_STRETCH = 1.6  # between how far the pupil should move in the picture and how far it does
MOVED, TURNED = slice(0, 3), slice(3, 6)
_RIM = singles([[1, 0], [0, 1], [-1, 0], [0, -1]])
_STEP, _ROUNDS, _RADIUS_MM = 0.05, 4, 1.8
_FIRST_CAMERA = len(SHARED_SD) + 2 * len(EYE_SD)


@dataclass(frozen=True, eq=False)
class PoseFit:
    offsets: (
        Array  # (camera, 6): a shift in mm and a rotation vector in degrees, in the mount's axes
    )
    eyes_mm: dict[int, Array]  # by side: the centre's shift from the nominal one
    sessions_mm: Array  # (session, 3): the shift of the glasses


def _rim_px(camera: PlacedCamera, targets_mm: Array, values: Array) -> Array:
    """`values`: the eye's shift (3), kappa (2) and pupil depth, then the camera's shift and turn."""
    side = np.array([camera.side, 1, 1])
    centre = np.array([camera.side * geometry.NOMINAL_HALF_IPD_MM, 0, 0]) + values[:3]
    wearer = NOMINAL.with_eyes(kappa_deg=tuple(np.add(NOMINAL.left.kappa_deg, values[3:5])))
    eyes = eye_rotations(wearer, (targets_mm - values[:3]) * side)[:, 0]
    ball = NOMINAL.left.eyeball
    ball = ball._replace(
        iris_offset=single(float(ball.iris_offset + values[5])),
        cornea_offset=single(float(ball.cornea_offset + values[5])),
    )
    origin = (camera.position_mm + values[6:9] - centre) * side
    ones = np.ones(len(eyes))
    seen = seen_pupil(
        ball, singles(eyes), singles(np.outer(ones, origin)), singles(_RADIUS_MM * ones), _RIM
    )
    rotation = geometry.rotations(np.radians(values[9:])) @ camera.mount_from_camera[:3, :3]
    return camera.intrinsics.project((seen - origin) * side @ rotation)


def trusted(camera: PlacedCamera, targets_mm: Array, pupils: Sequence[Pupil | None]) -> Array:
    """The detections to fit to, NaN elsewhere.

    A half-hidden pupil's centre is biased, and a dark corner of the eye can pass for a pupil. The
    true ones are whole, and follow the gaze at about one offset from the intended picture.
    """
    rims = _rim_px(camera, targets_mm, np.zeros(12))
    expected, centres_px = rims.mean(axis=1), np.full((len(rims), 2), np.nan)
    # Where most rims are complete, no lid is in the way, and an odd shape means an odd pose.
    unhidden = np.median([pupil.confidence if pupil else 0 for pupil in pupils]) >= COMPLETE
    for row, (pupil, rim) in enumerate(zip(pupils, rims, strict=True)):
        if (
            pupil
            and np.isfinite(rim).all()
            and (_is_whole(pupil, rim) or (unhidden and pupil.confidence >= COMPLETE))
        ):
            centres_px[row] = pupil.centre_px
    offsets = (centres_px - expected) * _mm_per_px(camera)
    terms = np.column_stack([np.nan_to_num(expected), np.ones(len(expected))])
    left = np.isfinite(offsets[:, 0])
    while left.sum() >= MIN_PUPILS:
        neighbours = (np.linalg.norm(offsets[:, None] - offsets, axis=-1) < CLUSTER_MM) & left
        kept = cluster = neighbours[neighbours.sum(axis=1).argmax()]
        for _ in range(4):
            mapping = np.linalg.lstsq(terms[kept], centres_px[kept])[0]
            misses = np.linalg.norm(centres_px - terms @ mapping, axis=1) * _mm_per_px(camera)
            kept = left & (misses < min(2.5 * np.median(misses[kept]) + 0.3, CLUSTER_MM))
            if kept.sum() < MIN_PUPILS:
                break
        else:
            stretch = np.linalg.svd(mapping[:2], compute_uv=False)
            if np.abs(np.log(stretch + 1e-9)).max() < np.log(MAX_STRETCH):
                return np.where(kept[:, None], centres_px, np.nan)
        left &= ~cluster
    return np.full_like(centres_px, np.nan)


def _is_whole(pupil: Pupil, rim_px: Array) -> bool:
    """Whether, with the expected foreshortening undone, it is a circle of a pupil's size."""
    cos, sin = np.cos(np.radians(pupil.angle_deg)), np.sin(np.radians(pupil.angle_deg))
    seen = np.array([[cos, -sin], [sin, cos]]) * pupil.axes_px
    undone = np.linalg.lstsq((rim_px[:2] - rim_px[2:]).T, seen)[0]
    long, short = 2 * _RADIUS_MM * np.linalg.svd(undone, compute_uv=False)
    return bool(pupil.confidence >= CONFIDENCE and short > ROUNDNESS * long and 1.5 < long < 8.5)


def _mm_per_px(camera: PlacedCamera) -> float:
    reach = np.linalg.norm(camera.position_mm - geometry.nominal_pupil(camera.side))
    return float(reach / camera.intrinsics.focal_px[0])


def fit_poses(
    cameras: list[PlacedCamera], targets_mm: Array, sessions: Array, pupils_px: Array
) -> PoseFit:
    """`pupils_px` is (frame, camera, 2), NaN where none was found; `sessions` count from 0."""
    problem = _Problem(cameras, targets_mm, sessions, pupils_px)
    spreads = problem.spreads()
    values = problem.solve(np.zeros(len(spreads)), spreads)
    for _ in cameras:
        options = [
            _freed(spreads, index, part)
            for index in range(len(cameras))
            for part in (MOVED, TURNED, slice(0, 6))
        ]
        evidence = [problem.evidence(option) for option in options]
        if max(evidence) < problem.evidence(spreads) + CLEAR_EVIDENCE:
            break
        spreads = options[int(np.argmax(evidence))]
        values = problem.solve(values, spreads)
    eyes = {
        camera.side: (problem.maps[i] @ values[: problem.fixed])[:3]
        for i, camera in enumerate(cameras)
    }
    slips = values[problem.fixed :].reshape(-1, 3, 3)
    own = np.mean([slips[:, 1 + (side < 0)] for side in eyes], axis=0)
    return PoseFit(values[_FIRST_CAMERA : problem.fixed].reshape(-1, 6), eyes, -(slips[:, 0] + own))


def _freed(spreads: Array, camera: int, part: slice) -> Array:
    freed = spreads.copy()
    freed[_FIRST_CAMERA + 6 * camera :][part] = np.repeat(FAULTY_SD, 3)[part]
    return freed


class _Problem:
    """Gauss-Newton, with each frame's own slip and fixation error integrated out."""

    def __init__(
        self, cameras: list[PlacedCamera], targets_mm: Array, sessions: Array, pupils_px: Array
    ) -> None:
        self.cameras, self.targets, self.sessions, self.pupils = (
            cameras,
            targets_mm,
            sessions,
            pupils_px,
        )
        self.fixed = _FIRST_CAMERA + 6 * len(cameras)
        self.maps = [self._map(index, camera.side) for index, camera in enumerate(cameras)]

    def spreads(self) -> Array:
        session = np.repeat([SESSION_SD, SESSION_EYE_SD, SESSION_EYE_SD], 3)
        return np.r_[
            SHARED_SD, EYE_SD, EYE_SD,
            np.tile(np.repeat(AS_BUILT_SD, 3), len(self.cameras)),
            np.tile(session, self.sessions.max() + 1),
        ]  # fmt: skip

    def _map(self, index: int, side: int) -> Array:
        """From the parameters that all sessions share to the twelve of `_rim_px`."""
        matrix, eye = np.zeros((12, self.fixed)), len(SHARED_SD) + len(EYE_SD) * (side < 0)
        matrix[:3, :3], matrix[0, 3], matrix[5, 4] = np.eye(3), side, 1
        matrix[:5, eye : eye + 5] = np.eye(5)
        matrix[6:, _FIRST_CAMERA + 6 * index :][:, :6] = np.eye(6)
        return matrix

    def solve(self, values: Array, spreads: Array) -> Array:
        for _ in range(_ROUNDS):
            jacobian, misses, shared = self._linearised(values)
            missing = np.isnan(misses + jacobian.sum(axis=-1))
            jacobian[missing], misses[missing], shared[missing] = 0, 0, 0
            aimed = misses + jacobian @ values
            variance = np.where(missing, 1e6, DETECTION_SD_MM**2)
            for _ in range(3):  # each time trusting less the detections that fit worst
                covariance = shared @ shared.swapaxes(1, 2) + variance[..., None] * np.eye(
                    misses.shape[1]
                )
                whiten = np.linalg.inv(np.linalg.cholesky(covariance))
                rows, ends = (
                    (whiten @ jacobian).reshape(-1, len(values)),
                    (whiten @ aimed[..., None]).ravel(),
                )
                self._curvature, self._slope = rows.T @ rows, rows.T @ ends
                values = np.linalg.solve(self._curvature + np.diag(spreads**-2), self._slope)
                own = (
                    variance
                    * np.linalg.solve(covariance, (aimed - jacobian @ values)[..., None])[..., 0]
                )
                variance = np.where(missing, 1e6, DETECTION_SD_MM**2 + own**2)
        return values

    def evidence(self, spreads: Array) -> float:
        """The log marginal likelihood under these priors, about the last solution."""
        system = self._curvature + np.diag(spreads**-2)
        fit = self._slope @ np.linalg.solve(system, self._slope)
        return float(fit - np.linalg.slogdet(system)[1]) / 2 - float(np.log(spreads).sum())

    def _linearised(self, values: Array) -> tuple[Array, Array, Array]:
        """Per frame and coordinate, in mm at the eye: slopes, misses, and slopes of frame noise."""
        n, count = self.pupils.shape[:2]
        jacobian, shared = np.zeros((n, count, 2, len(values))), np.zeros((n, count, 2, 2, 5))
        misses = np.zeros((n, count, 2))
        for index, camera in enumerate(self.cameras):
            own, eye = self.maps[index] @ values[: self.fixed], int(camera.side < 0)
            mm_per_px = _mm_per_px(camera)
            here = _rim_px(camera, self.targets, own).mean(axis=1)
            nudged = [
                _rim_px(camera, self.targets, own + step).mean(axis=1)
                for step in _STEP * np.eye(12)
            ]
            slopes = (np.stack(nudged, axis=-1) - here[..., None]) * mm_per_px / _STEP
            jacobian[:, index, :, : self.fixed] = slopes @ self.maps[index]
            for block in (0, 1 + eye):
                for axis in range(3):
                    columns = self.fixed + 9 * self.sessions + 3 * block + axis
                    jacobian[np.arange(n), index, :, columns] = slopes[..., axis]
            slipped = jacobian[:, index, :, self.fixed :] @ values[self.fixed :]
            misses[:, index] = (self.pupils[:, index] - here) * mm_per_px - slipped
            shared[:, index, :, eye] = slopes[..., :5] * FRAME_SD
        return (
            jacobian.reshape(n, 2 * count, -1),
            misses.reshape(n, -1),
            shared.reshape(n, 2 * count, -1),
        )
