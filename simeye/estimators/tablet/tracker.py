"""Continuous tracking: a frame in, the gaze out."""

from dataclasses import dataclass

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import BLINK, Dataset
from simeye.estimators.adapted import Adapted, Wrapper
from simeye.estimators.base import Estimator
from simeye.estimators.tablet import temporal
from simeye.estimators.tablet.front import NO_EYE, FrontEstimator, sessions
from simeye.eye_finding.crops import eye_crops, position_features
from simeye.eye_finding.patches import as_bytes

SEARCH_EVERY_S = 0.25  # while the eyes are lost, since a whole-frame search is slow


@dataclass(frozen=True, eq=False)
class Gaze:
    point: Array  # (2,), in the unit of the training labels; NaN when there is a `reason`
    unfiltered: Array
    pair: Array | None  # the eyes' boxes: x, y and side in pixels, image left first
    reason: str = ""


def _front(model: Estimator) -> FrontEstimator:
    """Itself, or what is inside a population's model or a person's."""
    inner = model.inner if isinstance(model, Wrapper) else model
    assert isinstance(inner, FrontEstimator)
    return inner


class Tracker:
    """Follows the eyes of one video, searching the whole frame only when it has lost them.

    The model must have been trained on whole frames of one camera.
    """

    def __init__(self, model: Estimator) -> None:
        self.model = _front(model)
        self._correction = model.correction if isinstance(model, Adapted) else np.asarray
        self._near: Array | None = None
        self._searched_s = -np.inf
        self._blinking = temporal.BlinkWatch()
        self._filter = temporal.LiveBilateral(float(self.model.jump))

    def __call__(self, frame: Array, time_s: float) -> Gaze:
        """`frame` is grey or RGB: unsigned integers that span their type, or floats from 0 to 1."""
        frame, kind, nothing = as_bytes(frame), type(self.model), np.full(2, np.nan)
        pair = None if self._near is None else kind.follow_pair(frame, self._near)
        if pair is None and abs(time_s - self._searched_s) >= SEARCH_EVERY_S:
            pair, self._searched_s = kind.find_pair(frame), time_s
        if pair is None:
            return Gaze(nothing, nothing, None, NO_EYE)
        self._near = pair
        if self._blinking(eye_crops(frame, pair).mean()):
            return Gaze(nothing, nothing, pair, BLINK)
        position = position_features(pair, frame.shape[1])
        (point,) = self._correction(
            self.model.gaze(kind.describe(frame, pair)[None], position[None])
        )
        return Gaze(self._filter(point, time_s), point, pair)


def smoothed(model: Estimator, data: Dataset, gaze: Array) -> Array:
    """A model's estimates for a whole recording, through the two-sided bilateral filter."""
    smooth = gaze.copy()
    for rows, time_s in sessions(data):
        smooth[rows] = temporal.bilateral(gaze[rows], time_s, float(_front(model).jump))
    return smooth
