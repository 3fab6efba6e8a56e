from dataclasses import replace

import numpy as np
import pytest

from simeye import InputError
from simeye.dataset.dataset import Dataset
from simeye.dataset.images import ArrayImages
from simeye.estimators.pupil_polynomial import PUPILS, PupilPolynomial, SeventhOrder, pupil_terms

PLACES = np.random.default_rng(0).uniform(0.3, 0.7, (300, 2, 2))


def dataset(labels, pupils=None, frames=None):
    same = np.full(len(labels), "")
    images = {} if frames is None else {"eye": ArrayImages(frames)}
    return Dataset(images, labels, "deg", same, same, same, prepared={PUPILS: pupils})


def fitted(kind, data):
    return kind.restore(kind().fit(data, np.arange(len(data))).state())


def test_terms_are_in_pupils_order():
    assert pupil_terms([2, 3]).tolist() == [2, 3, 6, 4, 9, 36]


def test_the_refit_forgets_outliers_and_uses_both_eyes():
    (x0, x1), (y0, y1) = PLACES.T
    truth = np.column_stack([40 * x0 + 30 * x1**2, 50 * y1 + 20 * x0**2 * y0**2])
    wrong = truth + 25 * (np.arange(len(truth)) % 30 == 0)[:, None]
    data = dataset(wrong, PLACES)
    assert fitted(PupilPolynomial, data).predict(data) == pytest.approx(truth, abs=1e-6)


def test_one_eye_serves_when_the_other_is_lost_and_none_is_no_estimate():
    pupils = np.stack([PLACES[:, 0], 1 - PLACES[:, 0]], axis=1)
    pupils[0, 0] = pupils[1, 1] = pupils[2] = np.nan
    data = dataset(60 * PLACES[:, 0], pupils)
    gaze = fitted(PupilPolynomial, data).predict(data)
    assert gaze[:2] == pytest.approx(data.labels[:2]) and np.isnan(gaze[2]).all()


def test_only_the_seventh_order_fits_a_seventh_power():
    x, y = (PLACES[:, 0].T - 0.5) * 5
    data = dataset(10 * np.column_stack([x**7, x**3 * y**4]), PLACES[:, :1])
    train, test = data.select(np.arange(200)), data.select(np.arange(200, 300))
    assert fitted(SeventhOrder, train).predict(test) == pytest.approx(test.labels, abs=1e-6)
    assert np.abs(fitted(PupilPolynomial, train).predict(test) - test.labels).max() > 1


def test_too_few_pupils_give_no_estimate():
    data = dataset(PLACES[:, 0], PLACES)
    assert np.isnan(fitted(SeventhOrder, data.select(np.arange(20))).predict(data)).all()


def test_preparing_swaps_images_for_positions_from_the_bottom_left():
    y, x = np.indices((80, 100))
    frames = np.float32([0.1 + 0.6 * (np.hypot(x - 30, y - 20) > 8), np.ones(x.shape)])
    data = dataset(np.zeros((2, 2)), frames=frames)
    prepared = PupilPolynomial.prepare(data)
    assert prepared.prepared[PUPILS][0, 0] == pytest.approx([0.3, 0.75], abs=0.002)
    assert np.isnan(prepared.prepared[PUPILS][1]).all() and not prepared.images
    with pytest.raises(InputError, match="'eye' has 5x5 pixels"):
        PupilPolynomial.prepare(replace(data, images={"eye": ArrayImages(frames[:, :5, :5])}))
