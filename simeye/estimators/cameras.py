"""Where each camera's image lies in a row of pixels, and which cameras are mirrored twins."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import accumulate, pairwise
from typing import Self, TypeAlias

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import Dataset
from simeye.dataset.images import Reduced, area_weights
from simeye.errors import InputError
from simeye.estimators.base import State

Size: TypeAlias = tuple[int, int]  # width and height
# The side to which a network averages finer images, by the number of cameras, with the last for any
# more. It bounds time and memory, and little is lost: for one camera, 40 gave 4% less error than
# 20. Each is a multiple of kernel ridge's sides, so pooling twice is the same as pooling once.
FINEST_PX = (40, 30, 30, 20)
CONVOLVED_FROM_PIXELS = 80  # a smaller image is too coarse to shift, and is taken as it is
COARSE_PX = 5  # the side of the pooled copy of a convolved image


def at_most(size_px: Size, side_px: int) -> Size:
    return min(size_px[0], side_px), min(size_px[1], side_px)


def pooled_to(data: Dataset, side_px: int) -> Dataset:
    """With each image averaged down to at most this side. No image is read."""
    images = {
        name: Reduced(full, at_most(full.size_px, side_px)) if max(full.size_px) > side_px else full
        for name, full in data.images.items()
    }
    return replace(data, images=images)


def finest_px(data: Dataset) -> int:
    return finest_px_among(len(data.images))


def finest_px_among(cameras: int) -> int:
    return FINEST_PX[min(cameras, len(FINEST_PX)) - 1]


def _stacks(data: Dataset) -> Sequence[tuple[str, ...]]:
    return data.stacks or [(name,) for name in data.images]


@dataclass(frozen=True)
class Camera:
    size_px: Size
    start: int  # of its pixels in a row
    original: int  # the number of the camera that it mirrors, or its own
    mirrored: bool

    @property
    def count(self) -> int:
        return self.size_px[0] * self.size_px[1]

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.count)

    @property
    def is_convolved(self) -> bool:
        return self.count >= CONVOLVED_FROM_PIXELS

    @cached_property
    def raster(self) -> Array:
        """(height, width): each pixel's place in its own image, as the original would see it."""
        places = np.arange(self.count).reshape(self.size_px[::-1])
        return places[:, ::-1] if self.mirrored else places

    def pooled(self, pixels: Array, side_px: int) -> Array:
        """This camera's part of whole rows, averaged down to at most this side."""
        own = pixels[:, self.span]
        if max(self.size_px) <= side_px:
            return own
        down, across = _pooling(self.size_px, side_px)
        small = down @ own.reshape(-1, *self.size_px[::-1]) @ across
        return small.reshape(-1, len(down) * across.shape[1])


@cache
def _pooling(size_px: Size, side_px: int) -> tuple[Array, Array]:
    across, down = (area_weights(side, 0, 1, min(side, side_px))[1] for side in size_px)
    return down, np.ascontiguousarray(across.T)


@dataclass(frozen=True)
class Cameras:
    each: tuple[Camera, ...]

    @classmethod
    def of(cls, data: Dataset) -> Self:
        """Two cameras of one size in one stack are taken for mirror images of each other."""
        sizes: list[Size] = []
        originals: list[int] = []
        for stack in _stacks(data):
            own = [at_most(data.images[name].size_px, finest_px(data)) for name in stack]
            twins = len(own) == 2 and own[0] == own[1]
            originals += [len(sizes) + (0 if twins else k) for k in range(len(own))]
            sizes += own
        return cls._placed(sizes, originals)

    @classmethod
    def _placed(cls, sizes: list[Size], originals: list[int]) -> Self:
        starts = accumulate((width * height for width, height in sizes), initial=0)
        listed = enumerate(zip(sizes, pairwise(starts), originals, strict=True))
        return cls(tuple(Camera(size, at, of, of != k) for k, (size, (at, _), of) in listed))

    @property
    def convolved(self) -> list[Camera]:
        return [camera for camera in self.each if camera.is_convolved]

    @property
    def finest_px(self) -> int:
        return max(max(camera.size_px) for camera in self.each)

    def pixels(self, data: Dataset) -> Array:
        """(n, pixels), of data from the same cameras."""
        data = pooled_to(data, self.finest_px)
        images = [data.images[name] for stack in _stacks(data) for name in stack]
        given, own = [each.size_px for each in images], [camera.size_px for camera in self.each]
        if given != own:
            raise InputError(
                f"The model takes images of {_listed(own)} pixels, and these are {_listed(given)}. "
                "Use the layout that it was trained for."
            )
        pixels = np.empty((len(data), self.each[-1].span.stop), np.float32)
        for camera, each in zip(self.each, images, strict=True):
            pixels[:, camera.span] = each.read(np.arange(len(data))).reshape(-1, camera.count)
        return pixels

    def mirroring(self) -> Array | None:
        """The order of a row's pixels in a mirrored world; None unless every camera has a twin."""
        twins = [camera for camera in self.each if camera.mirrored]
        if 2 * len(twins) < len(self.each):
            return None
        pairs = [(twin, self.each[twin.original]) for twin in twins]
        return np.concatenate([c.start + pair[0].raster.ravel() for pair in pairs for c in pair])

    def state(self) -> State:
        return {"cameras": np.array([(*camera.size_px, camera.original) for camera in self.each])}

    @classmethod
    def restore(cls, state: State) -> Self:
        rows = state["cameras"].tolist()
        return cls._placed([(width, height) for width, height, _ in rows], [r[2] for r in rows])


def _listed(sizes: list[Size]) -> str:
    return ", ".join(f"{width}x{height}" for width, height in sizes)
