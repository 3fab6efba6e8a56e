"""The points of an experiment: every combination of each grid's axes, and the data that each needs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np

from simeye.dataset.dataset import Dataset
from simeye.dataset.splits import Plan
from simeye.design.conditions import Conditions
from simeye.design.estimators import TABLETGAZE, is_for_screens
from simeye.design.layout import Layout
from simeye.design.rig import assemble
from simeye.design.study import Study
from simeye.design.sweep import Grid
from simeye.errors import InputError
from simeye.estimators import estimator_class, resolved
from simeye.evaluation import buildability
from simeye.mounts import mount_of
from simeye.results.records import Skipped
from simeye.search.sweep import Variant, variants, within_limit
from simeye.search.sweep_people import People, draws
from simeye.sources.base import Source
from simeye.sources.recording import Recording
from simeye.sources.simulator import REPORTING, Simulator


@dataclass(frozen=True, eq=False)
class Point:
    params: dict[str, Any]
    layout: Layout
    conditions: Conditions
    estimator: str
    split: str | None
    plan: Plan
    people: People
    # Equal for points that can share one rendering or decoding, and one `Estimator.prepare`.
    shares: tuple[object, ...]


@dataclass(frozen=True, eq=False)
class Sources:
    """All that a worker needs to read the data of any point."""

    study: Study
    recording: Recording | None

    def under(self, conditions: Conditions) -> Source:
        return self.recording or self.simulator(conditions)

    def simulator(self, conditions: Conditions) -> Simulator:
        study = self.study
        simulator = Simulator.of(
            study, REPORTING, study.protocol.wearers or study.protocol.reporting_wearers
        )
        return replace(simulator, conditions=conditions)


@dataclass(frozen=True, eq=False)
class Experiment:
    sources: Sources
    points: tuple[Point, ...]
    skipped: tuple[Skipped, ...]  # points for which the data has too few people, or no such groups

    @classmethod
    def of(cls, study: Study) -> Self:
        assert study.sweep is not None
        path = study.source.path
        sources = Sources(study, Recording.open(path) if path else None)
        found = [
            item
            for grid in study.sweep.each_grid()
            for item in within_limit(study, _points(sources, grid))
        ]
        skipped = tuple(item for item in found if isinstance(item, Skipped))
        if len(skipped) == len(found):
            reasons = "; ".join(dict.fromkeys(item.reason for item in skipped))
            raise InputError(f"{path or study.name}: no point can be measured: {reasons}.")
        return cls(sources, tuple(item for item in found if isinstance(item, Point)), skipped)


def _points(sources: Sources, grid: Grid) -> Iterator[Point | Skipped]:
    study, recording = sources.study, sources.recording
    assert study.sweep is not None
    if recording and grid.conditions:
        raise InputError(f"{study.name}: a recording has its own conditions, so list none.")
    by_subject = bool(grid.training_subjects or grid.partitions)
    if by_subject and set(grid.splits) - {"subject"}:
        raise InputError(
            f"{study.name}: training_subjects and partitions split by subject, so list no other."
        )
    splits = grid.splits or ("subject" if by_subject else study.protocol.split,)
    base = None
    for variant in within_limit(study, variants(study, grid, recording)):
        layout = variant.layout()
        if recording:
            recording.dataset(layout)  # a missing camera is reported before any work
        else:
            buildability.refuse_nonsense(layout)
        if variant.base is not base:
            base, data = variant.base, _columns(sources, layout)
            estimators = [resolved(name, data) for name in grid.estimators or (study.estimator,)]
            drawn = list(draws(grid, data, study.seed))
        for conditions, estimator, split, frames, (described, people) in product(
            grid.conditions or (study.conditions,), estimators, splits,
            grid.calibration_frames or (None,), drawn,
        ):  # fmt: skip
            params = {
                "grid": grid.name if study.sweep.grids else None,
                **variant.params,
                "count": len(variant.subset),
                **({} if recording else {"conditions": conditions.name} | _viewpoint(layout)),
                "estimator": estimator,
                **dict(zip(("feature", "regressor"), TABLETGAZE.get(estimator, ()), strict=False)),
                "split": split,
                "calibration_frames": frames,
                **described,
            }
            params = {name: value for name, value in params.items() if value is not None}
            try:
                study.settled_for(estimator)
            except ValueError as error:
                raise InputError(f"{study.name}: {error}.") from None
            if isinstance(people, str):
                yield Skipped(params, people)
                continue
            seen = _as_seen(variant, layout, estimator, recording)
            # With one more person than training takes, each has to be left out alone.
            folds = described.get("training_subjects", -1) + 1 or grid.folds
            plan = Plan(folds, frames, grid.calibration_among)
            shares = (conditions, *_sharing(variant, seen, estimator, recording))
            yield Point(params, seen, conditions, estimator, split, plan, people, shares)


def _columns(sources: Sources, layout: Layout) -> Dataset:
    if sources.recording:
        return sources.recording.data
    return sources.under(sources.study.conditions).dataset(layout)


def _viewpoint(layout: Layout) -> dict[str, int]:
    """Of a lone camera, from the pupil: azimuth toward the temple, and elevation."""
    angles = mount_of(layout).viewpoint_deg(assemble(layout).cameras[0])
    if len(layout.cameras) > 1 or angles is None:
        return {}
    azimuth, elevation = np.rint(angles).astype(int).tolist()
    return {"azimuth_deg": azimuth, "elevation_deg": elevation}


def _as_seen(
    variant: Variant, layout: Layout, estimator: str, recording: Recording | None
) -> Layout:
    """Estimators that find eyes or pupils get a recording's own pixels, unless a size is swept."""
    if recording is None or variant.side_px or not estimator_class(estimator).full_resolution:
        return layout
    sizes = zip(layout.cameras, recording.sizes_in_view(layout), strict=True)
    return layout.changed(cameras=tuple(c.changed(resolution_px=size) for c, size in sizes))


def _sharing(
    variant: Variant, layout: Layout, estimator: str, recording: Recording | None
) -> tuple[object, ...]:
    if estimator in TABLETGAZE:
        return layout, TABLETGAZE[estimator][0]
    if estimator_class(estimator).full_resolution:
        return layout, "screen" if is_for_screens(estimator) else "pupil"
    # Where a subset brings its own lights, or picks its own frames, its pictures are its own.
    lit_alike = recording is not None or layout.lights is not None
    own_images = mount_of(layout).stacks(layout) == layout.stacks
    if not own_images or not lit_alike or any(camera.viewpoint_deg for camera in layout.cameras):
        return (layout,)
    return variant.base, variant.side_px, variant.fov_deg, variant.sensor, variant.mirror
