"""A person's correction to a population's estimates: Bayesian linear regression on the misses.

A miss is the sum of what is the person's (a bias, a gain, a smooth field over the gaze range and,
for a network, an embedding), of what is the wearing's (its slip), and of noise. Only the person's
part is kept.
"""

from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import Dataset, groups_of
from simeye.estimators.base import State

_SIDE = np.linspace(-1.8, 1.8, 4)  # in spreads of the labels: a uniform range ends at 1.73
BUMPS = np.array([(x, y) for y in _SIDE for x in _SIDE])  # the centres of the field's Gaussians
_TERMS = 3 + len(BUMPS)  # for each axis


@dataclass(frozen=True)
class Prior:
    """Standard deviations on each axis, in the labels' unit, unless they say otherwise."""

    centre_x: float  # the population's mean label
    centre_y: float
    spread: float  # of its labels
    noise: float  # from target to target
    slip: float  # from wearing to wearing
    bias: float  # from person to person, as are the next three
    gain: float  # at one spread from the centre
    field: float
    embedding: float  # as a multiple of its spread among the people that the network trained on
    length: float  # of the field's Gaussians, in the labels' unit
    shrinkage: float  # the share of what one wearing shows that holds for the next
    recentring: float  # the share of one target's miss that holds for the rest of its wearing

    def after(self, wearings: int) -> Self:
        """For someone calibrated in this many wearings.

        After one, a recentring takes out that wearing's slip as well as the new one's. More
        wearings average the first away, which leaves it less to find.
        """
        found = self.recentring * (1 + 1 / wearings) / 2
        return replace(self, recentring=found / (found + 1 - self.recentring))

    def terms(self, estimates: Array) -> Array:
        """(n, terms) of estimates (n, 2), in the NumPy that ONNX export can trace."""
        place = (estimates - np.array([self.centre_x, self.centre_y])) / self.spread
        squares = (place * place).sum(axis=1, keepdims=True)
        apart = squares + place @ (-2 * BUMPS.T) + np.square(BUMPS).sum(axis=1)
        bumps = np.exp(apart * (-0.5 * (self.spread / self.length) ** 2))
        return np.concatenate([0 * squares + 1, place, bumps], axis=1)

    def design(self, outputs: Array) -> Array:
        """(..., 2, unknowns): how each axis of an estimate moves with each of a person's numbers."""
        rows = outputs.reshape(-1, outputs.shape[-1])
        count = (rows.shape[1] - 2) // 2
        design = np.zeros((len(rows), 2, 2 * _TERMS + count))
        design[:, 0, :_TERMS] = design[:, 1, _TERMS : 2 * _TERMS] = self.terms(rows[:, :2])
        design[:, :, 2 * _TERMS :] = rows[:, 2:].reshape(len(rows), 2, count)
        return design.reshape(*outputs.shape[:-1], 2, -1)

    def solve(self, design: Array, misses: Array, wearings: Array) -> Array:
        """A person's numbers (..., unknowns), from their targets' labels less estimates (..., n, 2).

        `wearings` (..., n, wearings) is one where a target is of that wearing. A target that is of
        none is ignored.
        """
        own = [self.bias, self.gain, self.gain, *[self.field] * len(BUMPS)]
        scales = np.array(2 * own + [self.embedding] * (design.shape[-1] - 2 * _TERMS))
        both = np.concatenate([design * scales, misses[..., None]], axis=-1) / self.noise
        both = both.reshape(*misses.shape[:-1], -1) * wearings.sum(axis=-1, keepdims=True)
        # Taking off this much of each wearing's sum leaves errors that are independent.
        counts = np.maximum(wearings.sum(axis=-2, keepdims=True), 1)
        shared = (1 - (1 + counts * (self.slip / self.noise) ** 2) ** -0.5) / counts
        both = both - (wearings * shared) @ (wearings.swapaxes(-1, -2) @ both)
        both = both.reshape(*misses.shape[:-2], -1, len(scales) + 1)
        x, y = both[..., :-1], both[..., -1:]
        xt = x.swapaxes(-1, -2)
        if x.shape[-2] < len(scales):  # the same answer, from the smaller system
            found = xt @ np.linalg.solve(x @ xt + np.eye(x.shape[-2]), y)
        else:
            found = np.linalg.solve(xt @ x + np.eye(len(scales)), xt @ y)
        return found[..., 0] * scales * _pooled_share(self.shrinkage, wearings.shape[-1])


def _pooled_share(share: float, count: int) -> float:
    """The share that is signal in a mean of `count` readings, each of which has this share."""
    return count * share / (1 + (count - 1) * share)


def fixations(person: Dataset) -> list[Array]:
    """The rows of each target in each wearing. Their errors are alike, so they count as one."""
    wearings = np.unique(person.session, return_inverse=True)[1]
    codes = np.unique(person.labels.round(3), axis=0, return_inverse=True)[1].ravel()
    return groups_of(wearings * len(person) + codes)


def per_fixation(values: Array, targets: list[Array]) -> Array:
    """Medians, so that an unmarked blink or a late glance does no harm."""
    return np.array([np.median(values[r], axis=0) if len(r) > 1 else values[r[0]] for r in targets])


@dataclass(frozen=True, eq=False)
class Correction:
    """Turns an estimator's outputs, which begin with its estimate, into a person's gaze."""

    prior: Prior
    numbers: Array  # the person's: each axis's terms, and then the embedding
    recentring: Array  # (2,), for this wearing alone

    @classmethod
    def none(cls, prior: Prior, outputs: int) -> Self:
        return cls(prior, np.zeros(2 * _TERMS + (outputs - 2) // 2), np.zeros(2))

    @classmethod
    def of(cls, prior: Prior, outputs: Array, person: Dataset) -> Self:
        """From the outputs for one person's labelled frames, none of which is NaN."""
        targets = fixations(person)
        sessions = person.session[[rows[0] for rows in targets]]
        numbers = prior.solve(
            prior.design(per_fixation(outputs, targets)),
            per_fixation(person.labels - outputs[:, :2], targets),
            (sessions[:, None] == np.unique(sessions)).astype(float),
        )
        return cls(prior, numbers, np.zeros(2))

    def recentred(self, outputs: Array, frames: Dataset) -> Self:
        """For the wearing that these frames are of. It replaces any earlier recentring."""
        plain = replace(self, recentring=np.zeros(2))
        misses = per_fixation(frames.labels - plain(outputs), fixations(frames))
        share = _pooled_share(self.prior.recentring, len(misses))
        return replace(self, recentring=share * misses.mean(axis=0))

    def __call__(self, outputs: Array) -> Array:
        by_term, by_output = self._matrices
        return outputs @ by_output + self.prior.terms(outputs[:, :2]) @ by_term + self.recentring

    @cached_property
    def _matrices(self) -> tuple[Array, Array]:
        own, embedding = np.split(self.numbers, [2 * _TERMS])
        return own.reshape(2, -1).T, np.vstack([np.eye(2), np.kron(np.eye(2), embedding[:, None])])

    @property
    def multiply_adds(self) -> int:
        return BUMPS.size + sum(matrix.size for matrix in self._matrices)

    @property
    def bytes(self) -> int:
        return BUMPS.nbytes + sum(matrix.nbytes for matrix in self._matrices)

    def state(self) -> State:
        prior = np.array(astuple(self.prior))
        return {"prior": prior, "numbers": self.numbers, "recentring": self.recentring}

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(Prior(*state["prior"].tolist()), state["numbers"], state["recentring"])
