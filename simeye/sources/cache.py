"""What was slow to compute, from a recording or a simulation, kept in the user's cache folder.

The entries hold pictures of people's eyes and models of designs, so only their owner may read them.
A cache that is full, damaged or read-only costs time and never changes a result.
"""

import hashlib
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TypeAlias

import av
import cv2
import numpy as np
from platformdirs import user_cache_path

from simeye.arrays import Array
from simeye.dataset.images import Batch, Pane, Reduced
from simeye.package import code_digest

MAX_BYTES = 4_000_000_000
LARGEST_SHARE = 0.25  # of the cache, that one entry may take
SUFFIX = ".simeye-cache"
Chunk: TypeAlias = tuple[Array, ...]


def root() -> Path:
    """Each of simeye's caches has a folder of its own here."""
    return Path(os.environ.get("SIMEYE_CACHE") or user_cache_path("simeye", appauthor=False))


def folder(kind: str = "captures") -> Path:
    return root() / kind


def stamp(file: Path) -> tuple[int, ...] | None:
    """Changes with the file, even when a copying tool restores its modification time."""
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def entry_of(key: Iterable[object], kind: str) -> Path:
    digest = hashlib.sha256()
    for part in (code_digest("sources", "dataset"), av.__version__, cv2.__version__, *key):
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
        digest.update(b"|")
    return folder(kind) / f"{digest.hexdigest()[:40]}{SUFFIX}"


def chunks(
    key: Iterable[object], compute: Callable[[], Iterable[Chunk]], kind: str = "captures"
) -> Iterator[Chunk]:
    """What `compute` yields, streamed from disk if it has run to its end under this key before."""
    entry = entry_of(key, kind)
    archive = _opened(entry)
    if archive is None:
        yield from _stored(entry, compute())
        return
    with archive:
        for _, names in groupby(archive.namelist(), lambda name: name.partition("-")[0]):
            yield tuple(np.lib.format.read_array(archive.open(name)) for name in names)


def arrays(key: Iterable[object], compute: Callable[[], Chunk]) -> Chunk:
    (only,) = chunks(key, lambda: [compute()])
    return only


@dataclass(frozen=True, eq=False)
class CachedReduction(Reduced):
    """Cameras that share a video are reduced together, so that it is decoded once."""

    def batches(self, rows: Array) -> Iterator[Batch]:
        pane = self.source if isinstance(self.source, Pane) else Pane(self.source, 0, 1)
        fingerprint = pane.whole.fingerprint(rows)
        if fingerprint is None:
            yield from super().batches(rows)
            return

        def compute() -> Iterator[Chunk]:
            for positions, frames in pane.whole.batches(rows):
                yield positions, *map(self.shrink, np.split(frames, pane.count, axis=2))

        key = ("reduced", self.size, self.crop, pane.count, *fingerprint)
        for chunk in chunks(key, lambda: _merged(compute())):
            yield chunk[0], chunk[1 + pane.index]


def _merged(small: Iterable[Chunk], at_least_bytes: int = 2_000_000) -> Iterator[Chunk]:
    """Few large chunks load much faster than many small ones."""
    waiting: list[Chunk] = []
    size = 0
    for chunk in small:
        waiting.append(chunk)
        size += sum(array.nbytes for array in chunk)
        if size >= at_least_bytes:
            yield tuple(map(np.concatenate, zip(*waiting, strict=True)))
            waiting, size = [], 0
    if waiting:
        yield tuple(map(np.concatenate, zip(*waiting, strict=True)))


def _opened(entry: Path) -> zipfile.ZipFile | None:
    """The entry, marked as just used, if it exists and every checksum holds."""
    try:
        archive = zipfile.ZipFile(entry)
        if archive.testzip() is None:
            os.utime(entry)
            return archive
        archive.close()
    except (OSError, zipfile.BadZipFile, EOFError, RuntimeError, ValueError):
        pass
    return None


def _stored(entry: Path, computed: Iterable[Chunk]) -> Iterator[Chunk]:
    """Passes the chunks on. They become the entry only if all of them were written."""
    try:
        entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(SUFFIX, "partial-", entry.parent)
        os.close(handle)
        archive = zipfile.ZipFile(name, "w")
    except OSError:
        yield from computed
        return
    room = MAX_BYTES * LARGEST_SHARE
    try:
        for number, chunk in enumerate(computed):
            room -= sum(array.nbytes for array in chunk)
            try:
                for index, array in enumerate(chunk if room >= 0 else ()):
                    with archive.open(f"{number}-{index}.npy", "w") as member:
                        np.save(member, array, allow_pickle=False)
            except OSError:
                room = -1
            yield chunk
        with suppress(OSError):
            archive.close()
            if room >= 0:
                Path(name).replace(entry)
                _trim(entry.parent)
    finally:
        with suppress(OSError):
            archive.close()
        Path(name).unlink(missing_ok=True)


def _trim(directory: Path) -> None:
    """Removes the entries that have gone unused for longest."""
    entries = {file: file.stat() for file in directory.glob(f"*{SUFFIX}")}
    total = 0
    for file in sorted(entries, key=lambda file: -entries[file].st_mtime_ns):
        total += entries[file].st_size
        if total > MAX_BYTES:
            file.unlink(missing_ok=True)
