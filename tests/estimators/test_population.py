import io
from dataclasses import replace
from functools import cache

import numpy as np
import onnxruntime
import pytest
from estimators.crowds import BIAS_DEG, NINE, SLIP_DEG, crowd, error, person
from estimators.tablet.test_estimators import cropped
from sklearn.linear_model import Ridge

from simeye.errors import InputError
from simeye.estimators import estimator_class, rehearsal
from simeye.estimators.base import Estimator
from simeye.estimators.population import PopulationModel, fit_population, restored
from simeye.hardware.model.inputs import Input
from simeye.hardware.model.saved import Header, Model

STRANGERS = range(500, 512)
MIXED = ((12, 10), (12, 10))


class Linear(Estimator):
    """As a user would wrap scikit-learn. It abstains on every frame at the far right."""

    name = "linear"

    def fit(self, data, groups):
        self.model = Ridge(1e-3).fit(np.hstack(data.pixels()), data.labels)
        return self

    def predict(self, data):
        gaze = self.model.predict(np.hstack(data.pixels()))
        return np.where(gaze[:, :1] > 17, np.nan, gaze)


@cache
def model(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rehearsal, "REHEARSALS", 24)
        if name == "fine":
            data = crowd(8, 2, sizes=MIXED, twins=True)
            return fit_population(estimator_class("network"), data, 0, effort=0.05)
        kind = Linear if name == "linear" else estimator_class(name)
        return fit_population(kind, crowd(80), 0, effort=0.15 if name == "auto" else 1)


def mean_error(population, targets, **options):
    def calibrated(k):
        return (
            population
            if targets is None
            else population.adapted(person(k, [0], targets, **options))
        )

    return np.mean([error(calibrated(k), person(k, range(1, 7), **options)) for k in STRANGERS])


@pytest.mark.parametrize("name", ["auto", "kernel-ridge", "knn", "linear"])
def test_calibration_removes_a_strangers_bias_and_one_point_already_helps(name):
    none, one, nine = (mean_error(model(name), t) for t in (None, NINE[4:5], NINE))
    assert 0.9 * BIAS_DEG < none < 1.6 * BIAS_DEG
    assert one < 0.9 * none and nine < 0.7 * none


def test_slip_is_not_learnt_as_bias_where_it_is_the_larger():
    population = fit_population(Linear, crowd(80, slip_deg=8), 0)
    given = person(500, [0], NINE, slip_deg=8)
    miss = np.nanmean(given.labels - population.predict(given), axis=0)
    moved = np.nanmean(population.adapted(given).predict(given) - population.predict(given), axis=0)
    assert np.linalg.norm(moved) < 0.5 * np.linalg.norm(miss)
    assert population.prior.slip > population.prior.bias
    assert model("linear").prior.slip < model("linear").prior.bias / 2


def test_more_frames_of_the_same_targets_are_not_more_evidence():
    given, test = person(500, [0], NINE), person(500, [1])
    repeated = given.select(np.repeat(np.arange(9), 50))
    once, often = (model("knn").adapted(each).predict(test) for each in (given, repeated))
    assert often == pytest.approx(once)


@pytest.mark.parametrize("name", ["auto", "kernel-ridge"])
def test_many_wearings_are_as_good_as_from_scratch_even_for_an_unusual_person(name):
    def unusual(wearings, count):
        data = person(500, wearings, count)
        return replace(data, labels=data.labels[:, ::-1])

    train, test = unusual(range(8), 30), unusual(range(8, 20), 8)
    scratch = estimator_class("kernel-ridge")().fit(train, train.session)
    assert error(model(name).adapted(train), test) < 1.15 * error(scratch, test)


def test_recentring_takes_out_most_of_a_new_wearings_slip_and_does_not_pile_up():
    before, after = [], []
    for k in STRANGERS:
        adapted = model("kernel-ridge").adapted(person(k, [0], NINE))
        look, test = person(k, [1], NINE[4:5]), person(k, [1], 12)
        recentred = adapted.recentred(look)
        before.append(error(adapted, test))
        after.append(error(recentred, test))
    assert np.mean(before) > SLIP_DEG and np.mean(after) < 0.7 * np.mean(before)
    again = adapted.recentred(person(k, [2], NINE[4:5])).recentred(look)
    assert again.predict(test) == pytest.approx(recentred.predict(test))


def test_frames_without_an_estimate_stay_without_and_teach_nothing():
    population, test = model("linear"), person(500, [1], 40)
    blind = population.adapted(test.select(np.isnan(population.predict(test)[:, 0])))
    np.testing.assert_allclose(blind.predict(test), population.predict(test))
    assert blind.multiply_adds is None and blind.formula is None


def test_a_front_cameras_estimator_is_corrected_in_centimetres():
    kind, biases = estimator_class("screen"), np.random.default_rng(0).normal(0, 1.5, (8, 2))
    data = kind.prepare(cropped([*biases, (2.5, -2)]))
    population = fit_population(kind, data.select(data.subject != "8"), 0)
    given, test = (data.select((data.subject == "8") & (data.session == k)) for k in (0, 1))
    assert error(stored(population).adapted(given), test) < 0.5 * error(population, test)


def stored(estimator):
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **estimator.state())
    return restored(estimator.name, dict(np.load(io.BytesIO(file.getvalue()))))


@pytest.mark.parametrize("name", ["auto", "fine", "kernel-ridge", "knn"])
def test_a_saved_model_adapts_alike_and_onnx_holds_the_correction(name, tmp_path):
    options = {"sizes": MIXED, "twins": True} if name == "fine" else {}
    given, test = person(500, [0], NINE, **options), person(500, [1], **options)
    population, look = model(name), test.select(np.arange(1))
    assert isinstance(stored(population), PopulationModel)
    adapted = stored(population).adapted(given).recentred(look)
    assert adapted.predict(test) == pytest.approx(
        population.adapted(given).recentred(look).predict(test)
    )
    assert adapted.multiply_adds > 0 and adapted.bytes > 0
    inputs = tuple(Input.of(key, images, 0) for key, images in test.images.items())
    frames = {f"camera.{key}": images.frames for key, images in test.images.items()}
    for estimator in (population, adapted):
        header = Header(
            estimator=estimator.name, unit="deg", inputs=inputs, subjects=(), error="", protocol=""
        )
        (tmp_path / "m").write_bytes(Model.of(header, estimator, given).file_content())
        saved, expected = Model.load(tmp_path / "m"), estimator.predict(test)
        assert saved.run(test)[0] == pytest.approx(expected, abs=2e-3)
        single = saved.moment([frame[3] for frame in frames.values()])[0]
        assert single == pytest.approx(expected[3], abs=2e-3)
        exported = onnxruntime.InferenceSession(saved.onnx()).run(None, frames)[0]
        assert exported == pytest.approx(expected, abs=2e-3)


def test_training_repeats_itself_and_reports_progress_on_any_mix_of_cameras():
    data, steps = crowd(4, 2, sizes=((1, 1), (64, 9), (3, 4))), []
    kind = estimator_class("auto")
    first, second, other = (
        fit_population(kind, kind.prepare(data), seed, report, effort=0.02).predict(data)
        for seed, report in ((1, lambda *step: steps.append(step)), (1, max), (2, max))
    )
    np.testing.assert_array_equal(first, second)
    assert np.isfinite(first).all() and not np.allclose(first, other)
    assert len(steps) > 2 and steps == sorted(steps) and steps[-1][0] == steps[-1][1]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: fit_population(Linear, crowd(1), 0), "at least 2 people to train on, and has 1"),
        (lambda: fit_population(Linear, crowd(8), 0, effort=0), "must be above 0"),
        (lambda: model("linear").adapted(crowd(2)), "one person's"),
        (lambda: model("linear").adapted(crowd(1).select(np.arange(0))), "No calibration frame"),
        (lambda: model("auto").predict(crowd(1, sizes=[(4, 5)])), "5x5 pixels, and these are 4x5"),
    ],
)
def test_what_cannot_work_is_refused(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
