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
from simeye.dataset.dataset import Dataset
from simeye.design.estimators import is_for_screens
from simeye.design.layout import WHOLE_IMAGE
from simeye.errors import InputError
from simeye.hardware import cameras as feeds
from simeye.hardware.model import Input, Model
from simeye.sources.media import FileImages, video_clock
from simeye.sources.recording import open_dataset

COLUMNS = {
    "deg": ("yaw_deg", "pitch_deg"),
    "px": ("screen_x_px", "screen_y_px"),
    "cm": ("screen_x_cm", "screen_y_cm"),
}
OFTEN = 0.25  # of frames; blinks alone are rarer
STALE_S = 0.1  # a live camera whose newest frame is older is waited for


@dataclass(frozen=True)
class Prediction:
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
        moments = _recorded(model, open_dataset(capture), None, capture)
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
        columns, filtered = COLUMNS[model.header.unit], is_for_screens(model.header.estimator)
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


def _recorded(
    model: Model, data: Dataset, times: Array | None, origin: object
) -> Generator[_Moment, None, None]:
    data = data if times is None else replace(data, time_s=times)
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
    """Frames of the same number are taken to be simultaneous."""
    paths = [feeds.require_video(source) for source in sources.values()]
    clocks = [video_clock(path) for path in paths]
    count, shortest = min(zip(map(len, clocks), paths, strict=True))
    if not count:
        raise InputError(f"{shortest}: holds no frame that can be read.")
    if count < max(map(len, clocks)):
        notes.append(
            f"The videos differ in length, so they may be out of step. The first {count:,} frames "
            "of each were paired."
        )
    images = {
        each.name: FileImages(
            path.parent, np.full(count, path.name), np.arange(count), each.flip, each.quarter_turns
        )
        for each, path in zip(model.header.inputs, paths, strict=True)
    }
    origin = ", ".join(map(str, sources.values()))
    return _recorded(model, model.unlabelled(images, count), clocks[0][:count], origin)


def _live(
    model: Model, sources: feeds.CameraSources, seconds: float | None
) -> Generator[_Moment, None, None]:
    """Always the newest frames, so a slow estimator skips some and never falls behind."""
    first, *more = model.header.inputs
    whole = (first.resolution_px, first.crop) == (first.native_px, WHOLE_IMAGE) and not more
    follows = is_for_screens(model.header.estimator) and whole and not model.header.cropped
    tracker = _tracking().Tracker(model.estimator) if follows else None
    with feeds.opened(sources, np.asarray, kept_s=0) as running:
        time_s = feeds.now_s()
        end_s = time_s + (seconds or math.inf)
        while time_s < end_s:
            leader, *others = running.values()
            times, frames = leader.frames(time_s)
            time_s = float(times[-1])
            newest = [frames[-1], *(feed.frames(time_s - STALE_S)[1][-1] for feed in others)]
            upright = list(map(Input.upright, model.header.inputs, newest))
            if tracker:
                first.require_size(upright[0].shape[1::-1])
                found = tracker(upright[0], time_s)
                yield _Moment(time_s, found.point, found.reason, False, found.unfiltered)
            else:
                gaze, unfamiliar = model.moment(upright)
                yield _Moment(time_s, gaze, "", unfamiliar, gaze)
