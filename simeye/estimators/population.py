"""One model trained on many people, and adapted to each with a short calibration."""

from dataclasses import astuple
from typing import Self

import numpy as np

from simeye.arrays import Array, stream
from simeye.dataset.dataset import Dataset, distance
from simeye.errors import InputError
from simeye.estimators import estimator_class
from simeye.estimators.adapted import STAGE, Adapted, Wrapper, labelled_frames
from simeye.estimators.auto import Auto, Choice
from simeye.estimators.base import Estimator, Formula, Progress, State, unreported
from simeye.estimators.cameras import Cameras
from simeye.estimators.conditioned import EMBEDDING, Conditioned
from simeye.estimators.convolutional import Convolutional, Recipe
from simeye.estimators.correction import Correction, Prior, fixations
from simeye.estimators.kernel_ridge import inner_masks
from simeye.estimators.rehearsal import Outputs, learn_prior

# How to simulate each person of a population: every frame at a new target. In training a wearing
# stands in for a calibration, so it needs about as many targets as one.
WEARINGS_PER_PERSON, FRAMES_PER_PERSON = 16, 128
FULL_EFFORT, CHOOSING_EFFORT = 1.0, 0.3

FEWEST_PEOPLE, FEWEST_FOR_A_NETWORK = 2, 4
FEW_PEOPLE = 8  # of these none can be spared, so each is left out in turn to learn the prior
# The people who are kept out of the fit, to learn the prior on: a share, within these counts.
UNSEEN_SHARE, UNSEEN_PEOPLE = 0.08, (3, 60)
# The recipes are for this many frames. Steps go with the root of the frames, up to a limit.
USUAL_FRAMES, MOST_GROWTH = 34_000, 3.0
COARSE = Recipe(steps=2000, batch_size=256, rate=0.015, decay=0.15)
FINE = Recipe(steps=6500, batch_size=96, rate=0.006, decay=0.06, remounting=1)
CONDITIONED = Recipe(steps=4200, batch_size=512, rate=0.008, decay=0.12)
# With this many targets, a model fitted to the person alone may beat a correction, so it is tried.
REFIT_FROM_TARGETS, FEWEST_TO_JUDGE_BY = 100, 4
# Tested within the one wearing that it saw, a refit looks about twice as good as it is.
ONE_WEARING_FLATTERY = 2.5
PROGRESS_TOTAL = 1000


def fit_population(
    kind: type[Estimator],
    data: Dataset,
    seed: int,
    progress: Progress = unreported,
    *,
    effort: float = FULL_EFFORT,
) -> "PopulationModel":
    """`data` has been through `kind.prepare`, and holds several wearings of each of many people.

    `effort` scales a network's steps; under one, other estimators get that share of the frames.
    """
    return PopulationModel(kind, seed, effort, progress).fit(data, data.subject)


def restored(name: str, state: State) -> Estimator:
    """Any saved estimator: one fitted from scratch, a population's, or one adapted to a person."""
    if STAGE not in state:
        return estimator_class(name).restore(state)
    stages: dict[str, type[Wrapper]] = {kind.stage: kind for kind in (PopulationModel, Adapted)}
    return stages[str(state[STAGE])].restore(state)


class PopulationModel(Wrapper):
    """Its own estimates are those without any calibration."""

    stage = "population"
    prior: Prior

    def __init__(
        self,
        kind: type[Estimator],
        seed: int = 0,
        effort: float = FULL_EFFORT,
        progress: Progress = unreported,
    ) -> None:
        super().__init__(seed)
        if not effort > 0:
            raise InputError(f"The effort must be above 0, where 1 is the usual, not {effort}.")
        self.kind, self._effort, self._progress = kind, effort, progress

    def fit(self, data: Dataset, groups: Array) -> Self:
        """`groups` names each row's person."""
        people, rng = np.unique(groups, return_inverse=True)[1], stream(self.seed, "population")
        count = len(np.unique(people))
        is_network = issubclass(self.kind, Choice | Convolutional)
        if count < (fewest := FEWEST_FOR_A_NETWORK if is_network else FEWEST_PEOPLE):
            raise InputError(
                f"A population model needs at least {fewest} people to train on, and has {count}. "
                "Add people, or train from scratch."
            )
        self._progress(0, PROGRESS_TOTAL)
        if count <= FEW_PEOPLE and not is_network:
            self._wrap(self._plain(data))
            self.prior = learn_prior(data, self._each_left_out(data, people), rng)
        else:
            kept_out = min(int(np.clip(UNSEEN_SHARE * count, *UNSEEN_PEOPLE)), count // 2)
            unseen = np.isin(people, rng.permutation(count)[:kept_out])
            self._wrap((self._network if is_network else self._plain)(data.select(~unseen)))
            strangers = data.select(unseen)
            self.prior = learn_prior(strangers, self._outputs(strangers), rng)
        self._progress(PROGRESS_TOTAL, PROGRESS_TOTAL)
        self._progress = unreported  # so that a fitted model can be sent to another process
        return self

    def adapted(self, person: Dataset) -> Adapted:
        """For the person whose prepared and labelled frames these are, in any number of wearings."""
        person = labelled_frames(person)
        targets = fixations(person)
        if len(targets) >= REFIT_FROM_TARGETS and self._refit_wins(person, targets):
            return self._refitted(person)
        return self._corrected(person)

    def best_for(self, person: Dataset) -> Adapted:
        """As `adapted`, but with few targets it also tries a model from scratch.

        That is slower, and wins where the population is unlike the person, as a simulated one is.
        """
        person = labelled_frames(person)
        places = np.unique(person.labels.round(3), axis=0, return_inverse=True)[1].ravel()
        if not FEWEST_TO_JUDGE_BY <= places.max() + 1 < REFIT_FROM_TARGETS:
            return self.adapted(person)
        kind = Auto if isinstance(self.inner, Conditioned) else self.kind

        def scratch(rows: Array) -> Adapted:
            frames = person.select(rows)
            return self._uncorrected(kind(self.seed).fit(frames, places[rows]), frames)

        errors = np.zeros(2)
        for held_out in inner_masks(places, stream(self.seed, "scratch"))[:FEWEST_TO_JUDGE_BY]:
            test, tried = person.select(held_out), self._corrected(person.select(~held_out))
            errors += _total_errors((tried, scratch(~held_out)), test)
        wins = _flattery(person) * errors[1] < errors[0]
        return scratch(np.arange(len(person))) if wins else self.adapted(person)

    def as_if_calibrated(self) -> Adapted:
        """It costs what any person's model does."""
        return Adapted(self.inner, Correction.none(self.prior, _columns(self.inner)))

    def predict(self, data: Dataset) -> Array:
        return self._uncalibrated.predict(data)

    @property
    def formula(self) -> Formula | None:
        return self._uncalibrated.formula

    @property
    def multiply_adds(self) -> int | None:
        return self._uncalibrated.multiply_adds

    @property
    def bytes(self) -> int | None:
        return self._uncalibrated.bytes

    def state(self) -> State:
        return super().state() | {
            "prior": np.array(astuple(self.prior)),
            "seed": np.array(self.seed),
        }

    @classmethod
    def restore(cls, state: State, kind: type[Estimator] | None = None) -> Self:
        """`kind` is needed only for an estimator that simeye does not know by name."""
        inner = cls._restored_inner(state, kind)
        self = cls(type(inner), int(state["seed"]))
        inner.seed, self.prior = self.seed, Prior(*state["prior"].tolist())
        self._wrap(inner)
        return self

    @property
    def _uncalibrated(self) -> Estimator:
        return self.inner.encoder if isinstance(self.inner, Conditioned) else self.inner

    def _plain(self, data: Dataset) -> Estimator:
        rows = stream(self.seed, "effort").random(len(data)) < self._effort
        data = data if rows.all() else data.select(rows)
        return self.kind(self.seed).fit(data, np.unique(data.subject, return_inverse=True)[1])

    def _network(self, data: Dataset) -> Estimator:
        cameras, people = Cameras.of(data), np.unique(data.subject, return_inverse=True)[1]
        pixels = cameras.pixels(data)
        growth = self._effort * min((len(data) / USUAL_FRAMES) ** 0.5, MOST_GROWTH)
        first = (FINE if cameras.convolved else COARSE).scaled(growth)
        second = CONDITIONED.scaled(growth)
        share = 0.6 if cameras.convolved else 0.15  # of the time, that the first takes

        def between(start: float, end: float) -> Progress:
            return lambda done, total: self._progress(
                round(PROGRESS_TOTAL * (start + (end - start) * done / total)), PROGRESS_TOTAL
            )

        encoder = Convolutional(self.seed)
        encoder.train(cameras, pixels, data.labels, first, people, between(0, share))
        return Conditioned(encoder, self.seed).train(
            pixels, data.labels, people, data.session, second, between(share, 0.95)
        )

    def _outputs(self, people: Dataset) -> Outputs:
        inner = self.inner
        if isinstance(inner, Conditioned):
            return lambda given, rows: inner.given(people.select(given)).predict(
                people.select(rows)
            )
        estimates = inner.predict(people)
        return lambda given, rows: estimates[rows]

    def _each_left_out(self, data: Dataset, people: Array) -> Outputs:
        estimates = np.empty(data.labels.shape)
        for own in (people == person for person in np.unique(people)):
            estimates[own] = self._plain(data.select(~own)).predict(data.select(own))
        return lambda given, rows: estimates[rows]

    def _corrected(self, person: Dataset) -> Adapted:
        inner = self.inner.given(person) if isinstance(self.inner, Conditioned) else self.inner
        return self._uncorrected(inner, person).fit(person, person.session)

    def _refitted(self, person: Dataset) -> Adapted:
        """The population's network trained further, or any other estimator from scratch."""
        inner = self.inner
        fresh = inner.given(person) if isinstance(inner, Conditioned) else self.kind(self.seed)
        return self._uncorrected(fresh.fit(person, _groups(person, fixations(person))), person)

    def _uncorrected(self, inner: Estimator, person: Dataset) -> Adapted:
        prior = self.prior.after(len(np.unique(person.session)))
        return Adapted(inner, Correction.none(prior, _columns(inner)))

    def _refit_wins(self, person: Dataset, targets: list[Array]) -> bool:
        """Judged on wearings that neither saw or, if there is only one, on such targets."""
        held_out = inner_masks(_groups(person, targets), stream(self.seed, "refit"))[0]
        train, test = person.select(~held_out), person.select(held_out)
        corrected, refitted = _total_errors((self._corrected(train), self._refitted(train)), test)
        return bool(_flattery(person) * refitted < corrected)


def _total_errors(models: tuple[Estimator, ...], test: Dataset) -> Array:
    """Each one's, over the frames that all of them answer."""
    errors = np.array([distance(model.predict(test), test.labels, test.unit) for model in models])
    return errors[:, np.isfinite(errors).all(axis=0)].sum(axis=1)


def _columns(inner: Estimator) -> int:
    return 2 + 2 * EMBEDDING * isinstance(inner, Conditioned)


def _flattery(person: Dataset) -> float:
    return 1 if len(np.unique(person.session)) > 1 else ONE_WEARING_FLATTERY


def _groups(person: Dataset, targets: list[Array]) -> Array:
    """What to hold out whole: wearings or, if there is only one, targets."""
    codes = np.unique(person.session, return_inverse=True)[1]
    if not codes.any():
        for number, rows in enumerate(targets):
            codes[rows] = number
    return codes
