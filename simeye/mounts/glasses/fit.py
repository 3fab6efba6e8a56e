"""Whether parts on glasses clear the face, sit on the frame and see the eye."""

from collections.abc import Iterator

import numpy as np

from simeye.arrays import Array
from simeye.design import frame_mesh, geometry
from simeye.design.frame import Frame
from simeye.design.rig import (
    Part,
    PlacedCamera,
    Rig,
    called,
)
from simeye.errors import InputError
from simeye.eye.mesh import clearance_mm
from simeye.eye.wearers import NOMINAL
from simeye.mounts.base import Problem
from simeye.render.visibility import sight

SKIN_GAP_MM = 2.0  # on the nominal wearer, which leaves room for other faces and for slippage
LASH_REACH_MM = 19.0  # from the eye's centre
CLEAR_VIEW_DEG = 30.0  # around straight ahead
BRACKET_MM = (5.0, 30.0)  # from the frame: where a part needs one, and the longest that is assumed
# A whole iris shows 50 to 100 mm2. A very narrow view need only be filled to this share.
MIN_IRIS_MM2, MIN_IRIS_SHARE = 10.0, 0.25
# Nothing is placed or aimed this near the origin, which is deep in the head. Metres, centimetres,
# inches and unit vectors all land there.
NEAR_ORIGIN_MM = 5.0
FURTHEST_GAZE_ORIGIN_MM = 150.0  # a scene camera is worn on the head


def refuse_nonsense(rig: Rig) -> None:
    for part in rig.parts:
        for key, point in (("position_mm", part.position_mm), ("look_at_mm", part.aim_mm)):
            if np.linalg.norm(point) < NEAR_ORIGIN_MM:
                raise InputError(
                    f"{rig.layout.name}: {called(part)}: {key} is under {NEAR_ORIGIN_MM:g} mm from the "
                    "origin. Write a point in millimetres, not metres: the left pupil is at "
                    "[31.5, 0, 10]."
                )
    away = float(np.linalg.norm(rig.gaze_origin_mm))
    if (
        0.01 * (rig.layout.coordinates == "cad") < away < NEAR_ORIGIN_MM
        or away > FURTHEST_GAZE_ORIGIN_MM
    ):
        raise InputError(
            f"{rig.layout.name}: gaze_origin_mm is {away:.5g} mm from between the eyes, which is no "
            "place for a scene camera. Write millimetres, such as [0, 15, 35], or leave it out."
        )
    for part in rig.parts if rig.layout.lights else rig.cameras:
        if clearance_mm(NOMINAL, part.position_mm[None])[0] < 0:
            raise InputError(
                f"{rig.layout.name}: {called(part)}: position_mm is inside the head. In millimetres, "
                "the left eye's centre is at [31.5, 0, 0], +z is forward, and a lens is near z = 27."
            )


def problems(rig: Rig, frame: Frame) -> Iterator[Problem]:
    places = _positions(rig.parts)
    gaps = zip(clearance_mm(NOMINAL, places), frame_mesh.distance_mm(frame, places), strict=True)
    for part, (clearance, distance) in zip(rig.parts, gaps, strict=True):
        yield from _fit_problems(part, float(clearance))
        yield from _seat_problems(frame, part, float(distance))
    for camera in rig.cameras:
        yield _sight_problem(frame, camera)


def brackets(rig: Rig, frame: Frame) -> Iterator[str]:
    distances = frame_mesh.distance_mm(frame, _positions(rig.cameras))
    for camera, distance in zip(rig.cameras, distances, strict=True):
        if BRACKET_MM[0] + camera.radius_mm < distance <= BRACKET_MM[1]:
            yield f"{called(camera)} is {distance:.0f} mm from the frame, and needs a bracket"


def _positions(parts: tuple[Part, ...]) -> Array:
    return np.array([part.position_mm for part in parts])


def _fit_problems(part: Part, clearance: float) -> list[Problem]:
    pupil = geometry.nominal_pupil(part.side)
    from_lashes = float(np.linalg.norm(part.position_mm - pupil * [1, 0, 0])) - LASH_REACH_MM
    gap = min(clearance, from_lashes + SKIN_GAP_MM) - part.radius_mm
    toward = part.position_mm - pupil
    half_width = np.degrees(np.arctan2(part.radius_mm, np.linalg.norm(toward)))
    off_axis = float(geometry.angle_between(toward, [0, 0, 1]) - half_width)
    return [
        Problem(
            "touches face",
            f"{called(part)} touches the face or lashes: move it out by {SKIN_GAP_MM - gap:.1f} mm",
            1 - gap / SKIN_GAP_MM,
        ),
        Problem(
            "blocks view",
            f"{called(part)} blocks the wearer's view: it is {max(off_axis, 0):.0f} degrees from "
            f"straight ahead, within the clear {CLEAR_VIEW_DEG:g}",
            1 - off_axis / CLEAR_VIEW_DEG,
        ),
    ]


def _seat_problems(frame: Frame, part: Part, distance: float) -> Iterator[Problem]:
    name, longest = called(part), BRACKET_MM[1]
    message = f"{name} is {distance:.0f} mm from the frame, and no bracket is over {longest:g}"
    yield Problem("off the frame", message, distance / longest - 1)
    for box in frame_mesh.kept_out_by(frame, part.position_mm):
        yield Problem("off the frame", f"{name} is inside the keep-out '{box}'", 1.0)


def _sight_problem(frame: Frame, camera: PlacedCamera) -> Problem:
    seen = sight(camera, frame)
    needed = min(MIN_IRIS_MM2, MIN_IRIS_SHARE * seen.view_mm2)
    amount = "little" if seen.iris_mm2 else "none"
    message = f"{called(camera)} sees {amount} of the iris: {seen.in_the_way}"
    return Problem("cannot see eye", message, 1 - seen.iris_mm2 / needed)
