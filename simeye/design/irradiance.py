"""The most light that a layout's LEDs can put on a cornea.

It is averaged over time and over a 7 mm aperture. Every light counts as falling squarely and
unshaded. This is an estimate, not a certification: it leaves out the retina, single pulses, driver
faults and sunlight.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from simeye.arrays import Array
from simeye.design import geometry
from simeye.design.rig import PlacedLight

APERTURE_MM2 = np.pi * 3.5**2  # the widest pupil, over which exposure limits are averaged
_RINGS = (np.arange(24) + 0.5) / 24  # about a beam's axis, over which its light is summed
_GRID, _STARTS, _HALVINGS = (13, 13, 3), 4, 6
_STENCIL = np.array(list(product((0, -1, 1), (0, -1, 1), (0, -2, 2))))


@dataclass(frozen=True)
class CorneaRange:
    """Where a cornea can be: on an eye whose centre is anywhere in a box, turned any way."""

    centre_mm: tuple[float, float, float]
    half_size_mm: tuple[float, float, float]
    turn_deg: float = 55.0  # from straight ahead, as in a corner of a field of 80 by 80 degrees

    def clipped(self, points_mm: Array) -> Array:
        """Points (..., 3) moved into the range: first sideways, and then along z."""
        radius, half = geometry.CORNEAL_APEX_MM, np.array(self.half_size_mm)
        local = points_mm - self.centre_mm
        in_box = local[..., :2].clip(-half[:2], half[:2])
        outward = local[..., :2] - in_box
        aside = np.maximum(np.linalg.norm(outward, axis=-1, keepdims=True), 1e-9)
        kept = np.minimum(aside, radius * np.sin(np.radians(self.turn_deg)))
        apex = np.sqrt(radius**2 - kept**2)
        depth = local[..., 2:].clip(apex - half[2], apex + half[2])
        return np.concatenate([in_box + outward * kept / aside, depth], axis=-1) + self.centre_mm


@dataclass(frozen=True)
class Exposure:
    """At the worst place."""

    w_m2: float
    lights: tuple[str, ...]  # those that give a tenth of it or more, or else the strongest


def irradiance_w_m2(light: PlacedLight, points_mm: Array) -> Array:
    """Through an aperture at each point (..., 3), so a narrow beam counts with all of its power."""
    offset = points_mm - light.position_mm
    square = np.maximum((offset**2).sum(axis=-1, keepdims=True), 1e-6)
    off_axis = np.arccos(np.clip(offset @ light.axis[:, None] / np.sqrt(square), -1, 1))
    cos_edge = 1 - np.minimum(APERTURE_MM2 / square / (2 * np.pi), 1)
    edge, beam_edge = np.arccos(cos_edge), np.arccos(max(1 - 1 / light.beam_slope, -1))
    first = np.maximum(off_axis - edge, 0)
    span = np.maximum(np.minimum(off_axis + edge, beam_edge) - first, 0)
    cos, sin = np.cos(first + span * _RINGS), np.sin(first + span * _RINGS)
    crossing = (cos_edge - cos * np.cos(off_axis)) / np.maximum(sin * np.sin(off_axis), 1e-12)
    inside_rad = 2 * np.arccos(np.clip(crossing, -1, 1))  # of each ring
    steradians = (span * inside_rad * sin * (1 - light.beam_slope * (1 - cos))).mean(axis=-1)
    return 1000 * light.spec.duty * light.intensity_mw_sr * steradians / APERTURE_MM2


def upper_bound_w_m2(lights: Sequence[PlacedLight], ranges: Sequence[CorneaRange]) -> float:
    """Quick, and never below `worst_exposure`: each light at its brightest and its nearest."""
    if not lights:
        return 0.0
    positions = np.array([light.position_mm for light in lights])
    peaks = 1000 * np.array([light.spec.duty * light.intensity_mw_sr for light in lights])
    totals = []
    for each in ranges:
        from_box = np.maximum(np.abs(positions - each.centre_mm) - each.half_size_mm, 0)
        nearest = np.linalg.norm(from_box, axis=1) - geometry.CORNEAL_APEX_MM
        totals.append((peaks / np.maximum(nearest, 1e-3) ** 2).sum())
    return float(max(totals))


def worst_exposure(lights: Sequence[PlacedLight], ranges: Sequence[CorneaRange]) -> Exposure:
    if not lights:
        return Exposure(0.0, ())
    shares = max((_worst_in(lights, each) for each in ranges), key=sum)
    named = [lights[index].name for index in np.argsort(-shares)]
    return Exposure(float(shares.sum()), tuple(named[: max((shares > shares.sum() / 10).sum(), 1)]))


def _worst_in(lights: Sequence[PlacedLight], places: CorneaRange) -> Array:
    """Each light's part at the worst place, climbed to from a grid and from along every beam."""

    def total(points_mm: Array) -> Array:
        return np.sum([irradiance_w_m2(light, points_mm) for light in lights], axis=0)

    reach = np.add(places.half_size_mm, geometry.CORNEAL_APEX_MM)
    grid = np.stack(np.meshgrid(*(np.linspace(-1, 1, n) for n in _GRID)), -1).reshape(-1, 3)
    seeds = [places.centre_mm + grid * reach]
    for light in lights:
        furthest = np.linalg.norm(light.position_mm - places.centre_mm) + np.linalg.norm(reach)
        seeds.append(light.position_mm + np.outer(np.linspace(0, furthest, 48), light.axis))
    points = np.unique(places.clipped(np.vstack(seeds)).round(3), axis=0)
    points = points[np.argsort(-total(points))[:_STARTS]]
    for halvings in np.repeat(np.arange(_HALVINGS), 2):
        around = places.clipped(points[:, None] + _STENCIL * reach[0] / _GRID[0] / 2**halvings)
        points = around[np.arange(len(points)), total(around).argmax(axis=1)]
    worst = points[total(points).argmax()]
    return np.array([irradiance_w_m2(light, worst) for light in lights])
