"""A layout's score in simulation, under whichever calibration its protocol names."""

from collections.abc import Callable

from simeye.design.layout import Layout
from simeye.design.rig import Rig, as_rig
from simeye.estimators.base import Progress, unreported
from simeye.evaluation import scoring
from simeye.evaluation.population import population_model
from simeye.evaluation.scoring import Score
from simeye.evaluation.tested import Pretrained, Tested
from simeye.sources.simulator import Simulator
from simeye.sources.sitting import Production, Sitting

STEPS, MODEL_STEPS = 100, 85  # of the progress that is reported


def simulated_score(
    simulator: Simulator,
    design: Layout | Rig,
    estimator: str,
    threads: int = 1,
    *,
    effort: float = 1.0,
    progress: Progress = unreported,
) -> Score:
    """`effort` is the share of the usual work that goes into a population model."""
    protocol, rig = simulator.protocol, as_rig(design)
    if protocol.points is None:
        data = simulator.dataset(rig.layout)
        return scoring.score(
            data, estimator, protocol.split, simulator.seed, threads, progress=progress
        )

    model = population_model(simulator, rig, estimator, threads, effort, while_modelling(progress))
    return scored_with(model, simulator, rig, estimator, threads, progress)


def while_modelling(progress: Progress) -> Callable[[float], None]:
    """Reports a population model's share of its work as the first steps of a score."""
    return lambda share: progress(round(share * MODEL_STEPS), STEPS)


def scored_with(
    model: Pretrained,
    simulator: Simulator,
    rig: Rig,
    estimator: str,
    threads: int,
    progress: Progress,
) -> Score:
    def scored(done: int, total: int) -> None:
        progress(MODEL_STEPS + (STEPS - MODEL_STEPS) * done // total, STEPS)

    production = Production(simulator, rig)
    with scoring.mapping(estimator, threads, scored) as each:
        tested = list(
            each(lambda n: tested_on(model, production.sitting(n)), range(simulator.wearers))
        )
    return scoring.summarised(tested, "session", estimator, simulator.protocol.calibrated_by)


def tested_on(model: Pretrained, sitting: Sitting) -> Tested:
    points = sitting.simulator.protocol.points
    frames = model.prepared(sitting.calibration(points)) if points else None
    return model.tested(frames, model.prepared(sitting.tested()))
