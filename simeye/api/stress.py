"""`simeye stress`."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from simeye import formats
from simeye.api.options import (
    ConditionsLike,
    EstimatorLike,
    LayoutLike,
    Options,
    PopulationLike,
    ProtocolLike,
)
from simeye.dashboard.stress_report import stress_report
from simeye.design.calibration import EVERY_FRAME
from simeye.errors import InputError
from simeye.evaluation import buildability
from simeye.evaluation.cluster import start_workers
from simeye.evaluation.identity import layout_identity
from simeye.evaluation.stress import Stress, forecast, stressed, tasks
from simeye.evaluation.stress_cases import Outcome
from simeye.results.folder import REPORT_FILE
from simeye.results.journal import journal

if TYPE_CHECKING:
    from distributed import Client

STRESS_FILE = "stress.json"
MIN_FRAMES = 240  # so that the smallest calibration still has ten frames


def stress(
    layout: LayoutLike,
    out: str | Path | None = None,
    *,
    max_error: float | None = None,
    conditions: ConditionsLike | None = None,
    population: PopulationLike | None = None,
    protocol: ProtocolLike | None = None,
    calibration: str | None = None,
    people: int | None = None,
    renderer: str | None = None,
    subjects: int | None = None,
    frames: int | None = None,
    resolution: int | None = None,
    estimator: EstimatorLike | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: "str | Client | None" = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Stress:
    """Score a layout under slippage, mounting error, faults, other light and less calibration.

    Yields count the wearers whose mean error is within `max_error`. With `out`, a report is written
    there, and an interrupted test is finished by the same call. Workers are new processes, as in `run`.
    """
    options = Options.of(
        conditions=conditions, population=population, protocol=protocol,
        calibration=calibration, people=people,
        renderer=renderer, subjects=subjects, frames=frames,
        resolution=resolution, estimator=estimator, seed=seed, workers=workers,
    )  # fmt: skip
    if max_error is not None and not 0 < max_error < math.inf:
        raise InputError(f"--max-error is in the error's unit and above 0, not {max_error:g}.")
    # Even from scratch, the case without calibration has a population of --people.
    simulator = options.model_copy(update={"people": None}).simulator()
    if simulator.frames < MIN_FRAMES:
        raise InputError(f"--frames: stress thins the calibration, so give at least {MIN_FRAMES}.")
    if simulator.protocol.points == EVERY_FRAME:
        raise InputError("--calibration: stress takes none, N-point or from-scratch.")
    if simulator.protocol.split not in (None, "session"):
        raise InputError("--protocol: stress tests on other wearings, so it takes no other split.")
    design = options.layout(layout)
    rig = buildability.refuse_nonsense(design)
    forecast(simulator, design, options.estimator).announce(design.name)
    total = tasks(simulator, design)
    with journal(out, Outcome, layout_identity(design), options.identity()) as kept:
        with start_workers(options.workers, scheduler) as pool:
            runner = kept.runner(pool, lambda done: progress(done, total))
            try:
                result = stressed(simulator, design, options.estimator, max_error, runner)
            except InputError as error:
                raise InputError(f"{design.name}: {error}") from None
        problems = tuple(problem.message for problem in buildability.problems(rig))
        lost = simulator.dataset(design).problems
        notes = ("the limit is half as much again as the design's error; --max-error sets it",)
        result = replace(result, problems=problems, notes=(*lost, *notes * (max_error is None)))
        kept.finish(
            lambda: {REPORT_FILE: stress_report(result), STRESS_FILE: formats.as_text(result)}
        )
    return result
