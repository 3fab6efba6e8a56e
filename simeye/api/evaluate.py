"""`simeye evaluate`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from simeye.api.options import ConditionsLike, LayoutLike, Options
from simeye.dataset.dataset import ESTIMATES, Dataset
from simeye.design import cost
from simeye.design.conditions import MIN_SCORED_FRAMES
from simeye.design.layout import Layout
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
    renderer: str | None = None,
    subjects: int | None = None,
    frames: int | None = None,
    resolution: int | None = None,
    estimator: str | None = None,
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
    simulating = {
        "conditions": conditions,
        "renderer": renderer,
        "subjects": subjects,
        "frames": frames,
    }
    options = Options.of(
        resolution=resolution,
        estimator=estimator,
        split=split,
        seed=seed,
        workers=workers,
        **simulating,
    )
    if capture is None:
        if layout is None:
            raise InputError("Give a layout to simulate, or --capture with a recording.")
        design = options.layout(layout)
        rig = buildability.refuse_nonsense(design)
        simulator = options.simulator()
        if simulator.frames < MIN_SCORED_FRAMES:
            raise InputError(f"--frames: a score needs at least {MIN_SCORED_FRAMES}.")
        data, spent = simulator.dataset(design), cost.cost(rig)
        data.select(np.arange(simulator.frames)).require_room(design.name)
        if not design.tablet:
            Forecast.of_score(simulator, design, options.estimator).announce(design.name)
        source = f"simulation ({options.conditions.name})"
        problems = tuple(problem.message for problem in buildability.problems(rig))
        notes = (
            *(f"{c.name}: {cost.readout(c)}" for c in rig.cameras),
            *data.problems,
            *buildability.notes(rig),
        )
    else:
        for name in (name for name, value in simulating.items() if value is not None):
            raise InputError(f"--{name} sets up a simulation, and does not apply to --capture.")
        recording = Recording.open(capture, cropped)
        options = options.changed(estimator=resolved(options.estimator, recording.data))
        given = None if layout is None else Layout.load(layout)
        every_pixel = estimator_class(options.estimator).full_resolution
        design, data = recording.through(given, options.resolution, every_pixel)
        spent, source = cost.count(design), str(capture)
        problems, notes = (), capture_notes(data)
    try:
        result = score(
            data,
            options.estimator,
            options.split,
            options.seed,
            options.workers or cores(),
            progress=progress,
        )
    except InputError as error:
        raise InputError(f"{capture or design.name}: {error}") from None
    return Evaluation(
        layout=design.name,
        source=source,
        error=result.error,
        chance=result.chance,
        split=result.evidence.split,
        protocol=result.evidence,
        buildable=not problems if capture is None else None,
        problems=problems,
        notes=notes,
        frames=result.frames,
        **vars(spent),
    )
