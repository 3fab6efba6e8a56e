"""What a distant camera gives an estimator: each eye, found and levelled, at that camera's detail.

Only the crop is rendered, by a stand-in camera on the same line of sight at a fixed distance. Eye
finding is not run: it is taken to succeed, a little off centre, whenever the eye is in the picture
and large enough for the real finder.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simeye.arrays import Array, singles, stream
from simeye.design import geometry
from simeye.design.conditions import Conditions
from simeye.design.intrinsics import Intrinsics
from simeye.design.layout import Light
from simeye.design.rig import PlacedCamera, PlacedLight, Rig
from simeye.design.tablet import VIEWING_DISTANCE_MM, Tablet
from simeye.eye.compiled import single
from simeye.eye.states import States
from simeye.render.camera import SimulatedCamera
from simeye.render.scene import LUMENS_PER_WATT
from simeye.render.spectacles import mirrored
from simeye.render.view import Quality, View

CROP_MM, MAX_CROP_PX, SAMPLES = (35.0, 14.0), 50, 75
FINDING_SD_MM, FINDING_SD_PX = 0.4, 0.4
LENS_REFLECTANCE, LENS_RADIUS_MM, LENS_Z_MM = 0.012, 110.0, 28.0  # of coated spectacles
# The limits within which `eye_finding.eyes` finds nine in ten of the pairs that it finds in
# full-size real frames, from `finding_limit` in benchmarks/tablet.py (see docs/tablets.md).
MIN_EYE_SPACING_PX, MAX_PICTURE_IN_SPACINGS = 28, 16
OUT_OF_VIEW, TOO_SMALL = "eye outside the view", "eyes too small to find"


def eye_centres(states: States, side: int) -> Array:
    """(n, 3) in the head frame: the middle of the lid opening."""
    return np.tile([side * (states.wearer.half_ipd_mm - 1), 0.0, 10.0], (len(states), 1))


class Sighting(NamedTuple):
    """One eye in a camera's whole picture, per frame."""

    box_px: Array  # (n, 3): the crop's centre and its width; the centre is NaN where it is lost
    lost: Array  # why the eye would not be found; empty where it would


def sighting(camera: PlacedCamera, states: States, side: int) -> Sighting:
    """An eye is found if all of its crop is in the picture, and the pair is large enough."""
    lens = camera.intrinsics
    camera_from_head = np.linalg.inv(states.head_from_mount @ camera.mount_from_camera)
    points, partner = (
        geometry.transformed(camera_from_head, eye_centres(states, each)) for each in (side, -side)
    )
    pixels = lens.project(points)
    sizes = np.outer(lens.focal_px[0] / np.linalg.norm(points, axis=1), CROP_MM)
    inside = (np.minimum(pixels, lens.size_px - pixels) > sizes / 2).all(axis=1)
    least_px = max(MIN_EYE_SPACING_PX, max(lens.size_px) / MAX_PICTURE_IN_SPACINGS)
    small = np.linalg.norm(pixels - lens.project(partner), axis=1) < least_px
    lost = np.select([~inside, small], [OUT_OF_VIEW, TOO_SMALL], "")
    pixels[lost != ""] = np.nan
    return Sighting(np.column_stack([pixels, sizes[:, 0]]), lost)


class EyeCrop:
    def __init__(
        self, rig: Rig, camera: PlacedCamera, side: int, conditions: Conditions, renderer: str
    ) -> None:
        assert rig.layout.tablet is not None
        self.camera, self.side, self.tablet = camera, side, rig.layout.tablet
        self._px_per_mm = camera.intrinsics.focal_px[0] / VIEWING_DISTANCE_MM
        width = int(np.clip(round(CROP_MM[0] * self._px_per_mm), 5, MAX_CROP_PX))
        size = (width, round(width * CROP_MM[1] / CROP_MM[0]))
        focal = width * VIEWING_DISTANCE_MM / CROP_MM[0]
        pupil = geometry.nominal_pupil(side)
        pose = geometry.aimed(pupil + np.array([0, 0, VIEWING_DISTANCE_MM]), pupil)
        stand_in = replace(
            camera,
            name=f"{camera.name}-{'left' if side > 0 else 'right'}",
            mount_from_camera=pose,
            intrinsics=Intrinsics(size, (focal, focal), ((size[0] - 1) / 2, (size[1] - 1) / 2)),
            crop_px=tuple(np.multiply(CROP_MM, self._px_per_mm) * camera.native_per_pixel),
        )
        to_stand_in = pose @ np.linalg.inv(camera.mount_from_camera)
        lights = [
            *rig.lights_for(camera),
            *[replace(_screen_light(self.tablet), number=len(rig.lights))]
            * (camera.spec.band != "infrared"),
        ]
        lights = [
            replace(
                light,
                position_mm=geometry.transformed(to_stand_in, light.position_mm),
                aim_mm=geometry.transformed(to_stand_in, light.aim_mm),
            )
            for light in lights
        ]
        view = View(stand_in, tuple(lights), None, Quality(-(-SAMPLES // width), 0.2, False))
        self.simulated = SimulatedCamera(view, conditions, renderer)

    @property
    def name(self) -> str:
        return self.simulated.view.camera.name

    def record(self, states: States, seed: int, start: int) -> Array:
        """Black where the eye is lost."""
        view, n = self.simulated.view, len(states)
        rng = stream(seed, "finding", states.wearer.name, self.name, start)
        spread_mm = np.hypot(FINDING_SD_MM, FINDING_SD_PX / self._px_per_mm)
        centres = eye_centres(states, self.side) + rng.normal(size=(n, 3)) * [
            spread_mm,
            spread_mm,
            0,
        ]
        lens = geometry.transformed(states.head_from_mount, self.camera.position_mm)
        forward = geometry.unit(centres - lens)
        right = geometry.unit(np.cross(forward, [0.0, 1.0, 0.0]))
        poses = np.tile(np.eye(4), (n, 1, 1))
        poses[:, :3] = np.stack(
            [right, np.cross(forward, right), forward, centres - VIEWING_DISTANCE_MM * forward], -1
        )
        seen = replace(states, head_from_mount=poses @ np.linalg.inv(view.camera.mount_from_camera))
        radiance = self.simulated.renderer.render(seen)
        if stream(states.wearer.pattern, "spectacles").uniform() < self.tablet.spectacles_share:
            radiance = replace(
                radiance,
                glints=np.concatenate([radiance.glints, self._lens_glints(seen, poses)], axis=1),
            )
        images = self.simulated.develop(radiance, states, seed, start)
        images[sighting(self.camera, states, self.side).lost != ""] = 0
        return images

    def _lens_glints(self, states: States, head_from_camera: Array) -> Array:
        """Each light mirrored in the front of a spectacle lens, which moves with the head."""
        view = self.simulated.view
        centre = np.tile(
            [self.side * states.wearer.half_ipd_mm, 8.0, LENS_Z_MM - LENS_RADIUS_MM],
            (len(states), 1),
        )
        glints = np.zeros((len(states), len(view.lights), 4), np.float32)
        gains = view.gains(states)
        for index, light in enumerate(view.lights):
            source = geometry.transformed(states.head_from_mount, light.position_mm)
            found = mirrored(
                singles(np.stack([centre, head_from_camera[:, :3, 3], source], axis=1)),
                single(LENS_RADIUS_MM),
            )
            points, spread, size = found[:, :3], found[:, 3], found[:, 4]
            arriving = 1000 * light.intensity_mw_sr / ((source - points) ** 2).sum(axis=1)
            focal = view.grid.focal_px[0]
            places = view.grid.project(
                geometry.transformed(np.linalg.inv(head_from_camera), points)
            )
            glints[:, index] = np.column_stack(
                [
                    places,
                    arriving * gains[:, index] * LENS_REFLECTANCE / spread * focal**2,
                    light.radius_mm * size * focal,
                ]
            )
        return glints


def _screen_light(tablet: Tablet) -> PlacedLight:
    """The screen as one wide Lambertian lamp at its centre."""
    area_mm2 = float(np.prod(tablet.screen_mm))
    radiant_mw = np.pi * tablet.luminance_cd_m2 * area_mm2 / LUMENS_PER_WATT / 1000
    lamp = Light(
        name="screen",
        position_mm=(0, 0, 0),
        wavelength_nm=550,
        duty=1,
        forward_voltage_v=1,
        efficiency=1,
    )
    lamp = lamp.model_copy(update={"current_ma": max(radiant_mw, 1e-9), "size_mm": area_mm2**0.5})
    return PlacedLight(lamp.name, lamp, np.zeros(3), np.array([0.0, 0.0, 1.0]))
