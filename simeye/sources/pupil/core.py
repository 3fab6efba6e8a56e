"""Pupil Core 1.x to 3.x and Pupil Mobile, as recorded or as Pupil Player has upgraded them."""

import csv
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import BLINK, Dataset
from simeye.errors import InputError
from simeye.sources import cache
from simeye.sources.media import VIDEO_SUFFIXES
from simeye.sources.pupil import lenses, pldata
from simeye.sources.pupil.labelling import EYES, Device
from simeye.sources.scene import Lens, Track
from simeye.sources.settings import CameraSettings
from simeye.sources.side_files import optional, read_json, read_numbers
from simeye.sources.streams import (
    PAUSE_S,
    Stream,
    during,
    nearest,
    period_s,
    row_times,
    sound_times,
    taken,
)
from simeye.sources.videos import Part, video_stream

MIN_CONFIDENCE = 0.6  # Pupil's own threshold for using a pupil
MAX_BLINK_SHARE = 0.3  # more frames than this without a pupil is the detector failing, not blinks
_PLAYER_INFO, _OLD_INFO = "info.player.json", "info.csv"
_PLAYER_REFERENCES = "offline_data/reference_locations.msgpack"
_START_TIMES = (
    ("start_time_system_s", "start_time_synced_s"),
    ("Start Time (System)", "Start Time (Synced)"),
)
_STEMS = {"right": ("eye0", "ID0"), "left": ("eye1", "ID1"), "scene": ("world", "ID2")}
_SIZE = re.compile(r"(\d+)\D+(\d+)")


def is_core(folder: Path) -> bool:
    info = folder / _OLD_INFO
    return (
        (folder / _PLAYER_INFO).is_file()
        or (info.is_file() and b"Start Time" in info.read_bytes())
        or any(folder.glob("eye[01]*_timestamps.npy"))
        or any(folder.glob("eye[01]*.writing"))
    )


def read_core(folder: Path) -> Dataset:
    return Core(folder).read("pupil-core")


class Core(Device):
    def read(self, format: str) -> Dataset:
        try:
            data = self.dataset(format, self.eyes())
            return self.finished(self.with_unusable_left_out(data, row_times(data)))
        except (KeyError, TypeError, IndexError) as error:
            raise InputError(
                f"{self.folder}: its msgpack data is not laid out as Pupil's: {error!r}."
            ) from None

    def eyes(self) -> dict[str, Stream | None]:
        return {
            eye: self.video(eye, self.problems, own, "both" if eye == "right" else "none")
            for eye, own in self.settings.for_cameras(list(EYES), self.folder).items()
        }

    def with_unusable_left_out(self, data: Dataset, time_s: Array) -> Dataset:
        return data.leaving_out(self.blinks(time_s), BLINK)

    @cached_property
    def info(self) -> dict[str, Any]:
        info: dict[str, Any] = {}
        if (self.folder / _OLD_INFO).is_file():
            text = (self.folder / _OLD_INFO).read_text(encoding="utf-8", errors="replace")
            info = {row[0]: row[1] for row in csv.reader(text.splitlines()) if len(row) > 1}
        return info | (optional(self.folder / _PLAYER_INFO, read_json, self.problems) or {})

    @cached_property
    def unix_offset_s(self) -> float:
        for system, synced in _START_TIMES:
            with suppress(KeyError, TypeError, ValueError):
                return float(self.info[system]) - float(self.info[synced])
        self.problems.append(f"{_PLAYER_INFO} gives no start time, so times are Pupil's own")
        return 0.0

    def video(
        self,
        camera: str,
        problems: list[str],
        own: CameraSettings | None = None,
        flip: str = "none",
    ) -> Stream | None:
        stream = video_stream(self.parts(camera, problems), problems, own, flip)
        return stream and Stream(stream.images, stream.present, stream.time_s + self.unix_offset_s)

    def parts(self, camera: str, problems: list[str]) -> list[Part]:
        """With times on the recording's own clock."""
        stem, mobile = _STEMS[camera]
        pattern = re.compile(
            rf"((?:{stem}|Pupil Cam\d {mobile})(?:_(\d+))?)(\..+|_timestamps\.npy)"
        )
        found: dict[int, dict[str, Path]] = {}
        for file in sorted(self.folder.iterdir()):
            if named := pattern.fullmatch(file.name):
                is_video = named[3].removesuffix(".writing") in VIDEO_SUFFIXES
                if is_video or named[3] in (".time", "_timestamps.npy"):
                    files = found.setdefault(int(named[2] or 0), {"stem": self.folder / named[1]})
                    files.setdefault("video" if is_video else named[3], file)
        for number in sorted(set(range(min(max(found, default=0), 1000))) - found.keys()):
            problems.append(f"part {number} of {stem} is missing")
        parts = []
        for _, files in sorted(found.items()):
            # Player leaves the phone's file, but its own is on the clock of the other data.
            times = optional(files.get("_timestamps.npy"), read_numbers, self.problems)
            if times is None:
                times = optional(files.get(".time"), self.phone_times, self.problems)
            video = files.get("video", files["stem"].with_suffix(".mp4"))
            parts.append(Part(video, None if times is None else times.ravel()))
        return parts

    def phone_times(self, file: Path) -> Array:
        """Of a `.time` file, on the recording's own clock."""
        return np.fromfile(file, ">f8").astype(float)

    def clock_jumps(self) -> Array:
        """Pauses within a part, during which no other camera ran either."""
        parts = (part.time_s for camera in _STEMS for part in self.parts(camera, []))
        clocks = [sound_times(times, "", []) for times in parts if times is not None]
        steps = np.concatenate([np.column_stack([times[:-1], times[1:]]) for times in clocks])
        joined = np.sort(np.concatenate(clocks))
        silences = np.column_stack([joined[:-1], joined[1:]])[np.diff(joined) > PAUSE_S]
        pauses = steps[steps[:, 1] - steps[:, 0] > PAUSE_S]
        jumps = silences[during(silences.mean(axis=1), *pauses.T)]
        return jumps + np.array([period_s(clocks[0]), 0]) + self.unix_offset_s

    def scene_stream(self, problems: list[str]) -> Stream | None:
        return self.video("scene", problems)

    def scene_size_px(self) -> tuple[int, int] | None:
        """A reference is stored both in pixels and normalised, which gives the size away."""
        rows = self._recorded_references
        rows = rows[(rows[:, 3] > 0.05) & (rows[:, 4] < 0.95)]
        if len(rows):
            width, height = np.rint(rows[-1, 1:3] / [rows[-1, 3], 1 - rows[-1, 4]]).astype(int)
            return int(width), int(height)
        sizes = [size for key in self._intrinsics if (size := _SIZE.search(str(key)))]
        size = _SIZE.search(self.info.get("World Camera Resolution", ""))
        size = size or (sizes[0] if len(sizes) == 1 else None)
        return (int(size[1]), int(size[2])) if size else None

    @cached_property
    def _intrinsics(self) -> pldata.Datum:
        return optional(self.folder / "world.intrinsics", pldata.read_map, self.problems) or {}

    def own_lens(self, size_px: tuple[int, int]) -> Lens | None:
        model = self._intrinsics.get(str(size_px), {})
        try:
            if model.get("cam_type") == "fisheye":
                matrix = np.array(model["camera_matrix"], float).reshape(3, 3)
                return lenses.Fisheye(matrix, np.array(model["dist_coefs"], float).reshape(4))
            if model.get("cam_type") == "radial":
                return lenses.radial(size_px, model["camera_matrix"], model["dist_coefs"])
        except (KeyError, ValueError):
            self.problems.append("world.intrinsics is not used: its lens is incomplete")
        return None

    def _numbers(
        self, kind: str, width: int, rows_of: Callable[[pldata.Datum], list[Any]]
    ) -> Array:
        """A table drawn from a file's datums, whose first column is their Unix time."""

        def read() -> cache.Chunk:
            problems: list[str] = []
            rows = (
                r for datum in pldata.datums(self.folder, kind, problems) for r in rows_of(datum)
            )
            try:
                return np.fromiter(rows, np.dtype((float, width))), np.array(problems, str)
            except InputError as error:
                return np.empty((0, width)), np.array([str(error).rstrip(".")])
            except ValueError as error:
                raise TypeError(kind) from error

        files = pldata.files_of(self.folder, kind, self.problems)
        table, problems = cache.arrays((kind, *files, *map(cache.stamp, files)), read)
        self.problems += problems.tolist()
        return table + np.eye(width)[0] * self.unix_offset_s

    @cached_property
    def _recorded_references(self) -> Array:
        """Time, scene pixels and normalised position, of calibrations and validations."""

        def rows_of(datum: pldata.Datum) -> list[Any]:
            listed = (datum.get("calib_data") or datum).get("ref_list") or ()
            flat = (r for r in listed if "screen_pos" in r)  # a headset's are in mm instead
            return [(r["timestamp"], *r["screen_pos"][:2], *r["norm_pos"]) for r in flat]

        return self._numbers("notify", 5, rows_of)

    def references(self, time_s: Array) -> tuple[Track, bool] | None:
        """Capture's, which begin once the eyes have settled; or Player's, if they are more."""
        choices = [self._recorded_references[:, :3], np.empty((0, 3))]
        if players := optional(self.folder / _PLAYER_REFERENCES, pldata.read_map, self.problems):
            stored = [(item[2] + self.unix_offset_s, *item[0]) for item in players["data"]]
            choices[1] = np.reshape(stored, (-1, 3))
        recorded, found = (rows[nearest(time_s, rows[:, 0], 0.1) >= 0] for rows in choices)
        if earlier := len(choices[0]) - len(recorded):
            self.problems.append(
                f"{earlier:,} references lie outside the eye video, as those of a calibration from "
                "before the recording do, and are left out"
            )
        rows = found if len(found) > len(recorded) else recorded
        return (Track(rows[:, 0], rows[:, 1:]), rows is found) if len(rows) > 1 else None

    @cached_property
    def gaze(self) -> Array:
        """Time, normalised position and confidence."""
        return self._numbers(
            "gaze", 4, lambda gaze: [(gaze["timestamp"], *gaze["norm_pos"], gaze["confidence"])]
        )

    def estimates(self, time_s: Array) -> Array:
        rows = self.gaze
        in_picture = (np.abs(rows[:, 1:3] - 0.5) <= 0.5).all(axis=1)  # the lens is unknown beyond
        rows = rows[in_picture & (rows[:, 3] >= MIN_CONFIDENCE)]
        if len(rows) and self.size_px is None:
            self.problems.append(
                "the size of the scene picture is not known, so its gaze is not used. Add "
                "world.mp4 or world.intrinsics"
            )
            rows = rows[:0]
        # Pupil's normalised positions count up from the bottom left.
        pixels = (rows[:, 1:3] * [1, -1] + [0, 1]) * (self.size_px or 1)
        return taken(pixels, nearest(rows[:, 0], time_s, period_s(time_s)))

    def blinks(self, time_s: Array) -> Array:
        """Frames at which Pupil's detector ran, and was sure of neither eye's pupil."""
        rows = self._numbers("pupil", 2, lambda pupil: [(pupil["timestamp"], pupil["confidence"])])
        tried, sure = (
            nearest(times, time_s, period_s(time_s)) >= 0
            for times in (rows[:, 0], rows[rows[:, 1] >= MIN_CONFIDENCE, 0])
        )
        shut = tried & ~sure
        if shut.sum() > MAX_BLINK_SHARE * tried.sum():
            self.problems.append(
                "Pupil found too few pupils to tell blinks by, so they are left in"
            )
            return np.zeros_like(shut)
        return shut
