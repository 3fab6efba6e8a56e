"""The study folder's only record: an SQLite file to which each result is committed on arrival."""

import io
import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from simeye import formats, storage
from simeye.errors import InputError
from simeye.evaluation.scoring import Frames, Score
from simeye.results.records import Trial

STORE_FILE, LOCK_FILE = "results.sqlite", ".lock"
APPLICATION_ID = int.from_bytes(b"seye")  # in SQLite's header; older stores have 0
LAST_READ_S = 2.0  # that a run waits, as it ends, for a read in progress
_SCHEMA = """
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS trials (number INTEGER PRIMARY KEY, trial TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS scores (
    stage TEXT, number INTEGER, score TEXT NOT NULL, frames BLOB NOT NULL, PRIMARY KEY (stage, number)
);
"""
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'"
_IDENTITY = "SELECT 1 FROM facts WHERE name = 'identity'"
_TRIAL = TypeAdapter(Trial)
_SCORE_PARTS = {
    name: TypeAdapter(Score.__annotations__[name]) for name in ("error", "chance", "evidence")
}


class Store:
    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder, self._db = folder, connection

    def facts(self) -> dict[str, Any]:
        stored = {name: json.loads(text) for name, text in self._db.execute("SELECT * FROM facts")}
        return formats.STUDY.current(stored, self.folder / STORE_FILE)

    def note(self, **facts: Any) -> None:
        with self._db:
            rows = [(name, json.dumps(value)) for name, value in facts.items()]
            self._db.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", rows)

    def trials(self) -> dict[int, Trial]:
        rows = self._db.execute("SELECT * FROM trials ORDER BY number")
        return {number: _TRIAL.validate_json(text) for number, text in rows}

    def add_trial(self, trial: Trial) -> None:
        with self._db:
            self._db.execute(
                "INSERT INTO trials VALUES (?, ?)", (trial.number, _TRIAL.dump_json(trial).decode())
            )

    def scores(self, stage: str) -> dict[int, Score]:
        """By trial number, with each test frame's error."""
        scores = {}
        for number, text, blob in self._db.execute(
            "SELECT number, score, frames FROM scores WHERE stage = ?", (stage,)
        ).fetchall():  # at once, so that no lock is held while they are decoded
            parts = {
                name: _SCORE_PARTS[name].validate_python(value)
                for name, value in json.loads(text).items()
                if value
            }
            with np.load(io.BytesIO(blob), allow_pickle=False) as arrays:
                scores[number] = Score(**parts, frames=Frames(**arrays))
        return scores

    def add_score(self, stage: str, number: int, score: Score) -> None:
        assert score.frames is not None
        blob = io.BytesIO()
        np.savez_compressed(blob, **vars(score.frames))
        text = json.dumps(asdict(replace(score, frames=None)))
        with self._db:
            self._db.execute(
                "INSERT INTO scores VALUES (?, ?, ?, ?)", (stage, number, text, blob.getvalue())
            )


def _is_free_or_ours(folder: Path) -> bool:
    """Looks without writing, since another program may keep a file of the same name."""
    if not folder.is_dir():
        return not folder.exists()
    names = set(storage.own_files(folder)) - {LOCK_FILE}
    if STORE_FILE not in names:
        return not names
    try:
        # Any other way of opening it may replay that program's log, or leave files beside it.
        address = f"{(folder / STORE_FILE).as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as db:
            db.execute("PRAGMA writable_schema = ON")  # reads a header that a kill left ahead
            if db.execute("PRAGMA application_id").fetchone() == (APPLICATION_ID,):
                return True
            tables = {name for (name,) in db.execute(_TABLES)}
            if tables == {"facts", "trials", "scores"} and db.execute(_IDENTITY).fetchall():
                return True
    except sqlite3.Error:
        return False
    # A run that was stopped before it recorded its study has written nothing else.
    return tables <= {"facts", "trials", "scores"} and names <= {
        STORE_FILE,
        f"{STORE_FILE}-journal",
    }


def _into_one_file(connection: sqlite3.Connection) -> None:
    """Ends the log, so that the store opens from a read-only folder and needs no side files.

    That takes a moment with no reader, for which SQLite does not wait by itself. If none comes,
    or the disk is full, the log stays, with nothing lost, until the next run ends.
    """
    deadline = time.monotonic() + LAST_READ_S
    with suppress(sqlite3.Error):
        connection.executescript("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(PASSIVE);")
        while time.monotonic() < deadline:
            try:
                connection.execute("PRAGMA journal_mode = DELETE").fetchall()
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                time.sleep(0.002)


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """For writing, by one run at a time. A folder that holds anything but a study is refused."""
    folder = folder.resolve()
    path = folder / STORE_FILE
    if not _is_free_or_ours(folder):
        raise InputError(
            f"{folder}: is not a study folder, and is left as it is. Choose another --out."
        )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / LOCK_FILE, timeout=0), closing(sqlite3.connect(path)) as connection:
            if not connection.execute(_TABLES).fetchall():
                connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            connection.executescript(_SCHEMA)
            # With a write-ahead log, readers and the writer never wait for each other.
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
            try:
                yield Store(folder, connection)
            finally:
                _into_one_file(connection)
    except Timeout:
        raise InputError(
            f"{folder}: another run is using this folder. Wait for it to end."
        ) from None
    except sqlite3.Error as error:
        raise InputError(f"{path}: {error}. The results saved so far are untouched.") from None
