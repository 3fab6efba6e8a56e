"""A wearer as textured meshes in the head frame, and a picture of the glasses on that face."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import trimesh
from PIL import Image

from simeye.arrays import Array
from simeye.design import geometry
from simeye.design.files import Vector
from simeye.design.intrinsics import Intrinsics
from simeye.design.layout import Camera, Layout
from simeye.design.rig import Rig, assemble
from simeye.eye import mesh
from simeye.eye.anatomy import Lids
from simeye.eye.states import SIDES, States, posed, socket_from_head
from simeye.eye.wearers import TISSUES, Wearer
from simeye.render import gl
from simeye.render.ray_tracer import RayTracer
from simeye.render.scene import LUMENS_PER_WATT, chart_lids
from simeye.render.view import COLOUR_NM, Quality, View

_STUDIO_DISTANCE_MM = 400.0
_AROUND = 64  # vertices in a ring of skin, at the least detail
_STAND_BACK = 3.65  # of a picture's height, for a flattering perspective
_CAMERA_COLOUR, _LIGHT_COLOUR = (0, 114, 178, 255), (230, 120, 0, 255)


def _painted(
    solid: trimesh.Trimesh, states: States, centre_x: float, span_mm: float, side_px: int
) -> trimesh.Trimesh:
    """`solid`, in the socket frame, with what the tracer sees of it from the front in even light."""
    x = states.wearer.half_ipd_mm + centre_x
    spec = Camera(
        name="studio", position_mm=(x, 0, _STUDIO_DISTANCE_MM), look_at_mm=(x, 0, 0), band="colour"
    )
    focal, middle = side_px * _STUDIO_DISTANCE_MM / span_mm, (side_px - 1) / 2
    lens = Intrinsics((side_px, side_px), (focal, focal), (middle, middle))
    camera = replace(assemble(Layout(cameras=(spec,))).cameras[0], intrinsics=lens)
    view = View(camera, (), None, Quality(1, 0.02, True))
    radiance = RayTracer(view, with_lashes=False).render(states).image[0]
    albedo = np.moveaxis(radiance, 0, -1) * np.pi * LUMENS_PER_WATT / (0.8 * states.ambient_lux[0])
    texture = Image.fromarray(np.uint8(255 * albedo.clip(0, 1) ** (1 / gl.GAMMA)))

    # The side of the head is seen edge on, so it takes the colour of the skin in front of it.
    vertices = np.array(solid.vertices)
    vertices[:, 0] = np.minimum(vertices[:, 0], 30.0) + states.wearer.half_ipd_mm
    places = (
        lens.project(geometry.transformed(np.linalg.inv(camera.mount_from_camera), vertices)) + 0.5
    ) / side_px
    material = trimesh.visual.material.PBRMaterial(
        baseColorTexture=texture, metallicFactor=0.0, roughnessFactor=0.55
    )
    uv = np.column_stack([places[:, 0], 1 - places[:, 1]]).clip(0.002, 0.998)
    return trimesh.Trimesh(
        solid.vertices,
        solid.faces,
        visual=trimesh.visual.TextureVisuals(uv, material),
        process=False,
    )


@lru_cache(maxsize=4)
def wearer_meshes(wearer: Wearer, detail: int = 2) -> dict[str, trimesh.Trimesh]:
    """Looking into the distance, in millimetres. The iris is painted on the cornea."""
    left = _half(wearer, detail)
    alike = wearer.left == wearer.right
    right = left if alike else _half(replace(wearer, left=wearer.right), detail)
    # Unequal halves would leave a crack between them, so they share their outermost ring.
    seam = slice(-_AROUND * detail, None)
    middle = (left["skin"].vertices[seam] + right["skin"].vertices[seam]) / 2
    left["skin"].vertices[seam] = right["skin"].vertices[seam] = middle
    return {
        f"{label}-{name}": solid.copy().apply_transform(
            np.linalg.inv(socket_from_head(wearer, side))
        )
        for side, label, half in zip(SIDES, ("left", "right"), (left, right), strict=True)
        for name, solid in half.items()
    }


def _half(wearer: Wearer, detail: int) -> dict[str, trimesh.Trimesh]:
    """The left half of the face, in its socket's frame."""
    eye, states = wearer.left, posed(wearer, ambient_from=(0.0, 0.0, 1e-3))
    lids = Lids(*chart_lids(states, 1)[0])
    skin = mesh.open_skin(eye, lids, 30 * detail, _AROUND * detail)
    staring = replace(
        states,
        lids_mm=np.tile([13.0, -13.0], (1, 2, 1)),
        socket_from_eye=np.tile(np.eye(3), (1, 2, 1, 1)),
    )
    ball = _painted(mesh.eyeball(eye), staring, 0.0, 26.0, 256 * detail)
    ball.apply_transform(_as_pose(states.socket_from_eye[0, 0]))
    half = {"skin": _painted(skin, states, 2.0, 112.0, 512 * detail), "eyeball": ball}
    albedos = wearer.albedos(COLOUR_NM)
    for name, solid, tissue in (
        ("caruncle", mesh.caruncle(eye), "flesh"),
        ("lashes", mesh.lash_strands(eye, lids), "lash"),
    ):
        solid.visual.vertex_colors = np.uint8(255 * 0.8 * albedos[:, TISSUES.index(tissue)])
        half[name] = solid
    return half


def _as_pose(rotation: Array) -> Array:
    pose = np.eye(4)
    pose[:3, :3] = rotation
    return pose


def wearer_glb(wearer: Wearer) -> bytes:
    """In metres, as glTF requires, and otherwise in the head frame."""
    scene = trimesh.Scene(
        {name: solid.copy().apply_scale(0.001) for name, solid in wearer_meshes(wearer).items()}
    )
    return scene.export(file_type="glb", include_normals=True)


def part_meshes(rig: Rig) -> list[trimesh.Trimesh]:
    """Each camera as its module, lens forward, and each light as a ball."""
    solids = []
    for camera in rig.cameras:
        box = trimesh.creation.box(camera.sensor.module_mm).apply_translation(
            [0, 0, -camera.sensor.module_mm[2] / 2]
        )
        box.visual.face_colors = _CAMERA_COLOUR
        solids.append(box.apply_transform(camera.mount_from_camera))
    for light in rig.lights:
        ball = trimesh.creation.icosphere(1, light.radius_mm).apply_translation(light.position_mm)
        ball.visual.vertex_colors = _LIGHT_COLOUR
        solids.append(ball)
    return solids


class Solid(NamedTuple):
    name: str
    mesh: trimesh.Trimesh
    smooth: bool = False
    rgb: tuple[int, int, int] | None = None  # dark plastic, unless the mesh has colours of its own


class Viewpoint(NamedTuple):
    centre_mm: Vector
    from_deg: tuple[float, float]  # yaw and pitch of the direction that it looks from
    height_mm: float  # of what it takes in


def portrait(
    rig: Rig, solids: Sequence[Solid], wearer: Wearer, head_from_mount: Array,
    viewpoints: Sequence[Viewpoint], size_px: tuple[int, int] = (1200, 760),
) -> Array:  # fmt: skip
    """RGB, drawn by pyrender with shadows, with the viewpoints side by side."""
    pyrender, panels = gl.load()[0], []
    for viewpoint in viewpoints:
        scene = pyrender.Scene(bg_color=[0.96, 0.96, 0.97, 1.0], ambient_light=[0.42] * 3)
        for part in wearer_meshes(wearer).values():
            scene.add(gl.drawable(part), pose=np.linalg.inv(head_from_mount))
        for part in part_meshes(rig):
            scene.add(gl.drawable(part))
        for solid in solids:
            painted = solid.mesh.copy()
            if solid.rgb:
                painted.visual.face_colors = solid.rgb
            scene.add(gl.drawable(painted, 0.04, smooth=solid.smooth))
        centre, reach = np.array(viewpoint.centre_mm), _STAND_BACK * viewpoint.height_mm
        eye = geometry.aimed(centre + reach * geometry.direction(viewpoint.from_deg), centre)
        lens = pyrender.PerspectiveCamera(
            2 * np.arctan(0.5 / _STAND_BACK),
            reach - viewpoint.height_mm,
            reach + 2 * viewpoint.height_mm,
        )
        scene.add(lens, pose=eye @ gl.OPENCV_FROM_OPENGL)
        sun = geometry.aimed(geometry.direction(np.add(viewpoint.from_deg, (12, 21))), [0, 0, 0])
        scene.add(pyrender.DirectionalLight(intensity=2.4), pose=sun @ gl.OPENCV_FROM_OPENGL)
        size = (size_px[0] // len(viewpoints), size_px[1])
        panels.append(gl.draw(scene, size, pyrender.RenderFlags.SHADOWS_DIRECTIONAL)[0])
    return np.hstack(panels)
