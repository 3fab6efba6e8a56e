"""A person's appearance: how their calibration's pictures differ from the population's.

Pictures are given as features, and gaze in spreads of the labels from their mean.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import groups_of

DEGREE = 5  # of the polynomial in gaze that stands for the population's mean picture
DAMPING = 1e-5  # per frame: labels on a coarse grid leave its higher powers undecided
SLOPE_PRIOR = 3.0  # in targets: how firmly a person's picture changes with gaze as the mean does
# How often a training frame comes with a whole wearing's appearance, half of it, and one target's.
SIZE_SHARES = (0.8, 0.1, 0.1)
OWN_SHARE = 0.1  # how often that is the frame's own wearing, as it is for a calibration's frames


def _powers(gaze: Array) -> Array:
    degrees = np.add.outer(*[np.arange(DEGREE + 1)] * 2).ravel()
    terms = np.polynomial.legendre.legvander2d(gaze[..., 0] / 2, gaze[..., 1] / 2, (DEGREE, DEGREE))
    return terms[..., degrees <= DEGREE].astype(np.float32)


@dataclass(frozen=True, eq=False)
class UsualLook:
    """The population's mean features at each gaze."""

    coefficients: Array
    reach: Array  # the lowest and highest gaze, beyond which the polynomial means nothing

    @classmethod
    def of(cls, features: Array, gaze: Array) -> Self:
        powers = _powers(gaze)
        gram = powers.T.astype(float) @ powers + DAMPING * len(gaze) * np.eye(powers.shape[1])
        coefficients = np.linalg.solve(gram, powers.T @ features).astype(np.float32)
        return cls(coefficients, np.array([gaze.min(axis=0), gaze.max(axis=0)]))

    def appearance(self, features: Array, gaze: Array) -> Array:
        """From (..., targets, features): the differences' level, their slopes, and how few they are."""
        gaze = gaze.clip(*self.reach)
        design = np.insert(gaze, 0, 1, axis=-1)
        across = design.swapaxes(-1, -2)
        fitting = np.linalg.solve(across @ design + np.diag([0, SLOPE_PRIOR, SLOPE_PRIOR]), across)
        unusual = features - _powers(gaze) @ self.coefficients
        moments = (fitting.astype(np.float32) @ unusual).reshape(*gaze.shape[:-2], -1)
        return np.insert(moments, moments.shape[-1], 2 / gaze.shape[-2], axis=-1).astype(np.float32)

    def of_wearings(
        self, features: Array, gaze: Array, people: Array, sessions: Array
    ) -> tuple[Array, Array]:
        """Each wearing's appearances as calibrations of each size, and each row's place among them.

        A place is the number of the person's first wearing, of the row's own from there, and how
        many the person has.
        """
        wearings: list[Array] = []
        places = np.zeros((len(people), 3), int)
        for person in groups_of(people):
            own = [person[rows] for rows in groups_of(sessions[person])]
            for number, rows in enumerate(own):
                places[rows] = len(wearings), number, len(own)
            wearings += own
        table = np.empty((len(wearings), len(SIZE_SHARES), 3 * features.shape[1] + 1), np.float32)
        for alike in groups_of(np.array([len(rows) for rows in wearings])):
            for some in np.array_split(alike, len(alike) // 1024 + 1):
                rows = np.array([wearings[number] for number in some])
                nearest = np.square(gaze[rows]).sum(axis=2).argmin(axis=1, keepdims=True)
                for size, part in enumerate(
                    (rows, rows[:, ::2], np.take_along_axis(rows, nearest, 1))
                ):
                    table[some, size] = self.appearance(features[part], gaze[part])
        return table.reshape(-1, table.shape[2]), places


def drawn(places: Array, rng: np.random.Generator) -> Array:
    """For each of these places, a row of the table of appearances that is of the same person."""
    first, own, count = places.T
    onward = rng.integers(1, np.maximum(count, 2)) * (rng.random(len(places)) >= OWN_SHARE)
    size = np.searchsorted(np.cumsum(SIZE_SHARES[:-1]), rng.random(len(places)))
    return len(SIZE_SHARES) * (first + (own + onward) % count) + size
