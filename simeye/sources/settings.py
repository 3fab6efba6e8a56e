"""`capture.toml`: what the files of a capture do not say themselves."""

from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from simeye import formats
from simeye.arrays import Array
from simeye.dataset.dataset import Unit
from simeye.dataset.images import Treated
from simeye.dataset.treatment import Treatment
from simeye.design import geometry
from simeye.design.files import AnyCase, Name, Pair, Positive, Record, read_toml, suggestion
from simeye.design.intrinsics import Intrinsics
from simeye.design.layout import FieldOfView
from simeye.errors import InputError
from simeye.sources.media import FileImages
from simeye.sources.table import key_of

SETTINGS_FILE = "capture.toml"
_FLIP_AXES = {"none": (), "horizontal": (1,), "vertical": (0,), "both": (0, 1)}


class Screen(Record):
    """Square on to the eyes, which are opposite its centre. Labels count from its top left."""

    size_mm: tuple[Positive, Positive]
    size_px: tuple[Positive, Positive] | None = None
    distance_mm: Positive | None = None

    def labels(self, places_mm: Array) -> tuple[Array, Unit]:
        """Gaze angles or, where the eyes' distance is not fixed, centimetres on the screen."""
        if self.distance_mm is None:
            return places_mm / 10, "cm"
        # The screen's x runs to the wearer's right and its y down: both against the head's axes.
        offsets = np.divide(self.size_mm, 2) - places_mm
        depth = np.full(len(offsets), self.distance_mm)
        return geometry.yaw_pitch(np.column_stack([offsets, depth])), "deg"

    def mm_per_px(self, folder: Path) -> Array:
        if self.size_px is None:
            raise InputError(f"{folder / SETTINGS_FILE}: screen.size_px is missing; add it.")
        return np.divide(self.size_mm, self.size_px)


class Scene(Record):
    """The forward-facing camera: its horizontal field of view, or OpenCV's calibration."""

    fov_deg: FieldOfView | None = None
    focal_px: Pair[Positive] | None = None
    centre_px: tuple[float, float] | None = None
    distortion: Annotated[tuple[float, ...], Field(max_length=8)] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.fov_deg is None) == (self.focal_px is None):
            raise ValueError("give either fov_deg or focal_px")
        if self.fov_deg is not None and any(self.distortion):
            raise ValueError("distortion goes with focal_px, not with fov_deg")
        return self

    def lens(self, size_px: tuple[int, int]) -> Intrinsics:
        width, height = size_px
        pinhole = width / 2 / np.tan(np.radians(self.fov_deg or 90) / 2)
        return Intrinsics(
            size_px,
            self.focal_px or (pinhole, pinhole),
            self.centre_px or ((width - 1) / 2, (height - 1) / 2),
            (*self.distortion, *[0.0] * 8)[:8],
        )


class CameraSettings(Record):
    name: Name | None = None  # what layouts call it, if not the capture's own name
    flip: AnyCase[Literal["none", "horizontal", "vertical", "both"]] | None = None
    turn_deg: Literal[0, 90, 180, 270] = 0  # clockwise, after the flip
    bayer: bool | None = None  # of a NanEye; judged from its first picture by default

    def images(self, folder: Path, files: Array, frames: Array, flip: str = "none") -> Treated:
        """`flip` is what the device needs, unless the settings say otherwise."""
        treatment = Treatment(
            flip=_FLIP_AXES[self.flip or flip],
            quarter_turns=self.turn_deg // 90,
            stated=bool(self.model_fields_set & {"flip", "turn_deg"}),
        )
        return Treated(FileImages(folder, files, frames), treatment)


class Settings(Record):
    labels: AnyCase[Literal["auto", "log", "references", "marker", "device"]] = "auto"
    clock_offset_s: float | None = None  # added to a device's times to give the target log's
    check_units: bool = True  # refuse labels that look to be in another unit than their column's
    screen: Screen | None = None
    scene: Scene | None = None
    cameras: dict[str, CameraSettings] = Field(default_factory=dict, alias="camera")

    @classmethod
    def of(cls, folder: Path) -> Self:
        file = folder / SETTINGS_FILE
        return cls.parse(
            formats.CAPTURE.current(read_toml(file), file) if file.is_file() else {}, file
        )

    def for_cameras(self, names: list[str], folder: Path) -> dict[str, CameraSettings]:
        """Settings for each of a capture's cameras."""
        given = {key_of(name): own for name, own in self.cameras.items()}
        for name in sorted(given.keys() - map(key_of, names)):
            raise InputError(
                f"{folder / SETTINGS_FILE}: there is no camera '{name}'. {suggestion(name, names)}"
            )
        chosen = {name: given.get(key_of(name), CameraSettings()) for name in names}
        called = [chosen[name].name or name for name in names]
        for name in (name for name in called if called.count(name) > 1):
            raise InputError(f"{folder}: two cameras are called '{name}'. Rename one.")
        return chosen
