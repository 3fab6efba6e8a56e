"""Three-vectors as tuples, and branch-free blending, for compiled code."""

from typing import TypeAlias

import numpy as np

from simeye.arrays import Array
from simeye.eye.compiled import inline

Vec: TypeAlias = tuple[float, float, float]
Basis: TypeAlias = tuple[Vec, Vec, Vec]  # the columns of a rotation


@inline
def vec(array: Array) -> Vec:
    return (array[0], array[1], array[2])


@inline
def columns(matrix: Array) -> Basis:
    return (vec(matrix[:, 0]), vec(matrix[:, 1]), vec(matrix[:, 2]))


@inline
def sub(a: Vec, b: Vec) -> Vec:
    return (a[0] - b[0], a[1] - b[1], a[2] - b[2])


@inline
def scale(a: Vec, factor: float) -> Vec:
    return (a[0] * factor, a[1] * factor, a[2] * factor)


@inline
def along(origin: Vec, direction: Vec, distance: float) -> Vec:
    return (
        origin[0] + direction[0] * distance,
        origin[1] + direction[1] * distance,
        origin[2] + direction[2] * distance,
    )


@inline
def dot(a: Vec, b: Vec) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def length(a: Vec) -> float:
    return np.sqrt(dot(a, a) + 1e-12)


@inline
def normalised(a: Vec) -> Vec:
    return scale(a, 1.0 / length(a))


@inline
def out_of(basis: Basis, a: Vec) -> Vec:
    """From the basis's own coordinates to those that it is written in."""
    return along(along(scale(basis[0], a[0]), basis[1], a[1]), basis[2], a[2])


@inline
def into(basis: Basis, a: Vec) -> Vec:
    return (dot(basis[0], a), dot(basis[1], a), dot(basis[2], a))


@inline
def mix(a: float, b: float, share: float) -> float:
    return a + (b - a) * share


@inline
def mix3(a: Vec, b: Vec, share: float) -> Vec:
    return along(a, sub(b, a), share)


@inline
def larger(a: float, b: float) -> float:
    return a if a > b else b


@inline
def smaller(a: float, b: float) -> float:
    return a if a < b else b


@inline
def saturate(value: float) -> float:
    return smaller(larger(value, 0.0), 1.0)


@inline
def edge(widths: float) -> float:
    """A smooth step from 0 at -0.75 to 1 at 0.75: an edge seen through a unit-wide footprint."""
    t = saturate(widths * 0.6667 + 0.5)
    return t * t * (3.0 - 2.0 * t)


@inline
def bump(square: float) -> float:
    """A smooth hill of a squared distance: 1 at the centre, 0 from distance 1."""
    rest = larger(1.0 - square, 0.0)
    return rest * rest


@inline
def smooth_min(a: float, b: float, width: float) -> float:
    overlap = larger(width - abs(a - b), 0.0)
    return smaller(a, b) - overlap * overlap * (0.25 / width)
