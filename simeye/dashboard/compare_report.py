"""The figures and the page of a comparison."""

import plotly.graph_objects as go

from simeye.dashboard import style
from simeye.dashboard.page import render_page
from simeye.dashboard.stress_report import DESIGNED_LINE, add_points
from simeye.evaluation.comparison import Comparison
from simeye.evaluation.intervals import Error


def wearers_figure(result: Comparison) -> go.Figure:
    """Each layout's mean, over a faint line for each wearer."""
    entries = result.layouts
    names = [entry.layout for entry in entries]
    figure = style.axes(f"Mean gaze error ({entries[0].error.unit})", "")
    for unit in entries[0].by_unit:
        figure.add_scatter(
            x=[entry.by_unit.get(unit) for entry in entries], y=[style.text(n) for n in names],
            mode="lines+markers", line={"color": "#c5cad3", "width": 1}, marker={"size": 4},
            hovertext=style.text(unit), hoverinfo="text+x", showlegend=False,
        )  # fmt: skip
    add_points(figure, names, [entry.error for entry in entries], 0)
    return figure.update_xaxes(rangemode="tozero")


def differences_figure(result: Comparison) -> go.Figure:
    gaps = [pair.difference for pair in result.pairs]
    figure = style.axes(f"Paired difference ({gaps[0].unit})", "")
    names = [f"{pair.layout} less {pair.against}" for pair in result.pairs]
    add_points(figure, names, [Error(gap.mean, 0, 0, gap.ci95, gap.unit) for gap in gaps], 2)
    return figure.add_vline(0, line=DESIGNED_LINE).update_xaxes(rangemode="tozero")


def compare_report(result: Comparison) -> str:
    plots = {"wearers": wearers_figure(result), "differences": differences_figure(result)}
    return render_page("compare.html", plots, result.warnings, c=result)
