"""An experiment's `report.html`: the figures that its file declares, and its tables."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import plotly.graph_objects as go

from simeye.dashboard import style
from simeye.dashboard.page import render_page
from simeye.design.sweep import Figure
from simeye.results import sweep_tables
from simeye.results.records import Measurement, Summary
from simeye.results.sweep import Findings

Series: TypeAlias = dict[str, dict[Any, Measurement]]  # by name, and then by place along x
TITLES = {
    "count": "Cameras (a mirrored pair is one)",
    "resolution_px": "Pixels a side",
    "fov_deg": "Field of view (deg)",
    "azimuth_deg": "Azimuth toward the temple (deg)",
    "elevation_deg": "Elevation (deg)",
}
# Left to itself, Plotly labels 0.5 and 0.05 on such an axis as a bare 5.
_TICKS = [float(f"{digit}e{power}") for power in range(-3, 4) for digit in (1, 2, 5)]
_LOGARITHMIC = {"type": "log", "tickvals": _TICKS, "ticktext": [f"{tick:g}" for tick in _TICKS]}
_NAMED = {"count": "count {}", "resolution_px": "{0}x{0}", "calibration_frames": "{} frames"}


def sweep_report(summary: Summary, findings: Findings, simulated: bool) -> str:
    plots, cards = {}, []
    for index, figure in enumerate(findings.sweep.figures):
        values = findings.values(figure, figure.axes)
        if values:
            plots[f"figure-{index}"] = draw(figure, values)
        drawn = {"id": f"figure-{index}" if values else None}
        cards.append(
            drawn | {"figure": figure, "whiskers": _has_intervals(figure, values.values())}
        )
    return render_page(
        "sweep.html",
        plots,
        summary.warnings,
        summary=summary,
        simulated=simulated,
        cards=cards,
        published=sweep_tables.published_table(summary),
        sources=[value for value in summary.published if value.source],
        grids=sweep_tables.grid_tables(summary),
        remarks=sweep_tables.remarks(summary),
    )


def draw(figure: Figure, values: Mapping[tuple[Any, ...], Measurement]) -> go.Figure:
    series: Series = {}
    for (x, *others), value in values.items():
        named = zip(figure.series, others, strict=True)
        name = ", ".join(_NAMED.get(key, "{}").format(v) for key, v in named if v is not None)
        series.setdefault(style.text(name), {})[style.text(x) if isinstance(x, str) else x] = value
    places = list(dict.fromkeys(x for row in series.values() for x in row))
    if figure.x == "cameras":
        places.sort(key=lambda names: str(names).count(" + "))
    is_scale = figure.kind == "lines" and all(isinstance(x, int | float) for x in places)
    error_title = f"Error ({next(iter(values.values())).error.unit})"
    plot = go.Figure(layout=style.LAYOUT)
    plot.update_layout(margin={"l": 60, "r": 10, "t": 10, "b": 50}, showlegend=len(series) > 1)
    plot.update_xaxes(title=_title(figure.x), automargin=True, showgrid=False)
    if is_scale:
        plot.update_xaxes(type="log" if figure.log_x else "linear", tickvals=places)
    else:
        plot.update_xaxes(type="category", categoryarray=places)
    if figure.kind == "map":
        plot.add_trace(_map(figure, series, places, error_title))
        title = ", ".join(map(_title, figure.series))
        return plot.update_yaxes(
            title=title, type="category", autorange="reversed", automargin=True
        )
    for index, (name, row) in enumerate(series.items()):
        plot.add_trace(_trace(figure, name, dict(sorted(row.items())) if is_scale else row, index))
    scale = _LOGARITHMIC if figure.log_y else {"rangemode": "tozero"}
    return plot.update_yaxes(title=error_title, gridcolor=style.GRID, **scale)


def _has_intervals(figure: Figure, values: Iterable[Measurement]) -> bool:
    """They are of the mean over people, and too few people give none."""
    drawable = figure.kind != "map" and figure.take != "frames"
    return drawable and any(value.error.ci95 for value in values)


def _title(parameter: str) -> str:
    return TITLES.get(parameter, parameter.replace("_", " ").capitalize())


def _trace(
    figure: Figure, name: str, row: dict[Any, Measurement], index: int
) -> go.Scatter | go.Bar:
    colour = style.COLOURS[index % len(style.COLOURS)]
    shared: dict[str, Any] = {
        "name": name,
        "x": list(row),
        "y": [value.taken(figure.take) for value in row.values()],
    }
    if _has_intervals(figure, row.values()):
        ink = style.INK if figure.kind == "bars" else colour
        shared["error_y"] = style.bars([value.error for value in row.values()]) | {"color": ink}
    if figure.kind == "bars":
        return go.Bar(marker_color=colour, **shared)
    marker = {"color": colour, "size": 8, "symbol": style.SYMBOLS[index % len(style.SYMBOLS)]}
    return go.Scatter(mode="lines+markers", marker=marker, **shared)


def _map(figure: Figure, series: Series, places: list[Any], title: str) -> go.Heatmap:
    cells = [
        [row[x].taken(figure.take) if x in row else None for x in places] for row in series.values()
    ]
    return go.Heatmap(
        x=places,
        y=list(series),
        z=cells,
        text=[list(map(sweep_tables.number, row)) for row in cells],
        texttemplate="%{text}",
        colorscale="Cividis",
        colorbar={"title": {"text": title, "side": "right"}, "thickness": 12},
        xgap=2,
        ygap=2,
    )
