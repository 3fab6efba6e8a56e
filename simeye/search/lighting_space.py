"""The optional part of a frame's space: where the lights are, their current, and the exposure."""

from typing import Any

import numpy as np
from optuna import Trial

from simeye.arrays import Array
from simeye.design.layout import Layout, Led, Light
from simeye.design.rig import assemble
from simeye.design.study import Space
from simeye.design.suggest import real, whole
from simeye.search.rim import Rim, rounded

LEVELS = ("lights", "current_ma", "exposure_ms")
LIGHT_PARAMS = ("around", "across")
LEVEL_STEP, LIGHT_STEPS = 0.2, (0.05, 0.25)  # a modest step in each
# Length scales for the surrogate, assumed: of a level's logarithm, and of the lights' places.
LOG_LEVEL, PLACE_MM = 2.5, 50.0


class Lighting:
    """Its genes are shares of their ranges: the LEVELS, on a logarithmic scale, then each light's place.

    A study that searches none of this has no genes here.
    """

    def __init__(self, space: Space, rim: Rim) -> None:
        self._space, self._rim, self.led = space, rim, space.led or Led()
        self.slots = space.lights[1] if space.lights else 0
        self._ranges = [getattr(space, name) for name in LEVELS]
        self._names = [f"light{n + 1}.{name}" for n in range(self.slots) for name in LIGHT_PARAMS]
        self.size = len(LEVELS) + len(self._names) if any(self._ranges) else 0
        self.steps = np.r_[[LEVEL_STEP] * len(LEVELS), LIGHT_STEPS * self.slots][: self.size]
        unsearched = (1, self.led.current_ma, 1)
        self._low, self._high = np.transpose(
            [given or (value, value) for given, value in zip(self._ranges, unsearched, strict=True)]
        ).astype(float)

    def suggest(self, trial: Trial) -> None:
        count = whole(trial, "lights", *self._space.lights) if self._space.lights else 0
        for name, bounds in zip(LEVELS[1:], self._ranges[1:], strict=True):
            if bounds:
                real(trial, name, *bounds, log=True)
        for name in self._names[: count * len(LIGHT_PARAMS)]:
            real(trial, name, 0, 1)

    def genes_of(self, params: dict[str, Any]) -> Array:
        levels = [params.get(name, low) for name, low in zip(LEVELS, self._low, strict=True)]
        shares = np.log(levels / self._low) / np.maximum(np.log(self._high / self._low), 1e-9)
        # Unused lights are spread around the rim, where one that is added has room.
        spare = np.arange(len(self._names)) * 0.31 % 1
        places = [params.get(name, share) for name, share in zip(self._names, spare, strict=True)]
        return np.r_[shares, places].clip(0, 1)[: self.size]

    def params_of(self, genes: Array) -> dict[str, Any]:
        if not self.size:
            return {}
        count, *levels = self.levels(genes[None])[0].tolist()
        values = [int(count), *levels, *genes[len(LEVELS) :].tolist()]
        return dict(zip([*LEVELS, *self._names], values, strict=True))

    def params_near(self, layout: Layout) -> dict[str, Any]:
        """Those that come closest to a given layout's lighting."""
        rig = assemble(layout)
        lights = [light for light in rig.lights if light.side == rig.lights[0].side]
        places = [share for light in lights for share in self._rim.nearest(light.position_mm)]
        levels = (len(lights), lights and lights[0].spec.current_ma, layout.cameras[0].exposure_ms)
        known = {name: level for name, level in zip(LEVELS, levels, strict=True) if level}
        return known | dict(zip(self._names, places, strict=False))

    def levels(self, genes: Array) -> Array:
        """(layout, LEVELS)."""
        shares = genes[:, : len(LEVELS)] if self.size else np.zeros((len(genes), len(LEVELS)))
        levels = (self._low * (self._high / self._low) ** shares).clip(self._low, self._high)
        return np.column_stack([np.rint(levels[:, 0]), levels[:, 1:]])

    def places(self, genes: Array) -> tuple[Array, Array]:
        """Per layout and slot: the position, and whether there is a light."""
        shares = genes[:, len(LEVELS) :].reshape(len(genes), self.slots, len(LIGHT_PARAMS))
        return self._rim.at(shares), np.arange(self.slots) < self.levels(genes)[:, :1]

    def features(self, genes: Array) -> Array:
        """(layout, feature), in units of their length scales."""
        columns = [np.log(self.levels(genes))[:, : self.size] / LOG_LEVEL]
        if self.slots:
            places, used = self.places(genes)
            weights = (used / used.sum(axis=1, keepdims=True))[..., None]
            middle = (places * weights).sum(axis=1)
            spread = np.sqrt(((places - middle[:, None]) ** 2 * weights).sum(axis=1))
            columns += [middle / PLACE_MM, spread[:, :2] / PLACE_MM]
        return np.hstack(columns)

    def exposure_ms(self, genes: Array) -> float | None:
        if not self._space.exposure_ms:
            return None
        return float(np.clip(round(self.levels(genes[None])[0, 2], 3), *self._space.exposure_ms))

    def applied(self, genes: Array, layout: Layout) -> Layout:
        """The layout with its lights written out, unless they are the default ones."""
        if not (self._space.lights or self._space.current_ma or self._space.led):
            return layout
        led = dict(self.led) | {"current_ma": round(float(self.levels(genes[None])[0, 1]), 2)}
        if self.slots:
            both = any(c.mirror or (c.position_mm or (0,))[0] < 0 for c in layout.cameras)
            places, used = self.places(genes[None])
            lights = [
                Light(name=f"light{slot + 1}", position_mm=rounded(place), mirror=both, **led)
                for slot, place in enumerate(places[used])
            ]
        else:
            lights = [
                Light(name=beside.name, position_mm=rounded(beside.position_mm), **led)
                for beside in assemble(layout).lights
            ]
        return layout.changed(lights=lights)
