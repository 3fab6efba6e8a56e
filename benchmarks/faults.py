"""Kills each long command at twenty random moments, and checks what is left after every one."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from measure import show

from simeye import InputError, evaluate, open_dataset, read_summary
from simeye.results.store import open_store

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from builders import tiny_study

KILLS = 20
RNG = np.random.default_rng(0)


def command(*words: object) -> list[str]:
    return [sys.executable, "-m", "simeye", *map(str, words)]


def finish(words: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(words, check=True, capture_output=True)
    return time.perf_counter() - start


def kill_repeatedly(
    words: list[str], work_s: float, saved: Callable[[], int], complete: Callable[[], bool]
) -> int:
    """Each kill comes a random time after the first line of progress. Returns how many landed."""
    before = 0
    for kills in range(KILLS):
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            assert process.stderr is not None
            process.stderr.readline()
            time.sleep(RNG.uniform(0, work_s / KILLS))
            process.kill()
        if complete():
            return kills
        assert saved() >= before, "finished work was lost"
        before = saved()
    finish(words)
    return KILLS


def opens(read: Callable[[Path], object], folder: Path) -> bool:
    try:
        return read(folder) is not None
    except InputError:
        return False


def study(scratch: Path) -> None:
    (scratch / "study.toml").write_text(tiny_study(search={"trials": 300}).toml())
    whole, broken = (
        command("run", scratch / "study.toml", "--workers=1", "--out", scratch / n) for n in "ab"
    )

    def saved() -> int:
        with open_store(scratch / "b") as store:
            return len(store.trials())

    kills = kill_repeatedly(
        broken, finish(whole), saved, lambda: opens(read_summary, scratch / "b")
    )
    same = (scratch / "a/trials.csv").read_bytes() == (scratch / "b/trials.csv").read_bytes()
    show(
        f"run, killed {kills} times: the same result",
        str(same and read_summary(scratch / "a") == read_summary(scratch / "b")),
    )


def rendering(scratch: Path) -> None:
    flags = (
        "one-below",
        "--workers=1",
        "--resolution=128",
        "--subjects=5",
        "--frames=900",
        "--out",
    )
    whole, broken = (command("render", *flags, scratch / name) for name in "cd")

    def saved() -> int:
        return len(list((scratch / "d/unfinished").glob("[0-9]*.json")))

    kills = kill_repeatedly(
        broken, finish(whole) / 3, saved, lambda: opens(open_dataset, scratch / "d")
    )
    same = all(
        file.read_bytes() == (scratch / "d/shards" / file.name).read_bytes()
        for file in (scratch / "c/shards").iterdir()
    )
    show(f"render, killed {kills} times: the same shards", str(same))


def importing(scratch: Path, capture: Path) -> None:
    """Importing writes only the cache, so each kill is followed by a read through that cache."""
    words = command("evaluate", "--capture", capture, "--estimator=knn")
    os.environ["SIMEYE_CACHE"] = str(scratch / "clean")
    whole_s, expected, same = finish(words), evaluate(capture=capture, estimator="knn"), 0
    for kill in range(KILLS):
        os.environ["SIMEYE_CACHE"] = str(scratch / f"cache-{kill}")
        with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
            time.sleep(RNG.uniform(0.4, 1) * whole_s)
            process.kill()
        same += evaluate(capture=capture, estimator="knn") == expected
    show(f"import, killed {KILLS} times: the same score after", f"{same} of {KILLS}")


def main() -> None:
    print("Kills at random moments")
    with tempfile.TemporaryDirectory() as scratch:
        study(Path(scratch))
        rendering(Path(scratch))
        if samples := os.environ.get("SIMEYE_SAMPLES"):
            importing(Path(scratch), Path(samples, "pupil-neon"))


if __name__ == "__main__":
    main()
