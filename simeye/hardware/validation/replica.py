"""A capture's own protocol, repeated by simulated wearers: its targets, times and sessions."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from simeye.arrays import Array
from simeye.dataset import shards, splits
from simeye.dataset.dataset import Dataset, distance, groups_of
from simeye.design import geometry
from simeye.design.conditions import Conditions, Protocol
from simeye.design.layout import Layout
from simeye.design.rig import assemble
from simeye.design.tablet import Tablet
from simeye.errors import InputError
from simeye.eye.states import Schedule
from simeye.sources.simulator import REPORTING, Simulator

# Without times in the capture: a frame at the same or a nearby gaze is the next of a video.
VIDEO_STEP_DEG, VIDEO_STEP_S, NEW_TARGET_S, UNRELATED_S = 2.0, 0.02, 1.0, 100.0
EDGE_SHARE = 0.05  # of a screen: how far past its edge a roughly measured target may lie
# Targets centre on the middle of a screen, 0.5. Read at 1.25x, the least of the usual display
# scales, they centre on 0.4 in both axes.
CORNER_SHARE = 0.42


def likely_conditions(path: Path, data: Dataset) -> Conditions:
    """Those that simeye rendered it under; else `lab` for fixed targets, and `mobile` for the rest."""
    if (path / shards.MANIFEST).is_file():
        return Conditions.parse(
            shards.read_manifest(path).get("conditions"), path / shards.MANIFEST
        )
    return Conditions.shipped("mobile" if splits.target_groups(data) is None else "lab")


def require_on_screen(data: Dataset, tablet: Tablet) -> None:
    """Refuse labels that are not centimetres on this tablet's screen.

    Only the capture can say whose pixels its labels count, so a layout never converts them.
    """
    if data.unit == "px":
        panel = "{} by {}".format(*tablet.screen_px) if tablet.screen_px else "resolution"
        raise InputError(
            "Its labels are pixels of a screen of unknown size. In capture.toml, under [screen], "
            "give that screen's size_mm, and its size_px in the labels' own pixels. Those need not "
            f"be this tablet's {panel}: a browser counts half as many on a 2x screen."
        )
    if data.unit != "cm":
        raise InputError(
            "Its labels are angles, and a tablet needs places on its screen. Label it with "
            "screen_x_cm and screen_y_cm, and give no screen.distance_mm in capture.toml."
        )
    shares = data.labels[data.labelled] * 10 / tablet.screen_mm
    if shares.min() < -EDGE_SHARE or shares.max() > 1 + EDGE_SHARE:
        raise InputError("Its targets lie outside the layout's screen. Check tablet.screen_mm.")
    if (shares.min(axis=0) + shares.max(axis=0) < 2 * CORNER_SHARE).all():
        raise InputError(
            "Its targets reach only {:.0%} across the layout's screen and {:.0%} down, as if they "
            "were of a smaller screen or in larger units. Check tablet.screen_mm, and that size_px "
            "in capture.toml is in the labels' own pixels.".format(*shares.max(axis=0))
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
    def of(
        cls,
        person: Dataset,
        layout: Layout,
        conditions: Conditions,
        wearers: int,
        seed: int,
        renderer: str = "raytrace",
    ) -> Self:
        if layout.tablet is None and person.unit != "deg":
            raise InputError(
                "Its labels are places on a screen and not angles, so they cannot be simulated. "
                "Describe the screen, with its distance_mm, under [screen] in capture.toml."
            )
        depth = 2 / (1 / np.array(conditions.target_depth_mm)).sum()
        targets_mm = assemble(layout).gaze_origin_mm + geometry.direction(person.labels) * depth
        if layout.tablet:
            targets_mm = layout.tablet.points_mm(person.labels)
        schedule = Schedule(
            target_mm=targets_mm,
            session=np.unique(person.session, return_inverse=True)[1],
            held_out=np.zeros(len(person), bool) if person.held_out is None else person.held_out,
            time_s=_likely_times(person) if person.time_s is None else person.time_s,
        )
        return cls(
            Simulator(conditions, Protocol(), REPORTING, wearers, seed, renderer, schedule), person
        )

    def dataset(self, layout: Layout) -> Dataset:
        simulated = self.simulator.dataset(layout)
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
