"""The parts and their views as meshes, in the frame's own CAD coordinates and units."""

from collections.abc import Mapping, Sequence

import numpy as np
import trimesh

from simeye.arrays import Array
from simeye.design import geometry
from simeye.design.rig import PlacedCamera, Rig
from simeye.render.portrait import Solid

FRAME_RGBA, CAMERA_RGBA = (70, 74, 84, 255), (0, 114, 178, 255)
LIGHT_RGBA, VIEW_RGBA = (240, 228, 66, 255), (86, 180, 233, 90)
_PYRAMID = [[0, 2, 1], [0, 3, 2], [0, 4, 3], [0, 1, 4], [1, 2, 3], [1, 3, 4]]


def assembly(rig: Rig, solids: Sequence[Solid], cones: Mapping[str, Array]) -> trimesh.Scene:
    """`cones` holds, by camera, its position and the four corners of its view."""
    scene, cad_from_mount = trimesh.Scene(), np.linalg.inv(rig.layout.carrier.mount_from_cad())

    def add(name: str, mesh: trimesh.Trimesh, rgba: tuple[int, ...]) -> None:
        placed = trimesh.Trimesh(
            geometry.transformed(cad_from_mount, mesh.vertices), mesh.faces, process=False
        )
        paint = trimesh.visual.material.PBRMaterial(
            baseColorFactor=rgba, metallicFactor=0.0, alphaMode="BLEND" if rgba[3] < 255 else None
        )
        placed.visual = trimesh.visual.TextureVisuals(material=paint)
        scene.add_geometry(placed, geom_name=name)

    for solid in solids:
        add(solid.name, solid.mesh, (*solid.rgb, 255) if solid.rgb else FRAME_RGBA)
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
