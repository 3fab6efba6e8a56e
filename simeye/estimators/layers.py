"""The few operations that a network is made of, so that each architecture is written once.

An architecture is a function of `Layers` and an input. Given these it predicts in NumPy, which is
quick for one frame and which ONNX export can trace. Given `training.TorchLayers` it is trained, and
given a `Sketch` it makes its own initial weights and counts its work.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from simeye.arrays import Array
from simeye.estimators.base import State

Values: TypeAlias = Any  # (rows, columns), as an array or a tensor
Architecture: TypeAlias = Callable[["Layers", Values], Values]


class Layers:
    def __init__(self, weights: Mapping[str, Values]) -> None:
        self.weights = weights

    def dense(self, name: str, x: Values, width: int, gain: float = 1.0) -> Values:
        """`width` and `gain` set the size and spread of the initial weights."""
        return x @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def relu(self, x: Values) -> Values:
        return np.maximum(x, 0)

    def silu(self, x: Values) -> Values:
        half = 0.5 * x
        return half * (1 + np.tanh(half))

    def join(self, parts: Sequence[Values]) -> Values:
        return np.concatenate(parts, axis=1)

    def take(self, x: Values, columns: Array) -> Values:
        return np.take(x, columns, axis=1)


class Sketch(Layers):
    """One frame's pass through an architecture. Layers of the same name share their weights."""

    weights: State

    def __init__(self, architecture: Architecture, inputs: int, rng: np.random.Generator) -> None:
        self.weights, self.multiply_adds, self._rng = {}, 0, rng
        architecture(self, np.zeros((1, inputs), np.float32))

    def dense(self, name: str, x: Values, width: int, gain: float = 1.0) -> Values:
        """Initialised as in Keras, which InvisibleEye used."""
        if f"{name}.weight" not in self.weights:
            bound = gain * math.sqrt(6 / (x.shape[1] + width))
            drawn = self._rng.uniform(-bound, bound, (width, x.shape[1]))
            self.weights[f"{name}.weight"] = drawn.astype(np.float32)
            self.weights[f"{name}.bias"] = np.zeros(width, np.float32)
        self.multiply_adds += x.size * width
        return super().dense(name, x, width)

    def saved_weights(self, state: State) -> State:
        """This architecture's weights, out of a saved state."""
        return {name: state[name].reshape(like.shape) for name, like in self.weights.items()}
