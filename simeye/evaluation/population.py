"""A design's population model: trained on simulated people once, and then read from the cache."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from simeye.dataset.dataset import Dataset
from simeye.design.calibration import named_by
from simeye.design.conditions import MIN_PEOPLE, Protocol
from simeye.design.rig import Rig
from simeye.errors import InputError
from simeye.estimators import estimator_class
from simeye.estimators import population as fitting
from simeye.estimators.population import PopulationModel, fit_population
from simeye.evaluation import scoring
from simeye.evaluation.identity import installation_digest, layout_identity
from simeye.evaluation.tested import Pretrained
from simeye.mounts import mount_of
from simeye.sources import cache
from simeye.sources.simulator import RECORDED, Simulator
from simeye.sources.sitting import Production

CACHE = "models"
RENDERING_SHARE = 0.4  # of the work, for its progress
STANDS_FOR = "That stands for a model trained on as many real wearers"


def recorded(simulator: Simulator, effort: float = 1.0) -> Simulator:
    """The people of the simulator's population model. None of them is ever tested."""
    usual, half = simulator.protocol, fitting.WEARINGS_PER_PERSON // 2
    protocol = Protocol(
        calibration="none", tolerance_mm=usual.tolerance_mm, tolerance_deg=usual.tolerance_deg,
        frames=fitting.FRAMES_PER_PERSON, wearings=(half, half), test_share=0.5,
    )  # fmt: skip
    people = max(round(usual.people * effort**0.5), MIN_PEOPLE)
    return replace(simulator, protocol=protocol, cohort=RECORDED, wearers=people, schedule=None)


def population_model(
    simulator: Simulator,
    rig: Rig,
    estimator: str,
    threads: int = 1,
    effort: float = 1.0,
    progress: Callable[[float], None] = lambda share: None,
) -> Pretrained:
    """An `effort` under one takes fewer people and fewer steps, to choose between designs."""
    people = recorded(simulator, effort)
    estimator = _meant(estimator, rig)
    fitted: list[PopulationModel] = []

    def train() -> Iterator[cache.Chunk]:
        fitted.append(_trained(people, rig, estimator, threads, effort, progress))
        with suppress(InputError):  # of an estimator that cannot be saved
            state = fitted[0].state()
            yield np.array(list(state)), *state.values()

    saved = list(cache.chunks(_identity(people, rig, estimator, effort), train, CACHE))
    if not saved and not fitted:
        list(train())
    model = (
        PopulationModel.restore(dict(zip(saved[0][0].tolist(), saved[0][1:], strict=True)))
        if saved
        else fitted[0]
    )
    units = "each with a unit mounted to {:g} mm and {:g} deg".format(*people.protocol.tolerance)
    return Pretrained(model, people.wearers, f"other simulated people, {units}. {STANDS_FOR}")


def is_cached(simulator: Simulator, rig: Rig, estimator: str) -> bool:
    key = _identity(recorded(simulator), rig, _meant(estimator, rig), 1.0)
    return cache.entry_of(key, CACHE).is_file()


def _meant(estimator: str, rig: Rig) -> str:
    """`screen-N` has the model of `screen`."""
    own = mount_of(rig.layout).estimator if estimator == "auto" else estimator
    return "screen" if named_by(own) else own


def _identity(people: Simulator, rig: Rig, estimator: str, effort: float) -> tuple[object, ...]:
    """All that decides the model. A layout's name does not."""
    settings = {**vars(people), "estimator": str(estimator), "effort": effort}
    layout = layout_identity(rig.layout.model_copy(update={"name": "any"}))
    return installation_digest(), settings, layout, [camera.name for camera in rig.cameras]


def _trained(
    people: Simulator,
    rig: Rig,
    estimator: str,
    threads: int,
    effort: float,
    progress: Callable[[float], None],
) -> PopulationModel:
    kind, production = estimator_class(estimator), Production(people, rig)

    def frames(index: int) -> Dataset:
        whole = production.sitting(index).whole()
        data = kind.prepare(whole.select(whole.usable))
        return data.select(data.usable)

    def rendered(done: int, total: int) -> None:
        progress(RENDERING_SHARE * done / total)

    def trained(done: int, total: int) -> None:
        progress(RENDERING_SHARE + (1 - RENDERING_SHARE) * done / total)

    with scoring.mapping(estimator, threads, rendered) as each:
        data = Dataset.joined(list(each(frames, range(people.wearers))))
        return fit_population(kind, data, people.seed, trained, effort=effort)
