"""A rendered data set as a PyTorch Dataset."""

from bisect import bisect_right
from itertools import accumulate
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import Dataset

from simeye.arrays import Array
from simeye.dataset import shards
from simeye.dataset.images import as_floats

CACHED_SHARDS = 128  # of about 3 MB each


class TorchDataset(Dataset[dict[str, torch.Tensor | str]]):
    """Items are dictionaries of a frame's fields; images are (channel, height, width) from 0 to 1."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.manifest = shards.read_manifest(self.folder)
        self._starts = list(accumulate(self.manifest["shard_frames"], initial=0))
        self._cache: dict[int, dict[str, Array]] = {}

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> dict[str, torch.Tensor | str]:
        index = range(len(self))[index]
        number = bisect_right(self._starts, index) - 1
        if number not in self._cache:
            if len(self._cache) == CACHED_SHARDS:
                del self._cache[next(iter(self._cache))]
            self._cache[number] = shards.read_shard(self.folder / shards.shard_name(number))
        row = index - self._starts[number]
        return {key: _item(key, array[row]) for key, array in self._cache[number].items()}


def _item(key: str, value: Array) -> torch.Tensor | str:
    if value.dtype.kind == "U":
        return str(value)
    if key.endswith("/image"):
        value = np.moveaxis(np.atleast_3d(as_floats(value)), -1, 0)
    return torch.tensor(value)
