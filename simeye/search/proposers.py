"""Who says which layout is next: an Optuna sampler, or anything with its interface."""

import math
import sqlite3
import warnings
from contextlib import closing
from copy import deepcopy
from typing import Any, Protocol

import optuna
from optuna.exceptions import ExperimentalWarning
from optuna.samplers import BaseSampler, NSGAIISampler, RandomSampler, TPESampler

from simeye.arrays import stream
from simeye.design.layout import Layout
from simeye.design.study import Study
from simeye.mounts import mount_of
from simeye.results.records import Trial
from simeye.search.frame_space import FrameSpace
from simeye.search.guided import Guide, Proposal
from simeye.search.recording_space import RecordingSpace
from simeye.search.stages import PROBLEM_KINDS
from simeye.sources.recording import Recording

UNBUILDABLE_ERROR = 1e4
POPULATION = 24


class Proposer(Protocol):
    total: int

    def ask(self, number: int, known: Trial | None) -> tuple[dict[str, Any], Layout]:
        """Called in order. `known` is the stored trial of that number, when resuming."""

    def tell(self, trial: Trial) -> None:
        """Called in order, a fixed window behind `ask`."""


class Sampled:
    """Optuna runs in memory, and is rebuilt on resume by replaying the stored trials."""

    def __init__(
        self, study: Study, recording: Recording | None, sampler: BaseSampler | None = None
    ) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.study, self.total = study, study.search.trials
        space = self._space = (
            RecordingSpace(study, recording)
            if recording
            else mount_of(study).own_space(study) or FrameSpace(study)
        )
        self._own, self._resumed = deepcopy(sampler), False
        guided = study.search.sampler == "auto" and sampler is None
        self._guide = Guide(study, space) if guided and isinstance(space, FrameSpace) else None
        directions = [optuna.study.StudyDirection.MINIMIZE] * (1 + len(study.search.objectives))
        self._optuna = optuna.create_study(
            study_name=study.name, directions=directions, sampler=RandomSampler()
        )
        self._running: dict[int, optuna.Trial] = {}

    def ask(self, number: int, known: Trial | None) -> tuple[dict[str, Any], Layout]:
        sampler = self._optuna.sampler = self._sampler(number, replayed=known is not None)
        if known is not None:
            self._optuna.enqueue_trial(known.params)
        elif isinstance(self._space, FrameSpace) and number < len(self.study.search.start):
            self._optuna.enqueue_trial(self._space.params_near(self.study.search.start[number]))
        trial = self._running[number] = self._optuna.ask()
        if isinstance(sampler, NSGAIISampler):  # which a replayed trial would otherwise never get
            frozen = self._optuna.get_trials(deepcopy=False)[number]
            generation = sampler.get_trial_generation(self._optuna, frozen)
            if generation:
                sampler.get_parent_population(self._optuna, generation)
        layout = self._space(trial)
        if self._guide:
            self._guide.note(trial.params)
        return trial.params, layout

    def tell(self, trial: Trial) -> None:
        """An unbuildable layout completes with graded violations: TPE learns nothing from failures."""
        running = self._running.pop(trial.number)
        if self._guide:
            self._guide.tell(trial)
        for kind in PROBLEM_KINDS:
            running.set_constraint(kind, sum(p.excess for p in trial.problems if p.kind == kind))
        values = [trial.judged if trial.screened else UNBUILDABLE_ERROR]
        values += [getattr(trial.cost, name) for name in self.study.search.objectives]
        # In logarithms, halving an error counts the same wherever it happens on the front.
        self._optuna.tell(running, [math.log10(max(value, 1e-9)) for value in values])

    def exported(self) -> bytes:
        """An SQLite file for Optuna's own tools. Its objective values are base-10 logarithms."""
        with closing(sqlite3.connect(":memory:")) as database:
            storage = optuna.storages.RDBStorage(
                "sqlite://", engine_kwargs={"creator": lambda: database}
            )
            copy = optuna.create_study(
                storage=storage, study_name=self.study.name, directions=self._optuna.directions
            )
            with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
                search = self.study.search
                names = (f"{search.error}_error", *search.objectives)
                copy.set_metric_names([f"log10_{name}" for name in names])
            copy.add_trials(self._optuna.get_trials(deepcopy=False))
            storage.remove_session()
            content = database.serialize()
            storage.engine.dispose()
        return content

    def _sampler(self, number: int, replayed: bool) -> BaseSampler:
        """Samplers do not save their random state, so each trial gets one seeded for it alone."""
        if self._own:
            if replayed and not self._resumed:
                self._own.reseed_rng()  # or its seed would propose the stored trials again
                self._resumed = True
            return self._own
        seed = int(stream(self.study.seed, "sampler", number).integers(2**32))
        if self._guide:
            return Proposal({} if replayed else self._guide.propose(number), seed)
        if self.study.search.sampler == "nsga2":
            return NSGAIISampler(population_size=POPULATION, seed=seed)
        if self.study.search.sampler == "random":
            return RandomSampler(seed)
        return TPESampler(n_startup_trials=POPULATION, seed=seed)
