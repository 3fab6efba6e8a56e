"""A network that gains from pixels: a convolution per camera, shared with its mirrored twin.

Each patch of an image goes through the same two layers, and one more turns a camera's patches into
a few features. The patches are gathered and multiplied as one matrix, which on a processor trains
three times as fast as a library's convolution does on images this small. Cameras that are too
coarse for patches give their whitened pixels instead.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from simeye.arrays import Array, stream
from simeye.dataset.dataset import Dataset
from simeye.estimators.base import (
    PixelRegressor,
    Progress,
    Scaling,
    State,
    Whitening,
    in_chunks,
    log_of,
    unreported,
)
from simeye.estimators.cameras import Camera, Cameras, Size, at_most, finest_px, pooled_to
from simeye.estimators.layers import Layers, Sketch, Values
from simeye.estimators.remounting import remountings

PATCHES = 5  # along each side; each overlaps half of the next
CHANNELS, FEATURES, WIDTH = (64, 24), 48, 128
REMOUNTINGS = 256  # drawn once for each camera; each batch takes one
UNCALIBRATED_SHARE = 0.3  # the loss without a person's offset, beside the loss with it
OFFSET_PENALTY = 0.04  # keeps the people's offsets centred on zero


@dataclass(frozen=True)
class Recipe:
    steps: int
    batch_size: int
    rate: float
    decay: float
    remounting: float = 0  # how far images are shifted in training, as a multiple of the usual

    def scaled(self, factor: float) -> Self:
        return replace(self, steps=max(round(self.steps * factor), 1))


FROM_SCRATCH = Recipe(steps=1000, batch_size=48, rate=0.008, decay=0.4, remounting=0.4)
USUAL_FRAMES = 1280  # that FROM_SCRATCH is for; its steps grow slowly with the frames


@cache
def _patches(camera: Camera) -> Array:
    """(patches, pixels in each): places in the camera's image."""
    axes = []
    for side in camera.size_px:
        count = min(PATCHES, max(side // 2, 1))
        length = min(round(2 * side / count), side)
        starts = np.rint((np.arange(count) + 0.5) * side / count - length / 2).astype(int)
        axes.append((starts[:, None] + np.arange(length)).clip(0, side - 1))
    across, down = axes
    places = camera.raster[down[:, None, :, None], across[None, :, None, :]]
    return places.reshape(len(down) * len(across), -1)


class Convolutional(PixelRegressor):
    name = "convolutional"
    cameras: Cameras
    labels: Scaling
    weights: State

    @classmethod
    def prepare(cls, data: Dataset) -> Dataset:
        return pooled_to(data, finest_px(data)).loaded()

    def pooled_px(self, size_px: Size) -> Size:
        return at_most(size_px, self.cameras.finest_px)

    def fit(self, data: Dataset, groups: Array) -> Self:
        recipe, cameras = FROM_SCRATCH.scaled((len(data) / USUAL_FRAMES) ** 0.5), Cameras.of(data)
        return self.train(cameras, cameras.pixels(data), data.labels, recipe)

    def train(
        self,
        cameras: Cameras,
        pixels: Array,
        labels: Array,
        recipe: Recipe,
        people: Array | None = None,
        progress: Progress = unreported,
    ) -> Self:
        """`people` numbers each row's person, from 0.

        With it, a second output is trained with an offset for each person. That draws out features
        which follow the gaze, and not only those which guess the person's bias.
        """
        from simeye.estimators import training

        rng, dtype = stream(self.seed, self.name), training.quick_type()
        self._measure(cameras, pixels, labels)
        inputs = training.tensor_of(self._inputs, pixels, dtype)
        moves = [
            [training.tensor(m, dtype) for m in remountings(c, REMOUNTINGS, recipe.remounting, rng)]
            for c in cameras.convolved
        ]

        def remounted(net: Layers, x: Values) -> Values:
            *images, rest = self._parted(x)
            for k, (down, across) in enumerate(moves):
                image, which = images[k].reshape(len(x), down.shape[1], -1), rng.integers(len(down))
                images[k] = (down[which] @ (image @ across[which])).flatten(1)
            return net.join([*images, rest])

        def loss(net: Layers, x: Values, y: Values, person: Values = None) -> Values:
            hidden = self._hidden(net, remounted(net, x))
            alone = training.mean_distance(self._gaze(net, hidden).float() - y)
            if person is None:
                return alone
            offset = net.weights["offsets"].index_select(0, person).float()
            personal = training.mean_distance(net.dense("personal", hidden, 2).float() + offset - y)
            return UNCALIBRATED_SHARE * alone + personal + OFFSET_PENALTY * offset.square().mean()

        weights, columns = self._sketch(rng).weights, [inputs, training.tensor(self.labels(labels))]
        extra = {}
        if people is not None:
            columns.append(training.indices(people))
            extra = {f"personal.{part}": weights[f"gaze.{part}"] for part in ("weight", "bias")}
            extra["offsets"] = np.zeros((people.max() + 1, 2), np.float32)
        trained = training.one_cycle(
            weights,
            loss,
            training.batches(columns, recipe.batch_size, rng),
            recipe.steps,
            recipe.rate,
            recipe.decay,
            undecayed=extra,
            dtype=dtype,
            progress=progress,
        )
        self.weights = {name: trained[name] for name in weights}
        return self

    def predict(self, data: Dataset) -> Array:
        return in_chunks(self.from_pixels, self.cameras.pixels(data))

    def from_pixels(self, pixels: Array) -> Array:
        return self.labels.undo(self._forward(Layers(self.weights), self._inputs(pixels)))

    def features(self, pixels: Array) -> list[Array]:
        """What the convolutions make of each image that is fine enough for them."""
        return self._features(Layers(self.weights), self._images(pixels))

    @property
    def multiply_adds(self) -> int:
        return self._sketch(stream(0)).multiply_adds + self._whitening.matrix.size

    @property
    def bytes(self) -> int:
        return sum(value.nbytes for value in (*self.weights.values(), self._whitening.matrix))

    @property
    def feature_costs(self) -> tuple[int, int]:
        """The multiply-adds and bytes of `features` alone."""
        inputs = sum(camera.count for camera in self.cameras.convolved)
        sketch = Sketch(lambda net, x: self._features(net, self._parted(x)[:-1]), inputs, stream(0))
        return sketch.multiply_adds, sum(value.nbytes for value in sketch.weights.values())

    def state(self) -> State:
        return (
            self.weights
            | self.cameras.state()
            | self.labels.state("labels")
            | self._whitening.state("whitening")
            | {"levels": self._levels}
        )

    @classmethod
    def restore(cls, state: State) -> Self:
        self = cls()
        self.cameras, self.labels = Cameras.restore(state), Scaling.restore(state, "labels")
        self._whitening, self._levels = Whitening.restore(state, "whitening"), state["levels"]
        self.weights = self._sketch(stream(0)).saved_weights(state)
        return self

    def _measure(self, cameras: Cameras, pixels: Array, labels: Array) -> None:
        self.cameras, self.labels = cameras, Scaling.of(labels)
        sample = pixels[:: len(pixels) // 4096 + 1]
        logs = [log_of(sample[:, camera.span]) for camera in cameras.each]
        # Twins share weights, and so the original's mean and spread.
        levels = [(logs[c.original].mean(), logs[c.original].std()) for c in cameras.convolved]
        self._levels = np.array([(m, max(s, 1e-3)) for m, s in levels], np.float32).reshape(-1, 2)
        self._whitening = Whitening.of(np.hstack([pixels[:, :0], *self._small(pixels)]))

    def _small(self, pixels: Array) -> list[Array]:
        return [log_of(pixels[:, c.span]) for c in self.cameras.each if not c.is_convolved]

    def _images(self, pixels: Array) -> list[Array]:
        levels = zip(self.cameras.convolved, self._levels, strict=True)
        return [
            (log_of(pixels[:, camera.span]) - mean) / spread for camera, (mean, spread) in levels
        ]

    def _inputs(self, pixels: Array) -> Array:
        """The convolved cameras' images, and then the whitened pixels of all the others."""
        small = self._small(pixels)
        whitened = [self._whitening(np.concatenate(small, axis=1))] if small else []
        return np.concatenate(self._images(pixels) + whitened, axis=1)

    def _parted(self, inputs: Values) -> list[Values]:
        """Each image among the inputs, and then the rest."""
        parts, start = [], 0
        for camera in self.cameras.convolved:
            parts.append(inputs[:, start : start + camera.count])
            start += camera.count
        return [*parts, inputs[:, start:]]

    def _features(self, net: Layers, images: list[Values]) -> list[Values]:
        features = []
        for camera, image in zip(self.cameras.convolved, images, strict=True):
            name, patches = f"camera{camera.original}", _patches(camera)
            x = net.take(image, patches.ravel()).reshape(-1, patches.shape[1])
            for depth, channels in enumerate(CHANNELS):
                x = net.relu(net.dense(f"{name}.{depth}", x, channels, gain=1.3))
            x = x.reshape(-1, len(patches) * CHANNELS[-1])
            features.append(net.dense(f"{name}.features", x, FEATURES))
        return features

    def _hidden(self, net: Layers, inputs: Values) -> Values:
        *images, rest = self._parted(inputs)
        x = net.join([*map(net.silu, self._features(net, images)), rest])
        x = net.silu(net.dense("hidden.0", x, WIDTH))
        return net.silu(net.dense("hidden.1", x, WIDTH))

    def _gaze(self, net: Layers, hidden: Values) -> Values:
        return net.dense("gaze", hidden, 2, gain=0.2)

    def _forward(self, net: Layers, inputs: Values) -> Values:
        return self._gaze(net, self._hidden(net, inputs))

    def _sketch(self, rng: np.random.Generator) -> Sketch:
        images = sum(camera.count for camera in self.cameras.convolved)
        return Sketch(self._forward, images + self._whitening.matrix.shape[1], rng)
