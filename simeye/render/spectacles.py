"""Reflections of the lights in a spectacle lens, for cameras that look through it from outside."""

import numpy as np

from simeye.arrays import Array, singles
from simeye.design import geometry, mount
from simeye.eye import cornea
from simeye.eye.compiled import kernel, single
from simeye.eye.vectors import vec
from simeye.render import obstacles
from simeye.render.view import LENS_TRANSMITTANCE, View

BACK_RADIUS_SHARE, THICKNESS_MM = 0.75, 2.0  # of a weak minus lens


def lens_glints(view: View) -> tuple[Array, Array]:
    """(glint, GLINT_FIELDS) at unit gain, and the light of each. Lens, camera and lights move together."""
    frame, camera = view.frame, view.camera
    glints, sources = [], []
    if frame is not None and obstacles.is_outside_lens(frame, camera.position_mm):
        lens = mount.lens_pose(frame, camera.side)
        reflectance = (1 - LENS_TRANSMITTANCE[frame.lenses]) / 2
        surfaces = [
            (THICKNESS_MM, frame.lens_radius_mm),
            (0.0, frame.lens_radius_mm * BACK_RADIUS_SHARE),
        ]
        for index, light in enumerate(view.lights):
            for height, radius in (
                surfaces if obstacles.is_outside_lens(frame, light.position_mm) else ()
            ):
                centre = geometry.transformed(lens, [0, 0, height - radius])
                ends = singles([[centre, camera.position_mm, light.position_mm]])
                *p, spread, size = mirrored(ends, single(radius))[0]
                if not obstacles.within_lens(frame, geometry.transformed(np.linalg.inv(lens), p)):
                    continue
                place = view.grid.project(
                    geometry.transformed(np.linalg.inv(camera.mount_from_camera), p)
                )
                square = float(((light.position_mm - p) ** 2).sum())
                flux = light.intensity_toward(np.array(p)) * reflectance / (square * spread)
                focal = view.grid.focal_px[0]
                sources.append(index)
                glints.append(
                    [
                        *np.nan_to_num(place, nan=-1e4),
                        flux * view.pulse_shares[index] * focal**2,
                        light.radius_mm * size * focal,
                    ]
                )
    return np.array(glints, np.float32).reshape(-1, 4), np.array(sources, int)


@kernel
def mirrored(points: Array, radius: float) -> Array:
    """For rows of a sphere's centre, a camera and a light: the mirroring point and `mirror_spread`."""
    found = np.empty((len(points), 5), np.float32)
    for row in range(len(points)):
        centre, camera, light = vec(points[row, 0]), vec(points[row, 1]), vec(points[row, 2])
        p = cornea.turning_point(centre, radius, camera, light, 1.0, cornea.REFRACTION_STEPS)
        found[row, :3] = p
        found[row, 3:] = cornea.mirror_spread(centre, radius, p, camera, light)
    return found
