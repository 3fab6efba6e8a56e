"""What a distant camera gives an estimator: each eye, found and levelled, at that camera's detail.

Only the crop is rendered, by a stand-in camera on the same line of sight at a fixed distance. Eye
finding is not run: it is taken to succeed, a little off centre, whenever the eye is in the picture
and large enough for the real finder.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simeye.arrays import Array, singles, stream
from simeye.dataset.dataset import Dataset, Shows
from simeye.design import geometry
from simeye.design.intrinsics import Intrinsics
from simeye.design.layout import Light
from simeye.design.rig import PlacedCamera, PlacedLight, Rig
from simeye.design.tablet import VIEWING_DISTANCE_MM, Tablet
from simeye.eye.states import States
from simeye.eye_finding.crops import position_features
from simeye.mounts.tablet.postures import POSTURES
from simeye.render.camera import Setting, Shot, SimulatedCamera
from simeye.render.scene import LUMENS_PER_WATT
from simeye.render.spectacles import Surface, reflections
from simeye.render.view import Quality, View

CROP_MM, MAX_CROP_PX, SAMPLES = (35.0, 14.0), 50, 75
FINDING_SD_MM, FINDING_SD_PX = 0.4, 0.4
LENS_REFLECTANCE, LENS_RADIUS_MM = 0.012, 110.0  # of coated spectacles
LENS_Y_MM, LENS_Z_MM = 8.0, 28.0  # their front, in the head frame
# The limits within which `eye_finding.eyes` finds nine in ten of the pairs that it finds in
# full-size real frames, from `finding_limit` in benchmarks/tablet.py (see docs/tablets.md).
MIN_EYE_SPACING_PX, MAX_PICTURE_IN_SPACINGS = 28, 16
OUT_OF_VIEW, TOO_SMALL = "eye outside the view", "eyes too small to find"
_LOSSES = {
    OUT_OF_VIEW: "an eye is outside a camera's view in {}",
    TOO_SMALL: "the eyes are too small for the eye finder in {}; give the camera more pixels or a "
    "narrower view",
}
CHUNK_FRAMES = 256
IMAGE_ORDER = (-1, 1)  # a camera sees the user's right eye on its left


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


def crop_name(camera: str, side: int) -> str:
    return f"{camera}-{'left' if side > 0 else 'right'}"


class EyeCrop(SimulatedCamera):
    def __init__(
        self, tablet: Tablet, rig: Rig, camera: PlacedCamera, side: int, setting: Setting
    ) -> None:
        self.camera, self.side, self.tablet = camera, side, tablet
        self._px_per_mm = camera.intrinsics.focal_px[0] / VIEWING_DISTANCE_MM
        width = int(np.clip(round(CROP_MM[0] * self._px_per_mm), 5, MAX_CROP_PX))
        size = (width, round(width * CROP_MM[1] / CROP_MM[0]))
        focal = width * VIEWING_DISTANCE_MM / CROP_MM[0]
        pupil = geometry.nominal_pupil(side)
        pose = geometry.aimed(pupil + np.array([0, 0, VIEWING_DISTANCE_MM]), pupil)
        stand_in = replace(
            camera,
            name=crop_name(camera.name, side),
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
        super().__init__(view, *setting)

    @property
    def part(self) -> str:
        return self.camera.name

    @property
    def chunk_frames(self) -> int:
        return CHUNK_FRAMES

    def facing(self, states: States, off_centre_mm: Array | float = 0.0) -> States:
        """With the stand-in camera on the real one's line of sight to the eye, and level."""
        centres = eye_centres(states, self.side) + off_centre_mm
        lens = geometry.transformed(states.head_from_mount, self.camera.position_mm)
        forward = geometry.unit(centres - lens)
        right = geometry.unit(np.cross(forward, [0.0, 1.0, 0.0]))
        poses = np.tile(np.eye(4), (len(states), 1, 1))
        poses[:, :3] = np.stack(
            [right, np.cross(forward, right), forward, centres - VIEWING_DISTANCE_MM * forward], -1
        )
        return replace(
            states, head_from_mount=poses @ np.linalg.inv(self.view.camera.mount_from_camera)
        )

    def shoot(self, states: States, seed: int, start: int, with_parts: bool = False) -> Shot:
        """Black where the eye is lost."""
        rng = stream(seed, "finding", states.wearer.name, self.name, start)
        spread_mm = np.hypot(FINDING_SD_MM, FINDING_SD_PX / self._px_per_mm)
        seen = self.facing(states, rng.normal(size=(len(states), 3)) * [spread_mm, spread_mm, 0])
        radiance = self.renderer.render(seen, with_parts=with_parts)
        if stream(states.wearer.pattern, "spectacles").uniform() < self.tablet.spectacles_share:
            glints = np.concatenate([radiance.glints, *self._lens_glints(seen)], axis=1)
            radiance = replace(radiance, glints=glints)
        images = self.develop(radiance, states, seed, start)
        images[sighting(self.camera, states, self.side).lost != ""] = 0
        return Shot(seen, radiance, images)

    def _lens_glints(self, states: States) -> Iterator[Array]:
        """Each light mirrored in the front of a spectacle lens, which moves with the head."""
        centre = [self.side * states.wearer.half_ipd_mm, LENS_Y_MM, LENS_Z_MM - LENS_RADIUS_MM]
        centres = geometry.transformed(np.linalg.inv(states.head_from_mount), centre)
        for index, gain in enumerate(self.view.gains(states).T):
            glints = reflections(
                self.view, index, Surface(centres, LENS_RADIUS_MM, LENS_REFLECTANCE)
            )
            glints[:, 2] *= gain
            yield glints[:, None]


def with_sightings(data: Dataset, rig: Rig, people: Sequence[States], as_captured: bool) -> Dataset:
    """A frame in which a camera loses an eye stays in, with a black crop, so that a narrow or coarse
    view pays for it. A capture's replica leaves such frames out, as the capture does."""
    positions, lost = [], []
    for camera in rig.cameras:
        eyes = [[sighting(camera, states, side) for states in people] for side in IMAGE_ORDER]
        pairs = np.stack([np.vstack([one.box_px for one in eye]) for eye in eyes], axis=1)
        positions.append([position_features(pair, camera.intrinsics.size_px[0]) for pair in pairs])
        lost += [np.concatenate([one.lost for one in eye]) for eye in eyes]
    outside, small = ((np.array(lost) == why).any(axis=0) for why in (OUT_OF_VIEW, TOO_SMALL))
    missed = {OUT_OF_VIEW: outside, TOO_SMALL: small & ~outside}
    counted = "{:,} of {:,} frames ({:.0%}), which are scored too"
    data = replace(
        data,
        shows=Shows.EYE_CROPS,
        eye_positions=np.nan_to_num(singles(np.hstack(positions))),
        attributes={"posture": np.array(list(POSTURES))[data.session % len(POSTURES)]},
        problems=tuple(
            _LOSSES[why].format(counted.format(rows.sum(), len(rows), rows.mean()))
            for why, rows in missed.items()
            if rows.any()
        ),
    )
    for why, rows in missed.items() if as_captured else ():
        data = data.leaving_out(rows, why)
    return data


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
