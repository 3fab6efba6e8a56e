"""Reading a study's store while it may still be written, without taking any lock."""

import math
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing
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

ROWS_A_READ = 500  # few enough to fit between two commits of a busy writer
ATTEMPTS, PAUSE_S = 40, 0.005
ABANDONED_S = 30  # an older journal was left by a killed run
_CHANGE_COUNTER = slice(24, 28)  # of SQLite's file header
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
    """Each look parses only the trials that are new. Nothing in the folder is written or locked."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / STORE_FILE
        self._latest = Snapshot(folder)
        self._seen: object = None
        self._one_at_a_time = threading.Lock()

    def look(self) -> Snapshot:
        """The same object as last time, if nothing has changed."""
        with self._one_at_a_time:
            state = None
            try:
                summary = self._path.with_name(SUMMARY_FILE)
                finished = summary.exists()
                state = (self._stamp(), finished and summary.stat().st_mtime_ns)
                if state != self._seen:
                    self._latest, self._seen = self._caught_up(self._latest, finished), state
            except (OSError, sqlite3.Error) as error:
                if state and not isinstance(error, OSError) and not self._undisturbed(state[0]):
                    return self._latest  # the writer never paused; the next look catches up
                raise InputError(f"{self._path}: cannot be read as a study ({error}).") from None
            return self._latest

    def scores(self, stage: str) -> dict[int, Score]:
        return self._read(lambda db: Store(self._path.parent, db).scores(stage))

    def _caught_up(self, old: Snapshot, finished: bool) -> Snapshot:
        folder = old.folder
        if self._rows("SELECT count(*) FROM sqlite_master WHERE name = 'scores'") == [(0,)]:
            return Snapshot(folder)  # a run that is still creating its tables
        facts = self._read(lambda db: Store(folder, db).facts())
        [(stored,)] = self._rows("SELECT count(*) FROM trials")
        if facts.get("identity") != old.facts.get("identity") or stored < len(old.trials):
            old = Snapshot(folder)  # the folder was emptied and used again
        # Scores come before trials, so that every score's trial is there.
        stages = dict(self._rows("SELECT stage, count(*) FROM scores GROUP BY stage"))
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
        return Snapshot(
            folder, facts, trials, stages.get(CHOOSING, 0), reported, summary, changed_s
        )

    def _with_new(self, known: dict[int, Trial]) -> dict[int, Trial]:
        """Trials arrive out of order, so reading starts at the first one that is missing."""
        trials = dict(known)
        start = next(number for number in count() if number not in known)
        query = "SELECT number, trial FROM trials WHERE number >= ? ORDER BY number LIMIT ?"
        while rows := self._rows(query, start, ROWS_A_READ):
            for number, text in rows:
                if number not in trials:
                    try:
                        trials[number] = _TRIAL.validate_json(text)
                    except ValueError:
                        raise InputError(f"{self._path}: trial {number} is damaged.") from None
            start = rows[-1][0] + 1
        return dict(sorted(trials.items()))

    def _rows(self, query: str, *values: int) -> list[Any]:
        return self._read(lambda db: db.execute(query, values).fetchall())

    def _read(self, query: Callable[[sqlite3.Connection], T]) -> T:
        """An ordinary reader's lock would make the writer wait, so this one takes none.

        It reads again if a commit overlapped the read. If one outlasts every attempt, the last read
        stands: rows are only ever added, and any that it misses are found by the next look.
        """
        address = f"{self._path.resolve().as_uri()}?mode=ro&immutable=1"

        def attempt() -> T:
            with closing(sqlite3.connect(address, uri=True)) as connection:
                return query(connection)

        for _ in range(ATTEMPTS):
            before = self._stamp()
            try:
                result = attempt()
                if self._undisturbed(before):
                    return result
            except Exception:  # a torn page can fail in any of the decoders
                if self._undisturbed(before):
                    raise
            time.sleep(PAUSE_S)
        return attempt()

    def _stamp(self) -> tuple[bytes, int, bool]:
        """The number of commits, the time of the last, and whether one is under way."""
        with self._path.open("rb") as file:
            commits = file.read(_CHANGE_COUNTER.stop)[_CHANGE_COUNTER]
        try:
            begun_s = self._path.with_name(f"{STORE_FILE}-journal").stat().st_mtime
        except FileNotFoundError:
            begun_s = -math.inf
        return commits, self._path.stat().st_mtime_ns, time.time() - begun_s < ABANDONED_S

    def _undisturbed(self, before: tuple[bytes, int, bool]) -> bool:
        return not before[2] and self._stamp() == before
