"""How long work will take and how much memory it needs, from its sizes alone.

Good to a factor of two or three.
"""

import logging
import math
from dataclasses import dataclass
from typing import Self

import psutil

from simeye.design.calibration import EVERY_FRAME
from simeye.design.layout import Layout
from simeye.design.rig import Rig, as_rig
from simeye.errors import InputError
from simeye.estimators.cameras import CONVOLVED_FROM_PIXELS, at_most, finest_px_among
from simeye.estimators.population import MOST_GROWTH
from simeye.evaluation import population
from simeye.sources.simulator import Simulator

# CPU-seconds on one core with AVX-512, from benchmarks/rendering.py and training.py.
SAMPLE_S, DETAILED_SAMPLE_S, PYRENDER_VIEW_S = 26e-9, 80e-9, 2e-3
FIT_S = {"kernel-ridge": 0.06, "knn": 0.01, "invisibleeye": 15.0, "screen": 2.0}  # of one model
USUAL_FIT_S, USUAL_FRAMES = 0.25, 1920
PROCESS_BYTES, SAMPLE_BYTES, TRAINING_BYTES = 0.6e9, 230, 20  # the last is for each pixel value
POPULATION_S, CONVOLVING_S, UNIT_S, USUAL_PEOPLE = 14.0, 7.0, 0.005, 300
POPULATION_BYTES, ROW_VALUES = 12, 360  # for each value, and the values of a row besides its pixels
WORTH_SAYING_S = 20.0


@dataclass(frozen=True)
class Forecast:
    cpu_s: float
    bytes_per_process: float

    @classmethod
    def of_rendering(cls, simulator: Simulator, layout: Layout | Rig) -> Self:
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
    def of_score(cls, simulator: Simulator, design: Layout | Rig, estimator: str) -> Self:
        """A population model that is in the cache costs nothing."""
        rig = as_rig(design)
        wearers = cls.of_wearers(simulator, rig, estimator)
        if simulator.protocol.points is None or population.is_cached(simulator, rig, estimator):
            return wearers
        model = cls.of_population(simulator, rig)
        return cls(
            wearers.cpu_s + model.cpu_s, max(wearers.bytes_per_process, model.bytes_per_process)
        )

    @classmethod
    def of_population(cls, simulator: Simulator, rig: Rig) -> Self:
        people = population.recorded(simulator)
        rendering, sizes = cls.of_rendering(people, rig), people.cameras(rig).values()
        finest = finest_px_among(len(sizes))
        pixels = [math.prod(at_most(camera.size_px, finest)) for camera in sizes]
        seconds = rendering.cpu_s + population_s(people.wearers, len(pixels), max(pixels))
        held = POPULATION_BYTES * people.wearers * people.frames * (sum(pixels) + ROW_VALUES)
        return cls(seconds, PROCESS_BYTES + held)

    @classmethod
    def of_wearers(cls, simulator: Simulator, layout: Layout | Rig, estimator: str) -> Self:
        """Rendering, calibrating and testing them."""
        rendering = cls.of_rendering(simulator, layout)
        if simulator.protocol.points not in (None, EVERY_FRAME):
            return rendering.times(simulator.protocol.test_share)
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
                f"machine has {memory / 1e9:.0f}. Lower the resolution, the frames or the people."
            )
        if self.cpu_s > WORTH_SAYING_S:
            logging.getLogger("simeye").info("Expect %s", self)

    def __str__(self) -> str:
        minutes = float(f"{self.cpu_s / 60:.2g}")
        return (
            f"about {minutes:,g} CPU-minutes, and {self.bytes_per_process / 1e9:.1f} GB a process"
        )


def population_s(people: int, cameras: float, pixels: float, effort: float = 1.0) -> float:
    """To set up each person's unit and to train, without the rendering itself."""
    convolving = CONVOLVING_S * cameras * (pixels >= CONVOLVED_FROM_PIXELS)
    growth = effort * min((people / USUAL_PEOPLE) ** 0.5, MOST_GROWTH)
    return UNIT_S * people * cameras + (POPULATION_S + convolving) * growth


def fitting_s(estimator: str, frames: int) -> float:
    return FIT_S.get(estimator, USUAL_FIT_S) * frames / USUAL_FRAMES
