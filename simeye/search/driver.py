"""Runs a study: screens every trial, then trains the contenders, then reports the finalists."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from simeye.design.layout import Layout
from simeye.evaluation.cluster import Workers
from simeye.evaluation.intervals import Error
from simeye.evaluation.runner import Runner
from simeye.evaluation.scoring import Score
from simeye.results import folder
from simeye.results.recommendation import judged
from simeye.results.records import Trial
from simeye.results.store import Store
from simeye.search import front
from simeye.search.own import NO_CODE, OwnCode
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


def _least(errors: Iterable[Error | None]) -> Error | None:
    return min(filter(None, errors), key=lambda error: error.mean, default=None)


class Driver:
    """The only writer of the store. Workers run pure functions of a layout."""

    def __init__(
        self, stages: Stages, store: Store, workers: Workers, progress: Callable[[Progress], None]
    ) -> None:
        self._stages, self._store, self._workers, self._progress = stages, store, workers, progress
        self._shared = workers.share(stages)

    def screen(self, proposer: Proposer, own: OwnCode = NO_CODE) -> list[Trial]:
        """Results are told in trial order, a fixed window late, so timing never changes a proposal."""
        window, total = self._stages.study.search.window, proposer.total
        trials = {number: trial for number, trial in self._store.trials().items() if number < total}
        best = _least(trial.screened for trial in trials.values())

        def save(number: int, trial: Trial) -> Trial:
            nonlocal best
            self._store.add_trial(trial)
            best = _least([best, trial.screened])
            return trial

        def report(done: dict[int, Trial]) -> None:
            self._progress(Progress(SCREENING, len(done), total, best))

        runner = Runner(self._workers, trials, save, report)
        report(trials)
        for number in range(total + window):
            if number >= window:
                proposer.tell(runner.result(number - window))
            if number >= total:
                continue
            params, layout = proposer.ask(number, trials.get(number))
            if number not in trials:
                table = folder.portable(layout).table()
                trial = Trial(number, params, table, *self._stages.check(layout, own))
                if trial.problems:
                    runner.add(number, trial)
                else:
                    runner.submit(number, _screened, self._shared, trial, layout)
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

        def save(number: int, score: Score) -> Score:
            self._store.add_score(stage, number, score)
            return score

        def report(done: dict[int, Score]) -> None:
            best = _least(score.error for score in done.values())
            self._progress(Progress(stage, len(done), len(trials), best))

        slowest_first = sorted(trials, key=lambda trial: -trial.cost.pixels)
        return Runner(self._workers, scores, save, report).run(
            (t.number, (Stages.score, self._shared, stage, folder.layout_of(t, self._store.folder)))
            for t in slowest_first
        )


def _screened(stages: Stages, trial: Trial, layout: Layout) -> Trial:
    score, by = stages.score(SCREENING, layout), stages.study.search.error
    worst = judged(score, by) if by == "worst" else None
    return replace(trial, screened=score.error, chance=score.chance.mean, worst=worst, by=by)
