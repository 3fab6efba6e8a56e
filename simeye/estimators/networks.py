"""InvisibleEye's network (Tonsen et al. 2017), and a small one that trains far faster."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from simeye.arrays import Array, stream
from simeye.dataset.dataset import Dataset
from simeye.estimators.base import PixelRegressor, Scaling, State

HUBER = 0.05  # where the loss turns from square to linear, in standard deviations of the labels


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


class Network(PixelRegressor):
    """Scales pixels and labels, and leaves the module and its training to a subclass."""

    module: nn.Module
    logarithmic = False

    def fit(self, data: Dataset, groups: Array) -> Self:
        stacks = data.pixels()
        pixels, rng = np.hstack(stacks), stream(self.seed, self.name)
        self._pixels, self._labels = Scaling.of(pixels, self.logarithmic), Scaling.of(data.labels)
        self._stack_pixels = [stack.shape[1] for stack in stacks]
        self.module = self._build(self._stack_pixels, rng).to(_device())
        self._train(_tensor(self._pixels(pixels)), _tensor(self._labels(data.labels)), rng)
        return self

    def predict(self, data: Dataset) -> Array:
        with torch.inference_mode():
            pixels = _tensor(self._pixels(np.hstack(data.pixels())))
            scaled = torch.cat([self.module(chunk) for chunk in pixels.split(8192)])
        return self._labels.undo(scaled.cpu().numpy())

    def from_pixels(self, pixels: Array) -> Array:
        return self._labels.undo(self._formula(self._pixels(pixels)))

    def state(self) -> State:
        weights = {f"module.{k}": v.cpu().numpy() for k, v in self.module.state_dict().items()}
        scalings = self._pixels.state("pixels") | self._labels.state("labels")
        return weights | scalings | {"stack_pixels": np.array(self._stack_pixels)}

    @classmethod
    def restore(cls, state: State) -> Self:
        self = cls()
        self._pixels, self._labels = (Scaling.restore(state, key) for key in ("pixels", "labels"))
        self._stack_pixels = state["stack_pixels"].tolist()
        self.module = self._build(self._stack_pixels, stream(0)).to(_device())
        names = self.module.state_dict()
        self.module.load_state_dict({name: _tensor(state[f"module.{name}"]) for name in names})
        return self

    @cached_property
    def _formula(self) -> Callable[[Array], Array]:
        return _in_numpy(self.module)

    @abstractmethod
    def _build(self, stack_pixels: list[int], rng: np.random.Generator) -> nn.Module: ...

    @abstractmethod
    def _train(self, pixels: Tensor, labels: Tensor, rng: np.random.Generator) -> None: ...


def _in_numpy(module: nn.Module) -> Callable[[Array], Array]:
    """The module's forward pass without PyTorch's overhead, which dwarfs one frame's work."""
    if isinstance(module, nn.Linear):
        weight, bias = (value.detach().cpu().numpy() for value in (module.weight, module.bias))
        return lambda x: x @ weight.T + bias
    if isinstance(module, nn.ReLU):
        return lambda x: np.maximum(x, 0)
    if isinstance(module, nn.SiLU):
        return lambda x: 0.5 * x * (1 + np.tanh(0.5 * x))
    if isinstance(module, MultiView):
        spans = pairwise(accumulate(module.stack_pixels, initial=0))
        stacks = list(zip(map(_in_numpy, module.stacks), spans, strict=True))
        head = _in_numpy(module.head)
        return lambda x: head(np.concatenate([f(x[:, a:b]) for f, (a, b) in stacks], axis=1))
    assert isinstance(module, nn.Sequential)
    layers = [_in_numpy(layer) for layer in module]
    return lambda x: reduce(lambda values, layer: layer(values), layers, x)


def _tensor(values: Array) -> Tensor:
    return torch.as_tensor(values, dtype=torch.float32, device=_device())


def _batches(
    pixels: Tensor,
    labels: Tensor,
    size: int,
    epochs: int,
    rng: np.random.Generator,
    *,
    whole: bool = False,
) -> Iterator[tuple[Tensor, Tensor]]:
    """With `whole`, an epoch's last few frames are dropped so that every batch is full."""
    count = len(pixels) - (len(pixels) % size if whole and len(pixels) > size else 0)
    for _ in range(epochs):
        order = torch.as_tensor(rng.permutation(len(pixels))[:count], device=pixels.device)
        shuffled = (values.index_select(0, order).split(size) for values in (pixels, labels))
        yield from zip(*shuffled, strict=True)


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
    """Two smooth layers over all cameras' log pixels, under one cycle of AdamW.

    A step is so small that autograd and `torch.optim` would take most of its time, and seconds to
    import, so the gradient and the update are written out on one flat vector.
    """

    name = "network"
    width, learning_rate, weight_decay = 64, 0.016, 0.05
    batch_size, steps = 96, 700  # for 1,280 frames; both grow slowly with more
    logarithmic = True

    def _build(self, stack_pixels: list[int], rng: np.random.Generator) -> nn.Module:
        sizes = [(sum(stack_pixels), self.width), (self.width, self.width), (self.width, 2)]
        first, second, last = (_dense(*size, rng) for size in sizes)
        return nn.Sequential(first, nn.SiLU(), second, nn.SiLU(), last)

    @torch.inference_mode()
    def _train(self, pixels: Tensor, labels: Tensor, rng: np.random.Generator) -> None:
        parameters = list(self.module.parameters())
        flat = nn.utils.parameters_to_vector(parameters)
        gradient, mean, square = (torch.zeros_like(flat) for _ in range(3))
        weights, slopes = (_views(vector, parameters) for vector in (flat, gradient))
        # Many pixels let it memorise the few wearings that it trains on, so they decay faster.
        decay = min(self.weight_decay * max(pixels.shape[1] / 150, 1) ** 2, 0.6)
        growth = max(len(pixels) / 1280, 1) ** 0.5
        size, steps = round(self.batch_size * growth**0.5), round(self.steps * growth)
        batches = _batches(pixels, labels, size, steps, rng, whole=True)
        for step, (x, y) in zip(range(1, steps + 1), batches, strict=False):
            huber_gradient(weights, slopes, x, y)
            done = (step - 0.5) / steps
            rate = self.learning_rate * min(done / 0.15, (1 - done) / 0.85)
            mean.lerp_(gradient, 0.1)
            square.lerp_(gradient.square_().add_(1e-14), 0.01)
            unbiased = rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            flat.mul_(1 - rate * decay).addcdiv_(mean, square.sqrt(), value=-unbiased)
        for parameter, value in zip(parameters, weights, strict=True):
            parameter.copy_(value)


def _views(flat: Tensor, like: list[nn.Parameter]) -> list[Tensor]:
    pieces = flat.split([tensor.numel() for tensor in like])
    return [piece.view_as(tensor) for piece, tensor in zip(pieces, like, strict=True)]


def huber_gradient(weights: list[Tensor], slopes: list[Tensor], x: Tensor, y: Tensor) -> None:
    """Writes to `slopes` the gradient of FastNetwork's summed Huber loss."""
    inputs, sums = [x], []
    for layer in (0, 2):
        sums.append(nn.functional.linear(inputs[-1], weights[layer], weights[layer + 1]))
        inputs.append(nn.functional.silu(sums[-1]))
    back = nn.functional.linear(inputs[-1], weights[4], weights[5]).sub_(y).clamp_(-HUBER, HUBER)
    for layer in (4, 2, 0):
        torch.mm(back.t(), inputs.pop(), out=slopes[layer])
        torch.sum(back, 0, out=slopes[layer + 1])
        if sums:
            back = torch.ops.aten.silu_backward.default(back.mm(weights[layer]), sums.pop())
