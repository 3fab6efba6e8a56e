"""pyrender, loaded on first use, behind one offscreen context on a thread of its own."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
import trimesh

from simeye.arrays import Array
from simeye.errors import InputError

OPENCV_FROM_OPENGL = np.diag([1.0, -1.0, -1.0, 1.0])
GAMMA = 2.2  # which pyrender's shaders apply
_THREAD = ThreadPoolExecutor(1, "opengl")  # a context stays with the thread that first used it


@cache
def load() -> tuple[Any, Any]:
    """The pyrender module and the renderer. On Linux this is EGL: a GPU, or else Mesa's llvmpipe."""
    if sys.platform == "linux":
        os.environ.setdefault("PYOPENGL_PLATFORM", "egl")
    try:
        import pyrender

        return pyrender, _THREAD.submit(pyrender.OffscreenRenderer, 1, 1).result()
    except Exception as error:  # a missing library surfaces as any of half a dozen kinds
        raise InputError(
            f"pyrender needs OpenGL, which did not start ({type(error).__name__}: {error}). On "
            "Debian or Ubuntu: apt-get install libegl1 libgl1 libglu1-mesa libgl1-mesa-dri. "
            "The default renderer, raytrace, needs none of it."
        ) from None


def draw(scene: Any, size_px: tuple[int, int], flags: int = 0, colours: Any = None) -> Any:
    """What pyrender's `OffscreenRenderer.render` returns."""
    offscreen = load()[1]

    def render() -> Any:
        offscreen.viewport_width, offscreen.viewport_height = size_px
        return offscreen.render(scene, flags, colours)

    return _THREAD.submit(render).result()


def drawable(mesh: trimesh.Trimesh, albedo: float | None = None, *, smooth: bool = True) -> Any:
    """A pyrender mesh, matte and of `albedo` unless the file gave it colours of its own."""
    pyrender = load()[0]

    class Bounded(pyrender.Mesh):  # type: ignore[name-defined]
        """pyrender 0.1.45 works out bounds with a name that numpy 2 removed."""

        bounds = np.array(mesh.bounds)

    material = None
    if albedo is not None and mesh.visual.kind is None:
        material = pyrender.MetallicRoughnessMaterial(baseColorFactor=[albedo] * 3 + [1.0])
    primitives = pyrender.Mesh.from_trimesh(
        mesh, material, smooth=smooth and mesh.visual.kind != "face"
    ).primitives
    for primitive in primitives:
        primitive.material.metallicFactor, primitive.material.roughnessFactor = 0.0, 0.55
    return Bounded(primitives)


def bare(vertices: Array, faces: Array) -> Any:
    """A mesh that is only ever drawn for its depth."""
    pyrender = load()[0]
    return pyrender.Mesh([pyrender.Primitive(vertices, indices=faces)])
