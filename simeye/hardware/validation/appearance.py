"""What can be told about a camera from its pictures alone, beside simulated ones."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.optimize import linear_sum_assignment

from simeye.arrays import Array
from simeye.dataset.images import ArrayImages, Reduced

SIGNATURE_SIDE_PX, WINDOW_PX = 12, 8
FLIPS = {"none": (), "horizontal": (-1,), "vertical": (-2,), "both": (-1, -2)}
CLEARLY_BETTER, RECOGNISED = 0.1, 0.65  # in correlation with the simulated views
LAG_RANGE_S, LAG_FRAMES, LAG_GAIN = 0.5, 120, 0.85


@dataclass(frozen=True)
class Match:
    stream: int  # which of the capture's cameras shows this one's view
    flip: str
    likeness: float


def small(frames: Array) -> Array:
    side = (SIGNATURE_SIDE_PX, SIGNATURE_SIDE_PX)
    return Reduced(ArrayImages(frames), side).read(np.arange(len(frames)))


def signature(frames: Array, gaze_deg: Array) -> Array:
    """(3, side, side): the mean picture and its change with yaw and with pitch."""
    pixels = small(frames).reshape(len(frames), -1)
    pixels = np.log(np.maximum(pixels - pixels.min(), 0) + 0.1 * np.ptp(pixels) + 1e-6)
    design = np.column_stack([np.ones(len(frames)), gaze_deg - gaze_deg.mean(axis=0)])
    maps = np.linalg.lstsq(design, pixels)[0]
    return maps.reshape(3, SIGNATURE_SIDE_PX, SIGNATURE_SIDE_PX)


def _likeness(real: Array, simulated: Array) -> float:
    """The best mean correlation of the three maps, over wearers and over shifts of the picture."""

    def windows(maps: Array) -> Array:
        cut = sliding_window_view(maps, (WINDOW_PX, WINDOW_PX), axis=(-2, -1))
        flat = np.moveaxis(cut, -5, -3).reshape(-1, 3, WINDOW_PX**2)
        flat = flat - flat.mean(axis=-1, keepdims=True)
        return (flat / (np.linalg.norm(flat, axis=-1, keepdims=True) + 1e-12)).reshape(
            len(flat), -1
        )

    middle = windows(real)[len(windows(real)) // 2]
    return float((windows(simulated) @ middle).max() / 3)


def match_views(real: list[Array], simulated: list[Array]) -> list[Match]:
    """Per intended camera. `simulated` holds a signature for each of several wearers.

    A swap or a flip is only believed where it is clearly the better likeness.
    """
    count = len(real)
    likeness = np.zeros((count, count, len(FLIPS)))
    for camera, stream, (flip, axes) in product(
        range(count), range(count), enumerate(FLIPS.values())
    ):
        likeness[camera, stream, flip] = _likeness(np.flip(real[stream], axes), simulated[camera])
    as_intended = np.eye(count, dtype=bool)[..., None] & (np.arange(len(FLIPS)) == 0)
    changes = ~np.eye(count, dtype=bool)[..., None] + (np.arange(len(FLIPS)) > 0).astype(int)
    belief = np.where(
        as_intended | (likeness > RECOGNISED), likeness - CLEARLY_BETTER * changes, -9
    )
    streams = linear_sum_assignment(belief.max(axis=-1), maximize=True)[1]
    flips = belief[np.arange(count), streams].argmax(axis=-1)
    return [
        Match(int(stream), list(FLIPS)[flip], float(likeness[camera, stream, flip]))
        for camera, (stream, flip) in enumerate(zip(streams, flips, strict=True))
    ]


def edge_width_px(frames: Array) -> float:
    """The standard deviation of the sharpest edges, from how much a further blur weakens them."""

    def steepness(frame: Array, sigma: float) -> float:
        return float(
            np.quantile(np.hypot(*np.gradient(cv2.GaussianBlur(frame, (0, 0), sigma))), 0.99)
        )

    ratio = np.median([steepness(frame, 1) / max(steepness(frame, 3), 1e-9) for frame in frames])
    return float(np.sqrt(max(9 - ratio**2, 0) / max(ratio**2 - 1, 0.01)))


def brightness(frames: Array) -> float:
    """The span from the darkest to the bright parts, as a share of the converter's range."""
    return float(np.ptp(np.quantile(frames, [0.002, 0.95])))


def saturated_share(frames: Array) -> float:
    """Of the pixels, those on a plateau at the top. A sensor may clip below the converter's limit."""
    top = float(np.quantile(frames, 0.999))
    return float((frames > 0.975 * top).mean()) if top > 0.6 else 0.0


def lag_frames(frames: Array, gaze_deg: Array, reach: int) -> int:
    """How many rows late the pictures are: the shift at which they best explain the labels."""
    pixels = small(frames).reshape(len(frames), -1)[reach : len(frames) - reach]
    basis = np.linalg.svd(pixels - pixels.mean(axis=0), full_matrices=False)[0][:, :30]
    shifts, unexplained = np.arange(-reach, reach + 1), []
    for shift in shifts:
        earlier = gaze_deg[reach - shift : len(frames) - reach - shift]
        earlier = earlier - earlier.mean(axis=0)
        unexplained.append(np.linalg.norm(earlier - basis @ (basis.T @ earlier), axis=1).mean())
    best = int(np.argmin(unexplained))
    return int(shifts[best]) if unexplained[best] < LAG_GAIN * unexplained[reach] else 0
