"""The designer's two errors: a quick one that follows every change, and one that confirms it."""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from simeye.arrays import Array
from simeye.dataset.images import Batch, Images
from simeye.design.calibration import FROM_SCRATCH
from simeye.design.conditions import Protocol
from simeye.design.layout import Layout
from simeye.estimators import SCREENING as SCREENING_ESTIMATOR
from simeye.evaluation import buildability
from simeye.evaluation.cluster import cores
from simeye.evaluation.scoring import Score, score
from simeye.evaluation.simulated import simulated_score
from simeye.render.camera import Setting
from simeye.sources.simulator import REPORTING, SCREENING, Simulator


@dataclass(frozen=True)
class Effort:
    cohort: str
    wearers: int
    protocol: Protocol
    estimator: str

    def simulator(self, setting: Setting) -> Simulator:
        conditions, _, population = setting
        return Simulator(
            conditions, self.protocol, self.cohort, self.wearers, population=population
        )


_USUAL = Protocol()
# Tuning by hand is a search, so it is screened as a study is, and confirmed on other wearers.
EFFORTS = {
    "quick": Effort(
        SCREENING,
        _USUAL.screening_wearers,
        Protocol(frames=_USUAL.screening_frames, calibration=FROM_SCRATCH),
        SCREENING_ESTIMATOR,
    ),
    "confirm": Effort(REPORTING, _USUAL.reporting_wearers, _USUAL, "auto"),
}


QUICK_UP_TO_PIXELS = 20_000  # past this it is not quick, and would start unasked at every edit


def is_quick(layout: Layout, setting: Setting) -> bool:
    cameras = EFFORTS["quick"].simulator(setting).cameras(layout).values()
    return sum(math.prod(camera.size_px) for camera in cameras) <= QUICK_UP_TO_PIXELS


class StoppedError(Exception):
    """Nobody wants the result any more."""


@dataclass(eq=False)
class Job:
    stop: threading.Event = field(default_factory=threading.Event)
    frames: int = 1
    rendered: int = 0

    def note(self, done: int, total: int) -> None:
        if self.stop.is_set():
            raise StoppedError
        self.rendered, self.frames = done, total


@dataclass(frozen=True, eq=False)
class _Watched(Images):
    """Counts the frames as they are rendered, and gives up between batches when asked to."""

    images: Images
    job: Job

    @property
    def size_px(self) -> tuple[int, int]:
        return self.images.size_px

    def batches(self, rows: Array) -> Iterator[Batch]:
        for batch in self.images.batches(rows):
            self.job.note(self.job.rendered + len(batch[0]), self.job.frames)
            yield batch


class Estimates:
    """At most one job of each effort for each browser tab: a new one stops the one before."""

    def __init__(self) -> None:
        self._jobs: dict[tuple[str, str], Job] = {}

    def run(self, tab: str, kind: str, layout: Layout, setting: Setting) -> Score:
        effort = EFFORTS[kind]
        buildability.refuse_nonsense(layout)
        self.stop(tab, kind)
        job = self._jobs[tab, kind] = Job()
        simulator = effort.simulator(setting)
        if simulator.protocol.points is not None:
            return simulated_score(simulator, layout, effort.estimator, cores(), progress=job.note)
        data = simulator.dataset(layout)
        job.frames = int(data.usable.sum()) * len(data.images)
        watched = {name: _Watched(images, job) for name, images in data.images.items()}
        return score(replace(data, images=watched), effort.estimator, threads=cores())

    def stop(self, tab: str, kind: str) -> None:
        if job := self._jobs.get((tab, kind)):
            job.stop.set()

    def progress(self, tab: str, kind: str) -> float:
        job = self._jobs.get((tab, kind), Job())
        return min(job.rendered / job.frames, 1.0)
