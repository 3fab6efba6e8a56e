"""The columns that `labels.csv` and `targets.csv` share: gaze, groups and the given split."""

import re
import unicodedata

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import Unit
from simeye.design import geometry
from simeye.errors import InputError
from simeye.sources.settings import Screen
from simeye.sources.table import Table

GAZE = (
    ("yaw_deg", "pitch_deg"),
    ("x_mm", "y_mm", "z_mm"),
    ("screen_x_px", "screen_y_px"),
    ("screen_x_cm", "screen_y_cm"),
)
GROUPS = ("subject", "session", "target")


def gaze(table: Table, screen: Screen | None) -> tuple[Array, Unit]:
    columns = next((keys for keys in GAZE if all(key in table for key in keys)), None)
    if columns is None:
        begun = next(keys for keys in GAZE if any(key in table for key in keys))
        absent = next(key for key in begun if key not in table)
        raise InputError(f"{table.path}: the gaze needs a '{absent}' column as well.")
    values = np.column_stack([table.numbers(key) for key in columns])
    if columns[0] == "yaw_deg":
        for row in np.flatnonzero((np.abs(values) > [180, 90]).any(axis=1))[:1]:
            raise table.error(row, "the gaze is not in degrees from straight ahead")
        return values, "deg"
    if columns[0] == "x_mm":
        for row in np.flatnonzero(values[:, 2] <= 0)[:1]:
            raise table.error(row, "z_mm is the distance ahead of the wearer, and must be positive")
        return geometry.yaw_pitch(values), "deg"
    in_pixels = columns[0] == "screen_x_px"
    if screen is None:
        return values, "px" if in_pixels else "cm"
    mm = values * (screen.mm_per_px(table.path.parent) if in_pixels else 10)
    return screen.labels(mm)


def group(table: Table, key: str, needed: Array) -> Array | None:
    """Names in one letter case, since 'S1' and 's1' are one person and must not be split."""
    if key not in table or not any(cells := table.text(key)):
        return None
    spelt = (unicodedata.normalize("NFKC", cell).casefold() for cell in cells)
    names = np.array([re.sub(r"^(\d+)[.,]0+$", r"\1", name) for name in spelt])
    for row in np.flatnonzero((names == "") & needed)[:1]:
        raise table.error(
            row, f"{key} is empty here but not in other rows. Fill it in on every row"
        )
    return names


def given_split(table: Table) -> Array | None:
    if "split" not in table:
        return None
    cells = np.char.lower(table.text("split"))
    for row in np.flatnonzero(~np.isin(cells, ["train", "test"]))[:1]:
        raise table.error(row, f"split is '{cells[row]}'; write train or test")
    return cells == "test"
