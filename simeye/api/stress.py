"""`simeye stress`."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from simeye import formats, storage
from simeye.api.options import ConditionsLike, LayoutLike, Options
from simeye.dashboard.stress_report import stress_report
from simeye.errors import InputError
from simeye.evaluation import buildability
from simeye.evaluation.cluster import start_workers
from simeye.evaluation.forecast import Forecast
from simeye.evaluation.stress import Stress, stressed
from simeye.results.folder import REPORT_FILE

STRESS_FILE = "stress.json"
SCORES = 18  # of one layout take about as long as its stress test
MIN_FRAMES = 240  # so that the smallest calibration still has ten frames


def stress(
    layout: LayoutLike,
    out: str | Path | None = None,
    *,
    max_error: float | None = None,
    conditions: ConditionsLike | None = None,
    renderer: str | None = None,
    subjects: int | None = None,
    frames: int | None = None,
    resolution: int | None = None,
    estimator: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Stress:
    """Score a layout under slippage, mounting error, faults, other light and less calibration.

    Yields count the wearers whose mean error is within `max_error` degrees. With `out`, a report
    is written there. Workers are new processes, as in `run`.
    """
    options = Options.of(
        conditions=conditions, renderer=renderer, subjects=subjects, frames=frames,
        resolution=resolution, estimator=estimator, seed=seed, workers=workers,
    )  # fmt: skip
    if max_error is not None and not 0 < max_error < math.inf:
        raise InputError(f"--max-error is in degrees and above 0, not {max_error:g}.")
    if frames is not None and frames < MIN_FRAMES:
        raise InputError(f"--frames: stress thins the calibration, so give at least {MIN_FRAMES}.")
    if out is not None:
        storage.require_unused(Path(out))
    design = options.layout(layout)
    if design.tablet:
        raise InputError(f"{design.name}: stress is for glasses. Use `compare` for a tablet.")
    rig = buildability.refuse_nonsense(design)
    Forecast.of_score(options.simulator(), design, options.estimator).times(SCORES).announce(
        design.name
    )
    try:
        with start_workers(options.workers) as pool:
            result = stressed(
                options.simulator(), design, options.estimator, max_error, pool, progress
            )
    except InputError as error:
        raise InputError(f"{design.name}: {error}") from None
    problems = tuple(problem.message for problem in buildability.problems(rig))
    notes = ("the limit is half as much again as the design's error; --max-error sets it",)
    result = replace(result, problems=problems, notes=notes * (max_error is None))
    if out is not None:
        files = {REPORT_FILE: stress_report(result), STRESS_FILE: formats.as_text(result)}
        storage.create(Path(out), files)
    return result
