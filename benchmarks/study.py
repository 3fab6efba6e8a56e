"""The quickstart study from the command line: its wall time and its largest process."""

import contextlib
import subprocess
import sys
import tempfile
import time

import psutil
from measure import show

from simeye import read_summary


def main() -> None:
    print("simeye run quickstart, two workers")
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            "simeye",
            "run",
            "quickstart",
            "--out",
            folder,
            "--workers=2",
        ]
        start, largest = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = (process, *process.children(recursive=True))
                largest = max(largest, *(member.memory_info().rss for member in family))
            time.sleep(0.25)
        show("wall time (s)", f"{time.perf_counter() - start:.0f}", "about 180")
        show("largest process (GB)", f"{largest / 1e9:.2f}", "2")
        for design in read_summary(folder).front:
            show(
                f"{design.cameras} cameras, {design.pixels} pixels", f"{design.error.mean:.2f} deg"
            )


if __name__ == "__main__":
    main()
