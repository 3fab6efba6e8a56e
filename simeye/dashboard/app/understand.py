"""Understand: what the whole search says, and a table of every trial."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from dash import ALL, Dash, Input, Output, State, ctx, dcc, html, no_update

from simeye.dashboard import insights, study_figures
from simeye.dashboard.app import widgets
from simeye.dashboard.app.workspace import Workspace
from simeye.mounts import mount_of
from simeye.results.reader import Snapshot
from simeye.results.records import Trial

ROWS = 12
Column = tuple[str, Callable[[Trial], Any], str]  # title, value or None, format


def _columns(study: Snapshot) -> list[Column]:
    confirmed = {number: score.error.mean for number, score in study.reported.items()}
    return [
        ("Trial", lambda t: t.number, "d"),
        ("Cameras", lambda t: t.cost.cameras, "d"),
        ("Pixels", lambda t: t.cost.pixels, ",d"),
        ("Power (mW)", lambda t: t.cost.power_mw, ".1f"),
        (f"Screened ({study.unit})", lambda t: t.screened and t.screened.mean, ".2f"),
        (f"Confirmed ({study.unit})", lambda t: confirmed.get(t.number), ".2f"),
        ("Unbuildable", lambda t: ", ".join(sorted({p.kind for p in t.problems})) or None, ""),
    ]


def trials_table(
    study: Snapshot, at: str, trials: Sequence[Trial], header: Sequence[Any] = ()
) -> html.Table:
    columns = _columns(study)
    rows = [
        [
            dcc.Link(str(trial.number), widgets.url("explore", at=at, trial=trial.number)),
            *(widgets.number(value(trial), form) for _, value, form in columns[1:]),
        ]
        for trial in trials
    ]
    return widgets.table(header or [title for title, _, _ in columns], rows)


def ordered(study: Snapshot, column: int, descending: bool) -> list[Trial]:
    """Trials with no value in the column come last, either way."""
    value = _columns(study)[column][1]
    known = [trial for trial in study.trials.values() if value(trial) is not None]
    unknown = [trial for trial in study.trials.values() if value(trial) is None]
    return sorted(known, key=value, reverse=descending) + unknown


def _places(workspace: Workspace, study: Snapshot) -> Any:
    if not (study.simulated and study.screened):
        return widgets.blank("Only simulated cameras have a place on a frame.")
    first = study.screened[0]
    layout = workspace.layout_of(study, first)
    alike = [
        trial
        for trial in study.screened
        if all(
            trial.layout.get(key) == first.layout.get(key)
            for key in (*layout.mounting, "coordinates")
        )
    ]
    pose = layout.frame.mount_from_cad() if layout.coordinates == "cad" else None
    places = insights.places(alike, pose)
    if not places:
        return widgets.blank("Too few trials of like cost to say.")
    return study_figures.places_figure(places, mount_of(layout).board())


def page(workspace: Workspace, study: Snapshot) -> list[Any]:
    title = widgets.heading(study.name, widgets.study_line(study))
    if not study.trials:
        return [title, widgets.empty("No trial has finished yet", "Watch follows the study.")]
    trials = list(study.trials.values())
    reasons = insights.unbuildable(trials)
    cards = [
        widgets.card(
            "What do pixels and cameras buy?",
            widgets.graph("by-resolution", study_figures.resolution_figure(trials, study.unit)),
            hint="The best trial at each point. A bump is more often a point that was seldom tried "
            "than a worse resolution.",
        ),
        widgets.card(
            "Where on the frame do cameras work?",
            widgets.graph("places", _places(workspace, study)),
            hint="Seen from the front; darker is better. Layouts with a camera there, against the "
            "median of those with as many cameras and pixels. Their other cameras count too.",
        ),
        widgets.card(
            "Which parameters matter?",
            widgets.graph("importance", widgets.blank("Working it out…")),
            hint="What sets the best trials apart from the others tried (PED-ANOVA), so one that the "
            "search settled early counts for little. Around and across are places on the rim.",
        ),
        widgets.card(
            "Has the search settled?",
            widgets.graph("convergence", study_figures.convergence_figure(trials, study.unit)),
            hint="If the lines still fall near the end, run again with a larger --trials.",
        ),
    ]
    pager = [
        html.Button("Previous", id={"turn": -1}),
        html.Span(id="sheet-number", className="hint"),
        html.Button("Next", id={"turn": 1}),
    ]
    why = (
        widgets.graph("reasons", study_figures.bars_figure(reasons, "Trials", ",d"), 220)
        if reasons
        else html.P("Every layout that was tried could be built.")
    )
    example = next((problem.message for trial in trials for problem in trial.problems), "")
    lower = [
        widgets.card("Every trial", html.Div(id="trials"), html.Div(pager, className="actions")),
        widgets.card("Why were layouts unbuildable?", why, hint=example and f"Such as: {example}."),
    ]
    return [
        title,
        dcc.Store("order", data={"column": 4, "descending": False, "sheet": 0}),
        html.P("These figures use screened errors, which rank layouts roughly. Explore has the "
               "confirmed ones.", className="banner"),
        html.Div(cards, className="grid"),
        html.Div(lower, className="grid lopsided"),
    ]  # fmt: skip


def register(app: Dash, workspace: Workspace) -> None:
    at = State("at", "data")

    @app.callback(Output("importance", "figure"), Input("importance", "id"), at)
    def weigh(_name: str, place: str) -> Any:
        shares = insights.importance(workspace.study(place).screened)
        if not shares:
            return widgets.blank(f"This needs {insights.MIN_IMPORTANCE_TRIALS} scored trials.")
        return study_figures.bars_figure(shares, "Share of the importance", ".0%")

    @app.callback(
        Output("order", "data"),
        Input({"sort": ALL}, "n_clicks"),
        Input({"turn": ALL}, "n_clicks"),
        State("order", "data", allow_optional=True),
        at,
        prevent_initial_call=True,
    )
    def reorder(_sort: list[int], _turn: list[int], order: dict[str, Any], place: str) -> Any:
        if len(ctx.triggered) != 1 or not ctx.triggered[0]["value"]:
            return no_update
        button: Any = ctx.triggered_id
        if "turn" in button:
            last = (len(workspace.study(place).trials) - 1) // ROWS
            return order | {"sheet": min(max(order["sheet"] + button["turn"], 0), last)}
        flipped = button["sort"] == order["column"] and not order["descending"]
        return {"column": button["sort"], "descending": flipped, "sheet": 0}

    @app.callback(
        Output("trials", "children"), Output("sheet-number", "children"), Input("order", "data"), at
    )
    def tabulate(order: dict[str, Any], place: str) -> tuple[html.Table, str]:
        study = workspace.study(place)
        trials, start = ordered(study, order["column"], order["descending"]), order["sheet"] * ROWS
        arrow = " ↓" if order["descending"] else " ↑"
        header = [
            html.Button(title + arrow * (i == order["column"]), id={"sort": i}, className="link")
            for i, (title, _, _) in enumerate(_columns(study))
        ]
        sheet = f"Page {order['sheet'] + 1:,} of {math.ceil(len(trials) / ROWS):,}"
        return trials_table(study, place, trials[start : start + ROWS], header), sheet
