"""Simulated frames as a PyTorch Dataset, from a rendered folder or rendered as they are asked for."""

import io
import os
from bisect import bisect_right
from collections.abc import Callable, Mapping
from itertools import accumulate
from multiprocessing import RawArray
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import psutil
import torch

from simeye.api.options import ConditionsLike, LayoutLike, Options, PopulationLike
from simeye.api.render import DEFAULT_FRAMES, DEFAULT_SUBJECTS
from simeye.arrays import Array
from simeye.dataset import shards
from simeye.dataset.dataset import BLINK, Dataset
from simeye.dataset.images import as_floats
from simeye.errors import InputError
from simeye.evaluation import buildability
from simeye.sources.plain import LABELS_FILE
from simeye.sources.synthesis import Synthesis

CACHED_SHARDS = 128  # of about 3 MB each
MEMORY_SHARE = 0.5  # of what is free, that frames rendered on the fly may take
TEXT = "U32"  # holds a wearer's name, or why a frame is left out
_IMPORTED_BY = os.getpid()  # a forked process has another id
Item: TypeAlias = dict[str, torch.Tensor | str]
Split: TypeAlias = Literal["train", "test"] | None
Transform: TypeAlias = Callable[[Item], Any] | None


class TorchDataset(torch.utils.data.Dataset[Any]):
    """Items are dictionaries of a frame's fields, or whatever `transform` makes of one.

    Images are (channel, height, width) from 0 to 1, and every real number is float32. `split` takes
    each wearer's training or test wearings. Frames with a lost eye are left out, and so are those
    with a shut one, unless `blinks`.
    """

    def __init__(
        self,
        folder: str | Path,
        split: Split = None,
        *,
        blinks: bool = False,
        transform: Transform = None,
    ) -> None:
        self.folder = Path(folder)
        self.manifest = shards.read_manifest(self.folder)
        if (self.folder / LABELS_FILE).is_file() and not shards.is_shard_folder(self.folder):
            raise InputError(f"{folder}: is a plain capture. Render it with --format shards.")
        self.rows = _rows(shards.read_shards(self.folder), split, blinks)  # among all the frames
        self.transform = transform
        self._frames: _Shards | _Rendered = _Shards(self.folder, self.manifest["shard_frames"])

    @classmethod
    def simulated(
        cls,
        layout: LayoutLike,
        split: Split = None,
        *,
        blinks: bool = False,
        transform: Transform = None,
        conditions: ConditionsLike | None = None,
        population: PopulationLike | None = None,
        renderer: str | None = None,
        subjects: int = DEFAULT_SUBJECTS,
        frames: int = DEFAULT_FRAMES,
        resolution: int | None = None,
        seed: int = 0,
    ) -> Self:
        """The items of the folder that `render_dataset` would write, rendered on first use."""
        options = Options.of(
            conditions=conditions, renderer=renderer, subjects=subjects, frames=frames,
            population=population, resolution=resolution, seed=seed,
        )  # fmt: skip
        design, simulator = options.layout(layout), options.simulator()
        buildability.refuse_nonsense(design)
        self = cls.__new__(cls)
        synthesis = Synthesis(simulator, design, "shards")
        self.rows, self.transform = _rows(synthesis.rows(), split, blinks), transform
        self._frames = _Rendered(synthesis)
        return self

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Any:
        frame = self._frames[int(self.rows[index])]
        item = {key: _converted(key, value) for key, value in frame.items()}
        return item if self.transform is None else self.transform(item)


def _rows(data: Dataset, split: Split, blinks: bool) -> Array:
    if split not in (None, "train", "test"):
        raise InputError(f"split is 'train', 'test' or None for both, not {split!r}.")
    wanted = data.usable | (blinks & (data.left_out == BLINK))
    if not data.usable.any():
        raise InputError(f"Every frame is left out: {', '.join(data.left_out_counts())}.")
    return np.flatnonzero(wanted & (data.held_out == (split == "test")) if split else wanted)


def _converted(key: str, value: Array) -> torch.Tensor | str:
    if value.dtype.kind == "U":
        return str(value)
    if key.endswith("/image"):
        value = np.moveaxis(np.atleast_3d(as_floats(value)), -1, 0)
    return torch.from_numpy(np.array(value, np.float32 if value.dtype.kind == "f" else None))


class _Shards:
    def __init__(self, folder: Path, counts: list[int]) -> None:
        self._folder, self._starts = folder, list(accumulate(counts, initial=0))
        self._cache: dict[int, dict[str, Array]] = {}

    def __getitem__(self, row: int) -> Mapping[str, Array]:
        number = bisect_right(self._starts, row) - 1
        if number not in self._cache:
            if len(self._cache) == CACHED_SHARDS:
                del self._cache[next(iter(self._cache))]
            self._cache[number] = shards.read_shard(self._folder / shards.shard_name(number))
        return {key: rows[row - self._starts[number]] for key, rows in self._cache[number].items()}


class _Rendered:
    """A frame's noise is drawn with its neighbours', so a whole piece is rendered for any one frame.

    Pieces are kept in memory that a DataLoader's workers share, and so serve every worker and
    epoch. Two workers may render the same piece at once, and then write the same bytes.
    """

    def __init__(self, synthesis: Synthesis) -> None:
        self._synthesis, self._spans = synthesis, synthesis.spans()
        self._starts = list(accumulate((s.stop - s.start for _, s in self._spans), initial=0))
        first = self._piece(0)
        self._record = np.dtype(
            [(k, TEXT if v.dtype.kind == "U" else v.dtype, v.shape[1:]) for k, v in first.items()],
            align=True,
        )
        needed, free = self._starts[-1] * self._record.itemsize, psutil.virtual_memory().available
        if needed > MEMORY_SHARE * free:
            raise InputError(
                f"These frames need {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} are free. "
                "Write them with render_dataset, or lower the resolution, frames or subjects."
            )
        self._memory, self._done = RawArray("B", needed), RawArray("B", len(self._spans))
        self._keep(0, first)

    def __getitem__(self, row: int) -> Mapping[str, Array]:
        number = bisect_right(self._starts, row) - 1
        if not self._done[number]:
            self._keep(number, self._piece(number))
        frame = np.frombuffer(self._memory, self._record)[row]
        return {key: frame[key] for key in self._record.names or ()}

    def _piece(self, number: int) -> dict[str, Array]:
        if self._synthesis.simulator.renderer == "pyrender" and os.getpid() != _IMPORTED_BY:
            raise InputError(
                "pyrender hangs in a forked worker. Give the DataLoader "
                "multiprocessing_context='spawn'."
            )
        (shard,) = self._synthesis.piece(number, *self._spans[number]).files.values()
        return dict(np.load(io.BytesIO(shard)))

    def _keep(self, number: int, piece: Mapping[str, Array]) -> None:
        frames = np.frombuffer(self._memory, self._record)
        for key, values in piece.items():
            frames[key][self._starts[number] : self._starts[number + 1]] = values
        self._done[number] = 1
