from dataclasses import replace

import numpy as np
import pytest
from builders import blob_dataset

from simeye.dataset.dataset import distance
from simeye.estimators import estimator_class, networks

RNG = np.random.default_rng(0)
TRAIN, TEST = (blob_dataset(RNG.uniform(-20, 20, (n, 2))) for n in (160, 40))
GROUPS = np.arange(160) // 10


@pytest.fixture(autouse=True)
def short_recipe(monkeypatch):
    monkeypatch.setattr(networks.InvisibleEye, "epochs", 12)


@pytest.mark.parametrize("name", ["auto", "network", "kernel-ridge", "invisibleeye", "knn"])
def test_each_learns_and_repeats_itself(name):
    first, second = (
        estimator_class(name)(seed=3).fit(TRAIN, GROUPS).predict(TEST) for _ in range(2)
    )
    np.testing.assert_array_equal(first, second)
    assert distance(first, TEST.labels, "deg").mean() < 2.5  # chance is 15


@pytest.mark.parametrize("name", ["auto", "kernel-ridge", "knn"])
def test_a_camera_that_sees_nothing_gives_chance_and_no_nan(name):
    blind = blob_dataset(TRAIN.labels)
    blind.images["eye"].frames[:] = 1.0
    predicted = estimator_class(name)().fit(blind, GROUPS).predict(blind)
    assert 12 < distance(predicted, blind.labels, "deg").mean() < 20


def test_the_published_network_has_the_published_shape():
    frames = TRAIN.images["eye"]
    data = replace(TRAIN, images=dict.fromkeys("abc", frames), stacks=(("a", "b"), ("c",)))
    fitted = networks.InvisibleEye().fit(data.select(np.arange(8)), GROUPS[:8])
    shapes = [value.shape for value in fitted.weights.values() if value.ndim == 2]
    assert shapes == [(512, 50), (512, 512), (512, 25), (512, 512), (512, 1024), (2, 512)]
    assert fitted.multiply_adds == sum(rows * columns for rows, columns in shapes)
    assert fitted.bytes == 4 * sum(rows * (columns + 1) for rows, columns in shapes)


def test_a_mirrored_pair_is_one_stack():
    from builders import layout_of

    from simeye.api.options import Options

    data = Options.of(subjects=1, frames=30).simulator().dataset(layout_of(mirror=True))
    assert [stack.shape for stack in data.pixels()] == [(30, 50)]
