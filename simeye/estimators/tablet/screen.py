"""The default for front cameras, alone or with a few targets of personal calibration."""

from typing import ClassVar, Self

import numpy as np

from simeye.arrays import Array, stream
from simeye.dataset.dataset import Dataset, groups_of
from simeye.errors import InputError
from simeye.estimators.base import State
from simeye.estimators.tablet import views
from simeye.estimators.tablet.front import FEATURES, FrontEstimator
from simeye.estimators.tablet.ridge import fit_ridge
from simeye.eye_finding import eyes

CALIBRATION = "personal calibration target"
GAIN_PRIOR = 0.25  # in targets: how firmly a person's gain is held at one
_SAVED = ("shape", "jump", "weights", "intercept", "bounds")
_CHUNK = 1024


class Screen(FrontEstimator):
    """Estimates stay within the rectangle of the training labels, as the paper's forest does."""

    name = "screen"
    find_pair = staticmethod(eyes.find_pair)
    follow_pair = staticmethod(eyes.follow_pair)

    @classmethod
    def describe(cls, frame: Array, pair: Array) -> Array:
        return views.describe(frame, pair)

    @classmethod
    def describe_eye(cls, image: Array, second: bool) -> Array:
        return views.describe_eye(image, second)

    def fit(self, data: Dataset, groups: Array) -> Self:
        self._note(data)
        view = np.repeat(np.arange(len(views.VIEW_VALUES)), views.VIEW_VALUES)[: self.shape[1]]
        self.weights, self.intercept = fit_ridge(
            data.prepared[FEATURES], view, data.labels, groups, stream(self.seed, "screen")
        )
        self.bounds = np.array([data.labels.min(axis=0), data.labels.max(axis=0)])
        return self

    def _gaze(self, features: Array, positions: Array | None) -> Array:
        return self._unbounded(features).clip(*self.bounds)

    def _unbounded(self, features: Array) -> Array:
        chunks = np.array_split(features.reshape(len(features), -1), len(features) // _CHUNK + 1)
        return np.vstack([chunk @ self.weights for chunk in chunks]) + self.intercept

    def calibrated(self, data: Dataset) -> "Screen":
        """A `screen` model for one person, from their prepared and labelled frames.

        Each axis gets an offset and, as far as the targets' spread supports one, a gain.
        """
        data = data.select(data.usable & data.labelled)
        if not len(data):
            raise InputError("No calibration frame has both a label and a pair of eyes.")
        self.gaze(data.prepared[FEATURES][:1], None)  # refuses other views than it was trained on
        raw, targets = self._unbounded(data.prepared[FEATURES]), _targets(data.labels)
        seen = np.array([np.median(raw[rows], axis=0) for rows in targets])
        true = data.labels[[rows[0] for rows in targets]]
        prior = GAIN_PRIOR * (np.ptp(self.bounds, axis=0) / 2) ** 2 + 1e-12
        x, y = seen - seen.mean(axis=0), true - true.mean(axis=0)
        gain = ((x * y).sum(axis=0) + prior) / ((x * x).sum(axis=0) + prior)
        personal = {
            "weights": self.weights * gain,
            "intercept": (self.intercept - seen.mean(axis=0)) * gain + true.mean(axis=0),
        }
        return Screen.restore(self.state() | personal)

    def state(self) -> State:
        return {name: getattr(self, name) for name in _SAVED}

    @classmethod
    def restore(cls, state: State) -> Self:
        model = cls()
        vars(model).update({name: state[name] for name in _SAVED})
        return model


class CalibratedScreen(Screen):
    """`screen-N`: reads the labels of N targets of each person it is tested on.

    It calibrates on the first session in which each of them appears, and abstains on every frame
    of those targets, in any session, so that none is both learnt from and tested.
    """

    targets: ClassVar[int]
    abstains_because = CALIBRATION

    def predict(self, data: Dataset) -> Array:
        gaze = np.full((len(data), 2), np.nan)
        for rows in groups_of(data.subject):
            person = data.select(rows)
            calibrating, at_targets = calibration_frames(person, self.targets)
            estimates = self.calibrated(person.select(calibrating)).predict(person)
            gaze[rows[~at_targets]] = estimates[~at_targets]
        return gaze


def calibration_frames(person: Dataset, count: int) -> tuple[Array, Array]:
    """The rows to calibrate on, and a mask of every row at those targets.

    The first target is the most central, and each next is the farthest from those before it.
    """
    known = np.flatnonzero(person.usable & person.labelled)
    targets = [known[rows] for rows in _targets(person.labels[known])] if len(known) else []
    if len(targets) < count + person.labelled.all():
        raise InputError(
            f"screen-{count} calibrates on {count} labelled targets and needs others to test on, "
            f"but '{person.subject[0]}' is tested on {len(targets)}. Use --split subject or "
            "session, fewer targets, or screen."
        )
    places = person.labels[[rows[0] for rows in targets]]
    chosen = [int(np.linalg.norm(places - places.mean(axis=0), axis=1).argmin())]
    while len(chosen) < count:
        apart = np.linalg.norm(places[:, None] - places[chosen], axis=2).min(axis=1)
        chosen.append(int(apart.argmax()))
    visits = [targets[index] for index in chosen]
    first = [rows[person.session[rows] == person.session[rows[0]]] for rows in visits]
    return np.concatenate(first), np.isin(np.arange(len(person)), np.concatenate(visits))


def _targets(labels: Array) -> list[Array]:
    return groups_of(np.unique(labels, axis=0, return_inverse=True)[1])
