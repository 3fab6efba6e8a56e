import numpy as np
import pytest
from scipy.ndimage import gaussian_laplace
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from simeye.estimators.tablet import features, histograms
from simeye.estimators.tablet.published import REGRESSORS, TRANSFORMERS
from simeye.estimators.tablet.reduction import PcaLda, classes_of

CROPS = np.random.default_rng(0).integers(0, 100, (3, 30, 100), np.uint8)


def summed_directly(crop, blocks):
    image = crop.astype(float)
    dx, dy = np.zeros((2, *crop.shape))
    dx[1:-1, 1:-1] = image[1:-1, 2:] - image[1:-1, :-2]
    dy[1:-1, 1:-1] = image[2:, 1:-1] - image[:-2, 1:-1]
    angle, strength = np.degrees(np.arctan2(dy, dx)) % 360, np.hypot(dx, dy)
    for rows, columns in blocks:
        cells = [
            np.s_[rows[j] : rows[j + 1], columns[i] : columns[i + 1]] for j, i in np.ndindex(2, 2)
        ]
        block = np.ravel(
            [np.histogram(angle[c], 9, (0, 360), weights=strength[c])[0] for c in cells]
        )
        yield from block / np.linalg.norm(block)


@pytest.mark.parametrize(
    ("feature", "blocks", "length"),
    [
        (features.MultilevelHog(), histograms.level_blocks(30, 100), 1260),
        (features.Hog(), histograms.sliding_blocks(30, 100, 10), 2 * 9 * 36),
        (features.Hog(7), histograms.sliding_blocks(30, 100, 7), 3 * 13 * 36),
    ],
)
def test_integral_histograms_equal_direct_sums(feature, blocks, length):
    found = feature.transform(CROPS)
    assert found.shape == (3, length)
    np.testing.assert_allclose(found[2], list(summed_directly(CROPS[2], blocks)), atol=1e-4)


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_no_feature_depends_on_exposure_or_fails_on_a_flat_crop(name):
    feature = TRANSFORMERS[name]
    np.testing.assert_allclose(
        feature.transform(2 * CROPS + 9), feature.transform(CROPS), atol=2e-3
    )
    assert np.isfinite(feature.transform(0 * CROPS)).all()
    both = feature.transform(CROPS[None, :2])
    np.testing.assert_allclose(both[0], feature.transform(CROPS[:2]).ravel())


def test_crops_from_0_to_1_are_refused_and_not_truncated():
    with pytest.raises(ValueError, match="uint8"):
        features.MultilevelHog().transform(CROPS / 255)


def test_the_laplacian_of_gaussian_is_scipys():
    ours = features.LaplacianOfGaussian().transform(CROPS[:1]).ravel()
    theirs = gaussian_laplace(CROPS[0].astype(float), 1.5, mode="mirror").ravel()
    assert np.corrcoef(ours, theirs)[0, 1] > 0.99


def test_binary_patterns_tell_an_edge_from_its_opposite_and_from_speckle():
    ramp = np.arange(100, dtype=np.uint8)[None].repeat(30, axis=0)
    stripes = ramp % 2
    found = features.LocalBinaryPatterns((1, 1)).transform(np.array([ramp, 99 - ramp, stripes]))
    assert found.shape == (3, 59)
    assert found[:2].max(axis=1).tolist() == [1, 1]
    assert found[0].argmax() != found[1].argmax()
    assert found[2, -1] == 0.5  # on a bright stripe, the ring changes four times


def test_the_reduction_spans_what_scikit_learns_lda_does():
    rng = np.random.default_rng(1)
    codes = np.arange(200) % 4
    values = (rng.normal(size=(200, 9)) + rng.normal(size=(4, 9))[codes]) @ rng.normal(size=(9, 9))
    ours = PcaLda().fit_transform(values, np.column_stack([codes % 2, codes // 2]))
    theirs = LinearDiscriminantAnalysis().fit_transform(values, codes)
    np.testing.assert_allclose(np.abs(np.corrcoef(ours.T, theirs.T)[:3, 3:]), np.eye(3), atol=1e-2)


def test_continuous_labels_fall_into_35_classes():
    counts = np.bincount(classes_of(np.random.default_rng(0).uniform(size=(3500, 2))))
    assert len(counts) == 35
    assert counts.min() > 60


def test_the_pieces_make_a_scikit_learn_pipeline():
    crops = CROPS.repeat(6, axis=0) + np.random.default_rng(0).integers(
        0, 9, (18, 30, 100), np.uint8
    )
    values = np.arange(3.0).repeat(6)
    pipeline = clone(make_pipeline(features.MultilevelHog(), PcaLda(), REGRESSORS["knn"]()))
    np.testing.assert_array_equal(pipeline.fit(crops, values).predict(CROPS), [0, 1, 2])
