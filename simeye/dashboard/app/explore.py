"""Explore: the front within a budget, one design of it at a time, and pinned ones side by side."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go
from dash import ALL, Dash, Input, Output, Patch, State, ctx, dcc, html, no_update

from simeye.dashboard import figures, front_table, study_figures, style
from simeye.dashboard.app import detail, widgets
from simeye.dashboard.app.workspace import Workspace
from simeye.design.cost import Cost
from simeye.results.reader import Snapshot
from simeye.results.records import Design, Trial

BUDGETS = {"cameras": "Max cameras", "pixels": "Max pixels", "power_mw": "Max power (mW)"}
AXES = {
    "pixels": "Pixels",
    "cameras": "Cameras",
    "power_mw": "Power",
    "data_rate_kbit_s": "Data rate",
    "price": "Price",
    "own": "Own cost",
}
Limits = Sequence[float | None]


def within(spent: Cost, limits: Limits) -> bool:
    """A cost that is not known is not within any budget for it."""
    costs = (getattr(spent, name) for name in BUDGETS)
    return all(
        limit is None or (cost is not None and cost <= limit)
        for cost, limit in zip(costs, limits, strict=True)
    )


def page(study: Snapshot, query: dict[str, str]) -> list[Any]:
    title = widgets.heading(study.name, widgets.study_line(study))
    if not study.screened:
        why = "Understand says why none could be built." if study.summary else "Watch follows it."
        return [title, widgets.empty("No layout has been scored", why)]
    known = {
        name: label
        for name, label in AXES.items()
        if any(getattr(trial.cost, name) is not None for trial in study.screened)
    }
    objectives = study.study.get("search", {}).get("objectives", ())
    axis = next((name for name in objectives if name != "cameras" and name in known), "pixels")
    by = study.screened[0].by
    statistic = by if by in figures.STATISTICS else "mean"
    menu: dict[str, Any] = {"clearable": False, "searchable": False}
    controls = [
        widgets.field("Cost", dcc.Dropdown(known, axis, id="cost", **menu)),
        widgets.field("Error", dcc.Dropdown(figures.STATISTICS, statistic, id="statistic", **menu)),
        *(
            widgets.field(label, _budget_input(name, name in known))
            for name, label in BUDGETS.items()
        ),
    ]
    front = widgets.card(
        "The front",
        html.Div(controls, className="controls"),
        widgets.graph("front", height_px=380),
        widgets.note("", id="in-budget"),
        html.Div(id="designs"),
    )
    asked = query.get("trial", "")
    first = int(asked) if asked.isdecimal() and int(asked) in study.trials else _best(study)
    return [
        title,
        widgets.warnings(study.summary.warnings if study.summary else ()),
        dcc.Store("selected", data=first),
        dcc.Store("pins", data=[]),
        html.Div(
            [html.Div([front, html.Div(id="pinned")]), detail.panel(study)], className="split"
        ),
    ]


def _budget_input(name: str, known: bool) -> dcc.Input:
    hint = "any" if known else "unknown"
    return dcc.Input(id=f"max-{name}", type="number", placeholder=hint, disabled=not known)


def _best(study: Snapshot) -> int:
    errors = {design.number: design.error.mean for design in study.front} or {
        trial.number: trial.screened.mean for trial in study.screened if trial.screened
    }
    return min(errors, key=errors.__getitem__)


def _ring(study: Snapshot, number: int, cost: str, statistic: str) -> dict[str, list[float]]:
    """Where the selected design lies on the front's axes."""
    trial = study.trials[number]
    error = next((d.error for d in study.front if d.number == number), trial.screened)
    if error is None:
        return {"x": [], "y": []}
    return {"x": [getattr(trial.cost, cost)], "y": [getattr(error, statistic)]}


def _designs_table(study: Snapshot, front: Sequence[Design], selected: int) -> html.Table:
    further = front_table.further_columns(front, study.trials[front[0].number].by)
    rows = [
        html.Tr(
            widgets.cells(
                [
                    [html.Button(f"Trial {d.number}", className="link"), d.flags and html.Mark(d.flags)],
                    d.cameras, f"{d.pixels:,}",
                    widgets.number(d.power_mw, ".1f", "unknown"),
                    *(cells[row] for cells in further.values()),
                    html.B(f"{d.error.mean:.2f}"), widgets.interval(d.error),
                ]
            ),
            id={"design": d.number},
            className="selected" * (d.number == selected),
        )
        for row, d in enumerate(front)
    ]  # fmt: skip
    header = ["Design", "Cameras", "Pixels", "Power (mW)", *further]
    return widgets.table([*header, f"Confirmed mean ({study.unit})", "95% interval"], rows)


def _pinned(study: Snapshot, trials: Sequence[Trial]) -> html.Section:
    scores = {
        f"Trial {t.number}": study.reported[t.number] for t in trials if t.number in study.reported
    }
    header = ["Design", "Cameras", "Pixels", "Power (mW)"]
    rows = [
        [
            name, trial.cost.cameras, f"{trial.cost.pixels:,}",
            widgets.number(trial.cost.power_mw, ".1f", "unknown"),
            html.Span(widgets.number(trial.screened.mean if trial.screened else None), className="rough"),
            html.B(f"{scores[name].error.mean:.2f}") if name in scores else "not confirmed",
            html.Button("Unpin", id={"unpin": trial.number}, className="link"),
        ]
        for trial in trials
        for name in [f"Trial {trial.number}"]
    ]  # fmt: skip
    return widgets.card(
        "Pinned",
        widgets.table([*header, f"Screened ({study.unit})", f"Confirmed ({study.unit})", ""], rows),
        widgets.graph("pins-plot", study_figures.wearers_figure(scores), 110 + 56 * len(scores))
        if scores
        else None,
        hint="Compare within a column: screening and confirming differ in data and estimator.",
    )


def register(app: Dash, workspace: Workspace) -> None:
    at, selected = State("at", "data"), Input("selected", "data")
    limits = [Input(f"max-{name}", "value") for name in BUDGETS]
    axes = [Input("cost", "value"), Input("statistic", "value")]

    @app.callback(
        Output("front", "figure"), Output("in-budget", "children"), selected, *axes, *limits, at
    )
    def draw_front(number: int, cost: str, statistic: str, *rest: Any) -> tuple[Any, Any]:
        *budget, place = rest
        study = workspace.study(place)
        ring = _ring(study, number, cost, statistic)
        if list(ctx.triggered_prop_ids) == ["selected.data"]:
            patch = Patch()
            patch["data"][0].update(ring)
            return patch, no_update
        trials = [trial for trial in study.screened if within(trial.cost, budget)]
        front = [
            design for design in study.front if within(study.trials[design.number].cost, budget)
        ]
        figure = figures.front_figure(front, trials, cost, statistic)
        if not trials:
            figure, ring = widgets.blank("No layout is within this budget."), {"x": [], "y": []}
        look = {"symbol": "circle-open", "size": 22, "color": style.INK, "line": {"width": 2}}
        marked = figure.to_plotly_json()
        marked["data"].insert(
            0, go.Scatter(**ring, mode="markers", marker=look, hoverinfo="skip", showlegend=False)
        )
        marked["layout"]["uirevision"] = str([cost, statistic, budget])
        intervals = (
            "Bars are 95% intervals." if statistic == "mean" else "Only means have intervals."
        )
        return marked, (
            f"{len(front)} confirmed and {len(trials):,} screened within the budget. "
            f"{intervals} Click any point."
        )

    @app.callback(Output("designs", "children"), selected, *limits, at)
    def list_designs(number: int, *rest: Any) -> html.Table | None:
        *budget, place = rest
        study = workspace.study(place)
        front = [
            design for design in study.front if within(study.trials[design.number].cost, budget)
        ]
        return _designs_table(study, front, number) if front else None

    app.clientside_callback(
        """(click) => {
            const { triggered, triggered_id: row } = dash_clientside.callback_context;
            if (triggered.length !== 1 || !triggered[0].value) return dash_clientside.no_update;
            return row.design ?? click.points[0].customdata[0];
        }""",
        Output("selected", "data"),
        Input("front", "clickData"),
        Input({"design": ALL}, "n_clicks"),
        prevent_initial_call=True,
    )

    @app.callback(
        Output("pins", "data"),
        Input("pin", "n_clicks"),
        Input({"unpin": ALL}, "n_clicks"),
        State("selected", "data"),
        State("pins", "data"),
        prevent_initial_call=True,
    )
    def pin(_pin: int, _unpin: list[int], number: int, pins: list[int]) -> Any:
        if not ctx.triggered[0]["value"]:
            return no_update
        if ctx.triggered_id == "pin":
            return list(dict.fromkeys([*pins, number]))
        return [kept for kept in pins if {"unpin": kept} != ctx.triggered_id]

    @app.callback(Output("pinned", "children"), Input("pins", "data"), at)
    def compare(pins: list[int], place: str) -> html.Section | None:
        study = workspace.study(place)
        return _pinned(study, [study.trials[number] for number in pins]) if pins else None
