"""Watch: a running study, read again every second."""

import time
from typing import Any

from dash import Dash, Input, Output, State, dcc, html, no_update

from simeye.dashboard import figures, study_figures
from simeye.dashboard.app import widgets
from simeye.dashboard.app.understand import trials_table
from simeye.dashboard.app.workspace import Workspace
from simeye.results.reader import Snapshot

EVERY_MS, LATEST_ROWS = 1000, 6
QUIET_S = 300  # longer than one trial takes; the lock is never tried, so a stop cannot be known


def page(study: Snapshot) -> list[Any]:
    plots = [
        widgets.card("Best so far", widgets.graph("live-convergence")),
        widgets.card("Error against cost", widgets.graph("live-front")),
    ]
    latest = widgets.card("Latest trials", html.Div(id="latest"))
    return [
        widgets.heading(study.name, status(study, time.time()), id="status"),
        dcc.Interval(id="tick", interval=EVERY_MS),
        dcc.Store("drawn"),
        html.Div(id="tiles", className="tiles"),
        html.Div([html.Div(plots, className="grid"), latest], hidden=study.is_experiment),
    ]


def status(study: Snapshot, now_s: float) -> str:
    if study.summary:
        return "Finished. Explore has the results."
    if not study.trials:
        return "Waiting for the first trial."
    quiet_s = max(now_s - study.changed_s, 0)
    if quiet_s > QUIET_S:
        return (
            f"No result for {quiet_s / 60:,.0f} minutes. If the run has stopped, "
            "the same simeye run command resumes it."
        )
    return f"In progress. The last result came {quiet_s:.0f} s ago."


def _tile(label: str, value: str, *more: Any) -> html.Section:
    return html.Section([widgets.note(label), html.B(value, className="big"), *more])


def _tiles(study: Snapshot) -> list[html.Section]:
    done, search = len(study.trials), study.study.get("search", {})
    best = min((t.screened.mean for t in study.screened if t.screened), default=None)

    def at_most(key: str) -> Any:
        return (
            None if study.summary or key not in search else widgets.note(f"of up to {search[key]}")
        )

    progress = (
        f"{done:,} of {study.planned:,}",
        html.Progress(value=str(done), max=str(max(study.planned, 1))),
    )
    if study.is_experiment:  # whose points differ in protocol, so that none is the best
        return [_tile("Points measured", *progress)]
    return [
        _tile("1. Layouts screened", *progress),
        _tile("2. Contenders trained", f"{study.contenders:,}", at_most("contenders")),
        _tile("3. Finalists confirmed", f"{len(study.front):,}", at_most("finalists")),
        _tile(
            "Lowest screened error (rough)",
            widgets.number(best) + f" {study.unit}" * (best is not None),
            widgets.note(f"{done - len(study.screened):,} unbuildable"),
        ),
    ]


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Output("status", "children"),
        Output("drawn", "data"),
        Output("tiles", "children"),
        Output("live-convergence", "figure"),
        Output("live-front", "figure"),
        Output("latest", "children"),
        Input("tick", "n_intervals"),
        State("drawn", "data"),
        State("at", "data"),
        # A tick during an update would discard it, and a slow one would never be shown.
        running=[(Output("tick", "disabled"), True, False)],
    )
    def follow(_ticks: int, drawn: list[Any] | None, at: str) -> tuple[Any, ...]:
        study = workspace.study(at)
        line = status(study, time.time())
        state = [
            len(study.trials),
            study.planned,
            study.contenders,
            len(study.front),
            not study.summary,
        ]
        if state == drawn:
            return line, *[no_update] * 5
        trials = list(study.trials.values())
        plots = [widgets.blank("No layout has been scored yet.")] * 2
        if study.screened and not study.is_experiment:
            plots = [
                study_figures.convergence_figure(trials, study.unit).update_layout(uirevision=at),
                figures.front_figure(study.front, trials).update_layout(uirevision=at),
            ]
        latest = trials_table(study, at, trials[: -LATEST_ROWS - 1 : -1])
        return line, state, _tiles(study), *plots, latest
