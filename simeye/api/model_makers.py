"""The three ways in which `train` comes by a model: a capture, a simulation, or a saved one."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simeye.api.options import Options
from simeye.arrays import Array
from simeye.dataset import calibration, splits
from simeye.dataset.dataset import ESTIMATES, Dataset, Shows
from simeye.design.calibration import EVERY_FRAME, NO_CALIBRATION, named_by, points_of
from simeye.design.files import suggestion
from simeye.design.layout import Layout
from simeye.errors import InputError
from simeye.estimators import estimator_class, resolved
from simeye.estimators.base import Estimator, Progress
from simeye.estimators.population import PopulationModel
from simeye.evaluation import buildability
from simeye.evaluation.cluster import cores
from simeye.evaluation.forecast import Forecast
from simeye.evaluation.population import population_model
from simeye.evaluation.scoring import Score, of_recorded_people, score
from simeye.evaluation.simulated import scored_with, while_modelling
from simeye.evaluation.warnings import flags
from simeye.hardware.model.inputs import Input
from simeye.hardware.model.saved import Header, Model
from simeye.sources.recording import Recording
from simeye.sources.sitting import Production

_NOT_YET = "after a {} calibration, which this file has not had"
FAMILIAR_WEARERS, FAMILIAR_TARGETS = 48, 9  # whose pictures show what a simulated model knows


@dataclass(frozen=True)
class Made:
    model: Model
    tested: Score | None
    frames: int | None
    notes: tuple[str, ...]
    problems: tuple[str, ...] = ()

    @property
    def scored(self) -> Estimator:
        """Of the kind whose error was measured, which for a population is after calibration."""
        own, by = self.model.estimator, self.tested and self.tested.evidence.calibration
        return (
            own.as_if_calibrated()
            if isinstance(own, PopulationModel) and by != NO_CALIBRATION
            else own
        )


@dataclass(frozen=True)
class Whose:
    subject: str | None
    everyone: bool

    def rows(self, data: Dataset) -> Array:
        people, subject = np.char.lower(data.subject.astype(str)), self.subject
        known = np.unique(people[data.usable]).tolist()
        if subject is None:
            if len(known) > 1 and not self.everyone:
                raise InputError(
                    f"Holds {len(known)} people ({', '.join(known[:20])}). Name one with --subject, "
                    "or ask for one model of everyone with --all-subjects."
                )
            return np.arange(len(data))
        if self.everyone:
            raise InputError("Give --subject or --all-subjects, not both.")
        if subject.lower() not in known:
            raise InputError(f"Has no usable frame of '{subject}'. {suggestion(subject, known)}")
        return np.flatnonzero(people == subject.lower())


def simulated(layout: Layout, options: Options, progress: Progress) -> Made:
    simulator, threads = options.simulator(), options.workers or cores()
    if simulator.protocol.points is None:
        raise InputError("A model from scratch is of one person's frames, so give --capture.")
    for camera in (camera for camera in layout.cameras if camera.sensor.kind == "photodiode"):
        raise InputError(
            f"{layout.name}: '{camera.name}' is a photodiode, whose signal each capture scales by "
            "its own range, so no saved model could use it. Leave it out of the layout."
        )
    rig = buildability.refuse_nonsense(layout)
    Forecast.of_score(simulator, layout, options.estimator).announce(layout.name)
    pretrained = population_model(
        simulator, rig, options.estimator, threads, progress=while_modelling(progress)
    )
    tested = scored_with(pretrained, simulator, rig, options.estimator, threads, progress)
    production = Production(simulator, rig)
    seen = Dataset.joined(
        [production.sitting(n).calibration(FAMILIAR_TARGETS) for n in range(FAMILIAR_WEARERS)]
    )
    sizes = {name: seen.images[name].size_px for stack in seen.stacks for name in stack}
    is_direct, problems = seen.shows == Shows.NEAR_EYE, buildability.problems(rig)
    header = Header(
        estimator=pretrained.model.name,
        unit=seen.unit,
        cropped=not is_direct,
        inputs=tuple(
            Input(name=name, native_px=size, resolution_px=size, eight_bit=False)
            for name, size in sizes.items()
        ),
        subjects=(),
        people=pretrained.people,
        simulated=True,
        cameras=tuple(camera.unplaced() for camera in layout.cameras) * is_direct,
        **_measured(
            tested, "in simulation", _NOT_YET, tuple(problem.message for problem in problems)
        ),
    )
    model = Model.of(header, pretrained.model, pretrained.prepared(seen))
    note = (
        "This model has seen only simulated eyes, and does far worse on real ones than that error "
        "says. Score it on a capture, with evaluate --model, before you rely on it."
    )
    return Made(model, tested, None, (note,), tuple(problem.message for problem in problems))


def from_capture(
    recording: Recording, layout: Layout | None, whose: Whose, cropped: bool, options: Options
) -> Made:
    """From scratch or, of several people and with a calibration named, a population model."""
    name = resolved(options.estimator, recording.data)
    kind, by = estimator_class(name), named_by(name) or options.settled(True).calibrated_by
    whole = recording.through(layout, options.resolution, kind.full_resolution)[1]
    data, inputs = whole.select(whose.rows(whole)), Input.all_of(whole)
    people = np.unique(data.subject[data.usable]).tolist()
    if len(people) > 1 and options.split not in (None, "subject"):
        raise InputError("One model of several people is tested by --split subject.")
    how, threads = "subject" if len(people) > 1 else options.split, options.workers or cores()
    tested = score(data, name, how, options.seed, threads, calibrated_by=by)
    data = kind.prepare(data.select(data.usable))
    data, is_population = data.select(data.usable), points_of(by) is not None
    fitted = (
        of_recorded_people(data, name, options.seed).model
        if is_population
        else kind(options.seed).fit(data, splits.groups(data, tested.evidence.split))
    )
    header = Header(
        estimator=fitted.name,
        unit=data.unit,
        cropped=cropped,
        inputs=inputs,
        subjects=tuple(map(str, people)),
        people=len(people) if is_population else None,
        **_measured(tested, "", _NOT_YET * is_population),
    )
    return Made(Model.of(header, fitted, data), tested, len(data), _cautions(data, tested))


def personalised(recording: Recording, saved: Model, whose: Whose, options: Options) -> Made:
    if whose.everyone:
        raise InputError("--model is personalised for one person, so leave --all-subjects out.")
    if (name := saved.header.personalised_for) is not None:
        raise InputError(
            f"The model is already personalised for '{name}'. Give the population's own."
        )
    by, (saved, whole) = options.with_model(), saved.on(recording)
    pretrained, points = saved.pretrained(by), points_of(by) or 0
    data = whole.select(whose.rows(whole))
    person = pretrained.prepared(data.select(data.usable))
    person = person.select(person.usable)
    if not len(person):
        raise InputError("No frame is both usable and labelled.")
    frames = person if points == EVERY_FRAME else None
    if points > 0:
        frames = calibration.frames_of(person, calibration.looks(person, points))
    try:
        tested = score(
            person, saved.header.estimator, options.split, options.seed, options.workers or cores(),
            prepared=True, calibrated_by=by, model=pretrained,
        )  # fmt: skip
    except calibration.NothingToTestError:
        tested = None
    header = saved.header.changed(
        personalised_for=None if by == NO_CALIBRATION else str(person.subject[0]),
        **_measured(tested),
    )
    fitted = (
        pretrained.model.best_for(person)
        if points == EVERY_FRAME
        else pretrained.for_person(frames)
    )
    # Once it is calibrated, this person's pictures are the familiar ones.
    model = Model.of(header, fitted, person) if points else replace(saved, header=header)
    notes = (*saved.cautions(data), *_cautions(data, tested))
    return Made(model, tested, 0 if frames is None else len(frames), notes)


def _measured(
    tested: Score | None, where: str = "", after: str = "", problems: tuple[str, ...] = ()
) -> dict[str, Any]:
    if tested is None:
        return {"error": "not measured", "protocol": "The calibration took every target."}
    caution = flags(problems, tested.error.mean, tested.chance.mean)
    by = tested.evidence.calibration
    parts = (str(tested.error), where, after.format(by) * (by != NO_CALIBRATION))
    error = ": ".join(filter(None, (caution, " ".join(filter(None, parts)))))
    return {"error": error, "protocol": str(tested.evidence)}


def _cautions(data: Dataset, tested: Score | None) -> tuple[str, ...]:
    cautions = {
        "The calibration took every target, so no error could be measured.": tested is None,
        "The error does not show what happens when the device is taken off and put on again.": (
            tested is not None and tested.evidence.split not in ("session", "subject")
        ),
        "The labels are the device's own estimates, so the error is the distance from those.": (
            data.label_source == ESTIMATES
        ),
    }
    return (*(note for note, applies in cautions.items() if applies), *data.problems)
