"""Each command is a few lines over the public function of the same name."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import simeye
from simeye.cli import dashboard, device, output, review
from simeye.cli.options import (
    Calibration,
    Capture,
    Conditions,
    Cropped,
    Estimator,
    Frames,
    Json,
    LayoutFile,
    ModelFile,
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

app = typer.Typer(
    help="Simulate, search and check camera layouts for eye trackers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
def new(
    kind: Annotated[str, Argument(help="study, layout, frame, sensor or population.")],
    file: Path,
    capture: Annotated[
        Path | None, Option(help="A Neon recording to take the layout from.")
    ] = None,
) -> None:
    """Write a commented starter file."""
    print(f"Wrote {simeye.new(kind, file, capture=capture)}")


@app.command()
def run(
    study: Annotated[str, Argument(help="A study file, or a shipped name such as quickstart.")],
    out: Annotated[Path, Option(help="The study's folder.")],
    trials: Annotated[int | None, Option(help="The total, counting those already run.")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    seed: Annotated[int | None, Option(help="In place of the study's seed.")] = None,
    capture: Capture = None,
    conditions: Conditions = None,
    population: Population = None,
    renderer: Renderer = None,
    estimator: Estimator = None,
    calibration: Calibration = None,
    people: People = None,
    subjects: Annotated[int | None, Option(help="Simulated wearers for screening.")] = None,
    frames: Frames = None,
    split: Split = None,
    json: Json = False,
) -> None:
    """Run, resume or extend a study."""
    with output.progress(
        "Stopped. Finished trials are saved, and the same command resumes."
    ) as show:
        summary = simeye.run(
            study, out, trials=trials, workers=workers, scheduler=scheduler, seed=seed,
            capture=capture, conditions=conditions, population=population,
            renderer=renderer, estimator=estimator,
            subjects=subjects, frames=frames, split=split, calibration=calibration, people=people,
            progress=lambda now: show(now.stage, now.done, now.total, now.best),
        )  # fmt: skip
    output.print_result(summary, json, out)


@app.command()
def evaluate(
    layout: Annotated[
        str | None, Argument(help="A layout file, or a shipped name such as one-below.")
    ] = None,
    capture: Capture = None,
    model: ModelFile = None,
    cropped: Cropped = False,
    conditions: Conditions = None,
    protocol: Protocol = None,
    population: Population = None,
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
    json: Json = False,
) -> None:
    """Score a layout in simulation, or on a recording."""
    with output.progress("Stopped.") as show:
        result = simeye.evaluate(
            layout, capture=capture, cropped=cropped, conditions=conditions, population=population,
            renderer=renderer,
            subjects=subjects, frames=frames, resolution=resolution, estimator=estimator,
            split=split, seed=seed, workers=workers, protocol=protocol,
            calibration=calibration, people=people, model=model,
            progress=lambda done, total: show("scoring", done, total, None),
        )  # fmt: skip
    output.print_result(result, json)


@app.command()
def render(
    layout: LayoutFile,
    out: Annotated[Path, Option(help="A new folder for the data set.")],
    format: Annotated[
        str, Option(help="shards, or plain for labels.csv with PNG images.")
    ] = "shards",
    conditions: Conditions = None,
    population: Population = None,
    renderer: Renderer = None,
    subjects: Subjects = None,
    frames: Frames = None,
    resolution: Resolution = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Write a labelled data set and a contact sheet."""
    with output.progress("Stopped. The same command finishes the data set.") as show:
        result = simeye.render_dataset(
            layout, out, format=format, conditions=conditions, population=population,
            renderer=renderer,
            subjects=subjects, frames=frames, resolution=resolution, seed=seed, workers=workers,
            scheduler=scheduler, progress=lambda done, total: show("rendering", done, total, None),
        )  # fmt: skip
    output.print_result(result, json)


@app.command()
def inspect(path: Path, json: Json = False) -> None:
    """Say what a capture or an import holds."""
    output.print_result(simeye.inspect(path), json)


@app.command()
def draw(
    layout: LayoutFile,
    out: Annotated[
        Path, Option(help="A .png of the layout and its wearer, or a .glb of the wearer.")
    ],
    wearer: Annotated[
        int | None, Option(help="A wearer's number, from 1; the nominal one by default.")
    ] = None,
    population: Population = None,
    seed: Seed = 0,
) -> None:
    """Draw a layout with its wearer, or export the wearer."""
    print(f"Wrote {simeye.draw(layout, out, wearer=wearer, population=population, seed=seed)}")


@app.command()
def validate(
    layout: LayoutFile,
    capture: Annotated[Path, Argument(help="A recording made with the built layout.")],
    out: Annotated[Path, Option(help="A new folder for the report.")],
    max_error: Annotated[
        float | None, Option(help="Exit with 1 if a measured error is above this.")
    ] = None,
    more_layouts: Annotated[
        list[str] | None, Option("--layout", help="Another layout to rank; may be repeated.")
    ] = None,
    more_captures: Annotated[
        list[Path] | None, Option("--capture", help="Another capture to rank; may be repeated.")
    ] = None,
    cropped: Cropped = False,
    conditions: Annotated[
        str | None, Option(help="By default lab for fixed targets, and otherwise mobile.")
    ] = None,
    population: Population = None,
    renderer: Renderer = None,
    subjects: Subjects = None,
    frames: Annotated[
        int | None, Option(help="At most this many of each person; 2000 by default.")
    ] = None,
    resolution: Resolution = None,
    estimator: Estimator = None,
    calibration: Calibration = None,
    people: People = None,
    split: Split = None,
    seed: Seed = 0,
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Set a prototype's measured error beside the predicted one, and look for faults."""
    with output.progress("Stopped.") as show:
        options: dict[str, Any] = {
            "conditions": conditions, "population": population,
            "renderer": renderer, "subjects": subjects, "frames": frames,
            "resolution": resolution, "estimator": estimator, "split": split, "seed": seed,
            "workers": workers, "cropped": cropped, "calibration": calibration, "people": people,
            "progress": lambda done, total: show("validating", done, total, None),
        }  # fmt: skip
        if more_layouts or more_captures:
            result: Any = simeye.rank(
                [layout, *(more_layouts or ())], [capture, *(more_captures or ())], out, **options
            )
            found = result.validations
        else:
            result = simeye.validate(layout, capture, out, **options)
            found = (result,)
    output.print_result(result, json, out)
    if max_error is not None and not all(one.measured.mean <= max_error for one in found):
        raise typer.Exit(1)


app.add_typer(dashboard.commands)
app.add_typer(review.commands)
app.add_typer(device.commands)
