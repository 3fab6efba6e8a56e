"""What `stress` does to one wearer: each case varies the States, the rig or the Dataset."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from simeye.arrays import Array, singles
from simeye.dataset.dataset import Dataset, distance, groups_of
from simeye.dataset.images import ArrayImages
from simeye.design.calibration import NO_CALIBRATION, with_points
from simeye.design.conditions import Conditions
from simeye.design.layout import Layout
from simeye.design.rig import Rig, assemble
from simeye.errors import InputError
from simeye.estimators.adapted import Adapted
from simeye.evaluation import scoring
from simeye.evaluation.evidence import Evidence
from simeye.evaluation.forecast import Forecast
from simeye.evaluation.scoring import Score
from simeye.evaluation.simulated import simulated_score, tested_on
from simeye.evaluation.tested import Pretrained, Tested
from simeye.mounts import mount_of
from simeye.sources.simulator import Simulator
from simeye.sources.sitting import Production, Sitting

SLIPPAGE, MOUNTING, CAMERAS, LIGHT, CALIBRATION, RECENTRING, PEOPLE = TOPICS = (
    "slippage", "mounting", "cameras", "light", "calibration", "recentring", "people",
)  # fmt: skip
TOLERANCES = ((0.1, 1.0), (0.25, 2.5), (0.5, 5.0), (1.0, 10.0))  # mm, degrees: see `as_built`
SMUDGE_SCATTERS, SMUDGE_ABSORBS = 0.3, 0.1  # shares of the light; assumed, for a fingerprint
DARKNESS = {"ambient_lux": (0.1, 1.0), "sun_share": 0.0, "pupil_mm": (5.0, 7.5)}
LIGHT_KEYS = ("ambient_lux", "infrared_w_m2_per_klux", "sun_share", "pupil_mm")
FEWER_WEARINGS, FEWER_FRAMES = (1, 2, 4, 8), (16, 4)  # the latter keep every nth frame
POINTS, PEOPLE_RECORDED = (0, 1, 5, 9, 25), (20, 100, 300, 1000, 3000)
MOST_BYTES = 5e9  # that a larger population than the protocol's may need
MOST_PEOPLE = 10  # times the protocol's, so that a small test stays small


@dataclass(frozen=True)
class Case:
    topic: str
    name: str
    recalibrated: bool  # whether the calibration met the change too, or only the test did
    amount: float | None = None  # in millimetres, people, or a calibration's points or frames


@dataclass(frozen=True, eq=False)
class Outcome:
    """Errors are of the same test frames in every case."""

    errors: Array  # as designed
    chance: float
    evidence: Evidence
    cases: tuple[tuple[Case, Array], ...] = ()


@dataclass(frozen=True, eq=False)
class Redesign:
    """A case that needs a population model of its own, and so is scored on all wearers at once."""

    case: Case
    simulator: Simulator
    rig: Rig

    def outcome(self, estimator: str) -> Outcome:
        result = simulated_score(self.simulator, self.rig, estimator)
        assert result.frames is not None
        errors, people = result.frames.errors, sorted(groups_of(result.frames.units), key=min)
        cases = tuple((self.case, errors[rows]) for rows in people)
        return Outcome(errors, result.chance.mean, result.evidence, cases)


def redesigns(simulator: Simulator, layout: Layout) -> list[Redesign]:
    """The slowest first."""
    rig, protocol = assemble(layout), simulator.protocol
    if protocol.points is None:
        uncalibrated = replace(simulator, protocol=protocol.changed(calibration=NO_CALIBRATION))
        name = f"none, on a model of {protocol.people:,} others"
        return [Redesign(Case(CALIBRATION, name, True, 0), uncalibrated, rig)]
    counts = {n for n in PEOPLE_RECORDED if n <= MOST_PEOPLE * protocol.people} - {protocol.people}
    found = [
        Redesign(_people(n), replace(simulator, protocol=protocol.changed(people=n)), rig)
        for n in sorted(counts, reverse=True)
    ]
    found = [
        one for one in found
        if one.simulator.protocol.people < protocol.people
        or Forecast.of_population(one.simulator, rig).bytes_per_process < MOST_BYTES
    ]  # fmt: skip
    found += [
        Redesign(Case(LIGHT, name, True), replace(simulator, conditions=conditions), rig)
        for name, conditions in _lighting(simulator.conditions).items()
    ]
    return found + [Redesign(case, simulator, rest) for case, rest in _without_a_camera(rig)]


def _people(count: int) -> Case:
    return Case(PEOPLE, f"{count:,} people", True, count)


def _lighting(usual: Conditions) -> dict[str, Conditions]:
    outdoor = Conditions.shipped("outdoor")
    return {
        "sunlight": usual.changed(**{key: getattr(outdoor, key) for key in LIGHT_KEYS}),
        "darkness": usual.changed(**DARKNESS),
    }


def _without_a_camera(rig: Rig) -> Iterator[tuple[Case, Rig]]:
    for camera in rig.cameras if len(rig.cameras) > 1 else ():
        rest = tuple(other for other in rig.cameras if other is not camera)
        yield Case(CAMERAS, f"{camera.name} lost", True), replace(rig, cameras=rest)


@dataclass(frozen=True, eq=False)
class Wearer:
    """One person's part in a stress test. With no `model`, they calibrate from scratch."""

    simulator: Simulator
    layout: Layout
    estimator: str
    model: Pretrained | None
    index: int

    def plain(self) -> Outcome:
        """As designed only."""
        if self.model is None:
            return _outcome(self._trained(self._sitting.whole(), self.estimator))
        by = self.simulator.protocol.calibrated_by
        tested = tested_on(self.model, self._sitting)
        return _outcome(scoring.summarised([tested], "session", self.estimator, by))

    def stressed(self) -> Outcome:
        """A single calibration is tested on every change that comes after it."""
        return self._from_scratch() if self.model is None else self._personalised(self.model)

    @cached_property
    def _production(self) -> Production:
        return Production(self.simulator, assemble(self.layout))

    @cached_property
    def _sitting(self) -> Sitting:
        return self._production.sitting(self.index)

    def _units(self) -> Iterator[tuple[Case, Sitting]]:
        for shift_mm, turn_deg in TOLERANCES:
            case = Case(MOUNTING, f"{shift_mm:g} mm, {turn_deg:g} deg", True, shift_mm)
            yield case, self._production.sitting(self.index, (shift_mm, turn_deg))

    def _after_calibration(self, test: Dataset) -> Iterator[tuple[Case, Dataset]]:
        sitting, mount = self._sitting, mount_of(self.layout)

        def under(conditions: Conditions, layout: Layout = self.layout) -> Dataset:
            simulator = replace(self.simulator, conditions=conditions)
            rig = replace(sitting.rig, layout=layout)
            return replace(sitting, simulator=simulator, rig=rig).tested()

        for amount in mount.unsteadiness.amounts:
            layout, conditions = mount.unsteady(amount, self.layout, self.simulator.conditions)
            case = Case(SLIPPAGE, f"{amount:g} {mount.unsteadiness.unit}", False, amount)
            yield case, under(conditions, layout)
        for name, conditions in _lighting(self.simulator.conditions).items():
            yield Case(LIGHT, name, False), under(conditions)
        for camera in sitting.rig.cameras:
            names = [name for name, each in sitting.cameras.items() if each.part == camera.name]
            for fault, spoilt in (("smudged", smudged), ("lost", np.zeros_like)):
                seen = {
                    n: ArrayImages(spoilt(test.images[n].read(np.arange(len(test))))) for n in names
                }
                yield (
                    Case(CAMERAS, f"{camera.name} {fault}", False),
                    replace(test, images={**test.images, **seen}),
                )

    def _personalised(self, model: Pretrained) -> Outcome:
        sitting, protocol = self._sitting, self.simulator.protocol
        whole = sitting.tested()
        test, count = model.prepared(whole), int(whole.usable.sum())

        def calibrated(points: int) -> Dataset | None:
            return model.prepared(sitting.calibration(points)) if points else None

        frames = calibrated(protocol.points or 0)
        personal, tested = model.for_person(frames), model.tested(frames, test)
        cases = {_people(protocol.people): tested.errors}
        for case, data in self._after_calibration(whole):
            later = model.prepared(data)
            cases[case] = Tested.of(personal, None, later, later.session).errors
        for case, unit in self._units():
            cases[case] = tested_on(model, unit).errors
        middles, usable = model.prepared(sitting.recentring()), test.select(test.usable)
        for points in sorted({*POINTS, protocol.points or 0}):
            personal, name = model.for_person(calibrated(points)), with_points(points)
            errors = distance(personal.predict(usable), usable.labels, usable.unit)
            cases[Case(CALIBRATION, name, True, points)] = errors
            if isinstance(personal, Adapted):
                case = Case(RECENTRING, f"{name}, and 1 at each wearing", True, points)
                cases[case] = _recentred(personal, middles, usable)
        for errors in cases.values():
            self._require_answers(int(np.isfinite(errors).sum()), count)
        result = scoring.summarised([tested], "session", self.estimator, protocol.calibrated_by)
        return replace(_outcome(result), cases=tuple((c, singles(e)) for c, e in cases.items()))

    def _from_scratch(self) -> Outcome:
        data = self._sitting.whole()
        later = dict(self._after_calibration(data.select(_tested(data))))
        joint = _outcome(self._trained(Dataset.joined([data, *later.values()]), self.estimator))
        designed, *changed = np.split(joint.errors, len(later) + 1)
        cases = dict(zip(later, changed, strict=True))
        # The kind of model stays as it was chosen, so that a change is not a change of model.
        model = next(iter(joint.evidence.models)) if self.estimator == "auto" else self.estimator
        for case, varied in self._before_training(data):
            estimator = self.estimator if case.topic == CALIBRATION else model
            cases[case] = _outcome(self._trained(varied, estimator)).errors
        evidence = replace(joint.evidence, left_out=data.left_out_counts())
        return Outcome(designed, joint.chance, evidence, tuple(cases.items()))

    def _before_training(self, data: Dataset) -> Iterator[tuple[Case, Dataset]]:
        sitting = self._sitting
        for case, unit in self._units():
            yield case, unit.whole()
        for name, conditions in _lighting(self.simulator.conditions).items():
            exposed = Production(replace(self.simulator, conditions=conditions), sitting.rig)
            yield Case(LIGHT, name, True), exposed.sitting(self.index).whole()
        wearing = self.simulator.wearing(self.index, mount_of(self.layout))
        for case, rest in _without_a_camera(sitting.rig):
            parts = {camera.name for camera in rest.cameras}
            images = {n: data.images[n] for n, c in sitting.cameras.items() if c.part in parts}
            yield case, self.simulator.labelled(rest, images, [wearing])
        tested = _tested(data)
        kept = [data.session < count for count in FEWER_WEARINGS]
        kept += [np.arange(len(data)) % every == 0 for every in FEWER_FRAMES]
        for mask in kept:
            frames, wearings = (mask & ~tested).sum(), len(np.unique(data.session[mask & ~tested]))
            name = f"{frames:,} frames in {wearings} wearing{'s' * (wearings > 1)}"
            yield Case(CALIBRATION, name, True, int(frames)), data.select(mask | tested)

    def _trained(self, data: Dataset, estimator: str) -> Score:
        result = scoring.score(data, estimator, "session", self.simulator.seed)
        self._require_answers(result.evidence.test_frames, (_tested(data) & data.usable).sum())
        return result

    def _require_answers(self, answered: int, asked: int) -> None:
        if answered != asked:
            raise InputError(
                f"The {self.estimator} estimator leaves frames unanswered, so the cases would not "
                "be scored on the same frames. Choose another --estimator."
            )


def _outcome(result: Score) -> Outcome:
    assert result.frames is not None
    return Outcome(result.frames.errors, result.chance.mean, result.evidence)


def _recentred(personal: Adapted, middles: Dataset, test: Dataset) -> Array:
    """Errors when each wearing begins with one look at the middle."""
    estimates = np.empty_like(test.labels)
    for rows in groups_of(test.session):
        look = middles.select(middles.usable & (middles.session == test.session[rows[0]]))
        model = personal.recentred(look) if len(look) else personal
        estimates[rows] = model.predict(test.select(rows))
    return distance(estimates, test.labels, test.unit)


def smudged(frames: Array) -> Array:
    """Some of the light is spread evenly over the image, and some is lost."""
    veil = frames.mean(axis=(1, 2), keepdims=True)
    return (1 - SMUDGE_SCATTERS - SMUDGE_ABSORBS) * frames + SMUDGE_SCATTERS * veil


def _tested(data: Dataset) -> Array:
    assert data.held_out is not None
    return data.held_out
