"""InvisibleEye's network (Tonsen et al. 2017), and a small one that trains far faster."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from simeye.arrays import Array, stream
from simeye.dataset.dataset import Dataset
from simeye.estimators.base import Estimator, Scaling


def _device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def _dense(inputs: int, outputs: int, rng: np.random.Generator) -> nn.Linear:
    """Initialised as in Keras, which the paper used, from our own generator and not a global one."""
    layer = nn.Linear(inputs, outputs, device="meta")
    bound = math.sqrt(6 / (inputs + outputs))
    layer.weight = nn.Parameter(
        torch.from_numpy(rng.uniform(-bound, bound, (outputs, inputs))).float()
    )
    layer.bias = nn.Parameter(torch.zeros(outputs))
    return layer


class MultiView(nn.Module):
    """Per stack of cameras two ReLU layers, one that merges them, and a linear output."""

    def __init__(self, stack_pixels: list[int], width: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.stack_pixels = stack_pixels
        self.stacks = nn.ModuleList(
            nn.Sequential(_dense(n, width, rng), nn.ReLU(), _dense(width, width, rng), nn.ReLU())
            for n in stack_pixels
        )
        merge = _dense(width * len(stack_pixels), width, rng)
        self.head = nn.Sequential(merge, nn.ReLU(), _dense(width, 2, rng))

    def forward(self, pixels: Tensor) -> Tensor:
        views = pixels.split(self.stack_pixels, dim=1)
        return self.head(
            torch.cat([stack(v) for stack, v in zip(self.stacks, views, strict=True)], 1)
        )


class Network(Estimator):
    """Scales pixels and labels, and leaves the module and its training to a subclass."""

    module: nn.Module
    logarithmic = False

    def fit(self, data: Dataset, groups: Array) -> Self:
        stacks = data.pixels()
        pixels, rng = np.hstack(stacks), stream(self.seed, self.name)
        self._pixels, self._labels = Scaling.of(pixels, self.logarithmic), Scaling.of(data.labels)
        self.module = self._build([stack.shape[1] for stack in stacks], rng).to(_device())
        self._train(_tensor(self._pixels(pixels)), _tensor(self._labels(data.labels)), rng)
        return self

    def predict(self, data: Dataset) -> Array:
        with torch.inference_mode():
            pixels = _tensor(self._pixels(np.hstack(data.pixels())))
            scaled = torch.cat([self.module(chunk) for chunk in pixels.split(8192)])
        return self._labels.undo(scaled.cpu().numpy())

    @abstractmethod
    def _build(self, stack_pixels: list[int], rng: np.random.Generator) -> nn.Module: ...

    @abstractmethod
    def _train(self, pixels: Tensor, labels: Tensor, rng: np.random.Generator) -> None: ...


def _tensor(values: Array) -> Tensor:
    return torch.as_tensor(values, dtype=torch.float32, device=_device())


def _batches(
    pixels: Tensor, labels: Tensor, size: int, epochs: int, rng: np.random.Generator
) -> Iterator[tuple[Tensor, Tensor]]:
    for _ in range(epochs):
        order = torch.as_tensor(rng.permutation(len(pixels)), device=pixels.device)
        yield from zip(pixels[order].split(size), labels[order].split(size), strict=True)


class InvisibleEye(Network):
    """The published recipe. The paper gives no batch size or epochs: 32 is Keras's default."""

    name = "invisibleeye"
    width, learning_rate, batch_size, epochs = 512, 0.005, 32, 100

    def _build(self, stack_pixels: list[int], rng: np.random.Generator) -> nn.Module:
        return MultiView(stack_pixels, self.width, rng)

    def _train(self, pixels: Tensor, labels: Tensor, rng: np.random.Generator) -> None:
        optimiser = torch.optim.Adagrad(self.module.parameters(), lr=self.learning_rate)
        for x, y in _batches(pixels, labels, self.batch_size, self.epochs, rng):
            optimiser.zero_grad()
            nn.functional.l1_loss(self.module(x), y).backward()
            optimiser.step()


class FastNetwork(Network):
    """Two smooth layers over all cameras' pixels, under one cycle of AdamW."""

    name = "network"
    width, learning_rate, weight_decay, batch_size, epochs = 96, 0.014, 0.05, 64, 45
    logarithmic = True

    def _build(self, stack_pixels: list[int], rng: np.random.Generator) -> nn.Module:
        first, second = (
            _dense(sum(stack_pixels), self.width, rng),
            _dense(self.width, self.width, rng),
        )
        return nn.Sequential(first, nn.SiLU(), second, nn.SiLU(), _dense(self.width, 2, rng))

    def _train(self, pixels: Tensor, labels: Tensor, rng: np.random.Generator) -> None:
        optimiser = torch.optim.AdamW(
            self.module.parameters(), betas=(0.9, 0.99), weight_decay=self.weight_decay, fused=True
        )
        steps = self.epochs * math.ceil(len(pixels) / self.batch_size)
        for step, (x, y) in enumerate(_batches(pixels, labels, self.batch_size, self.epochs, rng)):
            done = (step + 0.5) / steps
            optimiser.param_groups[0]["lr"] = self.learning_rate * min(
                done / 0.15, (1 - done) / 0.85
            )
            optimiser.zero_grad()
            nn.functional.smooth_l1_loss(self.module(x), y, beta=0.05).backward()
            optimiser.step()
