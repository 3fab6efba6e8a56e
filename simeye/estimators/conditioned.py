"""The population's network for a calibrated person: it sees the frame, and how that person looks.

A calibration tells more than the errors at its targets. Its pictures show how this face, seen by
this unit, differs from the population's mean, and how that difference changes with gaze. The
network takes that *appearance* beside each frame. In training the appearance always comes from
another wearing than the frame, so the network learns not to take a wearing's slip for the person.

It also puts out how the estimate would move with each of a few numbers that describe a person. In
training every person has such an embedding, and an offset. For someone new, `correction` finds
both in closed form.
"""

from copy import copy
from typing import Self

import numpy as np

from simeye.arrays import Array, stream
from simeye.dataset.dataset import Dataset, groups_of
from simeye.estimators.base import (
    PixelRegressor,
    Progress,
    State,
    Whitening,
    in_chunks,
    log_of,
    prefixed,
    unprefixed,
    unreported,
)
from simeye.estimators.cameras import Size
from simeye.estimators.convolutional import FEATURES, OFFSET_PENALTY, Convolutional, Recipe
from simeye.estimators.correction import fixations, per_fixation
from simeye.estimators.layers import Layers, Sketch, Values
from simeye.estimators.remounting import remountings

WIDTH, DEPTH, EMBEDDING = 192, 3, 8
EMBEDDING_PENALTY = 0.01
MEAN_DEGREE = 5  # of the polynomial in gaze that stands for the population's mean picture
SLOPE_PRIOR = 3.0  # in targets: how firmly a person's picture changes with gaze as the mean does
APPEARANCE_WEIGHT = 0.5  # beside the frame itself, at the start of training
# How often a training frame comes with a whole wearing's appearance, half of it, and one target's.
CALIBRATION_SHARES = (0.8, 0.1, 0.1)
REFIT = Recipe(steps=400, batch_size=128, rate=0.003, decay=0.05, remounting=0)
REMOUNTED_COPIES = 2  # of each person, where images are fine enough to shift


def _powers(gaze: Array) -> Array:
    degrees = np.add.outer(*[np.arange(MEAN_DEGREE + 1)] * 2).ravel()
    terms = np.polynomial.legendre.legvander2d(
        gaze[:, 0] / 2, gaze[:, 1] / 2, (MEAN_DEGREE, MEAN_DEGREE)
    )
    return terms[:, degrees <= MEAN_DEGREE]


def _appearance(unusual: Array, gaze: Array) -> Array:
    """From features less the mean's, per target: their level and slopes, and how few they are."""
    design = np.insert(gaze, 0, 1, axis=1)
    system = design.T @ design + np.diag([0, SLOPE_PRIOR, SLOPE_PRIOR])
    return np.append(np.linalg.solve(system, design.T) @ unusual, 2 / len(gaze)).astype(np.float32)


class Conditioned(PixelRegressor):
    """Its estimates have further columns: for each axis, the movement with the embedding."""

    name = "network"
    appearance: Array
    weights: State

    def __init__(self, encoder: Convolutional, seed: int = 0) -> None:
        super().__init__(seed)
        self.encoder = encoder

    @classmethod
    def prepare(cls, data: Dataset) -> Dataset:
        return Convolutional.prepare(data)

    def pooled_px(self, size_px: Size) -> Size:
        return self.encoder.pooled_px(size_px)

    def train(
        self,
        pixels: Array,
        labels: Array,
        people: Array,
        sessions: Array,
        recipe: Recipe,
        progress: Progress = unreported,
    ) -> Self:
        """On a population. `people` numbers each row's person, from 0."""
        from simeye.estimators import training

        rng, dtype = stream(self.seed, "conditioned"), training.quick_type()
        copies = self._copies(pixels, labels, people, recipe.remounting, rng)
        described, gaze = (np.vstack(part) for part in zip(*copies, strict=True))
        people = np.concatenate([people + k * (people.max() + 1) for k in range(len(copies))])
        gaze, sessions = self.encoder.labels(gaze), np.tile(sessions, len(copies))
        self._whitening = Whitening.of(described, self._weighting(described))
        features, powers = self._whitening(described), _powers(gaze)
        self._mean = np.linalg.lstsq(powers.T @ powers, powers.T @ features)[0].astype(np.float32)
        self._reach = np.array([gaze.min(axis=0), gaze.max(axis=0)])
        unusual = features - powers.astype(np.float32) @ self._mean
        appearances, places = _calibrations(unusual, gaze, people, sessions)
        table = training.tensor(appearances, dtype)

        def loss(net: Layers, x: Values, y: Values, person: Values, place: Values) -> Values:
            first, own, count = place.cpu().numpy().T
            other = first + (own + rng.integers(1, np.maximum(count, 2))) % count
            size = np.searchsorted(np.cumsum(CALIBRATION_SHARES[:-1]), rng.random(len(x)))
            appearance = table.index_select(0, training.indices(3 * other + size))
            out = self._forward(net, x, appearance).float()
            movement = out[:, 2:].view(-1, 2, EMBEDDING)
            personal = net.weights["people"].index_select(0, person).float()
            offset, embedding = personal[:, :2], personal[:, 2:]
            moved = out[:, :2] + offset + (movement * embedding[:, None]).sum(2)
            spread = embedding.square().sum() + movement.square().sum()
            penalty = OFFSET_PENALTY * offset.square().sum() + EMBEDDING_PENALTY * spread
            return training.mean_distance(moved - y) + penalty / len(x)

        columns = [training.tensor(features, dtype), training.tensor(gaze)]
        columns += [training.indices(people), training.indices(places)]
        start = rng.normal(0, 0.05, (people.max() + 1, 2 + EMBEDDING)).astype(np.float32)
        self.weights = training.one_cycle(
            self._sketch(rng).weights,
            loss,
            training.batches(columns, recipe.batch_size, rng),
            recipe.steps,
            recipe.rate,
            recipe.decay,
            undecayed={"people": start},
            dtype=dtype,
            progress=progress,
        )
        self._standardise(self.weights.pop("people")[:, 2:])
        self.appearance = np.zeros_like(appearances[0])
        return self

    def given(self, person: Dataset) -> Self:
        """For the person whose labelled frames these are."""
        targets, given = fixations(person), copy(self)
        features = per_fixation(self._features_of(person), targets)
        gaze = self.encoder.labels(per_fixation(person.labels, targets)).clip(*self._reach)
        given.appearance = _appearance(features - _powers(gaze) @ self._mean, gaze)
        return given

    def fit(self, data: Dataset, groups: Array) -> Self:
        """Trains further, on many frames of the one person that it is `given`."""
        from simeye.estimators import training

        appearance = training.tensor(self.appearance[None])
        columns = [self._features_of(data), self.encoder.labels(data.labels)]
        self.weights = training.one_cycle(
            self.weights,
            lambda net, x, y: training.mean_distance(
                self._forward(net, x, appearance.expand(len(x), -1))[:, :2] - y
            ),
            training.batches(
                [training.tensor(c) for c in columns], REFIT.batch_size, stream(self.seed, "refit")
            ),
            round(REFIT.steps * min(len(data) / 1280, 1) ** 0.5),
            REFIT.rate,
            REFIT.decay,
        )
        return self

    def predict(self, data: Dataset) -> Array:
        return in_chunks(self.from_pixels, self.encoder.cameras.pixels(data))

    def from_pixels(self, pixels: Array) -> Array:
        features = self._whitening(self._described(pixels))
        appearance = 0 * features[:, :1] + self.appearance  # one for each frame, however many
        out, labels = self._forward(Layers(self.weights), features, appearance), self.encoder.labels
        return out * labels.scale + np.append(labels.mean, np.zeros(2 * EMBEDDING))

    @property
    def multiply_adds(self) -> int:
        own = self._sketch(stream(0)).multiply_adds + self._whitening.matrix.size
        return own + self.encoder.feature_costs[0]

    @property
    def bytes(self) -> int:
        own = (*self.weights.values(), self._whitening.matrix, self.appearance)
        return sum(value.nbytes for value in own) + self.encoder.feature_costs[1]

    def state(self) -> State:
        own = {"mean": self._mean, "reach": self._reach, "appearance": self.appearance}
        shared = prefixed("encoder", self.encoder.state()) | self._whitening.state("whitening")
        return self.weights | own | shared

    @classmethod
    def restore(cls, state: State) -> Self:
        self = cls(Convolutional.restore(unprefixed("encoder", state)))
        self._mean, self._reach = state["mean"], state["reach"]
        self._whitening, self.appearance = (
            Whitening.restore(state, "whitening"),
            state["appearance"],
        )
        self.weights = self._sketch(stream(0)).saved_weights(state)
        return self

    def _forward(self, net: Layers, features: Values, appearance: Values) -> Values:
        level = appearance[:, : self._whitening.matrix.shape[1]]
        x = net.join([features - level, APPEARANCE_WEIGHT * appearance])
        for depth in range(DEPTH):
            x = net.silu(net.dense(f"hidden.{depth}", x, WIDTH))
        return net.dense("out", x, 2 + 2 * EMBEDDING, gain=0.2)

    def _sketch(self, rng: np.random.Generator) -> Sketch:
        count = self._whitening.matrix.shape[1]
        return Sketch(lambda net, x: self._forward(net, x[:, :count], x), 3 * count + 1, rng)

    def _described(self, pixels: Array) -> Array:
        """Every camera's coarse pixels, which it can always fall back on, and then the features."""
        coarse = [log_of(camera.coarse(pixels)) for camera in self.encoder.cameras.each]
        return np.concatenate(coarse + self.encoder.features(pixels), axis=1)

    def _weighting(self, described: Array) -> Array:
        """Brings the convolutions' features to the spread of the coarse pixels."""
        coarse = described.shape[1] - FEATURES * len(self.encoder.cameras.convolved)
        parts = [part for part in np.split(described.std(axis=0), [coarse]) if len(part)]
        return np.concatenate([np.full(len(part), 1 / (part.mean() + 1e-6)) for part in parts])

    def _features_of(self, data: Dataset) -> Array:
        return self._whitening(in_chunks(self._described, self.encoder.cameras.pixels(data)))

    def _copies(
        self, pixels: Array, labels: Array, people: Array, strength: float, rng: np.random.Generator
    ) -> list[tuple[Array, Array]]:
        """The population, described and labelled, and further people made from it.

        The error falls with the number of people. A mirror image is one more, and so is the same
        face through a unit that is mounted differently.
        """
        cameras, everyone = self.encoder.cameras, groups_of(people)
        mirroring = cameras.mirroring()
        count = 1 + REMOUNTED_COPIES if cameras.convolved else 1
        copies = []
        for number in range(count + (count % 2) * (mirroring is not None)):
            mirrored = mirroring is not None and number % 2 == 1
            moved = cameras.convolved if number > mirrored else []
            moves = [(c, *remountings(c, len(everyone), strength, rng)) for c in moved]
            parts = []
            for k, rows in enumerate(everyone):
                own = pixels[rows][:, mirroring] if mirrored else pixels[rows]
                for camera, down, across in moves:
                    images = own[:, camera.span].reshape(len(rows), *camera.size_px[::-1])
                    own[:, camera.span] = (down[k] @ images @ across[k]).reshape(len(rows), -1)
                parts.append(self._described(own))
            described = np.vstack(parts)[np.argsort(np.concatenate(everyone))]
            middle = self.encoder.labels.mean[0]
            copies.append((described, labels * [-1, 1] + [2 * middle, 0] if mirrored else labels))
        return copies

    def _standardise(self, embeddings: Array) -> None:
        """Rewrites the last layer so that the population's embeddings have unit covariance."""
        root = np.linalg.cholesky(
            embeddings.T @ embeddings / len(embeddings) + 1e-8 * np.eye(EMBEDDING)
        )
        for name in ("out.weight", "out.bias"):
            rows = self.weights[name][2:]
            rows[:] = (root.T @ rows.reshape(2, EMBEDDING, -1)).reshape(rows.shape)


def _calibrations(
    unusual: Array, gaze: Array, people: Array, sessions: Array
) -> tuple[Array, Array]:
    """Three appearances for each wearing, and for each row where its person's wearings lie.

    That is the number of their first, of the row's own among them, and how many they have.
    """
    appearances: list[Array] = []
    places = np.zeros((len(people), 3), int)
    for person in groups_of(people):
        wearings, first = groups_of(sessions[person]), len(appearances) // 3
        for number, rows in enumerate(person[rows] for rows in wearings):
            places[rows] = first, number, len(wearings)
            central = rows[[np.square(gaze[rows]).sum(axis=1).argmin()]]
            for part in (rows, rows[::2], central):
                appearances.append(_appearance(unusual[part], gaze[part]))
    return np.array(appearances), places
