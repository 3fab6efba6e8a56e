"""One moment through every camera, fast enough to follow a hand that moves them."""

import base64
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from simeye.arrays import Array
from simeye.dashboard import pictures
from simeye.design.conditions import Conditions
from simeye.design.files import Record, Share
from simeye.design.frame import Frame
from simeye.design.intrinsics import Intrinsics
from simeye.design.rig import PlacedCamera, Placement, Rig
from simeye.eye.states import States, posed, slipped
from simeye.eye.wearers import NOMINAL, draw_wearer
from simeye.render import obstacles
from simeye.render.camera import SimulatedCamera, make_renderer
from simeye.render.sensor import SensorModel
from simeye.render.view import Quality, View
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

    def states(self, conditions: Conditions) -> States:
        lux = typical_lux(conditions) if self.ambient_lux is None else self.ambient_lux
        still = posed(
            draw_wearer(0, REPORTING, self.wearer - 1) if self.wearer else NOMINAL,
            (self.yaw_deg, self.pitch_deg),
            pupil_mm=self.pupil_mm,
            closure=self.closure,
            ambient_lux=lux,
            infrared_w_m2=lux / 1000 * conditions.infrared_w_m2_per_klux,
            sun_share=conditions.sun_share,
        )
        return replace(still, head_from_mount=slipped(np.array([self.slip_mm]), np.zeros((1, 3))))


@dataclass(frozen=True, eq=False)
class Preview:
    """Eight-bit pictures at the camera's fixed exposure, so that dim and saturated look it."""

    name: str
    sharp: Array
    true: Array  # the sensor's output, with its noise
    exposure_ms: float
    saturated_share: float | None  # of the view; a photodiode saturates only as a whole


def typical_lux(conditions: Conditions) -> float:
    return float(conditions.lux_at(0.5))


def previews(rig: Rig, conditions: Conditions, moment: Moment | None = None) -> list[Preview]:
    states = (moment or Moment()).states(conditions)
    return [_preview(rig, camera, conditions, states) for camera in rig.cameras]


def png_address(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def address(picture: Array) -> str:
    return png_address(pictures.encoded(picture))


def _preview(rig: Rig, camera: PlacedCamera, conditions: Conditions, states: States) -> Preview:
    true = SimulatedCamera(_KeptView.of(rig, camera), conditions)
    close = replace(camera, intrinsics=_fitted(camera.intrinsics, SHARP_PX))
    view = _SharpView.of(rig, close, Quality(1, 0.02, True))
    radiance = make_renderer("raytrace", view).render(states)
    level = np.moveaxis(SensorModel(view, true.sensor.exposure_ms).collect(radiance)[0][0], 0, -1)
    reading = np.atleast_3d(true.record(states, seed=0)[0])
    sharp, output = (
        pictures.eight_bits(shares ** (1 / pictures.DISPLAY_GAMMA)) for shares in (level, reading)
    )
    saturated = float((level >= 1).mean()) if camera.sensor.kind == "camera" else None
    return Preview(camera.name, sharp, output, true.sensor.exposure_ms, saturated)


def _fitted(intrinsics: Intrinsics, side_px: int) -> Intrinsics:
    scale = side_px / max(intrinsics.size_px)
    width, height = (max(round(side * scale), 2) for side in intrinsics.size_px)
    return intrinsics.resized((width, height))


@lru_cache(maxsize=256)
def _obstacle(frame: Frame, placed: Placement, grid: Intrinsics) -> obstacles.Obstacle | None:
    return obstacles.in_view(frame, placed.camera, grid)


class _KeptView(View):
    """Finding the frame in a view takes most of the time, and holds until that camera moves."""

    def _frame_on(self, grid: Intrinsics) -> obstacles.Obstacle | None:
        assert self.frame is not None
        return _obstacle(self.frame, self.camera.placement, grid)

    @cached_property
    def obstacle(self) -> obstacles.Obstacle | None:
        return self._frame_on(self.grid)


class _SharpView(_KeptView):
    @cached_property
    def obstacle(self) -> obstacles.Obstacle | None:
        coarse = self._frame_on(_fitted(self.grid, EDGE_PX))
        if coarse is None:
            return None
        nearest = cv2.erode(coarse.reach_mm, np.ones((3, 3), np.uint8))
        return obstacles.Obstacle(
            cv2.resize(coarse.cover, self.grid.size_px),
            cv2.resize(nearest, self.grid.size_px, interpolation=cv2.INTER_NEAREST_EXACT),
        )
