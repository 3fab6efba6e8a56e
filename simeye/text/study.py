"""A study's front, or an experiment's tables, as text."""

import textwrap
from pathlib import Path

from simeye.results.records import Summary
from simeye.results.sweep_tables import Table, grid_tables, published_table, remarks
from simeye.text.columns import SIMULATED, power, tabulated


def described(result: Summary, out: Path) -> str:
    if result.points:
        return _experiment(result)
    lines = [
        f"{result.name}: {result.trials} trials on {result.source}, {result.buildable} scored."
    ]
    if not result.front:
        reasons = ", ".join(f"{kind} ({count})" for kind, count in result.unbuildable.items())
        return "\n".join(
            [*lines, f"No layout could be built: {reasons}. See {out / 'trials.csv'}."]
        )
    lines += ["", f"{'cameras':>7} {'pixels':>7} {'power':>9}  {'error':<34} layout"]
    lines += [
        f"{d.cameras:>7} {d.pixels:>7} {power(d.power_mw):>9}  {d.error!s:<34} {out / d.layout}"
        + ("" if d.own_cost is None else f" (own cost {d.own_cost:.4g})")
        + f" ({d.flags})" * bool(d.flags)
        for d in result.front
    ]
    if advice := result.recommendation:
        chosen = next(design for design in result.front if design.number == advice.number)
        lines += ["", textwrap.fill(str(advice), 100), f"Its layout: {out / chosen.layout}"]
    best = min(result.front, key=lambda design: design.error.mean)
    lines += [
        "",
        textwrap.fill(
            f"Errors are from data that the search never saw. For the best: {best.protocol}", 100
        ),
    ]
    lines += [f"Note: {note}" for note in result.notes]
    lines += [SIMULATED] * (best.data_rate_kbit_s is not None)
    return "\n".join(lines)


def _experiment(result: Summary) -> str:
    parts = [f"{result.name}: {result.trials} points measured on {result.source}."]
    parts += [_text(table) for table in (*grid_tables(result), published_table(result)) if table]
    closing = [textwrap.fill(f"Note: {remark}.", 100) for remark in remarks(result)]
    closing += [SIMULATED] * ("conditions" in result.points[0].params)
    return "\n\n".join([*parts, "\n".join(closing)])


def _text(table: Table) -> str:
    notes = [
        textwrap.fill(note, 100, initial_indent="  ", subsequent_indent="    ")
        for note in table.notes
    ]
    return "\n".join([table.title, tabulated((table.header, *table.rows), "  "), *notes])
