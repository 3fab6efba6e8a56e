"""Glasses as a mount. A label is a direction in their frame, from the gaze origin."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import Dataset
from simeye.design import frame_mesh, geometry
from simeye.design.conditions import Conditions, Protocol
from simeye.design.frame import Frame
from simeye.design.irradiance import CorneaRange
from simeye.design.layout import Layout
from simeye.design.rig import PlacedCamera, Rig
from simeye.errors import InputError
from simeye.eye.states import Schedule, make_schedule
from simeye.mounts.base import Mount, Problem, Unsteadiness
from simeye.mounts.drawing import Board, Staging
from simeye.mounts.glasses import fit, outlines
from simeye.render.camera import Setting, SimulatedCamera
from simeye.render.portrait import Solid, Viewpoint
from simeye.render.view import Quality, View

PROUD_MM = 0.4  # how far a part's front stands out of the frame
HEAD_AXES = "from between the eyes: +x is the wearer's left, +y up, +z forward"


@dataclass(frozen=True)
class Glasses(Mount):
    frame: Frame

    name, unit, estimator, seated_conditions = "glasses", "deg", "auto", "lab"
    stream_name = "schedule"
    # Other faces, fit and slippage move an eye's centre this far against the glasses.
    cornea_ranges = (
        CorneaRange((geometry.NOMINAL_HALF_IPD_MM, 0, 0), (4.0, 4.0, 3.0)),
        CorneaRange((-geometry.NOMINAL_HALF_IPD_MM, 0, 0), (4.0, 4.0, 3.0)),
    )
    unsteadiness = Unsteadiness(
        "Slippage",
        "Vertical slip (mm, standard deviation)",
        "Calibrated as designed, then worn with more or less slip between wearings. The other axes "
        "and the rotations scale with the vertical.",
        "mm",
        (0.0, 0.5, 1.0, 2.0, 3.0),
    )

    def schedule(
        self, conditions: Conditions, protocol: Protocol, rng: np.random.Generator
    ) -> Schedule:
        return make_schedule(conditions, protocol, rng)

    def aimed(self, places: Array, conditions: Conditions) -> Array:
        return geometry.direction(places * conditions.gaze_range_deg) * _depth_mm(conditions)

    def unsteady(
        self, amount: float, layout: Layout, conditions: Conditions
    ) -> tuple[Layout, Conditions]:
        mobile = Conditions.shipped("mobile")
        scale = amount / mobile.slip_between_mm[1]
        return layout, conditions.changed(
            slip_between_mm=[scale * spread for spread in mobile.slip_between_mm],
            slip_between_deg=[scale * spread for spread in mobile.slip_between_deg],
        )

    def labels(self, rig: Rig, targets_mm: Array) -> Array:
        return geometry.yaw_pitch(targets_mm - rig.gaze_origin_mm)

    def targets_mm(self, rig: Rig, labels: Array, conditions: Conditions) -> Array:
        return rig.gaze_origin_mm + geometry.direction(labels) * _depth_mm(conditions)

    def require_labels(self, data: Dataset) -> None:
        if data.unit != self.unit:
            raise InputError(
                "Its labels are places on a screen and not angles, so they cannot be simulated. "
                "Describe the screen, with its distance_mm, under [screen] in capture.toml."
            )

    def channels(
        self, rig: Rig, camera: PlacedCamera, setting: Setting, rough: bool = False
    ) -> list[SimulatedCamera]:
        rough = rough and any(setting.conditions.slip_between_mm)
        quality = Quality.for_screening if rough else Quality.for_camera
        return [SimulatedCamera(View.of(rig, camera, quality(camera)), *setting)]

    def viewpoint_deg(self, camera: PlacedCamera) -> Array:
        sight = camera.position_mm - geometry.nominal_pupil(camera.side)
        return geometry.yaw_pitch(sight * [camera.side, 1, 1])

    def refuse_nonsense(self, rig: Rig) -> None:
        fit.refuse_nonsense(rig)

    def problems(self, rig: Rig) -> Iterator[Problem]:
        return fit.problems(rig, self.frame)

    def notes(self, rig: Rig) -> Iterator[str]:
        return fit.brackets(rig, self.frame)

    def sites(self, zones: Sequence[str] = ()) -> Array:
        found = frame_mesh.sites(self.frame)
        points = found.points_mm[np.isin(found.zones, zones or self.frame.zones)]
        return points - PROUD_MM * geometry.unit(points - geometry.nominal_pupil(1))

    def staging(self) -> Staging:
        cad = self.frame.cad
        return Staging(
            solids=tuple(
                Solid(f"housing {index}" if index else "frame", part, smooth=cad is None)
                for index, part in enumerate(frame_mesh.parts(self.frame))
            ),
            head_from_mount=np.eye(4),
            gaze_deg=(0, 0),
            viewpoints=(Viewpoint((6.0, -3.0, 10.0), (20, 3), 115.0),),
            bounds_mm=((-85, 85), (-60, 55), (-45, 70)),
            shows_face=True,
            cad_coordinates=f"those of {cad.mesh.path.name}" if cad else HEAD_AXES,
        )

    def board(self) -> Board:
        return outlines.board(self.frame)


def _depth_mm(conditions: Conditions) -> float:
    """Of the middle vergence."""
    return float(2 / (1 / np.array(conditions.target_depth_mm)).sum())
