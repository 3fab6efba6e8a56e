"""People whose pupil is a blob that gaze, their own bias and each wearing's slip all move."""

import numpy as np

from simeye.dataset.dataset import Dataset, distance
from simeye.dataset.images import ArrayImages

BIAS_DEG, SLIP_DEG = 4.0, 1.0
NINE = np.array([(x, y) for y in (-16, 0, 16) for x in (-16, 0, 16)], float)


def picture(places, size_px):
    x, y = (np.linspace(-40, 40, side) for side in size_px)
    apart = (x - places[:, :1, None]) ** 2 + (y[:, None] - places[:, 1:, None]) ** 2
    return (0.8 - 0.6 * np.exp(-apart / (2 * 18**2))).astype(np.float32)


def person(number, wearings, labels=8, sizes=((5, 5),), twins=False, slip_deg=SLIP_DEG):
    """`labels` are each wearing's, or how many to draw. `wearings` are numbered."""
    bias, gaze, places = np.random.default_rng(number).normal(0, BIAS_DEG, 2), [], []
    for wearing in wearings:
        rng = np.random.default_rng([number, wearing, 1])
        slip = rng.normal(0, slip_deg, 2)
        gaze.append(rng.uniform(-20, 20, (labels, 2)) if np.isscalar(labels) else labels)
        places.append(gaze[-1] + bias + slip + rng.normal(0, 0.2, (len(gaze[-1]), 2)))
    gaze, places = np.vstack(gaze), np.vstack(places)
    images = {f"eye{k}": ArrayImages(picture(places, size)) for k, size in enumerate(sizes)}
    return Dataset(
        images,
        gaze,
        "deg",
        subject=np.full(len(gaze), f"p{number:03}"),
        session=np.repeat(wearings, len(gaze) // len(wearings)),
        left_out=np.full(len(gaze), ""),
        stacks=(tuple(images),) if twins else (),
    )


def crowd(people, wearings=4, **options):
    return Dataset.joined([person(k, range(wearings), **options) for k in range(people)])


def error(estimator, data):
    return np.nanmean(distance(estimator.predict(data), data.labels, data.unit))
