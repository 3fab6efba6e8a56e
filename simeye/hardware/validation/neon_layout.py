"""A Neon recording as a layout, from its factory calibration, and as States, from its eye model."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import Dataset
from simeye.design import geometry
from simeye.design.layout import Calibration, Layout
from simeye.design.rig import assemble
from simeye.estimators.dark_pupil import pupil_centres
from simeye.eye.states import SIDES, States, posed
from simeye.eye.wearers import NOMINAL
from simeye.hardware.validation.replica import thinned
from simeye.render.ray_tracer import RayTracer
from simeye.render.truth import annotate
from simeye.render.view import View
from simeye.sources.pupil.neon import read_calibration, read_neon

_MOUNT_FROM_SCENE = np.diag([-1.0, -1.0, 1.0])


def neon_layout(folder: str | Path) -> Layout:
    """The shipped `pupil-neon` with this unit's poses and intrinsics, around this wearer's eyes."""
    shipped, calibration = Layout.shipped("pupil-neon"), read_calibration(folder)
    origin, centres = (
        np.array(shipped.gaze_origin_mm),
        read_neon(Path(folder)).extras.get("eye_centre_mm"),
    )
    if centres is not None and np.isfinite(centres).any():
        origin = -_MOUNT_FROM_SCENE @ np.nanmedian(centres, axis=0).mean(axis=0)
    cameras = []
    for camera in shipped.cameras:
        own = calibration[camera.name]
        rotation, shift = (
            _MOUNT_FROM_SCENE @ own.scene_from_camera[:3, :3],
            own.scene_from_camera[:3, 3],
        )
        position = origin + _MOUNT_FROM_SCENE @ shift
        look_at = position + 25 * rotation[:, 2]
        across, down, _ = rotation[:, 0] @ geometry.aimed(position, look_at)[:3, :3]
        lens = own.intrinsics
        cameras.append(
            camera.changed(
                position_mm=position.round(3).tolist(),
                look_at_mm=look_at.round(3).tolist(),
                roll_deg=round(float(np.degrees(np.arctan2(down, across))), 3),
                calibration=Calibration(
                    focal_px=lens.focal_px, centre_px=lens.centre_px, distortion=lens.distortion
                ),
            )
        )
    return shipped.changed(
        name=Path(folder).resolve().name,
        cameras=tuple(cameras),
        gaze_origin_mm=origin.round(3).tolist(),
    )


def neon_states(data: Dataset, layout: Layout, side: int, offset_mm: Array) -> States:
    """The recording's own eye states for one eye, whose centre is shifted by `offset_mm`."""
    eye = SIDES.index(side)
    centres, axes = (
        data.extras[key][:, eye] @ _MOUNT_FROM_SCENE for key in ("eye_centre_mm", "optical_axis")
    )
    gaze = geometry.yaw_pitch(axes)
    states = posed(NOMINAL.with_eyes(kappa_deg=(0.0, 0.0)), gaze)
    states.head_from_mount[:, :3, 3] = [side * NOMINAL.half_ipd_mm, 0, 0] - (
        centres + np.array(layout.gaze_origin_mm) + offset_mm
    )
    return replace(states, pupil_mm=data.extras["pupil_mm"][:, eye])


def replay_misses_px(folder: str | Path, data: Dataset, frames: int = 300) -> dict[str, Array]:
    """Per camera, how far the rendered pupil is from the real one in the recording's second half.

    Neon's eye centres carry a fixed offset, so one shift of each eye is fitted on the first half.
    """
    layout = neon_layout(folder).with_cameras(resolution_px=192)
    data = thinned(data.select(np.isfinite(data.extras["pupil_mm"].sum(axis=1))), frames)
    rig, early, misses = assemble(layout), np.arange(len(data)) < len(data) // 2, {}
    for camera in rig.cameras:
        real, view = pupil_centres(data.images[camera.name], len(data)), View.of(rig, camera)

        def missed(shift_mm: Array, rows: Array, view: View = view, real: Array = real) -> Array:
            states = neon_states(
                data, layout, view.camera.side, view.camera.mount_from_camera[:3, :2] @ shift_mm
            )[rows]
            drawn = annotate(view, states, RayTracer(view).render(states, with_parts=True))
            return drawn["pupil_ellipse"][:, :2] - real[rows]

        shift_mm = np.zeros(2)
        for _ in range(3):
            shift_mm -= (
                np.nanmedian(missed(shift_mm, early), axis=0)
                * view.eye_distance_mm
                / view.grid.focal_px[0]
            )
        distances = np.linalg.norm(missed(shift_mm, ~early), axis=1)
        misses[camera.name] = distances[np.isfinite(distances)]
    return misses
