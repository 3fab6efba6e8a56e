"""Drawn faces that the eye cascades accept, with a known gaze and place."""

import cv2
import numpy as np

from simeye.dataset.dataset import Dataset
from simeye.dataset.images import ArrayImages

GRID = [(x, y) for x in (1.0, 8.0, 15.0, 22.0) for y in (1.0, 7.0, 13.0)]  # cm


def face(
    gaze_cm=(11.5, 7), *, centre=(80, 50), spacing=44, tilt_deg=0, shut=False, size=(160, 100)
):
    """Grey uint8. `centre` is midway between the pupils at rest; `tilt_deg` is clockwise."""
    columns, rows = np.meshgrid(np.arange(size[0]) - centre[0], np.arange(size[1]) - centre[1])
    turned = (columns + 1j * rows) * np.exp(-1j * np.radians(tilt_deg)) / spacing
    x, y = turned.real, turned.imag
    out, (across, down) = np.abs(x) - 0.5, (np.subtract(gaze_cm, (11.5, 7))) * (-0.006, 0.004)

    def within(depth):
        return np.clip(0.5 + depth * spacing, 0, 1)

    image = 185 - 55 * np.exp(-(((out + 0.04) / 0.3) ** 2) - ((y + 0.03) / 0.15) ** 2)
    brow = np.exp(-(((y + 0.3 - 0.5 * out**2) / 0.06) ** 2) - (out / 0.33) ** 4)
    arch = 1 - (out / 0.23) ** 2
    lower = 0.03 + 0.05 * arch
    upper = lower if shut else 0.03 - (0.1 - down) * arch
    opening = within(np.minimum(y - upper, lower - y)) * (not shut)
    iris = within(0.095 - np.hypot(x - 0.5 * np.sign(x) - across, y - down))
    image = (image - 120 * brow) * (1 - opening) + opening * (175 - 150 * iris)
    image *= 1 - 0.7 * np.exp(-(((y - upper) / 0.025) ** 2)) * within(arch / 10)
    return cv2.GaussianBlur(image, (0, 0), 0.6).round().astype(np.uint8)


def dataset_of(images, labels, **columns):
    count = len(labels)
    defaults = {
        "subject": np.full(count, "a"),
        "session": np.zeros(count, int),
        "left_out": np.full(count, ""),
        "format": "plain",
    }
    cameras = {name: ArrayImages(np.array(frames)) for name, frames in images.items()}
    return Dataset(cameras, np.array(labels, float), "cm", **(defaults | columns))


def grid_capture(sessions, seed=0):
    """Whole frames of one person, who sits a little differently in each session."""
    rng, frames = np.random.default_rng(seed), []
    for _ in range(sessions):
        centre, spacing = rng.uniform((74, 45), (86, 55)), rng.uniform(41, 47)
        frames += [face(g, centre=centre + rng.normal(size=2), spacing=spacing) for g in GRID]
    session = np.arange(sessions).repeat(len(GRID))
    return dataset_of({"front": frames}, GRID * sessions, session=session)
