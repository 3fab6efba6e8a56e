"""Writing a capture as it is recorded. Each step is on disk before the next is taken.

Frames are appended to a bare stream of JPEGs, which has no index to lose, and a row is written
only after the frames that it names. Nothing is written before the first target or frame, so a
false start leaves the folder free.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2

from simeye import storage
from simeye.arrays import Array
from simeye.hardware.recording.cameras import Feed, moments
from simeye.hardware.recording.protocols import Step
from simeye.sources.settings import SETTINGS_FILE

JPEG_QUALITY = 95
SCENE, INATTENTIVE = "scene", "failed attention check"
Place = tuple[float, float]
Row = dict[str, Any]


def as_jpeg(frame: Array) -> Array:
    return cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]


def _append(path: Path, content: bytes) -> None:
    with path.open("ab") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _csv(rows: list[Row], with_header: bool) -> bytes:
    header = [list(rows[0])] * with_header
    return storage.csv_text(header + [list(row.values()) for row in rows]).encode()


def _gaze(step: Step, place_px: Place) -> Row:
    x, y = (round(value, 2) for value in place_px)
    return {"target": step.target, "screen_x_px": x, "screen_y_px": y}


class Log(ABC):
    def __init__(self, file: Path) -> None:
        self.file = file
        self.rows: list[Row] = []
        self.settings = ""  # the text of capture.toml, which is written with the first rows
        self._saved = 0

    @abstractmethod
    def shown(self, step: Step, start_s: float, end_s: float, place_px: Place) -> None: ...

    @abstractmethod
    def discard(self, start_s: float, end_s: float) -> None:
        """Mark all that was recorded in this interval as not to be used."""

    def _add(self, rows: list[Row], *, may_wait: bool = False) -> None:
        """Rows that `may_wait` are not worth beginning the files for."""
        self.rows += rows
        if not self._saved:
            if may_wait:
                return
            storage.write(self.file.with_name(SETTINGS_FILE), self.settings)
        _append(self.file, _csv(self.rows[self._saved :], with_header=not self._saved))
        self._saved = len(self.rows)


class TargetLog(Log):
    """`targets.csv`, to be joined by time with another program's recording."""

    _COLUMNS = ("start_s", "end_s", "event", "target", "split", "session")

    def __init__(self, folder: Path) -> None:
        super().__init__(folder / "targets.csv")

    def shown(self, step: Step, start_s: float, end_s: float, place_px: Place) -> None:
        target = _gaze(step, place_px) | {"split": step.split, "session": step.session}
        self._event(step.kind, start_s, end_s, target if step.kind == "target" else {})

    def discard(self, start_s: float, end_s: float) -> None:
        self._event("discard", start_s, end_s, {})

    def _event(self, event: str, start_s: float, end_s: float, cells: Row) -> None:
        blank = dict.fromkeys((*self._COLUMNS, "screen_x_px", "screen_y_px"), "")
        times = {"start_s": round(start_s, 4), "end_s": round(end_s, 4), "event": event}
        self._add([blank | times | cells], may_wait=event != "target")


class FrameLog(Log):
    """`labels.csv` and a video per camera: a plain capture."""

    def __init__(self, folder: Path, feeds: Mapping[str, Feed], subject: str) -> None:
        super().__init__(folder / "labels.csv")
        self._feeds, self._subject = feeds, subject

    def shown(self, step: Step, start_s: float, end_s: float, place_px: Place) -> None:
        found = list(moments(self._feeds.values(), start_s, end_s))
        if not found:
            return
        cells = {"subject": self._subject, "session": step.session, "split": step.split}
        cells |= _gaze(step, place_px) if step.kind == "target" else {}
        for index, name in enumerate(self._feeds):
            pictures = b"".join(frames[index].tobytes() for _, frames in found)
            _append(self.file.parent / f"{name}.mjpeg", pictures)
            cells[name if name == SCENE else f"camera.{name}"] = f"{name}.mjpeg"
        counters = ["frame", *[f"frame.{SCENE}"] * (SCENE in self._feeds)]
        self._add(
            [
                {"time_s": round(time_s, 5), **cells, **dict.fromkeys(counters, n), "left_out": ""}
                for n, (time_s, _) in enumerate(found, len(self.rows))
            ]
        )

    def discard(self, start_s: float, end_s: float) -> None:
        for row in self.rows:
            if start_s - 1e-5 <= row["time_s"] <= end_s + 1e-5:
                row["left_out"] = INATTENTIVE
        if self.rows:
            storage.write(self.file, _csv(self.rows, with_header=True))
