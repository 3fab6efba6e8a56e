"""One model on one person's test frames, and the population model that may be behind it."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from simeye.arrays import Array
from simeye.dataset import calibration, splits
from simeye.dataset.dataset import Dataset, distance
from simeye.errors import InputError
from simeye.estimators.base import Estimator

if TYPE_CHECKING:
    from simeye.estimators.population import PopulationModel


NO_REAL_EYE = "simulated people, and of no real eye"  # who, for such a model on a capture


@dataclass(frozen=True, eq=False)
class Tested:
    """One model's outcome on one person or fold."""

    data: Dataset  # the frames that it was tested on, without their images
    groups: Array
    offsets: Array
    errors: Array
    chance: Array
    model: str
    train_frames: int
    train_sessions: int
    left_out: Counter[str]
    pretrained: "Pretrained | None" = None
    in_calibrations_wearing: bool = False

    @classmethod
    def of(cls, model: Estimator, train: Dataset | None, test: Dataset, groups: Array) -> Self:
        """Of prepared frames. Those that are left out are counted."""
        left_out = Counter(test.left_out_counts())
        test, groups = test.select(test.usable), groups[test.usable]
        predicted = model.predict(test) if len(test) else np.empty((0, 2))
        if not model.full_resolution and not np.isfinite(predicted).all():  # these never abstain
            raise InputError(
                f"Training '{model.name}' diverged. Try another --estimator or --seed."
            )
        left_out[model.abstains_because] += int(np.isnan(predicted[:, 0]).sum())
        seen = test.select(np.empty(0, int)) if train is None else train
        usual = (seen if len(seen) else test).labels.mean(axis=0) if len(test) else np.zeros(2)
        return cls(
            data=replace(test, images={}, prepared={}),
            groups=groups,
            offsets=predicted - test.labels,
            errors=distance(predicted, test.labels, test.unit),
            chance=distance(usual, test.labels, test.unit),
            model=model.name,
            train_frames=len(seen),
            train_sessions=len({*zip(seen.subject.tolist(), seen.session.tolist(), strict=True)}),
            left_out=left_out,
        )


@dataclass(frozen=True, eq=False)
class Pretrained:
    """A population model, and who is behind it."""

    model: "PopulationModel"
    people: int
    who: str  # follows their number in a sentence

    def prepared(self, data: Dataset) -> Dataset:
        return self.model.prepare(data)

    def for_person(self, frames: Dataset | None) -> Estimator:
        """Someone none of whose calibration frames can be used stays uncalibrated."""
        return (
            self.model if frames is None or not frames.usable.any() else self.model.adapted(frames)
        )

    def tested(self, frames: Dataset | None, test: Dataset, groups: Array | None = None) -> Tested:
        """After a calibration on `frames`. Chance is that of the tested labels' own mean."""
        groups = test.session if groups is None else groups
        result = Tested.of(self.for_person(frames), None, test, groups)
        sessions = () if frames is None else frames.session[frames.usable].tolist()
        return replace(
            result, pretrained=self, train_frames=len(sessions), train_sessions=len({*sessions})
        )

    def tested_on_capture(self, person: Dataset, points: int) -> Tested:
        """On one person's prepared, usable frames, some of which calibrate."""
        looks = calibration.looks(person, points)
        test = calibration.for_testing(person, looks)
        frames = calibration.frames_of(person, looks) if looks else None
        kind = splits.natural_split(person) if len(person) > 1 else "random"
        result = self.tested(frames, test, splits.groups(person, kind))
        same_wearing = frames is not None and frames.session[0] in result.data.session
        return replace(result, in_calibrations_wearing=same_wearing)
