"""`report.html`: one file that needs no server and no network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from simeye.dashboard import figures, front_table, pictures, style
from simeye.dashboard.page import inline_strip, render_page
from simeye.design import cost
from simeye.design.layout import Layout
from simeye.design.rig import assemble
from simeye.design.study import Study
from simeye.evaluation import buildability
from simeye.render.camera import Setting
from simeye.results.records import Design, Summary, Trial
from simeye.sources.recording import Recording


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
    return render_page(
        "report.html",
        plots if layouts else {},
        summary.warnings,
        summary=summary,
        study=study,
        simulated=recording is None,
        further=front_table.further_columns(summary.front, study.search.error),
        cards=[
            _card(design, layout, study, recording)
            for design, layout in zip(summary.front, layouts, strict=True)
        ],
    )


def _card(
    design: Design, layout: Layout, study: Study, recording: Recording | None
) -> dict[str, Any]:
    power: tuple[cost.PowerItem, ...] = ()
    notes: tuple[str, ...] = ()
    if recording is None:
        rig = assemble(layout)
        views = pictures.simulated_views(
            rig, Setting(study.conditions, population=study.population)
        )
        power, notes = cost.cost(rig).power, buildability.notes(rig)
        facts = {
            camera.name: "At ({:.1f}, {:.1f}, {:.1f}) mm, ".format(*camera.position_mm)
            + f"{camera.intrinsics.fov_deg:.0f}° wide: {cost.readout(camera)}."
            for camera in rig.cameras
        }
    else:
        views = pictures.recorded_views(recording, layout)
        facts = {
            name: "{}x{} from the crop {}".format(*camera.resolution_px, list(camera.crop))
            + (
                " near azimuth {:g}°, elevation {:g}°.".format(*camera.viewpoint_deg)
                if camera.viewpoint_deg
                else "."
            )
            for camera in layout.cameras
            for name in camera.names
        }
    cameras = [
        {
            "name": view.name,
            "facts": facts[view.part],
            "colour": style.colour(list(facts).index(view.part)),
            "sharp": inline_strip(view.sharp),
            "true": inline_strip(view.true, "png"),
        }
        for view in views
    ]
    return {"design": design, "cameras": cameras, "power": power, "notes": notes}
