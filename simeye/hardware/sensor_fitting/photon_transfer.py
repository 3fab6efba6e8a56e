"""A sensor's noise and response, from dark and flat frames in its own digital numbers (DN).

Gain comes from photon transfer: shot noise makes the variance grow by one gain per DN of signal.
That holds only for raw, linear frames.
"""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from simeye.arrays import Array
from simeye.errors import InputError

BORDER_PX = 2  # NanEye keeps test pixels there
BLOCK_PX = 8
HOT_SHARE = 0.1  # of the converter's range, above the black level
SAME_LEVEL = 0.05  # two flats whose signals differ by less make a pair
LINEAR_UP_TO = 0.8  # of saturation
MAX_CLIPPED = 0.02  # of dark readings at zero
_ROUNDING_VARIANCE = 1 / 12
_SMOOTHING_PX = 5


@dataclass(frozen=True, eq=False)
class Dark:
    black_level_dn: float
    temporal_dn: float  # all noise from frame to frame, with that of rows and of rounding
    row_dn: float
    fixed_dn: float
    mean: Array  # (height, width)
    hot: Array
    frames: int

    @property
    def pixel_variance(self) -> float:
        return self.temporal_dn**2 - self.row_dn**2

    @property
    def analogue_dn(self) -> float:
        """What is left for the simulator, which adds row noise and rounding by itself."""
        return _root(self.pixel_variance - _ROUNDING_VARIANCE)


@dataclass(frozen=True, eq=False)
class Flat:
    gain_dn_per_e: float
    prnu: float
    saturation_dn: float | None  # above the black level; None if no flat reaches it
    shading: Array  # (height, width), in proportion to the response to even light
    notes: tuple[str, ...]


def _root(variance: float | np.floating) -> float:
    return float(np.sqrt(max(variance, 0)))


def inside(frames: Array) -> Array:
    return frames[..., BORDER_PX:-BORDER_PX, BORDER_PX:-BORDER_PX]


def measure_dark(frames: Array, top_dn: int) -> Dark:
    """Frames unlike the rest, such as NanEyeC's saturated first one, are left out."""
    frames, levels = inside(frames), inside(frames).mean(axis=(1, 2), dtype=float)
    apart = np.abs(levels - np.median(levels))
    frames = frames[apart <= min(max(10 * np.median(apart), 1), 0.02 * top_dn)]
    if len(frames) < 2:
        raise InputError("fewer than two dark frames are alike. Record them at one setting.")
    if (frames == 0).mean() > MAX_CLIPPED:
        raise InputError(
            f"{(frames == 0).mean():.0%} of the dark readings are 0, which hides their noise. "
            "Raise the camera's black offset, and save raw frames."
        )
    mean = frames.mean(axis=0, dtype=float)
    hot = mean > np.median(mean) + HOT_SHARE * top_dn
    offsets = np.abs(mean - np.median(mean))
    ordinary = ~hot & (offsets <= 10 * max(np.median(offsets), 0.5))
    noise = (frames - mean.astype(np.float32)) * ordinary
    unbiased = len(frames) / (len(frames) - 1) / ordinary.mean()
    temporal = unbiased * np.mean(noise**2, dtype=float)
    if temporal == 0:
        raise InputError("the dark frames are identical. Give separate raw exposures.")
    rows, width = unbiased * np.mean(noise.mean(axis=2) ** 2, dtype=float), mean.shape[1]
    return Dark(
        black_level_dn=float(mean[ordinary].mean()),
        temporal_dn=_root(temporal),
        row_dn=_root((rows * width - temporal) / (width - 1)),
        fixed_dn=_root(mean[ordinary].var() - temporal / len(frames)),
        mean=mean,
        hot=hot,
        frames=len(frames),
    )


def measure_flat(frames: Array, dark: Dark) -> Flat:
    """The flats may be of one brightness or of several, with at least two of each."""
    signals = inside(frames) - dark.mean.astype(np.float32)
    rows, columns = np.nonzero(dark.hot)  # filled from two columns away, which has the same colour
    signals[:, rows, columns] = signals[:, rows, np.where(columns < 2, columns + 2, columns - 2)]
    signals = signals[signals.mean(axis=(1, 2)) > 10 * dark.temporal_dn]
    if not len(signals):
        raise InputError("the flats are hardly brighter than the darks. Are the folders swapped?")
    signals, notes = _one_colour(signals)
    pairs = [
        (a, b)
        for a, b in pairwise(sorted(signals, key=np.mean))
        if b.mean() < (1 + SAME_LEVEL) * a.mean() and not np.array_equal(a, b)
    ]
    if not pairs:
        raise InputError("no two different flats are equally bright. Record two or more per level.")
    changes = [_change(a, b) for a, b in pairs]
    level = np.array([_blocks((a + b) / 2) for a, b in pairs])
    shot = np.array([_blocks(change**2 / 2) for change in changes]) - dark.pixel_variance
    saturation = _saturation(level, shot)
    linear = level < LINEAR_UP_TO * (saturation or np.inf)
    whole = linear.all(axis=(1, 2))
    if not whole.any() or shot[linear].mean() < dark.pixel_variance / 2:
        raise InputError("the flats are saturated or smoothed. Add raw ones at about half scale.")
    best = int(np.argmax(whole * level.mean(axis=(1, 2))))
    usable = [pairs[index] for index in np.flatnonzero(whole)]
    return Flat(
        gain_dn_per_e=float(shot[linear].sum() / level[linear].sum()),
        prnu=_prnu(usable, dark),
        saturation_dn=saturation,
        shading=cv2.resize(sum(a + b for a, b in usable), dark.mean.shape[::-1]),
        notes=(*notes, *_doubts(level[linear], shot[linear], changes[best])),
    )


def _one_colour(signals: Array) -> tuple[Array, list[str]]:
    """Under a Bayer filter the colours' differences would pass for a fixed pattern."""
    planes = [signals[:, row::2, column::2] for row in (0, 1) for column in (0, 1)]
    means = np.array([plane.mean() for plane in planes])
    if means.min() > 0.9 * means.max():
        return signals, []
    return planes[means.argmax()], ["A colour filter was found; its brightest pixels were used."]


def _change(a: Array, b: Array) -> Array:
    """The difference of two flats, less each row's change of brightness under a flickering lamp."""
    mean, change = (a + b) / 2, a - b
    flicker = (change * mean).sum(axis=1) / np.maximum((mean**2).sum(axis=1), 1e-9)
    return (change - flicker[:, None] * mean) * np.sqrt(a.shape[1] / (a.shape[1] - 1))


def _blocks(image: Array) -> Array:
    size = (image.shape[1] // BLOCK_PX, image.shape[0] // BLOCK_PX)
    return cv2.resize(image.astype(float), size, interpolation=cv2.INTER_AREA)


def _saturation(level: Array, shot: Array) -> float | None:
    """Where a pixel is full its shot noise stops."""
    gains = shot / np.maximum(level, 1)
    full = (gains < 0.1 * np.quantile(gains, 0.95)) & (level > 0.9 * level.max())
    return float(np.median(level[full])) if full.sum() >= 4 else None


def _prnu(pairs: list[tuple[Array, Array]], dark: Dark) -> float:
    """The fine detail that two flats share. The lens and the lamp give only coarse detail."""
    shared = power = 0.0
    kept = 1 - 1 / _SMOOTHING_PX**2  # of white noise's variance, after taking the local mean off
    for pair in pairs:
        a, b = (inside(image - cv2.blur(image, (_SMOOTHING_PX,) * 2)) for image in pair)
        shared += np.mean(a * b, dtype=float) / kept - dark.temporal_dn**2 / dark.frames
        power += np.mean(inside(pair[0] * pair[1]), dtype=float)
    return _root(shared / power)


def _doubts(level: Array, shot: Array, change: Array) -> list[str]:
    notes = []
    halves = np.array_split(np.argsort(level), 2)
    dim, bright = (shot[half].sum() / level[half].sum() for half in halves)
    if abs(dim - bright) > 0.2 * max(dim, bright):
        notes.append(
            f"The gain is {dim:.3g} DN/e- in dim parts and {bright:.3g} in bright ones, so the "
            "frames are not linear. Figures in electrons are unreliable."
        )
    alike = np.mean(change[:, 1:] * change[:, :-1]) / np.mean(change**2)
    if alike > 0.15:
        notes.append(
            f"The noise of neighbouring pixels is correlated ({alike:.2f}), as after denoising, "
            "compression or movement. Figures in electrons are unreliable."
        )
    return notes
