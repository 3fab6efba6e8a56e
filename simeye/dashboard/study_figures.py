"""Plotly figures that explain a study, and that set its designs side by side."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from simeye.dashboard import insights, style
from simeye.evaluation.intervals import unit_means
from simeye.evaluation.scoring import Score
from simeye.mounts.drawing import Board, svg_path
from simeye.results.records import Trial

MOST_BARS = 12


def _by_cameras(
    curves: Mapping[int, Mapping], x_title: str, unit: str, shape: str, hover: str
) -> go.Figure:
    figure = style.axes(x_title, f"Lowest screened error ({unit})")
    for count, curve in curves.items():
        figure.add_scatter(
            x=list(curve), y=list(curve.values()), name=style.counted(count, "camera"),
            mode="lines+markers", marker=style.marker(count - 1, 7), line={"width": 1.5, "shape": shape},
            hovertemplate=f"{hover}: %{{y:.2f}} {unit}", showlegend=True,
        )  # fmt: skip
    errors = [error for curve in curves.values() for error in curve.values()]
    return figure.update_layout(yaxis=style.log_axis(errors))


def resolution_figure(trials: Sequence[Trial], unit: str = "deg") -> go.Figure:
    curves = insights.best_by_resolution(trials)
    figure = _by_cameras(curves, "Resolution (pixels a side)", unit, "linear", "%{x} px")
    return figure.update_layout(xaxis=style.log_axis([side for c in curves.values() for side in c]))


def convergence_figure(trials: Sequence[Trial], unit: str = "deg") -> go.Figure:
    """Each line runs on to the last trial, so that a stall shows."""
    curves = insights.improvements(trials)
    figure = _by_cameras(curves, "Trial", unit, "hv", "trial %{x}")
    last = max((trial.number for trial in trials), default=0)
    for count, curve in curves.items():
        number, error = next(reversed(curve.items()))
        figure.add_scatter(
            x=[number, last], y=[error] * 2, mode="lines", showlegend=False, hoverinfo="skip",
            line={"width": 1.5, "color": style.colour(count - 1)},
        )  # fmt: skip
    return figure


def places_figure(places: Sequence[insights.Place], board: Board) -> go.Figure:
    """Seen from the front, with the two sides folded onto one."""
    figure = style.axes("Across, from the middle (mm)", "Up (mm)")
    key = {"text": "Error, relative to like cost", "side": "right", "font": {"size": 13}}
    x, y = np.array([place.position_mm for place in places]).reshape(-1, 2).T.tolist()
    figure.add_scatter(
        x=x, y=y, mode="markers", customdata=[place.trials for place in places],
        marker={
            "color": [place.relative_error for place in places], "colorscale": "Viridis", "size": 19,
            "line": {"color": "white", "width": 1},
            "colorbar": {"title": key, "thickness": 12},
        },
        hovertemplate="%{marker.color:.2f} times the usual, over %{customdata} trials<extra></extra>",
    )  # fmt: skip
    for kind, loops in board.front:
        fill = "#d5d9e1" if kind == "frame" else "white"
        figure.add_shape(
            type="path", path=svg_path(loops), fillcolor=fill, fillrule="evenodd",
            line={"width": 1, "color": style.FAINT}, layer="below", opacity=1,
        )  # fmt: skip
    return figure.update_layout(
        xaxis={"range": [-4, 1.1 * board.position_mm[0][1]], "showgrid": False},
        yaxis={
            "range": [1.1 * end for end in board.position_mm[1]],
            "scaleanchor": "x",
            "showgrid": False,
        },
    )


def bars_figure(values: Mapping[str, float], title: str, form: str) -> go.Figure:
    """The largest first; `form` is Plotly's format for the numbers."""
    largest = sorted(values.items(), key=lambda item: -item[1])[:MOST_BARS]
    figure = style.axes(title, "")
    figure.add_bar(
        x=[value for _, value in largest], y=[style.text(name) for name, _ in largest],
        orientation="h", marker_color=style.colour(0), width=0.6, hoverinfo="skip",
        texttemplate=f"%{{x:{form}}}", textposition="outside", cliponaxis=False,
    )  # fmt: skip
    return figure.update_layout(
        xaxis={"tickformat": form, "showticklabels": False, "showgrid": False},
        yaxis={"type": "category", "range": [max(len(largest), 4) - 0.5, -0.5], "showgrid": False},
        margin={"r": 44, "t": 10, "b": 30},
    )


def wearers_figure(scores: Mapping[str, Score]) -> go.Figure:
    """Per design, the mean error of each independent unit, beside their mean and its interval."""
    first = next(iter(scores.values()))
    figure = style.axes(f"Confirmed mean error ({first.error.unit})", "")
    for row, score in enumerate(scores.values()):
        assert score.frames is not None
        means = unit_means(score.frames.errors, score.frames.units)
        figure.add_scatter(
            x=means.tolist(), y=(row + np.linspace(0.12, 0.4, len(means))).tolist(), mode="markers",
            hovertext=[style.text(str(name)) for name in np.unique(score.frames.units)],
            marker={"color": style.colour(5), "size": 7}, name="each one",
            hovertemplate="%{hovertext}: %{x:.2f}<extra></extra>", showlegend=row == 0,
        )  # fmt: skip
    errors = [score.error for score in scores.values()]
    figure.add_scatter(
        x=[error.mean for error in errors], y=list(range(len(errors))), error_x=style.bars(errors),
        mode="markers", marker=style.marker(0, 11), name="mean, 95% interval",
        hovertemplate="%{x:.2f}<extra></extra>",
    )  # fmt: skip
    return figure.update_layout(
        xaxis_rangemode="tozero",
        yaxis={
            "tickvals": list(range(len(scores))),
            "ticktext": [style.text(name) for name in scores],
            "range": [len(scores) - 0.35, -0.4],
            "showgrid": False,
        },
        margin_l=16,
    )
