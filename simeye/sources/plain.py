"""The plain capture: a folder with `labels.csv`, one row per moment (see docs/captures.md)."""

import difflib
import re
from pathlib import Path

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import (
    MARKER,
    TARGETS,
    UNLABELLED,
    UNREADABLE,
    Dataset,
    Unit,
    groups_of,
)
from simeye.dataset.images import ArrayImages, Images
from simeye.errors import InputError
from simeye.sources import columns, naneye, scene
from simeye.sources.media import is_video, video_length
from simeye.sources.settings import SETTINGS_FILE, CameraSettings, Settings
from simeye.sources.table import Table, read_table
from simeye.sources.videos import around_holes

LABELS_FILE, SCENE = "labels.csv", "scene"
MAX_FRAME = 50_000_000  # three days at 200 Hz
MAX_TIME_S = 1e11  # Unix time is about 2e9 in seconds, and 2e12 in milliseconds
_OPTIONAL_COLUMNS = (*columns.GROUPS, "time_s", "split", "frame", "left_out", SCENE)
_CHANNEL = re.compile(r"(camera|signal)[._](.+)")


def labels_file(path: Path) -> Path | None:
    if path.is_file():
        return path if path.suffix.lower() in (".csv", ".tsv", ".txt") else None
    return next((file for file in sorted(path.iterdir()) if file.name.lower() == LABELS_FILE), None)


def read_plain(file: Path) -> Dataset:
    table = read_table(
        file,
        lambda keys: any(map(_CHANNEL.fullmatch, keys)),
        "a camera.NAME or signal.NAME column, and gaze columns such as yaw_deg and pitch_deg",
    )
    settings = Settings.of(file.parent)
    problems, left_out = _near_misses(table), columns.left_out(table)
    table = table.excusing(left_out != "")
    has_gaze = any(key in table for keys in columns.GAZE for key in keys)
    from_marker = SCENE in table and (settings.labels == "marker" or not has_gaze)
    if from_marker:
        labels, unit = _marker_labels(table, settings, problems)
    elif not has_gaze:  # which still serves for `predict`
        labels, unit = np.full((len(table.rows), 2), np.nan), "deg"
        problems.append(f"it has no gaze columns, such as {' and '.join(columns.GAZE[0])}")
    else:
        labels, unit = columns.gaze(table, settings)
    left_out = np.where(np.isnan(labels).any(axis=1) & (left_out == ""), UNLABELLED, left_out)

    channels = [
        (written[len(channel[1]) + 1 :].strip(), channel)
        for written, key in zip(table.header, table.keys, strict=True)
        if (channel := _CHANNEL.fullmatch(key))
    ]
    chosen = settings.for_cameras([name for name, _ in channels], file.parent)
    images: dict[str, Images] = {}
    for written, channel in channels:
        own = chosen[written]
        name = own.name or written
        if channel[1] == "signal":
            images[name], absent = _signal(table, channel[0])
        else:
            images[name], absent = _camera(table, channel[0], channel[2], own, problems)
        left_out = np.where(absent & (left_out == ""), UNREADABLE, left_out)

    times = table.numbers("time_s") if "time_s" in table else None
    if times is not None:
        table.refuse(
            times > MAX_TIME_S, "time_s is too large for seconds. Convert it from ms or ns"
        )
    if times is not None and np.isnan(times[left_out == ""]).any():
        times = None
        problems.append("some rows have no time_s, so rows are taken to be in order of time")
    subject, session, target = (columns.group(table, key, left_out == "") for key in columns.GROUPS)
    return Dataset(
        images=images,
        labels=labels,
        unit=unit,
        subject=np.full(len(labels), "1") if subject is None else subject,
        session=np.full(len(labels), "1") if session is None else session,
        left_out=left_out,
        target=target,
        time_s=times,
        held_out=columns.given_split(table, left_out == ""),
        format="plain",
        problems=tuple(problems),
        label_source=MARKER if from_marker else TARGETS,
    )


def _signal(table: Table, key: str) -> tuple[Images, Array]:
    """A photodiode's readings, in any unit, brought into the range of an image."""
    readings = table.numbers(key)
    absent = np.isnan(readings)
    present = np.append(readings[~absent], 0)
    scaled = (readings - present.min()) / (np.ptp(present) or 1)
    return ArrayImages(scaled.astype(np.float32).reshape(-1, 1, 1)), absent


def _camera(
    table: Table, key: str, name: str, own: CameraSettings, problems: list[str]
) -> tuple[Images, Array]:
    folder = table.path.parent
    files = np.array([cell.replace("\\", "/") for cell in table.text(key)])
    frame_key = next((k for k in (f"frame.{name}", f"frame_{name}", "frame") if k in table), None)
    frames = table.numbers(frame_key, whole=True) if frame_key else np.full(len(files), np.nan)
    absent, missing = files == "", []
    for rows in groups_of(files):
        file = str(files[rows[0]])
        if file and not (folder / file).is_file():
            absent[rows] = True
            missing.append(rows[0])
        elif is_video(file):
            if frame_key is None:
                raise table.error(rows[0], f"{file} is a video, so a 'frame' column is needed")
            named = np.nan_to_num(frames[rows], nan=-1).clip(-1, MAX_FRAME).astype(int)
            stored = around_holes(folder / file, int(named.max()) + 1, problems)
            if stored is None:
                stored = np.arange(video_length(folder / file))
            length = len(stored)
            outside = (named < 0) | (named >= length)
            frames[rows] = np.append(stored, -1)[np.where(outside, -1, named)]
            absent[rows] = frames[rows] < 0
            if outside.any():
                problems.append(
                    f"{file} has {length} frames, from 0; {outside.sum()} rows name others"
                )
    if absent.all():
        row = min(missing, default=0)
        raise table.error(
            row, f"no picture of camera '{name}' can be found, such as '{files[row]}'"
        )
    if missing:
        problems.append(f"{len(missing)} files are missing, such as {files[min(missing)]}")
    numbers = np.nan_to_num(frames).clip(0, MAX_FRAME).astype(int)
    images = own.images(folder, np.where(absent, "", files), numbers)
    is_raw = files[~absent][0].lower().endswith(".pgm") and images.size_px in naneye.SIZES_PX
    return naneye.developed(
        images, own.bayer, np.flatnonzero(~absent)
    ) if is_raw else images, absent


def _marker_labels(table: Table, settings: Settings, problems: list[str]) -> tuple[Array, Unit]:
    images, absent = _camera(table, SCENE, SCENE, CameraSettings(), problems)
    pixels = np.full((len(absent), 2), np.nan)
    pixels[~absent] = scene.marker_pixels(images, np.flatnonzero(~absent))
    if np.isnan(pixels).all():
        raise InputError(f"{table.path}: {scene.NO_MARKER}")
    if settings.scene is None:
        problems.append(f"{SETTINGS_FILE} has no [scene] table, so labels are in scene pixels")
        return pixels, "px"
    return scene.gaze_deg(pixels, settings.scene.lens(images.size_px)), "deg"


def _near_misses(table: Table) -> list[str]:
    """A misspelt grouping column would let data leak between training and test, so it is an error."""
    synonyms = {
        "participant": "subject",
        "person": "subject",
        "user": "subject",
        "wearer": "subject",
    }
    known = {*_OPTIONAL_COLUMNS, *(key for keys in columns.GAZE for key in keys)}
    unknown = [
        k
        for k in table.keys
        if k and k not in known and not re.match("(camera|signal|frame)[._]", k)
    ]
    for key in unknown:
        stem = key.removesuffix("_id")
        for meant in ("subject", "session"):
            close = synonyms.get(stem) == meant or difflib.get_close_matches(
                stem, [meant], cutoff=0.8
            )
            if close and meant not in table:
                raise InputError(f"{table.path}: unknown column '{key}'. Did you mean '{meant}'?")
    return [f"columns not used: {', '.join(unknown)}"] if unknown else []
