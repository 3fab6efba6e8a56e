"""What is done to a camera's stored frames before anything looks at them."""

from dataclasses import dataclass

import numpy as np

from simeye.arrays import Array


@dataclass(frozen=True)
class Treatment:
    """The steps, in the order taken. A model keeps them, to repeat on the frames it predicts from."""

    pane: tuple[int, int] = (0, 1)  # which from the left, of how many pictures side by side
    flip: tuple[int, ...] = ()  # image axes to reverse
    quarter_turns: int = 0  # clockwise
    border_px: int = 0  # cut off each side
    bayer: bool = False  # a mosaic, to be turned to luminance
    stated: bool = False  # the user gave the flip and turn, rather than a device's default

    def size_px(self, stored_px: tuple[int, int]) -> tuple[int, int]:
        width, height = stored_px[0] // self.pane[1], stored_px[1]
        if self.quarter_turns % 2:
            width, height = height, width
        return width - 2 * self.border_px, height - 2 * self.border_px

    def apply(self, frames: Array) -> Array:
        """To (n, height, width)."""
        width = frames.shape[2] // self.pane[1]
        frames = frames[:, :, self.pane[0] * width : (self.pane[0] + 1) * width]
        frames = np.flip(frames, tuple(axis + 1 for axis in self.flip))
        frames = np.rot90(frames, -self.quarter_turns, (1, 2))
        inner = slice(self.border_px, -self.border_px or None)
        frames = np.ascontiguousarray(frames[:, inner, inner])
        if not self.bayer:
            return frames
        import cv2

        # A quarter red, half green and a quarter blue at every site, however it is flipped.
        return np.stack([cv2.GaussianBlur(frame, (3, 3), 0) for frame in frames])
