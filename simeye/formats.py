"""The version of each stored format, and the one reader that brings an older file up to date."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from pydantic import TypeAdapter

from simeye.errors import InputError

T = TypeVar("T")
Table: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Format:
    """A key that is added with a default needs no new version. Any other change needs a migration."""

    remedy: str = ""  # for a damaged file
    migrations: tuple[Callable[[Table], Table], ...] = ()  # the first turns version 1 into 2

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def stamped(self, table: Table) -> Table:
        return {"format": self.version} | table

    def current(self, table: Table, origin: str | Path) -> Table:
        """`table` as today's version would hold it, without its `format` key."""
        keys = [key for key in table if key.lower() == "format"]
        version = table[keys[0]] if keys else 1
        if type(version) is not int or version < 1:
            raise InputError(f"{origin}: format is a whole number from 1, not {version!r}.")
        if version > self.version:
            raise InputError(f"{origin}: format {version} is not known here. Upgrade simeye.")
        table = {key: value for key, value in table.items() if key not in keys}
        for migrate in self.migrations[version - 1 :]:
            table = migrate(table)
        return table

    def read(self, path: Path, record: type[T]) -> T:
        """A JSON file as a record."""
        try:
            table = json.loads(path.read_bytes())
            if "format" not in table:
                raise KeyError
            table = self.current(table, path)
            return TypeAdapter(record).validate_python(self.stamped(table))
        except InputError:
            raise
        except (OSError, ValueError, AttributeError, KeyError, TypeError, RecursionError):
            raise InputError(f"{path}: missing or damaged. {self.remedy}") from None


def as_text(result: Any) -> str:
    """What `Format.read` reads."""
    return json.dumps(asdict(result), indent=2) + "\n"


def _stress_2(stress: Table) -> Table:
    """Version 1 was of glasses alone, and kept a design's problems among its notes."""
    prefix, notes = "as designed, ", stress["notes"]
    slips = [finding["amount"] for finding in stress["findings"] if finding["topic"] == "slippage"]
    return stress | {
        "max_error": stress["max_error_deg"],
        "unsteadiness": {
            "title": "Slippage",
            "axis": "Vertical slip (mm, standard deviation)",
            "explanation": "Calibrated as designed, then worn with more or less slip.",
            "unit": "mm",
            "amounts": slips,
        },
        "problems": [note.removeprefix(prefix) for note in notes if note.startswith(prefix)],
        "notes": [note for note in notes if not note.startswith(prefix)],
    }


DESIGN = Format()  # layout, study, sensor, frame and conditions files
CAPTURE = Format()
STUDY = Format("Run the study again to finish it.")
DATA_SET = Format("It is not a finished data set.")
MODEL = Format()
VALIDATION = Format("Run simeye validate again.")
STRESS = Format("Run simeye stress again.", (_stress_2,))
COMPARISON = Format("Run simeye compare again.")
EXPORT = Format()
