"""Importing 10,000 UnityEyes pairs, beside a plain loop of `json` and `cv2.imread`."""

import json
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from measure import cpu_seconds, show

from simeye import open_dataset

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from builders import write_unityeyes

PAIRS, DISTINCT = 10_000, 50


def plain_loop(folder: Path) -> None:
    for number in range(1, PAIRS + 1):
        with (folder / f"{number}.json").open() as file:
            json.load(file)
        cv2.imread(str(folder / f"{number}.jpg"))


def imported(folder: Path) -> None:
    """Labels, angles and landmarks, and every eye crop at full size."""
    data = open_dataset(folder)
    assert sum(len(crops) for _, crops in data.images["eye"].batches(np.arange(len(data)))) == PAIRS


def timed(work: Callable[[Path], None], folder: Path) -> tuple[float, float]:
    """Wall and CPU seconds."""
    start = time.perf_counter()
    cpu = cpu_seconds(lambda: work(folder), 1)
    return time.perf_counter() - start, cpu


def main() -> None:
    print("UnityEyes import, pairs a second")
    cv2.setNumThreads(1)
    rng = np.random.default_rng(0)
    for height in (480, 600):
        with tempfile.TemporaryDirectory() as root:
            write_unityeyes(Path(root), DISTINCT, height=height)
            folder = Path(root, "imgs")
            for file in folder.glob("*.jpg"):  # texture, for files of about the size of real ones
                image = cv2.imread(str(file))
                grain = cv2.GaussianBlur(rng.normal(0, 30, image.shape), (0, 0), 2)
                cv2.imwrite(
                    str(file),
                    (image + grain).clip(0, 255).astype(np.uint8),
                    [cv2.IMWRITE_JPEG_QUALITY, 75],
                )
            for number in range(DISTINCT, PAIRS):
                for suffix in ("jpg", "json"):
                    shutil.copyfile(
                        folder / f"{number % DISTINCT + 1}.{suffix}",
                        folder / f"{number + 1}.{suffix}",
                    )
            (plain, plain_cpu), (ours, our_cpu) = (
                timed(work, folder) for work in (plain_loop, imported)
            )
            size = f"{height * 4 // 3}x{height}"
            show(f"{size}: plain loop", f"{PAIRS / plain:,.0f}")
            show(f"{size}: simeye", f"{PAIRS / ours:,.0f} ({plain / ours:.1f}x)", "2x")
            show(f"{size}: simeye, per CPU-second", f"{plain_cpu / our_cpu:.1f}x")


if __name__ == "__main__":
    main()
