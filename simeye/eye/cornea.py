"""Reflection and refraction at the cornea, which is one spherical surface."""

import numpy as np

from simeye.eye.anatomy import Eyeball
from simeye.eye.compiled import inline, single
from simeye.eye.vectors import Vec, along, dot, larger, length, normalised, saturate, scale, sub

AQUEOUS_INDEX = single(1.336)
NORMAL_REFLECTANCE = single(0.0207)  # Fresnel's, at that index
REFLECTION_STEPS, REFRACTION_STEPS = 7, 40


@inline
def reflectance(cosine: float) -> float:
    """Schlick's approximation."""
    rest = saturate(1.0 - cosine)
    return NORMAL_REFLECTANCE + (1.0 - NORMAL_REFLECTANCE) * rest * rest * rest * rest * rest


@inline
def iris_hit(eyeball: Eyeball, axis: Vec, surface: Vec, ray: Vec) -> Vec:
    """Where a ray that meets the cornea at `surface` reaches the iris plane."""
    normal = scale(along(surface, axis, -eyeball.cornea_offset), 1.0 / eyeball.cornea_radius)
    ratio = 1.0 / AQUEOUS_INDEX
    cosine = -dot(normal, ray)
    inner = np.sqrt(larger(1.0 - ratio * ratio * (1.0 - cosine * cosine), 0.0))
    bent = along(scale(ray, ratio), normal, ratio * cosine - inner)
    depth = (dot(surface, axis) - eyeball.iris_offset) / larger(-dot(bent, axis), 0.02)
    return along(surface, bent, depth)


@inline
def turning_point(centre: Vec, radius: float, a: Vec, b: Vec, index: float, steps: int) -> Vec:
    """The point of a sphere through which light passes from `a`, outside it, to `b`.

    With `b` outside and index 1 this is a reflection; with `b` inside, a refraction. By Fermat's
    principle the normal there lies along the sum of the two points, each over its distance and
    times its index, which is iterated.
    """
    from_a, from_b = sub(a, centre), sub(b, centre)
    point = scale(normalised(along(normalised(from_a), normalised(from_b), 1.0)), radius)
    for _ in range(steps):
        weight = index * length(sub(from_a, point)) / length(sub(from_b, point))
        point = scale(normalised(along(from_a, from_b, weight)), radius)
    return along(centre, point, 1.0)


@inline
def mirror_spread(
    centre: Vec, radius: float, p: Vec, camera: Vec, light: Vec
) -> tuple[float, float]:
    """For light mirrored at `p` of a convex sphere: how many times weaker it reaches the camera
    than it reached `p`, and the angle at the camera of one millimetre of the source."""
    distance, light_distance = length(sub(camera, p)), length(sub(light, p))
    cosine = larger(dot(sub(p, centre), sub(camera, p)) / (radius * distance), 0.01)
    in_plane = 1.0 + distance * (1.0 / light_distance + 2.0 / (radius * cosine))
    across = 1.0 + distance * (1.0 / light_distance + 2.0 * cosine / radius)
    return in_plane * across, 2.0 / (light_distance * (in_plane + across))


@inline
def glint_point(eyeball: Eyeball, axis: Vec, camera: Vec, light: Vec) -> Vec:
    centre = scale(axis, eyeball.cornea_offset)
    return turning_point(centre, eyeball.cornea_radius, camera, light, 1.0, REFLECTION_STEPS)


@inline
def seen_through(eyeball: Eyeball, axis: Vec, camera: Vec, inner: Vec) -> Vec:
    """The point of the cornea at which the camera sees a point of the iris."""
    centre = scale(axis, eyeball.cornea_offset)
    return turning_point(
        centre, eyeball.cornea_radius, camera, inner, AQUEOUS_INDEX, REFRACTION_STEPS
    )
