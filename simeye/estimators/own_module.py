"""Training a PyTorch module of the user's own."""

import inspect
import threading
from collections.abc import Callable
from typing import Any

import torch

from simeye.arrays import Array, stream
from simeye.errors import InputError
from simeye.estimators import training
from simeye.estimators.on_pixels import OnPixels

BATCH, STEPS, USUAL_FRAMES = 96, 1200, 1280  # the steps grow with the root of the frames
LEARNING_RATE, WEIGHT_DECAY, HUBER = 0.01, 0.05, 0.05
_ONE_AT_A_TIME = threading.Lock()  # users' modules draw from PyTorch's one global generator


class Module(OnPixels):
    """The function gets the number of pixels and, if it asks, of outputs. One cycle of AdamW trains it."""

    def trained(self, pixels: Array, labels: Array) -> Callable[[Array], Array]:
        device = training.device()
        x, y = (
            torch.as_tensor(values, dtype=torch.float32, device=device)
            for values in (pixels, labels)
        )
        with _ONE_AT_A_TIME, torch.random.fork_rng():
            torch.manual_seed(int(stream(self.seed, "own").integers(2**31)))
            module = self._built(x)
            steps = round(STEPS * max(len(x) / USUAL_FRAMES, 1) ** 0.5)
            optimiser = torch.optim.AdamW(
                module.parameters(), weight_decay=WEIGHT_DECAY, fused=True
            )
            cycle = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps)
            for rows in torch.randint(len(x), (steps, BATCH), device=device):
                optimiser.zero_grad()
                torch.nn.functional.smooth_l1_loss(module(x[rows]), y[rows], beta=HUBER).backward()
                optimiser.step()
                cycle.step()
        module.eval()

        @torch.inference_mode()
        def predict(values: Array) -> Array:
            chunks = torch.as_tensor(values, dtype=torch.float32, device=device).split(1024)
            return torch.cat([module(chunk) for chunk in chunks]).cpu().numpy()

        return predict

    def _built(self, x: torch.Tensor) -> torch.nn.Module:
        module = self.given(*(x.shape[1], 2)[: _required_arguments(self.given)])
        if not isinstance(module, torch.nn.Module):
            raise InputError(f"{self.name} gave a {type(module).__name__}, not a torch.nn.Module.")
        shape = tuple(module.to(x.device)(x[:2]).shape)  # which also sizes lazy layers
        if shape != (2, 2):
            raise InputError(
                f"{self.name} must turn (frames, {x.shape[1]}) into (frames, 2), but 2 frames "
                f"gave {shape}."
            )
        return module


def _required_arguments(function: Callable[..., Any]) -> int:
    return sum(
        parameter.default is parameter.empty and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        for parameter in inspect.signature(function).parameters.values()
    )
