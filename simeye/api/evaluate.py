"""`simeye evaluate`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from simeye.api.options import (
    ConditionsLike,
    EstimatorLike,
    LayoutLike,
    Options,
    PopulationLike,
    ProtocolLike,
)
from simeye.dataset.dataset import ESTIMATES, Dataset
from simeye.design import cost
from simeye.design.conditions import MIN_SCORED_FRAMES
from simeye.design.layout import Layout
from simeye.design.rig import assemble
from simeye.errors import InputError
from simeye.estimators import estimator_class, resolved
from simeye.evaluation import buildability
from simeye.evaluation.cluster import cores
from simeye.evaluation.forecast import Forecast
from simeye.evaluation.intervals import Error
from simeye.evaluation.scoring import Evidence, Frames, score
from simeye.evaluation.warnings import warnings
from simeye.printable import Printable
from simeye.sources.recording import Recording

SIMULATING = ("conditions", "population", "protocol", "renderer", "subjects", "frames")


@dataclass(frozen=True)
class Evaluation(Printable):
    layout: str
    source: str
    error: Error
    chance: Error  # of always answering the training mean
    split: str
    protocol: Evidence
    cameras: int
    pixels: int
    data_rate_kbit_s: float | None  # this and the next three are not known of a recording
    power_mw: float | None
    power: tuple[cost.PowerItem, ...]
    buildable: bool | None
    problems: tuple[str, ...]
    notes: tuple[str, ...]
    frames: Frames | None = field(repr=False, compare=False)

    @property
    def warnings(self) -> tuple[str, ...]:
        return warnings(self.problems, self.error.mean, self.chance.mean)


def capture_notes(data: Dataset) -> tuple[str, ...]:
    """What a reader of any error on this data should know."""
    if data.label_source != ESTIMATES:
        return data.problems
    return (
        "the labels are the device's own estimates, so the error is disagreement with it",
        *data.problems,
    )


def evaluate(
    layout: LayoutLike | None = None,
    *,
    capture: str | Path | None = None,
    cropped: bool = False,
    conditions: ConditionsLike | None = None,
    population: PopulationLike | None = None,
    protocol: ProtocolLike | None = None,
    renderer: str | None = None,
    subjects: int | None = None,
    frames: int | None = None,
    resolution: int | None = None,
    estimator: EstimatorLike | None = None,
    split: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Evaluation:
    """Score a layout in simulation or, given `capture`, on a recording.

    With a capture and no layout, every camera is used whole, at 5x5 unless `resolution` is given.
    `cropped` says that a front camera's images are already eyes.
    `workers` is the number of threads, and does not change the result.
    """
    job = Job.of(
        layout, capture=capture, cropped=cropped, conditions=conditions, population=population,
        protocol=protocol, renderer=renderer, subjects=subjects, frames=frames,
        resolution=resolution, estimator=estimator, split=split, seed=seed, workers=workers,
    )  # fmt: skip
    return job.evaluation(job.options.workers or cores(), progress)


@dataclass(frozen=True, eq=False)
class Job:
    """One layout to score, checked, and with all that a worker needs."""

    layout: Layout
    options: Options
    capture: str | None = None
    recorded: Dataset | None = None
    prepared: bool = False  # whether the estimator has already been over the recorded frames

    @classmethod
    def of(
        cls,
        layout: LayoutLike | None,
        capture: str | Path | None = None,
        cropped: bool = False,
        **given: Any,
    ) -> Self:
        options = Options.of(**given)
        if capture is None:
            if layout is None:
                raise InputError("Give a layout to simulate, or --capture with a recording.")
            design, simulator = options.layout(layout), options.simulator()
            buildability.refuse_nonsense(design)
            if simulator.frames < MIN_SCORED_FRAMES:
                raise InputError(f"--frames: a score needs at least {MIN_SCORED_FRAMES}.")
            replace(simulator, wearers=1).dataset(design).require_room(design.name)
            Forecast.of_score(simulator, design, options.estimator).announce(design.name)
            return cls(design, options)
        for name in (name for name in SIMULATING if given.get(name) is not None):
            raise InputError(f"--{name} sets up a simulation, and does not apply to --capture.")
        recording = Recording.open(capture, cropped)
        options = options.changed(estimator=resolved(options.estimator, recording.data))
        every_pixel = estimator_class(options.estimator).full_resolution
        chosen = None if layout is None else Layout.load(layout)
        design, data = recording.through(chosen, options.resolution, every_pixel)
        return cls(design, options, str(capture), data)

    def portable(self) -> Self:
        """With a capture's frames read, for a worker that has no such folder."""
        if self.recorded is None:
            return self
        data = estimator_class(self.options.estimator).prepare(self.recorded)
        return replace(self, recorded=data, prepared=True)

    def evaluation(
        self, threads: int = 1, progress: Callable[[int, int], None] = lambda done, total: None
    ) -> Evaluation:
        design, options = self.layout, self.options
        if self.recorded is None:
            rig, data = assemble(design), options.simulator().dataset(design)
            spent, source = cost.cost(rig), f"simulation ({options.conditions.name})"
            problems = tuple(problem.message for problem in buildability.problems(rig))
            readouts = (f"{camera.name}: {cost.readout(camera)}" for camera in rig.cameras)
            notes = (*readouts, *data.problems, *buildability.notes(rig))
        else:
            data, spent, source = self.recorded, cost.count(design), str(self.capture)
            problems, notes = (), capture_notes(data)
        try:
            result = score(
                data, options.estimator, options.split, options.seed, threads,
                prepared=self.prepared, progress=progress,
            )  # fmt: skip
        except InputError as error:
            raise InputError(f"{self.capture or design.name}: {error}") from None
        return Evaluation(
            layout=design.name,
            source=source,
            error=result.error,
            chance=result.chance,
            split=result.evidence.split,
            protocol=result.evidence,
            buildable=not problems if self.recorded is None else None,
            problems=problems,
            notes=notes,
            frames=result.frames,
            **{name: value for name, value in vars(spent).items() if name != "own"},
        )
