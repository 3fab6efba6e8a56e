"""A layout under everything that a design review asks about, on the same wearers throughout."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simeye import formats
from simeye.arrays import Array
from simeye.design.layout import Layout
from simeye.design.rig import assemble
from simeye.evaluation import stress_cases as cases
from simeye.evaluation import traits
from simeye.evaluation.evidence import Evidence
from simeye.evaluation.forecast import Forecast
from simeye.evaluation.intervals import Difference, Error, Proportion
from simeye.evaluation.population import population_model
from simeye.evaluation.runner import Runner
from simeye.evaluation.stress_cases import Case, Outcome, Wearer
from simeye.evaluation.tested import Pretrained
from simeye.evaluation.traits import Group, by_wearer, pooled
from simeye.evaluation.warnings import flags, warnings
from simeye.mounts import mount_of
from simeye.mounts.base import Unsteadiness
from simeye.printable import Printable
from simeye.sources.simulator import Simulator

POPULATION = 5  # times the wearers, for the groups
SCORES = 17  # of the wearers take about as long as their cases
DEFAULT_LIMIT = 1.5  # times the mean error as designed


@dataclass(frozen=True)
class Finding:
    topic: str
    name: str
    recalibrated: bool  # whether the calibration met the change too, or only the test did
    amount: float | None  # in millimetres, people, or a calibration's points or frames
    error: Error
    change: Difference  # from the design, paired over wearers
    within_limit: Proportion  # of the wearers; for mounting, each on a unit of their own: the yield


@dataclass(frozen=True)
class Stress(Printable):
    format: int
    layout: str
    conditions: str
    seed: int
    error: Error  # as designed
    protocol: Evidence
    max_error: float  # in the error's unit
    max_error_deg: float | None  # the same, where that is degrees
    unsteadiness: Unsteadiness  # what the topic `slippage` is for this mount
    within_limit: Proportion
    findings: tuple[Finding, ...]
    population: int  # the wearers in the groups
    groups: tuple[Group, ...]
    chance: float | None = None  # the error of always answering the mean; version 1 had none
    problems: tuple[str, ...] = ()  # why the design cannot be built
    notes: tuple[str, ...] = ()

    @property
    def warnings(self) -> tuple[str, ...]:
        return warnings(self.problems, self.error.mean, self.chance)

    def flags(self, finding: Finding) -> str:
        return flags((), finding.error.mean, self.chance)

    def about(self, topic: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.topic == topic]

    @property
    def served_worst(self) -> str:
        if clear := [group for group in self.groups if group.clearly_worse]:
            worse = "; ".join(f"{g.trait}, {g.name} ({g.ratio - 1:+.0%})" for g in clear)
            return f"Clearly more error than everyone else: {worse}."
        ranked = sorted(self.groups, key=lambda group: -group.ratio)
        most = "".join(
            f"; the most is {g.trait}, {g.name} ({g.ratio - 1:+.0%})" for g in ranked[:1]
        )
        return f"Of {self.population} wearers, no group has clearly more error than the rest{most}."


def tasks(simulator: Simulator, layout: Layout) -> int:
    return POPULATION * simulator.wearers + len(cases.redesigns(simulator, layout))


def forecast(simulator: Simulator, layout: Layout, estimator: str) -> Forecast:
    one = Forecast.of_score(simulator, layout, estimator)
    wearers = Forecast.of_wearers(simulator, layout, estimator).cpu_s * SCORES
    others = cases.redesigns(simulator, layout)
    each = [one, *(Forecast.of_score(other.simulator, other.rig, estimator) for other in others)]
    return Forecast(
        wearers + sum(part.cpu_s for part in each), max(part.bytes_per_process for part in each)
    )


def stressed(
    simulator: Simulator,
    layout: Layout,
    estimator: str,
    max_error: float | None,
    runner: Runner[int, Outcome],
) -> Stress:
    count, population = simulator.wearers, POPULATION * simulator.wearers
    mount, workers, others = mount_of(layout), runner.workers, cases.redesigns(simulator, layout)
    training = None
    if simulator.protocol.points is not None:
        training = workers.submit(population_model, simulator, assemble(layout), estimator)
    for number, other in enumerate(others):
        runner.submit(-1 - number, cases.Redesign.outcome, other, estimator)
    shared = workers.share((simulator, layout, estimator, training and training.result()))
    done = runner.run((index, (_sit, shared, index)) for index in range(population))
    outcomes = [done[index] for index in range(population)]
    tested = outcomes[:count]
    redesigned = [done[-1 - number] for number in range(len(others))]
    errors: dict[Case, list[Array]] = {}
    for case, frames in (item for outcome in (*tested, *redesigned) for item in outcome.cases):
        errors.setdefault(case, []).append(frames)

    designed = [outcome.errors for outcome in tested]
    limit = max_error or float(f"{DEFAULT_LIMIT * pooled(designed, mount.unit).mean:.2g}")

    def within_limit(frames: Sequence[Array]) -> Proportion:
        return Proportion.of(np.array([one.mean() <= limit for one in frames]))

    def finding(case: Case) -> Finding:
        change = Difference.paired(*by_wearer(errors[case]), *by_wearer(designed), mount.unit)
        return Finding(
            **vars(replace(case, amount=None if case.amount is None else float(case.amount))),
            error=pooled(errors[case], mount.unit),
            change=change,
            within_limit=within_limit(errors[case]),
        )

    wearers = [simulator.wearing(index, mount)[1].wearer for index in range(population)]
    return Stress(
        format=formats.STRESS.version,
        layout=layout.name,
        conditions=simulator.described,
        seed=simulator.seed,
        error=pooled(designed, mount.unit),
        protocol=_evidence(tested, estimator),
        max_error=limit,
        max_error_deg=limit if mount.unit == "deg" else None,
        unsteadiness=mount.unsteadiness,
        within_limit=within_limit(designed),
        findings=tuple(map(finding, sorted(errors, key=_place))),
        population=population,
        chance=float(np.mean([outcome.chance for outcome in tested])),
        groups=traits.groups(wearers, [outcome.errors for outcome in outcomes], mount.unit),
    )


def _sit(shared: tuple[Simulator, Layout, str, Pretrained | None], index: int) -> Outcome:
    wearer = Wearer(*shared, index)
    return wearer.stressed() if index < wearer.simulator.wearers else wearer.plain()


def _place(case: Case) -> tuple[Any, ...]:
    return cases.TOPICS.index(case.topic), case.amount or 0, case.name, case.recalibrated


def _evidence(outcomes: Sequence[Outcome], estimator: str) -> Evidence:
    """Of the wearers' separate scores, taken together."""
    each = [outcome.evidence for outcome in outcomes]
    return replace(
        each[0],
        estimator=str(estimator),
        models=dict(sorted(sum((Counter(one.models) for one in each), Counter()).items())),
        subjects=len(each),
        train_frames=round(np.mean([one.train_frames for one in each])),
        test_frames=sum(len(outcome.errors) for outcome in outcomes),
        interval_over="subject",
        units=len(each),
        left_out=dict(sum((Counter(one.left_out) for one in each), Counter())),
    )
