"""A camera's own file of timestamps: one for each frame, last on its line."""

import csv
import re
from pathlib import Path

import numpy as np

from simeye.arrays import Array
from simeye.errors import InputError
from simeye.sources.side_files import read_numbers
from simeye.sources.streams import period_s
from simeye.sources.table import Table, read_text

MAX_STALLED_SHARE = 0.4  # of steps; half of those in a column of other readings do not rise
USUAL_PERIOD_S = 0.02  # tells the unit of a file with one timestamp
_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d[\d.,'\u2019\s]*([eE][-+]?\d+)?")


def read_timestamps(file: Path) -> Array:
    """In seconds, from any unit down to nanoseconds; NaN for a frame without one."""
    values = read_numbers(file).ravel() if file.suffix == ".npy" else _last_column(file)
    steps = np.diff(values)
    if len(steps) > 1 and (steps == 1).all():
        raise InputError(f"{file}: its last column counts frames. Put the times last.")
    if len(steps) > 1 and (steps <= 0).mean() > MAX_STALLED_SHARE:
        raise InputError(
            f"{file}: its timestamps do not rise. Put the times last on each line, and "
            "save them with all their digits, which a spreadsheet may have rounded off."
        )
    return values / 1000 ** np.ceil(np.log10(period_s(values) or USUAL_PERIOD_S) / 3)


def _last_column(file: Path) -> Array:
    """Titles and headers are the lines before the first that ends in a number."""
    lines = [line.strip(" ") for line in read_text(file).splitlines()]
    written = [line for line in lines if re.search(r"\d", line) and not line.startswith("#")]
    if not written:
        return np.empty(0)
    separator = _separator(written[len(written) // 2 :])

    def cells(line: str) -> list[str]:
        split = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        return [cell.strip() for cell in split]

    width = max(k for k, cell in enumerate(cells(written[len(written) // 2])) if cell) + 1
    table = Table(file, ["timestamp"], [], [])
    for number, line in enumerate(lines, 1):
        row = [*cells(line), *[""] * width][:width]
        if line.startswith("#") or not re.search(r"\d", line):
            continue
        if table.rows or _NUMBER.fullmatch(row[-1]) or row[0].isdigit():
            table.rows.append(row[-1:])
            table.lines.append(number)
    return table.numbers("timestamp")


def _separator(lines: list[str]) -> str:
    """A lone comma parts two columns if the first never repeats, as whole seconds would."""
    for separator in ";\t|":
        if separator in lines[0]:
            return separator
    if "," not in lines[0]:
        return " "
    firsts = [line.partition(",")[0] for line in lines]
    is_decimal = re.fullmatch(r"\d+,\d+", lines[0]) and len(set(firsts)) < len(firsts)
    return " " if is_decimal or re.fullmatch(r"\d+ +\d+,\d+", lines[0]) else ","
