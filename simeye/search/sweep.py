"""The layouts of a `[sweep]`, and the proposer that screens every one of them in order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, islice, product
from math import comb
from typing import Any, TypeVar

from simeye.arrays import stream
from simeye.design.files import suggestion
from simeye.design.layout import Camera, Layout
from simeye.design.rig import assemble
from simeye.design.sensor import Sensor
from simeye.design.study import MAX_TRIALS, Study
from simeye.design.sweep import Grid
from simeye.errors import InputError
from simeye.results.records import Trial
from simeye.sources.recording import Recording

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Variant:
    """Some of a layout's cameras, with one value from each axis that changes them."""

    base: Layout
    subset: tuple[Camera, ...]
    side_px: int | None
    fov_deg: float | None
    sensor: Sensor | None
    mirror: bool | None

    @property
    def params(self) -> dict[str, Any]:
        params = {
            "layout": self.base.name,
            "cameras": " + ".join(camera.name for camera in self.subset),
            "resolution_px": self.side_px,
            "fov_deg": self.fov_deg,
            "sensor": self.sensor and self.sensor.name,
        }
        return {name: value for name, value in params.items() if value is not None}

    def layout(self) -> Layout:
        return self.base.changed(cameras=self.subset).with_cameras(
            resolution_px=self.side_px, fov_deg=self.fov_deg, sensor=self.sensor, mirror=self.mirror
        )


def variants(study: Study, grid: Grid, recording: Recording | None) -> Iterator[Variant]:
    if not grid.layouts and recording is None:
        raise InputError(
            f'{study.name}: sweep.layouts is missing. Name one, such as "three-around", or give '
            "a recording with --capture."
        )
    for layout in grid.layouts or ((recording.whole_layout(),) if recording else ()):
        names = [camera.name for camera in layout.cameras]
        for name in (name for name in grid.use if name not in names):
            raise InputError(
                f"{study.name}: {layout.name} has no camera '{name}'. {suggestion(name, names)}"
            )
        if grid.keep_lights and layout.lights is None and recording is None:
            layout = _with_its_lights(layout)
        cameras = [camera for camera in layout.cameras if camera.name in (grid.use or names)]
        for count in grid.cameras or [len(cameras)]:
            for subset in _subsets(cameras, count, grid.subsets, study.seed):
                axes = (grid.resolution_px, grid.fov_deg, grid.sensors)
                for values in product(*(axis or [None] for axis in axes)):
                    yield Variant(layout, subset, *values, grid.mirror)  # type: ignore[arg-type,call-arg]


def _with_its_lights(layout: Layout) -> Layout:
    if layout.coordinates == "cad":
        raise InputError(f"{layout.name}: keep_lights needs its lights written out as [[light]].")
    return layout.changed(lights=tuple(light.spec for light in assemble(layout).lights))


def _subsets(
    cameras: list[Camera], count: int, limit: int | None, seed: int
) -> Iterable[tuple[Camera, ...]]:
    if limit is None or comb(len(cameras), count) <= limit:
        return combinations(cameras, count)
    rng, drawn = stream(seed, "subsets", count), set[tuple[int, ...]]()
    while len(drawn) < min(limit, MAX_TRIALS + 1):
        drawn.add(tuple(sorted(rng.permutation(len(cameras))[:count].tolist())))
    return (tuple(cameras[index] for index in indices) for indices in sorted(drawn))


def within_limit(study: Study, points: Iterable[T]) -> list[T]:
    listed = list(islice(points, MAX_TRIALS + 1))
    if not 0 < len(listed) <= MAX_TRIALS:
        raise InputError(
            f"{study.name}: the sweep must have 1 to {MAX_TRIALS:,} points. Check sweep.cameras."
        )
    return listed


class Swept:
    def __init__(self, study: Study, recording: Recording | None) -> None:
        assert study.sweep is not None
        self._variants = within_limit(study, variants(study, study.sweep.each_grid()[0], recording))
        self.total = len(self._variants)

    def ask(self, number: int, known: Trial | None) -> tuple[dict[str, Any], Layout]:
        variant = self._variants[number]
        return variant.params, variant.layout().changed(name=f"trial-{number}")

    def tell(self, trial: Trial) -> None:
        """A sweep's next point does not depend on any result."""
