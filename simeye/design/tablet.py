"""A tablet as a mount.

Its frame is the screen's: the origin at the screen's centre, +x to the user's right, +y up and
+z toward the user. Labels are centimetres from the screen's top left corner.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from simeye.arrays import Array
from simeye.design.carrier import Carrier
from simeye.design.files import NonNegative, Share

VIEWING_DISTANCE_MM = 400.0
USUAL_EYES_MM = np.array([0.0, 45.0, VIEWING_DISTANCE_MM])


class Tablet(Carrier):
    """The defaults are those of the 10.5 inch Galaxy Tab S in landscape."""

    camera_defaults: ClassVar[Mapping[str, Any]] = {"band": "visible", "sensor": "tablet-front"}
    unsearched_keys: ClassVar[tuple[str, ...]] = (
        "lights", "current_ma", "led", "exposure_ms", "fixed", "gaze_origin_mm", "start",
    )  # fmt: skip
    films_faces: ClassVar[bool] = True

    screen_mm: tuple[float, float] = (226.2, 141.4)
    screen_px: tuple[int, int] | None = None  # the panel's; a capture states its own
    bezel_mm: float = Field(default=14.0, ge=1, le=60)
    luminance_cd_m2: NonNegative = 150.0
    spectacles_share: Share = 0.4  # of the users
    movement: float = Field(default=1.0, ge=0, le=3)  # of the head and hands, times the usual

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not all(40 <= side <= 1000 for side in self.screen_mm):
            raise ValueError("screen_mm is the width and height, each from 40 to 1000 mm")
        return self

    def eye_for(self, position_mm: Array) -> Array:
        return np.array([0, 0, VIEWING_DISTANCE_MM])

    def aim_for(self, position_mm: Array) -> Array:
        """Straight out."""
        return position_mm + self.eye_for(position_mm)

    def labels_cm(self, points_mm: Array) -> Array:
        return (points_mm[..., :2] * [1, -1] + np.divide(self.screen_mm, 2)) / 10

    def points_mm(self, labels_cm: Array) -> Array:
        flat = (10 * labels_cm - np.divide(self.screen_mm, 2)) * [1, -1]
        return np.column_stack([flat, np.zeros(len(flat))])

    def on_bezel(self, share: float) -> Array:
        """The middle of the bezel, this share of the way clockwise from the top centre."""
        x, y = (np.array(self.screen_mm) + self.bezel_mm) / 2
        corners = np.array([[0, y], [x, y], [x, -y], [-x, -y], [-x, y], [0, y]])
        along = np.r_[0, np.cumsum(np.abs(np.diff(corners, axis=0)).sum(axis=1))]
        return np.array([*(np.interp(share * along[-1], along, side) for side in corners.T), 0.0])

    def past_screen_mm(self, point_mm: Array) -> float:
        """How far outside the screen's edge a point is; negative on the screen."""
        return float((np.abs(point_mm[:2]) - np.divide(self.screen_mm, 2)).max())
