"""One simulated person with one unit of a design: calibrating it, and then wearing it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from simeye.arrays import stream
from simeye.dataset.dataset import Dataset
from simeye.dataset.images import ArrayImages
from simeye.design import geometry
from simeye.design.calibration import EVERY_FRAME
from simeye.design.rig import Rig
from simeye.eye import targets
from simeye.eye.states import Schedule, sample
from simeye.mounts import mount_of
from simeye.render.camera import SimulatedCamera
from simeye.sources.simulator import Simulator, Wearing

FRAMES_AT_A_TARGET = 3  # spread over its half second; they are so alike that more add nothing
RECENTRING_TRIES = 3  # frames, of which the first that is no blink is used


@dataclass(frozen=True, eq=False)
class Production:
    """A design as it comes off the line. Every unit has the design's own exposure."""

    simulator: Simulator
    rig: Rig

    @cached_property
    def cameras(self) -> dict[str, SimulatedCamera]:
        return self.simulator.cameras(self.rig)

    def sitting(self, index: int, tolerance: tuple[float, float] | None = None) -> "Sitting":
        """With a unit mounted to the protocol's tolerance, or to this one in mm and degrees."""
        simulator = self.simulator
        tolerance = tolerance or simulator.protocol.tolerance
        if not any(tolerance):
            return Sitting(simulator, self.rig, self.cameras, index)
        unit = as_built(self.rig, *tolerance, simulator.seed, f"{simulator.cohort} {index}")
        cameras = simulator.cameras(unit)
        for name, camera in cameras.items():
            camera.sensor = self.cameras[name].sensor
        return Sitting(simulator, unit, cameras, index)


def as_built(rig: Rig, shift_mm: float, turn_deg: float, seed: int, unit: str) -> Rig:
    """Standard deviations along and about each axis, cut off at two.

    Each camera errs by itself, mirrored twins too, and the lights stay in place.
    """
    cameras = []
    for camera in rig.cameras:
        draw = stream(seed, "mounting", unit, camera.name).normal(size=(2, 3))
        shift, turn = np.clip(draw, -2, 2)
        pose = camera.mount_from_camera.copy()
        pose[:3, :3] = geometry.rotations(np.radians(turn * turn_deg)) @ pose[:3, :3]
        pose[:3, 3] += shift * shift_mm
        cameras.append(replace(camera, mount_from_camera=pose))
    return replace(rig, cameras=tuple(cameras))


@dataclass(frozen=True, eq=False)
class Sitting:
    """The cameras keep the exposure that they have, whatever the simulator's conditions."""

    simulator: Simulator
    rig: Rig
    cameras: Mapping[str, SimulatedCamera]
    index: int

    @cached_property
    def _usual(self) -> Wearing:
        return self.simulator.wearing(self.index, mount_of(self.rig.layout))

    def whole(self) -> Dataset:
        """Every frame of the protocol's schedule."""
        return self._recorded(self._usual, 0)

    def tested(self) -> Dataset:
        """The frames of the wearings that are held out."""
        return self._recorded(self._usual, 0, int(self._usual[0].held_out.argmax()))

    def calibration(self, points: int) -> Dataset:
        """Half a second at each target in a wearing of its own, or else the training wearings."""
        simulator, mount = self.simulator, mount_of(self.rig.layout)
        usual, states = self._usual
        if points == EVERY_FRAME:
            end = int(usual.held_out.argmax())
            return self._recorded((usual[:end], states[:end]), 0)
        each = Schedule(
            mount.aimed(targets.calibration_places(points), simulator.conditions),
            session=np.full(points, usual.session.max() + 1),
            held_out=np.zeros(points, bool),
        )
        held = mount.held(each, stream(simulator.seed, "calibrating", states.wearer.name))
        number, into = np.divmod(np.arange(points * FRAMES_AT_A_TARGET), FRAMES_AT_A_TARGET)
        time_s = number * targets.TARGET_S + into / FRAMES_AT_A_TARGET * targets.RECORDED_S
        schedule = replace(each[number], time_s=time_s)
        looking = sample(
            states.wearer, simulator.conditions, schedule, simulator.seed,
            None if held is None else held[number],
        )  # fmt: skip
        return replace(self._recorded((schedule, looking), len(states)), target=number)

    def recentring(self) -> Dataset:
        """One frame of a look at the middle in each tested wearing, at a moment of its own."""
        usual, states = self._usual
        sessions = np.repeat(np.unique(usual.session[usual.held_out]), RECENTRING_TRIES)
        middle = mount_of(self.rig.layout).aimed(np.zeros((1, 2)), self.simulator.conditions)
        extra = Schedule(
            np.repeat(middle, len(sessions), 0), sessions, np.zeros(len(sessions), bool)
        )
        wearing = self.simulator.also_looking(self.index, mount_of(self.rig.layout), extra)
        data = self._recorded(wearing, 2 * len(states))
        rows = np.flatnonzero(data.usable)
        return data.select(rows[np.unique(sessions[rows], return_index=True)[1]])

    def _recorded(self, wearing: Wearing, start: int, skipped: int = 0) -> Dataset:
        """`start` numbers the frames, so that no two of a person's have the same noise.

        Noise is drawn a chunk at a time, so a frame is the same however many are `skipped`.
        """
        (schedule, states), images = wearing, {}
        for name, camera in self.cameras.items():
            first = skipped - skipped % camera.chunk_frames
            frames = camera.record(states[first:], self.simulator.seed, start + first)
            images[name] = ArrayImages(frames[skipped - first :])
        kept = (schedule[skipped:], states[skipped:])
        return self.simulator.labelled(self.rig, images, [kept]).loaded()
