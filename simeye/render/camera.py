"""A whole simulated camera: a renderer followed by the sensor model, at a fixed exposure."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simeye.arrays import Array, stream
from simeye.design.conditions import Conditions
from simeye.design.population import Population
from simeye.eye import states as eye_states
from simeye.eye.states import States
from simeye.eye.wearers import ADULTS, nominal_wearer
from simeye.render.ray_tracer import RayTracer
from simeye.render.renderer import Radiance, Renderer
from simeye.render.sensor import SensorModel
from simeye.render.view import View

CHUNK_SAMPLES = 600_000  # rendered at a time, so that the radiance stays in the processor's cache
_METERING_GAZES_DEG = [(0, 0), (-15, -10), (15, 10)]


def make_renderer(name: str, view: View) -> Renderer:
    if name == "pyrender":
        from simeye.render.rasteriser import Rasteriser

        return Rasteriser(view)
    return RayTracer(view)


class Setting(NamedTuple):
    """What a camera is exposed for, and rendered by."""

    conditions: Conditions
    renderer: str = "raytrace"
    population: Population = ADULTS


class Shot(NamedTuple):
    states: States  # as the renderer was given them
    radiance: Radiance
    images: Array  # (n, height, width[, colour]) from 0 to 1


class SimulatedCamera:
    def __init__(
        self,
        view: View,
        conditions: Conditions,
        renderer: str = "raytrace",
        population: Population = ADULTS,
    ) -> None:
        self.view, self.conditions, self.population = view, conditions, population
        self.renderer = make_renderer(renderer, view)

    @property
    def name(self) -> str:
        return self.view.camera.name

    @property
    def part(self) -> str:
        """The name of the rig's camera that these images come from."""
        return self.name

    @property
    def size_px(self) -> tuple[int, int]:
        return self.view.camera.intrinsics.size_px

    def facing(self, states: States) -> States:
        """The states to render, for a picture of them through this view."""
        return states

    @cached_property
    def sensor(self) -> SensorModel:
        """Exposed once, for the palest skin and in the brighter part of the conditions' light."""
        lux = self.conditions.lux_at(0.75)
        typical = eye_states.posed(
            replace(nominal_wearer(self.population), skin_tone=0.0),
            _METERING_GAZES_DEG,
            ambient_lux=lux,
            infrared_w_m2=lux / 1000 * self.conditions.infrared_w_m2_per_klux,
            sun_share=self.conditions.sun_share,
        )
        return SensorModel.exposed_for(self.view, self.renderer.render(typical))

    @property
    def chunk_frames(self) -> int:
        width, height = self.view.grid.size_px
        return max(CHUNK_SAMPLES // (width * height), 1)

    def develop(self, radiance: Radiance, states: States, seed: int, start: int) -> Array:
        """The sensor's reading of frames that begin at `start` in a wearer's recording."""
        unit = (states.wearer.name, self.view.camera.name)
        shots = stream(seed, "shots", *unit, start) if self.conditions.sensor_noise else None
        return self.sensor.read(radiance, stream(seed, "device", *unit), shots)

    def shoot(self, states: States, seed: int, start: int, with_parts: bool = False) -> Shot:
        """Of at most `chunk_frames`."""
        radiance = self.renderer.render(states, with_parts=with_parts)
        return Shot(states, radiance, self.develop(radiance, states, seed, start))

    def shots(
        self, states: States, seed: int, start: int = 0, with_parts: bool = False
    ) -> Iterator[Shot]:
        for at in range(0, len(states), self.chunk_frames):
            yield self.shoot(states[at : at + self.chunk_frames], seed, start + at, with_parts)

    def record(self, states: States, seed: int, start: int = 0) -> Array:
        return np.concatenate([shot.images for shot in self.shots(states, seed, start)])
