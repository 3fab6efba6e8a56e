"""Whether a layout can be built and worn and, if not, why."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from simeye.arrays import Array
from simeye.design import geometry, mount
from simeye.design.irradiance import CorneaRange, upper_bound_w_m2, worst_exposure
from simeye.design.layout import Layout
from simeye.design.rig import (
    VISIBLE_LIMIT_NM,
    Part,
    PlacedCamera,
    PlacedLight,
    Rig,
    assemble,
    called,
)
from simeye.design.tablet import Tablet
from simeye.design.units import refuse_wrong_units
from simeye.errors import InputError
from simeye.eye.mesh import clearance_mm
from simeye.eye.wearers import NOMINAL
from simeye.render.visibility import sight

KINDS = (
    "overlap", "touches face", "blocks view", "cannot see eye", "too few native pixels",
    "too much infrared", "unchecked visible light", "over its rating", "off the frame",
)  # fmt: skip
PART_GAP_MM = 0.2
SKIN_GAP_MM = 2.0  # on the nominal wearer, which leaves room for other faces and for slippage
LASH_REACH_MM = 19.0  # from the eye's centre
CLEAR_VIEW_DEG = 30.0  # around straight ahead
BRACKET_MM = (5.0, 30.0)  # from the frame: where a part needs one, and the longest that is assumed
# A whole iris shows 50 to 100 mm2. A very narrow view need only be filled to this share.
MIN_IRIS_MM2, MIN_IRIS_SHARE = 10.0, 0.25
# The usual limit at the cornea for exposures beyond 1,000 s, as quoted from ICNIRP and IEC 62471.
INFRARED_LIMIT_W_M2 = 100.0
# Visible light is limited by harm to the retina, which is not modelled. This is simeye's own bound.
VISIBLE_BOUND_W_M2 = 1.0
# Other faces, fit and slippage move an eye's centre this far against the glasses.
WORN = tuple(
    CorneaRange((side * geometry.NOMINAL_HALF_IPD_MM, 0, 0), (4.0, 4.0, 3.0)) for side in (1, -1)
)
HELD = (CorneaRange((0, 0, 400), (300, 300, 300)),)  # a tablet may be brought as near as 100 mm


@dataclass(frozen=True)
class Problem:
    kind: str  # one of KINDS, or a budget
    message: str
    excess: float  # how far past the limit, as a share of it


def refuse_nonsense(layout: Layout) -> Rig:
    """The rig, unless it makes no sense to simulate."""
    rig = assemble(layout)
    refuse_wrong_units(rig)
    for part in () if layout.tablet else rig.parts:
        where = f"{layout.name}: {called(part)}: position_mm"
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
            f"{called(a)} and {called(b)} overlap: {apart:.1f} mm apart, and need {needed:.1f}"
        )
        found.append(Problem("overlap", message, 1 - apart / needed))
    found += [problem for part in parts for problem in _rating_problems(part)]
    found += _light_problems(rig)
    if tablet := rig.layout.tablet:
        found += [problem for part in parts for problem in _bezel_problems(tablet, part)]
        return tuple(problem for problem in found if problem.excess > 0)
    for part, clearance in zip(parts, clearance_mm(NOMINAL, _positions(parts)), strict=True):
        found += _fit_problems(part, float(clearance))
    for part, distance in zip(parts, mount.distance_mm(rig.frame, _positions(parts)), strict=True):
        found += _seat_problems(rig, part, float(distance))
    found += [_sight_problem(rig, camera) for camera in rig.cameras]
    return tuple(problem for problem in found if problem.excess > 0)


def _by_band(rig: Rig) -> tuple[list[PlacedLight], list[PlacedLight]]:
    """The infrared lights, and the visible ones."""
    infrared = [light for light in rig.lights if light.spec.wavelength_nm > VISIBLE_LIMIT_NM]
    return infrared, [light for light in rig.lights if light not in infrared]


def _light_problems(rig: Rig) -> Iterator[Problem]:
    infrared, visible = _by_band(rig)
    ranges = HELD if rig.layout.tablet else WORN
    for kind, lights, limit, what in (
        ("too much infrared", infrared, INFRARED_LIMIT_W_M2, "infrared on the eye, over the limit of"),
        (
            "unchecked visible light", visible, VISIBLE_BOUND_W_M2,
            "visible light on the eye, which simeye checks against no safety limit and accepts up to",
        ),
    ):  # fmt: skip
        if upper_bound_w_m2(lights, ranges) > limit:
            worst = worst_exposure(lights, ranges)
            named = " and ".join(f"light '{name}'" for name in worst.lights)
            message = (
                f"{named} can put an estimated {worst.w_m2:,.{int(worst.w_m2 < 10)}f} W/m2 of "
                f"{what} {limit:g}: lower current_ma or duty, widen beam_deg, or move the light away"
            )
            yield Problem(kind, message, worst.w_m2 / limit - 1)


def _rating_problems(part: Part) -> Iterator[Problem]:
    name = called(part)
    if isinstance(part, PlacedLight):
        led = part.spec
        for drive, ma, key in (
            ("pulses at", led.current_ma, "rated_pulse_ma"),
            ("averages", led.current_ma * led.duty, "rated_ma"),
        ):
            message = (
                f"{name} {drive} {ma:,.4g} mA, over its rating of {getattr(led, key):g}: lower "
                f"current_ma, or set {key} from the part's data sheet"
            )
            yield Problem("over its rating", message, ma / getattr(led, key) - 1)
        return
    message = "{} has only {:.0f}x{:.0f} native pixels in its view".format(name, *part.crop_px)
    yield Problem("too few native pixels", message, 0.99 - min(part.native_per_pixel))
    if exposure := part.spec.exposure_ms:
        (shortest, longest), period = part.sensor.exposure_ms, 1000 / part.fps
        message = (
            f"{name} cannot expose for {exposure:g} ms: {part.sensor.name} allows {shortest:g} to "
            f"{longest:g}, and a frame at {part.fps:g} fps lasts {period:.3g}"
        )
        excess = max(exposure / min(longest, period), shortest / exposure) - 1
        yield Problem("over its rating", message, excess)


def _seat_problems(rig: Rig, part: Part, distance: float) -> Iterator[Problem]:
    name, longest = called(part), BRACKET_MM[1]
    message = f"{name} is {distance:.0f} mm from the frame, and no bracket is over {longest:g}"
    yield Problem("off the frame", message, distance / longest - 1)
    for box in mount.kept_out_by(rig.frame, part.position_mm):
        yield Problem("off the frame", f"{name} is inside the keep-out '{box}'", 1.0)


def notes(rig: Rig) -> tuple[str, ...]:
    """What a builder should know, short of a reason not to build."""
    distances = mount.distance_mm(rig.frame, _positions(rig.cameras))
    found = [
        f"{called(camera)} is {distance:.0f} mm from the frame, and needs a bracket"
        for camera, distance in zip(rig.cameras, distances, strict=True)
        if BRACKET_MM[0] + camera.radius_mm < distance <= BRACKET_MM[1] and not rig.layout.tablet
    ]
    found += [
        f"{called(camera)} has no light in its band, and sees by ambient light alone"
        for camera in rig.cameras
        if camera.spec.band == "infrared" and not rig.lights_for(camera)
    ]
    infrared, visible = (
        worst_exposure(lights, HELD if rig.layout.tablet else WORN) for lights in _by_band(rig)
    )
    if infrared.lights:
        found.append(
            f"infrared at the cornea is at most about {infrared.w_m2:.1f} W/m2, against a limit of "
            f"{INFRARED_LIMIT_W_M2:g} (an estimate, not a safety certification)"
        )
    if visible.lights:
        found.append(
            f"visible light at the cornea is at most about {visible.w_m2:,.2f} W/m2. It is checked "
            "against no safety limit, so have it assessed before anyone wears it"
        )
    sensors = {camera.sensor.name: camera.sensor for camera in rig.cameras if camera.sensor.assumed}
    found += [
        f"assumed for {name}: {'; '.join(sensor.assumed)}" for name, sensor in sensors.items()
    ]
    return tuple(found)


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


def _bezel_problems(tablet: Tablet, part: Part) -> list[Problem]:
    past, name = tablet.past_screen_mm(part.position_mm), called(part)
    found = [
        Problem("blocks view", f"{name} covers the screen", 1 - past / part.radius_mm),
        Problem(
            "overlap", f"{name} overhangs the bezel", (past + part.radius_mm) / tablet.bezel_mm - 1
        ),
    ]
    if isinstance(part, PlacedCamera):
        eyes = geometry.transformed(np.linalg.inv(part.mount_from_camera), [0, 45, 400])
        place = part.intrinsics.project(eyes)
        seen = (np.abs(place / part.intrinsics.size_px - 0.5) < 0.5).all()
        message = f"{name} does not have the user's usual place in its view. Check look_at_mm"
        found.append(Problem("cannot see eye", message, float(not seen)))
    return found


def _sight_problem(rig: Rig, camera: PlacedCamera) -> Problem:
    seen = sight(camera, rig.frame)
    needed = min(MIN_IRIS_MM2, MIN_IRIS_SHARE * seen.view_mm2)
    amount = "little" if seen.iris_mm2 else "none"
    message = f"{called(camera)} sees {amount} of the iris: {seen.in_the_way}"
    return Problem("cannot see eye", message, 1 - seen.iris_mm2 / needed)
