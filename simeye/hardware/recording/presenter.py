"""Showing a protocol in the user's browser.

The page reports each step once it has been shown, with the times of its own display frames.
"""

import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from flask import Flask, Response, request, send_from_directory

from simeye.design.files import Positive, Record
from simeye.errors import InputError
from simeye.hardware.recording.cameras import KEPT_S, now_s
from simeye.hardware.recording.capture_log import Log
from simeye.hardware.recording.protocols import Step
from simeye.package import SHIPPED

MAX_CLOCK_ERROR_S = 0.25
MAX_REQUEST_BYTES = 10_000
_POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"
Size = tuple[float, float]


class _Start(Record):
    size_px: tuple[Positive, Positive]


class _Shown(Record):
    index: int
    start_s: Positive
    end_s: Positive
    answer: Literal["L", "R"] | None = None


@dataclass(eq=False)
class Presentation:
    """Follows the page through the steps. `begin` gets the screen's pixels, and may refuse them."""

    steps: list[Step]
    log: Log
    begin: Callable[[Size], None]
    progress: Callable[[int, int], None]
    done: int = 0
    failed_checks: int = 0
    discarded_targets: int = 0
    failure: InputError | OSError | None = None
    finished: threading.Event = field(default_factory=threading.Event)
    size_px: Size | None = None
    _unchecked: list[_Shown] = field(default_factory=list)

    @property
    def uses_screen(self) -> bool:
        return any(step.kind == "target" for step in self.steps)

    def start(self, size_px: Size) -> None:
        if self.size_px is None:
            self.begin(size_px)
            self.size_px = size_px
        elif self.uses_screen and size_px != self.size_px:
            raise InputError("The screen's size has changed. Go back to the screen that was used.")

    def shown(self, event: _Shown) -> None:
        if self.size_px is None or event.index != self.done or self.finished.is_set():
            raise InputError("This page is out of step. Keep only one open, and reload it.")
        step, time_s = self.steps[event.index], now_s()
        timely = time_s - KEPT_S < event.start_s < event.end_s < time_s + MAX_CLOCK_ERROR_S
        if step.kind in ("target", "flash", "sweep"):
            if not timely:
                raise InputError("The page's clock and the recorder's disagree.")
            place = (step.place[0] * self.size_px[0], step.place[1] * self.size_px[1])
            try:
                self.log.shown(step, event.start_s, event.end_s, place)
            except (InputError, OSError) as error:
                self.failure = error
                raise InputError(f"{error} What was recorded so far is saved.") from None
            self._unchecked += [event] * (step.kind == "target")
        elif step.kind == "letter":
            self._check(event.answer == step.text)
        self.done += 1
        self.progress(self.done, len(self.steps))

    def _check(self, passed: bool) -> None:
        if not passed and self._unchecked:
            self.log.discard(self._unchecked[0].start_s, self._unchecked[-1].end_s)
            self.failed_checks += 1
            self.discarded_targets += len(self._unchecked)
        self._unchecked = []


def application(show: Presentation) -> Flask:
    """The page and what it calls. It trusts every request, so serve it by `loopback.serving`."""
    app, lock = Flask(__name__, static_folder=None), threading.Lock()
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES

    @app.get("/", defaults={"kind": "html"})
    @app.get("/record.<any(js,css):kind>")
    def page(kind: str) -> Response:
        return send_from_directory(SHIPPED / "dashboards", f"record.{kind}")

    @app.get("/clock")
    def clock() -> dict[str, Any]:
        return {"now_s": now_s()}

    @app.get("/steps")
    def steps() -> dict[str, Any]:
        return {"steps": [asdict(step) for step in show.steps]}

    @app.post("/start")
    def start() -> dict[str, Any]:
        with lock:
            show.start(_Start.parse(request.get_json(), "page").size_px)
            return {"next": show.done}

    @app.post("/shown")
    def shown() -> dict[str, Any]:
        with lock:
            show.shown(_Shown.parse(request.get_json(), "page"))
            return {"next": show.done}

    @app.errorhandler(InputError)
    def refused(error: InputError) -> dict[str, Any]:
        return {"problem": str(error)}

    @app.after_request
    def afterwards(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = _POLICY
        response.headers["Cache-Control"] = "no-store"
        if show.failure or show.done == len(show.steps):
            response.call_on_close(show.finished.set)
        return response

    return app
