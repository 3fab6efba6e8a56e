"""The one type that the simulator, imports and real captures all become."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from simeye.arrays import Array
from simeye.dataset.images import ArrayImages, Images, Selected
from simeye.design import geometry
from simeye.errors import InputError

Unit: TypeAlias = Literal["deg", "px", "cm"]
UNLABELLED, UNREADABLE, BLINK = "no label", "unreadable image", "blink"
SIMULATED, TARGETS, MARKER, ESTIMATES = "simulation", "targets", "scene marker", "device estimates"
CROPPED = "cropped"  # a column of `extras`: the images are a front camera's, cut down to the eyes
NO_LABELS = "none"
MAX_VALUES_IN_MEMORY = 500_000_000
_COLUMNS = ("labels", "subject", "session", "left_out", "target", "time_s", "held_out")


@dataclass(frozen=True, eq=False)
class Dataset:
    """One row per moment. Labels are (yaw, pitch) in degrees, or (x, y) on a screen."""

    images: Mapping[str, Images]
    labels: Array
    unit: Unit
    subject: Array
    session: Array
    left_out: Array  # why a row cannot be scored; empty where it can
    target: Array | None = None
    time_s: Array | None = None
    held_out: Array | None = None  # the data set's own test rows
    extras: Mapping[str, Array] = field(default_factory=dict)  # further per-row arrays
    stacks: tuple[tuple[str, ...], ...] = ()  # cameras that an estimator takes together
    format: str = "simulation"
    problems: tuple[str, ...] = ()
    label_source: str = (
        ""  # SIMULATED for a rendered format and TARGETS for any other, unless given
    )

    def __post_init__(self) -> None:
        if not self.label_source:
            rendered = self.format.startswith(("simulation", "rendered", "unityeyes"))
            object.__setattr__(self, "label_source", SIMULATED if rendered else TARGETS)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def usable(self) -> Array:
        return self.left_out == ""

    @property
    def labelled(self) -> Array:
        return ~np.isnan(self.labels.sum(axis=1))

    def spread_out(self) -> Array:
        """Five rows to show: those nearest to the middle of the labels and to their four ends."""
        (left, low), (x, y), (right, high) = np.quantile(self.labels, [0.02, 0.5, 0.98], axis=0)
        places = np.array([[left, y], [x, y], [right, y], [x, high], [x, low]])
        return np.linalg.norm(self.labels - places[:, None], axis=-1).argmin(axis=1)

    def left_out_counts(self) -> dict[str, int]:
        return dict(Counter(self.left_out[~self.usable].tolist()))

    def leaving_out(self, rows: Array, why: str) -> Self:
        """With these rows (a mask) left out. A row keeps the first reason it was given."""
        if not rows.any():
            return self
        return replace(self, left_out=np.where(rows & self.usable, why, self.left_out))

    def select(self, rows: Array) -> Self:
        """Rows by index or by mask. No image is read."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        columns = {name: getattr(self, name) for name in _COLUMNS}
        return replace(
            self,
            images={name: Selected(images, rows) for name, images in self.images.items()},
            extras={name: values[rows] for name, values in self.extras.items()},
            **{name: values[rows] for name, values in columns.items() if values is not None},
        )

    def require_room(self, subject: str = "") -> None:
        pixels = sum(width * height for width, height in (i.size_px for i in self.images.values()))
        if len(self) * pixels > MAX_VALUES_IN_MEMORY:
            raise InputError(
                f"{subject and f'{subject}: '}{len(self):,} frames of {pixels:,} pixels are too much "
                f"to train on (the limit is {MAX_VALUES_IN_MEMORY:,} values). Lower the resolution "
                "or the frames."
            )

    def loaded(self) -> Self:
        """With the images in memory, and unreadable rows marked as left out."""
        self.require_room()
        rows = np.arange(len(self))
        frames = {name: images.read(rows) for name, images in self.images.items()}
        broken = np.any([np.isnan(array[:, 0, 0]) for array in frames.values()], axis=0)
        images = {name: ArrayImages(array) for name, array in frames.items()}
        return replace(self, images=images).leaving_out(broken, UNREADABLE)

    def pixels(self) -> list[Array]:
        """Per stack, (n, pixels) float32: each camera's image in raster order."""
        rows = np.arange(len(self))
        return [
            np.hstack([self.images[name].read(rows).reshape(len(rows), -1) for name in stack])
            for stack in self.stacks or [(name,) for name in self.images]
        ]


def distance(a: Array, b: Array, unit: Unit) -> Array:
    """Between labels: the angle between directions, or the distance on the screen."""
    if unit == "deg":
        return geometry.angle_between(geometry.direction(a), geometry.direction(b))
    return np.linalg.norm(a - b, axis=-1)


def groups_of(values: Array) -> list[Array]:
    """The rows that hold each distinct value, in order of first appearance."""
    _, first, codes = np.unique(values, return_index=True, return_inverse=True)
    rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return [rows[index] for index in np.argsort(first)]
