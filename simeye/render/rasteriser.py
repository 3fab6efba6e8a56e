"""The pyrender renderer: OpenGL draws the wearer's meshes, and the user's own.

pyrender's shaders have no refraction, four lights at most and eight bits. So it finds the surfaces,
and `Shader` shades them.
"""

from typing import Any

import cv2
import numpy as np
import trimesh

from simeye.arrays import Array, singles
from simeye.design import frame_mesh, geometry
from simeye.eye import mesh
from simeye.eye.anatomy import MISS
from simeye.eye.states import States
from simeye.eye.wearers import Eye
from simeye.render import gl
from simeye.render.block import BLOCK
from simeye.render.obstacles import SEAT_MM
from simeye.render.renderer import Radiance
from simeye.render.scene import Scene, build_scene
from simeye.render.shader import FRAME_ALBEDO, Shader, lights_on_frame
from simeye.render.view import View

MAX_TANGENT, MAX_SIDE_PX = 6.0, 4096
OVERSAMPLING = 1.0
_EDGE_MM = 1.5  # neighbouring depths further apart than this are different surfaces


class Rasteriser:
    """Draws through a pinhole that spans the view, and looks each real ray up in that picture."""

    def __init__(self, view: View) -> None:
        self.view = view
        self._shader = Shader(view, self._frame_radiance)
        self._pyrender = gl.load()[0]
        self._tangents = np.clip(view.rays[..., :2] / view.rays[..., 2:], -MAX_TANGENT, MAX_TANGENT)
        self._span = float(np.abs(self._tangents).max()) * 1.04
        self._side = int(
            min(2 * self._span * view.grid.focal_px[0] * OVERSAMPLING + 2, MAX_SIDE_PX)
        )

    def render(self, states: States, *, with_parts: bool = False) -> Radiance:
        scene, eye = build_scene(self.view, states), states.wearer.eye(self.view.camera.side)
        return self._shader.shade(scene, eye, with_parts, self._hits(scene, eye))

    def _hits(self, scene: Scene, eye: Eye) -> Array:
        cameras = np.tile(np.eye(4), (len(scene.lids), 1, 1))
        cameras[:, :3] = scene.socket_from_camera
        eyes = np.tile(np.eye(4), (len(cameras), 1, 1))
        eyes[:, :3, :3] = scene.socket_from_eye.swapaxes(1, 2)
        # A right eye is seen in a mirrored frame, which OpenGL cannot take: mirror its picture.
        side = self.view.camera.side
        cameras = cameras @ np.diag([side, 1, 1, 1])

        # A few pixels need far fewer triangles than a close view does.
        fineness = 2 if self.view.quality.detail else 1
        face = mesh.closed_skin(eye, 30 * fineness, 48 * fineness)
        eyeball = mesh.eyeball(eye, 20 * fineness, 32 * fineness)
        hits = np.full((len(cameras), 2, len(self.view.ray_blocks) * BLOCK), MISS, np.float32)
        for layer, (solid, poses) in enumerate([(face, cameras), (eyeball, eyes @ cameras)]):
            visible = self._in_view(solid, poses)
            if len(visible):
                reach = self._reach(gl.bare(solid.vertices, visible), poses, side)
                hits[:, layer, : reach.shape[1]] = reach
        return hits

    def _frame_radiance(self) -> tuple[Array, Array]:
        """The frame and housings in their own colours, one light at a time so that none is dropped."""
        view, pyrender = self.view, self._pyrender
        assert view.frame is not None
        scene, camera = self._stage(znear=SEAT_MM * 0.5)
        scene.set_pose(camera, view.camera.mount_from_camera @ gl.OPENCV_FROM_OPENGL)
        for part in frame_mesh.parts(view.frame):
            scene.add(gl.drawable(part, FRAME_ALBEDO, smooth=view.frame.cad is None))

        def linear() -> Array:
            flags = pyrender.RenderFlags.RGBA | pyrender.RenderFlags.SKIP_CULL_FACES
            picture = self._resampled(
                gl.draw(scene, (self._side, self._side), flags)[0].astype(np.float32) / 255, 1
            )
            colour = (picture[..., :3] / np.maximum(picture[..., 3:], 1e-3)).clip(0, 1) ** gl.GAMMA
            planes = np.moveaxis(colour, -1, 0)
            return planes if len(view.wavelengths_nm) == 3 else planes.mean(axis=0, keepdims=True)

        scene.ambient_light = np.ones(3)
        ambient = linear() / np.pi
        scene.ambient_light = np.zeros(3)
        lit = []
        for light, (intensity, square) in zip(view.lights, lights_on_frame(view), strict=True):
            power = float(square.min()) * 2  # as bright as eight bits allow
            pose = trimesh.transformations.translation_matrix(light.position_mm)
            node = scene.add(pyrender.PointLight(intensity=power), pose=pose)
            lit.append(linear() * intensity / power)
            scene.remove_node(node)
        return np.reshape(lit, (len(lit), *ambient.shape)), ambient

    def _stage(self, znear: float) -> tuple[Any, Any]:
        scene = self._pyrender.Scene(bg_color=[0, 0, 0, 0])
        far = self.view.eye_distance_mm + 300
        lens = self._pyrender.PerspectiveCamera(
            2 * np.arctan(self._span), znear, far, aspectRatio=1.0
        )
        return scene, scene.add(lens)

    def _reach(self, drawable: Any, poses: Array, side: int) -> Array:
        scene, camera = self._stage(znear=max(self.view.eye_distance_mm / 30, 0.5))
        # Segmentation is pyrender's one pass without multisampling: depths are of pixel centres.
        flags = self._pyrender.RenderFlags.DEPTH_ONLY | self._pyrender.RenderFlags.SEG
        colours = {scene.add(drawable): 255}
        reach = np.empty((len(poses), *self._tangents.shape[:2]), np.float32)
        for frame, pose in enumerate(poses @ gl.OPENCV_FROM_OPENGL):
            scene.set_pose(camera, pose)
            depth = gl.draw(scene, (self._side, self._side), flags, colours)
            depth = np.where(depth > 0, depth, MISS)
            smooth, nearest = (
                self._resampled(depth, side),
                self._resampled(depth, side, cv2.INTER_NEAREST),
            )
            reach[frame] = np.where(np.abs(smooth - nearest) < _EDGE_MM, smooth, nearest)
        return np.minimum(reach / self.view.rays[..., 2], MISS).reshape(len(poses), -1)

    def _resampled(self, picture: Array, side: int, interpolation: int = cv2.INTER_LINEAR) -> Array:
        places = (self._tangents * [side, 1] / self._span + 1) * self._side / 2 - 0.5
        return cv2.remap(picture, places.astype(np.float32), None, interpolation)

    def _in_view(self, solid: trimesh.Trimesh, poses: Array) -> Array:
        """The triangles that are not turned away, or past the same edge of the view, in every frame."""
        vertices = np.asarray(solid.vertices, np.float32)
        edges = geometry.unit(
            [[1, 0, -self._span], [-1, 0, -self._span], [0, 1, -self._span], [0, -1, -self._span]]
        )
        normals = singles(poses[:, :3, :3] @ edges.T)  # (frame, 3, edge), pointing out of the view
        offsets = np.einsum("fi,fie->fe", poses[:, :3, 3], normals).astype(np.float32)
        beyond = np.stack(
            [(vertices @ normals[..., e].T - offsets[:, e]).min(axis=1) > 0 for e in range(4)], -1
        )
        towards = poses[:, :3, 3] @ solid.face_normals.T
        facing = towards.max(axis=0) > (solid.face_normals * solid.triangles[:, 0]).sum(axis=1)
        return solid.faces[facing & ~beyond[solid.faces].all(axis=1).any(axis=1)]
