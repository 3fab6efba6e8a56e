"""The commands for a design review: stress, compare and export."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from simeye.cli import output
from simeye.cli.options import (
    Calibration,
    Capture,
    Conditions,
    Estimator,
    Frames,
    Json,
    LayoutFile,
    People,
    Population,
    Protocol,
    Renderer,
    Resolution,
    Scheduler,
    Seed,
    Split,
    Subjects,
    Workers,
)

commands = typer.Typer()

_STOPPED = "Stopped. With --out, finished work is saved, and the same command resumes."
Report = Annotated[Path | None, Option(help="A new folder for the report.")]


@commands.command()
def stress(
    layout: LayoutFile,
    out: Report = None,
    max_error: Annotated[
        float | None,
        Option(
            help="The limit for yields, in degrees or cm. Exit with 1 if the design's mean is above."
        ),
    ] = None,
    conditions: Conditions = None,
    population: Population = None,
    protocol: Protocol = None,
    renderer: Renderer = None,
    subjects: Subjects = None,
    frames: Frames = None,
    resolution: Resolution = None,
    estimator: Estimator = None,
    calibration: Calibration = None,
    people: People = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Score a layout under slippage, faults, other light and less calibration."""
    from simeye.api.stress import stress

    with output.progress(_STOPPED) as show:
        result = stress(
            layout, out, max_error=max_error, conditions=conditions, population=population,
            protocol=protocol, scheduler=scheduler, renderer=renderer,
            calibration=calibration, people=people,
            subjects=subjects, frames=frames, resolution=resolution, estimator=estimator, seed=seed,
            workers=workers, progress=lambda done, total: show("stressing", done, total, None),
        )  # fmt: skip
    output.print_result(result, json, out)
    if max_error is not None and not result.error.mean <= max_error:
        raise typer.Exit(1)


@commands.command()
def compare(
    layouts: Annotated[list[str], Argument(help="Two or more layout files or shipped names.")],
    out: Report = None,
    capture: Capture = None,
    conditions: Conditions = None,
    population: Population = None,
    protocol: Protocol = None,
    renderer: Renderer = None,
    subjects: Subjects = None,
    frames: Frames = None,
    resolution: Resolution = None,
    estimator: Estimator = None,
    calibration: Calibration = None,
    people: People = None,
    split: Split = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Set layouts side by side on the same wearers, with paired intervals."""
    from simeye.api.compare import compare

    with output.progress(_STOPPED) as show:
        result = compare(
            layouts, out, capture=capture, conditions=conditions, population=population,
            protocol=protocol, scheduler=scheduler, renderer=renderer,
            calibration=calibration, people=people,
            subjects=subjects, frames=frames, resolution=resolution, estimator=estimator,
            split=split, seed=seed, workers=workers,
            progress=lambda done, total: show("comparing", done, total, None),
        )  # fmt: skip
    output.print_result(result, json, out)


@commands.command()
def export(
    layout: LayoutFile,
    out: Annotated[Path, Option(help="A new folder for the files.")],
    json: Json = False,
) -> None:
    """Write poses, meshes and a parts list for the mechanical engineer."""
    from simeye.api.export import export

    output.print_result(export(layout, out), json, out)
