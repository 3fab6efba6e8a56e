"""Validate and stress: the static reports, drawn afresh from their data, and gaze traces."""

from pathlib import Path
from typing import Any

from dash import Dash
from plotly.offline import get_plotlyjs

from simeye import formats
from simeye.dashboard import gaze_trace, style
from simeye.dashboard.app import widgets
from simeye.dashboard.app.workspace import (
    COMPARISON,
    MARKERS,
    STRESS,
    STUDY,
    VALIDATION,
    Entry,
    Workspace,
)
from simeye.dashboard.compare_report import compare_report
from simeye.dashboard.stress_report import stress_report
from simeye.dashboard.sweep_report import sweep_report
from simeye.dashboard.validation_report import strip_files, validation_report
from simeye.errors import InputError
from simeye.evaluation.comparison import Comparison
from simeye.evaluation.stress import Stress
from simeye.evaluation.warnings import flags
from simeye.hardware.validation.outcome import Validation
from simeye.results.folder import SUMMARY_FILE, read_summary


def _validation(workspace: Workspace, at: str) -> Validation:
    return formats.VALIDATION.read(workspace.inside(Path(at, MARKERS[VALIDATION])), Validation)


def _stress(workspace: Workspace, at: str) -> Stress:
    return formats.STRESS.read(workspace.inside(Path(at, MARKERS[STRESS])), Stress)


def _comparison(workspace: Workspace, at: str) -> Comparison:
    return formats.COMPARISON.read(workspace.inside(Path(at, MARKERS[COMPARISON])), Comparison)


def _embedded(report: str) -> list[Any]:
    """The templates escape every name, and the page has plotly.js already."""
    return widgets.scripted("report", report.replace(get_plotlyjs(), ""))


def validation_page(workspace: Workspace, at: str) -> list[Any]:
    result = _validation(workspace, at)
    pngs = {
        name: workspace.read(Path(at, name))
        for name in strip_files(result).values()
        if workspace.inside(Path(at, name)).is_file()
    }
    return _embedded(validation_report(result, pngs))


def stress_page(workspace: Workspace, at: str) -> list[Any]:
    return _embedded(stress_report(_stress(workspace, at)))


def comparison_page(workspace: Workspace, at: str) -> list[Any]:
    return _embedded(compare_report(_comparison(workspace, at)))


def experiment_page(workspace: Workspace, at: str) -> list[Any]:
    study = workspace.study(at)
    if study.summary is None:
        return [
            widgets.heading(
                study.name, f"{len(study.trials):,} of {study.planned:,} points measured."
            ),
            widgets.empty("The figures need every point", "Watch follows the experiment."),
        ]
    return _embedded(sweep_report(study.summary, workspace.findings(at), study.simulated))


def gist(workspace: Workspace, entry: Entry) -> str:
    """A few words on a result, from its summary alone."""
    try:
        if entry.kind == VALIDATION:
            checked = _validation(workspace, entry.at)
            found = f"{checked.layout}, measured {checked.measured}: {checked.verdict}"
            return _led(found, checked.problems, checked.measured.mean, checked.chance.mean)
        if entry.kind == STRESS:
            stressed = _stress(workspace, entry.at)
            found = f"{stressed.layout}, as designed {stressed.error}"
            return _led(found, stressed.problems, stressed.error.mean, stressed.chance)
        if entry.kind == COMPARISON:
            return ", ".join(one.layout for one in _comparison(workspace, entry.at).layouts)
        if entry.kind != STUDY:
            return ""
        if not workspace.inside(Path(entry.at, SUMMARY_FILE)).exists():
            return "not finished"
        summary = read_summary(workspace.inside(entry.at))
    except InputError:
        return "cannot be read"
    return f"{style.counted(summary.trials, 'trial')} on {summary.source}"


def _led(text: str, problems: tuple[str, ...], error: float, chance: float | None) -> str:
    return ": ".join(filter(None, (flags(problems, error, chance).upper(), text)))


def trace_page(workspace: Workspace, at: str) -> list[Any]:
    path = workspace.inside(at)
    if not path.is_file():
        raise InputError(f"{at}: no such file.")
    trace = gaze_trace.read_trace(path)
    raw, filtered = trace.steps
    summary = f"{len(trace.when):,} frames."
    if raw >= 0:
        summary += (
            f" The median step between frames is {raw:.2f} {trace.unit} before filtering and "
            f"{filtered:.2f} after. That is steadiness, not accuracy."
        )
    if len(trace.when) > gaze_trace.MOST_DRAWN:
        summary += f" The first {gaze_trace.MOST_DRAWN:,} are drawn."
    return [
        widgets.heading(at, summary),
        *(
            widgets.card(
                title, widgets.graph(f"trace-{axis}", gaze_trace.trace_figure(trace, axis), 250)
            )
            for axis, title in enumerate(["Gaze across the screen", "Gaze down the screen"])
        ),
    ]


def register(app: Dash) -> None:
    widgets.hand_over(app, "report", "embed.js")
