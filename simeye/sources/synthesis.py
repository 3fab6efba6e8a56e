"""Simulated frames with their ground truth, as the files of a data set, a piece at a time."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import cv2
import numpy as np

from simeye.arrays import Array
from simeye.dataset import shards
from simeye.dataset.dataset import LABEL_COLUMNS, Dataset, Unit
from simeye.design.layout import Layout
from simeye.design.rig import assemble
from simeye.eye.states import States
from simeye.mounts import mount_of
from simeye.render.camera import SimulatedCamera
from simeye.render.truth import PUPIL_STATES, annotate
from simeye.sources.simulator import Simulator
from simeye.storage import file_name

PIECE_PIXELS, PIECE_FRAMES = 1_000_000, 2048


@dataclass(frozen=True)
class Piece:
    files: dict[str, bytes]
    rows: list[list[object]]  # of labels.csv, under a header
    pupil_states: dict[str, Counter[str]]  # or, where a camera lost the eye, why


@dataclass(frozen=True)
class Synthesis:
    simulator: Simulator
    layout: Layout
    form: Literal["shards", "plain"]

    @property
    def cameras(self) -> dict[str, SimulatedCamera]:
        return _cameras(self.simulator, self.layout)

    @property
    def pixels(self) -> int:
        """Of one frame."""
        return sum(math.prod(camera.size_px) for camera in self.cameras.values())

    def spans(self) -> list[tuple[int, slice]]:
        """The wearer and the frames of each piece."""
        pixels = self.pixels
        size, frames = (
            int(np.clip(PIECE_PIXELS // pixels, 1, PIECE_FRAMES)),
            self.simulator.protocol.frames,
        )
        return [
            (wearer, slice(start, min(start + size, frames)))
            for wearer in range(self.simulator.wearers)
            for start in range(0, frames, size)
        ]

    def rows(self) -> Dataset:
        """Of every piece, without rendering any."""
        data, mount = self.simulator.dataset(self.layout), mount_of(self.layout)
        people = [self.simulator.wearing(n, mount)[1] for n in range(self.simulator.wearers)]
        return self._as_captured(data, people)

    def _as_captured(self, data: Dataset, people: Sequence[States]) -> Dataset:
        """Without the frames in which a camera lost an eye: those are black, and teach nothing."""
        rig = assemble(self.layout)
        return mount_of(self.layout).completed(data, rig, people, as_captured=True)

    def piece(self, index: int, wearer: int, span: slice) -> Piece:
        whole = self.simulator.wearing(wearer, mount_of(self.layout))
        schedule, states = whole[0][span], whole[1][span]
        data = self.simulator.labelled(assemble(self.layout), {}, [(schedule, states)])
        lost = self._as_captured(replace(data, left_out=np.full(len(data), "")), [states]).left_out
        data = replace(data, left_out=np.where(data.usable, lost, data.left_out))
        fields = {key: getattr(data, key) for key in shards.ROW_FIELDS}
        fields["target_mm"] = schedule.target_mm
        fields["pupil_mm"] = states.pupil_mm
        fields["lid_opening_mm"] = -np.diff(states.lids_mm)[..., 0].mean(axis=1)
        views = {}
        for name, camera in self.cameras.items():
            parts = [
                {"image": np.rint(shot.images * 65535).astype(np.uint16)}
                | annotate(camera.view, shot.states, shot.radiance)
                for shot in camera.shots(states, self.simulator.seed, span.start, with_parts=True)
            ]
            views[name] = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        seen = {name: _mark_lost(view, lost) for name, view in views.items()}
        if self.form == "plain":
            return Piece(*_as_plain(fields, views, data.unit, span.start), seen)
        fields |= {
            f"{name}/{key}": array for name, view in views.items() for key, array in view.items()
        }
        return Piece({shards.shard_name(index): shards.shard_bytes(fields)}, [], seen)


def _mark_lost(view: dict[str, Array], lost: Array) -> Counter[str]:
    """Takes the pupil out of the truth of a view's black frames, and counts what hides it in all."""
    black = (lost != "") & ~view["image"].reshape(len(lost), -1).any(axis=1)
    view["mask"][black] = view["pupil_seen_share"][black] = 0
    view["pupil_state"][black] = PUPIL_STATES.index("outside the view")
    return Counter(np.where(black, lost, np.take(PUPIL_STATES, view["pupil_state"])).tolist())


@lru_cache(maxsize=1)
def _cameras(simulator: Simulator, layout: Layout) -> dict[str, SimulatedCamera]:
    return simulator.cameras(layout)


def _as_plain(
    fields: dict[str, Array], views: dict[str, dict[str, Array]], unit: Unit, start: int
) -> tuple[dict[str, bytes], list[list[object]]]:
    subject, count = str(fields["subject"][0]), len(fields["labels"])
    files: dict[str, bytes] = {}
    header: list[object] = ["subject", "session", "split", "left_out", *LABEL_COLUMNS[unit]]
    rows: list[list[object]] = [
        [
            subject,
            int(session),
            "test" if held_out else "train",
            str(reason),
            *np.round(label, 4).tolist(),
        ]
        for session, held_out, reason, label in zip(
            *(fields[key] for key in ("session", "held_out", "left_out", "labels")), strict=True
        )
    ]
    for number, (name, view) in enumerate(views.items(), start=1):
        header.append(f"camera.{name}")
        for i in range(count):
            stem = f"{subject}/{number}-{file_name(name)}/{start + i:06d}"
            image = view["image"][i]
            files[f"{stem}.png"] = cv2.imencode(
                ".png", image[..., ::-1] if image.ndim == 3 else image
            )[1].tobytes()
            files[f"{stem}-mask.png"] = cv2.imencode(".png", view["mask"][i])[1].tobytes()
            truth = {key: fields[key] for key in ("target_mm", "pupil_mm", "lid_opening_mm")} | view
            known = {
                key: _listed(array[i])
                for key, array in truth.items()
                if key not in ("image", "mask")
            }
            files[f"{stem}.json"] = json.dumps(known).encode()
            rows[i].append(f"{stem}.png")
    return files, [header, *rows]


def _listed(value: Array) -> object:
    """For JSON, which has null where an array has NaN."""
    if value.dtype.kind != "f":
        return value.tolist()
    return np.where(np.isnan(value), np.array(None), np.round(np.float64(value), 3)).tolist()
