"""Results as text or JSON on standard output, and progress on standard error."""

from __future__ import annotations

import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simeye.evaluation.intervals import Error
    from simeye.printable import Printable


def as_json(result: Any) -> str:
    shown = {field.name: getattr(result, field.name) for field in fields(result) if field.repr}
    leading = {"warnings": result.warnings} if hasattr(result, "warnings") else {}
    return json.dumps(leading | shown, default=asdict, indent=2)


def print_result(result: Printable, as_object: bool, out: Path | None = None) -> None:
    """`out` is the folder that the result's files were written to."""
    print(as_json(result) if as_object else result.text(out))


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
