"""How long work will take and how much memory it needs, from its sizes alone.

Good to a factor of two or three.
"""

import logging
import math
from dataclasses import dataclass
from typing import Self

import psutil

from simeye.design.layout import Layout
from simeye.errors import InputError
from simeye.sources.simulator import Simulator

# CPU-seconds on one core with AVX-512, from benchmarks/rendering.py and training.py.
SAMPLE_S, DETAILED_SAMPLE_S, PYRENDER_VIEW_S = 26e-9, 80e-9, 2e-3
FIT_S = {"kernel-ridge": 0.06, "knn": 0.01, "invisibleeye": 15.0, "screen": 2.0}  # of one model
USUAL_FIT_S, USUAL_FRAMES = 0.25, 1920
PROCESS_BYTES, SAMPLE_BYTES, TRAINING_BYTES = 0.6e9, 230, 20  # the last is for each pixel value
WORTH_SAYING_S = 30.0


@dataclass(frozen=True)
class Forecast:
    cpu_s: float
    bytes_per_process: float

    @classmethod
    def of_rendering(cls, simulator: Simulator, layout: Layout) -> Self:
        views = [camera.view for camera in simulator.cameras(layout).values()]
        samples = [math.prod(view.grid.size_px) for view in views]
        frame_s = sum(
            count * (DETAILED_SAMPLE_S if view.quality.detail else SAMPLE_S)
            + PYRENDER_VIEW_S * (simulator.renderer == "pyrender")
            for count, view in zip(samples, views, strict=True)
        )
        seconds = frame_s * simulator.wearers * simulator.frames
        return cls(seconds, PROCESS_BYTES + SAMPLE_BYTES * (max(samples) + sum(samples) / 4))

    @classmethod
    def of_score(cls, simulator: Simulator, layout: Layout, estimator: str) -> Self:
        rendering = cls.of_rendering(simulator, layout)
        views = (camera.view for camera in simulator.cameras(layout).values())
        values = simulator.frames * sum(math.prod(v.camera.intrinsics.size_px) for v in views)
        fit_s = fitting_s(estimator, simulator.frames) * simulator.wearers
        return cls(rendering.cpu_s + fit_s, rendering.bytes_per_process + TRAINING_BYTES * values)

    def times(self, count: float) -> Self:
        return type(self)(self.cpu_s * count, self.bytes_per_process)

    def announce(self, subject: str) -> None:
        """Refuses what cannot fit in this machine, and logs the forecast of anything long."""
        if self.bytes_per_process > (memory := psutil.virtual_memory().total):
            raise InputError(
                f"{subject}: needs about {self.bytes_per_process / 1e9:,.0f} GB of memory, and this "
                f"machine has {memory / 1e9:.0f}. Lower the resolution or the frames."
            )
        if self.cpu_s > WORTH_SAYING_S:
            logging.getLogger("simeye").info("Expect %s", self)

    def __str__(self) -> str:
        minutes = float(f"{self.cpu_s / 60:.2g}")
        return (
            f"about {minutes:,g} CPU-minutes, and {self.bytes_per_process / 1e9:.1f} GB a process"
        )


def fitting_s(estimator: str, frames: int) -> float:
    return FIT_S.get(estimator, USUAL_FIT_S) * frames / USUAL_FRAMES
