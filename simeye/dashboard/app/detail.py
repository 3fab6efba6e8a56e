"""One trial of a study: its error and what kind of error that is, its hardware and its views."""

from typing import Any

from dash import Dash, Input, Output, State, dcc, html

from simeye.dashboard import figures, previews, study_figures, style
from simeye.dashboard.app import widgets
from simeye.dashboard.app.workspace import Workspace
from simeye.dashboard.validation_report import error_map_figure
from simeye.design import cost
from simeye.design.rig import Rig, assemble
from simeye.evaluation.identity import model_digest
from simeye.evaluation.warnings import flags, warnings
from simeye.hardware.validation.outcome import error_map
from simeye.render.camera import Setting
from simeye.results import folder
from simeye.results.reader import Snapshot
from simeye.results.records import Trial

OUT_OF_REACH = "The recording lies outside this study. Its report.html pictures the front."
OTHER_CODE = (
    "Another version of simeye ran this study. The pictures and the designer use this one, "
    "whose errors may differ."
)
STARTING = "Rendering… The first time on a machine, the ray tracer is compiled."
UNCHECKED = "Simulated errors have not been checked against built hardware."


def panel(study: Snapshot) -> html.Section:
    hidden = not study.simulated
    older = study.simulated and study.study.get("simeye code") != model_digest()
    actions = [
        html.Button("Pin to compare", id="pin"),
        html.Button("Download layout", id="download"),
        html.Span(
            dcc.Link("Open in the designer", "", id="edit", className="button"), hidden=hidden
        ),
        dcc.Download("layout-file"),
    ]
    return html.Section(
        [
            html.Div(id="headline"),
            html.Div(actions, className="actions"),
            html.Div(widgets.graph("scene", height_px=290), hidden=hidden),
            html.Div(widgets.note(STARTING), id="views"),
            dcc.Store("viewed"),
            html.Div(id="breakdown"),
            widgets.note(OTHER_CODE, hidden=not older),
        ]
    )


def _headline(study: Snapshot, trial: Trial) -> list[Any]:
    spent, score = trial.cost, study.reported.get(trial.number)
    costs = [style.counted(spent.cameras, "camera"), style.counted(spent.pixels, "pixel")]
    if study.simulated:
        costs += [
            "power unknown" if spent.power_mw is None else f"{spent.power_mw:.1f} mW",
            f"{widgets.number(spent.data_rate_kbit_s, ',.0f')} kbit/s",
        ]
    if spent.price is not None:
        costs.append(f"price {spent.price:,.2f}")
    if spent.own is not None:
        costs.append(f"own cost {spent.own:,g}")
    error = score.error if score else trial.screened
    leading: tuple[str, ...] = ()
    if error is None:
        kind = widgets.badge("Unbuildable", "fault")
        body: Any = widgets.warnings(problem.message for problem in trial.problems)
    else:
        kind = widgets.badge(*(("Confirmed", "sure") if score else ("Screened only", "unsure")))
        chance = score.chance.mean if score else trial.chance
        leading = warnings((problem.message for problem in trial.problems), error.mean, chance)
        if leading and score:  # "Confirmed" would read as approval
            kind = widgets.badge(flags(trial.problems, error.mean, chance).capitalize(), "fault")
        spread = f"median {error.median:.2f} · 95th percentile {error.p95:.2f}"
        body = html.P(
            [
                html.B(f"{error.mean:.2f} {error.unit}", className="big" + " rough" * (not score)),
                f"95% interval {widgets.interval(error)} · {spread}" if score else "a rough figure",
            ],
            className="result",
        )
    title = html.H2([f"Trial {trial.number}", kind, html.Small(" · ".join(costs))])
    return [title, widgets.warnings(leading), body]


def _views(rig: Rig, setting: Setting) -> list[Any]:
    tiles = [
        html.Figure(
            [
                html.Img(src=previews.address(shot.sharp), alt="The camera's view"),
                html.Img(src=previews.address(shot.true), alt="Its output", className="pixels"),
                html.Figcaption(
                    [
                        html.B(
                            [
                                html.I(
                                    style={"background": style.colour(rig.cameras.index(camera))}
                                ),
                                shot.name,
                            ]
                        ),
                        " {1}x{0}".format(*shot.true.shape) + ", eye lost" * shot.lost,
                    ]
                ),
            ],
            title=f"{camera.intrinsics.fov_deg:.0f}° wide; {cost.readout(camera)}",
        )
        for shot in previews.previews(rig, setting)
        for camera in [shot.camera]
    ]
    return [
        html.H3("What each camera sees, and what it gives out"),
        html.Div(tiles, className="views"),
    ]


def _breakdown(study: Snapshot, trial: Trial) -> list[Any]:
    score = study.reported.get(trial.number)
    if score is None:
        text = (
            "Screening uses kernel ridge on the data that guided the search, so it is for ranking "
            "only, and keeps no errors by gaze or by wearer. "
            + "The designer can confirm this layout."
            * study.simulated
        )
        return [widgets.note(text)] if trial.screened else []
    plots = {
        f"Error over the {'gaze field' if study.unit == 'deg' else 'screen'}": (
            "field",
            error_map_figure(error_map(score), study.unit),
        ),
        f"Error by {'wearer' if study.simulated else score.evidence.interval_over}": (
            "wearers",
            study_figures.wearers_figure({"": score}),
        ),
    }
    return [
        html.Div(
            [
                html.Div([html.H3(title), widgets.graph(*plot, 270)])
                for title, plot in plots.items()
            ],
            className="pair",
        ),
        widgets.note(
            f"{score.evidence} Always answering the mean would give {score.chance.mean:.2f} "
            f"{study.unit}. {UNCHECKED * study.simulated}"
        ),
    ]


def register(app: Dash, workspace: Workspace) -> None:
    chosen = (Input("selected", "data"), State("at", "data"))

    def rig_of(study: Snapshot, number: int) -> Rig:
        return assemble(workspace.layout_of(study, study.trials[number]))

    @app.callback(Output("headline", "children"), Output("edit", "href"), *chosen)
    def describe(number: int, at: str) -> tuple[Any, str]:
        study = workspace.study(at)
        return _headline(study, study.trials[number]), widgets.url("design", at=at, trial=number)

    @app.callback(Output("views", "children"), Output("viewed", "data"), *chosen)
    def picture(number: int, at: str) -> tuple[Any, int]:
        study = workspace.study(at)
        if not study.simulated:
            return widgets.note(OUT_OF_REACH), number
        return _views(rig_of(study, number), workspace.setting(study)), number

    # These follow the views, so that the slower drawing never holds them up.
    @app.callback(
        Output("scene", "figure"),
        Output("breakdown", "children"),
        Input("viewed", "data"),
        chosen[1],
    )
    def draw(number: int, at: str) -> tuple[Any, Any]:
        study = workspace.study(at)
        trial, scene = study.trials[number], widgets.blank()
        if study.simulated:
            scene = figures.marked_figure(rig_of(study, number), trial.problems)
        return scene, _breakdown(study, trial)

    @app.callback(
        Output("layout-file", "data"),
        Input("download", "n_clicks"),
        State("selected", "data"),
        chosen[1],
        prevent_initial_call=True,
    )
    def download(_clicks: int, number: int, at: str) -> dict[str, str]:
        study = workspace.study(at)
        layout = folder.portable(workspace.layout_of(study, study.trials[number]))
        return {"content": layout.toml(), "filename": f"trial-{number:04d}.toml"}
