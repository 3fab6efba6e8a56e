"""An experiment's results as text."""

import textwrap
from pathlib import Path

from simeye.results.records import Summary
from simeye.results.sweep_tables import Table, grid_tables, published_table, remarks


def experiment(result: Summary, out: Path, about_simulation: str) -> str:
    parts = [f"{result.name}: {result.trials} points measured on {result.source}."]
    parts += [_text(table) for table in (*grid_tables(result), published_table(result)) if table]
    closing = [textwrap.fill(f"Note: {remark}.", 100) for remark in remarks(result)]
    closing += [about_simulation] * ("conditions" in result.points[0].params)
    return "\n\n".join([*parts, "\n".join([*closing, f"Report: {out / 'report.html'}"])])


def _text(table: Table) -> str:
    rows = (table.header, *table.rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    notes = [
        textwrap.fill(note, 100, initial_indent="  ", subsequent_indent="    ")
        for note in table.notes
    ]
    return "\n".join([table.title, *lines, *notes])
