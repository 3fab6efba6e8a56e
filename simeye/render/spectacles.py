"""Reflections of the lights in a spectacle lens, for cameras that look through it from outside."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from simeye.arrays import Array, singles
from simeye.design import frame_mesh, geometry
from simeye.eye import cornea
from simeye.eye.compiled import kernel, single
from simeye.eye.vectors import vec
from simeye.render import obstacles
from simeye.render.view import LENS_TRANSMITTANCE, View

BACK_RADIUS_SHARE, THICKNESS_MM = 0.75, 2.0  # of a weak minus lens
_OFF_THE_IMAGE = -1e4


@dataclass(frozen=True, eq=False)
class Surface:
    """One spherical face of a lens, in the mount's frame."""

    centres_mm: Array  # (n, 3), for each frame
    radius_mm: float
    reflectance: float
    holds: Callable[[Array], Array] = lambda points_mm: np.ones(len(points_mm), bool)


def reflections(view: View, index: int, surface: Surface) -> Array:
    """(n, GLINT_FIELDS): the view's light of this index, at unit gain, mirrored in the surface."""
    camera, light, focal = view.camera, view.lights[index], view.grid.focal_px[0]
    ends = np.broadcast_arrays(surface.centres_mm, camera.position_mm, light.position_mm)
    found = _mirrored(singles(np.stack(ends, axis=1)), single(surface.radius_mm))
    points, spread, size = found[:, :3], found[:, 3], found[:, 4]
    arriving = light.intensity_toward(points) / ((light.position_mm - points) ** 2).sum(axis=1)
    flux = (
        arriving * view.pulse_shares[index] * surface.reflectance / spread * surface.holds(points)
    )
    places = view.grid.project(
        geometry.transformed(np.linalg.inv(camera.mount_from_camera), points)
    )
    places = np.nan_to_num(places, nan=_OFF_THE_IMAGE)
    return singles(np.column_stack([places, flux * focal**2, light.radius_mm * size * focal]))


def lens_glints(view: View) -> tuple[Array, Array]:
    """In the frame's own lens, which moves with the parts: (glint, GLINT_FIELDS), and whose each is."""
    frame, camera = view.frame, view.camera
    found: list[tuple[Array, int]] = []
    if frame is not None and obstacles.is_outside_lens(frame, camera.position_mm):
        lens = frame_mesh.lens_pose(frame, camera.side)
        surfaces = [
            Surface(
                geometry.transformed(lens, [[0, 0, height - radius]]),
                radius,
                (1 - LENS_TRANSMITTANCE[frame.lenses]) / 2,
                lambda p: obstacles.within_lens(
                    frame, geometry.transformed(np.linalg.inv(lens), p)
                ),
            )
            for height, radius in (
                (THICKNESS_MM, frame.lens_radius_mm),
                (0.0, frame.lens_radius_mm * BACK_RADIUS_SHARE),
            )
        ]
        found = [
            (reflections(view, index, surface)[0], index)
            for index, light in enumerate(view.lights)
            if obstacles.is_outside_lens(frame, light.position_mm)
            for surface in surfaces
        ]
    glints = np.array([glint for glint, _ in found], np.float32).reshape(-1, 4)
    return glints, np.array([index for _, index in found], int)


@kernel
def _mirrored(points: Array, radius: float) -> Array:
    """For rows of a sphere's centre, a camera and a light: the mirroring point and `mirror_spread`."""
    found = np.empty((len(points), 5), np.float32)
    for row in range(len(points)):
        centre, camera, light = vec(points[row, 0]), vec(points[row, 1]), vec(points[row, 2])
        p = cornea.turning_point(centre, radius, camera, light, 1.0, cornea.REFRACTION_STEPS)
        found[row, :3] = p
        found[row, 3:] = cornea.mirror_spread(centre, radius, p, camera, light)
    return found
