"""Gradient descent on an architecture. Only training needs PyTorch, so only this file imports it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from simeye.arrays import Array
from simeye.estimators.base import CHUNK_ROWS, Progress, State, unreported
from simeye.estimators.layers import Layers

HUBER = 0.05  # where the loss turns from square to linear, in standard deviations of the labels
WARM_UP = 0.15  # the share of the steps over which the rate rises; it then falls to zero
REPORT_EVERY = 100  # steps


@cache
def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache
def quick_type() -> torch.dtype:
    """bfloat16 where the processor multiplies it natively, which halves a large batch's time."""
    checks = ("_is_avx512_bf16_supported", "_is_amx_tile_supported")
    native = any(getattr(torch.cpu, check, bool)() for check in checks)
    return torch.bfloat16 if native and device().type == "cpu" else torch.float32


@contextmanager
def _one_thread() -> Iterator[None]:
    """So that a result never depends on the cores. PyTorch may load after a caller's own limit."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def tensor(values: Array, dtype: torch.dtype = torch.float32) -> Tensor:
    return torch.as_tensor(values, dtype=dtype, device=device())


def tensor_of(function: Callable[[Array], Array], rows: Array, dtype: torch.dtype) -> Tensor:
    """Filled a chunk at a time, so that the whole is never held in any other type."""
    whole = torch.empty((len(rows), function(rows[:1]).shape[1]), dtype=dtype, device=device())
    for start in range(0, len(rows), CHUNK_ROWS):
        whole[start : start + CHUNK_ROWS] = tensor(function(rows[start : start + CHUNK_ROWS]))
    return whole


def indices(values: Array) -> Tensor:
    return tensor(values, torch.int64)


class TorchLayers(Layers):
    def dense(self, name: str, x: Tensor, width: int, gain: float = 1.0) -> Tensor:
        return functional.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def relu(self, x: Tensor) -> Tensor:
        return functional.relu(x)

    def silu(self, x: Tensor) -> Tensor:
        return functional.silu(x)

    def join(self, parts: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(parts), 1)

    def take(self, x: Tensor, columns: Array) -> Tensor:
        # PyTorch has a quick way for single precision only.
        return x.float().index_select(1, indices(columns)).to(x.dtype)


def huber(estimates: Tensor, labels: Tensor) -> Tensor:
    return functional.huber_loss(estimates, labels, reduction="sum", delta=HUBER)


def mean_distance(misses: Tensor) -> Tensor:
    """What is scored in the end, rounded off near zero."""
    return (misses.square().sum(1) + HUBER**2).sqrt().mean()


def batches(
    columns: Sequence[Tensor], size: int, rng: np.random.Generator, *, whole: bool = True
) -> Iterator[tuple[Tensor, ...]]:
    """Shuffled epochs without end. With `whole`, an epoch's last few rows are dropped."""
    rows = len(columns[0])
    count = rows - (rows % size if whole and rows > size else 0)
    while True:
        for batch in indices(rng.permutation(rows)[:count]).split(size):
            yield tuple(column.index_select(0, batch) for column in columns)


@_one_thread()
def adagrad(
    weights: State,
    loss: Callable[..., Tensor],
    examples: Iterator[tuple[Tensor, ...]],
    steps: int,
    rate: float,
) -> State:
    """`loss` takes the layers and then a batch's columns."""
    leaves = {name: tensor(value).clone().requires_grad_() for name, value in weights.items()}
    layers, optimiser = TorchLayers(leaves), torch.optim.Adagrad(leaves.values(), lr=rate)
    for batch in islice(examples, steps):
        optimiser.zero_grad()
        loss(layers, *batch).backward()
        optimiser.step()
    return {name: leaf.detach().cpu().numpy() for name, leaf in leaves.items()}


@_one_thread()
def one_cycle(
    weights: State,
    loss: Callable[..., Tensor],
    examples: Iterator[tuple[Tensor, ...]],
    steps: int,
    rate: float,
    decay: float,
    *,
    undecayed: State | None = None,
    dtype: torch.dtype = torch.float32,
    progress: Progress = unreported,
) -> State:
    """AdamW, on one flat vector: `torch.optim` would take most of a small network's time.

    `loss` takes the layers, which compute in `dtype`, and then a batch's columns.
    """
    start = weights | (undecayed or {})
    flat = tensor(np.concatenate([value.ravel() for value in start.values()]))
    decayed, working = flat[: sum(value.size for value in weights.values())], flat.to(dtype)
    leaves = {name: view.detach().requires_grad_() for name, view in _views(working, start).items()}
    layers, inputs = TorchLayers(leaves), list(leaves.values())
    gradient, mean, square = (torch.zeros_like(flat) for _ in range(3))
    slopes = list(_views(gradient, start).values())
    for step, batch in enumerate(islice(examples, steps), 1):
        torch._foreach_copy_(slopes, torch.autograd.grad(loss(layers, *batch), inputs))
        done = (step - 0.5) / steps
        now = rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
        mean.lerp_(gradient, 0.1)
        square.lerp_(gradient.square_().add_(1e-14), 0.01)
        decayed.mul_(1 - now * decay)
        unbiased = now * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        flat.addcdiv_(mean, torch.sqrt(square, out=gradient), value=-unbiased)
        if working is not flat:
            working.copy_(flat)
        if step % REPORT_EVERY == 0 or step == steps:
            progress(step, steps)
    return {name: view.cpu().numpy().copy() for name, view in _views(flat, start).items()}


def _views(flat: Tensor, like: State) -> dict[str, Tensor]:
    pieces = flat.split([value.size for value in like.values()])
    return {name: piece.view(like[name].shape) for name, piece in zip(like, pieces, strict=True)}
