"""`simeye validate`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from scipy.stats import spearmanr

from simeye import formats, storage
from simeye.api.evaluate import capture_notes
from simeye.api.options import ConditionsLike, LayoutLike, Options, PopulationLike
from simeye.dashboard.validation_report import ranking_report, strips, validation_report
from simeye.dataset import splits
from simeye.dataset.dataset import Dataset, Shows
from simeye.design.calibration import named_by
from simeye.design.layout import Layout
from simeye.design.rig import assemble
from simeye.errors import InputError
from simeye.estimators import SCREENING, estimator_class
from simeye.evaluation import buildability
from simeye.evaluation.cluster import cores
from simeye.evaluation.forecast import Forecast
from simeye.evaluation.intervals import Error
from simeye.evaluation.population import population_model
from simeye.evaluation.scoring import Score, score
from simeye.evaluation.tested import NO_REAL_EYE
from simeye.hardware.validation import outcome
from simeye.hardware.validation.diagnosis import Pairs, diagnose
from simeye.hardware.validation.outcome import Validation
from simeye.hardware.validation.replica import (
    Replica,
    likely_conditions,
    thinned,
    typical_person,
)
from simeye.mounts import mount_of
from simeye.printable import Printable
from simeye.results.folder import REPORT_FILE
from simeye.sources.recording import Recording

VALIDATION_FILE, RANKING_FILE = "validation.json", "ranking.json"
DEFAULT_FRAMES, HELD_SIDE_PX, STEPS = 2000, 128, 4


@dataclass(frozen=True)
class Ranking(Printable):
    format: int
    validations: tuple[Validation, ...]  # from the lowest measured error
    predicted_ranks: tuple[int, ...]  # of each of them, from 1
    spearman: float | None  # between the measured and the predicted errors, from three on

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(
            f"{v.layout} on {v.capture}: {w}" for v in self.validations for w in v.warnings
        )


def validate(
    layout: LayoutLike,
    capture: str | Path,
    out: str | Path | None = None,
    *,
    cropped: bool = False,
    conditions: ConditionsLike | None = None,
    population: PopulationLike | None = None,
    calibration: str | None = None,
    people: int | None = None,
    renderer: str | None = None,
    subjects: int | None = None,
    frames: int | None = None,
    resolution: int | None = None,
    estimator: str | None = None,
    split: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Validation:
    """Score a prototype's capture, simulate the same protocol, and look for what differs.

    At most `frames` of each person are used, on both sides. With `out`, a report is written there.
    Any `calibration` but from-scratch, the default, is of one model trained in simulation.
    """
    options = Options.of(
        conditions=conditions, population=population, calibration=calibration, people=people,
        renderer=renderer, subjects=subjects, frames=frames,
        resolution=resolution, estimator=estimator, split=split, seed=seed, workers=workers,
    )  # fmt: skip
    if out is not None:
        storage.require_unused(Path(out))
    design = options.layout(layout)
    recording = Recording.open(capture, cropped).named_as(design)
    buildability.refuse_nonsense(design)
    recording.sizes_in_view(design)  # a camera that is missing is reported before any work
    mount = mount_of(design)
    options = options.changed(estimator=mount.estimator if options.estimator == "auto" else None)
    if conditions is None:
        usable = recording.data.select(recording.data.usable)
        options = options.changed(conditions=likely_conditions(recording.path, usable, mount))
    try:
        result, pairs = _validated(design, recording, options, progress)
    except InputError as error:
        raise InputError(f"{capture}: {error}") from None
    if out is not None:
        pngs = strips(result, pairs)
        files = {
            REPORT_FILE: validation_report(result, pngs),
            VALIDATION_FILE: formats.as_text(result),
        }
        storage.create(Path(out), {**pngs, **files})
    return result


def _validated(
    layout: Layout, whole: Recording, options: Options, progress: Callable[[int, int], None]
) -> tuple[Validation, list[Pairs]]:
    mount_of(layout).require_labels(whole.data)
    usable = whole.data.select(whole.data.usable)
    split = options.split or splits.default_split(whole.data)
    recording = replace(whole, data=thinned(usable, options.frames or DEFAULT_FRAMES))
    data, threads = (
        recording.through(layout)[1],
        options.workers or cores(),
    )
    if not estimator_class(options.estimator).full_resolution:
        data = data.loaded()
    protocol = options.settled(on_capture=True)
    simulator = options.simulator_of(protocol)
    pretrained = None
    if protocol.points is not None and not named_by(options.estimator):
        Forecast.of_score(simulator, layout, options.estimator).announce(layout.name)
        pretrained = population_model(simulator, assemble(layout), options.estimator, threads)
        pretrained = replace(pretrained, who=NO_REAL_EYE)
    replica = Replica.of(typical_person(data), layout, simulator)
    simulated = replica.dataset(layout, own_units=pretrained is not None)
    # Resolutions and faults are judged on pictures that are the camera's own, and not crops of them.
    is_direct = simulated.shows == Shows.NEAR_EYE

    def scored(data: Dataset, estimator: str) -> Score:
        if pretrained is None:
            by_subject = named_by(estimator) and not options.split
            return score(data, estimator, None if by_subject else split, options.seed, threads)
        by = protocol.calibrated_by
        return score(
            data,
            estimator,
            options.split,
            options.seed,
            threads,
            calibrated_by=by,
            model=pretrained,
        )

    uncalibrated = mount_of(layout).estimator if named_by(options.estimator) else options.estimator

    def quick(data: Dataset) -> Error:
        name = SCREENING if is_direct else uncalibrated
        return score(data, name, split, options.seed, threads).error

    progress(0, STEPS)
    measured = scored(data, options.estimator)
    progress(1, STEPS)
    # Where `auto` always chose one kind of model on the capture, that is the one to predict.
    models = list(measured.evidence.models)
    predicted = scored(
        simulated,
        models[0] if len(models) == 1 and options.estimator == "auto" else options.estimator,
    )
    expected = outcome.predicted_range(predicted, measured.evidence.subjects)
    progress(2, STEPS)
    is_single = not is_direct and len(layout.cameras) == 1
    by_cameras = () if is_single else outcome.by_cameras(data, quick)
    by_resolution = (
        outcome.by_resolution(recording.held_in_memory(HELD_SIDE_PX), layout, quick)
        if is_direct
        else ()
    )
    progress(3, STEPS)
    diagnosis, pairs = diagnose(whole, layout, replica) if is_direct else (None, [])
    progress(4, STEPS)

    notes = list(capture_notes(whole.data))
    notes += [
        f"{count:,} frames are left out ({why})"
        for why, count in whole.data.left_out_counts().items()
    ]
    if pretrained:
        notes.append(
            "the model has seen only simulated eyes, so a measured error above the prediction need "
            "not be the prototype's fault; the errors by camera and resolution are from scratch"
        )
    if len(data) < len(usable):
        notes.append(
            f"{len(data):,} of {len(usable):,} usable frames are used, evenly spaced; --frames sets how many"
        )
    result = Validation(
        format=formats.VALIDATION.version,
        layout=layout.name,
        capture=whole.path.resolve().name,
        conditions=options.conditions.name,
        verdict=outcome.verdict(measured, expected),
        measured=measured.error,
        predicted=predicted.error,
        predicted_range=expected,
        chance=measured.chance,
        protocol=measured.evidence,
        by_resolution=by_resolution,
        by_cameras=by_cameras,
        error_map=outcome.error_map(measured),
        diagnosis=diagnosis,
        notes=tuple(notes),
        problems=tuple(problem.message for problem in buildability.problems(assemble(layout))),
    )
    return result, pairs


def rank(
    layouts: Sequence[LayoutLike], captures: Sequence[str | Path], out: str | Path, **options: Any
) -> Ranking:
    """`validate` for several layouts on one capture, one layout on several, or each on its own."""
    count = max(len(layouts), len(captures))
    if {len(layouts), len(captures)} - {1, count}:
        raise InputError(
            f"{len(layouts)} layouts and {len(captures)} captures do not pair up. Give one of "
            "either, or as many of each."
        )
    with storage.whole(Path(out)) as draft:
        return _ranked([Layout.load(layout) for layout in layouts], captures, draft, options)


def _ranked(
    designs: Sequence[Layout], captures: Sequence[str | Path], out: Path, options: dict[str, Any]
) -> Ranking:
    count = max(len(designs), len(captures))
    found = {
        f"{index + 1}": validate(
            designs[index % len(designs)],
            captures[index % len(captures)],
            out / f"{index + 1}",
            **options,
        )
        for index in range(count)
    }
    if len({result.measured.unit for result in found.values()}) > 1:
        raise InputError("The captures' errors are in different units, and cannot be ranked.")
    found = dict(sorted(found.items(), key=lambda item: item[1].measured.mean))
    measured, predicted = (
        [getattr(v, side).mean for v in found.values()] for side in ("measured", "predicted")
    )
    varied = count > 2 and len(set(measured)) > 1 and len(set(predicted)) > 1
    ranking = Ranking(
        formats.VALIDATION.version,
        tuple(found.values()),
        tuple(sorted(predicted).index(error) + 1 for error in predicted),
        float(spearmanr(measured, predicted).statistic) if varied else None,
    )
    report = ranking_report(found, ranking.predicted_ranks, ranking.spearman)
    storage.fill(out, {REPORT_FILE: report, RANKING_FILE: formats.as_text(ranking)})
    return ranking
