import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

from simeye.dataset.dataset import groups_of
from simeye.estimators.tablet import fitc, regressors, ridge
from simeye.estimators.tablet.published import REGRESSORS

RNG = np.random.default_rng(0)
X, FRESH = RNG.uniform(-2, 2, (150, 2)), RNG.uniform(-1.8, 1.8, (60, 2))


def truth(x):
    return 100 + 10 * np.sin(1.5 * x[:, 0]) + 3 * x[:, 1]


Y = truth(X) + RNG.normal(0, 0.5, len(X))


@pytest.mark.parametrize(
    ("name", "limit"), [("knn", 1.5), ("forest", 2), ("gp", 0.4), ("svr", 0.6)]
)
def test_each_learns_a_curved_surface(name, limit):
    assert np.abs(REGRESSORS[name]().fit(X, Y).predict(FRESH) - truth(FRESH)).mean() < limit


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (regressors.Neighbours(), KNeighborsRegressor(3)),
        (
            regressors.Forest(10, 4),
            RandomForestRegressor(10, max_features=1 / 3, min_samples_leaf=5, random_state=4),
        ),
    ],
)
def test_the_array_forms_answer_as_scikit_learn_does(ours, theirs):
    np.testing.assert_allclose(ours.fit(X, Y).predict(FRESH), theirs.fit(X, Y).predict(FRESH), 1e-6)


def test_fitc_equals_its_definition_written_with_dense_matrices():
    inducing, centred, gamma, noise = X[:9], Y - 100, 0.7, 0.05

    def through_inducing(a, b):
        left, middle, right = (regressors.gaussians(k, inducing, gamma) for k in (a, inducing, b))
        return left @ np.linalg.solve(middle, right.T)

    covariance = through_inducing(X, X)
    np.fill_diagonal(covariance, 1 + noise)
    found = fitc.posterior(X, centred, inducing, gamma, noise)
    np.testing.assert_allclose(
        regressors.gaussians(FRESH, inducing, gamma) @ found.weights,
        through_inducing(FRESH, X) @ np.linalg.solve(covariance, centred),
        atol=1e-2,
    )
    evidence = multivariate_normal(cov=found.variance * covariance).logpdf(centred)
    assert found.log_evidence == pytest.approx(evidence, abs=0.01)


def test_the_process_recovers_the_noise_and_doubts_what_is_far_from_its_data():
    near, far = fitc.SparseGaussianProcess(40).fit(X, Y).deviation(np.array([[0, 0], [9, 9]]))
    assert near == pytest.approx(0.5, rel=0.25)
    assert far > 10 * near


def test_held_out_errors_equal_those_of_refitting():
    rng = np.random.default_rng(2)
    x = rng.normal(size=(40, 12)) / 4
    y, held = x[:, :2] * 9 + rng.normal(size=(40, 2)), groups_of(np.arange(40) % 4)
    errors = []
    for rows in held:
        model = Ridge(ridge.PENALTIES[3]).fit(np.delete(x, rows, 0), np.delete(y, rows, 0))
        errors.append(np.abs(model.predict(x[rows]) - y[rows]).mean(axis=0))
    found = ridge.held_out_errors(x @ x.T, y, held)[3]
    np.testing.assert_allclose(found, np.mean(errors, axis=0), rtol=1e-2)


@pytest.mark.parametrize("mixing", [[[1, -1], [1, 1]], [[1, 1], [1, -1]], [[1, 0], [0, 1]]])
def test_the_ridge_learns_from_every_frame_whichever_symmetry_holds(mixing, monkeypatch):
    monkeypatch.setattr(ridge, "TUNING_FRAMES", 100)
    monkeypatch.setattr(ridge, "SKETCH_FRAMES", 100)
    rng = np.random.default_rng(3)
    features = rng.integers(0, 256, (3000, 2, 20), np.uint8)
    clean = features[:, :, :3].sum(axis=2) @ np.transpose(mixing).astype(float)
    labels, view = clean + rng.normal(0, 40, clean.shape), np.arange(20) // 10
    weights, intercept = ridge.fit_ridge(features, view, labels, np.arange(3000) % 5, rng)
    missed = features.reshape(3000, -1) @ weights + intercept - clean
    assert missed.std(axis=0).max() < 7  # the sketch's frames alone would leave about 15
