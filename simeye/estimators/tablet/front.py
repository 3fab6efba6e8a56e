"""What the estimators for a front camera share: the way from a Dataset's frames to features."""

import hashlib
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import BLINK, UNREADABLE, Dataset, Shows, groups_of
from simeye.errors import InputError
from simeye.estimators import MIN_FRONT_PX
from simeye.estimators.base import Estimator
from simeye.estimators.tablet import temporal
from simeye.eye_finding import eyes
from simeye.eye_finding.crops import POSITION_FEATURES, eye_crops, position_features
from simeye.eye_finding.patches import each_frame

NO_EYE = "no eye found"
# Keys of `Dataset.prepared`.
FEATURES, POSITIONS = "eye_features", "eye_positions"
EYES_OPEN = "eyes_open"  # rows whose features mean something, whatever else they are left out for
FOLLOW_WITHIN_S = 0.5  # eyes are first looked for where they were, if that is no longer ago
CONSECUTIVE_S = 0.1  # frames closer than this are a video, in which blinks can be seen
JUMP_SHARE = 0.3  # of the labels' spread: on the paper's tablet, 2.5 cm
FRONT_TRIES, FRONT_AMONG = 6, 60
Find: TypeAlias = Callable[[Array], Array | None]


class FrontEstimator(Estimator):
    """A row's features are (eyes, values), two eyes for each camera."""

    full_resolution = True
    shape: Array  # of a row's features in training
    jump: Array  # the bilateral filter's standard deviation on the screen

    @staticmethod
    @abstractmethod
    def find_pair(frame: Array) -> Array | None:
        """The eyes' boxes, from a search of the whole frame."""

    @staticmethod
    @abstractmethod
    def follow_pair(frame: Array, near: Array) -> Array | None:
        """The same, from a quick search around where they were."""

    @classmethod
    @abstractmethod
    def describe(cls, frame: Array, pair: Array) -> Array:
        """The features of both eyes in a whole frame."""

    @classmethod
    @abstractmethod
    def describe_eye(cls, image: Array, second: bool) -> Array:
        """The features of an image that is already one eye of a pair."""

    @abstractmethod
    def _gaze(self, features: Array, positions: Array | None) -> Array: ...

    def gaze(self, features: Array, positions: Array | None) -> Array:
        """Labels (n, 2) from features (n, eyes, values)."""
        if features.shape[1:] != tuple(self.shape):
            raise InputError(
                f"This {self.name} model was trained on other views ({self.shape[0]} eyes, "
                f"{self.shape[1]} features each) than these ({features.shape[1]}, "
                f"{features.shape[2]}). Use the same cameras, and --cropped for both or neither."
            )
        return self._gaze(features, positions)

    def predict(self, data: Dataset) -> Array:
        gaze, rows = np.full((len(data), 2), np.nan), data.prepared[EYES_OPEN]
        if rows.any():
            seen = data if rows.all() else data.select(rows)
            gaze[rows] = self.gaze(seen.prepared[FEATURES], seen.prepared.get(POSITIONS))
        return gaze

    def _note(self, data: Dataset) -> None:
        """What every model keeps about its training data."""
        self.shape = np.array(data.prepared[FEATURES].shape[1:])
        self.jump = np.array(JUMP_SHARE * np.sqrt(data.labels.var(axis=0).sum()) or 1.0)

    @classmethod
    def prepare(cls, data: Dataset) -> Dataset:
        """Every camera must show both eyes for a row to count."""
        cameras, cropped = len(data.images), data.shows == Shows.EYE_CROPS
        per_camera = data.eyes_per_crop if cropped else 2
        blank = np.zeros((64, 64), np.uint8)
        like = cls.describe_eye(blank, False) if cropped else cls.describe(blank, _ANY_PAIR)[0]
        features = np.zeros((len(data), cameras, per_camera, len(like)), like.dtype)
        positions = np.zeros((len(data), cameras, POSITION_FEATURES), np.float32)
        eyes_open = np.ones(len(data), bool)
        for camera, images in enumerate(data.images.values()):
            read, brightness = np.zeros(len(data), bool), np.full(len(data), np.nan)
            frames = each_frame(images, np.arange(len(data)))
            for row, frame, pair in _no_search(frames) if cropped else cls._search(frames, data):
                read[row] = True
                if cropped:
                    halves = np.array_split(frame, per_camera, axis=1)
                    for eye, half in enumerate(halves, camera * per_camera):
                        described = cls.describe_eye(half if half.size else frame, eye % 2 == 1)
                        features[row, camera, eye % per_camera] = described
                    brightness[row] = frame.mean()
                elif pair is not None:
                    features[row, camera] = cls.describe(frame, pair)
                    positions[row, camera] = position_features(pair, frame.shape[1])
                    brightness[row] = eye_crops(frame, pair).mean()
            faults = {
                UNREADABLE: ~read,
                NO_EYE: np.isnan(brightness),
                BLINK: _blinks(data, brightness),
            }
            for why, rows in faults.items():
                data, eyes_open = data.leaving_out(rows, why), eyes_open & ~rows
        features = features.reshape(len(data), cameras * per_camera, len(like))
        prepared = {FEATURES: features, EYES_OPEN: eyes_open}
        if not cropped:
            prepared[POSITIONS] = positions.reshape(len(data), cameras * POSITION_FEATURES)
        elif data.eye_positions is not None:
            prepared[POSITIONS] = data.eye_positions
        return replace(data, images={}, stacks=(), prepared=prepared)

    @classmethod
    def _search(
        cls, frames: Iterator[tuple[int, Array]], data: Dataset
    ) -> Iterator[tuple[int, Array, Array | None]]:
        last, pair = 0, None
        for row, frame in frames:
            follows = (
                data.time_s is not None
                and (data.subject[row], data.session[row])
                == (data.subject[last], data.session[last])
                and abs(data.time_s[row] - data.time_s[last]) <= FOLLOW_WITHIN_S
            )
            pair = cls.follow_pair(frame, pair) if follows and pair is not None else None
            last, pair = row, remembered(cls.find_pair, frame) if pair is None else pair
            yield row, frame, pair


_ANY_PAIR = np.array([[16.0, 32, 22], [48, 32, 22]])


def is_front_camera(data: Dataset) -> bool:
    """Where the data set does not say: whether half of a few early frames show a pair of eyes."""
    if data.shows != Shows.UNKNOWN:
        return data.shows != Shows.NEAR_EYE
    images, early = next(iter(data.images.values())), np.flatnonzero(data.usable)[:FRONT_AMONG]
    if max(images.size_px) < MIN_FRONT_PX or not len(early):
        return False
    rows = early[:: -(-len(early) // FRONT_TRIES)]
    frames = (frame for _, frame in each_frame(images, rows))
    return 2 * sum(remembered(eyes.find_pair, frame) is not None for frame in frames) >= len(rows)


@lru_cache(maxsize=200_000)
def _outcome(find: Find, shape: tuple[int, ...], digest: bytes) -> list[Array | None]:
    return []


def remembered(find: Find, frame: Array) -> Array | None:
    """A whole-frame search, done once in a process however many estimators see the frame."""
    outcome = _outcome(find, frame.shape, hashlib.sha256(frame.tobytes()).digest())
    if not outcome:
        outcome.append(find(frame))
    return outcome[0]


def sessions(data: Dataset) -> Iterator[tuple[Array, Array]]:
    """Each session's rows in order of time, and their times. Nothing, if there are no times."""
    if data.time_s is not None:
        for person in groups_of(data.subject):
            for session in groups_of(data.session[person]):
                rows = person[session[np.argsort(data.time_s[person[session]], kind="stable")]]
                yield rows, data.time_s[rows]


def _blinks(data: Dataset, brightness: Array) -> Array:
    skipped = np.zeros(len(data), bool)
    for rows, time_s in sessions(data):
        for video in np.split(rows, np.flatnonzero(np.diff(time_s) > CONSECUTIVE_S) + 1):
            skipped[video] = temporal.blinks(brightness[video])
    return skipped


def _no_search(frames: Iterator[tuple[int, Array]]) -> Iterator[tuple[int, Array, None]]:
    return ((row, frame, None) for row, frame in frames)
