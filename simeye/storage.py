"""Writing files so that a crash never leaves a half-written one under its real name."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from simeye.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def require_unused(path: Path) -> None:
    """Refuse to write where anything of the user's would be replaced."""
    if path.is_file() or (path.is_dir() and any(path.iterdir())):
        raise InputError(f"{path}: already exists, and is left as it is. Choose another name.")
