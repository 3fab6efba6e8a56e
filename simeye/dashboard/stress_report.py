"""The figures and the page of a stress test."""

from collections.abc import Sequence

import plotly.graph_objects as go

from simeye.dashboard import style
from simeye.dashboard.page import render_page
from simeye.evaluation import stress_cases as cases
from simeye.evaluation.intervals import Error
from simeye.evaluation.stress import Finding, Stress

ERROR_TITLE = "Mean gaze error ({})"
TIMING = {False: "after calibration", True: "calibrated that way"}
DESIGNED_LINE = {"color": "#8a93a3", "dash": "dot", "width": 1.5}
LOG_TICKS = [step * 10.0**power for power in range(-2, 3) for step in (1, 1.5, 2, 3, 5, 7)]


def add_points(
    figure: go.Figure, names: Sequence[str], errors: Sequence[Error], look: int, label: str = ""
) -> None:
    """A row for each name, with its interval."""
    figure.add_scatter(
        x=[error.mean for error in errors], y=[style.text(name) for name in names],
        error_x=style.bars(errors), mode="markers", orientation="h", name=label, showlegend=bool(label),
        marker={"color": style.COLOURS[look], "symbol": style.SYMBOLS[look], "size": 10},
        hovertemplate="%{y}: %{x:.2f}<extra></extra>",
    )  # fmt: skip
    figure.update_yaxes(type="category", autorange="reversed")


def _rows_figure(result: Stress, findings: Sequence[Finding], legend: bool = True) -> go.Figure:
    """On a logarithmic scale, since a fault may cost a tenth or ten times the error."""
    figure = style.axes(ERROR_TITLE.format(result.error.unit), "")
    for recalibrated, label in TIMING.items():
        if some := [finding for finding in findings if finding.recalibrated == recalibrated]:
            names, errors = [f.name for f in some], [f.error for f in some]
            add_points(figure, names, errors, 0 if recalibrated else 4, label * legend)
    figure.add_scatter(
        x=[result.error.mean] * 2, y=[0, 1], yaxis="y2", mode="lines", line=DESIGNED_LINE,
        name="as designed", showlegend=legend, hoverinfo="skip",
    )  # fmt: skip
    return figure.update_layout(
        xaxis={"type": "log", "tickvals": LOG_TICKS},
        yaxis2={"overlaying": "y", "range": [0, 1], "visible": False},
    )


def slippage_figure(result: Stress) -> go.Figure:
    return _curves(result, style.text(result.unsteadiness.axis), {"": cases.SLIPPAGE})


def yield_figure(result: Stress) -> go.Figure:
    findings = result.about(cases.MOUNTING)
    shares = [result.within_limit, *(finding.within_limit for finding in findings)]
    figure = style.axes(
        "Mounting error (standard deviation)", f"Within {result.max_error:g} {result.error.unit}"
    )
    figure.add_bar(
        x=["as designed", *(f.name.replace(", ", "<br>") for f in findings)],
        y=[one.share for one in shares],
        error_y=style.bars([Error(one.share, 0, 0, one.ci95, "deg") for one in shares]),
        marker_color=style.COLOURS[5], width=0.5, hovertemplate="%{y:.0%}<extra></extra>",
    )  # fmt: skip
    return figure.update_yaxes(range=[0, 1.03], tickformat=".0%")


def cameras_figure(result: Stress) -> go.Figure:
    return _rows_figure(result, result.about(cases.CAMERAS))


def light_figure(result: Stress) -> go.Figure:
    return _rows_figure(result, result.about(cases.LIGHT))


def calibration_figure(result: Stress) -> go.Figure:
    if result.protocol.people is None:
        return _rows_figure(result, result.about(cases.CALIBRATION), legend=False)
    lines = {
        "calibrated once": cases.CALIBRATION,
        "and recentred at each wearing": cases.RECENTRING,
    }
    return _curves(result, "Calibration points", lines)


def people_figure(result: Stress) -> go.Figure:
    return _curves(result, "People recorded", {"": cases.PEOPLE}).update_xaxes(type="log")


def _curves(result: Stress, axis: str, topics: dict[str, str]) -> go.Figure:
    """The error against each finding's amount, with a labelled line for each topic."""
    figure = style.axes(axis, ERROR_TITLE.format(result.error.unit))
    for look, (label, topic) in enumerate(topics.items()):
        findings = result.about(topic)
        errors = [finding.error for finding in findings]
        figure.add_scatter(
            x=[finding.amount for finding in findings], y=[error.mean for error in errors],
            error_y=style.bars(errors), name=label, showlegend=bool(label),
            marker={"color": style.COLOURS[look], "symbol": style.SYMBOLS[look], "size": 9},
            hovertemplate="%{x}: %{y:.2f}<extra></extra>",
        )  # fmt: skip
    amounts = {finding.amount for topic in topics.values() for finding in result.about(topic)}
    figure.update_xaxes(tickvals=sorted(amounts - {None})).update_yaxes(rangemode="tozero")  # type: ignore[type-var]
    return figure.add_hline(result.error.mean, line=DESIGNED_LINE)


def groups_figure(result: Stress) -> go.Figure:
    figure = style.axes(ERROR_TITLE.format(result.error.unit), "")
    names = [f"{group.trait}: {group.name} ({group.wearers})" for group in result.groups]
    for worse, look, label in ((False, 0, ""), (True, 4, "clearly worse than everyone else")):
        rows = [n for n, group in enumerate(result.groups) if group.clearly_worse == worse]
        errors = [result.groups[n].error for n in rows]
        add_points(figure, [names[n] for n in rows], errors, look, label)
    return figure.update_yaxes(categoryarray=names, dtick=1).update_xaxes(rangemode="tozero")


def stress_figures(result: Stress) -> dict[str, go.Figure]:
    return {
        cases.SLIPPAGE: slippage_figure(result),
        cases.MOUNTING: yield_figure(result),
        cases.CAMERAS: cameras_figure(result),
        cases.LIGHT: light_figure(result),
        cases.CALIBRATION: calibration_figure(result),
        "groups": groups_figure(result),
    } | ({cases.PEOPLE: people_figure(result)} if result.about(cases.PEOPLE) else {})


def stress_report(result: Stress) -> str:
    return render_page(
        "stress.html", stress_figures(result), result.warnings, s=result, timing=TIMING, cases=cases
    )
