"""`report.html`: one file that needs no server and no network."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from simeye.arrays import Array
from simeye.dashboard import figures, pictures, style
from simeye.design import cost
from simeye.design.layout import Layout
from simeye.design.rig import assemble
from simeye.design.study import Study
from simeye.evaluation import buildability
from simeye.package import SHIPPED
from simeye.results.records import Design, Summary, Trial
from simeye.sources.recording import Recording

TILE_PX = 128


def study_report(
    folder: Path,
    study: Study,
    summary: Summary,
    trials: Sequence[Trial],
    recording: Recording | None,
) -> str:
    layouts = [Layout.load(folder / design.layout) for design in summary.front]
    axis = next((name for name in study.search.objectives if name != "cameras"), "pixels")
    plots = {"front": figures.front_figure(summary.front, trials, axis)}
    if recording is None and layouts:
        plots["scene"] = figures.layouts_figure([assemble(layout) for layout in layouts])
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(SHIPPED / "dashboards"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    return templates.get_template("report.html").render(
        summary=summary,
        study=study,
        simulated=recording is None,
        cards=[
            _card(design, layout, study, recording)
            for design, layout in zip(summary.front, layouts, strict=True)
        ],
        plots=to_json_plotly(
            {
                "figures": {name: plot.to_plotly_json() for name, plot in plots.items()},
                "config": style.CONFIG,
            }
        ),
        plotly=get_plotlyjs(),
    )


def _card(
    design: Design, layout: Layout, study: Study, recording: Recording | None
) -> dict[str, Any]:
    power: tuple[cost.PowerItem, ...] = ()
    notes: tuple[str, ...] = ()
    if recording is None:
        rig = assemble(layout)
        views = pictures.simulated_views(rig, study.conditions)
        power, notes = cost.cost(rig).power, buildability.notes(rig)
        facts = [
            "At ({:.1f}, {:.1f}, {:.1f}) mm, ".format(*camera.position_mm)
            + f"{camera.intrinsics.fov_deg:.0f}° wide: {cost.readout(camera)}."
            for camera in rig.cameras
        ]
    else:
        views = pictures.recorded_views(recording, layout)
        facts = [
            "{}x{} from the crop {}".format(*camera.resolution_px, list(camera.crop))
            + (
                " near azimuth {:g}°, elevation {:g}°.".format(*camera.viewpoint_deg)
                if camera.viewpoint_deg
                else "."
            )
            for camera in layout.cameras
            for _ in camera.names
        ]
    cameras = [
        {
            "name": view.name,
            "facts": fact,
            "colour": style.COLOURS[index % len(style.COLOURS)],
            "sharp": _inline(pictures.strip(view.sharp, TILE_PX), "jpeg"),
            "true": _inline(pictures.strip(view.true, TILE_PX), "png"),
        }
        for index, (view, fact) in enumerate(zip(views, facts, strict=True))
    ]
    return {"design": design, "cameras": cameras, "power": power, "notes": notes}


def _inline(rgb: Array, kind: str) -> str:
    return (
        f"data:image/{kind};base64,{base64.b64encode(pictures.encoded(rgb, '.' + kind)).decode()}"
    )
