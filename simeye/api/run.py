"""`simeye run`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from optuna.samplers import BaseSampler

from simeye.api.evaluate import capture_notes
from simeye.api.options import ConditionsLike, EstimatorLike, Options, PopulationLike
from simeye.dashboard.report import study_report
from simeye.dashboard.sweep_report import sweep_report
from simeye.design.layout import Layout
from simeye.design.study import SourceChoice, Study
from simeye.errors import InputError
from simeye.estimators.own import OwnEstimator
from simeye.evaluation.cluster import start_workers
from simeye.evaluation.identity import content_digest
from simeye.results import folder
from simeye.results.recommendation import recommend
from simeye.results.records import Summary
from simeye.results.store import open_store
from simeye.results.sweep import Findings, refuse_mixtures
from simeye.search.driver import Driver, Progress
from simeye.search.forecast import forecast
from simeye.search.own import NO_CODE, OWN_COST, OwnCode
from simeye.search.proposers import Sampled
from simeye.search.stages import Stages
from simeye.search.sweep import Swept
from simeye.search.sweep_driver import measure
from simeye.search.sweep_points import Experiment
from simeye.sources.simulator import CHOOSING

if TYPE_CHECKING:
    from distributed import Client


def run(
    study: str | Path | Study,
    out: str | Path,
    *,
    trials: int | None = None,
    workers: int | None = None,
    scheduler: "str | Client | None" = None,
    seed: int | None = None,
    capture: str | Path | None = None,
    conditions: ConditionsLike | None = None,
    renderer: str | None = None,
    population: PopulationLike | None = None,
    estimator: EstimatorLike | None = None,
    sampler: BaseSampler | None = None,
    cost: Callable[[Layout], float] | None = None,
    constraint: Callable[[Layout], bool | float] | None = None,
    calibration: str | None = None,
    people: int | None = None,
    subjects: int | None = None,
    frames: int | None = None,
    split: str | None = None,
    progress: Callable[[Progress], None] = lambda progress: None,
) -> Summary:
    """Run, resume or extend a study in the folder `out`; `trials` is the total.

    `cost` becomes the first objective. `constraint` allows a layout by True, or by a number up to 0.
    The other options replace the study's own keys. Workers are new processes, so a script that
    calls this needs an ``if __name__ == "__main__"`` guard, or ``workers=1``.
    """
    options = Options.of(workers=workers, estimator=estimator)
    out, study, own = Path(out), Study.load(study), OwnCode(sampler, cost, constraint)
    regressor = options.estimator if isinstance(options.estimator, OwnEstimator) else None
    _check_own_code(study, own)
    if study.sweep and trials is not None:
        raise InputError(
            f"{study.name}: a sweep runs every point of its grid, so leave --trials out."
        )
    study = study.changed(
        seed=seed,
        conditions=conditions,
        renderer=renderer,
        population=population,
        estimator=None if regressor else estimator,
        source=SourceChoice(path=Path(capture)) if capture else None,
        search=study.search.changed(
            trials=trials,
            objectives=cost and tuple(dict.fromkeys((OWN_COST, *study.search.objectives))),
        ),
        protocol=study.protocol.changed(
            wearers=subjects, frames=frames, split=split, calibration=calibration, people=people
        ),
    )
    if people is not None and (study.source.path or study.settled.points is None):
        raise InputError(
            f"{study.name}: --people sizes a simulated population model, and this has none."
        )
    code = vars(own) | {"estimator": regressor}
    # The folder's study file keeps the named estimator, since a file never names code.
    running = study.model_copy(update={"estimator": regressor}) if regressor else study
    if study.sweep and study.sweep.is_experiment:
        replaced = {"estimators": estimator, "splits": split, "conditions": conditions}
        for key in (key for key, value in replaced.items() if value is not None):
            if all(getattr(grid, key) for grid in study.sweep.each_grid()):
                raise InputError(
                    f"{study.name}: the sweep lists its own {key}, so that option would change "
                    "nothing. Edit a copy of the file."
                )
        return _experiment(
            study, Experiment.of(running), code, out, options.workers, scheduler, progress
        )
    stages = Stages.of(running)
    proposer = (
        Swept(study, stages.recording) if study.sweep else Sampled(study, stages.recording, sampler)
    )
    with open_store(out) as store:
        folder.claim(
            store, study, stages.recording.data.digest() if stages.recording else None, code
        )
        proposer.total = folder.planned(store, proposer.total)
        progress(Progress(f"Expect {forecast(stages, proposer.total)}", 0, 0))
        with start_workers(options.workers, scheduler) as pool:
            driver = Driver(stages, store, pool, progress)
            screened = driver.screen(proposer, own)
            reported = driver.confirm(screened)
        notes = capture_notes(stages.recording.data) if stages.recording else ()
        costs, search = {trial.number: trial.cost for trial in screened}, study.search
        summary = replace(
            folder.write_results(store, study, screened, reported, notes),
            recommendation=recommend(
                costs, store.scores(CHOOSING), reported, search.objectives, search.error
            ),
        )
        report = study_report(store.folder, study, summary, screened, stages.recording)
        folder.publish(store, folder.REPORT_FILE, report)
        if isinstance(proposer, Sampled):
            folder.publish(store, "optuna.sqlite", proposer.exported())
        return folder.write_summary(store, summary)


def _check_own_code(study: Study, own: OwnCode) -> None:
    if study.uses(OWN_COST) and own.cost is None:
        raise InputError(
            f"{study.name}: the objective 'own' needs simeye.run(cost=...), in Python."
        )
    if own.sampler is not None and not isinstance(own.sampler, BaseSampler):
        raise InputError("sampler is an Optuna sampler object. Name a shipped one under [search].")
    if study.sweep and (own.sampler or (study.sweep.is_experiment and own != NO_CODE)):
        raise InputError(
            f"{study.name}: this sweep measures its own points, so it cannot use that code."
        )


def _experiment(
    study: Study,
    experiment: Experiment,
    code: Mapping[str, object],
    out: Path,
    workers: int | None,
    scheduler: "str | Client | None",
    progress: Callable[[Progress], None],
) -> Summary:
    assert study.sweep is not None
    refuse_mixtures(study, [point.params for point in experiment.points])
    recording = experiment.sources.recording
    with open_store(out) as store:
        folder.claim(store, study, content_digest(recording.data) if recording else None, code)
        folder.planned(store, len(experiment.points))
        with start_workers(workers, scheduler) as pool:
            trials, scores = measure(experiment, store, pool, progress)
        findings = Findings(study.sweep, trials, scores)
        notes = capture_notes(recording.data) if recording else ()
        summary = replace(
            folder.write_results(store, study, trials, {}, notes),
            points=findings.points(),
            means=findings.means(),
            published=findings.comparisons(recording.data.format if recording else None),
            skipped=experiment.skipped,
        )
        folder.publish(store, folder.REPORT_FILE, sweep_report(summary, findings, not recording))
        return folder.write_summary(store, summary)
