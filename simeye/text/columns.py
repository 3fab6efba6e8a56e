"""Text in columns, and the words that several results share."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import TypeAlias

Rows: TypeAlias = list[tuple[str, object]]
SIMULATED = (
    "Simulated errors have not been checked against built hardware; use them to compare layouts."
)


def aligned(rows: Rows, notes: Iterable[str] = ()) -> str:
    rows = rows + [("Note", note) for note in notes]
    width = max(len(name) for name, _ in rows) + 2
    return "\n".join(
        textwrap.fill(
            str(value),
            100,
            initial_indent=name.ljust(width),
            subsequent_indent=" " * width,
            break_on_hyphens=False,
            break_long_words=False,
        )
        for name, value in rows
    )


def power(mw: float | None) -> str:
    return "unknown" if mw is None else f"{mw:.1f} mW"


def tabulated(table: Sequence[Sequence[str]], indent: str = "") -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
