"""The population's network for a calibrated person: it sees the frame, and how that person looks.

A calibration tells more than the errors at its targets. Its pictures show how this face, seen by
this unit, differs from the population's mean, and how that difference changes with gaze. The
network takes that *appearance* beside each frame. In training the appearance mostly comes from
another wearing than the frame, so the network learns not to take a wearing's slip for the person.

It also puts out how the estimate would move with each of a few numbers that describe a person. In
training every person has such an embedding, and an offset. For someone new, `correction` finds
both in closed form.
"""

from copy import copy
from typing import Self

import numpy as np

from simeye.arrays import Array, stream
from simeye.dataset.dataset import Dataset
from simeye.estimators.appearance import UsualLook, drawn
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
from simeye.estimators.cameras import COARSE_PX, Size
from simeye.estimators.convolutional import (
    FEATURES,
    OFFSET_PENALTY,
    USUAL_FRAMES,
    Convolutional,
    Recipe,
)
from simeye.estimators.correction import fixations, per_fixation
from simeye.estimators.layers import Layers, Sketch, Values
from simeye.estimators.remounting import COPIES, copies

WIDTH, DEPTH, EMBEDDING = 256, 3, 8
EMBEDDING_PENALTY = 0.006
APPEARANCE_WEIGHT = 0.5  # beside the frame itself, at the start of training
REFIT = Recipe(steps=400, batch_size=128, rate=0.003, decay=0.05)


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
        described, gaze = copies(self._described, self.encoder.cameras, pixels, labels, people, rng)
        people = np.concatenate([people + k * (people.max() + 1) for k in range(COPIES)])
        gaze, sessions = self.encoder.labels(gaze), np.tile(sessions, COPIES)
        self._whitening = Whitening.of(described, self._weighting(described))
        features = in_chunks(self._whitening, described)
        del described  # the largest array here
        self._usual = UsualLook.of(features, gaze)
        appearances, places = self._usual.of_wearings(features, gaze, people, sessions)
        table = training.tensor(appearances, dtype)

        def loss(net: Layers, x: Values, y: Values, person: Values, place: Values) -> Values:
            appearance = table.index_select(0, training.indices(drawn(place.cpu().numpy(), rng)))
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
        gaze = self.encoder.labels(per_fixation(person.labels, targets))
        given.appearance = self._usual.appearance(features, gaze)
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
            REFIT.scaled((len(data) / USUAL_FRAMES) ** 0.5).steps,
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
        own = prefixed("usual", vars(self._usual)) | {"appearance": self.appearance}
        shared = prefixed("encoder", self.encoder.state()) | self._whitening.state("whitening")
        return self.weights | own | shared

    @classmethod
    def restore(cls, state: State) -> Self:
        self = cls(Convolutional.restore(unprefixed("encoder", state)))
        self._usual = UsualLook(**unprefixed("usual", state))
        self._whitening = Whitening.restore(state, "whitening")
        self.appearance = state["appearance"]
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
        coarse = [
            log_of(c.pooled(pixels, COARSE_PX if c.is_convolved else max(c.size_px)))
            for c in self.encoder.cameras.each
        ]
        return np.concatenate(coarse + self.encoder.features(pixels), axis=1)

    def _weighting(self, described: Array) -> Array:
        """Brings the convolutions' features to the spread of the coarse pixels."""
        coarse = described.shape[1] - FEATURES * len(self.encoder.cameras.convolved)
        parts = [part for part in np.split(described[::COPIES].std(axis=0), [coarse]) if len(part)]
        return np.concatenate([np.full(len(part), 1 / (part.mean() + 1e-6)) for part in parts])

    def _features_of(self, data: Dataset) -> Array:
        return self._whitening(in_chunks(self._described, self.encoder.cameras.pixels(data)))

    def _standardise(self, embeddings: Array) -> None:
        """Rewrites the last layer so that the population's embeddings have unit covariance."""
        root = np.linalg.cholesky(
            embeddings.T @ embeddings / len(embeddings) + 1e-8 * np.eye(EMBEDDING)
        )
        for name in ("out.weight", "out.bias"):
            rows = self.weights[name][2:]
            rows[:] = (root.T @ rows.reshape(2, EMBEDDING, -1)).reshape(rows.shape)
