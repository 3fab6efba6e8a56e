"""Each command and its Python function, warm, on a small input and on one ten times the size."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

from measure import show

import simeye

RENDERED = {"subjects": 1, "resolution": 64}


def wall(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def both(name: str, *arguments: Any, **options: Any) -> str:
    """Seconds as a command, and as a function in a process that has its libraries loaded."""
    outs = [{key: f"{value}-{n}" for key, value in options.items() if key == "out"} for n in "ab"]
    flags = [f"--{key}={value}" for key, value in (options | outs[0]).items()]
    words = [sys.executable, "-m", "simeye", name, *map(str, arguments), *flags]
    function = getattr(simeye, {"render": "render_dataset"}.get(name, name))
    command = wall(lambda: subprocess.run(words, check=True, capture_output=True))
    return f"{command:.1f}, {wall(lambda: function(*arguments, **(options | outs[1]))):.1f}"


def main() -> None:
    print("Wall seconds as a command, and as a function")
    words = [sys.executable, "-m", "simeye", "--help"]
    seconds = wall(lambda: subprocess.run(words, capture_output=True, check=True))
    show("--help", f"{seconds:.2f}", "0.3")
    simeye.evaluate("one-below", subjects=1)
    show("evaluate one-below, with its model cached", both("evaluate", "one-below"), "5")
    with tempfile.TemporaryDirectory() as scratch:
        folders = (Path(scratch, str(number)) for number in count())
        for frames in (600, 6000):
            take, model = next(folders), next(folders)
            capture = f"{take}-b"
            for label, work in {
                "evaluate from scratch, 4 wearers": lambda n=frames: both(
                    "evaluate", "three-around", subjects=4, frames=n, calibration="from-scratch"
                ),
                "render at 64x64": lambda n=frames, out=take: both(
                    "render", "one-below", out=out, frames=n, **RENDERED
                ),
                "inspect": lambda at=capture: both("inspect", at),
                "evaluate --capture": lambda at=capture: both("evaluate", capture=at),
                "train": lambda at=capture, out=model: both("train", capture=at, out=out),
                "predict": lambda at=capture, m=model: both(
                    "predict", f"{m}-b", capture=at, out=next(folders)
                ),
                "validate": lambda at=capture: both("validate", "one-below", at, out=next(folders)),
            }.items():
                show(f"{label}, {frames:,} frames", work())


if __name__ == "__main__":
    main()
