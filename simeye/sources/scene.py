"""Labels from places in a scene camera's picture.

They are directions from that camera, whose optical axis is taken as straight ahead.
"""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from simeye.arrays import Array
from simeye.dataset.images import Images
from simeye.design import geometry
from simeye.sources import cache
from simeye.sources.markers import find_marker
from simeye.sources.media import FileImages, glimpses, is_video
from simeye.sources.streams import nearest, period_s, taken

GLIMPSES, GLIMPSES_WITH_MARKER = 16, 3
BRIDGED_S = 0.12  # the marker is followed across a gap of up to two frames at 30 Hz
JUMP_DEG = 3.0  # between frames: further than a followed marker moves
STILL_DEG, DWELL_S = 2.0, 0.5  # a marker that stays so close for so long is a fixation target
SETTLING_S = 0.3  # for the eyes to reach a target that has just appeared
TYPICAL_PX_PER_DEG = 14.0  # only to apply the limits above where the lens is not known
NO_MARKER = (
    "the scene video shows no marker. It needs Pupil's calibration marker (v0.4), or ArUco "
    "DICT_4X4_50 number 0, alone in the picture."
)
_HEAD_FROM_CAMERA = np.array([-1.0, -1.0, 1.0])


class Lens(Protocol):
    def unproject(self, pixels: Array) -> Array: ...


@dataclass(frozen=True, eq=False)
class Track:
    """Where a target, or the device's estimate of gaze, was in the scene picture."""

    time_s: Array
    pixels: Array


def gaze_deg(pixels: Array, lens: Lens) -> Array:
    """Yaw and pitch in the head's convention; NaN stays NaN."""
    return geometry.yaw_pitch(lens.unproject(pixels) * _HEAD_FROM_CAMERA)


def marker_pixels(images: Images, rows: Array) -> Array:
    """The marker's centre in each of these frames, NaN where it is not seen."""

    def search() -> tuple[Array]:
        centres = np.full((len(rows), 2), np.nan)
        for positions, frames in images.batches(rows):
            scale = 255 / np.iinfo(frames.dtype).max
            centres[positions] = [find_marker(cv2.convertScaleAbs(f, alpha=scale)) for f in frames]
        return (centres,)

    fingerprint = images.fingerprint(rows)
    return (search() if fingerprint is None else cache.arrays(("marker", *fingerprint), search))[0]


def shows_marker(images: FileImages) -> bool:
    """From a few glimpses, which spares searching every frame of a long video in vain."""
    videos = [images.folder / name for name in dict.fromkeys(images.files) if is_video(name)]

    def count() -> tuple[Array]:
        found = [find_marker(frame) for video in videos for frame in glimpses(video, GLIMPSES)]
        return (np.isfinite(np.reshape(found, (-1, 2))[:, 0]),)

    (seen,) = cache.arrays(("glimpses", *map(cache.stamp, videos)), count)
    return bool(seen.sum() >= GLIMPSES_WITH_MARKER)


def follow(
    track: Track, lens: Lens | None, time_s: Array, settle: bool
) -> tuple[Array, Array | None]:
    """The marker's direction at each of these times, and its target's number if it mostly dwells.

    `settle` drops the start of each dwell, for a track that begins as soon as the marker shows.
    Without a lens the labels are in pixels.
    """
    angles = gaze_deg(track.pixels, lens) if lens else track.pixels / TYPICAL_PX_PER_DEG
    known = ~np.isnan(angles).any(axis=1) & ~np.isnan(track.time_s)
    times, first = np.unique(track.time_s[known], return_index=True)
    angles = angles[known][first]
    if len(times) < 2:
        return np.full((len(time_s), 2), np.nan), None
    steps = np.linalg.norm(np.diff(angles, axis=0), axis=1)
    joined = (np.diff(times) <= BRIDGED_S) & (steps <= JUMP_DEG)
    labels = taken(angles, nearest(times, time_s, min(period_s(times), BRIDGED_S) / 2))
    between = np.r_[False, joined, False][np.searchsorted(times, time_s)]
    labels[between] = np.column_stack([np.interp(time_s[between], times, a) for a in angles.T])

    centres, dwelling = [], 0
    for run in np.split(np.arange(len(times)), np.flatnonzero(~joined) + 1):
        centre, start = np.median(angles[run], axis=0), times[run[0]]
        spread = np.percentile(np.linalg.norm(angles[run] - centre, axis=1), 90)
        if spread < STILL_DEG and times[run[-1]] - start >= DWELL_S:
            centres.append(centre)
            dwelling += len(run)
            if settle:
                labels[(time_s > start - period_s(times)) & (time_s < start + SETTLING_S)] = np.nan
    scale = 1 if lens else TYPICAL_PX_PER_DEG
    if len(centres) < 3 or dwelling < len(times) / 2:
        return labels * scale, None
    return labels * scale, _target_numbers(np.array(centres), np.nan_to_num(labels))


def _target_numbers(centres: Array, labels: Array) -> Array:
    """A place that is visited twice is one target, or it would leak between training and test."""
    from scipy.cluster.hierarchy import fclusterdata
    from scipy.spatial import KDTree

    return fclusterdata(centres, STILL_DEG, "distance")[KDTree(centres).query(labels)[1]]
