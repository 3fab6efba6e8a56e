"""The plain capture: a folder with `labels.csv`, one row per moment. docs/captures.md has the format."""

import difflib
import re
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from simeye.arrays import Array
from simeye.dataset.dataset import UNLABELLED, UNREADABLE, Dataset, Unit, groups_of
from simeye.dataset.images import ArrayImages, Images
from simeye.design import geometry
from simeye.design.files import AnyCase, Name, Positive, Record, read_toml, suggestion
from simeye.errors import InputError
from simeye.sources.media import FileImages, is_video, video_length
from simeye.sources.table import Table, key_of, read_table

LABELS_FILE, SETTINGS_FILE = "labels.csv", "capture.toml"
_LABEL_COLUMNS = (
    ("yaw_deg", "pitch_deg"),
    ("x_mm", "y_mm", "z_mm"),
    ("screen_x_px", "screen_y_px"),
    ("screen_x_cm", "screen_y_cm"),
)
_OPTIONAL_COLUMNS = ("subject", "session", "target", "time_s", "split", "frame", "left_out")
_CHANNEL = re.compile(r"(camera|signal)[._](.+)")
_FLIP_AXES = {"none": (), "horizontal": (1,), "vertical": (0,), "both": (0, 1)}


class Screen(Record):
    """Square on to the eyes, which are opposite its centre. Labels count from its top left."""

    size_mm: tuple[Positive, Positive]
    size_px: tuple[Positive, Positive] | None = None
    distance_mm: Positive


class CameraSettings(Record):
    name: Name | None = None  # what layouts call it, if not the column's name
    flip: AnyCase[Literal["none", "horizontal", "vertical", "both"]] = "none"


class Settings(Record):
    format: Literal[1] = 1
    screen: Screen | None = None
    cameras: dict[str, CameraSettings] = Field(default_factory=dict, alias="camera")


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
    settings_file = file.parent / SETTINGS_FILE
    settings = Settings.parse(
        read_toml(settings_file) if settings_file.is_file() else {}, settings_file
    )
    labels, unit = _labels(table, settings.screen)
    left_out = np.array(table.text("left_out") if "left_out" in table else [""] * len(labels))
    left_out = np.where(np.isnan(labels).any(axis=1), UNLABELLED, left_out)
    problems = _near_misses(table)

    images: dict[str, Images] = {}
    unclaimed = {key_of(name): value for name, value in settings.cameras.items()}
    for written, key in zip(table.header, table.keys, strict=True):
        if channel := _CHANNEL.fullmatch(key):
            own = unclaimed.pop(channel[2], CameraSettings())
            name = own.name or written[len(channel[1]) + 1 :].strip()
            if name in images:
                raise InputError(f"{file}: two cameras are called '{name}'. Rename one.")
            if channel[1] == "signal":
                images[name], absent = _signal(table, key)
            else:
                images[name], absent = _camera(table, key, channel[2], own, problems)
            left_out = np.where(absent & (left_out == ""), UNREADABLE, left_out)
    for name in unclaimed:
        raise InputError(
            f"{settings_file}: there is no camera '{name}'. {suggestion(name, images)}"
        )

    times = table.numbers("time_s") if "time_s" in table else None
    if times is not None and np.isnan(times).any():
        times = None
        problems.append("some rows have no time_s, so rows are taken to be in order of time")
    subject, session, target = (_group(table, key, left_out == "") for key in _OPTIONAL_COLUMNS[:3])
    return Dataset(
        images=images,
        labels=labels,
        unit=unit,
        subject=np.full(len(labels), "1") if subject is None else subject,
        session=np.full(len(labels), "1") if session is None else session,
        left_out=left_out,
        target=target,
        time_s=times,
        held_out=_given_split(table),
        format="plain",
        problems=tuple(problems),
    )


def _labels(table: Table, screen: Screen | None) -> tuple[Array, Unit]:
    columns = next((keys for keys in _LABEL_COLUMNS if all(key in table for key in keys)), None)
    if columns is None:
        for keys in _LABEL_COLUMNS:
            if any(key in table for key in keys):
                absent = next(key for key in keys if key not in table)
                raise InputError(f"{table.path}: the gaze needs a '{absent}' column as well.")
        options = "; ".join(", ".join(keys) for keys in _LABEL_COLUMNS)
        raise InputError(f"{table.path}: no gaze columns. Add one of these sets: {options}.")
    values = np.column_stack([table.numbers(key) for key in columns])
    if columns[0] == "yaw_deg":
        for row in np.flatnonzero((np.abs(values) > [180, 90]).any(axis=1))[:1]:
            raise table.error(row, "the gaze is not in degrees from straight ahead")
        return values, "deg"
    if columns[0] == "x_mm":
        for row in np.flatnonzero(values[:, 2] <= 0)[:1]:
            raise table.error(row, "z_mm is the distance ahead of the wearer, and must be positive")
        return geometry.yaw_pitch(values), "deg"
    in_pixels = columns[0] == "screen_x_px"
    if screen is None:
        return values, "px" if in_pixels else "cm"
    if in_pixels and screen.size_px is None:
        raise InputError(f"{table.path.parent / SETTINGS_FILE}: screen.size_px is missing; add it.")
    mm = values * (np.divide(screen.size_mm, screen.size_px or 1) if in_pixels else 10)
    # The screen's x runs to the wearer's right and its y down: both against the head's axes.
    offsets = np.divide(screen.size_mm, 2) - mm
    return geometry.yaw_pitch(
        np.column_stack([offsets, np.full(len(mm), screen.distance_mm)])
    ), "deg"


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
            length = video_length(folder / file)
            outside = ~((frames[rows] >= 0) & (frames[rows] < length))
            absent[rows] = outside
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
    numbers = np.nan_to_num(frames).clip(0, 2**31).astype(int)
    return FileImages(folder, np.where(absent, "", files), numbers, _FLIP_AXES[own.flip]), absent


def _group(table: Table, key: str, needed: Array) -> Array | None:
    """Names in one letter case, since 'S1' and 's1' are one person and must not be split."""
    if key not in table or not any(cells := table.text(key)):
        return None
    names = np.array([re.sub(r"^(\d+)[.,]0+$", r"\1", cell).casefold() for cell in cells])
    for row in np.flatnonzero((names == "") & needed)[:1]:
        raise table.error(
            row, f"{key} is empty here but not in other rows. Fill it in on every row"
        )
    return names


def _given_split(table: Table) -> Array | None:
    if "split" not in table:
        return None
    cells = np.char.lower(table.text("split"))
    for row in np.flatnonzero(~np.isin(cells, ["train", "test"]))[:1]:
        raise table.error(row, f"split is '{cells[row]}'; write train or test")
    return cells == "test"


def _near_misses(table: Table) -> list[str]:
    """A misspelt grouping column would let data leak between training and test, so it is an error."""
    synonyms = {
        "participant": "subject",
        "person": "subject",
        "user": "subject",
        "wearer": "subject",
    }
    known = {*_OPTIONAL_COLUMNS, *(key for keys in _LABEL_COLUMNS for key in keys)}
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
