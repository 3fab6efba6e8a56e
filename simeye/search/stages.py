"""The three stages of a study, each on data of its own."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simeye.arrays import Array, stream
from simeye.dataset import splits
from simeye.dataset.dataset import Dataset, groups_of
from simeye.design import cost
from simeye.design.calibration import ALL_FRAMES, FROM_SCRATCH
from simeye.design.layout import Camera, Layout
from simeye.design.rig import assemble
from simeye.design.study import Study
from simeye.errors import InputError
from simeye.estimators.population import CHOOSING_EFFORT
from simeye.evaluation import buildability
from simeye.evaluation.intervals import MIN_UNITS
from simeye.evaluation.scoring import Score, score
from simeye.evaluation.simulated import simulated_score
from simeye.mounts import mount_of
from simeye.mounts.base import Problem
from simeye.search.own import NO_CODE, OWN_CONSTRAINT, OwnCode
from simeye.sources.recording import Recording
from simeye.sources.simulator import CHOOSING, REPORTING, SCREENING, Simulator

OVER_BUDGET = "over budget"
PROBLEM_KINDS = (*buildability.KINDS, OVER_BUDGET, OWN_CONSTRAINT)
MIN_HELD_SIDE_PX = 64
SUBJECTS_TO_RESERVE_FROM = 6
PEOPLE_FOR_A_POPULATION = 8  # three to report on, one to test while searching, and four to train on


@dataclass(frozen=True, eq=False)
class Stages:
    """All that a worker needs to score any layout of a study."""

    study: Study
    recording: Recording | None = None
    split: str | None = None
    reserved: Array | None = None  # a recording's rows that only the report is tested on

    @classmethod
    def of(cls, study: Study) -> Self:
        if study.source.path is None:
            for layout in _given_layouts(study):
                buildability.refuse_nonsense(layout)
            return cls(study, split=study.protocol.split)
        finest = max((study.sweep and study.sweep.resolution_px) or study.space.resolution_px)
        side = max(MIN_HELD_SIDE_PX, round(1.5 * finest / study.space.crop[0]))
        recording = Recording.open(study.source.path).held_in_memory(side)
        usual = (
            "subject" if study.settled.points is not None else splits.default_split(recording.data)
        )
        split = study.protocol.split or usual
        try:
            if study.settled.points is not None:
                _require_population(recording.data, split, study)
            return cls(study, recording, split, _reserve(recording.data, split, study.seed))
        except InputError as error:
            raise InputError(f"{recording.path}: {error}") from None

    def check(
        self, layout: Layout, own: OwnCode = NO_CODE
    ) -> tuple[cost.Cost, tuple[Problem, ...]]:
        """Its cost, and why it is out of the question."""
        if self.recording is None:
            rig = assemble(layout)
            spent, problems = cost.cost(rig), list(buildability.problems(rig))
        else:
            spent, problems = cost.count(layout), []
        for name, limit in self.study.budget:
            used = getattr(spent, name)
            if used is None and self.study.uses(name):
                raise InputError(
                    f"{layout.name}: its {name} is not known, so it cannot be compared."
                )
            if limit is not None and used > limit:
                message = f"{name} is {used:.4g}, over the budget of {limit:g}"
                problems.append(Problem(OVER_BUDGET, message, used / limit - 1))
        return replace(spent, own=own.cost_of(layout)), (*problems, *own.problems(layout))

    def score(self, stage: str, layout: Layout) -> Score:
        study = self.study
        estimator = study.search.screening if stage == SCREENING else study.estimator
        # A given test set is all reserved, so the search has to split the training frames.
        split = (
            None if self.recording and self.split == "given" and stage != REPORTING else self.split
        )
        if self.recording is None:
            effort = CHOOSING_EFFORT if stage == CHOOSING else 1.0
            result = simulated_score(self.simulator(stage), layout, estimator, effort=effort)
        else:
            by = FROM_SCRATCH if stage == SCREENING else study.settled.calibrated_by
            data = self._recorded(stage).dataset(layout)
            result = score(data, estimator, split, study.seed, calibrated_by=by)
        needs_frames = stage != SCREENING or study.search.error == "worst"
        return result if needs_frames else replace(result, frames=None)

    def simulator(self, stage: str) -> Simulator:
        """Screening is always from scratch, which ranks layouts much as a population model does."""
        protocol = self.study.settled.choosing() if stage == CHOOSING else self.study.settled
        wearers = {
            SCREENING: protocol.screening_wearers,
            CHOOSING: protocol.choosing_wearers or 0,
            REPORTING: protocol.reporting_wearers,
        }
        if stage == SCREENING:
            frames = min(protocol.frames, protocol.screening_frames)
            protocol = protocol.changed(frames=frames, calibration=FROM_SCRATCH)
        return replace(Simulator.of(self.study, stage, wearers[stage]), protocol=protocol)

    def _recorded(self, stage: str) -> Recording:
        assert self.recording is not None and self.reserved is not None
        data = self.recording.data
        if stage == REPORTING:
            return replace(self.recording, data=replace(data, train_only=~self.reserved))
        return replace(self.recording, data=data.select(data.usable & ~self.reserved))


def _given_layouts(study: Study) -> list[Layout]:
    """What the user placed by hand. A place that the sampler chooses is never refused."""
    space, grids = study.space, study.sweep.each_grid() if study.sweep else ()
    given = [*study.search.start, *(layout for grid in grids for layout in grid.layouts)]
    if space.fixed or space.gaze_origin_mm:
        somewhere = Camera(name="any", position_mm=mount_of(study).sites()[0].tolist())
        keys = {"name": study.name, "gaze_origin_mm": space.gaze_origin_mm, **study.mounting}
        given.append(Layout(cameras=space.fixed or (somewhere,), **keys))
    return given


def _require_population(data: Dataset, split: str, study: Study) -> None:
    people, by = len(np.unique(data.subject[data.usable])), study.settled.calibration
    if by == ALL_FRAMES or split != "subject" or people < PEOPLE_FOR_A_POPULATION:
        raise InputError(
            f"On a recording, a search takes the calibration none or N-point, split by subject, of "
            f"at least {PEOPLE_FOR_A_POPULATION} people. This is {by}, by {split}, of {people}. "
            "Calibrate from-scratch."
        )


def _reserve(data: Dataset, split: str, seed: int) -> Array:
    """A third of the people or, where they are few, a third of each one's groups."""
    if split == "given" and data.held_out is not None:
        return data.held_out
    usable, rng = np.flatnonzero(data.usable), stream(seed, "reserve")
    people = [usable[rows] for rows in groups_of(data.subject[usable])]
    by_subject = split == "subject" or len(people) >= SUBJECTS_TO_RESERVE_FROM
    reserved = np.zeros(len(data), bool)
    for rows in [usable] if by_subject else people:
        codes = splits.groups(data.select(rows), "subject" if by_subject else split)
        distinct = np.unique(codes)
        if len(distinct) < 3:
            raise InputError(
                f"A study needs at least 3 {split}s, to search on some and report on others. "
                "Set another split under [protocol]."
            )
        count = max(len(distinct) // 3, min(MIN_UNITS, len(distinct) - 2))
        reserved[rows] = np.isin(codes, rng.permutation(distinct)[:count])
    return reserved
