"""The simulator as a source. Every layout meets the same wearers doing the same things."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self, TypeAlias

import numpy as np

from simeye.arrays import Array, stream
from simeye.dataset.dataset import BLINK, Dataset, groups_of
from simeye.dataset.images import Batch, Images
from simeye.design.conditions import Conditions, Protocol
from simeye.design.layout import Layout
from simeye.design.population import Population
from simeye.design.rig import Rig, as_rig, assemble
from simeye.design.study import Study
from simeye.errors import InputError
from simeye.eye.states import BLINK_CLOSURE, Schedule, States, sample
from simeye.eye.wearers import ADULTS, draw_wearer
from simeye.mounts import mount_of
from simeye.mounts.base import Mount
from simeye.render.camera import Setting, SimulatedCamera

# Cohorts share nobody. The last is of those whom a population model is trained on.
SCREENING, CHOOSING, REPORTING, RECORDED = "screening", "choosing", "reporting", "population"
MAX_ROWS = 10_000_000
Units: TypeAlias = Callable[[int], Mapping[str, SimulatedCamera]]  # each wearer's own cameras
Wearing: TypeAlias = tuple[Schedule, States]


def described(conditions: str, population: Population) -> str:
    """What is simulated, for a result's heading."""
    return conditions if population == ADULTS else f"{conditions}; population: {population.name}"


@dataclass(frozen=True)
class Simulator:
    conditions: Conditions
    protocol: Protocol
    cohort: str
    wearers: int
    seed: int = 0
    renderer: str = "raytrace"
    schedule: Schedule | None = None  # that every wearer follows, in place of the protocol's
    population: Population = ADULTS

    @classmethod
    def of(cls, study: Study, cohort: str, wearers: int) -> Self:
        return cls(
            study.conditions, study.settled, cohort, wearers, study.seed, study.renderer,
            population=study.population,
        )  # fmt: skip

    @property
    def frames(self) -> int:
        return self.protocol.frames if self.schedule is None else len(self.schedule.session)

    @property
    def described(self) -> str:
        return described(self.conditions.name, self.population)

    @property
    def setting(self) -> Setting:
        return Setting(self.conditions, self.renderer, self.population)

    def wearing(self, index: int, mount: Mount) -> Wearing:
        """Everything that one wearer does."""
        return _wearing(replace(self, wearers=0, renderer=""), mount, index)

    def also_looking(self, index: int, mount: Mount, extra: Schedule) -> Wearing:
        """At other targets in the same wearings, which slip and are lit as in `wearing`."""
        states = _wearing.__wrapped__(self, mount, index, extra)[1]
        return extra, states[-len(extra.session) :]

    def cameras(self, design: Layout | Rig) -> dict[str, SimulatedCamera]:
        """By the names of their images."""
        rig = as_rig(design)
        mount, rough = mount_of(rig.layout), self.cohort == SCREENING
        return {
            channel.name: channel
            for camera in rig.cameras
            for channel in mount.channels(rig, camera, self.setting, rough)
        }

    def dataset(self, layout: Layout, units: Units | None = None) -> Dataset:
        """No image is rendered until it is read. Without `units`, all are perfectly mounted."""
        if self.wearers * self.frames > MAX_ROWS:
            raise InputError(
                f"{self.wearers:,} wearers of {self.frames:,} frames are over the limit of "
                f"{MAX_ROWS:,} frames in one score."
            )
        rig, mount = assemble(layout), mount_of(layout)
        images = {
            name: Rendered(self, mount, camera, units) for name, camera in self.cameras(rig).items()
        }
        return self.labelled(rig, images, [self.wearing(n, mount) for n in range(self.wearers)])

    def labelled(
        self, rig: Rig, images: Mapping[str, Images], people: Sequence[Wearing]
    ) -> Dataset:
        """The images of these people's frames, one person after another, as a Dataset."""
        mount, (schedules, states) = mount_of(rig.layout), zip(*people, strict=True)
        stacks = (tuple(filter(images.__contains__, s)) for s in mount.stacks(rig.layout))
        data = Dataset.simulated(
            images,
            labels=mount.labels(rig, np.vstack([each.target_mm for each in schedules])),
            unit=mount.unit,
            subject=np.repeat([each.wearer.name for each in states], list(map(len, states))),
            session=np.concatenate([each.session for each in schedules]),
            left_out=np.where(
                np.concatenate([s.closure for s in states]) > BLINK_CLOSURE, BLINK, ""
            ),
            held_out=np.concatenate([each.held_out for each in schedules]),
            stacks=tuple(filter(None, stacks)),
        )
        return mount.completed(data, rig, states, as_captured=self.schedule is not None)


@lru_cache(maxsize=64)
def _wearing(
    simulator: Simulator, mount: Mount, index: int, extra: Schedule | None = None
) -> Wearing:
    seed, cohort, conditions = simulator.seed, simulator.cohort, simulator.conditions
    rng = stream(seed, mount.stream_name, cohort, index)
    schedule = simulator.schedule or mount.schedule(conditions, simulator.protocol, rng)
    schedule = schedule if extra is None else schedule.followed_by(extra)
    wearer = draw_wearer(seed, cohort, index, simulator.population)
    return schedule, sample(wearer, conditions, schedule, seed, mount.held(schedule, rng))


@dataclass(frozen=True, eq=False)
class Rendered(Images):
    """Frames are rendered in fixed chunks, so a frame's noise never depends on who else is read."""

    simulator: Simulator
    mount: Mount
    camera: SimulatedCamera
    units: Units | None = None

    @property
    def size_px(self) -> tuple[int, int]:
        return self.camera.size_px

    def batches(self, rows: Array) -> Iterator[Batch]:
        simulator, size = self.simulator, self.camera.chunk_frames
        wearers, frames = np.divmod(rows, simulator.frames)
        for positions in groups_of(wearers * simulator.frames + frames // size):
            start = int(frames[positions[0]]) // size * size
            wearer = int(wearers[positions[0]])
            states = simulator.wearing(wearer, self.mount)[1]
            camera = self.units(wearer)[self.camera.name] if self.units else self.camera
            images = camera.record(states[start : start + size], simulator.seed, start)
            yield positions, images[frames[positions] - start]
