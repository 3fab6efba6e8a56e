"""Results as text or JSON on standard output, and progress on standard error."""

from __future__ import annotations

import json
import logging
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simeye.api.evaluate import Evaluation
    from simeye.api.inspect import Inspection
    from simeye.api.render import Rendering
    from simeye.api.validate import Ranking
    from simeye.evaluation.intervals import Error
    from simeye.hardware.validation.outcome import Validation
    from simeye.results.records import Summary

SIMULATED = (
    "Simulated errors have not been checked against built hardware; use them to compare layouts."
)


def as_json(result: Any) -> str:
    shown = {field.name: getattr(result, field.name) for field in fields(result) if field.repr}
    leading = {"warnings": result.warnings} if hasattr(result, "warnings") else {}
    return json.dumps(leading | shown, default=asdict, indent=2)


def print_result(result: Any, text: str, as_object: bool) -> None:
    """Prints a result, led by its warnings."""
    if as_object:
        print(as_json(result))
        return
    if found := getattr(result, "warnings", ()):
        print(aligned([("Warning", warning) for warning in found]), end="\n\n")
    print(text)


@contextmanager
def progress(on_interrupt: str) -> Iterator[Callable[[str, int, int, Error | None], None]]:
    """A bar per stage on a terminal, and a line at every tenth of the way in a log."""
    from rich import progress as bars
    from rich.console import Console

    console, tasks, logged = Console(stderr=True), {}, set()
    columns = (
        bars.TextColumn("{task.description:<10}"), bars.BarColumn(), bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True), bars.TextColumn("{task.fields[best]}"),
    )  # fmt: skip
    display = bars.Progress(
        *columns, console=console, disable=not console.is_terminal, redirect_stdout=False
    )

    def show(stage: str, done: int, total: int, best: Error | None) -> None:
        if not total:
            console.print(stage, markup=False, highlight=False)
            return
        text = f"best so far {best.mean:.2f} {best.unit}" if best else ""
        if stage not in tasks:
            tasks[stage] = display.add_task(stage, total=total, best=text)
        display.update(tasks[stage], completed=done, best=text)
        mark = (stage, 10 * done // max(total, 1))
        if not console.is_terminal and mark not in logged:
            logged.add(mark)
            print(f"{stage} {done}/{total} {text}".rstrip(), file=sys.stderr)

    notices, log = logging.Handler(), logging.getLogger("simeye")
    notices.emit = lambda record: show(record.getMessage(), 0, 0, None)  # type: ignore[method-assign]
    log.addHandler(notices)
    log.setLevel(logging.INFO)
    try:
        with display:
            yield show
    except KeyboardInterrupt:
        print(on_interrupt, file=sys.stderr)
        sys.exit(130)
    finally:
        log.removeHandler(notices)


def aligned(rows: list[tuple[str, object]]) -> str:
    width = max(len(name) for name, _ in rows) + 2
    return "\n".join(
        textwrap.fill(
            str(value),
            100,
            initial_indent=name.ljust(width),
            subsequent_indent=" " * width,
            break_on_hyphens=False,
            break_long_words=False,
        )
        for name, value in rows
    )


def _power(mw: float | None) -> str:
    return "unknown" if mw is None else f"{mw:.1f} mW"


def evaluation(result: Evaluation) -> str:
    error = result.error
    rows: list[tuple[str, object]] = [
        ("Layout", f"{result.layout} on {result.source}"),
        ("Error", f"{error}; median {error.median:.2f}, 95th percentile {error.p95:.2f}"),
        ("Chance", result.chance),
        ("Protocol", result.protocol),
        ("Cameras", f"{result.cameras}, with {result.pixels} pixels in all"),
    ]
    if result.buildable is not None:
        items = ", ".join(f"{item.part} {_power(item.mw)}" for item in result.power)
        rows += [
            ("Data rate", f"{result.data_rate_kbit_s:,.0f} kbit/s from the sensors"),
            ("Power", f"{_power(result.power_mw)} ({items})"),
            ("Buildable", "yes" if result.buildable else "no"),
        ]
    rows += [("Note", note) for note in result.notes]
    return aligned(rows + [("Note", SIMULATED)] * (result.buildable is not None))


def summary(result: Summary, out: Path) -> str:
    if result.points:
        from simeye.cli.sweep_output import experiment

        return experiment(result, out, SIMULATED)
    lines = [
        f"{result.name}: {result.trials} trials on {result.source}, {result.buildable} scored."
    ]
    if not result.front:
        reasons = ", ".join(f"{kind} ({count})" for kind, count in result.unbuildable.items())
        return "\n".join(
            [*lines, f"No layout could be built: {reasons}. See {out / 'trials.csv'}."]
        )
    lines += ["", f"{'cameras':>7} {'pixels':>7} {'power':>9}  {'error':<34} layout"]
    lines += [
        f"{d.cameras:>7} {d.pixels:>7} {_power(d.power_mw):>9}  {d.error!s:<34} {out / d.layout}"
        + f" ({d.flags})" * bool(d.flags)
        for d in result.front
    ]
    if advice := result.recommendation:
        chosen = next(design for design in result.front if design.number == advice.number)
        lines += ["", textwrap.fill(str(advice), 100), f"Its layout: {out / chosen.layout}"]
    best = min(result.front, key=lambda design: design.error.mean)
    lines += [
        "",
        textwrap.fill(
            f"Errors are from data that the search never saw. For the best: {best.protocol}", 100
        ),
    ]
    lines += [f"Note: {note}" for note in result.notes]
    lines += [SIMULATED] * (best.data_rate_kbit_s is not None)
    return "\n".join([*lines, f"Report: {out / 'report.html'}"])


def validation(result: Validation) -> str:
    expected = result.predicted_range
    span = "; 95% of such captures within {:.2f} to {:.2f}".format(*expected) if expected else ""
    rows: list[tuple[str, object]] = [
        ("Layout", f"{result.layout} on {result.capture}"),
        ("Measured", result.measured),
        ("Predicted", f"{result.predicted} under {result.conditions}{span}"),
        ("Verdict", result.verdict),
        ("Protocol", result.protocol),
    ]
    if found := result.diagnosis:
        rows += [("Fault", fault.message) for fault in found.faults] or [("Faults", "none found")]
        if found.slippage_mm:
            rows.append(
                (
                    "Slippage",
                    "{}, {} and {} mm between sessions, in x, y and z".format(*found.slippage_mm),
                )
            )
        rows += [("Note", note) for note in found.notes]
    return aligned(rows + [("Note", note) for note in result.notes])


def ranking(result: Ranking) -> str:
    rows: list[tuple[str, object]] = [
        (
            f"{place}.",
            f"{v.layout} on {v.capture}: measured {v.measured}; predicted "
            f"{v.predicted.mean:.2f} (rank {rank}); {v.verdict}",
        )
        for place, (v, rank) in enumerate(
            zip(result.validations, result.predicted_ranks, strict=True), 1
        )
    ]
    agreement = "" if result.spearman is None else f"\nRank correlation: {result.spearman:.2f}"
    return aligned(rows) + agreement


def rendering(result: Rendering) -> str:
    rows: list[tuple[str, object]] = [
        ("Wrote", f"{result.frames:,} frames as {result.format} in {result.folder}")
    ]
    for name, shares in result.pupil.items():
        hidden = ", ".join(
            f"{why} {share:.1%}" for why, share in shares.items() if share and why != "seen"
        )
        rows.append(
            (
                name,
                f"pupil seen in {shares['seen']:.1%} of frames"
                + (f"; otherwise: {hidden}" if hidden else ""),
            )
        )
    return aligned([*(("Problem", problem) for problem in result.problems), *rows])


def inspection(result: Inspection) -> str:
    left_out = "".join(f"; {count:,} left out ({why})" for why, count in result.left_out.items())
    rows: list[tuple[str, object]] = [
        ("Format", result.format),
        (
            "Cameras",
            ", ".join(f"{name} ({w}x{h})" for name, (w, h) in result.resolution_px.items())
            or "none",
        ),
        (
            "Frames",
            f"{result.frames:,}, {result.labelled_frames:,} labelled in {result.unit}{left_out}",
        ),
        ("Labels", result.label_source),
        ("Subjects", result.subjects),
        ("Sessions", result.sessions),
        ("Targets", result.targets or "none repeat"),
        ("Default split", result.default_split or "none: no frame is usable"),
    ]
    for name in ("gaze_yaw_deg", "gaze_pitch_deg", "camera_azimuth_deg", "camera_elevation_deg"):
        if span := getattr(result, name):
            rows.append(
                (
                    name.removesuffix("_deg").replace("_", " ").capitalize(),
                    "{:.1f} to {:.1f} deg".format(*span),
                )
            )
    return aligned(rows + [("Problem", problem) for problem in result.problems])
