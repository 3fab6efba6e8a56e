"""The paper's choice of frames within one fixation: a shut eye is bright, and a moving one blurred."""

from collections.abc import Sequence

import numpy as np

from simeye.arrays import Array
from simeye.eye_finding import eyes
from simeye.eye_finding.crops import eye_crops, laplacian_of_gaussian

SEARCH_EVERY = 5  # frames, while no eyes have been found


def best_of(frames: Sequence[Array], count: int) -> Array:
    """The indices, in order, of the consecutive frames whose eyes are darkest and sharpest.

    Frames with no eyes found come last. An estimator then counts them as such.
    """
    crops, near = {}, None
    for index, frame in enumerate(frames):
        pair = None if near is None else eyes.follow_pair(frame, near)
        if pair is None and index % SEARCH_EVERY == 0:
            pair = eyes.find_pair(frame)
        if pair is not None:
            crops[index], near = eye_crops(frame, pair), pair
    badness = np.full(len(frames), np.inf)
    if crops:
        badness[list(crops)] = _badness(np.array(list(crops.values())))
    return np.sort(np.argsort(badness, kind="stable")[:count])


def _badness(crops: Array) -> Array:
    """The paper does not say how it combines its two measures; this adds their ranks."""
    brightness = crops.mean(axis=(1, 2, 3))
    blur = [-np.abs([*map(laplacian_of_gaussian, both)]).mean() for both in crops]
    return np.argsort(np.argsort([brightness, blur], kind="stable")).sum(axis=0)
