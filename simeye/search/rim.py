"""The places on a frame where the search may put a part, by two shares: around and across."""

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import groups_of
from simeye.design import geometry
from simeye.design.files import Vector
from simeye.design.study import Study
from simeye.errors import InputError
from simeye.mounts import mount_of

SECTORS, STEPS_ACROSS = 180, 16


def rounded(point: Array) -> Vector:
    return tuple(np.round(point, 2).tolist())


def on_left(point_mm: Array) -> Array:
    """The point, or its mirror image if it serves the right eye."""
    return point_mm * [geometry.side_of(point_mm), 1, 1]


class Rim:
    def __init__(self, study: Study) -> None:
        self._places = _places(study)
        self._shape = np.array(self._places.shape[:2])

    def at(self, shares: Array) -> Array:
        """Positions (..., 3) for shares (..., 2)."""
        cells = np.minimum(shares * self._shape, self._shape - 1).astype(int)
        return self._places[cells[..., 0], cells[..., 1]]

    def nearest(self, point_mm: Array) -> list[float]:
        distances = np.linalg.norm(self._places - on_left(point_mm), axis=-1)
        cell = np.unravel_index(distances.argmin(), distances.shape)
        return (np.add(cell, 0.5) / self._shape).tolist()


def _places(study: Study) -> Array:
    """(around, across, 3): positions by sector of the allowed zones, inner edge first."""
    points = mount_of(study).sites(study.space.zones)
    if not len(points):
        raise InputError(
            f"{study.name}: no part of the frame in those zones faces the wearer's left eye. "
            "Zones are searched on the left (+x) side, and mirrored from there."
        )
    sight = geometry.unit(points - geometry.nominal_pupil(1))
    # The scale starts and ends above the eye, where cameras are least use.
    sector = (np.arctan2(-sight[:, 0], sight[:, 1]) / (2 * np.pi) % 1 * SECTORS).astype(int)
    order = np.lexsort((-sight[:, 2], sector))
    steps = (np.arange(STEPS_ACROSS) + 0.5) / STEPS_ACROSS
    picked = [order[rows[(steps * len(rows)).astype(int)]] for rows in groups_of(sector[order])]
    return points[np.array(picked)]
