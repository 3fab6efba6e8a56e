"""Writing files so that a crash never leaves a half-written one under its real name."""

import csv
import io
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from simeye.errors import InputError


def write(path: Path, content: str | bytes) -> None:
    """The file takes the place of `path` only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_many(folder: Path, files: Mapping[str, bytes]) -> None:
    """Small files that count for nothing until a manifest, written afterwards, names them."""
    for parent in {(folder / name).parent for name in files}:
        parent.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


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


def require_unused(path: Path) -> None:
    """Refuse to write where anything of the user's would be replaced."""
    if path.is_file() or (path.is_dir() and any(path.iterdir())):
        raise InputError(f"{path}: already exists, and is left as it is. Choose another name.")
