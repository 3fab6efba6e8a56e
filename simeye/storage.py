"""Writing files so that nothing of the user's is replaced, and nothing is left half written."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from simeye.errors import InputError

Content: TypeAlias = str | bytes
_DRAFT = ".simeye-draft-"  # begins the name of a folder that only a killed run leaves behind


def require_unused(path: Path) -> Path:
    """The real place of `path`, unless anything of the user's would be replaced there."""
    real = path.resolve()
    if any(own_files(real)) if real.is_dir() else real.exists():
        raise InputError(f"{path}: already exists, and is left as it is. Choose another name.")
    return real


def own_files(folder: Path) -> Iterator[str]:
    """The names in a folder, without simeye's abandoned drafts."""
    return (item.name for item in folder.iterdir() if not item.name.startswith(_DRAFT))


@contextmanager
def _drafting(path: Path, home: Path) -> Iterator[Path]:
    try:
        home.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=_DRAFT, dir=home) as scratch:
            yield Path(scratch, "draft")
    except OSError as error:
        if error.filename is None or _DRAFT in str(error.filename):
            error.filename = str(path)
        raise


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """A place to write a new file or folder, which becomes `path` only if the block succeeds."""
    real = require_unused(path)
    with _drafting(path, real if real.is_dir() else real.parent) as draft:
        yield draft
        require_unused(path)
        if not real.is_dir():
            draft.rename(real)
        elif draft.is_dir():  # an empty folder may be someone's working folder, so it stays
            for item in list(draft.iterdir()):
                item.rename(real / item.name)
        else:
            raise InputError(f"{path}: is a folder. Name a file.")


def create(path: Path, content: Content | Mapping[str, Content]) -> None:
    """A new file, or a new folder of the named files, whole or not at all."""
    with whole(path) as draft:
        fill(draft, content)


def fill(draft: Path, content: Content | Mapping[str, Content]) -> None:
    """Writes a file, or a folder of the named files, through to the disk."""
    if isinstance(content, Mapping):
        for name, own in content.items():
            fill(draft / name, own)
        return
    draft.parent.mkdir(parents=True, exist_ok=True)
    with draft.open("wb") as file:
        file.write(as_bytes(content))
        file.flush()
        os.fsync(file.fileno())


def write(path: Path, content: Content) -> None:
    """Replaces one of simeye's own files, once the new one is whole and on disk."""
    with _drafting(path, path.parent) as draft:
        fill(draft, content)
        draft.replace(path)


def write_all(folder: Path, files: Mapping[str, Content]) -> None:
    """Several of simeye's own files, none of which appears until all are on disk."""
    with _drafting(folder, folder) as draft:
        fill(draft, files)
        for name in files:
            (draft / name).replace(folder / name)


def write_many(folder: Path, files: Mapping[str, bytes]) -> None:
    """Small files that count for nothing until a manifest, written afterwards, names them."""
    for parent in {(folder / name).parent for name in files}:
        parent.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


def as_bytes(content: Content) -> bytes:
    return content.encode() if isinstance(content, str) else content


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Text that a spreadsheet would run as a formula is marked as plain text."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(
        [
            f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
            for cell in row
        ]
        for row in rows
    )
    return out.getvalue()


def file_name(text: str) -> str:
    """A user's name for something, made safe to be part of a path."""
    return re.sub(r"[^\w-]+", "_", text)
