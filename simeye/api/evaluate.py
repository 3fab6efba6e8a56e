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
    refuse_beside_model,
    refuse_simulating,
)
from simeye.dataset.dataset import ESTIMATES, Dataset
from simeye.design import cost
from simeye.design.calibration import NO_CALIBRATION
from simeye.design.conditions import MIN_SCORED_FRAMES
from simeye.design.layout import Camera, Layout
from simeye.design.rig import assemble
from simeye.errors import InputError
from simeye.estimators import estimator_class, resolved
from simeye.evaluation import buildability
from simeye.evaluation.cluster import cores
from simeye.evaluation.evidence import Evidence
from simeye.evaluation.forecast import Forecast
from simeye.evaluation.intervals import Error
from simeye.evaluation.scoring import Frames, Score, score
from simeye.evaluation.simulated import simulated_score
from simeye.evaluation.tested import Pretrained
from simeye.evaluation.warnings import warnings
from simeye.hardware.model.saved import Model
from simeye.printable import Printable
from simeye.sources.recording import Recording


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
    data_notes: tuple[str, ...] = field(default=(), repr=False)  # those of the frames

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
    calibration: str | None = None,
    people: int | None = None,
    model: str | Path | Model | None = None,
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
    `calibration` is 9-point in simulation and with a saved `model`, and otherwise from-scratch.
    `cropped` says that a front camera's images are already eyes.
    `workers` is the number of threads, and does not change the result.
    """
    job = Job.of(
        layout, capture=capture, cropped=cropped, conditions=conditions, population=population,
        calibration=calibration, people=people, model=model,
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
    model: Pretrained | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        layout: LayoutLike | None,
        capture: str | Path | None = None,
        cropped: bool = False,
        model: str | Path | Model | None = None,
        **given: Any,
    ) -> Self:
        options = Options.of(**given)
        if capture is None:
            if model is not None:
                raise InputError("--model is scored on a recording, so give --capture.")
            if layout is None:
                raise InputError("Give a layout to simulate, or --capture with a recording.")
            design, simulator = options.layout(layout), options.simulator()
            buildability.refuse_nonsense(design)
            if simulator.frames < MIN_SCORED_FRAMES:
                raise InputError(f"--frames: a score needs at least {MIN_SCORED_FRAMES}.")
            replace(simulator, wearers=1).dataset(design).require_room(design.name)
            Forecast.of_score(simulator, design, options.estimator).announce(design.name)
            return cls(design, options)
        refuse_simulating(given)
        if model is not None:
            refuse_beside_model(
                layout=layout, resolution=options.resolution, estimator=given.get("estimator")
            )
            return cls._of_model(model, str(capture), cropped, options)
        options = options.changed(protocol=options.settled(on_capture=True))
        recording = Recording.open(capture, cropped)
        options = options.changed(estimator=resolved(options.estimator, recording.data))
        every_pixel = estimator_class(options.estimator).full_resolution
        chosen = None if layout is None else Layout.load(layout)
        design, data = recording.through(chosen, options.resolution, every_pixel)
        return cls(design, options, str(capture), data)

    @classmethod
    def _of_model(
        cls, model: str | Path | Model, capture: str, cropped: bool, options: Options
    ) -> Self:
        saved = model if isinstance(model, Model) else Model.load(model)
        is_personal = saved.header.personalised_for is not None and not options.calibration
        by = NO_CALIBRATION if is_personal else options.with_model()
        recording = Recording.open(capture, cropped or saved.header.cropped)
        try:
            pretrained, (saved, data) = saved.pretrained(by), saved.on(recording)
        except InputError as error:
            raise InputError(f"{capture}: {error}") from None
        if saved.header.personalised_for is not None and data.held_out is not None:
            data = data.leaving_out(~data.held_out, "marked for training")
        cameras = [Camera(name=i.name, resolution_px=i.resolution_px) for i in saved.header.inputs]
        options = options.changed(
            estimator=saved.header.estimator, protocol=options.protocol.changed(calibration=by)
        )
        name = "a saved model" if isinstance(model, Model) else Path(model).name
        design = Layout(name=name, cameras=tuple(cameras))
        return cls(design, options, capture, data, model=pretrained, notes=saved.cautions(data))

    def portable(self) -> Self:
        """With a capture's frames read, for a worker that has no such folder."""
        if self.recorded is None:
            return self
        data = estimator_class(self.options.estimator).prepare(self.recorded)
        return replace(self, recorded=data, prepared=True)

    def _score(self, threads: int, progress: Callable[[int, int], None]) -> Score:
        options = self.options
        if self.recorded is None:
            return simulated_score(
                options.simulator(), self.layout, options.estimator, threads, progress=progress
            )
        return score(
            self.recorded, options.estimator, options.split, options.seed, threads,
            prepared=self.prepared, calibrated_by=options.protocol.calibrated_by, model=self.model,
            progress=progress,
        )  # fmt: skip

    def evaluation(
        self, threads: int = 1, progress: Callable[[int, int], None] = lambda done, total: None
    ) -> Evaluation:
        design, options = self.layout, self.options
        try:
            result = self._score(threads, progress)
        except InputError as error:
            raise InputError(f"{self.capture or design.name}: {error}") from None
        if self.recorded is None:
            rig, simulator = assemble(design), options.simulator()
            spent, source = cost.cost(rig), f"simulation ({simulator.described})"
            problems = tuple(problem.message for problem in buildability.problems(rig))
            readouts = (f"{camera.name}: {cost.readout(camera)}" for camera in rig.cameras)
            of_data = simulator.dataset(design).problems
            notes = (*readouts, *of_data, *buildability.notes(rig))
        else:
            spent, source = cost.count(design), str(self.capture)
            notes = of_data = (*self.notes, *capture_notes(self.recorded))
            problems = ()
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
            data_notes=of_data,
            **{name: value for name, value in vars(spent).items() if name != "own"},
        )
