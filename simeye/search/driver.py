"""Runs a study: screens every trial, then trains the contenders, then reports the finalists."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace

from simeye.design.layout import Layout
from simeye.evaluation.cluster import Workers
from simeye.evaluation.intervals import Error
from simeye.evaluation.scoring import Score
from simeye.results import folder
from simeye.results.recommendation import judged
from simeye.results.records import Trial
from simeye.results.store import Store
from simeye.search import front
from simeye.search.proposers import Proposer
from simeye.search.stages import Stages
from simeye.sources.simulator import CHOOSING, REPORTING, SCREENING


@dataclass(frozen=True)
class Progress:
    """With no total, `stage` is a remark, such as the forecast before the start."""

    stage: str
    done: int
    total: int
    best: Error | None = None


class Driver:
    """The only writer of the store. Workers run pure functions of a layout."""

    def __init__(
        self, stages: Stages, store: Store, workers: Workers, progress: Callable[[Progress], None]
    ) -> None:
        self._stages, self._store, self._workers, self._progress = stages, store, workers, progress
        self._shared = workers.share(stages)
        self._running: dict[Future[Score], Trial] = {}

    def screen(self, proposer: Proposer) -> list[Trial]:
        """Results are told in trial order, a fixed window late, so timing never changes a proposal."""
        window, total = self._stages.study.search.window, proposer.total
        trials = {n: trial for n, trial in self._store.trials().items() if n < total}
        by = self._stages.study.search.error
        best = min(
            (t.screened for t in trials.values() if t.screened), key=lambda e: e.mean, default=None
        )

        def save(trial: Trial) -> None:
            nonlocal best
            self._store.add_trial(trial)
            trials[trial.number] = trial
            if trial.screened and (best is None or trial.screened.mean < best.mean):
                best = trial.screened
            self._progress(Progress(SCREENING, len(trials), total, best))

        def collect(wait: bool) -> None:
            for trial, score in self._arrivals(wait):
                worst = judged(score, by) if by == "worst" else None
                save(replace(trial, screened=score.error, worst=worst, chance=score.chance.mean))

        self._progress(Progress(SCREENING, len(trials), total, best))
        for number in range(total + window):
            if number >= window:
                while number - window not in trials:
                    collect(wait=True)
                proposer.tell(trials[number - window])
            if number >= total:
                continue
            params, layout = proposer.ask(number, trials.get(number))
            if number not in trials:
                trial = Trial(
                    number, params, folder.portable(layout).table(), *self._stages.check(layout)
                )
                if trial.problems:
                    save(trial)
                else:
                    self._submit(SCREENING, trial, layout)
                collect(wait=False)
        return [trials[number] for number in range(total)]

    def confirm(self, trials: Sequence[Trial]) -> dict[int, Score]:
        """The finalists' reported scores, which have no say in who the finalists are."""
        search = self._stages.study.search
        contenders = front.contenders(trials, search.objectives, search.contenders)
        errors = {
            number: judged(score, search.error)
            for number, score in self._measure(CHOOSING, contenders).items()
        }
        return self._measure(
            REPORTING, front.pareto(contenders, errors, search.objectives, search.finalists)
        )

    def _measure(self, stage: str, trials: Sequence[Trial]) -> dict[int, Score]:
        stored = self._store.scores(stage)
        scores = {trial.number: stored[trial.number] for trial in trials if trial.number in stored}

        def collect(wait: bool) -> None:
            for trial, score in self._arrivals(wait):
                self._store.add_score(stage, trial.number, score)
                scores[trial.number] = score
            best = min(
                (score.error for score in scores.values()), key=lambda e: e.mean, default=None
            )
            self._progress(Progress(stage, len(scores), len(trials), best))

        collect(wait=False)
        for trial in sorted(trials, key=lambda trial: -trial.cost.pixels):  # the slowest first
            if trial.number not in stored:
                self._submit(stage, trial, folder.layout_of(trial, self._store.folder))
                collect(wait=False)
        while self._running:
            collect(wait=True)
        return scores

    def _submit(self, stage: str, trial: Trial, layout: Layout) -> None:
        self._running[self._workers.submit(Stages.score, self._shared, stage, layout)] = trial

    def _arrivals(self, wait: bool) -> Iterator[tuple[Trial, Score]]:
        futures = list(self._running)
        for future in (
            self._workers.first_done(futures) if wait else [f for f in futures if f.done()]
        ):
            yield self._running.pop(future), future.result()
