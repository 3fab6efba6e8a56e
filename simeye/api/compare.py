"""`simeye compare`."""

from collections.abc import Callable, Sequence
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from simeye import formats
from simeye.api.evaluate import Evaluation, Job
from simeye.api.options import LayoutLike
from simeye.dashboard.compare_report import compare_report
from simeye.design.layout import Layout
from simeye.errors import InputError
from simeye.evaluation.cluster import cores, start_workers
from simeye.evaluation.comparison import Comparison, Entry, Pairing
from simeye.evaluation.identity import content_digest, layout_identity
from simeye.evaluation.intervals import Difference, unit_means
from simeye.mounts import mount_of
from simeye.results.folder import REPORT_FILE
from simeye.results.journal import journal

if TYPE_CHECKING:
    from distributed import Client

COMPARISON_FILE = "comparison.json"


def compare(
    layouts: Sequence[LayoutLike],
    out: str | Path | None = None,
    *,
    seed: int = 0,
    scheduler: "str | Client | None" = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    **options: Any,
) -> Comparison:
    """Score layouts on the same wearers, with the options of `evaluate`, and pair their errors.

    With `out`, a report is written there, and an interrupted comparison is finished by the same call.
    """
    if isinstance(layouts, str) or len(layouts) < 2:
        raise InputError("Give two or more layouts to compare. `evaluate` scores one.")
    designs = [Layout.load(layout) for layout in layouts]
    if len({mount_of(design).name for design in designs}) > 1:
        raise InputError("These are on different kinds of mount, so compare each kind on its own.")
    names = [design.name for design in designs]
    if len(set(names)) < len(names):
        names = [f"{name} ({place})" for place, name in enumerate(names, 1)]
    jobs = [Job.of(design, seed=seed, **options) for design in designs]
    with (
        journal(out, Evaluation, *map(_identity, jobs)) as kept,
        start_workers(1, scheduler) as workers,
    ):
        # In this process, one layout at a time on every core is quicker than starting workers.
        threads = 1 if scheduler else jobs[0].options.workers or cores()
        done = kept.runner(workers, lambda count: progress(count, len(jobs))).run(
            (number, (Job.evaluation, workers.share(job.portable() if scheduler else job), threads))
            for number, job in enumerate(jobs)
        )
        result = _compared({name: done[number] for number, name in enumerate(names)}, seed)
        kept.finish(
            lambda: {REPORT_FILE: compare_report(result), COMPARISON_FILE: formats.as_text(result)}
        )
    return result


def _identity(job: Job) -> object:
    frames = job.recorded and content_digest(job.recorded)
    return layout_identity(job.layout), job.options.identity(), frames


def _compared(scored: dict[str, Evaluation], seed: int) -> Comparison:
    names = list(scored)
    pairs = tuple(
        Pairing(name, earlier, _difference(scored[name], scored[earlier]))
        for earlier, name in combinations(names, 2)
    )
    notes = [f"{name}: {note}" for name, one in scored.items() for note in one.data_notes]
    if len({(one.protocol.test_frames, one.protocol.units) for one in scored.values()}) > 1:
        notes.append(
            "the layouts left out different frames, and each error is over those that it kept: "
            + ", ".join(f"{name} {one.protocol.test_frames:,}" for name, one in scored.items())
        )
    if len(pairs) > 1:
        notes.append("each interval is for its own pair; among many, one in twenty misses")
    entries = tuple(_entry(name, one) for name, one in scored.items())
    return Comparison(
        formats.COMPARISON.version, scored[names[0]].source, seed, entries, pairs, tuple(notes)
    )


def _difference(a: Evaluation, b: Evaluation) -> Difference:
    assert a.frames is not None and b.frames is not None
    if a.error.unit != b.error.unit or not np.isin(a.frames.units, b.frames.units).any():
        raise InputError(
            f"{a.layout} and {b.layout} were not scored on the same wearers in the same unit, "
            "so they cannot be paired. Use `evaluate` on each."
        )
    return Difference.paired(
        a.frames.errors, a.frames.units, b.frames.errors, b.frames.units, a.error.unit
    )


def _entry(name: str, one: Evaluation) -> Entry:
    assert one.frames is not None
    units, means = np.unique(one.frames.units), unit_means(one.frames.errors, one.frames.units)
    return Entry(
        name, one.error, one.protocol, one.cameras, one.pixels, one.data_rate_kbit_s, one.power_mw,
        one.problems, dict(zip(map(str, units), means.tolist(), strict=True)), one.chance.mean,
    )  # fmt: skip
