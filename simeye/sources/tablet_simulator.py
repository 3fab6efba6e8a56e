"""Simulated people in front of a tablet, as cropped eyes labelled with places on the screen."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from simeye.arrays import Array, stream
from simeye.dataset.dataset import BLINK, Dataset, Shows
from simeye.dataset.images import Batch, Images
from simeye.design.layout import Layout
from simeye.design.rig import PlacedCamera, Rig, assemble
from simeye.design.tablet import Tablet
from simeye.eye.postures import POSTURES, head_from_screen
from simeye.eye.states import BLINK_CLOSURE, Schedule, States, make_schedule, sample
from simeye.eye.wearers import draw_wearer
from simeye.eye_finding.crops import position_features
from simeye.render.eye_crops import OUT_OF_VIEW, TOO_SMALL, EyeCrop, sighting
from simeye.sources.simulator import Simulator

CHUNK_FRAMES = 256
_IMAGE_ORDER = (-1, 1)  # a camera sees the user's right eye on its left
_LOSSES = {
    OUT_OF_VIEW: "an eye is outside a camera's view in {}",
    TOO_SMALL: "the eyes are too small for the eye finder in {}; give the camera more pixels or a "
    "narrower view",
}


@lru_cache(maxsize=64)
def using(simulator: Simulator, tablet: Tablet, index: int) -> tuple[Schedule, States]:
    """Everything that one person does. Without a given schedule, targets are anywhere on the screen."""
    seed, cohort, schedule = simulator.seed, simulator.cohort, simulator.schedule
    rng = stream(seed, "tablet", cohort, index)
    if schedule is None:
        schedule = make_schedule(simulator.conditions, simulator.protocol, rng)
        places = rng.uniform(size=(len(schedule.session), 2)) * tablet.screen_mm / 10
        schedule = replace(schedule, target_mm=tablet.points_mm(places))
    poses = head_from_screen(schedule.session, schedule.target_mm, rng)
    return schedule, sample(
        draw_wearer(seed, cohort, index), simulator.conditions, schedule, seed, poses
    )


def tablet_dataset(simulator: Simulator, layout: Layout) -> Dataset:
    """A frame in which a camera loses an eye stays in, with a black crop, so that a narrow or coarse
    view pays for it. A capture's replica leaves such frames out, as the capture does."""
    assert layout.tablet is not None
    rig, tablet = assemble(layout), layout.tablet
    schedules, people = zip(
        *(using(simulator, tablet, index) for index in range(simulator.wearers)), strict=True
    )
    crops = [
        [
            EyeCrop(rig, camera, side, simulator.conditions, simulator.renderer)
            for side in _IMAGE_ORDER
        ]
        for camera in rig.cameras
    ]
    positions = np.vstack(
        [np.hstack([_positions(camera, states) for camera in rig.cameras]) for states in people]
    )
    lost = np.vstack([_lost(rig, states) for states in people])
    outside = (lost == OUT_OF_VIEW).any(axis=1)
    missed = {OUT_OF_VIEW: outside, TOO_SMALL: (lost == TOO_SMALL).any(axis=1) & ~outside}
    session = np.concatenate([schedule.session for schedule in schedules])
    data = Dataset.simulated(
        images={crop.name: _Cropped(simulator, crop) for pair in crops for crop in pair},
        labels=tablet.labels_cm(np.vstack([schedule.target_mm for schedule in schedules])),
        unit="cm",
        subject=np.concatenate([np.full(len(states), states.wearer.name) for states in people]),
        session=session,
        left_out=np.where(
            np.concatenate([states.closure for states in people]) > BLINK_CLOSURE, BLINK, ""
        ),
        held_out=np.concatenate([schedule.held_out for schedule in schedules]),
        shows=Shows.EYE_CROPS,
        eye_positions=np.nan_to_num(positions),
        attributes={"posture": np.array(list(POSTURES))[session % len(POSTURES)]},
        stacks=tuple(tuple(crop.name for crop in pair) for pair in crops),
        problems=tuple(
            _LOSSES[why].format(
                f"{rows.sum():,} of {len(rows):,} frames ({rows.mean():.0%}), which are scored too"
            )
            for why, rows in missed.items()
            if rows.any()
        ),
    )
    if simulator.schedule is not None:
        for why, rows in missed.items():
            data = data.leaving_out(rows, why)
    return data


def _lost(rig: Rig, states: States) -> Array:
    """(n, crops): why each eye is lost to each camera, if it is."""
    return np.column_stack(
        [sighting(camera, states, side).lost for camera in rig.cameras for side in _IMAGE_ORDER]
    )


def _positions(camera: PlacedCamera, states: States) -> Array:
    pairs = np.stack([sighting(camera, states, side).box_px for side in _IMAGE_ORDER], axis=1)
    return np.array(
        [position_features(pair, camera.intrinsics.size_px[0]) for pair in pairs], np.float32
    )


@dataclass(frozen=True, eq=False)
class _Cropped(Images):
    simulator: Simulator
    crop: EyeCrop

    @property
    def size_px(self) -> tuple[int, int]:
        return self.crop.simulated.view.camera.intrinsics.size_px

    def batches(self, rows: Array) -> Iterator[Batch]:
        for positions, wearer, start, offsets in self.simulator.chunks(rows, CHUNK_FRAMES):
            states = using(self.simulator, self.crop.tablet, wearer)[1][
                start : start + CHUNK_FRAMES
            ]
            yield positions, self.crop.record(states, self.simulator.seed, start)[offsets]
