"""Design: the server's half. The browser holds the draft, and asks what follows from it.

Dragging cannot wait for a round of callbacks, so the page is a script (dashboards/designer.js)
over a few JSON routes.
"""

import math
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import flask
from dash import Dash
from plotly.io.json import to_json_plotly

from simeye.dashboard import figures, previews, style
from simeye.dashboard.app import widgets
from simeye.dashboard.app.estimates import (
    EFFORTS,
    QUICK_UP_TO_PIXELS,
    Estimates,
    StoppedError,
    is_quick,
)
from simeye.dashboard.app.workspace import LAYOUT, NameTakenError, Workspace
from simeye.design import cost, geometry
from simeye.design.conditions import Conditions
from simeye.design.files import Record
from simeye.design.frame import Frame
from simeye.design.layout import MAX_CAMERAS, MAX_LIGHTS, Camera, Layout, Light
from simeye.design.population import Population
from simeye.design.rig import Rig, assemble, widest_fov_deg
from simeye.design.sensor import Sensor
from simeye.errors import InputError
from simeye.evaluation import buildability
from simeye.evaluation.warnings import flags, warnings
from simeye.eye.wearers import ADULTS
from simeye.mounts import mount_of
from simeye.mounts.drawing import svg_path
from simeye.render.camera import Setting

FIRST_LAYOUT = "three-around"
Json = dict[str, Any]


class Request(Record):
    layout: Json | None = None
    conditions: str | Json = "mobile"
    population: str | Json = ADULTS.name
    moment: previews.Moment = previews.Moment()
    tab: str = ""
    effort: str = "quick"
    edited: bool = False  # whether the draft has changed, which makes a running estimate useless
    replace: bool = False


def editable(layout: Layout) -> Json:
    """The layout as a table in the mount's coordinates, which are those of the drawing."""
    assemble(layout)
    table = layout.table()
    if layout.coordinates == "cad":
        pose, table["coordinates"] = layout.frame.mount_from_cad(), "mount"
        for part in (table, *table["camera"], *table.get("light", ())):
            for key in {"position_mm", "look_at_mm", "gaze_origin_mm"} & part.keys():
                part[key] = geometry.transformed(pose, part[key]).round(4).tolist()
    return table


def page(workspace: Workspace, query: dict[str, str]) -> list[Any]:
    setting = Setting(Conditions.shipped("mobile"))
    if "trial" in query:
        study = workspace.study(query.get("at", "."))
        trial = study.trials.get(int(query["trial"]) if query["trial"].isdecimal() else -1)
        if trial is None or not study.simulated:
            raise InputError(f"{study.name} has no simulated trial {query['trial']}.")
        layout = workspace.layout_of(study, trial)
        setting = workspace.setting(study)
    else:
        layout = workspace.layout(query.get("layout") or workspace.first_layout or FIRST_LAYOUT)
    board = mount_of(layout).board()
    every = [setting.conditions, *map(Conditions.shipped, Conditions.names())]
    sensors = [*(c.sensor for c in layout.cameras), *map(Sensor.shipped, Sensor.names())]
    frames = [layout.frame, *map(Frame.shipped, board.frames)] if board.frames else []
    populations = [setting.population, *map(Population.shipped, Population.names())]
    files = [entry.at for entry in workspace.entries() if entry.kind == LAYOUT]
    start = {
        "key": str([workspace.root, query.get("layout"), layout.table()]),
        "layout": editable(layout),
        "conditions": [
            {"name": c.name, "value": c.reference(), "lux": previews.typical_lux(c)}
            for c in dict.fromkeys(every)
        ],
        "sensors": [_sensor_choice(sensor) for sensor in dict.fromkeys(sensors)],
        "frames": [{"name": f.name, "value": f.reference()} for f in dict.fromkeys(frames)],
        "layouts": {name: widgets.url("design", layout=name) for name in (*files, *Layout.names())},
        "blank": {
            "camera": Camera(name="camera", fov_deg=45).table(),
            "light": Light(position_mm=(0, 0, 0)).table(),
        },
        "most": {"camera": MAX_CAMERAS, "light": MAX_LIGHTS},
        "populations": [
            {"name": p.name, "value": p.reference()} for p in dict.fromkeys(populations)
        ],
        "board": {key: value for key, value in vars(board).items() if key not in ("front", "side")},
        "colours": style.COLOURS,
        "config": style.CONFIG,
    }
    return widgets.scripted("designer", start)


def _sensor_choice(sensor: Sensor) -> Json:
    return {
        "name": sensor.name,
        "value": sensor.reference(),
        "photodiode": sensor.kind == "photodiode",
        "widest_deg": math.floor(widest_fov_deg(sensor)),
    }


class Designer:
    """Each public method answers the route of its name."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._estimates = workspace, Estimates()

    def _layout(self, asked: Request) -> Layout:
        return self._workspace.parse(asked.layout)

    def _setting(self, asked: Request) -> Setting:
        population = self._workspace.document(Population, asked.population)
        return Setting(
            self._workspace.document(Conditions, asked.conditions), population=population
        )

    def board(self, asked: Request) -> Json:
        mount = mount_of(self._layout(asked))
        drawn = {"front": mount.board().front, "side": mount.board().side}
        paths = {view: [(kind, svg_path(loops)) for kind, loops in drawn[view]] for view in drawn}
        return paths | {"seats": mount.sites().round(2).tolist()}

    def preview(self, asked: Request) -> Json:
        if asked.edited:
            self._estimates.stop(asked.tab, "quick")
        rig = assemble(self._layout(asked))
        problems = buildability.problems(rig)
        answer = {
            "parts": _parts(rig, figures.at_fault(rig, problems)),
            "problems": [widgets.sentences([problem.message]) for problem in problems],
            "notes": [widgets.sentences([note]) for note in buildability.notes(rig)],
            "cost": asdict(cost.cost(rig)),
        }
        try:
            buildability.refuse_nonsense(rig.layout)
        except InputError as error:
            return answer | {"error": str(error)}
        views = [
            vars(shot)
            | {side: previews.address(getattr(shot, side)) for side in ("sharp", "true")}
            | {"size_px": shot.true.shape[1::-1], "readout": cost.readout(shot.camera)}
            | {"camera": rig.cameras.index(shot.camera)}
            for shot in previews.previews(rig, self._setting(asked), asked.moment)
        ]
        return answer | {"views": views}

    def scene(self, asked: Request) -> Json:
        rig = assemble(self._layout(asked))
        return figures.marked_figure(rig, buildability.problems(rig)).to_plotly_json()

    def estimate(self, asked: Request) -> Json:
        if asked.effort not in EFFORTS:
            raise InputError(f"effort is one of {', '.join(EFFORTS)}.")
        layout, setting = self._layout(asked), self._setting(asked)
        if asked.effort == "quick" and not is_quick(layout, setting):
            return {"skipped": f"None above {QUICK_UP_TO_PIXELS:,} pixels, where it is not quick."}
        try:
            result = self._estimates.run(asked.tab, asked.effort, layout, setting)
        except StoppedError:
            return {"stopped": True}
        problems = [problem.message for problem in buildability.problems(assemble(layout))]
        judged = (problems, result.error.mean, result.chance.mean)
        frames = EFFORTS[asked.effort].simulator(setting).dataset(layout)
        return {
            "notes": [widgets.sentences([note]) for note in frames.problems],
            "warnings": [widgets.sentences([warning]) for warning in warnings(*judged)],
            "flags": flags(*judged),
            "score": asdict(result.error),
            "chance": result.chance.mean,
            "wearers": result.evidence.subjects,
            "protocol": str(result.evidence),
        }

    def progress(self, asked: Request) -> Json:
        return {"share": self._estimates.progress(asked.tab, asked.effort)}

    def stop(self, asked: Request) -> Json:
        self._estimates.stop(asked.tab, asked.effort)
        return {"stopped": True}

    def save(self, asked: Request) -> Json:
        layout = self._layout(asked)
        rig = buildability.refuse_nonsense(layout)
        try:
            at = self._workspace.save(layout, asked.replace)
        except NameTakenError as error:
            return {"error": str(error), "taken": True}
        return {"saved": at, "buildable": not buildability.problems(rig)}


def _parts(rig: Rig, faulty: list[bool]) -> list[Json]:
    """Every camera and light as built, with twins and the lights that come with cameras."""
    cameras = [
        {
            "kind": "camera",
            "cone": figures.view_cone(rig, c).tolist(),
            "fov_deg": c.intrinsics.fov_deg,
        }
        for c in rig.cameras
    ]
    lights = [{"kind": "light", "table": light.spec.table()} for light in rig.lights]
    return [
        own | {"name": part.name, "position_mm": part.position_mm.tolist(), "fault": fault}
        for own, part, fault in zip([*cameras, *lights], rig.parts, faulty, strict=True)
    ]


def _route(answer: Callable[[Request], Json]) -> Callable[[], flask.Response]:
    def respond() -> flask.Response:
        try:
            body = answer(Request.parse(flask.request.get_json(), "request"))
        except InputError as error:  # part of editing, and shown on the page
            body = {"error": str(error)}
        return flask.Response(to_json_plotly(body), mimetype="application/json")

    return respond


def register(app: Dash, workspace: Workspace) -> None:
    designer = Designer(workspace)
    for name in ("board", "preview", "scene", "estimate", "progress", "stop", "save"):
        view = _route(getattr(designer, name))
        app.server.add_url_rule(f"/designer/{name}", name, view, methods=["POST"])
    widgets.hand_over(app, "designer", "designer.js")
