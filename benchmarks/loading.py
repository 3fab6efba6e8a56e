"""Items a second through a shuffling DataLoader, from a folder and rendered on the fly."""

import tempfile
import time

from measure import show
from torch.utils.data import DataLoader

from simeye import TorchDataset, render_dataset

OPTIONS = {"subjects": 4, "frames": 600, "resolution": 64}


def epoch(data: TorchDataset, workers: int) -> str:
    start = time.perf_counter()
    count = sum(len(batch["labels"]) for batch in DataLoader(data, 64, True, num_workers=workers))
    return f"{count / (time.perf_counter() - start):,.0f}"


def main() -> None:
    print("Items a second of one-below at 64x64 with every field, in the first and second epoch")
    TorchDataset.simulated("one-below", **OPTIONS)  # loads the kernels
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        frames = render_dataset("one-below", folder, workers=1, **OPTIONS).frames
        show("writing the folder", f"{frames / (time.perf_counter() - start):,.0f}")
        for workers in (0, 2):
            live = TorchDataset.simulated("one-below", **OPTIONS)
            for name, data in (("folder", TorchDataset(folder)), ("on the fly", live)):
                show(f"{name}, {workers} workers", ", ".join(epoch(data, workers) for _ in "12"))


if __name__ == "__main__":
    main()
