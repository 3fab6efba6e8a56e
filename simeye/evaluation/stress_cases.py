"""What `stress` does to one wearer: each case varies the States, the rig or the Dataset."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from simeye.arrays import Array, stream
from simeye.dataset.dataset import Dataset
from simeye.dataset.images import ArrayImages
from simeye.design import geometry
from simeye.design.conditions import Conditions
from simeye.design.layout import Layout
from simeye.design.rig import Rig, assemble
from simeye.errors import InputError
from simeye.evaluation.scoring import Evidence, score
from simeye.mounts import mount_of
from simeye.render.camera import SimulatedCamera
from simeye.sources.simulator import Simulator

SLIPPAGE, MOUNTING, CAMERAS, LIGHT, CALIBRATION = TOPICS = (
    "slippage", "mounting", "cameras", "light", "calibration",
)  # fmt: skip
# Standard deviations along and about each axis, of each camera separately, cut off at two.
TOLERANCES = ((0.1, 1.0), (0.25, 2.5), (0.5, 5.0), (1.0, 10.0))  # mm, degrees
SMUDGE_SCATTERS, SMUDGE_ABSORBS = 0.3, 0.1  # shares of the light; assumed, for a fingerprint
DARKNESS = {"ambient_lux": (0.1, 1.0), "sun_share": 0.0, "pupil_mm": (5.0, 7.5)}
LIGHT_KEYS = ("ambient_lux", "infrared_w_m2_per_klux", "sun_share", "pupil_mm")
FEWER_WEARINGS, FEWER_FRAMES = (1, 2, 4, 8), (16, 4)  # the latter keep every nth frame
DONATED_EVERY = 8  # of another person's frames, for the model that needs no calibration


@dataclass(frozen=True)
class Case:
    topic: str
    name: str
    recalibrated: bool  # whether the calibration met the change too, or only the test did
    amount: float | None = None  # in millimetres, or in calibration frames


UNCALIBRATED = Case(CALIBRATION, "none (person-independent)", True, 0)


@dataclass(frozen=True, eq=False)
class Outcome:
    """Errors are of the same test frames in every case."""

    errors: Array  # as designed
    chance: float
    evidence: Evidence
    cases: tuple[tuple[Case, Array], ...] = ()


@dataclass(frozen=True, eq=False)
class Sitting:
    """One wearer with one layout."""

    simulator: Simulator
    layout: Layout
    estimator: str
    index: int

    def plain(self) -> Outcome:
        """As designed only."""
        return Outcome(*self._errors(self._recorded(self._cameras), self.estimator))

    def frames(self, tested: bool) -> Dataset:
        """This wearer's part in the person-independent case."""
        data = self._recorded(self._cameras)
        rows = np.flatnonzero(data.usable & (_tested(data) | (not tested)))
        return data.select(rows if tested else rows[::DONATED_EVERY]).loaded()

    def stressed(self) -> Outcome:
        """A single calibration is tested on every change that comes after it."""
        data = self._recorded(self._cameras)
        test = data.select(_tested(data))
        later = dict(self._after_calibration(test))
        errors, chance, evidence = self._errors(
            Dataset.joined([data, *later.values()]), self.estimator
        )
        designed, *changed = np.split(errors, len(later) + 1)
        cases = dict(zip(later, changed, strict=True))
        # The kind of model stays as it was chosen, so that a change is not a change of model.
        model = next(iter(evidence.models)) if self.estimator == "auto" else self.estimator
        for case, varied in self._before_calibration(data):
            estimator = self.estimator if case.topic == CALIBRATION else model
            cases[case] = self._errors(varied, estimator)[0]
        evidence = replace(evidence, left_out=data.left_out_counts())
        return Outcome(designed, chance, evidence, tuple(cases.items()))

    def _after_calibration(self, test: Dataset) -> Iterator[tuple[Case, Dataset]]:
        mount, rows = mount_of(self.layout), slice(self.simulator.frames - len(test), None)
        for amount in mount.unsteadiness.amounts:
            layout, conditions = mount.unsteady(amount, self.layout, self.simulator.conditions)
            case = Case(SLIPPAGE, f"{amount:g} {mount.unsteadiness.unit}", False, amount)
            yield (
                case,
                self._recorded(self._cameras, conditions, rows, replace(self._rig, layout=layout)),
            )
        for name, conditions in self._lighting.items():
            yield Case(LIGHT, name, False), self._recorded(self._cameras, conditions, rows)
        for camera in self._rig.cameras:
            names = [name for name, each in self._cameras.items() if each.part == camera.name]
            for fault, spoilt in (("smudged", smudged), ("lost", np.zeros_like)):
                seen = {
                    n: ArrayImages(spoilt(test.images[n].read(np.arange(len(test))))) for n in names
                }
                yield (
                    Case(CAMERAS, f"{camera.name} {fault}", False),
                    replace(test, images={**test.images, **seen}),
                )

    def _before_calibration(self, data: Dataset) -> Iterator[tuple[Case, Dataset]]:
        for shift_mm, turn_deg in TOLERANCES:
            rng = stream(self.simulator.seed, "mounting", self.index)
            unit = as_built(self._rig, shift_mm, turn_deg, rng)
            case = Case(MOUNTING, f"{shift_mm:g} mm, {turn_deg:g} deg", True, shift_mm)
            yield case, self._recorded(self.simulator.cameras(unit), rig=unit)
        for name, conditions in self._lighting.items():
            exposed = replace(self.simulator, conditions=conditions).cameras(self._rig)
            yield Case(LIGHT, name, True), self._recorded(exposed, conditions)
        for camera in self._rig.cameras if len(self._rig.cameras) > 1 else ():
            rest = replace(
                self._rig, cameras=tuple(c for c in self._rig.cameras if c is not camera)
            )
            images = {n: data.images[n] for n, c in self._cameras.items() if c.part != camera.name}
            wearing = self.simulator.wearing(self.index, mount_of(self.layout))
            yield (
                Case(CAMERAS, f"{camera.name} lost", True),
                self.simulator.labelled(rest, images, [wearing]),
            )
        tested = _tested(data)
        kept = [data.session < count for count in FEWER_WEARINGS]
        kept += [np.arange(len(data)) % every == 0 for every in FEWER_FRAMES]
        for mask in kept:
            frames, wearings = (mask & ~tested).sum(), len(np.unique(data.session[mask & ~tested]))
            name = f"{frames:,} frames in {wearings} wearing{'s' * (wearings > 1)}"
            yield Case(CALIBRATION, name, True, int(frames)), data.select(mask | tested)

    @cached_property
    def _rig(self) -> Rig:
        return assemble(self.layout)

    @cached_property
    def _cameras(self) -> dict[str, SimulatedCamera]:
        return self.simulator.cameras(self._rig)

    @property
    def _lighting(self) -> dict[str, Conditions]:
        usual, outdoor = self.simulator.conditions, Conditions.shipped("outdoor")
        return {
            "sunlight": usual.changed(**{key: getattr(outdoor, key) for key in LIGHT_KEYS}),
            "darkness": usual.changed(**DARKNESS),
        }

    def _recorded(
        self,
        cameras: Mapping[str, SimulatedCamera],
        conditions: Conditions | None = None,
        rows: slice = slice(0, None),
        rig: Rig | None = None,
    ) -> Dataset:
        """The cameras keep the exposure that they have, whatever the conditions."""
        simulator = replace(self.simulator, conditions=conditions or self.simulator.conditions)
        rig = rig or self._rig
        schedule, states = simulator.wearing(self.index, mount_of(rig.layout))
        images = {
            name: ArrayImages(camera.record(states[rows], simulator.seed, rows.start))
            for name, camera in cameras.items()
        }
        return simulator.labelled(rig, images, [(schedule[rows], states[rows])]).loaded()

    def _errors(self, data: Dataset, estimator: str) -> tuple[Array, float, Evidence]:
        result = score(data, estimator, "session", self.simulator.seed)
        assert result.frames is not None
        if len(result.frames.errors) != (_tested(data) & data.usable).sum():
            raise InputError(
                f"The {estimator} estimator leaves frames unanswered, so the cases would not be "
                "scored on the same frames. Choose another --estimator."
            )
        return result.frames.errors, result.chance.mean, result.evidence


def uncalibrated(simulator: Simulator, layout: Layout, estimator: str, population: int) -> Outcome:
    """Each tested person's errors, under one model that has seen only the others."""
    frames = [
        Sitting(simulator, layout, estimator, n).frames(n < simulator.wearers)
        for n in range(population)
    ]
    tested, donors = frames[: simulator.wearers], frames[simulator.wearers :]
    people = [
        replace(data, session=np.full(len(data), n), held_out=np.full(len(data), n >= len(donors)))
        for n, data in enumerate([*donors, *tested])
    ]
    everyone = Dataset.joined(people)
    # As sessions of one subject, people stay whole in the estimator's own tuning.
    pooled = replace(everyone, subject=np.full(len(everyone), "everyone"))
    result = score(pooled, estimator, "session", simulator.seed)
    assert result.frames is not None
    each = np.split(result.frames.errors, np.cumsum([len(data) for data in tested])[:-1])
    cases = tuple((UNCALIBRATED, errors) for errors in each)
    return Outcome(result.frames.errors, result.chance.mean, result.evidence, cases)


def as_built(rig: Rig, shift_mm: float, turn_deg: float, rng: np.random.Generator) -> Rig:
    """One unit off the line. Mirrored twins err independently, and the lights stay in place."""
    cameras = []
    for camera in rig.cameras:
        shift, turn = np.clip(rng.normal(size=(2, 3)), -2, 2)
        pose = camera.mount_from_camera.copy()
        pose[:3, :3] = geometry.rotations(np.radians(turn * turn_deg)) @ pose[:3, :3]
        pose[:3, 3] += shift * shift_mm
        cameras.append(replace(camera, mount_from_camera=pose))
    return replace(rig, cameras=tuple(cameras))


def smudged(frames: Array) -> Array:
    """Some of the light is spread evenly over the image, and some is lost."""
    veil = frames.mean(axis=(1, 2), keepdims=True)
    return (1 - SMUDGE_SCATTERS - SMUDGE_ABSORBS) * frames + SMUDGE_SCATTERS * veil


def _tested(data: Dataset) -> Array:
    assert data.held_out is not None
    return data.held_out
