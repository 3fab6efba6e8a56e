"""Which pieces of a long job are already in its folder, so that the same request can finish it."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from simeye import storage
from simeye.errors import InputError

FOLDER, REQUEST_FILE = ".simeye-unfinished", "request.json"


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __contains__(self, index: int) -> bool:
        return (self._folder / f"{index}.json").is_file()

    def __getitem__(self, index: int) -> Any:
        return json.loads((self._folder / f"{index}.json").read_bytes())

    def add(self, index: int, note: Any) -> None:
        storage.write(self._folder / f"{index}.json", json.dumps(note))


@contextmanager
def journal(out: Path, request: Mapping[str, Any]) -> Iterator[Journal]:
    """`out` must be new, or hold this request unfinished. The journal goes when the job is done."""
    folder = out / FOLDER
    if not folder.is_dir() or (
        not (folder / REQUEST_FILE).is_file() and len(list(out.iterdir())) > 1
    ):
        storage.require_unused(out)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            if not (folder / REQUEST_FILE).is_file():
                storage.write(folder / REQUEST_FILE, json.dumps(request))
            if json.loads((folder / REQUEST_FILE).read_bytes()) != request:
                raise InputError(f"{out}: was begun with other settings. Choose another --out.")
            yield Journal(folder)
    except Timeout:
        raise InputError(f"{out}: another run is using this folder. Wait for it to end.") from None
    shutil.rmtree(folder)
