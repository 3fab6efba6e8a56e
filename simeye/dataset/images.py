"""One camera's frames, read on demand, and their reduction to a few pixels."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np

from simeye.arrays import Array
from simeye.dataset.treatment import Treatment
from simeye.design.layout import WHOLE_IMAGE, Crop

BATCH_PIXELS, HANDED_ON_PIXELS = 4_000_000, 150_000_000
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# Positions among the rows asked for, and those frames: (n, height, width), or RGB with a last axis.
Batch: TypeAlias = tuple[Array, Array]


class Images(ABC):
    """Frames are floats from 0 to 1, or unsigned integers that span their type."""

    @property
    @abstractmethod
    def size_px(self) -> tuple[int, int]:
        """Width and height."""

    @abstractmethod
    def batches(self, rows: Array) -> Iterator[Batch]:
        """In whatever order is quickest. A frame that cannot be read is left out."""

    def fingerprint(self, rows: Array) -> tuple[object, ...] | None:
        """Values that change whenever these frames could; None if that cannot be promised."""
        return None

    def stored(self, as_shown: bool = True) -> tuple["Images", Treatment]:
        """The frames as the camera gave them, and what makes these of those.

        Without `as_shown`, the rotation that a video asks players for is undone too.
        """
        return self, Treatment()

    def read(self, rows: Array) -> Array:
        """Grey float32 (n, height, width), NaN where a frame cannot be read."""
        out = np.full((len(rows), *self.size_px[::-1]), np.nan, np.float32)
        for positions, frames in self.batches(rows):
            out[positions] = grey(frames)
        return out

    @property
    def batch_size(self) -> int:
        return max(BATCH_PIXELS // (self.size_px[0] * self.size_px[1]), 1)


@dataclass(frozen=True, eq=False)
class ArrayImages(Images):
    frames: Array

    @property
    def size_px(self) -> tuple[int, int]:
        return self.frames.shape[2], self.frames.shape[1]

    def batches(self, rows: Array) -> Iterator[Batch]:
        for start in range(0, len(rows), self.batch_size):
            positions = np.arange(start, min(start + self.batch_size, len(rows)))
            yield positions, self.frames[rows[positions]]


@dataclass(frozen=True, eq=False)
class Selected(Images):
    source: Images
    rows: Array  # -1 where a row has no frame

    @property
    def size_px(self) -> tuple[int, int]:
        return self.source.size_px

    def batches(self, rows: Array) -> Iterator[Batch]:
        present = np.flatnonzero(self.rows[rows] >= 0)
        for positions, frames in self.source.batches(self.rows[rows[present]]):
            yield present[positions], frames

    def fingerprint(self, rows: Array) -> tuple[object, ...] | None:
        present = self.rows[rows] >= 0
        own = self.source.fingerprint(self.rows[rows[present]])
        return own and (present, *own)

    def stored(self, as_shown: bool = True) -> tuple[Images, Treatment]:
        source, treatment = self.source.stored(as_shown)
        return Selected(source, self.rows), treatment


@dataclass(frozen=True, eq=False)
class Treated(Images):
    source: Images
    treatment: Treatment

    @property
    def size_px(self) -> tuple[int, int]:
        return self.treatment.size_px(self.source.size_px)

    def batches(self, rows: Array) -> Iterator[Batch]:
        for positions, frames in self.source.batches(rows):
            yield positions, self.treatment.apply(frames)

    def fingerprint(self, rows: Array) -> tuple[object, ...] | None:
        own = self.source.fingerprint(rows)
        return own and (self.treatment, *own)

    def stored(self, as_shown: bool = True) -> tuple[Images, Treatment]:
        return self.source.stored(as_shown)[0], self.treatment


@dataclass(frozen=True, eq=False)
class Pane(Images):
    """One of several cameras whose pictures are stored side by side."""

    whole: Images
    index: int  # from the left
    count: int = 2
    # Shared by the panes: what one has decoded for the others, by their index, with its rows.
    handed_on: dict[int, tuple[Array, list[Batch]]] = field(default_factory=dict, repr=False)

    @classmethod
    def split(cls, whole: Images, count: int) -> list[Self]:
        shared: dict[int, tuple[Array, list[Batch]]] = {}
        return [cls(whole, index, count, shared) for index in range(count)]

    @property
    def size_px(self) -> tuple[int, int]:
        return self.whole.size_px[0] // self.count, self.whole.size_px[1]

    def stored(self, as_shown: bool = True) -> tuple[Images, Treatment]:
        whole, treatment = self.whole.stored(as_shown)
        return whole, replace(treatment, pane=(self.index, self.count))

    def batches(self, rows: Array) -> Iterator[Batch]:
        """Reading the same rows of each pane in turn decodes them once, if they are few enough."""
        for_rows, ready = self.handed_on.pop(self.index, (None, []))
        if for_rows is not None and np.array_equal(for_rows, rows):
            yield from ready
            return
        few = len(rows) * self.size_px[0] * self.size_px[1] <= HANDED_ON_PIXELS
        others: dict[int, list[Batch]] = {
            k: [] for k in range(self.count) if few and k > self.index
        }
        for positions, frames in self.whole.batches(rows):
            panes = np.split(frames, self.count, axis=2)
            for index, kept in others.items():
                kept.append((positions, panes[index].copy()))
            yield positions, panes[self.index]
        self.handed_on.update({index: (rows.copy(), kept) for index, kept in others.items()})


@dataclass(frozen=True, eq=False)
class Reduced(Images):
    """A crop, averaged by area into fewer pixels."""

    source: Images
    size: tuple[int, int]
    crop: Crop = WHOLE_IMAGE

    @property
    def size_px(self) -> tuple[int, int]:
        return self.size

    def batches(self, rows: Array) -> Iterator[Batch]:
        for positions, frames in self.source.batches(rows):
            yield positions, self.shrink(frames)

    def shrink(self, frames: Array) -> Array:
        (columns, across), (lines, down) = self._weights
        window = grey(frames[:, lines, columns])
        narrow = window.reshape(-1, window.shape[2]) @ across.T
        return down @ narrow.reshape(len(window), -1, self.size[0])

    @cached_property
    def _weights(self) -> list[tuple[slice, Array]]:
        return [
            area_weights(source, self.crop[axis], self.crop[axis + 2], self.size[axis])
            for axis, source in enumerate(self.source.size_px)
        ]


def area_weights(source: int, start: float, end: float, target: int) -> tuple[slice, Array]:
    """The source pixels in use, and the (target, used) share that each gives to each target."""
    edges = np.linspace(start * source, end * source, target + 1)[:, None]
    used = slice(int(edges[0, 0]), min(int(np.ceil(edges[-1, 0])), source))
    lefts = np.arange(used.start, used.stop)
    overlap = np.maximum(np.minimum(edges[1:], lefts + 1) - np.maximum(edges[:-1], lefts), 0)
    return used, (overlap / overlap.sum(axis=1, keepdims=True)).astype(np.float32)


def as_floats(frames: Array) -> Array:
    if frames.dtype.kind == "u":
        return np.multiply(frames, np.float32(1 / np.iinfo(frames.dtype).max), dtype=np.float32)
    return frames.astype(np.float32, copy=False)


def grey(frames: Array) -> Array:
    floats = as_floats(frames)
    return floats @ LUMA if floats.ndim == 4 else floats
