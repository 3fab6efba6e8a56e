import numpy as np
import pytest
import torch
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
    module = networks.MultiView([50, 25], 512, RNG)
    shapes = [
        tuple(layer.weight.shape)
        for layer in module.modules()
        if isinstance(layer, torch.nn.Linear)
    ]
    assert shapes == [(512, 50), (512, 512), (512, 25), (512, 512), (512, 1024), (2, 512)]


def test_a_mirrored_pair_is_one_stack():
    from builders import layout_of

    from simeye.api.options import Options

    data = Options.of(subjects=1, frames=30).simulator().dataset(layout_of(mirror=True))
    assert [stack.shape for stack in data.pixels()] == [(30, 50)]


def test_the_written_out_gradient_is_autograds():
    module = networks.FastNetwork()._build([7], RNG)
    x, y = (torch.tensor(RNG.normal(size=(9, n)), dtype=torch.float32) for n in (7, 2))
    torch.nn.functional.huber_loss(module(x), y, reduction="sum", delta=networks.HUBER).backward()
    slopes = [torch.zeros_like(parameter) for parameter in module.parameters()]
    with torch.no_grad():
        networks.huber_gradient(list(module.parameters()), slopes, x, y)
    for slope, parameter in zip(slopes, module.parameters(), strict=True):
        torch.testing.assert_close(slope, parameter.grad)
