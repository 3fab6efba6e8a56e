"""Pupil Core's msgpack files: pupil and gaze datums, notifications and stored calibrations."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import msgpack
import numpy as np

from simeye.arrays import Array
from simeye.errors import InputError
from simeye.sources.side_files import has_content, optional

Datum: TypeAlias = dict[Any, Any]
LEGACY_FILE = "pupil_data"  # before 1.8, one map of lists
_LEGACY_KEYS = {"pupil": "pupil_positions", "gaze": "gaze_positions", "notify": "notifications"}
_MAPPERS_FILE, _MAPPER_IS_ON = "gaze_mappers.msgpack", 8  # a mapper is a list, which its id begins
_NESTED_DATUM = 13  # msgpack extension type
_DAMAGE = (ValueError, TypeError, RecursionError, msgpack.UnpackException)


def _nested(code: int, content: bytes) -> Any:
    return _unpack(content) if code == _NESTED_DATUM else None


# Binocular 3D gaze of version 1 has integer keys.
_unpack = partial(msgpack.unpackb, strict_map_key=False, ext_hook=_nested, unicode_errors="replace")


def read_map(file: Path) -> Datum:
    content = file.read_bytes()
    if content[:1] in (b"\x80", b"(") and len(content) > 1:
        raise InputError(
            f"{file}: a Python pickle, which is unsafe to load. Open the recording once in Pupil "
            "Player, which converts it."
        )
    try:
        return dict(_unpack(content))
    except _DAMAGE:
        raise InputError(f"{file}: damaged; it should hold a msgpack map.") from None


def files_of(folder: Path, kind: str, problems: list[str]) -> list[Path]:
    """Of "pupil", "gaze" or "notify": what Capture recorded, or else what Player computed."""
    candidates = [folder / f"{kind}.pldata", folder / LEGACY_FILE]
    candidates += [folder / "offline_data/offline_pupil.pldata"] if kind == "pupil" else []
    found = list(filter(has_content, candidates))[:1]
    return found or (_active_mappings(folder / "offline_data", problems) if kind == "gaze" else [])


def _active_mappings(offline: Path, problems: list[str]) -> list[Path]:
    """As in Player, the gaze of all the mappers that are switched on."""
    files = list(filter(has_content, sorted(offline.glob("gaze-mappings/*.pldata"))))
    listed = optional(offline / _MAPPERS_FILE, read_map, problems) if files else None
    if listed is None:
        if len(files) > 1:
            problems.append(
                f"without {_MAPPERS_FILE}, which of Player's {len(files)} gaze mappers are switched "
                "on is not known, so none is used"
            )
        return files if len(files) == 1 else []
    endings = tuple(f"-{mapper[0]}" for mapper in listed["data"] if mapper[_MAPPER_IS_ON])
    active = [file for file in files if file.stem.endswith(endings)]
    if len(active) != 1:
        problems.append(f"{len(active)} of Player's {len(files)} gaze mappers are switched on")
    return active


def datums(folder: Path, kind: str, problems: list[str] | None = None) -> Iterator[Datum]:
    """Streamed as stored, which is not in order of time, up to the end or the first damage."""
    for file in files_of(folder, kind, []):
        if file.name == LEGACY_FILE:
            yield from read_map(file).get(_LEGACY_KEYS[kind], ())
            continue
        with file.open("rb") as opened:
            records, sound = msgpack.Unpacker(opened, strict_map_key=False), 0
            try:
                for _, content in records:
                    yield dict(_unpack(content))
                    sound = records.tell()
            except _DAMAGE:
                pass
        if sound < file.stat().st_size and problems is not None:
            problems.append(f"{file.name} is damaged after byte {sound:,}; the rest is skipped")


@dataclass(frozen=True, eq=False)
class Polynomial:
    """gaze = terms @ coefficients.T + intercept, in Pupil's normalised coordinates.

    The terms of an eye are x, y, xy, x^2, y^2 and x^2 y^2; binocular has the left's, then the right's.
    """

    coefficients: Array
    intercept: Array


def stored_polynomials(folder: Path) -> list[dict[str, Polynomial]]:
    """Each 2D calibration of version 2 or later, as `left`, `right` and `binocular` models."""
    stored = [datum.get("params") for datum in datums(folder, "notify")]
    for file in sorted(folder.glob("calibrations/*.plcal")):
        data = read_map(file).get("data")
        stored.append(data.get("calib_params") if isinstance(data, dict) else None)
    calibrations = (
        {
            name.removesuffix("_model"): Polynomial(
                np.array(model["coef_"]), np.array(model["intercept_"])
            )
            for name, model in models.items()
            if isinstance(model, dict) and "coef_" in model
        }
        for models in stored
        if isinstance(models, dict)
    )
    return list(filter(None, calibrations))
