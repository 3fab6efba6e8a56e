"""The finished pieces of a long job, kept in its folder so that the same request can finish it."""

import io
import json
import shutil
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from filelock import FileLock, Timeout
from pydantic import ConfigDict, TypeAdapter

from simeye import storage
from simeye.errors import InputError
from simeye.evaluation.cluster import Workers
from simeye.evaluation.identity import digest_of, installation_digest
from simeye.evaluation.runner import Runner

V = TypeVar("V")
FOLDER, REQUEST_FILE = ".simeye-unfinished", "request"
_ARRAY = "array number"  # the only key of what stands for an array in a piece's JSON


@dataclass(frozen=True)
class Journal(Generic[V]):
    """With no `out`, nothing is kept and nothing is written."""

    out: Path | None
    kind: type[V]  # of its pieces: a record of plain values, arrays and other such records

    def runner(
        self,
        workers: Workers,
        progress: Callable[[int], None],
        piece_of: Callable[[Any], V] = lambda result: result,
    ) -> Runner[int, V]:
        def save(number: int, result: Any) -> V:
            piece = piece_of(result)
            if self.out:
                storage.write(self.out / FOLDER / f"{number}.npz", _packed(piece))
            return piece

        return Runner(workers, self.pieces(), save, lambda done: progress(len(done)))

    def pieces(self) -> dict[int, V]:
        """A damaged one is left out, and so made again."""
        config, found = ConfigDict(arbitrary_types_allowed=True), {}
        records = TypeAdapter(tuple[self.kind], config=config)  # type: ignore[name-defined]
        for file in (self.out / FOLDER).glob("*.npz") if self.out else ():
            with suppress(ValueError, EOFError, KeyError, zipfile.BadZipFile):
                (found[int(file.stem)],) = records.validate_python([_unpacked(file)])
        return found

    def finish(self, files: Callable[[], Mapping[str, storage.Content]]) -> None:
        if self.out:
            storage.write_all(self.out, files())


@contextmanager
def journal(out: str | Path | None, kind: type[V], *request: object) -> Iterator[Journal[V]]:
    """`out` must be new, or hold this request unfinished. The journal goes when the job is done."""
    if out is None:
        yield Journal(None, kind)
        return
    place, asked = Path(out).resolve(), digest_of(installation_digest(), *request)
    folder, was_there = place / FOLDER, place.exists()
    if not (folder / REQUEST_FILE).is_file() and not (
        folder.is_dir() and list(storage.own_files(place)) == [FOLDER]
    ):
        storage.require_unused(Path(out))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            if not any(folder.glob("*.npz")):
                storage.write(folder / REQUEST_FILE, asked)
            if (folder / REQUEST_FILE).read_text(encoding="utf-8") != asked:
                raise InputError(f"{out}: was begun with other settings. Choose another --out.")
            yield Journal(place, kind)
    except Timeout:
        raise InputError(f"{out}: another run is using this folder. Wait for it to end.") from None
    except BaseException:
        if not any(folder.glob("*.npz")) and list(storage.own_files(place)) == [FOLDER]:
            shutil.rmtree(folder if was_there else place)
        raise
    shutil.rmtree(folder)


def _packed(piece: object) -> bytes:
    arrays: list[Any] = []

    def plain(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value.item() if isinstance(value, np.generic) else vars(value)
        arrays.append(value)
        return {_ARRAY: len(arrays) - 1}

    text, content = json.dumps(piece, default=plain), io.BytesIO()
    np.savez(content, *arrays, piece=np.frombuffer(text.encode(), np.uint8), allow_pickle=False)
    return content.getvalue()


def _unpacked(file: Path) -> Any:
    with np.load(file, allow_pickle=False) as stored:
        return json.loads(
            stored["piece"].tobytes(),
            object_hook=lambda table: stored[f"arr_{table[_ARRAY]}"] if _ARRAY in table else table,
        )
