"""Plotly figures of a study and of a layout."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
import trimesh

from simeye.arrays import Array, singles
from simeye.dashboard import style
from simeye.design import geometry, mount
from simeye.design.frame import Frame
from simeye.design.rig import PlacedCamera, Rig
from simeye.eye.wearers import NOMINAL
from simeye.render.portrait import wearer_meshes
from simeye.results.records import Design, Trial

MAX_SHOWN_TRIANGLES = 40_000


def front_figure(
    front: Sequence[Design], trials: Sequence[Trial] = (), cost: str = "pixels"
) -> go.Figure:
    """Confirmed errors with their intervals, over the screened ones as faint dots."""
    screened = [(trial, trial.screened) for trial in trials if trial.screened]
    unit = next(iter([design.error for design in front] or [error for _, error in screened]), None)
    figure = go.Figure(layout=style.LAYOUT)
    figure.add_scatter(
        x=[getattr(trial.cost, cost) for trial, _ in screened],
        y=[error.mean for _, error in screened],
        customdata=[[trial.number, trial.cost.cameras] for trial, _ in screened],
        mode="markers",
        marker={"color": "#aab1be", "size": 5, "opacity": 0.55},
        name="screened only (rough)",
        hovertemplate="trial %{customdata[0]}, %{customdata[1]} cameras<br>screened: %{y:.2f}<extra></extra>",
    )
    for count in sorted({design.cameras for design in front}):
        designs = sorted((d for d in front if d.cameras == count), key=lambda d: getattr(d, cost))
        look = (count - 1) % len(style.COLOURS)
        figure.add_scatter(
            x=[getattr(design, cost) for design in designs],
            y=[design.error.mean for design in designs],
            error_y=style.bars([design.error for design in designs]),
            customdata=[[design.number] for design in designs],
            mode="markers+lines",
            line={"width": 1, "dash": "dot"},
            marker={"color": style.COLOURS[look], "symbol": style.SYMBOLS[look], "size": 11},
            name=f"{count} camera{'s' * (count > 1)}, confirmed",
            hovertemplate="trial %{customdata[0]}<br>confirmed: %{y:.2f}<extra></extra>",
        )
    axis = {"type": "log", "dtick": "D2", "gridcolor": style.GRID, "minorloglabels": "complete"}
    return figure.update_layout(
        xaxis=axis | {"title": style.COST_TITLES[cost]},
        yaxis=axis | {"title": f"Mean gaze error ({unit.unit if unit else 'deg'})", "dtick": "D1"},
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        margin={"l": 64, "r": 16, "t": 36, "b": 52},
    )


def layouts_figure(rigs: Sequence[Rig]) -> go.Figure:
    """The nominal face with the first rig; the others' traces are hidden, each `meta` a list of owners."""
    if rigs[0].layout.tablet:
        return _tablets_figure(rigs)
    figure = go.Figure(layout=style.LAYOUT)
    for name, solid in wearer_meshes(NOMINAL, 1).items():
        if not name.endswith("lashes"):
            painted = solid.visual.kind == "texture"
            colours = solid.visual.to_color().vertex_colors[:, :3].tolist() if painted else None
            figure.add_trace(
                _surface(solid, vertexcolor=colours, color=None if painted else "#b5736f")
            )
    frames: dict[Frame, list[int]] = {}
    for index, rig in enumerate(rigs):
        frames.setdefault(rig.frame, []).append(index)
        figure.add_traces(
            [trace.update(meta=[index], visible=index == 0) for trace in _rig_traces(rig)]
        )
    for frame, owners in frames.items():
        figure.add_trace(
            _surface(
                _light_enough(mount.solid(frame)),
                color=style.FRAME,
                opacity=0.55,
                meta=owners,
                visible=0 in owners,
            )
        )
    hidden = {"visible": False}
    return figure.update_layout(
        scene={
            "xaxis": hidden | {"range": [-85, 85]},
            "yaxis": hidden | {"range": [-60, 55]},
            "zaxis": hidden | {"range": [-45, 70]},
            "aspectmode": "manual",
            "aspectratio": {"x": 1.7, "y": 1.15, "z": 1.15},
            "dragmode": "orbit",
            "camera": {
                "up": {"x": 0, "y": 1, "z": 0},
                "eye": {"x": 0.5, "y": 0.02, "z": 1.3},
                "center": {"x": 0.06, "y": 0, "z": 0},
            },
        },
        showlegend=False,
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
    )


def _tablets_figure(rigs: Sequence[Rig]) -> go.Figure:
    figure = go.Figure(layout=style.LAYOUT)
    for index, rig in enumerate(rigs):
        assert rig.layout.tablet is not None
        screen = np.array(rig.layout.tablet.screen_mm)
        body = trimesh.creation.box(
            (*(screen + 2 * rig.layout.tablet.bezel_mm), 7)
        ).apply_translation([0, 0, -4.5])
        slabs = [
            _surface(body, color=style.FRAME),
            _surface(trimesh.creation.box((*screen, 1)), color=style.COLOURS[5]),
        ]
        figure.add_traces(
            [t.update(meta=[index], visible=index == 0) for t in (*slabs, *_rig_traces(rig))]
        )
    hidden = {"visible": False}
    camera = {"up": {"x": 0, "y": 1, "z": 0}, "eye": {"x": 0.9, "y": 0.4, "z": 1.9}}
    scene = {
        "xaxis": hidden,
        "yaxis": hidden,
        "zaxis": hidden,
        "aspectmode": "data",
        "camera": camera,
    }
    return figure.update_layout(
        scene=scene, showlegend=False, margin={"l": 0, "r": 0, "t": 0, "b": 0}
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


def view_cone(camera: PlacedCamera) -> Array:
    """The camera's position, then the corners of its view where they reach the eye."""
    width, height = camera.intrinsics.size_px
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]]) - 0.5
    reach = np.linalg.norm(geometry.nominal_pupil(camera.side) - camera.position_mm) * 0.85
    points = np.vstack([np.zeros(3), camera.intrinsics.unproject(corners) * reach])
    return geometry.transformed(camera.mount_from_camera, points)


def _rig_traces(rig: Rig) -> list[go.Scatter3d]:
    traces = []
    for index, camera in enumerate(rig.cameras):
        colour, name = style.COLOURS[index % len(style.COLOURS)], style.text(camera.name)
        x, y, z = view_cone(camera)[[0, 1, 2, 0, 3, 2, 3, 4, 0, 4, 1]].T.tolist()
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
