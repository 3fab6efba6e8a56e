"""Pupil Core 1.x to 3.x, Pupil Mobile, and any recording that Pupil Player has upgraded."""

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
from simeye.sources.media import VIDEO_SUFFIXES, read_numbers
from simeye.sources.pupil import lenses, pldata
from simeye.sources.pupil.companion import read_json
from simeye.sources.pupil.labelling import EYES, Device
from simeye.sources.scene import Lens, Track
from simeye.sources.settings import CameraSettings
from simeye.sources.streams import (
    Part,
    Stream,
    nearest,
    period_s,
    row_times,
    taken,
    video_stream,
)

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
    device = _Core(folder)
    is_invisible = "Invisible" in str(device.info.get("recording_software_name"))
    eyes = {
        eye: device.video(
            eye, device.problems, own, "both" if eye == "right" and not is_invisible else "none"
        )
        for eye, own in device.settings.for_cameras(list(EYES), folder).items()
    }
    try:
        data = device.dataset("pupil-invisible" if is_invisible else "pupil-core", eyes)
        return device.finished(data.leaving_out(device.blinks(row_times(data)), BLINK))
    except (KeyError, TypeError, IndexError) as error:
        raise InputError(
            f"{folder}: its msgpack data is not laid out as Pupil's: {error!r}."
        ) from None


class _Core(Device):
    @cached_property
    def info(self) -> dict[str, Any]:
        info: dict[str, Any] = {}
        if (self.folder / _OLD_INFO).is_file():
            text = (self.folder / _OLD_INFO).read_text(encoding="utf-8", errors="replace")
            info = {row[0]: row[1] for row in csv.reader(text.splitlines()) if len(row) > 1}
        if (self.folder / _PLAYER_INFO).is_file():
            info |= read_json(self.folder / _PLAYER_INFO)
        return info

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
                    files.setdefault("video" if is_video else "times", file)
        for number in sorted(set(range(min(max(found, default=0), 1000))) - found.keys()):
            problems.append(f"part {number} of {stem} is missing")
        parts = [
            Part(files.get("video", files["stem"].with_suffix(".mp4")), _times(files.get("times")))
            for _, files in sorted(found.items())
        ]
        stream = video_stream(parts, problems, own, flip)
        return stream and Stream(stream.images, stream.present, stream.time_s + self.unix_offset_s)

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
        file = self.folder / "world.intrinsics"
        return pldata.read_map(file) if file.is_file() else {}

    def own_lens(self, size_px: tuple[int, int]) -> Lens | None:
        model = self._intrinsics.get(str(size_px), {})
        try:
            if model.get("cam_type") == "fisheye":
                matrix = np.array(model["camera_matrix"], float).reshape(3, 3)
                return lenses.Fisheye(matrix, np.array(model["dist_coefs"], float).reshape(4))
            if model.get("cam_type") == "radial":
                return lenses.radial(size_px, model["camera_matrix"], model["dist_coefs"])
        except (KeyError, ValueError):
            raise InputError(
                f"{self.folder / 'world.intrinsics'}: its lens is incomplete."
            ) from None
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

        files = pldata.files_of(self.folder, kind)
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
        if (file := self.folder / _PLAYER_REFERENCES).is_file():
            stored = [
                (item[2] + self.unix_offset_s, *item[0]) for item in pldata.read_map(file)["data"]
            ]
            choices[1] = np.reshape(stored, (-1, 3))
        recorded, found = (rows[nearest(time_s, rows[:, 0], 0.1) >= 0] for rows in choices)
        if earlier := len(choices[0]) - len(recorded):
            self.problems.append(
                f"{earlier:,} references lie outside the eye video, as those of a calibration from "
                "before the recording do, and are left out"
            )
        rows = found if len(found) > len(recorded) else recorded
        return (Track(rows[:, 0], rows[:, 1:]), rows is found) if len(rows) > 1 else None

    def estimates(self, time_s: Array) -> Array:
        rows = self._numbers(
            "gaze", 4, lambda gaze: [(gaze["timestamp"], *gaze["norm_pos"], gaze["confidence"])]
        )
        in_picture = (np.abs(rows[:, 1:3] - 0.5) <= 0.5).all(axis=1)  # the lens is unknown beyond
        rows = rows[in_picture & (rows[:, 3] >= MIN_CONFIDENCE)]
        if len(rows) and self.size_px is None:
            raise InputError(
                f"{self.folder}: the size of the scene picture is not known, so its gaze means "
                "nothing. Add world.mp4 or world.intrinsics."
            )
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


def _times(file: Path | None) -> Array | None:
    if file is None:
        return None
    return (
        np.fromfile(file, ">f8").astype(float)
        if file.suffix == ".time"
        else read_numbers(file).ravel()
    )
