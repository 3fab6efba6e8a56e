"""Ground truth for rendered frames, in the output image's pixels (centres at whole numbers)."""

import cv2
import numpy as np

from simeye.arrays import Array, singles
from simeye.eye import cornea, mesh
from simeye.eye.anatomy import Eyeball
from simeye.eye.compiled import kernel
from simeye.eye.states import States
from simeye.eye.vectors import columns, dot, into, length, out_of, sub, vec
from simeye.render import tracer
from simeye.render.renderer import Radiance
from simeye.render.scene import build_scene
from simeye.render.view import View

OUTLINE_POINTS = 16
PUPIL_STATES = ("seen", "outside the view", "turned away", "lid", "lashes", "face", "frame")
_HIDDEN_BY = {
    tracer.LID: "lid",
    tracer.CARUNCLE: "lid",
    tracer.LASHES: "lashes",
    tracer.SKIN: "face",
    tracer.FRAME: "frame",
}
_TURN = np.linspace(0, 2 * np.pi, OUTLINE_POINTS, endpoint=False)
_CIRCLE = np.stack([np.cos(_TURN), np.sin(_TURN)], axis=-1)
# The pupil's centre, points that share out its area, and its rim, in pupil radii.
_PUPIL_POINTS = singles(np.vstack([[0, 0], 0.45 * _CIRCLE[::4], 0.8 * _CIRCLE[1::2], _CIRCLE]))
_INSIDE = slice(0, -OUTLINE_POINTS)


def annotate(view: View, states: States, radiance: Radiance) -> dict[str, Array]:
    """docs/datasets.md describes each field. `radiance` must have been rendered with its parts."""
    assert radiance.parts is not None
    scene, eye = build_scene(view, states), states.wearer.eye(view.camera.side)
    factor, intrinsics = view.quality.samples_per_pixel, view.camera.intrinsics
    rotation, origin = scene.socket_from_camera[:, :, :3], scene.socket_from_camera[:, None, :, 3]

    def pixels(points: Array) -> Array:
        return intrinsics.project((points - origin) @ rotation).astype(np.float32)

    pupil = pixels(
        seen_pupil(
            eye.eyeball, scene.socket_from_eye, origin[:, 0], scene.pupil_radius, _PUPIL_POINTS
        )
    )
    ball = eye.eyeball
    limbus = np.column_stack(
        [
            ball.limbus_radius * _CIRCLE,
            np.full(OUTLINE_POINTS, np.sqrt(ball.radius**2 - ball.limbus_radius**2)),
        ]
    )
    glints = radiance.glints[:, : len(view.lights)]
    glint_px = (glints[..., :2] + 0.5) / factor - 0.5
    shown = (glints[..., 2] > 0) & _within(glint_px, intrinsics.size_px)
    causes = _causes((pupil[:, _INSIDE] + 0.5) * factor - 0.5, radiance.parts)
    counts = (causes[..., None] == np.arange(len(PUPIL_STATES))).sum(axis=1)
    seen_share = counts[:, 0] / causes.shape[1]
    return {
        "pupil_centre_px": pupil[:, 0],
        "pupil_ellipse": np.array(
            [_ellipse(rim) for rim in pupil[:, -OUTLINE_POINTS:]], np.float32
        ),
        "pupil_seen_share": seen_share.astype(np.float32),
        "pupil_state": np.where(seen_share >= 0.5, 0, counts[:, 1:].argmax(axis=1) + 1).astype(
            np.uint8
        ),
        "glints_px": np.where(shown[..., None], glint_px, singles("nan")),
        "lid_landmarks_px": pixels(mesh.lid_margins(eye, scene.lids, OUTLINE_POINTS)[0]),
        "limbus_landmarks_px": pixels(limbus @ scene.socket_from_eye.swapaxes(1, 2)),
        "optical_axis": np.einsum("ni,nij->nj", scene.socket_from_eye[:, :, 2], rotation),
        "mask": radiance.parts[:, factor // 2 :: factor, factor // 2 :: factor],
    }


def _within(pixels: Array, size_px: tuple[int, int]) -> Array:
    return np.abs((pixels + 0.5) / size_px - 0.5).max(axis=-1) < 0.5


def _causes(samples: Array, parts: Array) -> Array:
    """An index into PUPIL_STATES for each point of each frame."""
    inside = _within(samples, (parts.shape[2], parts.shape[1]))
    column, row = np.moveaxis(np.rint(np.where(inside[..., None], samples, 0)).astype(int), -1, 0)
    state_of_part = np.array(
        [PUPIL_STATES.index(_HIDDEN_BY.get(part, "seen")) for part in range(len(tracer.PARTS))]
    )
    found = state_of_part[parts[np.arange(len(parts))[:, None], row, column]]
    lost = np.isnan(samples).any(axis=-1)
    return np.select(
        [lost, ~inside], [PUPIL_STATES.index(s) for s in ("turned away", "outside the view")], found
    )


def _ellipse(rim: Array) -> list[float]:
    """Centre, the two full axes, and the angle of the first in degrees, as OpenCV has them."""
    known = rim[~np.isnan(rim).any(axis=-1)]
    if len(known) < OUTLINE_POINTS // 2:
        return [np.nan] * 5
    middle, size = (
        known.mean(axis=0),
        np.ptp(known) / 100,
    )  # OpenCV's fit needs some size to work on
    centre, axes, angle = cv2.fitEllipse((known - middle) / size)
    return [*(np.multiply(centre, size) + middle), *np.multiply(axes, size), angle]


@kernel
def seen_pupil(eyeball: Eyeball, eyes: Array, cameras: Array, radii: Array, points: Array) -> Array:
    """Where on the cornea each point of the pupil appears; NaN if no ray from it reaches the camera."""
    seen = np.full((len(eyes), len(points), 3), np.nan, np.float32)
    for frame in range(len(eyes)):
        eye, camera = columns(eyes[frame]), vec(cameras[frame])
        for i in range(len(points)):
            local = (points[i, 0] * radii[frame], points[i, 1] * radii[frame], eyeball.iris_offset)
            p = cornea.seen_through(eyeball, eye[2], camera, out_of(eye, local))
            x, y, z = into(eye, p)
            facing = dot((x, y, z - eyeball.cornea_offset), into(eye, sub(camera, p)))
            if facing > 0.0 and length((x, y, 0.0)) < eyeball.limbus_radius:
                seen[frame, i] = p
    return seen
