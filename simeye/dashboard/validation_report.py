"""The figures and pages of a validation."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from simeye.dashboard import pictures, style
from simeye.dashboard.page import inline_strip, render_page
from simeye.evaluation.intervals import Error
from simeye.hardware.diagnosis import Pairs
from simeye.hardware.validation import Validation


def _figure(x_title: str, y_title: str) -> go.Figure:
    axis = {"gridcolor": style.GRID, "zeroline": False, "automargin": True}
    return go.Figure(layout=style.LAYOUT).update_layout(
        xaxis=axis | {"title": x_title},
        yaxis=axis | {"title": y_title},
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        margin={"l": 56, "r": 16, "t": 30, "b": 48},
    )


def comparison_figure(results: Sequence[Validation]) -> go.Figure:
    """Each measured error with its interval, beside the range that the simulation expects."""
    names = [
        style.text(f"{index}. {v.layout}" if len(results) > 1 else v.layout)
        for index, v in enumerate(results, 1)
    ]
    figure = _figure(f"Mean gaze error ({results[0].measured.unit})", "")
    predicted = [
        Error(v.predicted.mean, 0, 0, v.predicted_range, v.predicted.unit) for v in results
    ]
    for look, (name, errors) in enumerate(
        [
            ("measured, with its 95% interval", [v.measured for v in results]),
            ("predicted, with the 95% range of such captures", predicted),
        ]
    ):
        figure.add_scatter(
            x=[error.mean for error in errors], y=names, error_x=style.bars(errors), name=name,
            mode="markers", orientation="h",
            marker={"color": style.COLOURS[look], "symbol": style.SYMBOLS[look], "size": 12},
        )  # fmt: skip
    return figure.update_layout(
        scattermode="group",
        scattergap=0.5,
        xaxis_rangemode="tozero",
        yaxis={"type": "category", "autorange": "reversed"},
    )


def resolution_figure(result: Validation) -> go.Figure:
    sides, errors = (
        [v.resolution_px for v in result.by_resolution],
        [v.error for v in result.by_resolution],
    )
    figure = _figure("Pixels a side", f"Measured error ({result.measured.unit})")
    figure.add_scatter(
        x=sides,
        y=[e.mean for e in errors],
        error_y=style.bars(errors),
        marker={"color": style.COLOURS[0], "size": 8},
    )
    return figure.update_layout(xaxis={"type": "log", "tickvals": sides}, yaxis_rangemode="tozero")


def subsets_figure(result: Validation) -> go.Figure:
    ranked = sorted(result.by_cameras, key=lambda variant: -variant.error.mean)
    figure = _figure(f"Measured error ({result.measured.unit})", "")
    figure.add_bar(
        x=[v.error.mean for v in ranked], y=[style.text(" + ".join(v.cameras)) for v in ranked],
        error_x=style.bars([v.error for v in ranked]), orientation="h",
        marker_color=style.COLOURS[5], width=0.5,
    )  # fmt: skip
    return figure.update_layout(yaxis_type="category")


def error_map_figure(result: Validation) -> go.Figure:
    """As the wearer sees it: their left is on the left."""
    unit, cells = result.measured.unit, result.error_map
    titles = (
        ("Yaw (deg, positive to the left)", "Pitch (deg)")
        if unit == "deg"
        else (f"Screen x ({unit})", f"Screen y ({unit})")
    )
    errors, (x, y) = (
        [cell.error for cell in cells],
        np.array([cell.label for cell in cells]).T.tolist(),
    )
    figure = _figure(*titles)
    figure.add_scatter(
        x=x, y=y, mode="markers", customdata=[cell.frames for cell in cells],
        marker={"color": errors, "colorscale": "Viridis", "cmin": 0, "size": 24, "symbol": "square",
                "colorbar": {"title": unit, "thickness": 12}},
        hovertemplate="%{marker.color:.2f} over %{customdata} frames<extra></extra>",
    )  # fmt: skip
    return (
        figure.update_xaxes(autorange="reversed")
        if unit == "deg"
        else figure.update_yaxes(autorange="reversed")
    )


def validation_report(result: Validation, pairs: Sequence[Pairs]) -> str:
    plots = {"comparison": comparison_figure([result]), "map": error_map_figure(result)}
    if result.by_cameras:
        plots["subsets"] = subsets_figure(result)
    if result.by_resolution:
        plots["resolution"] = resolution_figure(result)
    views = [
        {"name": pair.name}
        | {
            side: inline_strip(pictures.stretched(getattr(pair, side)))
            for side in ("real", "simulated")
        }
        for pair in pairs
    ]
    return render_page("validation.html", plots, v=result, views=views)


def ranking_report(
    results: Mapping[str, Validation], ranks: Sequence[int], spearman: float | None
) -> str:
    plots = {"comparison": comparison_figure(list(results.values()))}
    return render_page("ranking.html", plots, results=results, ranks=ranks, spearman=spearman)
