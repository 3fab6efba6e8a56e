"""Where on a screen the gaze went, before and after filtering, from `simeye predict`'s table."""

import csv
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import plotly.graph_objects as go

from simeye.arrays import Array
from simeye.dashboard import style
from simeye.errors import InputError

MAX_HEADER_BYTES, MOST_DRAWN = 4096, 5000


@dataclass(frozen=True, eq=False)
class GazeTrace:
    unit: str
    timed: bool  # whether `when` is in seconds, and not in frames
    when: Array
    raw: Array  # (n, 2), NaN where there is no estimate
    filtered: Array

    @property
    def steps(self) -> tuple[float, float]:
        """The median distance from one frame's gaze to the next: raw, then filtered."""
        lengths = np.linalg.norm(np.diff([self.raw, self.filtered], axis=1), axis=-1)
        known = lengths[:, np.isfinite(lengths).all(axis=0)]
        raw, filtered = np.median(known, axis=1).tolist() if known.size else (math.nan, math.nan)
        return raw, filtered


def trace_unit(path: Path) -> str | None:
    """The unit of a table that holds a filtered trace, and None for any other file."""
    with path.open("rb") as file:
        header = file.readline(MAX_HEADER_BYTES).decode(errors="replace").strip().split(",")
    return next((unit for unit in ("cm", "px") if {*_columns(unit)} <= {*header}), None)


def _columns(unit: str) -> list[str]:
    return [f"{prefix}screen_{axis}_{unit}" for prefix in ("raw_", "") for axis in "xy"]


def read_trace(path: str | Path) -> GazeTrace:
    unit = trace_unit(Path(path))
    if unit is None:
        raise InputError(f"{path}: has no columns {', '.join(_columns('cm'))}.")
    names = ["time_s", *_columns(unit)]
    try:
        with Path(path).open(encoding="utf-8", newline="") as file:
            rows = [[float(row.get(n) or "nan") for n in names] for row in csv.DictReader(file)]
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}: is not a table of numbers ({error}).") from None
    table = np.array(rows).reshape(-1, len(names))
    timed = bool(np.isfinite(table[:, 0]).all())
    when = table[:, 0] if timed else np.arange(len(table))
    return GazeTrace(unit, timed, when, table[:, 1:3], table[:, 3:])


def trace_figure(trace: GazeTrace, axis: int) -> go.Figure:
    """The first MOST_DRAWN frames, across the screen (0) or down it (1)."""
    figure = style.axes(
        "Time (s)" if trace.timed else "Frame", f"Screen {'xy'[axis]} ({trace.unit})"
    )
    when = trace.when[:MOST_DRAWN]
    figure.add_scatter(
        x=when, y=trace.raw[:MOST_DRAWN, axis], name="before filtering", mode="markers",
        marker={"color": style.FAINT, "size": 4},
    )  # fmt: skip
    return figure.add_scatter(
        x=when, y=trace.filtered[:MOST_DRAWN, axis], name="after filtering", mode="lines",
        line={"color": style.colour(0), "width": 2},
    )  # fmt: skip
