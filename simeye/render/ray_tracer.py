"""The default renderer, which finds every surface by tracing rays and needs no OpenGL."""

import numpy as np

from simeye.arrays import Array
from simeye.eye.states import States
from simeye.render.renderer import Radiance
from simeye.render.scene import build_scene
from simeye.render.shader import FRAME_ALBEDO, Shader, lights_on_frame
from simeye.render.view import View


class RayTracer:
    def __init__(self, view: View, *, with_lashes: bool = True) -> None:
        self.view = view
        self._shader = Shader(view, self._frame_radiance, with_lashes)

    def render(self, states: States, *, with_parts: bool = False) -> Radiance:
        eye = states.wearer.eye(self.view.camera.side)
        return self._shader.shade(build_scene(self.view, states), eye, with_parts)

    def _frame_radiance(self) -> tuple[Array, Array]:
        """A matte silhouette that catches half of each light."""
        shape = (len(self.view.wavelengths_nm), *self.view.rays.shape[:2])
        matte = np.full(shape, FRAME_ALBEDO / np.pi)
        lit = [matte * 0.5 * intensity / square for intensity, square in lights_on_frame(self.view)]
        return np.reshape(lit, (len(lit), *shape)), matte
