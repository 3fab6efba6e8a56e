"""One layout scored on two sources: a prototype's capture, and its simulated replica."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.special import stdtrit

from simeye.dataset.dataset import Dataset, groups_of
from simeye.design.layout import Layout
from simeye.evaluation.evidence import Evidence
from simeye.evaluation.intervals import MIN_UNITS, Error, unit_means
from simeye.evaluation.scoring import Score
from simeye.evaluation.warnings import warnings
from simeye.hardware.validation.diagnosis import Diagnosis
from simeye.printable import Printable
from simeye.sources.recording import Recording

AS_PREDICTED, WORSE, BETTER, TOO_LITTLE = (
    "as predicted",
    "worse",
    "better",
    "too little data to say",
)
RESOLUTIONS_PX = (1, 2, 3, 5, 8, 12, 20)
MIN_TEST_FRAMES, ALL_SUBSETS_UP_TO, MAP_CELLS = 50, 6, (7, 5)


@dataclass(frozen=True)
class Variant:
    """The capture scored with fewer cameras or other resolutions, by kernel ridge."""

    cameras: tuple[str, ...]
    resolution_px: int | None
    error: Error


@dataclass(frozen=True)
class MapCell:
    label: tuple[float, float]
    error: float
    frames: int


@dataclass(frozen=True)
class Validation(Printable):
    format: int
    layout: str
    capture: str
    conditions: str
    verdict: str
    measured: Error
    predicted: Error  # its interval is that of the simulated wearers' mean
    predicted_range: tuple[float, float] | None  # where 95% of captures like this one should fall
    chance: Error
    protocol: Evidence
    by_resolution: tuple[Variant, ...]
    by_cameras: tuple[Variant, ...]
    error_map: tuple[MapCell, ...]
    diagnosis: Diagnosis | None
    notes: tuple[str, ...]
    problems: tuple[str, ...] = ()  # why the layout cannot be built as it is written

    @property
    def warnings(self) -> tuple[str, ...]:
        return warnings(self.problems, self.measured.mean, self.chance.mean)


def predicted_range(predicted: Score, people: int) -> tuple[float, float] | None:
    """A prediction interval for the mean of this many new wearers, whose errors are log-normal."""
    assert predicted.frames is not None
    logs = np.log(np.maximum(unit_means(predicted.frames.errors, predicted.frames.units), 1e-9))
    if predicted.evidence.subjects < MIN_UNITS:
        return None
    spread = logs.std(ddof=1)
    centre = logs.mean() + spread**2 / 2 * (1 - 1 / people)
    half = stdtrit(len(logs) - 1, 0.975) * spread * np.sqrt(1 / people + 1 / len(logs))
    return float(np.exp(centre - half)), float(np.exp(centre + half))


def verdict(measured: Score, expected: tuple[float, float] | None) -> str:
    evidence = measured.evidence
    too_few_groups = evidence.subjects == 1 and evidence.units < MIN_UNITS
    if expected is None or too_few_groups or evidence.test_frames < MIN_TEST_FRAMES:
        return TOO_LITTLE
    return (
        WORSE
        if measured.error.mean > expected[1]
        else BETTER
        if measured.error.mean < expected[0]
        else AS_PREDICTED
    )


def error_map(measured: Score) -> tuple[MapCell, ...]:
    assert measured.frames is not None
    labels, errors = measured.frames.labels.astype(float), measured.frames.errors
    shares = (labels - labels.min(axis=0)) / (np.ptp(labels, axis=0) * 1.0001 + 1e-9)
    cells = (shares * MAP_CELLS).astype(int) @ [MAP_CELLS[1], 1]
    return tuple(
        MapCell(tuple(labels[rows].mean(axis=0).tolist()), float(errors[rows].mean()), len(rows))
        for rows in groups_of(cells)
    )


def by_resolution(
    recording: Recording, layout: Layout, quick: Callable[[Dataset], Error]
) -> tuple[Variant, ...]:
    finest = min(
        (min(size) for size in recording.sizes_in_view(layout) if size != (1, 1)), default=0
    )
    names = tuple(name for stack in layout.stacks for name in stack)
    return tuple(
        Variant(names, side, quick(recording.dataset(layout, side_px=side)))
        for side in RESOLUTIONS_PX
        if side <= finest
    )


def by_cameras(data: Dataset, quick: Callable[[Dataset], Error]) -> tuple[Variant, ...]:
    """Every subset or, of many cameras, each alone and each left out. A mirrored pair stays together."""
    count = len(data.stacks)
    sizes = range(1, count + 1) if count <= ALL_SUBSETS_UP_TO else (1, count - 1, count)
    variants = []
    for stacks in (subset for size in sizes for subset in combinations(data.stacks, size)):
        names = tuple(name for stack in stacks for name in stack)
        subset = replace(data, images={name: data.images[name] for name in names}, stacks=stacks)
        variants.append(Variant(names, None, quick(subset)))
    return tuple(variants)
