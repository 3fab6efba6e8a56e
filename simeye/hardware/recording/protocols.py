"""What a recording shows, step by step. The laboratory and marker protocols are InvisibleEye's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from simeye.arrays import Array, stream

SHRINK_MS, HOLD_MS, LETTER_MS, FLASH_MS = 700, 500, 500, 200
TARGETS_PER_CHECK = 20
FIELD_DEG = (23 * 1.45, 16 * 1.30)  # between the outermost training targets
MOST_OF_SCREEN = 0.92
TRAINING_GRIDS = {
    "lab": (24, 17),
    "quick": (6, 5),
    "9-point": (3, 3),
}  # test targets lie between these
NINE_POINT_TEST = (4, 4)
# Enough uneven gaps that another run's burst does not fit by chance (benchmarks/flashes.py). The
# shortest keeps flashes under two a second, and the longest within `sources.flashes.REACH_S`.
BURST_FLASHES, BURST_GAP_MS = 14, (400, 1400)
LONE_WAIT_MS = (0, 1500)  # before the flash that follows a check, so that these differ too
RECOVERY_MS = 1200  # after a flash, for the pupil to widen again
SWEEPS_PER_WEARING, SWEEP_MS = 6, 10_000


@dataclass(frozen=True)
class Step:
    """`show_ms` is the part that is logged. A target shrinks before it; a flash rests after it."""

    kind: Literal["prompt", "target", "letter", "flash", "sweep"]
    show_ms: int = 0
    before_ms: int = 0
    after_ms: int = 0
    place: tuple[float, float] = (0.5, 0.5)  # shares of the screen, from its top left
    text: str = ""
    target: int = 0
    split: str = "train"
    session: int = 1


def field_share(size_mm: tuple[float, float] | None, distance_mm: float | None) -> Array:
    """Of the screen's width and height: the paper's field of view, or as much of it as fits."""
    if size_mm is None or distance_mm is None:
        return np.full(2, MOST_OF_SCREEN)
    wanted = 2 * distance_mm * np.tan(np.radians(FIELD_DEG) / 2) / size_mm
    return np.minimum(wanted, MOST_OF_SCREEN)


def screen_steps(protocol: str, field: Array, seed: int) -> list[Step]:
    rng, first = stream(seed, "targets"), 0
    counts = np.array(TRAINING_GRIDS[protocol])
    steps = []
    # Four places between nine would say little, so that test has a finer grid of its own.
    fine = counts if protocol != "9-point" else np.array(NINE_POINT_TEST) + 1
    for split, grid, spanning in (("train", counts, counts), ("test", fine - 1, fine)):
        cells = np.indices(grid.tolist()).reshape(2, -1).T - (grid - 1) / 2
        places = 0.5 + cells / (spanning - 1) * field
        session = 2 if split == "test" and protocol != "quick" else 1
        if session == 2:
            text = "Half way. Take the glasses off, rest, and put them on again."
            steps.append(Step("prompt", text=text))
        for shown, index in enumerate(rng.permutation(len(places)).tolist(), 1):
            place = (float(places[index, 0]), float(places[index, 1]))
            step = Step("target", HOLD_MS, SHRINK_MS, 0, place, "", first + index, split, session)
            steps.append(step)
            if shown % TARGETS_PER_CHECK == 0 or shown == len(places):
                letter = "LR"[rng.integers(2)]
                steps.append(Step("letter", LETTER_MS, place=place, text=letter))
        first += len(places)
    return steps


def with_flashes(steps: list[Step], rng: np.random.Generator) -> list[Step]:
    """A burst at each end and after each prompt, and one flash after each check.

    The pattern is what ties a log to its recording, so no two runs may share `rng`'s seed.
    """
    shown = list(_burst(rng))
    for step in steps:
        if step.kind == "letter":
            waiting = replace(step, after_ms=round(rng.uniform(*LONE_WAIT_MS)))
            shown += [waiting, Step("flash", FLASH_MS, after_ms=RECOVERY_MS)]
        else:
            shown += [step, *(_burst(rng) if step.kind == "prompt" else ())]
    return [*shown, *_burst(rng)]


def _burst(rng: np.random.Generator) -> Iterator[Step]:
    """One gap from each equal part of the range, so that a burst matches itself in one way only."""
    edges = np.linspace(*BURST_GAP_MS, BURST_FLASHES)
    for gap in [*rng.permutation(rng.uniform(edges[:-1], edges[1:])).tolist(), RECOVERY_MS]:
        yield Step("flash", FLASH_MS, after_ms=round(gap))


def sweep_steps(wearings: int) -> list[Step]:
    """The last of several wearings is the test. A sweep is many short steps, each saved at once."""
    steps = []
    for session in range(1, wearings + 1):
        split = "test" if session == wearings > 1 else "train"
        for sweep in range(1, SWEEPS_PER_WEARING + 1):
            title = f"Wearing {session} of {wearings}, sweep {sweep} of {SWEEPS_PER_WEARING}."
            again = "Take the glasses off and put them on again. " * (sweep == 1 < session)
            text = f"{title} {again}Stand at a new distance from the marker, within 3 m."
            steps.append(Step("prompt", text=text))
            steps += [
                Step("sweep", HOLD_MS, text=f"{-(-left // 1000)} s", split=split, session=session)
                for left in range(SWEEP_MS, 0, -HOLD_MS)
            ]
    return steps
