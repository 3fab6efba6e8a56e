"""How often a 95% interval holds the error of the whole population.

A pool of wearers is scored once, each with a short calibration and kernel ridge. The pool then stands
for the population: cohorts are drawn from it with replacement, and its mean is the truth.
"""

import numpy as np
from measure import population, show

from simeye import Layout
from simeye.arrays import Array
from simeye.evaluation.intervals import Difference, Error, unit_means
from simeye.evaluation.scoring import score

POOL, FRAMES, COHORTS, SIZES = 400, 600, 10_000, (4, 16, 64)
LAYOUTS = ("one-below", "three-around")


def wearer_errors(layout: str) -> Array:
    frames = score(population(POOL, FRAMES).dataset(Layout.load(layout)), "kernel-ridge").frames
    return unit_means(frames.errors, frames.units)


def coverage(errors: Array, size: int, less: Array | None = None) -> str:
    truth = errors.mean() - (0 if less is None else less.mean())
    units, intervals = np.arange(size), []
    for cohort in np.random.default_rng(size).integers(len(errors), size=(COHORTS, size)):
        if less is None:
            intervals.append(Error.of(errors[cohort], units, "deg").ci95)
        else:
            intervals.append(
                Difference.paired(errors[cohort], units, less[cohort], units, "deg").ci95
            )
    low, high = np.transpose(intervals)
    return f"{np.mean((low <= truth) & (truth <= high)):.1%} ({np.mean(high < truth):.1%} low)"


def main() -> None:
    print(
        f"Coverage of 95% intervals: {COHORTS:,} cohorts from {POOL} wearers, {FRAMES} frames each"
    )
    pools = {layout: wearer_errors(layout) for layout in LAYOUTS}
    first, second = pools.values()
    for size in SIZES:
        for layout, errors in pools.items():
            show(f"{layout}, {size} wearers", coverage(errors, size), "about 95%")
        show(f"their paired difference, {size} wearers", coverage(first, size, second), "about 95%")


if __name__ == "__main__":
    main()
