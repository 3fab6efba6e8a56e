import subprocess
import sys

import cv2
import numpy as np
import pytest
import trimesh

from simeye import InputError, Population, draw
from simeye.eye import mesh
from simeye.eye.wearers import draw_wearer
from simeye.render.portrait import wearer_meshes


def test_the_mesh_lies_on_the_surface_that_the_tracer_sees():
    wearer = draw_wearer(0, "test", 3)
    skin = mesh.closed_skin(wearer.left, 30, 48)
    near_eye = skin.triangles_center[np.linalg.norm(skin.triangles_center, axis=1) < 25]
    assert (
        np.abs(mesh.clearance_mm(wearer, near_eye + np.array([wearer.half_ipd_mm, 0, 0]))).max()
        < 0.3
    )


def test_unequal_halves_keep_their_own_eyeballs_and_meet_without_a_crack():
    wearer = draw_wearer(0, "test", 0, Population.parse({"asymmetry": 2}, "test"))
    meshes = wearer_meshes(wearer, 1)
    assert abs(wearer.left.eyeball.radius - wearer.right.eyeball.radius) > 0.2
    for name, eye in (("left", wearer.left), ("right", wearer.right)):
        assert abs(meshes[f"{name}-eyeball"].extents[1] / 2 - eye.eyeball.radius) < 0.08
    left, right = (meshes[f"{name}-skin"].vertices for name in ("left", "right"))
    on_midline = np.abs(left[:, 0]) < 1e-3
    assert on_midline.sum() > 5
    np.testing.assert_allclose(left[on_midline], right[on_midline], atol=2e-3)


def test_the_wearer_exports_as_a_glb_in_metres(tmp_path):
    scene = trimesh.load(draw("one-below", tmp_path / "wearer.glb"))
    left, right = (
        scene.geometry[f"{side}-eyeball"].bounds.mean(axis=0) for side in ("left", "right")
    )
    assert abs(np.linalg.norm(left - right) - 0.063) < 0.001
    assert scene.geometry["left-skin"].visual.material.baseColorTexture.size == (1024, 1024)


def test_the_picture_shows_the_layouts_cameras(opengl, tmp_path):
    def camera_pixels(name):
        blue, _, red = cv2.split(cv2.imread(str(draw(name, tmp_path / f"{name}.png"))).astype(int))
        return (blue > red + 80).sum()

    assert camera_pixels("three-around") > 2 * camera_pixels("one-below") > 0


def test_without_opengl_only_pyrender_fails_and_says_what_to_install(monkeypatch):
    monkeypatch.setenv("PYOPENGL_PLATFORM", "no-such-platform")
    command = [
        sys.executable,
        "-m",
        "simeye",
        "evaluate",
        "one-below",
        "--subjects=1",
        "--frames=60",
        "--people=4",
    ]
    command.append("--estimator=kernel-ridge")
    assert subprocess.run(command, capture_output=True, check=False).returncode == 0
    failed = subprocess.run(
        [*command, "--renderer=pyrender"], capture_output=True, text=True, check=False
    )
    assert failed.returncode == 2
    assert "apt-get install libegl1" in failed.stderr


def test_wearers_count_from_one(tmp_path):
    with pytest.raises(InputError, match="--wearer counts from 1"):
        draw("one-below", tmp_path / "wearer.glb", wearer=0)
