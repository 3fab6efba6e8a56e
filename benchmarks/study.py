"""The quickstart study from the command line: its wall time and its largest process."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time

import psutil
from measure import show

from simeye import read_summary


def timed(workers: int) -> float:
    print(f"simeye run quickstart --workers {workers}")
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        command = [
            sys.executable,
            "-m",
            "simeye",
            "run",
            "quickstart",
            "--out",
            folder,
            f"--workers={workers}",
        ]
        start, largest = time.perf_counter(), 0
        cold = os.environ | {"SIMEYE_CACHE": cache}
        process = psutil.Popen(
            command, env=cold, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = (process, *process.children(recursive=True))
                largest = max(largest, *(member.memory_info().rss for member in family))
            time.sleep(0.25)
        seconds = time.perf_counter() - start
        show("wall time (s)", f"{seconds:.0f}", "300")
        show("largest process (GB)", f"{largest / 1e9:.2f}", "2")
        for design in read_summary(folder).front:
            show(
                f"{design.cameras} cameras, {design.pixels} pixels", f"{design.error.mean:.2f} deg"
            )
    return seconds


def main() -> None:
    show("two workers against one", f"{timed(1) / timed(2):.2f}x", "1.8x")


if __name__ == "__main__":
    main()
