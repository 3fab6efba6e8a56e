from dataclasses import replace

import numpy as np
import pytest
from estimators.crowds import error, person

from simeye.dataset.images import ArrayImages
from simeye.estimators import convolutional, estimator_class
from simeye.estimators.cameras import Cameras
from simeye.estimators.networks import FastNetwork
from simeye.estimators.remounting import resampling

SIZE = (14, 10)


@pytest.fixture(autouse=True)
def short_recipes(monkeypatch):
    monkeypatch.setattr(convolutional, "FROM_SCRATCH", convolutional.FROM_SCRATCH.scaled(0.4))
    monkeypatch.setattr(FastNetwork, "steps", 100)


def test_the_network_for_fine_images_learns_pools_and_is_restored():
    kind, sizes = estimator_class("network"), [(96, 64)]
    train, test = (kind.prepare(person(0, [0], n, sizes, slip_deg=0)) for n in (160, 200))
    assert train.images["eye0"].size_px == (40, 40)
    fitted = kind().fit(train, train.session)
    assert fitted.name == "blend" and error(fitted, test) < 1.5  # chance is 15
    again = estimator_class(fitted.name).restore(fitted.state())
    assert again.predict(person(0, [0], 200, sizes, slip_deg=0)) == pytest.approx(
        fitted.predict(test), abs=1e-3
    )


def test_a_thin_image_is_pooled_by_the_saved_model_as_it_was_in_training():
    kind, raw = estimator_class("network"), person(0, [0], 10, [(60, 1)])
    fitted = kind().fit(kind.prepare(raw), raw.session)
    again = estimator_class(fitted.name).restore(fitted.state())
    assert again.predict(again.prepare(raw)) == pytest.approx(fitted.predict(kind.prepare(raw)))


def mirrored_pair():
    data = person(0, [0], 6, [SIZE] * 2, twins=True)
    own = data.images["eye0"].frames
    return replace(data, images={"eye0": ArrayImages(own), "eye1": ArrayImages(own[..., ::-1])})


def test_a_twin_shares_its_originals_convolution_through_the_mirror():
    pair = mirrored_pair()
    shared, apart = (
        convolutional.Convolutional().fit(data, pair.session)
        for data in (pair, replace(pair, stacks=()))
    )
    left, right = shared.features(shared.cameras.pixels(pair))
    assert right == pytest.approx(left, abs=1e-4) and np.ptp(left, axis=0).max() > 0.01
    assert shared.multiply_adds == apart.multiply_adds and shared.bytes < apart.bytes


def test_a_mirrored_world_swaps_the_twins_and_flips_each():
    pair = person(0, [0], 3, [SIZE] * 2, twins=True)
    left, right = pair.images["eye0"].frames, pair.images["eye1"].frames ** 2
    pixels = np.hstack([left.reshape(3, -1), right.reshape(3, -1)])
    swapped = pixels[:, Cameras.of(pair).mirroring()].reshape(3, 2, *SIZE[::-1])
    np.testing.assert_array_equal(swapped, np.stack([right, left], axis=1)[..., ::-1])
    assert Cameras.of(replace(pair, stacks=())).mirroring() is None


def test_remounting_moves_a_ramp_by_the_stated_share_of_the_image():
    moved = resampling(25, 4000, 1, np.random.default_rng(0)) @ np.arange(25.0)
    assert moved[:, 12].mean() == pytest.approx(12, abs=0.05)
    assert moved[:, 12].std() == pytest.approx(0.04 * 25 * 0.96, rel=0.05)  # clipped at two spreads
