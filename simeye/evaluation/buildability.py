"""Whether a layout can be built and worn and, if not, why."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from simeye.design.irradiance import upper_bound_w_m2, worst_exposure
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
from simeye.errors import InputError
from simeye.mounts import mount_of
from simeye.mounts.base import Problem
from simeye.render.view import View

KINDS = (
    "overlap", "touches face", "blocks view", "cannot see eye", "too few native pixels",
    "too much infrared", "unchecked visible light", "over its rating", "off the frame",
)  # fmt: skip
LEAST_EFFICIENCY = 0.001
PART_GAP_MM = 0.2
# The usual limit at the cornea for exposures beyond 1,000 s, as quoted from ICNIRP and IEC 62471.
INFRARED_LIMIT_W_M2 = 100.0
# Visible light is limited by harm to the retina, which is not modelled. This is simeye's own bound.
VISIBLE_BOUND_W_M2 = 1.0
# In widths of the sensor: from wider than any fisheye to a view of about one degree.
FOCAL_WIDTHS = (0.15, 60.0)
OFF_CENTRE_SHARE = 0.2  # of the sensor's side; a lens is never mounted further off than this


def refuse_nonsense(layout: Layout) -> Rig:
    """The rig, unless it makes no sense to simulate."""
    rig = assemble(layout)
    for camera in rig.cameras:
        if cause := _intrinsics_fault(camera):
            raise InputError(f"{layout.name}: {called(camera)}: calibration.{cause}.")
    mount_of(layout).refuse_nonsense(rig)
    return rig


def _intrinsics_fault(camera: PlacedCamera) -> str:
    own, sensor = camera.spec.calibration, camera.sensor
    if own is None:
        return ""
    size = np.array(sensor.native_px)
    for focal in own.focal_px:
        if not FOCAL_WIDTHS[0] <= focal / size[0] <= FOCAL_WIDTHS[1]:
            return (
                f"focal_px is {focal:g}, which no lens on {sensor.name} has. Write pixels, not "
                f"millimetres: each millimetre is {1000 / sensor.pixel_um:.4g} of them"
            )
    if (np.abs(own.centre_px / size - 0.5) > OFF_CENTRE_SHARE).any():
        return (
            f"centre_px is {list(own.centre_px)}, far from the middle of the {size[0]}x{size[1]} "
            f"pixels of {sensor.name}. Write pixels of the whole, uncropped image"
        )
    return ""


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
    found += [_band_problem(rig, camera) for camera in rig.cameras]
    found += mount_of(rig.layout).problems(rig)
    return tuple(problem for problem in found if problem.excess > 0)


def _band_problem(rig: Rig, camera: PlacedCamera) -> Problem:
    wavelengths = View.of(rig, camera).wavelengths_nm
    best = float(camera.sensor.efficiency_at(wavelengths).max())
    message = (
        f"{called(camera)} is blind at {max(wavelengths):.0f} nm, where {camera.sensor.name} has no "
        "quantum efficiency: choose another band, light or sensor"
    )
    return Problem("cannot see eye", message, 1 - best / LEAST_EFFICIENCY)


def _by_band(rig: Rig) -> tuple[list[PlacedLight], list[PlacedLight]]:
    """The infrared lights, and the visible ones."""
    infrared = [light for light in rig.lights if light.spec.wavelength_nm > VISIBLE_LIMIT_NM]
    return infrared, [light for light in rig.lights if light not in infrared]


def _light_problems(rig: Rig) -> Iterator[Problem]:
    infrared, visible = _by_band(rig)
    ranges = mount_of(rig.layout).cornea_ranges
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


def notes(rig: Rig) -> tuple[str, ...]:
    """What a builder should know, short of a reason not to build."""
    found = list(mount_of(rig.layout).notes(rig))
    found += [
        f"{called(camera)} has no light in its band, and sees by ambient light alone"
        for camera in rig.cameras
        if camera.spec.band == "infrared" and not rig.lights_for(camera)
    ]
    infrared, visible = (
        worst_exposure(lights, mount_of(rig.layout).cornea_ranges) for lights in _by_band(rig)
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
