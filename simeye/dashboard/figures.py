"""Plotly figures of a study and of a layout."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import plotly.graph_objects as go
import trimesh

from simeye.arrays import Array, singles
from simeye.dashboard import style
from simeye.design import geometry
from simeye.design.rig import PlacedCamera, Rig
from simeye.eye.wearers import NOMINAL
from simeye.mounts import mount_of
from simeye.mounts.base import Mount, Problem
from simeye.render.portrait import wearer_meshes
from simeye.results.records import Design, Trial

MAX_SHOWN_TRIANGLES = 40_000
LONGEST_CONE_MM = 60.0
TALLEST_SCENE = 0.8  # height over width; a taller mount is drawn smaller, to stay in view
ALL_DOTS_UP_TO, DOT_CELLS = 800, 50
STATISTICS = {"mean": "Mean", "median": "Median", "p95": "95th percentile"}


def front_figure(
    front: Sequence[Design],
    trials: Sequence[Trial] = (),
    cost: str = "pixels",
    statistic: str = "mean",
) -> go.Figure:
    """Confirmed errors, with intervals if they are means, over the screened ones as faint dots."""
    dots = [
        (getattr(trial.cost, cost), getattr(trial.screened, statistic), trial)
        for trial in trials
        if trial.screened and getattr(trial.cost, cost) is not None
    ]
    errors = [*(design.error for design in front), *(t.screened for *_, t in dots if t.screened)]
    unit = errors[0].unit if errors else "deg"
    shown = [dots[index] for index in distinct_dots(np.array([dot[:2] for dot in dots]))]
    figure = style.axes(style.COST_TITLES[cost], f"{STATISTICS[statistic]} gaze error ({unit})")
    figure.add_scatter(
        x=[x for x, _, _ in shown],
        y=[y for _, y, _ in shown],
        customdata=[[trial.number, trial.cost.cameras] for *_, trial in shown],
        mode="markers",
        marker={"color": style.FAINT, "size": 5, "opacity": 0.55},
        name="screened only (rough)" + ", thinned" * (len(shown) < len(dots)),
        hovertemplate="trial %{customdata[0]}, %{customdata[1]} cameras<br>screened: %{y:.2f}<extra></extra>",
        showlegend=True,
        legend="legend2",
    )
    # A design repeats only some of its trial's costs.
    spent = {trial.number: x for x, _, trial in dots} | {
        design.number: getattr(design, cost) for design in front if hasattr(design, cost)
    }
    costed = [design for design in front if spent.get(design.number) is not None]
    for count in sorted({design.cameras for design in costed}):
        designs = sorted((d for d in costed if d.cameras == count), key=lambda d: spent[d.number])
        figure.add_scatter(
            x=[spent[design.number] for design in designs],
            y=[getattr(design.error, statistic) for design in designs],
            error_y=style.bars([d.error for d in designs]) if statistic == "mean" else None,
            customdata=[[design.number] for design in designs],
            mode="markers+lines",
            line={"width": 1, "dash": "dot"},
            marker=style.marker(count - 1, 11),
            name=style.counted(count, "camera"),
            hovertemplate="trial %{customdata[0]}<br>confirmed: %{y:.2f}<extra></extra>",
        )
    return figure.update_layout(
        legend={"title": {"text": "Confirmed:", "font": {"size": 12}}, "x": 0},
        legend2={"x": 0, "y": 1, "yref": "container", "yanchor": "top", "font": {"size": 12}},
        margin_t=60,
        xaxis=style.log_axis([x for x in spent.values() if x is not None]),
        yaxis=style.log_axis([getattr(error, statistic) for error in errors]),
    )


def distinct_dots(points: Array) -> Array:
    """Indices of the points (n, 2) to draw on logarithmic axes: of many, the lowest in each cell."""
    if len(points) <= ALL_DOTS_UP_TO:
        return np.arange(len(points))
    logs = np.log(np.maximum(points, 1e-9))
    cells = ((logs - logs.min(axis=0)) / (np.ptp(logs, axis=0) + 1e-9) * DOT_CELLS).astype(int)
    lowest_first = np.argsort(points[:, 1], kind="stable")
    firsts = np.unique(cells[lowest_first] @ [DOT_CELLS, 1], return_index=True)[1]
    return np.sort(lowest_first[firsts])


def at_fault(rig: Rig, problems: Sequence[Problem]) -> list[bool]:
    """For each of the rig's parts, whether any of the problems names it."""
    kinds = ["camera"] * len(rig.cameras) + ["light"] * len(rig.lights)
    return [
        any(f"{kind} '{part.name}'" in problem.message for problem in problems)
        for kind, part in zip(kinds, rig.parts, strict=True)
    ]


def marked_figure(rig: Rig, problems: Sequence[Problem]) -> go.Figure:
    """One rig, with a ring around each part that breaks a constraint."""
    figure = layouts_figure([rig]).update_layout(uirevision="kept")
    for part, fault in zip(rig.parts, at_fault(rig, problems), strict=True):
        if fault:
            x, y, z = part.position_mm[:, None].tolist()
            why = [style.text(p.message) for p in problems if f"'{part.name}'" in p.message]
            figure.add_scatter3d(
                x=x, y=y, z=z, mode="markers", hovertext=["<br>".join(why)], hoverinfo="text",
                marker={"color": style.FAULT, "size": 16, "symbol": "circle-open"}, name="fault",
            )  # fmt: skip
    return figure


@cache
def _face() -> tuple[go.Mesh3d, ...]:
    surfaces = []
    for name, solid in wearer_meshes(NOMINAL, 1).items():
        if not name.endswith("lashes"):
            painted = solid.visual.kind == "texture"
            colours = solid.visual.to_color().vertex_colors[:, :3].tolist() if painted else None
            surfaces.append(
                _surface(solid, vertexcolor=colours, color=None if painted else "#b5736f")
            )
    return tuple(surfaces)


def layouts_figure(rigs: Sequence[Rig]) -> go.Figure:
    """The first rig on its mount; the others' traces are hidden, each `meta` a list of owners."""
    staging = mount_of(rigs[0].layout).staging()
    figure = go.Figure(_face() if staging.shows_face else (), style.LAYOUT)
    mounts: dict[Mount, list[int]] = {}
    for index, rig in enumerate(rigs):
        mounts.setdefault(mount_of(rig.layout), []).append(index)
        figure.add_traces([t.update(meta=[index], visible=index == 0) for t in _rig_traces(rig)])
    for mount, owners in mounts.items():
        for solid in mount.staging().solids:
            colour = f"rgb{solid.rgb}" if solid.rgb else style.FRAME
            look = {"color": colour, "opacity": 0.55, "meta": owners, "visible": 0 in owners}
            figure.add_trace(_surface(_light_enough(solid.mesh), **look))
    sides = np.ptp(staging.bounds_mm, axis=1)
    fitted = sides / max(sides[0], sides[1] / TALLEST_SCENE)
    return figure.update_layout(
        scene={
            **{
                f"{axis}axis": {"visible": False, "range": bounds}
                for axis, bounds in zip("xyz", staging.bounds_mm, strict=True)
            },
            "aspectmode": "manual",
            "aspectratio": dict(zip("xyz", (1.7 * fitted).tolist(), strict=True)),
            "dragmode": "orbit",
            "camera": {
                "up": {"x": 0, "y": 1, "z": 0},
                "eye": {"x": 0.5, "y": 0.02, "z": 1.3 if staging.shows_face else 1.7},
                "center": {"x": 0.06, "y": 0, "z": 0},
            },
        },
        showlegend=False,
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
    )


def _surface(solid: trimesh.Trimesh, **look: object) -> go.Mesh3d:
    x, y, z = singles(solid.vertices).T
    i, j, k = solid.faces.astype(np.int32).T
    lighting = {"ambient": 0.72, "diffuse": 0.45, "specular": 0.05, "fresnel": 0.0}
    return go.Mesh3d(x=x, y=y, z=z, i=i, j=j, k=k, hoverinfo="skip", lighting=lighting, **look)


def _light_enough(solid: trimesh.Trimesh) -> trimesh.Trimesh:
    """Vertices merged on an ever coarser grid, until a browser can draw it."""
    shown, cell_mm = solid, 0.25
    while len(shown.faces) > MAX_SHOWN_TRIANGLES:
        shown = trimesh.Trimesh(
            np.round(solid.vertices / cell_mm) * cell_mm, solid.faces, validate=True
        )
        cell_mm *= 1.5
    return shown


def view_cone(rig: Rig, camera: PlacedCamera) -> Array:
    """The camera's position, then the corners of its view where they reach the eye, if that is near."""
    width, height = camera.intrinsics.size_px
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]]) - 0.5
    eye = rig.layout.carrier.eye_for(camera.position_mm)
    reach = min(0.85 * float(np.linalg.norm(eye - camera.position_mm)), LONGEST_CONE_MM)
    points = np.vstack([np.zeros(3), camera.intrinsics.unproject(corners) * reach])
    return geometry.transformed(camera.mount_from_camera, points)


def _rig_traces(rig: Rig) -> list[go.Scatter3d]:
    traces = []
    for index, camera in enumerate(rig.cameras):
        colour, name = style.colour(index), style.text(camera.name)
        x, y, z = view_cone(rig, camera)[[0, 1, 2, 0, 3, 2, 3, 4, 0, 4, 1]].T.tolist()
        traces.append(
            go.Scatter3d(
                x=x, y=y, z=z, mode="lines", line={"color": colour, "width": 3}, hoverinfo="skip"
            )
        )
        traces.append(
            go.Scatter3d(
                x=x[:1],
                y=y[:1],
                z=z[:1],
                mode="markers",
                marker={"color": colour, "size": 7},
                hovertext=[name],
                hoverinfo="text",
            )
        )
    if rig.lights:
        x, y, z = np.array([light.position_mm for light in rig.lights]).T.tolist()
        names = [style.text(light.name) for light in rig.lights]
        marker = {"color": "#F0E442", "size": 3, "symbol": "diamond"}
        traces.append(
            go.Scatter3d(
                x=x, y=y, z=z, mode="markers", marker=marker, hovertext=names, hoverinfo="text"
            )
        )
    return traces
