"""The fast network beside the published recipe, a population's costs, and how screening ranks."""

import time

import numpy as np
from measure import cpu_seconds, population, show
from scipy.stats import spearmanr

from simeye import Layout, Study
from simeye.estimators import estimator_class
from simeye.estimators.population import FRAMES_PER_PERSON, fit_population
from simeye.evaluation.scoring import score
from simeye.search.proposers import Sampled
from simeye.search.stages import Stages


def population_costs() -> None:
    print("A population model of `three-around`: 300 people at 5x5")
    kind = estimator_class("auto")
    data = kind.prepare(population(300, FRAMES_PER_PERSON).dataset(Layout.load("three-around")))
    start = time.process_time()
    model = fit_population(kind, data.select(data.usable), 0)
    show("training", f"{time.process_time() - start:.1f} s", "18 s")
    nine = data.select(np.flatnonzero(data.usable)[:9])
    show("adapting to nine points", f"{1e3 * cpu_seconds(lambda: model.adapted(nine), 9):.1f} ms")
    adapted, frame = model.adapted(nine), np.hstack(nine.pixels())[:1]
    estimate = adapted.formula.from_pixels
    thousand = cpu_seconds(lambda: [estimate(frame) for _ in range(1000)])
    show("one frame", f"{1e3 * thousand:.0f} us")
    show("its multiply-adds, and bytes", f"{adapted.multiply_adds:,}, {adapted.bytes:,}")


def main() -> None:
    print("Training under `mobile`: 1,280 frames of 5x5, two wearers")
    for name in ("one-below", "three-around"):
        data, found = population(2, 1920).dataset(Layout.load(name)).loaded(), {}
        score(data, "network")
        for estimator in ("invisibleeye", "network", "kernel-ridge", "knn"):
            start = time.process_time()
            error = score(data, estimator).error.mean
            found[estimator] = error, (time.process_time() - start) / 2
            show(f"{name}: {estimator}", "{:.2f} deg in {:.2f} s".format(*found[estimator]))
        error, seconds = np.divide(found["network"], found["invisibleeye"])
        show(f"{name}: network over recipe", f"{error:.2f} in 1/{1 / seconds:.0f}", "1.05 in 1/30")

    population_costs()

    print("Screening against the network, on 30 random buildable layouts and different wearers")
    study = Study.parse(
        {
            "estimator": "network",
            "seed": 7,
            "search": {"sampler": "random"},
            "protocol": {"calibration": "from-scratch"},
        },
        "benchmark",
    )
    stages, proposer = Stages.of(study), Sampled(study, None)
    layouts = (proposer.ask(number, None)[1] for number in range(100))
    buildable = [layout for layout in layouts if not stages.check(layout)[1]][:30]
    errors = np.array(
        [
            [stages.score(s, layout).error.mean for s in ("screening", "choosing")]
            for layout in buildable
        ]
    )
    show("Spearman", f"{spearmanr(*errors.T).statistic:.2f}", "0.9")
    useful = errors[errors[:, 1] < 5]
    show(f"among the {len(useful)} under 5 degrees", f"{spearmanr(*useful.T).statistic:.2f}")


if __name__ == "__main__":
    main()
