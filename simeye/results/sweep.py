"""What an experiment's points add up to: means over them, figures' values, and comparisons."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simeye.arrays import Array
from simeye.design.study import Study
from simeye.design.sweep import AVERAGED, Params, Published, Selection, Sweep
from simeye.errors import InputError
from simeye.evaluation.intervals import Error
from simeye.evaluation.scoring import Score
from simeye.results.records import FITTED, MEASURED, PREDICTED, Comparison, Measurement, Trial


def _setting(params: Params) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name not in AVERAGED}


def _cells(
    points: Iterable[Params], selection: Selection, axes: Sequence[str] = ()
) -> dict[tuple[Any, ...], list[int]]:
    """The numbers of the selected points, by their values along the axes."""
    cells: dict[tuple[Any, ...], list[int]] = {}
    for number, params in enumerate(points):
        if selection.holds(params):
            cells.setdefault(tuple(params.get(name) for name in axes), []).append(number)
    return cells


def refuse_mixtures(study: Study, points: Sequence[Params]) -> None:
    """No figure or comparison may average, say, two estimators or two resolutions into one value."""
    assert study.sweep is not None
    selections: list[tuple[str, Selection, tuple[str, ...]]] = [
        *((f"figure '{figure.title}'", figure, figure.axes) for figure in study.sweep.figures),
        *((f"published value '{value.label}'", value, ()) for value in study.sweep.published),
    ]
    for called, selection, axes in selections:
        for numbers in _cells(points, selection, axes).values():
            settings = [_setting(points[number]) for number in numbers]
            for name in dict.fromkeys(name for setting in settings for name in setting):
                if len({setting.get(name) for setting in settings}) > 1:
                    raise InputError(
                        f"{study.name}: the {called} would average points that differ in {name}. "
                        f"Choose one with where.{name}{', or add it to series' * bool(axes)}."
                    )


@dataclass(frozen=True, eq=False)
class Findings:
    sweep: Sweep
    trials: Sequence[Trial]  # in order of number, with none missing
    scores: Mapping[int, Score]

    def points(self) -> tuple[Measurement, ...]:
        return tuple(self._pooled([trial.number]) for trial in self.trials)

    def means(self) -> tuple[Measurement, ...]:
        """One for each set of points that differ only in their cameras or their repeat."""
        sets: dict[object, list[int]] = {}
        for trial in self.trials:
            sets.setdefault(tuple(_setting(trial.params).items()), []).append(trial.number)
        return tuple(map(self._pooled, sets.values()))

    def values(
        self, selection: Selection, axes: Sequence[str] = ()
    ) -> dict[tuple[Any, ...], Measurement]:
        cells = _cells((trial.params for trial in self.trials), selection, axes)
        if selection.take == "best":
            cells = {
                key: [min(ns, key=lambda n: self.scores[n].error.mean)] for key, ns in cells.items()
            }
        return {key: self._pooled(numbers) for key, numbers in cells.items()}

    def comparisons(self, capture_format: str | None) -> tuple[Comparison, ...]:
        """`capture_format` is None in simulation."""
        found = [self._compared(value, capture_format) for value in self.sweep.published]
        fitted = [comparison.published for comparison in found if comparison.role == FITTED]
        return tuple(
            replace(c, baseline_ratio=fitted[0] / c.published)
            if len(fitted) == 1 and c.role == PREDICTED and c.ratio
            else c
            for c in found
        )

    def _compared(self, value: Published, capture_format: str | None) -> Comparison:
        role = PREDICTED if capture_format is None else MEASURED
        bare = Comparison(value.label, value.source, value.value, value.unit, role)
        ours = self.values(value).get(())
        if ours is None:
            return replace(bare, note="no such point was measured")
        if value.fitted and ours.params.get("conditions") == value.fitted:
            bare = replace(bare, role=FITTED)
        mean = ours.taken(value.take)
        compared = replace(bare, simeye=mean, take=value.take, error=ours.error)
        if ours.error.unit != value.unit:
            return replace(compared, note=f"not comparable: the labels are in {ours.error.unit}")
        if capture_format and capture_format != self.sweep.published_on:
            return replace(compared, note="not comparable: this is not the published data set")
        return replace(compared, ratio=mean / value.value)

    def _pooled(self, numbers: Sequence[int]) -> Measurement:
        """Frames of one person count as one unit, however many of the points they are in."""
        trials, scores = [self.trials[n] for n in numbers], [self.scores[n] for n in numbers]
        first = scores[0]

        def joined(column: str) -> Array:
            return np.concatenate([getattr(score.frames, column) for score in scores])

        errors, unit = joined("errors"), first.error.unit
        units = np.unique(joined("units"), return_inverse=True)[1]
        error = first.error if len(scores) == 1 else Error.of(errors, units, unit)
        x_error = y_error = None
        if unit != "deg":
            x_error, y_error = (Error.of(axis, units, unit) for axis in np.abs(joined("offsets")).T)
        near, far = self.sweep.viewing_distance_mm or (None, None)
        degrees = None
        if unit == "cm" and near and far:
            degrees = tuple(np.degrees(np.arctan2(10 * error.mean, [far, near])).tolist())
        means = [score.error.mean for score in scores]
        return Measurement(
            params={
                name: value
                for name, value in trials[0].params.items()
                if all(trial.params.get(name) == value for trial in trials)
            },
            numbers=tuple(numbers),
            error=error,
            frame_mean=float(errors.mean(dtype=float)),
            spread=(min(means), max(means)),
            chance=float(np.mean([score.chance.mean for score in scores])),
            x_error=x_error,
            y_error=y_error,
            degrees=degrees,
            protocol=first.evidence,
            problems=tuple(dict.fromkeys(p.message for trial in trials for p in trial.problems)),
        )
