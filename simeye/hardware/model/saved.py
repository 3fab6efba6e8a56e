"""A trained model with all that comes before it, and the file that holds one.

The file is a NumPy archive of plain arrays, one of which is a JSON header. Nothing in it is run.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self, cast

import numpy as np
from pydantic import Field

from simeye import formats
from simeye.arrays import Array
from simeye.dataset.dataset import Dataset, Shows, Unit
from simeye.dataset.images import ArrayImages, Images, Reduced
from simeye.design.calibration import NO_CALIBRATION
from simeye.design.estimators import EstimatorName
from simeye.design.files import Record, suggestion
from simeye.design.layout import Camera, Layout
from simeye.errors import InputError
from simeye.estimators.base import Estimator, Formula
from simeye.estimators.population import PopulationModel, restored
from simeye.evaluation.tested import NO_REAL_EYE, Pretrained
from simeye.hardware.model.inputs import Input
from simeye.sources.recording import Recording
from simeye.sources.streams import NO_PICTURE, UNMATCHED

MAX_BYTES = 2_000_000_000
# A moment is unfamiliar when this share of its pixels is outside the range that each had in
# training, widened at both ends by a part of itself and by a part of the converter's range.
UNFAMILIAR_SHARE, MARGIN, LEAST_MARGIN = 0.2, 0.25, 0.01
_DAMAGE = (ValueError, KeyError, IndexError, TypeError, EOFError, RuntimeError, MemoryError)


class Header(Record):
    estimator: EstimatorName
    unit: Unit
    cropped: bool = False  # a front camera's images, already cut down to the eyes
    inputs: tuple[Input, ...] = Field(min_length=1)  # in the order of their pixels
    subjects: tuple[str, ...]
    error: str  # on held-out frames
    protocol: str
    people: int | None = None  # behind a population model
    simulated: bool = False  # whether they all were
    personalised_for: str | None = None
    # Of a simulated model that has met no capture yet: they say what to cut out of one.
    cameras: tuple[Camera, ...] = ()


@dataclass(frozen=True, eq=False)
class Model:
    header: Header
    estimator: Estimator
    usual: Array  # (2, pixels): each one's lowest and highest; empty for other estimators

    @classmethod
    def of(cls, header: Header, fitted: Estimator, training: Dataset) -> Self:
        estimator, usual = restored(header.estimator, fitted.state()), np.empty(0)
        if formula := estimator.formula:
            low, high = np.quantile(_pooled(formula, training), [0.005, 0.995], axis=0)
            margin = MARGIN * (high - low) + LEAST_MARGIN
            usual = np.array([low - margin, high + margin], np.float32)
        return cls(header, estimator, usual)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        if not Path(path).is_file():
            raise InputError(f"{path}: no such file. `simeye train` makes a model.")
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise ValueError("too large")
            with np.load(path, allow_pickle=False) as arrays:
                state = dict(arrays)
            table = formats.MODEL.current(json.loads(str(state.pop("simeye.header"))), path)
            header, usual = Header.parse(table, path), state.pop("simeye.usual")
            model = cls(header, restored(header.estimator, state), usual)
            if model._formula:
                model.moment(list(model._blank_frames().values()))
        except InputError:
            raise
        except (*_DAMAGE, AttributeError, zipfile.BadZipFile, zlib.error):
            raise InputError(f"{path}: not a simeye model, or damaged. Train it again.") from None
        return model

    def file_content(self) -> bytes:
        header, content = json.dumps(formats.MODEL.stamped(self.header.table())), io.BytesIO()
        arrays = {"simeye.header": np.array(header), "simeye.usual": self.usual}
        np.savez(content, allow_pickle=False, **arrays, **self.estimator.state())
        return content.getvalue()

    def onnx(self) -> bytes:
        """From upright grey frames (n, height, width) per camera to `gaze` (n, 2)."""
        from simeye.hardware.model import onnx_graph

        formula = self._formula
        assert formula
        examples = {f"camera.{name}": frame[None] for name, frame in self._blank_frames().items()}
        scales = [1 / 255 if each.eight_bit else 1.0 for each in self.header.inputs]
        return onnx_graph.export(
            lambda frames: formula.from_pixels(self._pixels(frames, scales)),
            examples,
            "gaze",
            {"simeye": self.header.model_dump_json()},
        )

    def on(self, recording: Recording) -> tuple[Self, Dataset]:
        """A capture as this model takes it, and the model with that capture's cameras as inputs."""
        header = self.header
        if recording.data.unit != header.unit:
            raise InputError(
                f"Its labels are in {recording.data.unit}, and the model's in {header.unit}. "
                "Describe the screen under [screen] in capture.toml."
            )
        if header.cameras:
            layout = Layout(name="model", cameras=header.cameras)
            data = recording.named_as(layout).dataset(layout)
            bound = header.model_copy(update={"inputs": Input.all_of(data), "cameras": ()})
            return replace(self, header=bound), data
        data = recording.data
        sources = zip(header.inputs, self.cameras(data.images), strict=True)
        images = {one.name: one.reduced(one.as_trained(data.images[name])) for one, name in sources}
        return self, replace(data, images=images, stacks=())

    def pretrained(self, calibration: str) -> Pretrained:
        """Refuses a model that cannot take this calibration."""
        header = self.header
        if header.people is None:
            raise InputError(
                "The model was trained from scratch, and --model takes a population's. "
                "`simeye predict` runs any model."
            )
        if header.personalised_for is not None and calibration != NO_CALIBRATION:
            raise InputError(
                f"The model is already personalised for '{header.personalised_for}'. Give the "
                "population's own model, or --calibration none."
            )
        who = NO_REAL_EYE if header.simulated else "recorded people"
        since = (
            ""
            if header.personalised_for is None
            else f", personalised for '{header.personalised_for}'"
        )
        return Pretrained(cast(PopulationModel, self.estimator), header.people, who + since)

    def cautions(self, data: Dataset) -> tuple[str, ...]:
        """Names are all that can show whether it has met these people."""
        known = {*self.header.subjects, self.header.personalised_for} & {*data.subject.astype(str)}
        names = ", ".join(f"'{name}'" for name in sorted(map(str, known)))
        return (
            f"The model has seen frames of someone called {names}. If it saw these, the error flatters it.",
        ) * bool(known)

    def cameras(self, available: Mapping[str, object]) -> list[str]:
        """The names, among those available, of this model's cameras."""
        if self.header.simulated and len(available) == len(self.header.inputs) == 1:
            return list(available)  # a layout's name for it need not be the device's
        known = {name.casefold(): name for name in available}
        for each in self.header.inputs:
            if each.name.casefold() not in known:
                advice = suggestion(each.name, available)
                if self.header.simulated and self.header.cropped:
                    advice = "A simulated tablet's model takes only crops of the eyes."
                raise InputError(f"The model needs a camera '{each.name}'. {advice}")
        return [known[each.name.casefold()] for each in self.header.inputs]

    def run(self, data: Dataset) -> tuple[Array, Array, Array]:
        """For every row, labelled or not: gaze, why there is none, and whether it is unfamiliar."""
        sources = zip(self.header.inputs, self.cameras(data.images), strict=True)
        images = {each.name: each.as_trained(data.images[name]) for each, name in sources}
        gaze, why_not, unfamiliar = self._run(replace(data, images=images))
        # The capture knows better than the estimator why a camera has no frame.
        unpictured = np.isnan(gaze[:, 0]) & np.isin(data.left_out, (NO_PICTURE, UNMATCHED))
        return gaze, np.where(unpictured, data.left_out, why_not), unfamiliar

    def _run(self, upright: Dataset) -> tuple[Array, Array, Array]:
        images = {each.name: each.reduced(upright.images[each.name]) for each in self.header.inputs}
        data = replace(upright, images=images, stacks=(), left_out=np.full(len(upright), ""))
        if self.header.cropped:
            data = replace(data, shows=Shows.EYE_CROPS)
        data = self.estimator.prepare(data)
        gaze, unfamiliar = np.full((len(data), 2), np.nan), np.zeros(len(data), bool)
        if data.usable.any():
            usable = data.select(data.usable)
            gaze[data.usable] = self.estimator.predict(usable)
            if self._formula:
                unfamiliar[data.usable] = self._unfamiliar(_pooled(self._formula, usable))
        return gaze, data.left_out, unfamiliar

    def moment(self, frames: Sequence[Array]) -> tuple[Array, bool]:
        """Gaze (2,) from an upright grey frame per camera, and whether they are unfamiliar."""
        for each, frame in zip(self.header.inputs, frames, strict=True):
            each.require_size((frame.shape[1], frame.shape[0]))
        if self._formula:
            scales = [1 / (256**f.itemsize - 1) if f.dtype.kind == "u" else 1.0 for f in frames]
            pixels = self._pixels([frame[None] for frame in frames], scales)
            return self._formula.from_pixels(pixels)[0], bool(self._unfamiliar(pixels)[0])
        named = zip(self.header.inputs, frames, strict=True)
        gaze = self._run(self.unlabelled({i.name: ArrayImages(f[None]) for i, f in named}, 1))[0]
        return gaze[0], False

    def unlabelled(self, images: Mapping[str, Images], count: int) -> Dataset:
        one, labels = np.full(count, "1"), np.full((count, 2), np.nan)
        return Dataset(images, labels, self.header.unit, one, one, np.full(count, ""))

    def _unfamiliar(self, pixels: Array) -> Array:
        outside = (pixels < self.usual[0]) | (pixels > self.usual[1])
        return outside.sum(axis=1) > UNFAMILIAR_SHARE * pixels.shape[1]

    def _blank_frames(self) -> dict[str, Array]:
        return {
            each.name: np.zeros(each.native_px[::-1], np.uint8 if each.eight_bit else np.float32)
            for each in self.header.inputs
        }

    @cached_property
    def _formula(self) -> Formula | None:
        return self.estimator.formula

    @cached_property
    def _reductions(self) -> list[tuple[slice, slice, Array, Array]]:
        assert self._formula
        reductions = []
        for each in self.header.inputs:
            width, height = self._formula.pooled_px(each.resolution_px)
            (columns, across), (lines, down) = each.weights(0, width), each.weights(1, height)
            reductions.append((lines, columns, down, np.ascontiguousarray(across.T)))
        return reductions

    def _pixels(self, batches: Sequence[Array], scales: list[float]) -> Array:
        views = []
        for frames, scale, reduction in zip(batches, scales, self._reductions, strict=True):
            lines, columns, down, across = reduction
            small = down @ frames[:, lines, columns].astype(np.float32, copy=False) @ across
            views.append(small.reshape(-1, len(down) * across.shape[1]) * scale)
        return np.concatenate(views, axis=1)


def _pooled(formula: Formula, data: Dataset) -> Array:
    images = {name: Reduced(i, formula.pooled_px(i.size_px)) for name, i in data.images.items()}
    return np.hstack(replace(data, images=images).pixels())
