"""The simulator as a source. Every layout meets the same wearers doing the same things."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from simeye.arrays import Array, stream
from simeye.dataset.dataset import BLINK, Dataset, groups_of
from simeye.dataset.images import Batch, Images
from simeye.design import geometry
from simeye.design.conditions import Conditions, Protocol
from simeye.design.layout import Layout
from simeye.design.rig import assemble
from simeye.errors import InputError
from simeye.eye.states import BLINK_CLOSURE, Schedule, States, make_schedule, sample
from simeye.eye.wearers import draw_wearer
from simeye.render.camera import SimulatedCamera
from simeye.render.view import Quality, View

SCREENING, CHOOSING, REPORTING = "screening", "choosing", "reporting"
MAX_ROWS = 10_000_000


@dataclass(frozen=True)
class Simulator:
    conditions: Conditions
    protocol: Protocol
    cohort: str
    wearers: int
    seed: int = 0
    renderer: str = "raytrace"
    schedule: Schedule | None = None  # that every wearer follows, in place of the protocol's

    @property
    def frames(self) -> int:
        return self.protocol.frames if self.schedule is None else len(self.schedule.session)

    def wearing(self, index: int) -> tuple[Schedule, States]:
        """Everything that one wearer does."""
        return _wearing(
            self.conditions, self.protocol, self.seed, self.cohort, index, self.schedule
        )

    def cameras(self, layout: Layout) -> dict[str, SimulatedCamera]:
        rig = assemble(layout)
        rough = self.cohort == SCREENING and any(self.conditions.slip_between_mm)
        quality = Quality.for_screening if rough else Quality.for_camera
        return {
            camera.name: SimulatedCamera(
                View.of(rig, camera, quality(camera)), self.conditions, self.renderer
            )
            for camera in rig.cameras
        }

    def chunks(self, rows: Array, size: int) -> Iterator[tuple[Array, int, int, Array]]:
        """Per fixed run of one wearer's frames: positions in `rows`, wearer, start and offsets."""
        wearers, frames = np.divmod(rows, self.frames)
        for positions in groups_of(wearers * self.frames + frames // size):
            start = int(frames[positions[0]]) // size * size
            yield positions, int(wearers[positions[0]]), start, frames[positions] - start

    def dataset(self, layout: Layout) -> Dataset:
        if self.wearers * self.frames > MAX_ROWS:
            raise InputError(
                f"{self.wearers:,} wearers of {self.frames:,} frames are over the limit of "
                f"{MAX_ROWS:,} frames in one score."
            )
        if layout.tablet:
            from simeye.sources.tablet_simulator import tablet_dataset

            return tablet_dataset(self, layout)
        origin = assemble(layout).gaze_origin_mm
        people = [row_fields(*self.wearing(index), origin) for index in range(self.wearers)]
        return Dataset.simulated(
            images={name: Rendered(self, camera) for name, camera in self.cameras(layout).items()},
            unit="deg",
            stacks=layout.stacks,
            **{key: np.concatenate([person[key] for person in people]) for key in people[0]},
        )


def row_fields(
    schedule: Schedule, states: States, gaze_origin_mm: Array, rows: slice = slice(None)
) -> dict[str, Array]:
    """The columns of a Dataset, for one wearer."""
    closure = states.closure[rows]
    return {
        "labels": geometry.yaw_pitch(schedule.target_mm[rows] - gaze_origin_mm),
        "subject": np.full(len(closure), states.wearer.name),
        "session": schedule.session[rows],
        "left_out": np.where(closure > BLINK_CLOSURE, BLINK, ""),
        "held_out": schedule.held_out[rows],
    }


@lru_cache(maxsize=32)
def _wearing(
    conditions: Conditions,
    protocol: Protocol,
    seed: int,
    cohort: str,
    index: int,
    given: Schedule | None,
) -> tuple[Schedule, States]:
    schedule = given or make_schedule(conditions, protocol, stream(seed, "schedule", cohort, index))
    return schedule, sample(draw_wearer(seed, cohort, index), conditions, schedule, seed)


@dataclass(frozen=True, eq=False)
class Rendered(Images):
    """Frames are rendered in fixed chunks, so a frame's noise never depends on who else is read."""

    simulator: Simulator
    camera: SimulatedCamera

    @property
    def size_px(self) -> tuple[int, int]:
        return self.camera.view.camera.intrinsics.size_px

    def batches(self, rows: Array) -> Iterator[Batch]:
        size = self.camera.chunk_frames
        for positions, wearer, start, offsets in self.simulator.chunks(rows, size):
            states = self.simulator.wearing(wearer)[1][start : start + size]
            yield positions, self.camera.record(states, self.simulator.seed, start)[offsets]
