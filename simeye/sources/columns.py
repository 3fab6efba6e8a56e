"""The columns that `labels.csv` and `targets.csv` share: gaze, groups and the given split."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import Unit
from simeye.design import geometry
from simeye.errors import InputError
from simeye.sources import units
from simeye.sources.settings import SETTINGS_FILE, Screen, Settings
from simeye.sources.table import BLANKS, Table

GAZE = (
    ("yaw_deg", "pitch_deg"),
    ("x_mm", "y_mm", "z_mm"),
    ("screen_x_px", "screen_y_px"),
    ("screen_x_cm", "screen_y_cm"),
)
GROUPS = ("subject", "session", "target")
# Spreadsheets write FALSE in their own language: German, French, Spanish and Italian, and Dutch.
_NO = frozenset({"0", "f", "false", "n", "no", "falsch", "faux", "falso", "onwaar"})


def gaze(table: Table, settings: Settings) -> tuple[Array, Unit]:
    """NaN for a blank label, and for an impossible one in a row that the table excuses."""
    columns = next((keys for keys in GAZE if all(key in table for key in keys)), None)
    if columns is None:
        begun = next(keys for keys in GAZE if any(key in table for key in keys))
        absent = next(key for key in begun if key not in table)
        raise InputError(f"{table.path}: the gaze needs a '{absent}' column as well.")
    values = np.column_stack([table.numbers(key) for key in columns])
    if columns[0] == "yaw_deg":
        beyond = (np.abs(values) > [180, 90]).any(axis=1)
        values[table.refuse(beyond, "the gaze is not in degrees from straight ahead")] = np.nan
    elif columns[0] == "x_mm":
        message = "z_mm is the distance ahead of the wearer, and must be positive"
        values[table.refuse(values[:, 2] <= 0, message)] = np.nan
    judged = ~np.isnan(values).any(axis=1) & ~table.excused
    labels, unit, doubt = _converted(values, columns[0], settings.screen, table.path.parent)
    if settings.check_units and judged.any() and (fault := doubt(judged)):
        raise InputError(
            f"{table.path}: {', '.join(columns[:-1])} and {columns[-1]} cannot be what they say: "
            f"{fault}. If they are right, put check_units = false at the top of {SETTINGS_FILE}."
        )
    return labels, unit


def _converted(
    values: Array, column: str, screen: Screen | None, folder: Path
) -> tuple[Array, Unit, Callable[[Array], str | None]]:
    """The labels, their unit, and the check of some rows that suits this kind of column."""
    if column == "yaw_deg":
        return values, "deg", lambda rows: units.of_angles(values[rows])
    if column == "x_mm":
        angles = geometry.yaw_pitch(values)
        return angles, "deg", lambda rows: units.of_points(angles[rows])
    unit: Unit = "px" if column == "screen_x_px" else "cm"
    if screen is None:
        return values, unit, lambda rows: units.of_places(values[rows], unit)
    mm = values * (screen.mm_per_px(folder) if unit == "px" else 10)
    return *screen.labels(mm), lambda rows: units.of_places_on(screen, mm[rows])


def left_out(table: Table) -> Array:
    """Each row's reason. A spreadsheet's ways of writing no, or nothing, are not one."""
    if "left_out" not in table:
        return np.full(len(table.rows), "")
    kept = BLANKS | _NO
    return np.array(["" if _name(cell) in kept else cell for cell in table.text("left_out")])


def group(table: Table, key: str, needed: Array) -> Array | None:
    """Names in one letter case, since 'S1' and 's1' are one person and must not be split."""
    if key not in table:
        return None
    names = np.array([_name(cell) for cell in table.text(key)])
    blank = np.isin(names, list(BLANKS))
    if blank.all():
        return None
    for row in np.flatnonzero(blank & needed)[:1]:
        cell = table.text(key)[row]
        state = f"'{cell}', which means no value," if cell else "empty"
        raise table.error(
            row, f"{key} is {state} here but not in other rows. Fill it in on every row"
        )
    return np.where(blank, "", names)


def given_split(table: Table, needed: Array) -> Array | None:
    cells = group(table, "split", needed)
    if cells is None:
        return None
    for row in np.flatnonzero(~np.isin(cells, ["train", "test"]) & needed)[:1]:
        raise table.error(row, f"split is '{cells[row]}'; write train or test")
    return cells == "test"


def _name(cell: str) -> str:
    """The same for every spelling: in any case, and with or without a spreadsheet's '.0'."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", unicodedata.normalize("NFKC", cell).casefold())
