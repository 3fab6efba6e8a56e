"""`simeye predict`."""

import math
from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, TextIO

import numpy as np

from simeye import storage
from simeye.arrays import Array
from simeye.dataset.dataset import LABEL_COLUMNS, Dataset
from simeye.dataset.images import Images, Selected
from simeye.design.estimators import is_for_screens
from simeye.design.layout import WHOLE_IMAGE
from simeye.errors import InputError
from simeye.hardware.model.inputs import Input
from simeye.hardware.model.saved import Model
from simeye.hardware.recording import cameras as feeds
from simeye.printable import Printable
from simeye.sources.media import FileImages, video_clock
from simeye.sources.recording import open_dataset
from simeye.sources.streams import MATCH_PERIODS, UNMATCHED, is_steady, nearest, period_s

OFTEN = 0.25  # of frames; blinks alone are rarer
STALE_S = 0.1  # a live camera whose newest frame is older is waited for


@dataclass(frozen=True)
class Prediction(Printable):
    frames: int
    estimates: int
    unfamiliar: int | None  # frames unlike any in training; None if the model cannot tell
    unit: str
    training_error: str  # held out, as `train` measured it
    notes: tuple[str, ...]


class _Moment(NamedTuple):
    time_s: float
    gaze: Array
    why_not: str
    unfamiliar: bool
    raw: Array  # before the temporal filter, which only screen estimators have


def predict(
    model: str | Path | Model,
    *,
    out: str | Path | TextIO,
    capture: str | Path | None = None,
    cameras: feeds.CameraSources | None = None,
    seconds: float | None = None,
) -> Prediction:
    """Write a CSV row of gaze per frame of a capture, of video files, or of live cameras.

    `cameras` maps the model's names to videos or to OpenCV's numbers. Live cameras run for
    `seconds`, or until Ctrl-C.
    """
    if (capture is None) == (not cameras):
        raise InputError("Give either --capture, or --camera NAME=SOURCE for each camera.")
    live = any(map(feeds.is_live, (cameras or {}).values()))
    if seconds is not None and not (live and seconds > 0):
        raise InputError("--seconds is a positive time for which to run live cameras.")
    if isinstance(out, str | Path):
        storage.require_unused(Path(out))
    model = model if isinstance(model, Model) else Model.load(model)
    notes: list[str] = []
    if capture is not None:
        data = open_dataset(capture)
        notes += _turned(model, data)
        moments = _recorded(model, data, capture)
    else:
        assert cameras is not None
        sources = {name: cameras[name] for name in model.cameras(cameras)}
        moments = _live(model, sources, seconds) if live else _filmed(model, sources, notes)
    frames = estimates = unfamiliar = 0
    judges = bool(model.usual.size)
    with ExitStack() as stack:
        stack.enter_context(closing(moments))
        first = list(islice(moments, 1))  # so that bad input leaves no file behind
        if isinstance(out, str | Path):
            if live:  # other programs follow the file, and its rows cannot be made again
                file = storage.require_unused(Path(out))
                file.parent.mkdir(parents=True, exist_ok=True)
            else:
                file = stack.enter_context(storage.whole(Path(out)))
            out = stack.enter_context(file.open("x", encoding="utf-8", newline=""))
        columns, filtered = LABEL_COLUMNS[model.header.unit], is_for_screens(model.header.estimator)
        raw_columns = [f"raw_{name}" for name in columns] * filtered
        header = ("frame", "time_s", *columns, *raw_columns, "unfamiliar", "left_out")
        out.write(storage.csv_text([header]))
        with suppress(*[KeyboardInterrupt] * live):
            for moment in chain(first, moments):
                known = bool(np.isfinite(moment.gaze).all())
                numbers = [
                    round(n, 5) if math.isfinite(n) else ""
                    for n in (moment.time_s, *moment.gaze.tolist(), *moment.raw.tolist() * filtered)
                ]
                why = "" if known else moment.why_not or model.estimator.abstains_because
                flag = int(moment.unfamiliar) if judges else ""
                out.write(storage.csv_text([(frames, *numbers, flag, why)]))
                frames, estimates = frames + 1, estimates + known
                unfamiliar += moment.unfamiliar
                if live:
                    out.flush()
    if unfamiliar > OFTEN * frames:
        notes.append(
            f"{unfamiliar / frames:.0%} of the frames are unlike those of training, and their gaze "
            "cannot be trusted. Check the wearer, the light, and each camera's name and way up."
        )
    return Prediction(
        frames,
        estimates,
        unfamiliar if judges else None,
        model.header.unit,
        model.header.error,
        tuple(notes),
    )


def _turned(model: Model, data: Dataset) -> list[str]:
    """Notes on the cameras whose way up differs between this capture and training."""
    notes = []
    for each, name in zip(model.header.inputs, model.cameras(data.images), strict=True):
        own = data.images[name].stored()[1]
        if (own.flip, own.quarter_turns) == (each.flip, each.quarter_turns):
            continue
        if each.takes_way_up_from(own):
            notes.append(
                f"Camera '{name}' is flipped and turned as this capture has it, not as in training."
            )
        else:
            notes.append(
                f"Camera '{name}' is flipped and turned as in training. If it was mounted another "
                "way up this time, give its flip in the capture's capture.toml."
            )
    return notes


def _recorded(model: Model, data: Dataset, origin: object) -> Generator[_Moment, None, None]:
    try:
        raw, why_not, unfamiliar = model.run(data)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
    gaze = raw
    if is_for_screens(model.header.estimator):
        gaze = _tracking().smoothed(model.estimator, data, raw)
    seconds = [math.nan] * len(data) if data.time_s is None else data.time_s.tolist()
    yield from map(_Moment, seconds, gaze, why_not.tolist(), unfamiliar.tolist(), raw)


def _tracking() -> ModuleType:
    return import_module("simeye.estimators.tablet.tracker")


def _filmed(
    model: Model, sources: feeds.CameraSources, notes: list[str]
) -> Generator[_Moment, None, None]:
    paths = [feeds.require_video(source) for source in sources.values()]
    clocks = [video_clock(path) for path in paths]
    for path, clock in zip(paths, clocks, strict=True):
        if not len(clock):
            raise InputError(f"{path}: holds no frame that can be read.")
    numbers = _simultaneous(clocks, notes)
    images: dict[str, Images] = {}
    for each, path, clock, own in zip(model.header.inputs, paths, clocks, numbers, strict=True):
        video = FileImages(path.parent, np.full(len(clock), path.name), np.arange(len(clock)))
        images[each.name] = Selected(video, own)
    data = replace(model.unlabelled(images, numbers.shape[1]), time_s=clocks[0][numbers[0]])
    data = data.leaving_out(numbers.min(axis=0) < 0, UNMATCHED)
    return _recorded(model, data, ", ".join(map(str, sources.values())))


def _simultaneous(clocks: list[Array], notes: list[str]) -> Array:
    """(videos, moments): each one's frame at each frame of the first, or -1 if it has none.

    Where a video's times show dropped frames or another rate, numbers would drift apart.
    """
    lengths, periods = [len(clock) for clock in clocks], [period_s(clock) for clock in clocks]
    alike = len(set(lengths)) == 1 or np.ptp(periods) * max(lengths) < min(periods)
    if len(clocks) == 1 or not all(periods) or (alike and all(map(is_steady, clocks))):
        if len(set(lengths)) > 1:
            notes.append(
                f"The videos differ in length, so they may be out of step. The first "
                f"{min(lengths):,} frames of each were paired."
            )
        return np.tile(np.arange(min(lengths)), (len(clocks), 1))
    notes.append(
        "The videos differ in rate or have dropped frames, so frames were paired by the videos' own "
        "times, which are taken to count from one instant."
    )
    others = zip(clocks[1:], periods[1:], strict=True)
    matches = [nearest(clock, clocks[0], MATCH_PERIODS * period) for clock, period in others]
    return np.array([np.arange(lengths[0]), *matches])


def _live(
    model: Model, sources: feeds.CameraSources, seconds: float | None
) -> Generator[_Moment, None, None]:
    """Always the newest frames, so a slow estimator skips some and never falls behind."""
    first, *more = model.header.inputs
    whole = (first.resolution_px, first.crop) == (first.native_px, WHOLE_IMAGE) and not more
    follows = is_for_screens(model.header.estimator) and whole and not model.header.cropped
    tracker = _tracking().Tracker(model.estimator) if follows else None
    # A device that gives two cameras' pictures side by side can be opened only once.
    devices = {str(source): source for source in sources.values()}
    with feeds.opened(devices, np.asarray, kept_s=0) as running:
        leader, *others = (running[str(source)] for source in sources.values())
        time_s = feeds.now_s()
        end_s = time_s + (seconds or math.inf)
        while time_s < end_s:
            times, frames = leader.frames(time_s)
            time_s = float(times[-1])
            newest = [frames[-1], *(feed.frames(time_s - STALE_S)[1][-1] for feed in others)]
            upright = list(map(Input.upright, model.header.inputs, newest))
            if tracker:
                found = tracker(upright[0], time_s)
                yield _Moment(time_s, found.point, found.reason, False, found.unfiltered)
            else:
                gaze, unfamiliar = model.moment(upright)
                yield _Moment(time_s, gaze, "", unfamiliar, gaze)
