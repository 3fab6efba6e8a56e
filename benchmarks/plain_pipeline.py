"""The baseline: the pyrender loop that anyone would write first, a frame a call."""

import cv2
import numpy as np

from simeye.arrays import Array
from simeye.eye import mesh
from simeye.eye.anatomy import Lids
from simeye.eye.states import States
from simeye.render import gl
from simeye.render.scene import build_scene
from simeye.render.view import View

SAMPLES = 40


def plain_loop(view: View, states: States) -> Array:
    """An 8,000-triangle left eye region with one light: no refraction, shadows or moving lids."""
    pyrender, posed = gl.load()[0], build_scene(view, states)
    skin = mesh.open_skin(states.wearer.left, Lids(*posed.lids.mean(axis=0)), 42, 64)
    ball = mesh.eyeball(states.wearer.left).copy()
    radius = np.linalg.norm(ball.vertices[:, :2], axis=1)
    shade = np.select([ball.vertices[:, 2] < 9, radius < 2, radius < 5.8], [200, 5, 60], 200)
    ball.visual.vertex_colors = np.repeat(shade[:, None], 3, axis=1).astype(np.uint8)
    assert 7800 < len(skin.faces) + len(ball.faces) < 8200

    scene = pyrender.Scene(ambient_light=[0.05] * 3)
    scene.add(pyrender.Mesh.from_trimesh(skin))
    eye = scene.add(pyrender.Mesh.from_trimesh(ball))
    camera = scene.add(pyrender.PerspectiveCamera(np.radians(view.grid.fov_deg), znear=1, zfar=200))
    scene.add(pyrender.PointLight(intensity=600), parent_node=camera)
    images, pose, turn = [], np.eye(4), np.eye(4)
    for pose[:3], turn[:3, :3] in zip(posed.socket_from_camera, posed.socket_from_eye, strict=True):
        scene.set_pose(camera, pose @ gl.OPENCV_FROM_OPENGL)
        scene.set_pose(eye, turn)
        grey = gl.draw(scene, (SAMPLES, SAMPLES))[0].mean(axis=-1)
        images.append(
            cv2.resize(grey, view.camera.intrinsics.size_px, interpolation=cv2.INTER_AREA)
        )
    return np.array(images)
