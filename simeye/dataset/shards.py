"""Data sets on disk: immutable `.npz` shards, and a manifest that is written last."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from simeye import formats
from simeye.arrays import Array
from simeye.dataset.dataset import SIMULATED, Dataset, Shows, groups_of
from simeye.dataset.images import Batch, Images
from simeye.errors import InputError

MANIFEST = "dataset.json"
ROW_FIELDS = ("labels", "subject", "session", "left_out", "held_out")


def shard_name(index: int) -> str:
    return f"shards/{index:06d}.npz"


def shard_bytes(arrays: Mapping[str, Array]) -> bytes:
    """Keys are ROW_FIELDS and others of the frame, and `CAMERA/FIELD` for each camera's."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for key, array in arrays.items():
            entry = zipfile.ZipInfo(f"{key}.npy")
            # Sensor noise hardly compresses, and inflating it would slow every read.
            entry.compress_type = (
                zipfile.ZIP_STORED if key.endswith("/image") else zipfile.ZIP_DEFLATED
            )
            with archive.open(entry, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return content.getvalue()


def read_shard(path: Path, keys: tuple[str, ...] | None = None) -> dict[str, Array]:
    try:
        with np.load(path, allow_pickle=False) as shard:
            return {key: shard[key] for key in keys or shard.files}
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: this shard is missing or damaged ({error}).") from None


def is_shard_folder(path: Path) -> bool:
    return (path / MANIFEST).is_file() and (path / "shards").is_dir()


def read_manifest(folder: Path) -> dict[str, Any]:
    return formats.DATA_SET.read(folder / MANIFEST, dict[str, Any])


def read_shards(folder: Path) -> Dataset:
    manifest = read_manifest(folder)
    counts = manifest["shard_frames"]
    parts = [read_shard(folder / shard_name(index), ROW_FIELDS) for index in range(len(counts))]
    starts = np.cumsum([0, *counts])
    return Dataset(
        images={
            name: _ShardImages(folder, f"{name}/image", starts, tuple(camera["size_px"]))
            for name, camera in manifest["cameras"].items()
        },
        unit=manifest.get("unit", "deg"),
        shows=Shows(manifest.get("shows", Shows.NEAR_EYE)),
        label_source=SIMULATED,
        format="rendered",
        **{key: np.concatenate([part[key] for part in parts]) for key in ROW_FIELDS},  # type: ignore[arg-type]
    )


@dataclass(frozen=True, eq=False)
class _ShardImages(Images):
    folder: Path
    key: str
    starts: Array
    size: tuple[int, int]

    @property
    def size_px(self) -> tuple[int, int]:
        return self.size

    def batches(self, rows: Array) -> Iterator[Batch]:
        shards = np.searchsorted(self.starts, rows, side="right") - 1
        for positions in groups_of(shards):
            index = int(shards[positions[0]])
            frames = read_shard(self.folder / shard_name(index), (self.key,))[self.key]
            yield positions, frames[rows[positions] - self.starts[index]]
