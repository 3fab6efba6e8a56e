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
from simeye.sources.streams import Stream, gather, period_s, row_times, sound_times, with_labels
from simeye.sources.target_log import LOG_FILE, TargetLog

SIZES_PX = {(250, 250), (249, 250), (250, 249), (320, 320)}  # NanEye 2D; NanEyeC and M
BORDER_PX = 2  # holds the test pixels and the dead columns; even, to keep the Bayer phase
RATES_FPS = (15.0, 66.0)  # the 2D runs at 43 to 62 with its supply voltage, and the C slower
MOSAIC_CONTRAST = 0.06  # between the four Bayer sites' means; mono frames measure under 0.02
JUDGED_FRAMES = 3  # a mosaic is judged from the first of these that can be read
_FRAME = re.compile(r"(.*?)(\d+)\)?\.(pgm|png)", re.IGNORECASE)
_VIEWER = re.compile(r"(?:raw|processed)_sen\[?(\d+)\]?.*", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?")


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
    for name, own in settings.for_cameras(list(cameras), folder).items():
        stream = _numbered(folder, cameras[name], own, problems)
        times = _timestamps(folder, name, cameras[name], stream.time_s, problems)
        if times is not None:
            stream = replace(stream, time_s=times)
            if log:
                offset = log.offset_s({name: stream}, settings, problems)
                stream = replace(stream, time_s=times + offset)
        elif log:
            stream = replace(stream, time_s=_flash_times(name, stream, log, problems))
        else:
            guessed.append(name)
        streams[own.name or name] = stream
    if guessed:
        streams = {
            name: replace(stream, time_s=np.arange(1.0, len(stream.time_s) + 1))
            for name, stream in streams.items()
        }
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


def _numbered(folder: Path, camera: _Camera, own: CameraSettings, problems: list[str]) -> Stream:
    """With frame numbers for times, so that a missing file does not shift those after it."""
    if media.is_video(camera.first.name):
        numbers = np.arange(media.video_length(camera.first))
        if not len(numbers):
            raise InputError(f"{camera.first}: not a video that can be read.")
        files, frames = [camera.first.relative_to(folder).as_posix()] * len(numbers), numbers
    else:
        numbers = np.array(sorted(camera.files))
        prefix = camera.first.parent.relative_to(folder).as_posix()
        files = [f"{prefix}/{camera.files[number].name}" for number in numbers.tolist()]
        frames = np.zeros(len(files), int)
        if missing := np.ptp(numbers) + 1 - len(numbers):
            problems.append(
                f"{missing:,} numbers are missing from the series of {camera.first.name}"
            )
    stored = own.images(folder, np.array(files, object), frames)
    images = developed(stored, own.bayer, np.arange(len(files)))
    return Stream(images, np.ones(len(files), bool), (numbers - numbers[0]).astype(float))


def _timestamps(
    folder: Path, name: str, camera: _Camera, numbers: Array, problems: list[str]
) -> Array | None:
    """In seconds, from the camera's own file of them, in any unit from seconds to nanoseconds."""
    place = camera.first.parent
    stems = [place / f"{camera.stem}_timestamps", folder / f"{name}_timestamps"]
    stems += [place / "timestamps"] if place.name == name or len(_cameras(folder)) == 1 else []
    files = (Path(f"{stem}{suffix}") for stem in stems for suffix in (".txt", ".csv", ".npy"))
    file = next(filter(Path.is_file, files), None)
    if file is None:
        return None
    if file.suffix == ".npy":
        values = media.read_numbers(file).ravel()
    else:
        lines = file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        cells = (re.split(r"[,;\s]+", line.strip())[-1] for line in lines)
        values = np.array([float(cell) for cell in cells if _NUMBER.fullmatch(cell)])
    if len(values) == numbers[-1] + 1:
        values = values[numbers.astype(int)]
    if len(values) != len(numbers):
        raise InputError(
            f"{file}: has {len(values):,} timestamps for {len(numbers):,} frames. Give one a line, "
            "or remove the file to set the times by the flashes."
        )
    step = period_s(values) or 0.02
    return sound_times(values / 1000 ** np.ceil(np.log10(step) / 3), file.name, problems)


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
