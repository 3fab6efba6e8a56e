"""The proposer of a `[sweep]`: every point of its product, in order."""

from collections.abc import Iterator
from itertools import combinations, islice, product
from typing import Any

from simeye.design.layout import Layout
from simeye.design.study import MAX_TRIALS, Study
from simeye.errors import InputError
from simeye.results.records import Trial
from simeye.sources.recording import Recording


class Swept:
    def __init__(self, study: Study, recording: Recording | None) -> None:
        assert study.sweep is not None
        self._sweep = sweep = study.sweep
        if not sweep.layouts and recording is None:
            raise InputError(
                f'{study.name}: sweep.layouts is missing. Name one, such as "three-around".'
            )
        layouts = sweep.layouts or ((recording.whole_layout(),) if recording else ())
        self._points = list(islice(self._product(layouts), MAX_TRIALS + 1))
        self.total = len(self._points)
        if not 0 < self.total <= MAX_TRIALS:
            raise InputError(
                f"{study.name}: the sweep must have 1 to {MAX_TRIALS:,} points. Check sweep.cameras."
            )

    def _product(self, layouts: tuple[Layout, ...]) -> Iterator[tuple[Any, ...]]:
        sweep = self._sweep
        for layout in layouts:
            for count in sweep.cameras or [len(layout.cameras)]:
                for subset in combinations(layout.cameras, count):
                    axes = (sweep.resolution_px, sweep.fov_deg, sweep.sensors)
                    yield from product([layout], [subset], *(axis or [None] for axis in axes))

    def ask(self, number: int, known: Trial | None) -> tuple[dict[str, Any], Layout]:
        base, subset, side, fov_deg, sensor = self._points[number]
        params = {
            "layout": base.name,
            "cameras": " + ".join(camera.name for camera in subset),
            "resolution_px": side,
            "fov_deg": fov_deg,
            "sensor": sensor and sensor.name,
        }
        layout = base.changed(name=f"trial-{number}", cameras=subset)
        layout = layout.with_cameras(resolution_px=side, fov_deg=fov_deg, sensor=sensor)
        return {name: value for name, value in params.items() if value is not None}, layout

    def tell(self, trial: Trial) -> None:
        """A sweep's next point does not depend on any result."""
