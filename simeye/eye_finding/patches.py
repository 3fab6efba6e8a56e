"""Patches of a frame that are level with the eyes and scaled to the distance between them.

A *box* is (x, y, side) in pixels: the centre and size of a cascade's square, which takes in the
brow. A *pair* is two boxes, (2, 3), the one on the image's left first.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from simeye.arrays import Array
from simeye.dataset.images import Images, grey


def as_bytes(frame: Array) -> Array:
    """One frame of any type that `Images` yields, as grey uint8."""
    if frame.dtype != np.uint8:
        return np.rint(grey(frame[None])[0].clip(0, 1) * 255).astype(np.uint8)
    return cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if frame.ndim == 3 else frame


def each_frame(images: Images, rows: Array) -> Iterator[tuple[int, Array]]:
    """Each readable frame as grey uint8, with its position among the rows."""
    for positions, batch in images.batches(rows):
        for position, frame in zip(positions.tolist(), batch, strict=True):
            if frame.dtype.kind == "u" or np.isfinite(frame).all():
                yield position, as_bytes(frame)


def spacing_px(pair: Array) -> float:
    return float(np.hypot(*(pair[1, :2] - pair[0, :2])))


def offset_px(pair: Array, across: float, down: float) -> Array:
    """A step along and square to the line of the eyes, given in spacings."""
    x, y = pair[1, :2] - pair[0, :2]
    return np.array([across * x - down * y, across * y + down * x])


def levelled(
    frame: Array, pair: Array, centre: Array, width: float, size_px: tuple[int, int]
) -> Array:
    """`width` spacings wide about `centre`, averaged where it is much smaller than its source."""
    step = width / size_px[0]
    factor = max(round(step * spacing_px(pair)), 1)
    fine_px = (size_px[0] * factor, size_px[1] * factor)
    turn = np.column_stack([offset_px(pair, step, 0), offset_px(pair, 0, step)]) / factor
    frame_from_patch = np.column_stack([turn, centre - turn @ (np.subtract(fine_px, 1) / 2)])
    patch = cv2.warpAffine(
        frame,
        frame_from_patch,
        fine_px,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return resized(patch, size_px)


def resized(image: Array, size_px: tuple[int, int]) -> Array:
    shrinks = image.shape[1] > size_px[0] or image.shape[0] > size_px[1]
    return cv2.resize(image, size_px, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def band_pass(image: Array, fine_px: float, coarse_px: float) -> Array:
    """Without noise below the one scale or shading above the other."""
    image = image.astype(np.float32)
    return cv2.GaussianBlur(image, (0, 0), fine_px) - cv2.GaussianBlur(image, (0, 0), coarse_px)
