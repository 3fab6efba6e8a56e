"""`simeye compare`."""

from collections.abc import Callable, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from simeye import formats, storage
from simeye.api.evaluate import Evaluation, evaluate
from simeye.api.options import LayoutLike
from simeye.dashboard.compare_report import compare_report
from simeye.design.layout import Layout
from simeye.errors import InputError
from simeye.evaluation.comparison import Comparison, Entry, Pairing
from simeye.evaluation.intervals import Difference, unit_means
from simeye.results.folder import REPORT_FILE

COMPARISON_FILE = "comparison.json"


def compare(
    layouts: Sequence[LayoutLike],
    out: str | Path | None = None,
    *,
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda done, total: None,
    **options: Any,
) -> Comparison:
    """Score layouts on the same wearers, with the options of `evaluate`, and pair their errors.

    With `out`, a report is written there.
    """
    if isinstance(layouts, str) or len(layouts) < 2:
        raise InputError("Give two or more layouts to compare. `evaluate` scores one.")
    if out is not None:
        storage.require_unused(Path(out))
    designs = [Layout.load(layout) for layout in layouts]
    if len({design.tablet is None for design in designs}) > 1:
        raise InputError("Glasses and tablets are not used alike, so compare each kind on its own.")
    names = [design.name for design in designs]
    if len(set(names)) < len(names):
        names = [f"{name} ({place})" for place, name in enumerate(names, 1)]
    scored: dict[str, Evaluation] = {}
    for name, design in zip(names, designs, strict=True):
        progress(len(scored), len(designs))
        scored[name] = evaluate(design, seed=seed, **options)
    progress(len(scored), len(designs))

    pairs = tuple(
        Pairing(name, earlier, _difference(scored[name], scored[earlier]))
        for earlier, name in combinations(names, 2)
    )
    notes = []
    if len({(one.protocol.test_frames, one.protocol.units) for one in scored.values()}) > 1:
        notes.append(
            "the layouts left out different frames, and each error is over those that it kept: "
            + ", ".join(f"{name} {one.protocol.test_frames:,}" for name, one in scored.items())
        )
    if len(pairs) > 1:
        notes.append("each interval is for its own pair; among many, one in twenty misses")
    entries = tuple(_entry(name, one) for name, one in scored.items())
    result = Comparison(
        formats.COMPARISON.version, scored[names[0]].source, seed, entries, pairs, tuple(notes)
    )
    if out is not None:
        files = {REPORT_FILE: compare_report(result), COMPARISON_FILE: formats.as_text(result)}
        storage.create(Path(out), files)
    return result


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
