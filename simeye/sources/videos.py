"""Which frame of a video belongs to which timestamp or row, when frames may have been lost."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simeye.arrays import Array
from simeye.sources.media import jpeg_sizes, video_clock
from simeye.sources.settings import CameraSettings
from simeye.sources.streams import (
    MATCH_PERIODS,
    SPARE_FRAMES,
    Stream,
    is_steady,
    nearest,
    period_s,
    sound_times,
)

SAME_TIME_PERIODS = 0.25  # a real Neon video's times are within 0.05 periods of its timestamps
NEIGHBOURS = 9  # JPEGs, whose median size is that of a frame lost among them


@dataclass(frozen=True, eq=False)
class Part:
    """One video of a camera, which may be missing, and its timestamps, which may be too."""

    video: Path
    time_s: Array | None


def video_stream(
    parts: Sequence[Part],
    problems: list[str],
    own: CameraSettings | None = None,
    flip: str = "none",
) -> Stream | None:
    """A frame for each timestamp of the parts. None if no part has timestamps."""
    timed = []
    for part in parts:
        if part.time_s is None:
            problems.append(
                f"{part.video.name} has no timestamps, as when a recording is never closed; "
                "it is skipped"
            )
        elif len(part.time_s):
            timed.append((part.video, part.time_s, frames_at(part.video, part.time_s, problems)))
    if not timed:
        return None
    frames = np.concatenate([numbers for _, _, numbers in timed])
    names = np.array([video.name for video, _, _ in timed], object)
    files = np.repeat(names, [len(times) for _, times, _ in timed])
    present = frames >= 0
    files[~present] = ""
    first = timed[0][0]
    images = (own or CameraSettings()).images(first.parent, files, frames.clip(0), flip)
    times = sound_times(np.concatenate([times for _, times, _ in timed]), first.name, problems)
    return Stream(images if present.any() else None, present, times)


def frames_at(video: Path, time_s: Array, problems: list[str]) -> Array:
    """For each timestamp, the number of its frame in the video; -1 if that is lost or unknown."""
    clock = video_clock(video) if video.is_file() else np.empty(0)
    first, none = _first(len(clock), len(time_s)), np.full(len(time_s), -1)
    if not len(clock):
        state = "cannot be read" if video.is_file() else "is missing"
        if video.suffix == ".writing":
            state = "was never closed"
        problems.append(f"{video.name} {state}, so its {len(time_s):,} frames have no picture")
        return none
    if (renumbered := around_holes(video, len(time_s), problems)) is not None:
        return renumbered
    counts = f"{video.name} has {len(clock):,} frames for {len(time_s):,} timestamps"
    spare, shared = abs(len(clock) - len(time_s)), min(len(clock), len(time_s))
    doubt = "it has no times of its own to tell which are lost"
    if not (len(jpeg_sizes(video)) or np.isnan(clock).any()):
        own_s, given_s = clock - clock[0], sound_times(time_s, video.name, [])
        period = period_s(given_s)
        if not period:
            return first
        start = int(np.isnan(given_s).argmin())
        given_s += own_s[min(start, shared - 1)] - given_s[start]
        slip = np.abs(np.nan_to_num(own_s[:shared] - given_s[:shared])).max() / period
        if slip < MATCH_PERIODS:
            problems += [f"{counts}; the first {shared:,} are used"] if spare else []
            return first
        by_time = nearest(own_s, given_s, SAME_TIME_PERIODS * period)
        if spare and not is_steady(clock) and np.count_nonzero(by_time >= 0) == len(clock):
            problems.append(f"{counts}; its own times tell which are lost")
            return by_time
        # Resampling keeps a video's length, and fills its stalls with frames from elsewhere.
        same_length = abs(own_s[-1] - np.nanmax(given_s)) < SPARE_FRAMES * period
        if spare > SPARE_FRAMES or (is_steady(clock) and same_length and slip > SPARE_FRAMES):
            problems.append(
                f"{counts}, and its own times disagree with them, as after transcoding; it is "
                "skipped. Use the original video"
            )
            return none
        doubt = "its own times do not tell which are lost"
        if not spare and slip > SPARE_FRAMES:
            problems.append(
                f"the times in {video.name} are up to {slip * period:.2f} s from its timestamps; "
                "as there is a frame for each, they are paired in order"
            )
    if spare > SPARE_FRAMES:
        problems.append(f"{counts}, and {doubt}; it is skipped")
        return none
    if spare:
        problems.append(
            f"{counts}, and {doubt}. The first {shared:,} are used, so unless the loss was at the "
            f"end, later frames are up to {spare} out of step"
        )
    return first


def around_holes(video: Path, recorded: int, problems: list[str]) -> Array | None:
    """Each recorded frame's number in a bare JPEG stream that has lost some; else None.

    Such a stream has no index, so a wiped frame only makes the one before it look larger. Frames
    after a hole are known if the holes add up to exactly the frames that are missing; others are -1.
    """
    sizes = jpeg_sizes(video)
    if not 0 < len(sizes) < recorded:
        return None
    from scipy.ndimage import median_filter

    slots = np.rint(sizes / median_filter(sizes, NEIGHBOURS, mode="mirror")).astype(int).clip(1)
    holes = np.flatnonzero(slots > 1)
    if not len(holes):
        return None
    damage = f"{video.name} is damaged from frame {holes[0]:,}"
    if slots.sum() != recorded:
        problems.append(
            f"{damage}, and how many frames were lost where cannot be told, so the "
            f"{recorded - holes[0]:,} from there on are left out"
        )
        return _first(holes[0], recorded)
    numbers = np.repeat(np.where(slots > 1, -1, np.arange(len(slots))), slots)
    problems.append(f"{damage}; the {slots[holes].sum():,} frames at its holes are left out")
    return numbers


def _first(count: int, recorded: int) -> Array:
    numbers = np.arange(recorded)
    return np.where(numbers < count, numbers, -1)
