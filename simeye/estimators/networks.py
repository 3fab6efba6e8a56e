"""InvisibleEye's network (Tonsen et al. 2017), and a small one that trains far faster."""

import math
from abc import abstractmethod
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from simeye.arrays import Array, stream
from simeye.dataset.dataset import Dataset
from simeye.estimators.base import PixelRegressor, Scaling, State, in_chunks
from simeye.estimators.layers import Layers, Sketch, Values


class Network(PixelRegressor):
    """Scales pixels and labels, and leaves the architecture and its training to a subclass."""

    weights: State
    logarithmic = False

    def fit(self, data: Dataset, groups: Array) -> Self:
        stacks = data.pixels()
        pixels, rng = np.hstack(stacks), stream(self.seed, self.name)
        self._pixels, self._labels = Scaling.of(pixels, self.logarithmic), Scaling.of(data.labels)
        self._stack_pixels = [stack.shape[1] for stack in stacks]
        self.weights = self._sketch(rng).weights
        self.weights = self._trained(self._pixels(pixels), self._labels(data.labels), rng)
        return self

    def predict(self, data: Dataset) -> Array:
        return in_chunks(self.from_pixels, np.hstack(data.pixels()))

    def from_pixels(self, pixels: Array) -> Array:
        return self._labels.undo(self._forward(Layers(self.weights), self._pixels(pixels)))

    @property
    def multiply_adds(self) -> int:
        return self._sketch(stream(0)).multiply_adds

    @property
    def bytes(self) -> int:
        return sum(value.nbytes for value in self.weights.values())

    def state(self) -> State:
        scalings = self._pixels.state("pixels") | self._labels.state("labels")
        return self.weights | scalings | {"stack_pixels": np.array(self._stack_pixels)}

    @classmethod
    def restore(cls, state: State) -> Self:
        self = cls()
        self._pixels, self._labels = (Scaling.restore(state, key) for key in ("pixels", "labels"))
        self._stack_pixels = state["stack_pixels"].tolist()
        self.weights = self._sketch(stream(0)).saved_weights(state)
        return self

    def _sketch(self, rng: np.random.Generator) -> Sketch:
        return Sketch(self._forward, sum(self._stack_pixels), rng)

    @abstractmethod
    def _forward(self, net: Layers, pixels: Values) -> Values:
        """The architecture. Its layers' names are those in saved models, and so cannot change."""

    @abstractmethod
    def _trained(self, pixels: Array, labels: Array, rng: np.random.Generator) -> State: ...


class InvisibleEye(Network):
    """The published recipe. The paper gives no batch size or epochs: 32 is Keras's default."""

    name = "invisibleeye"
    width, learning_rate, batch_size, epochs = 512, 0.005, 32, 100

    def _forward(self, net: Layers, pixels: Values) -> Values:
        """Per stack of cameras two ReLU layers, one that merges them, and a linear output."""
        stacks = []
        for number, (start, end) in enumerate(pairwise(accumulate(self._stack_pixels, initial=0))):
            x = net.relu(net.dense(f"module.stacks.{number}.0", pixels[:, start:end], self.width))
            stacks.append(net.relu(net.dense(f"module.stacks.{number}.2", x, self.width)))
        merged = net.relu(net.dense("module.head.0", net.join(stacks), self.width))
        return net.dense("module.head.2", merged, 2)

    def _trained(self, pixels: Array, labels: Array, rng: np.random.Generator) -> State:
        from simeye.estimators import training

        columns = [training.tensor(pixels), training.tensor(labels)]
        return training.adagrad(
            self.weights,
            lambda net, x, y: (self._forward(net, x) - y).abs().mean(),
            training.batches(columns, self.batch_size, rng, whole=False),
            self.epochs * math.ceil(len(pixels) / self.batch_size),
            self.learning_rate,
        )


class FastNetwork(Network):
    """Two smooth layers over all cameras' log pixels, under one cycle of AdamW."""

    name = "network"
    width, learning_rate, weight_decay = 64, 0.016, 0.05
    batch_size, steps = 96, 700  # for 1,280 frames; both grow slowly with more
    logarithmic = True

    def _forward(self, net: Layers, pixels: Values) -> Values:
        x = net.silu(net.dense("module.0", pixels, self.width))
        x = net.silu(net.dense("module.2", x, self.width))
        return net.dense("module.4", x, 2)

    def _trained(self, pixels: Array, labels: Array, rng: np.random.Generator) -> State:
        from simeye.estimators import training

        growth = max(len(pixels) / 1280, 1) ** 0.5
        columns = [training.tensor(pixels), training.tensor(labels)]
        return training.one_cycle(
            self.weights,
            lambda net, x, y: training.huber(self._forward(net, x), y),
            training.batches(columns, round(self.batch_size * growth**0.5), rng),
            round(self.steps * growth),
            self.learning_rate,
            # Many pixels let it memorise the few wearings that it trains on, so they decay faster.
            decay=min(self.weight_decay * max(pixels.shape[1] / 150, 1) ** 2, 0.6),
        )
