"""The one type that the simulator, imports and real captures all become."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from simeye.arrays import Array
from simeye.dataset.images import ArrayImages, Images, Selected
from simeye.design import geometry
from simeye.errors import InputError

Unit: TypeAlias = Literal["deg", "px", "cm"]
UNLABELLED, UNREADABLE, BLINK = "no label", "unreadable image", "blink"
SIMULATED, TARGETS, MARKER, ESTIMATES = "simulation", "targets", "scene marker", "device estimates"
NO_LABELS = "none"
LABEL_COLUMNS = {
    "deg": ("yaw_deg", "pitch_deg"),
    "px": ("screen_x_px", "screen_y_px"),
    "cm": ("screen_x_cm", "screen_y_cm"),
}
MAX_VALUES_IN_MEMORY = 500_000_000


class Shows(StrEnum):
    """What a Dataset's images are of."""

    UNKNOWN = "unknown"
    NEAR_EYE = "near eye"
    FACE = "face"  # a front camera's whole frames
    EYE_CROPS = "eye crops"  # a front camera's, cut down to the eyes: see `eyes_per_crop`


@dataclass(frozen=True, eq=False)
class Dataset:
    """One row per moment. Labels are (yaw, pitch) in degrees, or (x, y) on a screen.

    Every array here, alone or in a mapping, has one entry per row.
    """

    images: Mapping[str, Images]
    labels: Array
    unit: Unit
    subject: Array
    session: Array
    left_out: Array  # why a row cannot be scored; empty where it can
    target: Array | None = None
    time_s: Array | None = None
    held_out: Array | None = None  # the data set's own test rows
    held_out_sessions: bool = False  # those rows are whole sessions, so they are the session split
    train_only: Array | None = None  # rows that may train a model but never test one
    shows: Shows = Shows.UNKNOWN
    stacks: tuple[tuple[str, ...], ...] = ()  # cameras that an estimator takes together
    viewpoints_deg: Array | None = None  # (n, camera, 2): azimuth toward the temple, and elevation
    eye_positions: Array | None = None  # of crops: each camera's `position_features`, side by side
    attributes: Mapping[str, Array] = field(default_factory=dict)  # such as posture or glasses
    prepared: Mapping[str, Array] = field(default_factory=dict)  # an estimator's, for its own use
    extras: Mapping[str, Array] = field(default_factory=dict)  # a device's own further columns
    label_source: str = TARGETS
    format: str = "unknown"  # a label to show; nothing behaves differently for it
    problems: tuple[str, ...] = ()

    @classmethod
    def simulated(cls, images: Mapping[str, Images], **fields: Any) -> Self:
        """Of simulated wearers, who are tested on the sessions that they held out."""
        fields = {"shows": Shows.NEAR_EYE, "label_source": SIMULATED} | fields
        return cls(images, held_out_sessions=True, format="simulation", **fields)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Data sets of the same cameras and columns, one after another, with images in memory."""
        images = {
            name: ArrayImages(
                np.concatenate([part.images[name].read(np.arange(len(part))) for part in parts])
            )
            for name in parts[0].images
        }
        columns = [part.columns() for part in parts]
        if unshared := set().union(*(columns[0].keys() ^ each.keys() for each in columns)):
            raise ValueError(f"Only some of these data sets have {sorted(unshared)}.")
        return parts[0]._remade(images, lambda key: np.concatenate([c[key] for c in columns]))

    def columns(self) -> dict[tuple[str, ...], Array]:
        """Every per-row array, under its field's name and, in a mapping, its key."""
        found: dict[tuple[str, ...], Array] = {}
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                found[name,] = value
            elif isinstance(value, Mapping) and name != "images":
                found |= {(name, key): values for key, values in value.items()}
        return found

    def _remade(
        self, images: Mapping[str, Images], column: Callable[[tuple[str, ...]], Array]
    ) -> Self:
        fields: dict[str, Any] = {}
        for key in self.columns():
            (fields.setdefault(key[0], {}) if key[1:] else fields)[key[-1]] = column(key)
        return replace(self, images=images, **fields)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def usable(self) -> Array:
        return self.left_out == ""

    @property
    def labelled(self) -> Array:
        return ~np.isnan(self.labels.sum(axis=1))

    @property
    def eyes_per_crop(self) -> int:
        """Eye crops come in pairs of cameras, or else each holds both eyes side by side."""
        return 1 if len(self.images) % 2 == 0 else 2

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
        images = {name: Selected(images, rows) for name, images in self.images.items()}
        columns = self.columns()
        return self._remade(images, lambda key: columns[key][rows])

    def digest(self) -> str:
        """Of everything that a score depends on. Of images, only those in memory count."""
        columns = self.columns()
        digest = hashlib.sha256(repr((self.shows.value, *columns)).encode())
        frames = [
            images.frames for images in self.images.values() if isinstance(images, ArrayImages)
        ]
        for array in (*columns.values(), *frames):
            digest.update(np.ascontiguousarray(array).view(np.uint8).data)
        return digest.hexdigest()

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
