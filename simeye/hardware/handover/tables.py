"""Poses and the parts list, in the frame's own CAD coordinates and units."""

from collections import Counter

import numpy as np

from simeye.design import cost, geometry
from simeye.design.rig import PlacedCamera, PlacedLight, Rig

Rows = list[list[object]]
DIGITS = 6  # a micrometre, where the unit is the metre


def pose_rows(rig: Rig) -> Rows:
    """A camera's position is its lens's; `right` and `down` are its image's, and a light has none."""
    cad_from_mount = np.linalg.inv(rig.layout.carrier.mount_from_cad())
    header = ["name", "kind", *(f"{axis}_{rig.layout.carrier.length_unit}" for axis in "xyz")]
    header += [f"{name}_{axis}" for name in ("axis", "right", "down") for axis in "xyz"]
    rows: Rows = [[*header, "angle_deg"]]
    for part in rig.parts:
        if isinstance(part, PlacedCamera):
            kind, angle = str(part.sensor.kind), part.intrinsics.fov_deg
            angle = 2 * part.sensor.half_angle_deg if part.sensor.half_angle_deg else angle
            axes = part.mount_from_camera[:3, [2, 0, 1]].T
        else:
            kind, angle, axes = "light", part.spec.beam_deg, part.axis[None]
        place = geometry.transformed(cad_from_mount, part.position_mm)
        numbers = np.round([place, *geometry.unit(axes @ cad_from_mount[:3, :3].T)], DIGITS) + 0.0
        blanks = [None] * (12 - numbers.size)
        rows.append([part.name, kind, *numbers.ravel().tolist(), *blanks, round(angle, 2)])
    return rows


def part_rows(rig: Rig) -> Rows:
    """Parts that are alike and set up alike share a row. An unknown figure is left empty."""
    power = [item.mw for item in cost.cost(rig).power]
    kinds = [(*_described(part), mw) for part, mw in zip(rig.parts, power, strict=True)]
    rows: Rows = [["quantity", "part", "size_mm", "setting", "price_each", "power_mw_each", "for"]]
    for kind, count in Counter(kinds).items():
        names = [part.name for part, own in zip(rig.parts, kinds, strict=True) if own == kind]
        rows.append([count, *kind[:-1], kind[-1] and round(kind[-1], 3), "; ".join(names)])
    return rows


def _described(part: PlacedCamera | PlacedLight) -> tuple[str, str, str, float | None]:
    if isinstance(part, PlacedLight):
        led = part.spec
        name = f"LED, {led.wavelength_nm:g} nm, {led.beam_deg:g} deg beam"
        return name, f"{led.size_mm:g}", f"{led.current_ma:g} mA, {led.duty:.0%} duty", led.price
    sensor, fixed = part.sensor, part.spec.exposure_ms
    name = sensor.name + (f" with lens {part.lens.name}" if sensor.kind == "camera" else "")
    setting = f"{cost.readout(part)}; {part.spec.band}; {part.fps:g} fps"
    setting += f"; {fixed:g} ms exposure" if fixed else ""
    return name, " x ".join(f"{side:g}" for side in sensor.module_mm), setting, sensor.price
