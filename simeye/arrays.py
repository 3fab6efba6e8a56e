"""The array type of annotations, and the seeding that every random draw descends from."""

import zlib
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]


def singles(values: ArrayLike) -> Array:
    """Contiguous float32, as compiled code and OpenGL take it."""
    return np.ascontiguousarray(values, dtype=np.float32)


def far_apart(places: Array, count: int) -> list[int]:
    """Rows of `places`: the most central, and then each time the farthest from those before."""
    chosen = [int(np.linalg.norm(places - places.mean(axis=0), axis=1).argmin())]
    while len(chosen) < count:
        apart = np.linalg.norm(places[:, None] - places[chosen], axis=2).min(axis=1)
        chosen.append(int(apart.argmax()))
    return chosen


def stream(seed: int, *path: int | str) -> np.random.Generator:
    """An independent generator for one named purpose, such as ``stream(seed, "wearer", 3)``."""
    key = [zlib.crc32(part.encode()) if isinstance(part, str) else int(part) for part in path]
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
