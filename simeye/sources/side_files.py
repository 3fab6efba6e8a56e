"""The small files beside a recording's videos, which a crash may leave empty or torn."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from simeye.arrays import Array
from simeye.errors import InputError

Content = TypeVar("Content")


def has_content(file: Path | None) -> bool:
    return file is not None and file.is_file() and file.stat().st_size > 0


def is_written(file: Path, problems: list[str]) -> bool:
    """An empty file counts as absent, with a problem."""
    if file.is_file() and not has_content(file):
        problems.append(f"{file.name} is not used: empty, as after a crash")
    return has_content(file)


def optional(
    file: Path | None, read: Callable[[Path], Content], problems: list[str]
) -> Content | None:
    """None if the file is absent. One that is empty or damaged counts as absent, with a problem."""
    if file is None or not is_written(file, problems):
        return None
    try:
        return read(file)
    except InputError as error:
        fault = str(error).removeprefix(f"{file}: ").rstrip(".")
        problems.append(f"{file.name} is not used: {fault}")
        return None


def read_numbers(path: Path) -> Array:
    """A `.npy` file as floats. One that holds pickled objects is refused."""
    try:
        return np.load(path, allow_pickle=False).astype(float)
    except (OSError, ValueError, EOFError, TypeError, AttributeError):
        raise InputError(f"{path}: damaged, or not a plain array of numbers.") from None


def read_json(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{file}: damaged; it should hold a JSON object.") from None
