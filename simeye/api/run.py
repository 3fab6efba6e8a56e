"""`simeye run`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from simeye.api.evaluate import capture_notes
from simeye.api.options import ConditionsLike, Options
from simeye.dashboard.report import study_report
from simeye.dashboard.sweep_report import sweep_report
from simeye.design.study import SourceChoice, Study
from simeye.errors import InputError
from simeye.evaluation.cluster import start_workers
from simeye.results import folder
from simeye.results.recommendation import recommend
from simeye.results.records import Summary
from simeye.results.store import open_store
from simeye.results.sweep import Findings, refuse_mixtures
from simeye.search.driver import Driver, Progress
from simeye.search.forecast import forecast
from simeye.search.proposers import Sampled
from simeye.search.stages import Stages
from simeye.search.sweep import Swept
from simeye.search.sweep_driver import content_digest, measure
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
    estimator: str | None = None,
    subjects: int | None = None,
    frames: int | None = None,
    split: str | None = None,
    progress: Callable[[Progress], None] = lambda progress: None,
) -> Summary:
    """Run, resume or extend a study in the folder `out`; `trials` is the total.

    The other options replace the study's own keys. Workers are new processes, so a script that
    calls this needs an ``if __name__ == "__main__"`` guard, or ``workers=1``.
    """
    out, study, workers = Path(out), Study.load(study), Options.of(workers=workers).workers
    if study.sweep and trials is not None:
        raise InputError(
            f"{study.name}: a sweep runs every point of its grid, so leave --trials out."
        )
    study = study.changed(
        seed=seed,
        conditions=conditions,
        renderer=renderer,
        estimator=estimator,
        source=SourceChoice(path=Path(capture)) if capture else None,
        search=study.search.changed(trials=trials),
        protocol=study.protocol.changed(wearers=subjects, frames=frames, split=split),
    )
    if study.sweep and study.sweep.is_experiment:
        replaced = {"estimators": estimator, "splits": split, "conditions": conditions}
        for key in (key for key, value in replaced.items() if value is not None):
            if all(getattr(grid, key) for grid in study.sweep.each_grid()):
                raise InputError(
                    f"{study.name}: the sweep lists its own {key}, so that option would change "
                    "nothing. Edit a copy of the file."
                )
        return _experiment(study, out, workers, scheduler, progress)
    stages = Stages.of(study)
    proposer = (Swept if study.sweep else Sampled)(study, stages.recording)
    with open_store(out) as store:
        folder.claim(store, study, stages.recording.digest() if stages.recording else None)
        proposer.total = folder.planned(store, proposer.total)
        progress(Progress(f"Expect {forecast(stages, proposer.total)}", 0, 0))
        with start_workers(workers, scheduler) as pool:
            driver = Driver(stages, store, pool, progress)
            screened = driver.screen(proposer)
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


def _experiment(
    study: Study,
    out: Path,
    workers: int | None,
    scheduler: "str | Client | None",
    progress: Callable[[Progress], None],
) -> Summary:
    assert study.sweep is not None
    experiment = Experiment.of(study)
    refuse_mixtures(study, [point.params for point in experiment.points])
    recording = experiment.sources.recording
    with open_store(out) as store:
        folder.claim(store, study, content_digest(recording) if recording else None)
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
