"""The fast network beside the published recipe, and how well screening ranks layouts."""

import time

import numpy as np
from measure import population, show
from scipy.stats import spearmanr

from simeye import Layout, Study
from simeye.evaluation.scoring import score
from simeye.search.proposers import Sampled
from simeye.search.stages import Stages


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

    print("Screening against the network, on 30 random buildable layouts and different wearers")
    study = Study.parse(
        {"estimator": "network", "seed": 7, "search": {"sampler": "random"}}, "benchmark"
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
