"""The Rice TabletGaze data set as downloaded: `SUBJECT/SUBJECT_TRIAL_POSTURE.mp4` and two .mat files.

Each dot gives five rows. Which frames they are is settled only when they are read, because
choosing them means finding the eyes in every frame of the dot's window.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

import numpy as np
from scipy.io import loadmat

from simeye.arrays import Array
from simeye.dataset.dataset import UNREADABLE, Dataset, Shows, groups_of
from simeye.dataset.images import Batch, Images
from simeye.design.files import FilePath, Record, read_toml
from simeye.errors import InputError
from simeye.eye_finding.patches import each_frame
from simeye.eye_finding.selection import best_of
from simeye.package import code_digest
from simeye.sources import cache
from simeye.sources.media import FileImages, video_clock
from simeye.sources.side_files import is_written
from simeye.sources.table import read_table, read_text

SETTINGS_FILE, DOTS_FILE, STARTS_FILE = "tabletgaze.toml", "gazePts.mat", "startTime.mat"
SUBJECTS_FILE, LEAVE_OUT_FILE, DOWNLOADED_AS = "subjects.csv", "leave-out.txt", "TabletGazeDataset"
POSTURES = ("sitting", "standing", "slouching", "lying")  # the readme's order, not the paper's
DOT_S, WINDOW_S, FRAMES_PER_DOT = 3.0, (1.5, 2.5), 5
LISTED = "listed to leave out"
_VIDEO = re.compile(r"(\d+)_(\d+)_(\d+)\.mp4", re.IGNORECASE)
_ENTRY = re.compile(r"(?:.*[/\\])?(\d+(?:_\d+_\d+)?)(?:\.mp4)?", re.IGNORECASE)


class Settings(Record):
    """Where the other files are, if not beside the subjects' folders under their usual names."""

    format: Literal[1] = 1
    gaze_points: FilePath | None = None
    start_times: FilePath | None = None
    subjects: FilePath | None = None
    leave_out: FilePath | None = None


def is_tabletgaze(path: Path) -> bool:
    return path.is_dir() and next(_videos(_root(path)), None) is not None


def read_tabletgaze(path: Path) -> Dataset:
    """Labels are in cm from the screen's top left. A session is one video."""
    root = _root(path)
    videos = dict(sorted(_videos(root), key=lambda video: video[1]))
    if not videos:
        raise InputError(f"{root}: no videos named like 1/1_1_1.mp4 (subject, trial, posture).")
    file = next(filter(Path.is_file, (path / SETTINGS_FILE, root / SETTINGS_FILE)), None)
    settings = Settings.parse(read_toml(file), file, file.parent) if file else Settings()

    def located(given: Path | None, name: str) -> Path:
        if given and not given.is_file():
            raise InputError(f"{file}: there is no file {given}.")
        return given or next(filter(Path.is_file, (root / name, path / name)), root / name)

    dots = _dots(located(settings.gaze_points, DOTS_FILE))
    starts = _starts(located(settings.start_times, STARTS_FILE), videos)
    listed, problems = _listed(located(settings.leave_out, LEAVE_OUT_FILE), videos)
    video, dot, slot = np.indices((len(videos), len(dots), FRAMES_PER_DOT)).reshape(3, -1)
    opens_s = starts[video] + DOT_S * dot + WINDOW_S[0]
    left_out = np.where(listed[video], LISTED, "").astype(object)
    for name, rows in zip(videos, groups_of(video), strict=True):
        if not listed[video[rows[0]]]:
            first, end = _window(_clock(root / name), opens_s[rows])
            left_out[rows[slot[rows] >= end - first]] = UNREADABLE
            if empty := int((end == first).sum()) // FRAMES_PER_DOT:
                problems.append(f"{name} has no frames for {empty} of its {len(dots)} dots")

    subject, trial, posture = np.array(list(videos.values())).T
    attributes = _attributes(located(settings.subjects, SUBJECTS_FILE), subject, listed, problems)
    attributes["posture"] = np.array(POSTURES)[posture - 1]
    return Dataset(
        images={"front": BestFrames(root, np.array(list(videos))[video], opens_s, slot)},
        labels=dots[dot],
        unit="cm",
        subject=subject.astype(str)[video],
        session=np.array([f"{t}_{p}" for t, p in zip(trial, posture, strict=True)])[video],
        left_out=left_out.astype(str),
        target=(dot + 1).astype(str),
        # Nominal: spread evenly over the window, from which the chosen frames come in order.
        time_s=opens_s + (slot + 0.5) / FRAMES_PER_DOT * (WINDOW_S[1] - WINDOW_S[0]),
        shows=Shows.FACE,
        attributes={name: values[video] for name, values in attributes.items()},
        format="tabletgaze",
        problems=tuple(problems),
    )


@dataclass(frozen=True, eq=False)
class BestFrames(Images):
    """Per row, one of the five darkest and sharpest frames of a window of a video."""

    folder: Path
    files: Array
    opens_s: Array
    slots: Array

    @cached_property
    def size_px(self) -> tuple[int, int]:
        return FileImages(self.folder, self.files, self.slots).size_px

    def fingerprint(self, rows: Array) -> tuple[object, ...]:
        files = FileImages(self.folder, self.files, self.slots).fingerprint(rows)
        return "best frames", code_digest("eye_finding"), self.opens_s[rows], *files

    def batches(self, rows: Array) -> Iterator[Batch]:
        for positions in groups_of(self.files[rows]):
            some, name = rows[positions], str(self.files[rows[positions[0]]])
            opens_s = np.unique(self.opens_s[self.files == name])
            chosen = chosen_frames(self.folder / name, opens_s)
            numbers = chosen[np.searchsorted(opens_s, self.opens_s[some]), self.slots[some]]
            present = np.flatnonzero(numbers >= 0)
            video = FileImages(self.folder, self.files[some], numbers)
            if len(present) and video.size_px != self.size_px:
                raise InputError(f"{self.folder / name}: its frames differ in size from the rest.")
            for places, frames in video.batches(present) if len(present) else ():
                yield positions[present[places]], frames


def chosen_frames(path: Path, opens_s: Array) -> Array:
    """Frame numbers (windows, 5), and -1 where a window has too few. Kept in the cache."""

    def choose() -> tuple[Array]:
        chosen = np.full((len(opens_s), FRAMES_PER_DOT), -1)
        first, end = _window(_clock(path), opens_s)
        numbers = np.concatenate([*map(np.arange, first, end)])
        windows = np.repeat(np.arange(len(opens_s)), end - first)
        video = FileImages(path.parent, np.full(len(numbers), path.name), numbers)
        frames = each_frame(video, np.arange(len(numbers))) if len(numbers) else ()
        for window, group in groupby(frames, lambda entry: windows[entry[0]]):
            rows, pictures = zip(*group, strict=True)
            best = numbers[list(rows)][best_of(pictures, FRAMES_PER_DOT)]
            chosen[window, : len(best)] = best
        return (chosen,)

    key = ("tabletgaze frames", code_digest("eye_finding"), cache.stamp(path), opens_s)
    return cache.arrays(key, choose)[0]


def _clock(path: Path) -> Array:
    """Seconds from the first frame. The rate varies, so frames cannot be counted instead."""
    times = video_clock(path)
    return times - times[:1].sum()


def _window(clock: Array, opens_s: Array) -> tuple[Array, Array]:
    closes_s = opens_s + WINDOW_S[1] - WINDOW_S[0]
    return np.searchsorted(clock, opens_s), np.searchsorted(clock, closes_s)


def _root(path: Path) -> Path:
    return path / DOWNLOADED_AS if (path / DOWNLOADED_AS).is_dir() else path


def _videos(root: Path) -> Iterator[tuple[str, tuple[int, ...]]]:
    for file in root.glob("[0-9]*/[0-9]*_*_*"):
        if (match := _VIDEO.fullmatch(file.name)) and match[1] == file.parent.name:
            yield f"{file.parent.name}/{file.name}", tuple(map(int, match.groups()))


def _variable(file: Path, name: str, read: Callable[[Any], Any]) -> Array:
    if not file.is_file():
        raise InputError(f"{file}: missing. Copy it here, or say where it is in {SETTINGS_FILE}.")
    try:
        return np.array(read(loadmat(file, variable_names=[name])[name]), float)
    except Exception:  # SciPy's reader raises many kinds of error on a damaged file
        raise InputError(f"{file}: not a MATLAB v5 file with the data set's '{name}'.") from None


def _dots(file: Path) -> Array:
    axes = ("Y_h_reg", "Y_v_reg")
    dots = _variable(file, "gazePts", lambda struct: [struct[k].item().ravel() for k in axes]).T
    if not (len(dots) and np.isfinite(dots).all()):
        raise InputError(f"{file}: some dot has no position.")
    return dots


def _starts(file: Path, videos: dict[str, tuple[int, ...]]) -> Array:
    table, starts = _variable(file, "startTime", np.atleast_3d), []
    for name, numbers in videos.items():
        index = np.subtract(numbers, 1)
        inside = table.ndim == 3 and index[2] < len(POSTURES)
        inside = inside and bool(((index >= 0) & (index < table.shape)).all())
        if not (inside and 0 <= table[tuple(index)] < np.inf):
            raise InputError(f"{file}: has no start time for {name}. Remove or rename that video.")
        starts.append(table[tuple(index)])
    return np.array(starts)


def _listed(file: Path, videos: dict[str, tuple[int, ...]]) -> tuple[Array, list[str]]:
    """A line names a video (19_2_4) or a whole subject (19). Text after # is a comment."""
    listed, problems, numbers = np.zeros(len(videos), bool), [], np.array(list(videos.values()))
    text = read_text(file) if file.is_file() else ""
    for line, written in enumerate(text.lstrip("\ufeff").splitlines(), 1):
        if entry := written.partition("#")[0].strip():
            if not (match := _ENTRY.fullmatch(entry)):
                raise InputError(
                    f"{file}, line {line}: '{entry}' is neither a video, such as 19_2_4, nor a "
                    "subject, such as 19."
                )
            wanted = [int(part) for part in match[1].split("_")]
            named = (numbers[:, : len(wanted)] == wanted).all(axis=1)
            listed |= named
            if not named.any():
                problems.append(f"{file.name} lists {entry}, which is not here")
    return listed, problems


def _attributes(
    file: Path, subjects: Array, listed: Array, problems: list[str]
) -> dict[str, Array]:
    """Per video, each further column of the table, in lower case so that 'Yes' is 'yes'."""
    if not is_written(file, problems):
        return {}
    table = read_table(file, lambda keys: "subject" in keys, "a subject column and one more")
    row_of: dict[float, int] = {}
    for row, number in enumerate(table.numbers("subject", whole=True).tolist()):
        if row_of.setdefault(number, row) != row:
            raise table.error(row, f"subject {number:.0f} is listed twice")
    for subject in sorted(set(subjects[~listed].tolist()) - row_of.keys())[:1]:
        raise InputError(f"{file}: subject {subject} has videos but no row. Add one.")
    if "posture" in table:
        raise InputError(f"{file}: the posture comes from each video's name. Remove that column.")
    rows = [row_of.get(subject, -1) for subject in subjects.tolist()]
    keys = [key for key in table.keys if key not in ("", "subject")]
    return {key: np.char.lower([*table.text(key), ""])[rows] for key in keys}
