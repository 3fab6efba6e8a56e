"""The commands for a design review: stress, compare and export."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from simeye.cli import output
from simeye.cli.options import (
    Capture,
    Conditions,
    Estimator,
    Frames,
    Json,
    LayoutFile,
    Renderer,
    Resolution,
    Seed,
    Split,
    Subjects,
    Workers,
)

commands = typer.Typer()

Report = Annotated[Path | None, Option(help="A new folder for the report.")]


@commands.command()
def stress(
    layout: LayoutFile,
    out: Report = None,
    max_error: Annotated[
        float | None,
        Option(help="The limit for yields, in degrees. Exit with 1 if the design's mean is above."),
    ] = None,
    conditions: Conditions = None,
    renderer: Renderer = None,
    subjects: Subjects = None,
    frames: Frames = None,
    resolution: Resolution = None,
    estimator: Estimator = None,
    seed: Seed = 0,
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Score a layout under slippage, faults, other light and less calibration."""
    from simeye.api.stress import stress

    with output.progress("Stopped.") as show:
        result = stress(
            layout, out, max_error=max_error, conditions=conditions, renderer=renderer,
            subjects=subjects, frames=frames, resolution=resolution, estimator=estimator, seed=seed,
            workers=workers, progress=lambda done, total: show("stressing", done, total, None),
        )  # fmt: skip
    limit = f"within {result.max_error_deg:g} deg"
    table = [["", "case", "calibrated", "error", "change (95% interval)", limit, ""]]
    table += [
        [f.topic, f.name, "that way" if f.recalibrated else "before", f"{f.error.mean:.2f}",
         str(f.change), str(f.within_limit), result.flags(f)]
        for f in result.findings
    ]  # fmt: skip
    rows: list[tuple[str, object]] = [
        ("Layout", f"{result.layout} on simulation ({result.conditions})"),
        ("Designed", f"{result.error}; {result.within_limit} of wearers {limit}"),
        ("Protocol", result.protocol),
        ("Wearers", result.served_worst),
    ]
    output.print_result(result, _text(table, rows, (*result.notes, output.SIMULATED), out), json)
    if max_error is not None and not result.error.mean <= max_error:
        raise typer.Exit(1)


@commands.command()
def compare(
    layouts: Annotated[list[str], Argument(help="Two or more layout files or shipped names.")],
    out: Report = None,
    capture: Capture = None,
    conditions: Conditions = None,
    renderer: Renderer = None,
    subjects: Subjects = None,
    frames: Frames = None,
    resolution: Resolution = None,
    estimator: Estimator = None,
    split: Split = None,
    seed: Seed = 0,
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Set layouts side by side on the same wearers, with paired intervals."""
    from simeye.api.compare import compare

    with output.progress("Stopped.") as show:
        result = compare(
            layouts, out, capture=capture, conditions=conditions, renderer=renderer,
            subjects=subjects, frames=frames, resolution=resolution, estimator=estimator,
            split=split, seed=seed, workers=workers,
            progress=lambda done, total: show("comparing", done, total, None),
        )  # fmt: skip
    table = [["layout", "cameras", "pixels", "error", ""]]
    table += [
        [e.layout, str(e.cameras), str(e.pixels), str(e.error), e.flags] for e in result.layouts
    ]
    rows: list[tuple[str, object]] = [
        ("Paired", f"{p.layout} less {p.against}: {p.difference}; {result.verdict(p)}")
        for p in result.pairs
    ]
    rows += [("Source", result.source), ("Protocol", result.layouts[0].protocol)]
    notes = result.notes + (output.SIMULATED,) * (capture is None)
    output.print_result(result, _text(table, rows, notes, out), json)


@commands.command()
def export(
    layout: LayoutFile,
    out: Annotated[Path, Option(help="A new folder for the files.")],
    json: Json = False,
) -> None:
    """Write poses, meshes and a parts list for the mechanical engineer."""
    from simeye.api.export import export

    result = export(layout, out)
    rows: list[tuple[str, object]] = [
        *(("Problem", problem) for problem in result.problems),
        ("Wrote", f"{', '.join(result.files)} in {out}"),
        ("Coordinates", f"{result.coordinates}, in {result.unit}"),
        *(("Note", note) for note in result.notes),
    ]
    output.print_result(result, output.aligned(rows), json)


def _text(
    table: list[list[str]], rows: list[tuple[str, object]], notes: tuple[str, ...], out: Path | None
) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    rows = rows + [("Note", note) for note in notes]
    return "\n".join(
        [*lines, "", output.aligned(rows + ([("Report", out / "report.html")] if out else []))]
    )
