import shutil
import sqlite3
import threading
from contextlib import closing

import pytest

from simeye import InputError
from simeye.results import store as stores
from simeye.results.reader import StudyReader
from simeye.results.store import LOCK_FILE, STORE_FILE, open_store


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != LOCK_FILE}


def reading(folder):
    address = f"{(folder / STORE_FILE).as_uri()}?mode=ro"
    db = sqlite3.connect(address, uri=True, check_same_thread=False)
    db.execute("BEGIN")
    db.execute("SELECT * FROM facts").fetchall()
    return db


def test_a_reader_that_never_lets_go_fails_no_commit_and_no_run(tmp_path, monkeypatch):
    monkeypatch.setattr(stores, "LAST_READ_S", 0.01)
    with open_store(tmp_path) as store:
        db = reading(tmp_path)
        store.note(trials=3)
        assert StudyReader(tmp_path).look().planned == 3
    db.close()
    with open_store(tmp_path) as store:
        assert store.facts() == {"trials": 3}
    assert list(files(tmp_path)) == [STORE_FILE]


def test_a_store_that_was_being_read_as_its_run_ended_is_one_file_that_looking_leaves(tmp_path):
    with open_store(tmp_path) as store:
        store.note(trials=3)
        threading.Timer(0.05, reading(tmp_path).close).start()
    before = files(tmp_path)
    assert list(before) == [STORE_FILE]
    assert StudyReader(tmp_path).look().planned == 3
    assert files(tmp_path) == before


@pytest.mark.parametrize("while_folding_the_log", [False, True])
def test_a_killed_run_is_read_and_resumed_from_its_log(tmp_path, while_folding_the_log):
    live, killed = tmp_path / "live", tmp_path / "killed"
    with open_store(live) as store:
        store.note(identity={"name": "x" * 20_000})
        (live / "study.toml").touch()
        shutil.copytree(live, killed)
    if while_folding_the_log:  # the header is written first, and counts pages that are not there
        with (killed / STORE_FILE).open("r+b") as file:
            file.write((killed / f"{STORE_FILE}-wal").read_bytes()[56 : 56 + 4096])
    assert StudyReader(killed).look().study
    with open_store(killed) as store:
        assert "identity" in store.facts()


@pytest.mark.parametrize("its_log_is_left", [False, True])
def test_another_programs_database_with_a_log_is_untouched(tmp_path, its_log_is_left):
    folder = tmp_path / "live"
    folder.mkdir()
    with closing(sqlite3.connect(folder / STORE_FILE)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE players (name TEXT)")
        if its_log_is_left:
            folder = shutil.copytree(folder, tmp_path / "killed")
    before = files(folder)
    with pytest.raises(InputError, match="not a study folder"), open_store(folder):
        pass
    assert files(folder) == before
