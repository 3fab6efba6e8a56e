"""The commands for a built prototype: record, characterize, train and predict."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from simeye.cli import output
from simeye.cli.options import (
    Calibration,
    Conditions,
    Json,
    ModelFile,
    People,
    Population,
    Protocol,
)
from simeye.errors import InputError

commands = typer.Typer()

Cameras = Annotated[
    list[str] | None,
    Option(metavar="NAME=SOURCE", help="A camera's number in OpenCV, or a video file. Repeat it."),
]


def _sources(cameras: list[str] | None) -> dict[str, str]:
    sources: dict[str, str] = {}
    for text in cameras or ():
        name, _, source = text.partition("=")
        if not (name and source) or name in sources:
            raise InputError(f"--camera {text}: write NAME=SOURCE, as in left=0, each name once.")
        sources[name] = source
    return sources


@commands.command()
def record(
    out: Annotated[Path, Option(help="A new folder for the capture.")],
    camera: Cameras = None,
    protocol: Annotated[
        str, Option(help="lab (16 minutes), quick (one minute), 9-point or marker (no screen).")
    ] = "lab",
    targets_only: Annotated[
        bool, Option("--targets-only", help="Log the targets for another program's recording.")
    ] = False,
    screen_mm: Annotated[
        tuple[float, float] | None, Option(metavar="W H", help="The size of the screen's picture.")
    ] = None,
    distance_mm: Annotated[float | None, Option(help="From the eyes to the screen.")] = None,
    scene: Annotated[str | None, Option(help="The scene camera, for the marker sweep.")] = None,
    scene_fov_deg: Annotated[float | None, Option(help="Its horizontal field of view.")] = None,
    wearings: Annotated[int, Option(help="Of the marker sweep, with six sweeps in each.")] = 4,
    subject: Annotated[str, Option(help="The wearer's name in the capture.")] = "1",
    seed: Annotated[int, Option(help="Sets the order of the targets.")] = 0,
    browser: Annotated[bool, Option(help="Open the page, as well as printing its address.")] = True,
    json: Json = False,
) -> None:
    """Show gaze targets in a browser and record a capture."""
    from simeye.api.record import record
    from simeye.loopback import open_in_browser

    def announce(address: str) -> None:
        print(f"The recording's page is {address}", file=sys.stderr, flush=True)
        if browser:
            open_in_browser(address)

    with output.progress(f"Stopped. What was recorded is in {out}.") as show:
        result = record(
            out, cameras=_sources(camera), protocol=protocol, targets_only=targets_only,
            screen_mm=screen_mm, distance_mm=distance_mm, scene=scene, scene_fov_deg=scene_fov_deg,
            wearings=wearings, subject=subject, seed=seed, on_ready=announce,
            progress=lambda done, total: show("recording", done, total, None),
        )  # fmt: skip
    output.print_result(result, json)


@commands.command()
def characterize(
    darks: Annotated[Path, Option(help="A folder of raw frames with the lens covered.")],
    flats: Annotated[Path, Option(help="A folder of raw frames of an evenly lit surface.")],
    out: Annotated[Path, Option(help="The sensor file to write.")],
    base: Annotated[
        str | None, Option(help="A sensor file or a shipped name, for what frames cannot tell.")
    ] = None,
    lens: Annotated[str | None, Option(help="Which of the base's lenses was used.")] = None,
    json: Json = False,
) -> None:
    """Turn dark and flat frames into a sensor file."""
    from simeye.api.characterize import characterize

    result = characterize(darks, flats, out, base=base, lens=lens)
    output.print_result(result, json)


@commands.command()
def train(
    out: Annotated[Path, Option(help="The model file to write.")],
    layout: Annotated[
        str | None,
        Argument(help="The layout to simulate. On a capture it picks cameras, crops and sizes."),
    ] = None,
    capture: Annotated[Path | None, Option(help="A labelled recording.")] = None,
    model: ModelFile = None,
    calibration: Calibration = None,
    people: People = None,
    conditions: Conditions = None,
    population: Population = None,
    protocol: Protocol = None,
    onnx: Annotated[Path | None, Option(help="Also write the model to this ONNX file.")] = None,
    cropped: Annotated[bool, Option("--cropped", help="The images are already eyes.")] = False,
    subject: Annotated[str | None, Option(help="Whose frames to use.")] = None,
    all_subjects: Annotated[
        bool, Option("--all-subjects", help="Fit one model to everyone in the capture.")
    ] = False,
    resolution: Annotated[int | None, Option(help="Reduce every camera to N x N.")] = None,
    estimator: Annotated[str | None, Option(help="As for evaluate; auto by default.")] = None,
    split: Annotated[str | None, Option(help="What to hold out to measure the error.")] = None,
    seed: Annotated[int, Option(help="Sets the training and the split.")] = 0,
    workers: Annotated[int | None, Option(help="How many cores to use; all by default.")] = None,
    json: Json = False,
) -> None:
    """Save a model: of a simulated population, of a capture, or --model personalised."""
    from simeye.api.train import train

    with output.progress("Stopped.") as show:
        result = train(
            layout, capture=capture, out=out, onnx=onnx, subject=subject, all_subjects=all_subjects,
            model=model, calibration=calibration, people=people, conditions=conditions,
            population=population, protocol=protocol, resolution=resolution, estimator=estimator,
            split=split, seed=seed, workers=workers, cropped=cropped,
            progress=lambda done, total: show("training", done, total, None),
        )  # fmt: skip
    output.print_result(result, json)


@commands.command()
def predict(
    model: Annotated[Path, Argument(help="A file that `simeye train` wrote.")],
    capture: Annotated[Path | None, Option(help="A recording, with or without labels.")] = None,
    camera: Cameras = None,
    out: Annotated[Path | None, Option(help="A CSV file; standard output by default.")] = None,
    seconds: Annotated[float | None, Option(help="For live cameras; else until Ctrl-C.")] = None,
    json: Json = False,
) -> None:
    """Run a model on a recording, on videos or on live cameras."""
    from simeye.api.predict import predict

    if json and out is None:
        raise InputError("--json takes standard output, so name a file for the gaze with --out.")
    result = predict(
        model, out=out or sys.stdout, capture=capture, cameras=_sources(camera), seconds=seconds
    )
    text = output.as_json(result) if json else result.text()
    print(text, file=sys.stdout if out else sys.stderr)
