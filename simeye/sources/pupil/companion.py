"""What Neon and Invisible share: the phone's streams, in parts named `NAME psN`."""

import ast
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import BLINK, Dataset
from simeye.errors import InputError
from simeye.sources.pupil.labelling import Device
from simeye.sources.settings import CameraSettings
from simeye.sources.side_files import has_content, optional
from simeye.sources.streams import (
    MATCH_PERIODS,
    Stream,
    during,
    nearest,
    period_s,
    row_times,
    taken,
)
from simeye.sources.videos import Part, video_stream

INFO_FILE, NOT_WORN = "info.json", "not worn"
SAME_FRAME_S = 0.0025  # half a frame at 200 Hz
_NO_TIMES = np.empty(0, "<i8")
_BLINK = np.dtype([("kind", "<i4"), ("start", "<i8"), ("end", "<i8")])


def is_companion(folder: Path) -> bool:
    info = folder / INFO_FILE
    has_info = info.is_file() and b"data_format_version" in info.read_bytes()
    return has_info or ((folder / "sections.csv").is_file() and any(folder.glob(f"*/{INFO_FILE}")))


def refuse(folder: Path) -> Dataset:
    """For a Neon or Invisible folder that has no eye stream."""
    what = "a Pupil Cloud export" if any(folder.glob("*.csv")) else "a Pupil recording"
    raise InputError(
        f"{folder}: {what} without eye video. Download the recording's native data, or copy its "
        "folder from the phone."
    )


def parts_of(folder: Path, name: str) -> dict[int, dict[str, Path]]:
    """A stream's files, by part in order and then by suffix."""
    pattern = re.compile(rf"{re.escape(name)} ps(\d+)(\..+)")
    parts: dict[int, dict[str, Path]] = {}
    for file in folder.iterdir():
        if named := pattern.fullmatch(file.name):
            parts.setdefault(int(named[1]), {})[named[2]] = file
    return dict(sorted(parts.items()))


def read_times(file: Path | None) -> Array:
    """Unix nanoseconds."""
    return np.fromfile(file, "<i8") if file else _NO_TIMES


def not_worn(worn_s: Array, worn: Array, time_s: Array) -> Array:
    """By the nearest sample, since the phone's own stream can be a third as fast as the cameras."""
    within_s = max(MATCH_PERIODS * period_s(worn_s), SAME_FRAME_S)
    return taken(worn.astype(float), nearest(worn_s, time_s, within_s)) == 0


@dataclass(eq=False)
class Companion(Device):
    scene_name: ClassVar[str]
    nominal_size_px: ClassVar[tuple[int, int]]

    def video(
        self, name: str, problems: list[str], own: CameraSettings | None = None
    ) -> Stream | None:
        found = parts_of(self.folder, name)
        for number in sorted(set(range(1, min(max(found, default=1), 1000))) - found.keys()):
            problems.append(f"part {number} of '{name}' is missing")
        parts = []
        for number, files in found.items():
            videos = [files[s] for s in (".mp4", ".mjpeg", ".mp4.writing") if s in files]
            video = videos[0] if videos else self.folder / f"{name} ps{number}.mp4"
            time_ns = optional(files.get(".time"), read_times, problems)
            parts.append(Part(video, None if time_ns is None else time_ns / 1e9))
        return video_stream(parts, problems, own)

    def samples(self, name: str, row: np.dtype, timed_by: str | None = None) -> tuple[Array, Array]:
        """A raw stream's times and rows. A 200 Hz version, made after recording, comes first."""
        raw, clock = (f"{stem}_200hz" for stem in (name, timed_by or name))
        pairs: list[tuple[Path | None, Path | None]]
        pairs = [(self.folder / f"{raw}.raw", self.folder / f"{clock}.time")]
        if not all(map(has_content, pairs[0])):
            clocks = parts_of(self.folder, timed_by or name)
            pairs = [
                (files.get(".raw"), clocks.get(number, {}).get(".time"))
                for number, files in parts_of(self.folder, name).items()
            ]
        times, rows = [_NO_TIMES], [np.empty(0, row)]
        for values_file, times_file in pairs:
            values = np.fromfile(values_file, row) if values_file else rows[0]
            stamps = read_times(times_file)
            if abs(len(values) - len(stamps)) > 1:
                self.problems.append(
                    f"{(values_file or times_file or self.folder).name} has {len(values):,} rows "
                    f"for {len(stamps):,} timestamps; the rest are skipped"
                )
            times.append(stamps[: len(values)])
            rows.append(values[: len(stamps)])
        return np.concatenate(times) / 1e9, np.concatenate(rows)

    def at(self, time_s: Array, name: str, columns: int) -> Array:
        """A stream of floats at each eye frame, NaN where it has no row."""
        times, rows = self.samples(name, np.dtype(("<f4", (self._columns(name) or columns,))))
        return taken(rows[:, :columns], nearest(times, time_s, SAME_FRAME_S))

    def _columns(self, name: str) -> int | None:
        """From the stream's own description of its rows, or else from the sizes of its files."""
        file = self.folder / f"{name}.dtype"
        if has_content(file):
            try:
                return np.dtype(ast.literal_eval(file.read_text(encoding="utf-8"))).itemsize // 4
            except (ValueError, TypeError, SyntaxError, RecursionError):
                raise InputError(f"{file}: damaged; it should list (name, type) pairs.") from None
        for files in parts_of(self.folder, name).values():
            sizes = [files[s].stat().st_size if s in files else 0 for s in (".raw", ".time")]
            if name == "eye_state" and sizes[1] and round(2 * sizes[0] / sizes[1]) == 20:
                return 20
        return None

    def scene_stream(self, problems: list[str]) -> Stream | None:
        has_video = any(
            ".mp4" in files for files in parts_of(self.folder, self.scene_name).values()
        )
        return self.video(self.scene_name, problems) if has_video else None

    def scene_size_px(self) -> tuple[int, int]:
        return self.nominal_size_px

    def estimates(self, time_s: Array) -> Array:
        return self.at(time_s, "gaze", 2)

    def dataset(self, format: str, eyes: dict[str, Stream | None]) -> Dataset:
        data = super().dataset(format, eyes)
        times = row_times(data)
        worn_s, worn = self.samples("worn", np.dtype("u1"), timed_by="gaze")
        data = data.leaving_out(not_worn(worn_s, worn, times), NOT_WORN)
        return data.leaving_out(during(times, *self._blinks_s), BLINK)

    @cached_property
    def _blinks_s(self) -> tuple[Array, Array]:
        files = [
            part[".raw"] for part in parts_of(self.folder, "blinks").values() if ".raw" in part
        ]
        blinks = np.concatenate([np.empty(0, _BLINK), *(np.fromfile(f, _BLINK) for f in files)])
        return blinks["start"] / 1e9, blinks["end"] / 1e9
