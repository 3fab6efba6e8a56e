"""One moment through every camera, fast enough to follow a hand that moves them."""

import base64
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from simeye.arrays import Array
from simeye.dashboard import pictures
from simeye.design.conditions import Conditions
from simeye.design.files import Record, Share
from simeye.design.intrinsics import Intrinsics
from simeye.design.rig import PlacedCamera, Rig
from simeye.eye.states import States, slipped
from simeye.eye.wearers import draw_wearer
from simeye.mounts import mount_of
from simeye.mounts.base import Mount
from simeye.render import obstacles
from simeye.render.camera import Setting, SimulatedCamera, make_renderer
from simeye.render.sensor import SensorModel
from simeye.render.view import View
from simeye.sources.simulator import REPORTING

SHARP_PX = 144
EDGE_PX = 48  # the sharp view finds the frame's edge on a grid this wide, and enlarges it
Slip = Annotated[float, Field(ge=-10, le=10)]
Gaze = Annotated[float, Field(ge=-60, le=60)]


class Moment(Record):
    """What the preview shows. It has no effect on an error."""

    wearer: int = Field(default=0, ge=0, le=10_000)  # 0 is nominal; then those of `evaluate`
    yaw_deg: Gaze = 0.0
    pitch_deg: Gaze = 0.0
    pupil_mm: float = Field(default=4.0, ge=1, le=9)
    closure: Share = 0.0
    slip_mm: tuple[Slip, Slip, Slip] = (0.0, 0.0, 0.0)
    ambient_lux: float | None = Field(default=None, ge=0, le=200_000)  # or the conditions' middle

    def states(self, mount: Mount, setting: Setting) -> States:
        wearer = (
            draw_wearer(0, REPORTING, self.wearer - 1, setting.population) if self.wearer else None
        )
        still = pictures.posed_with(
            mount, setting, (self.yaw_deg, self.pitch_deg), wearer, self.ambient_lux,
            pupil_mm=self.pupil_mm, closure=self.closure,
        )  # fmt: skip
        slip = slipped(np.array([self.slip_mm]), np.zeros((1, 3)))
        return replace(still, head_from_mount=slip @ still.head_from_mount)


@dataclass(frozen=True, eq=False)
class Preview:
    """Eight-bit pictures at the camera's fixed exposure, so that dim and saturated look it."""

    name: str
    camera: PlacedCamera  # that they come from
    sharp: Array
    true: Array  # the sensor's output, with its noise
    exposure_ms: float
    saturated_share: float | None  # of the view; a photodiode saturates only as a whole
    lost: bool  # whether the eye was not found, so that the output is black


def typical_lux(conditions: Conditions) -> float:
    return float(conditions.lux_at(0.5))


def previews(rig: Rig, setting: Setting, moment: Moment | None = None) -> list[Preview]:
    mount = mount_of(rig.layout)
    states = (moment or Moment()).states(mount, setting)
    return [
        _preview(camera, channel, states)
        for camera in rig.cameras
        for channel in mount.channels(rig, camera, setting)
    ]


def png_address(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def address(picture: Array) -> str:
    return png_address(pictures.encoded(picture))


def _preview(camera: PlacedCamera, true: SimulatedCamera, states: States) -> Preview:
    view = pictures.sharpened(true, _fitted(true.view.grid, SHARP_PX).size_px, _SharpView)
    radiance = make_renderer("raytrace", view).render(true.facing(states))
    level = np.moveaxis(SensorModel(view, true.sensor.exposure_ms).collect(radiance)[0][0], 0, -1)
    reading = np.atleast_3d(true.record(states, seed=0)[0])
    sharp, output = (
        pictures.eight_bits(shares ** (1 / pictures.DISPLAY_GAMMA)) for shares in (level, reading)
    )
    saturated = float((level >= 1).mean()) if camera.sensor.kind == "camera" else None
    lost = true.part != true.name and not reading.any()  # only a crop has to find its eye
    return Preview(true.name, camera, sharp, output, true.sensor.exposure_ms, saturated, lost)


def _fitted(intrinsics: Intrinsics, side_px: int) -> Intrinsics:
    scale = side_px / max(intrinsics.size_px)
    width, height = (max(round(side * scale), 2) for side in intrinsics.size_px)
    return intrinsics.resized((width, height))


class _SharpView(View):
    @cached_property
    def obstacle(self) -> obstacles.Obstacle | None:
        if self.frame is None:
            return None
        coarse = obstacles.in_view(self.frame, self.camera, _fitted(self.grid, EDGE_PX))
        if coarse is None:
            return None
        nearest = cv2.erode(coarse.reach_mm, np.ones((3, 3), np.uint8))
        return obstacles.Obstacle(
            cv2.resize(coarse.cover, self.grid.size_px),
            cv2.resize(nearest, self.grid.size_px, interpolation=cv2.INTER_NEAREST_EXACT),
        )
