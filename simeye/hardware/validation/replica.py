"""A capture's own protocol, repeated by simulated wearers: its targets, times and sessions."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np

from simeye.arrays import Array
from simeye.dataset import shards, splits
from simeye.dataset.dataset import Dataset, distance, groups_of
from simeye.design.conditions import Conditions
from simeye.design.layout import Layout
from simeye.design.rig import assemble
from simeye.eye.states import Schedule
from simeye.mounts import mount_of
from simeye.mounts.base import Mount
from simeye.sources.simulator import Simulator
from simeye.sources.sitting import Production

# Without times in the capture: a frame at the same or a nearby gaze is the next of a video.
VIDEO_STEP_DEG, VIDEO_STEP_S, NEW_TARGET_S, UNRELATED_S = 2.0, 0.02, 1.0, 100.0


def likely_conditions(path: Path, data: Dataset, mount: Mount) -> Conditions:
    """Those that simeye rendered it under; else the mount's own for fixed targets, or `mobile`."""
    if (path / shards.MANIFEST).is_file():
        return Conditions.parse(
            shards.read_manifest(path).get("conditions"), path / shards.MANIFEST
        )
    return Conditions.shipped(
        "mobile" if splits.target_groups(data) is None else mount.seated_conditions
    )


def typical_person(data: Dataset) -> Dataset:
    """The subject with the median number of frames."""
    people = sorted(groups_of(data.subject), key=len)
    return data.select(people[len(people) // 2])


def thinned(data: Dataset, frames: int) -> Dataset:
    """At most this many frames of each subject, evenly spaced."""
    kept = [
        rows[np.unique(np.linspace(0, len(rows) - 1, frames).round().astype(int))]
        for rows in groups_of(data.subject)
    ]
    return data.select(np.sort(np.concatenate(kept)))


@dataclass(frozen=True, eq=False)
class Replica:
    """A source. Its data sets have the person's own labels and groups, and so the same folds."""

    simulator: Simulator
    person: Dataset

    @classmethod
    def of(cls, person: Dataset, layout: Layout, simulator: Simulator) -> Self:
        mount = mount_of(layout)
        schedule = Schedule(
            target_mm=mount.targets_mm(assemble(layout), person.labels, simulator.conditions),
            session=np.unique(person.session, return_inverse=True)[1],
            held_out=np.zeros(len(person), bool) if person.held_out is None else person.held_out,
            time_s=_likely_times(person) if person.time_s is None else person.time_s,
        )
        return cls(replace(simulator, schedule=schedule), person)

    def dataset(self, layout: Layout, own_units: bool = False) -> Dataset:
        """With `own_units`, each wearer's is mounted to the protocol's tolerance."""
        production = Production(self.simulator, assemble(layout))
        units = lru_cache(maxsize=4)(lambda wearer: production.sitting(wearer).cameras)
        simulated = self.simulator.dataset(layout, units if own_units else None)
        copies = self.person.select(np.tile(np.arange(len(self.person)), self.simulator.wearers))
        return replace(
            copies,
            images=simulated.images,
            stacks=simulated.stacks,
            subject=simulated.subject,
            left_out=simulated.left_out,
            shows=simulated.shows,
            eye_positions=simulated.eye_positions,
        )


def _likely_times(person: Dataset) -> Array:
    steps = distance(person.labels[1:], person.labels[:-1], person.unit)
    jump_s = UNRELATED_S if splits.target_groups(person) is None else NEW_TARGET_S
    return np.cumsum(np.r_[0, np.where(steps < VIDEO_STEP_DEG, VIDEO_STEP_S, jump_s)])
