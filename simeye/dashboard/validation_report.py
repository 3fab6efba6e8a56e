"""The figures and pages of a validation."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from simeye import storage
from simeye.dashboard import pictures, style
from simeye.dashboard.page import TILE_PX, render_page
from simeye.dashboard.previews import png_address
from simeye.dashboard.style import axes
from simeye.evaluation.intervals import Error
from simeye.hardware.validation.diagnosis import Pairs
from simeye.hardware.validation.outcome import MapCell, Validation

SIDES = ("real", "simulated")


def comparison_figure(results: Sequence[Validation]) -> go.Figure:
    """Each measured error with its interval, beside the range that the simulation expects."""
    names = [
        style.text(f"{index}. {v.layout}" if len(results) > 1 else v.layout)
        for index, v in enumerate(results, 1)
    ]
    figure = axes(f"Mean gaze error ({results[0].measured.unit})", "")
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
    figure = axes("Pixels a side", f"Measured error ({result.measured.unit})")
    figure.add_scatter(
        x=sides,
        y=[e.mean for e in errors],
        error_y=style.bars(errors),
        marker={"color": style.COLOURS[0], "size": 8},
    )
    return figure.update_layout(xaxis={"type": "log", "tickvals": sides}, yaxis_rangemode="tozero")


def subsets_figure(result: Validation) -> go.Figure:
    ranked = sorted(result.by_cameras, key=lambda variant: -variant.error.mean)
    figure = axes(f"Measured error ({result.measured.unit})", "")
    figure.add_bar(
        x=[v.error.mean for v in ranked], y=[style.text(" + ".join(v.cameras)) for v in ranked],
        error_x=style.bars([v.error for v in ranked]), orientation="h",
        marker_color=style.COLOURS[5], width=0.5,
    )  # fmt: skip
    return figure.update_layout(yaxis_type="category")


def error_map_figure(cells: Sequence[MapCell], unit: str) -> go.Figure:
    """Over the gaze field or the screen, as the wearer sees it: their left is on the left."""
    titles = (
        ("Yaw (deg, positive to the left)", "Pitch (deg)")
        if unit == "deg"
        else (f"Screen x ({unit})", f"Screen y ({unit})")
    )
    errors, (x, y) = (
        [cell.error for cell in cells],
        np.array([cell.label for cell in cells]).T.tolist(),
    )
    figure = axes(*titles)
    figure.add_scatter(
        x=x, y=y, mode="markers", customdata=[cell.frames for cell in cells],
        marker={"color": errors, "colorscale": "Viridis", "cmin": 0, "cmax": max(errors), "size": 20,
                "colorbar": {"title": unit, "thickness": 12}},
        hovertemplate="%{marker.color:.2f} over %{customdata} frames<extra></extra>",
    )  # fmt: skip
    return (
        figure.update_xaxes(autorange="reversed")
        if unit == "deg"
        else figure.update_yaxes(autorange="reversed")
    )


def strip_files(result: Validation) -> dict[tuple[str, str], str]:
    """By camera and side, where in a validation's folder its pictures lie."""
    cameras = result.diagnosis.cameras if result.diagnosis else ()
    return {
        (camera.name, side): f"views/{number}-{storage.file_name(camera.name)}-{side}.png"
        for number, camera in enumerate(cameras, 1)
        for side in SIDES
    }


def strips(result: Validation, pairs: Sequence[Pairs]) -> dict[str, bytes]:
    """The real and the simulated frames as PNG files, by their place in the folder."""
    files = strip_files(result)
    return {
        files[pair.name, side]: pictures.encoded(
            pictures.strip(pictures.stretched(getattr(pair, side)), TILE_PX)
        )
        for pair in pairs
        for side in SIDES
    }


def validation_report(result: Validation, pngs: Mapping[str, bytes]) -> str:
    """A camera is pictured if both of its `strips` are given."""
    plots = {
        "comparison": comparison_figure([result]),
        "map": error_map_figure(result.error_map, result.measured.unit),
    }
    if result.by_cameras:
        plots["subsets"] = subsets_figure(result)
    if result.by_resolution:
        plots["resolution"] = resolution_figure(result)
    files = strip_files(result)
    views = [
        {"name": name} | {side: png_address(pngs[files[name, side]]) for side in SIDES}
        for name in dict.fromkeys(name for name, _ in files)
        if all(files[name, side] in pngs for side in SIDES)
    ]
    return render_page("validation.html", plots, result.warnings, v=result, views=views)


def ranking_report(
    results: Mapping[str, Validation], ranks: Sequence[int], spearman: float | None
) -> str:
    plots = {"comparison": comparison_figure(list(results.values()))}
    warnings = [f"{v.layout} on {v.capture}: {w}" for v in results.values() for w in v.warnings]
    return render_page(
        "ranking.html", plots, warnings, results=results, ranks=ranks, spearman=spearman
    )
