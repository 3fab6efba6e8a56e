"""Whether a layout can be built and worn and, if not, why."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from simeye.arrays import Array
from simeye.design import geometry, mount
from simeye.design.layout import Layout
from simeye.design.rig import VISIBLE_LIMIT_NM, PlacedCamera, PlacedLight, Rig, assemble
from simeye.design.tablet import Tablet
from simeye.errors import InputError
from simeye.eye.mesh import clearance_mm
from simeye.eye.wearers import NOMINAL
from simeye.render.obstacles import SEAT_MM

KINDS = (
    "overlap", "touches face", "blocks view", "cannot see eye", "too few native pixels",
    "too much infrared",
)  # fmt: skip
PART_GAP_MM = 0.2
SKIN_GAP_MM = 2.0  # on the nominal wearer, which leaves room for other faces and for slippage
LASH_REACH_MM = 19.0  # from the eye's centre
CLEAR_VIEW_DEG = 30.0  # around straight ahead
OFF_FRAME_MM = 5.0
# The usual limit at the cornea for exposures beyond 1,000 s, as quoted from ICNIRP and IEC 62471.
INFRARED_LIMIT_W_M2 = 100.0
NEARER_MM = 3.0  # for glasses that are pushed in, or prominent eyes
_APEXES_MM = geometry.CORNEAL_APEX_MM * geometry.direction(
    np.mgrid[-40:41:20, -40:41:20].reshape(2, -1).T
)
_CORNEAS_MM = np.vstack(
    [_APEXES_MM + np.array([side * geometry.NOMINAL_HALF_IPD_MM, 0, NEARER_MM]) for side in (1, -1)]
)


@dataclass(frozen=True)
class Problem:
    kind: str  # one of KINDS, or a budget
    message: str
    excess: float  # how far past the limit, as a share of it


def refuse_nonsense(layout: Layout) -> Rig:
    """The rig, unless it makes no sense to simulate."""
    rig = assemble(layout)
    for part in () if layout.tablet else rig.parts:
        where = f"{layout.name}: {_called(part)}: position_mm"
        if np.linalg.norm(part.position_mm) < 1:
            raise InputError(
                f"{where} is under 1 mm from the origin. Write millimetres, not metres."
            )
        if clearance_mm(NOMINAL, part.position_mm[None])[0] < 0 and (
            layout.lights or isinstance(part, PlacedCamera)
        ):
            raise InputError(
                f"{where} is inside the head. In millimetres, the left eye's centre is at "
                "[31.5, 0, 0], +z is forward, and a lens is near z = 27."
            )
    return rig


def problems(rig: Rig) -> tuple[Problem, ...]:
    parts, found = rig.parts, []
    for a, b in combinations(parts, 2):
        needed = a.radius_mm + b.radius_mm + PART_GAP_MM
        apart = float(np.linalg.norm(a.position_mm - b.position_mm))
        message = (
            f"{_called(a)} and {_called(b)} overlap: {apart:.1f} mm apart, and need {needed:.1f}"
        )
        found.append(Problem("overlap", message, 1 - apart / needed))
    if tablet := rig.layout.tablet:
        found += [problem for part in parts for problem in _bezel_problems(tablet, part)]
        return tuple(problem for problem in found if problem.excess > 0)
    for part, clearance in zip(parts, clearance_mm(NOMINAL, _positions(parts)), strict=True):
        found += _fit_problems(part, float(clearance))
    for camera in rig.cameras:
        found += _camera_problems(rig, camera)
    infrared = infrared_w_m2(rig)
    message = (
        f"the lights put an estimated {infrared:.0f} W/m2 of infrared on the eye, over the limit "
        f"of {INFRARED_LIMIT_W_M2:g}: lower current_ma or duty, or move them away"
    )
    found.append(Problem("too much infrared", message, infrared / INFRARED_LIMIT_W_M2 - 1))
    return tuple(problem for problem in found if problem.excess > 0)


def infrared_w_m2(rig: Rig) -> float:
    """From the glasses' lights, averaged over time, at the worst place that a cornea turns to.

    Every light counts as falling squarely and unshaded. This is an estimate, not a certification:
    it leaves out the retina, single pulses, faults and sunlight.
    """
    total = np.zeros(len(_CORNEAS_MM))
    for light in rig.lights:
        if light.spec.wavelength_nm > VISIBLE_LIMIT_NM:
            squared_mm2 = np.maximum(((_CORNEAS_MM - light.position_mm) ** 2).sum(axis=1), 1.0)
            total += light.spec.duty * light.intensity_toward(_CORNEAS_MM) / squared_mm2
    return float(total.max())


def notes(rig: Rig) -> tuple[str, ...]:
    """What a builder should know, short of a reason not to build."""
    distances = KDTree(mount.surface_points(rig.frame)).query(_positions(rig.cameras))[0]
    found = [
        f"{_called(camera)} is {distance:.0f} mm from the frame, and needs a bracket"
        for camera, distance in zip(rig.cameras, distances, strict=True)
        if distance > OFF_FRAME_MM + camera.radius_mm and not rig.layout.tablet
    ]
    found += [
        f"{_called(camera)} has no light in its band, and sees by ambient light alone"
        for camera in rig.cameras
        if camera.spec.band == "infrared" and not rig.lights_for(camera)
    ]
    if not rig.layout.tablet and (infrared := infrared_w_m2(rig)):
        found.append(
            f"infrared at the cornea is about {infrared:.1f} W/m2, against a limit of "
            f"{INFRARED_LIMIT_W_M2:g} (an estimate, not a safety certification)"
        )
    sensors = {camera.sensor.name: camera.sensor for camera in rig.cameras if camera.sensor.assumed}
    found += [
        f"assumed for {name}: {'; '.join(sensor.assumed)}" for name, sensor in sensors.items()
    ]
    return tuple(found)


def _called(part: PlacedCamera | PlacedLight) -> str:
    return f"{'camera' if isinstance(part, PlacedCamera) else 'light'} '{part.name}'"


def _positions(parts: tuple[PlacedCamera | PlacedLight, ...]) -> Array:
    return np.array([part.position_mm for part in parts])


def _fit_problems(part: PlacedCamera | PlacedLight, clearance: float) -> list[Problem]:
    pupil = geometry.nominal_pupil(part.side)
    from_lashes = float(np.linalg.norm(part.position_mm - pupil * [1, 0, 0])) - LASH_REACH_MM
    gap = min(clearance, from_lashes + SKIN_GAP_MM) - part.radius_mm
    sight = part.position_mm - pupil
    half_width = np.degrees(np.arctan2(part.radius_mm, np.linalg.norm(sight)))
    off_axis = float(geometry.angle_between(sight, [0, 0, 1]) - half_width)
    return [
        Problem(
            "touches face",
            f"{_called(part)} touches the face or lashes: move it out by {SKIN_GAP_MM - gap:.1f} mm",
            1 - gap / SKIN_GAP_MM,
        ),
        Problem(
            "blocks view",
            f"{_called(part)} blocks the wearer's view: it is {max(off_axis, 0):.0f} degrees from "
            f"straight ahead, within the clear {CLEAR_VIEW_DEG:g}",
            1 - off_axis / CLEAR_VIEW_DEG,
        ),
    ]


def _bezel_problems(tablet: Tablet, part: PlacedCamera | PlacedLight) -> list[Problem]:
    past, name = tablet.past_screen_mm(part.position_mm), _called(part)
    found = [
        Problem("blocks view", f"{name} covers the screen", 1 - past / part.radius_mm),
        Problem(
            "overlap", f"{name} overhangs the bezel", (past + part.radius_mm) / tablet.bezel_mm - 1
        ),
    ]
    return found + ([_pixel_problem(part)] if isinstance(part, PlacedCamera) else [])


def _pixel_problem(camera: PlacedCamera) -> Problem:
    message = "{} has only {:.0f}x{:.0f} native pixels in its view".format(
        _called(camera), *camera.crop_px
    )
    return Problem("too few native pixels", message, 0.99 - min(camera.native_per_pixel))


def _camera_problems(rig: Rig, camera: PlacedCamera) -> list[Problem]:
    sight = geometry.nominal_pupil(camera.side) - camera.position_mm
    distance = float(np.linalg.norm(sight))
    # The eye opening reaches about 12 mm from the pupil.
    allowed = camera.intrinsics.fov_deg / 2 + np.degrees(np.arctan2(12, distance))
    off_aim = float(geometry.angle_between(sight, camera.mount_from_camera[:3, 2]))
    ray = sight[None] / distance
    to_frame = float(mount.first_hits(rig.frame, camera.position_mm + ray * SEAT_MM, ray)[0])
    name = _called(camera)
    return [
        Problem(
            "cannot see eye",
            f"{name} is aimed {off_aim:.0f} degrees away from its eye",
            off_aim / allowed - 1,
        ),
        Problem(
            "cannot see eye",
            f"the frame hides the pupil from {name}",
            float(to_frame + SEAT_MM < distance),
        ),
        _pixel_problem(camera),
    ]
