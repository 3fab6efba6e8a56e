"""Reading a study's store while it may still be written."""

import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from simeye.errors import InputError
from simeye.evaluation.scoring import Score
from simeye.results.folder import SUMMARY_FILE, read_summary
from simeye.results.records import Design, Summary, Trial
from simeye.results.store import STORE_FILE, Store
from simeye.sources.simulator import CHOOSING, REPORTING

_TRIAL = TypeAdapter(Trial)
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A study as far as it has come."""

    folder: Path
    facts: dict[str, Any] = field(default_factory=dict)
    trials: dict[int, Trial] = field(default_factory=dict)  # by number, ascending
    contenders: int = 0  # trained so far
    reported: dict[int, Score] = field(default_factory=dict)
    summary: Summary | None = None  # once it has finished
    changed_s: float = 0.0  # when the last result arrived, since the epoch

    @property
    def study(self) -> dict[str, Any]:
        """The resolved study, as its file would hold it."""
        return self.facts.get("identity", {})

    @property
    def name(self) -> str:
        return self.study.get("name", self.folder.name)

    @property
    def simulated(self) -> bool:
        return not self.study.get("source", {}).get("content")

    @property
    def is_experiment(self) -> bool:
        """Its points are measured under protocols of their own, and there is no front."""
        return bool(self.study.get("sweep", {}).get("measured directly"))

    @property
    def planned(self) -> int:
        return max(self.facts.get("trials", 0), len(self.trials))

    @cached_property
    def screened(self) -> list[Trial]:
        return [trial for trial in self.trials.values() if trial.screened]

    @cached_property
    def unit(self) -> str:
        return next((t.screened.unit for t in self.screened if t.screened), "deg")

    @cached_property
    def front(self) -> tuple[Design, ...]:
        """The finished front or, until then, what has been confirmed. These have no file yet."""
        if self.summary:
            return self.summary.front
        return tuple(
            Design(
                "", number, cost.cameras, cost.pixels, cost.data_rate_kbit_s, cost.power_mw,
                score.error, score.chance, score.evidence,
            )
            for number, score in self.reported.items()
            for cost in [self.trials[number].cost]
        )  # fmt: skip


class StudyReader:
    """Each look parses only the trials that are new. It never writes to the store."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / STORE_FILE
        self._latest = Snapshot(folder)
        self._seen: object = None
        self._one_at_a_time = threading.Lock()

    def look(self) -> Snapshot:
        """The same object as last time, if nothing has changed."""
        with self._one_at_a_time:
            try:
                summary, progress = self._path.with_name(SUMMARY_FILE), self._read(self._progress)
                finished = summary.exists()
                state = (progress, finished and summary.stat().st_mtime_ns)
                if state != self._seen:
                    self._latest, self._seen = self._caught_up(*progress, finished), state
            except (OSError, sqlite3.Error) as error:
                raise InputError(f"{self._path}: cannot be read as a study ({error}).") from None
            return self._latest

    def scores(self, stage: str) -> dict[int, Score]:
        return self._read(lambda db: Store(self._path.parent, db).scores(stage))

    def _progress(self, db: sqlite3.Connection) -> tuple[dict[str, Any], int, dict[str, int]]:
        """The facts, and how many trials and scores of each stage there are."""
        if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'scores'").fetchall():
            return {}, 0, {}  # a run that is still creating its tables
        [(trials,)] = db.execute("SELECT count(*) FROM trials")
        stages = dict(db.execute("SELECT stage, count(*) FROM scores GROUP BY stage"))
        return Store(self._path.parent, db).facts(), trials, stages

    def _caught_up(
        self, facts: dict[str, Any], stored: int, stages: dict[str, int], finished: bool
    ) -> Snapshot:
        old, folder = self._latest, self._latest.folder
        if not (facts or stored):
            return Snapshot(folder)
        if facts.get("identity") != old.facts.get("identity") or stored < len(old.trials):
            old = Snapshot(folder)  # the folder was emptied and used again
        # Scores come before trials, so that every score's trial is there.
        reported = old.reported
        if finished or stages.get(REPORTING, 0) != len(reported):
            reported = self.scores(REPORTING)
        trials, summary = self._with_new(old.trials), read_summary(folder) if finished else None
        if summary and summary.trials == facts.get("trials", summary.trials):
            # What a longer run left behind, and the finalists of a shorter one, do not count.
            trials = {number: trial for number, trial in trials.items() if number < summary.trials}
            finalists = {design.number for design in summary.front}
            reported = {number: score for number, score in reported.items() if number in finalists}
        else:
            summary = None
        changed_s = self._path.stat().st_mtime
        with suppress(FileNotFoundError):  # a run's commits go to its log first
            changed_s = max(changed_s, Path(f"{self._path}-wal").stat().st_mtime)
        return Snapshot(
            folder, facts, trials, stages.get(CHOOSING, 0), reported, summary, changed_s
        )

    def _with_new(self, known: dict[int, Trial]) -> dict[int, Trial]:
        """Trials arrive out of order, so reading starts at the first one that is missing."""
        trials = dict(known)
        start = next(number for number in count() if number not in known)
        query = "SELECT number, trial FROM trials WHERE number >= ?"
        for number, text in self._read(lambda db: db.execute(query, (start,)).fetchall()):
            if number not in trials:
                try:
                    trials[number] = _TRIAL.validate_json(text)
                except ValueError:
                    raise InputError(f"{self._path}: trial {number} is damaged.") from None
        return dict(sorted(trials.items()))

    def _read(self, query: Callable[[sqlite3.Connection], T]) -> T:
        """No connection is kept, since a run can start and end its log only while there is none."""
        with closing(sqlite3.connect(f"{self._path.resolve().as_uri()}?mode=ro", uri=True)) as db:
            return query(db)
