"""A design as a mechanical engineer needs it, in the frame's own CAD coordinates and units."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import trimesh

from simeye.arrays import Array
from simeye.design import cost, geometry, mount
from simeye.design.rig import PlacedCamera, PlacedLight, Rig

Rows = list[list[object]]
DIGITS = 6  # a micrometre, where the unit is the metre
FRAME_RGBA, CAMERA_RGBA = (70, 74, 84, 255), (0, 114, 178, 255)
LIGHT_RGBA, VIEW_RGBA = (240, 228, 66, 255), (86, 180, 233, 90)
_PYRAMID = [[0, 2, 1], [0, 3, 2], [0, 4, 3], [0, 1, 4], [1, 2, 3], [1, 3, 4]]


def unit_of(rig: Rig) -> str:
    return rig.frame.cad.unit if rig.frame.cad else "mm"


def pose_rows(rig: Rig) -> Rows:
    """A camera's position is its lens's; `right` and `down` are its image's, and a light has none."""
    cad_from_mount = np.linalg.inv(rig.frame.mount_from_cad())
    header = ["name", "kind", *(f"{axis}_{unit_of(rig)}" for axis in "xyz")]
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


def assembly(rig: Rig, cones: Mapping[str, Array]) -> trimesh.Scene:
    """`cones` holds, by camera, its position and the four corners of its view."""
    scene, cad_from_mount = trimesh.Scene(), np.linalg.inv(rig.frame.mount_from_cad())

    def add(name: str, mesh: trimesh.Trimesh, rgba: tuple[int, ...]) -> None:
        placed = trimesh.Trimesh(
            geometry.transformed(cad_from_mount, mesh.vertices), mesh.faces, process=False
        )
        paint = trimesh.visual.material.PBRMaterial(
            baseColorFactor=rgba, metallicFactor=0.0, alphaMode="BLEND" if rgba[3] < 255 else None
        )
        placed.visual = trimesh.visual.TextureVisuals(material=paint)
        scene.add_geometry(placed, geom_name=name)

    for index, mesh in enumerate(mount.parts(rig.frame)):
        add(f"housing {index}" if index else "frame", mesh, FRAME_RGBA)
    for camera in rig.cameras:
        body = _behind(camera.mount_from_camera, camera.sensor.module_mm)
        add(f"camera {camera.name}", body, CAMERA_RGBA)
        add(f"view {camera.name}", _view(camera, cones[camera.name]), VIEW_RGBA)
    for light in rig.lights:
        pose = geometry.aimed(light.position_mm, light.position_mm + light.axis)
        add(f"light {light.name}", _behind(pose, (light.spec.size_mm,) * 3), LIGHT_RGBA)
    return scene


def _view(camera: PlacedCamera, cone: Array) -> trimesh.Trimesh:
    """A photodiode has no image to have corners, so its cone is round and ends at half sensitivity."""
    if camera.sensor.half_angle_deg is None:
        return trimesh.Trimesh(cone, _PYRAMID)
    reach, half = np.linalg.norm(cone[1] - cone[0]), np.radians(camera.sensor.half_angle_deg)
    depth = reach * np.cos(half)
    from_apex = np.diag([1.0, -1.0, -1.0, 1.0])
    from_apex[2, 3] = depth
    return trimesh.creation.cone(reach * np.sin(half), depth).apply_transform(
        camera.mount_from_camera @ from_apex
    )


def _behind(pose: Array, size_mm: tuple[float, ...]) -> trimesh.Trimesh:
    """A box whose front is centred on the pose."""
    box = trimesh.creation.box(size_mm).apply_translation([0, 0, -size_mm[2] / 2])
    return box.apply_transform(pose)
