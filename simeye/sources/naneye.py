"""NanEye cameras: numbered PGM or PNG frames, or a video, from each of several free-running ones."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import NO_LABELS, Dataset
from simeye.dataset.images import Treated
from simeye.errors import InputError
from simeye.sources import media
from simeye.sources.settings import CameraSettings, Settings
from simeye.sources.side_files import is_written
from simeye.sources.streams import Stream, gather, period_s, row_times, sound_times, with_labels
from simeye.sources.target_log import LOG_FILE, TargetLog
from simeye.sources.timestamps import read_timestamps

SIZES_PX = {(250, 250), (249, 250), (250, 249), (320, 320)}  # NanEye 2D; NanEyeC and M
BORDER_PX = 2  # holds the test pixels and the dead columns; even, to keep the Bayer phase
RATES_FPS = (15.0, 66.0)  # the 2D runs at 43 to 62 with its supply voltage, and the C slower
MOSAIC_CONTRAST = 0.06  # between the four Bayer sites' means; mono frames measure under 0.02
JUDGED_FRAMES = 3  # a mosaic is judged from the first of these that can be read
_FRAME = re.compile(r"(.*?)(\d+)\)?\.(pgm|png)", re.IGNORECASE)
_VIEWER = re.compile(r"(?:raw|processed)_sen\[?(\d+)\]?.*", re.IGNORECASE)


def developed(images: Treated, bayer: bool | None, pictured: Array | None = None) -> Treated:
    """A NanEye's frames without their border, and with a Bayer mosaic turned to luminance.

    Unless `bayer` says which, that is judged from the first of the rows in `pictured`.
    """
    cut = Treated(images.source, replace(images.treatment, border_px=BORDER_PX))
    if bayer is None and pictured is not None:
        frames = cut.read(pictured[:JUDGED_FRAMES])
        first = frames[np.isnan(frames[:, 0, 0]).argmin()]
        sites = [first[row::2, column::2].mean() for row in (0, 1) for column in (0, 1)]
        bayer = np.ptp(sites) > MOSAIC_CONTRAST * np.mean(sites)
    return Treated(cut.source, replace(cut.treatment, bayer=bool(bayer)))


@dataclass(frozen=True, eq=False)
class _Camera:
    files: dict[int, Path]  # by their numbers; one alone if it is a video
    stem: str  # of its timestamp file

    @property
    def first(self) -> Path:
        return self.files[min(self.files)]


def _cameras(folder: Path) -> dict[str, _Camera]:
    """Each video, and each numbered series, in the folder or just below it."""
    cameras = {}
    for place in (folder, *sorted(path for path in folder.iterdir() if path.is_dir())):
        series: dict[str, dict[tuple[bool, bool], dict[int, Path]]] = defaultdict(dict)
        found = {}
        for file in sorted(place.glob("[!.]*")):
            if media.is_video(file.name):
                found[file.stem] = {0: file}
            elif frame := _FRAME.fullmatch(file.name):
                viewer = _VIEWER.fullmatch(frame[1])
                name = f"sen{viewer[1]}" if viewer else frame[1].strip(" _-.(")
                rawness = (frame[3].lower() == "pgm", frame[1].lower().startswith("raw"))
                series[name].setdefault(rawness, {})[int(frame[2])] = file
        found |= {name: kinds[max(kinds)] for name, kinds in series.items()}
        for stem, files in found.items():
            name = stem or "camera"
            if place != folder:
                name = place.name if len(found) == 1 else f"{place.name}-{name}"
            cameras[name] = _Camera(files, stem)
    return cameras


def is_naneye(folder: Path) -> bool:
    """By the size of its pictures, or by a target log beside pictures of any size."""
    for camera in _cameras(folder).values():
        names = np.array([str(file) for file in camera.files.values()][:3])
        images = media.FileImages(Path(), names, np.zeros(len(names), int))
        try:
            if (folder / LOG_FILE).is_file() or images.size_px in SIZES_PX:
                return True
        except InputError:
            continue
    return False


def read_naneye(folder: Path) -> Dataset:
    settings, cameras = Settings.of(folder), _cameras(folder)
    log = TargetLog.beside(folder, settings)
    problems: list[str] = []
    streams, guessed = {}, []
    chosen = settings.for_cameras(list(cameras), folder)
    for name, own in chosen.items():
        camera = cameras[name]
        if media.is_video(camera.first.name) and not media.video_length(camera.first):
            problems.append(f"{camera.first.name} cannot be read, so camera '{name}' is skipped")
            continue
        stream, timed = _stream(folder, name, camera, own, problems)
        if timed and log:
            times = log.times(stream.time_s, {name: stream}, settings, problems)
            stream = replace(stream, time_s=times)
        elif log:
            stream = replace(stream, time_s=_flash_times(name, stream, log, problems))
        elif not timed:
            guessed.append(name)
        streams[own.name or name] = stream
    for name, stream in streams.items() if guessed else ():
        # A gap in the numbers is a lost frame only where they mostly go up by one.
        if len(guessed) < len(streams) or period_s(stream.time_s) != 1:
            streams[name] = replace(stream, time_s=np.arange(len(stream.time_s), dtype=float))
    data = gather(streams, folder, "naneye", problems)
    if log:
        data = log.label(data, row_times(data), problems)
    else:
        data = with_labels(data, data.labels, NO_LABELS)
        problems.append(
            f"there are no labels: add the {LOG_FILE} of `simeye record --targets-only`"
        )
    if guessed:
        data = replace(data, time_s=None, extras={})
        if len(streams) > 1:
            problems.append(
                "without times, the cameras' frames are paired in order, and drift apart"
            )
    return replace(data, problems=tuple(problems))


def _stream(
    folder: Path, name: str, camera: _Camera, own: CameraSettings, problems: list[str]
) -> tuple[Stream, bool]:
    """And whether it has timestamps. If not, its times are frame numbers, gaps and all."""
    file = _timestamp_file(folder, name, camera)
    if media.is_video(camera.first.name):
        numbers = frames = np.arange(media.video_length(camera.first))
        files = [camera.first.relative_to(folder).as_posix()] * len(numbers)
    else:
        numbers = np.array(sorted(camera.files))
        prefix = camera.first.parent.relative_to(folder).as_posix()
        files = [f"{prefix}/{camera.files[number].name}" for number in numbers.tolist()]
        frames, numbers = np.zeros(len(files), int), numbers - numbers[0]
        if missing := numbers[-1] + 1 - len(numbers):
            problems.append(
                f"{missing:,} numbers are missing from the series of {camera.first.name}"
            )
    stored = own.images(folder, np.array(files, object), frames)
    images, present = developed(stored, own.bayer, np.arange(len(files))), np.ones(len(files), bool)
    if file is None or not is_written(file, problems):
        return Stream(images, present, numbers.astype(float)), False
    stamps = read_timestamps(file)
    if len(stamps) == numbers[-1] + 1:
        stamps = stamps[numbers]
    if len(stamps) != len(numbers):
        raise InputError(
            f"{file}: has {len(stamps):,} timestamps for {len(numbers):,} frames. Give one for each, "
            "last on its line, or remove the file to set the times by the flashes."
        )
    return Stream(images, present, sound_times(stamps, file.name, problems)), True


def _timestamp_file(folder: Path, name: str, camera: _Camera) -> Path | None:
    place = camera.first.parent
    stems = [place / f"{camera.stem}_timestamps", folder / f"{name}_timestamps"]
    stems += [place / "timestamps"] if place.name == name or len(_cameras(folder)) == 1 else []
    files = (Path(f"{stem}{suffix}") for stem in stems for suffix in (".txt", ".csv", ".npy"))
    return next(filter(Path.is_file, files), None)


def _flash_times(name: str, stream: Stream, log: TargetLog, problems: list[str]) -> Array:
    clock = log.clock(stream, stream.time_s, RATES_FPS)
    shown = len(log.intervals["flash"])
    times = clock.seconds(stream.time_s) if clock else np.full(1, np.nan)
    if clock is None or np.isnan(times).all():
        raise InputError(
            f"{log.path}: camera '{name}' has no timestamps, and its brightness does not match the "
            f"{shown} flashes here: they are too faint, frames were lost, or this is another "
            f"recording's log. Add {name}_timestamps.txt, or record again in a dimmer room."
        )
    problems.append(
        f"camera '{name}' is timed by {len(clock.ticks)} of {shown} flashes, at "
        f"{clock.rate:.2f} frames a second"
    )
    if untimed := np.isnan(times).sum():
        problems.append(
            f"{untimed:,} frames of camera '{name}' cannot be timed: they lie far outside the "
            "flashes, or between two where frames were lost"
        )
    return times
