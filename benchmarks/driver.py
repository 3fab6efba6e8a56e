"""The cost of a trial apart from its score: proposing, checking, saving and telling."""

import math
import tempfile
import time
from pathlib import Path

from measure import show

from simeye import Layout, Study
from simeye.evaluation.cluster import Workers
from simeye.evaluation.intervals import Error
from simeye.evaluation.scoring import Score
from simeye.results.store import open_store
from simeye.search.driver import Driver, Progress
from simeye.search.proposers import Sampled
from simeye.search.stages import Stages

MARKS = (100, 1_000, 10_000)


def instant(stages: Stages, stage: str, layout: Layout) -> Score:
    """A smooth stand-in that favours more cameras, more pixels and the lower rim."""
    seen = sum(
        len(c.names) * c.resolution_px[0] ** 0.7 / (1 + abs(c.position_mm[1] + 15) / 20)
        for c in layout.cameras
    )
    error = Error(1 + 10 / math.sqrt(seen), 0, 0, None, "deg")
    return Score(error, error, None)


def main() -> None:
    print("The driver with the default sampler and instant scores, trials per CPU-second")
    study, times = Study.parse({"search": {"trials": MARKS[-1]}}, "benchmark"), {}

    def note(progress: Progress) -> None:
        times[progress.done] = time.process_time()

    Stages.score = instant
    stages = Stages.of(study)
    stages.check(Layout.load("one-below"))  # loads compiled code
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, open_store(Path(folder)) as store:
        Driver(stages, store, Workers(), note).screen(Sampled(study, None))
    for mark in MARKS:
        start = mark * 4 // 5
        show(
            f"trials {start:,} to {mark:,}",
            f"{(mark - start) / (times[mark] - times[start]):.0f}",
            "100",
        )
    show(f"all {MARKS[-1]:,}", f"{MARKS[-1] / (times[MARKS[-1]] - times[0]):.0f}", "100")
    show(
        "the same per second of wall time, which also waits for the disk",
        f"{MARKS[-1] / (time.perf_counter() - began):.0f}",
    )


if __name__ == "__main__":
    main()
