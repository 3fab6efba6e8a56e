"""Reading a CSV file as people and spreadsheets really save one."""

import csv
import io
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from simeye.arrays import Array
from simeye.errors import InputError

MAX_BYTES = 500_000_000
SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 50
BLANKS = frozenset({"", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "-"})
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")


@dataclass(frozen=True, eq=False)
class Table:
    path: Path
    header: list[str]  # as written
    rows: list[list[str]]
    lines: list[int]  # in the file, of each row
    excused_lines: frozenset[int] = frozenset()  # of rows that are not used, and may hold anything

    @cached_property
    def keys(self) -> list[str]:
        return [key_of(name) for name in self.header]

    def __contains__(self, key: str) -> bool:
        return key in self.keys

    def only(self, rows: Array) -> Self:
        return replace(self, rows=[self.rows[r] for r in rows], lines=[self.lines[r] for r in rows])

    def excusing(self, rows: Array) -> Self:
        """With these rows, a mask, excused."""
        return replace(self, excused_lines=frozenset(np.array(self.lines)[rows].tolist()))

    @cached_property
    def excused(self) -> Array:
        return np.isin(self.lines, list(self.excused_lines))

    def refuse(self, faulty: Array, message: str) -> Array:
        """Raise at the first of these rows, a mask, that is not excused; else give them back."""
        for row in np.flatnonzero(faulty & ~self.excused)[:1]:
            raise self.error(row, message)
        return faulty

    def text(self, key: str) -> list[str]:
        column = self.keys.index(key)
        return [row[column].strip() for row in self.rows]

    def numbers(self, key: str, *, whole: bool = False) -> Array:
        """Floats, NaN where blank. The whole column decides whether a comma is a decimal mark."""
        cells = self.text(key)
        try:
            values = np.array(cells, dtype=float)
            if (
                np.isfinite(values).all()
                and (not whole or (values % 1 == 0).all())
                and not (whole and "." in "".join(cells) and any(map(_GROUPED.fullmatch, cells)))
            ):
                return values
        except ValueError:
            pass
        cells = [re.sub(r"[\s'\u2019]", "", cell).replace("\u2212", "-") for cell in cells]
        mark = self._decimal_mark(key, cells, whole)
        other = "," if mark == "." else "."
        grouping = re.compile(rf"[+-]?\d{{1,3}}(\{other}\d{{3}})+(\{mark}\d*)?")
        values = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells):
            if whole and _GROUPED.fullmatch(cell):
                cell = re.sub("[.,]", "", cell)
            try:
                if cell.lower() not in BLANKS:
                    plain = cell.replace(other, "") if grouping.fullmatch(cell) else cell
                    values[row] = float("x" if other in plain else plain.replace(mark, "."))
                    if np.isinf(values[row]) or (whole and values[row] % 1):
                        raise ValueError
            except ValueError:
                if self.excused[row]:
                    values[row] = np.nan
                    continue
                kind = "a whole number" if whole else "a number"
                raise self.error(
                    row, f"{key} is '{self.text(key)[row]}', which is not {kind}"
                ) from None
        return values

    def _decimal_mark(self, key: str, cells: list[str], whole: bool) -> str:
        marked = [row for row, cell in enumerate(cells) if "," in cell or "." in cell]
        marked = [row for row in marked if not self.excused[row]] or marked
        for row in marked:
            if not _GROUPED.fullmatch(cells[row]):
                last = max(",.", key=cells[row].rfind)
                return last if cells[row].count(last) == 1 else ",.".replace(last, "")
        commas = [row for row in marked if "," in cells[row]]
        if not commas or whole:
            return "."
        if any(
            re.fullmatch(r"\s*[+-]?\d+,(\d{1,2}|\d{4,})\s*", c) for row in self.rows for c in row
        ):
            return ","
        raise self.error(
            commas[0],
            f"{key} is '{cells[commas[0]]}', where the comma could mark decimals or thousands. "
            "Save the numbers with a decimal point and no grouping",
        )

    def error(self, row: int | np.integer, message: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {message}.")


def read_text(path: Path) -> str:
    """UTF-8 or UTF-16. An accent in an older code page stays a distinct name, as an escape."""
    content = path.read_bytes()
    return content.decode(json.detect_encoding(content), "backslashreplace")


def key_of(name: str) -> str:
    """'Yaw (deg)', 'yaw-deg' and 'YAW_DEG' are one column."""
    return re.sub(r"[\s_()\[\]-]+", "_", name.lower()).strip("_")


def read_table(path: Path, is_header: Callable[[list[str]], bool], wanted: str) -> Table:
    """The table under the first row whose keys satisfy `is_header`; `wanted` describes that row."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: over {MAX_BYTES // 10**6} MB. Split the capture.")
    text = read_text(path)
    lines = io.StringIO(text, newline=None).readlines()
    try:
        for start, line in enumerate(lines[:HEADER_WITHIN_LINES]):
            for separator in SEPARATORS:
                header = [
                    name.strip()
                    for name in next(
                        csv.reader([line], delimiter=separator, skipinitialspace=True), []
                    )
                ]
                if sum(map(bool, header)) > 1 and is_header([key_of(name) for name in header]):
                    return _body(path, header, lines, start + 1, separator)
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV file: {error}.") from None
    raise InputError(f"{path}: no header row found. It needs {wanted}.")


def _body(path: Path, header: list[str], lines: list[str], start: int, separator: str) -> Table:
    table = Table(path, header, [], [])
    named = [key for key in table.keys if key]
    for key in named:
        if named.count(key) > 1:
            raise InputError(f"{path}, line {start}: two columns are called '{key}'.")
    needed = max(index for index, name in enumerate(header) if name) + 1
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    for row in reader:
        if (
            not "".join(row).strip()
            or row[:needed] == header[:needed]
            or (row[0].startswith("#") and len(row) < needed)
        ):
            continue
        table.lines.append(start + reader.line_num)
        table.rows.append(row + [""] * (len(header) - len(row)))
        if "".join(row[len(header) :]).strip():
            raise table.error(-1, f"{len(row)} cells, but the header has {len(header)}")
    if table.rows and table.rows[-1][0].strip().lower() in ("total", "totals"):  # a spreadsheet's
        del table.rows[-1], table.lines[-1]
    if not table.rows:
        raise InputError(f"{path}: there are no rows under the header.")
    return table
