"""Three of the paper's regressors for one axis of the screen; `fitc` has the fourth.

Each keeps what it learns in plain arrays, so that a model is saved without pickle and one frame
is predicted in microseconds. `groups` are rows to be held out together in any tuning.
"""

from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import pairwise_distances_chunked
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVR

from simeye.arrays import Array
from simeye.estimators.kernel_ridge import inner_masks

SVR_TUNING_FRAMES = 1000
_CHUNK = 2048


class Neighbours(RegressorMixin, BaseEstimator):
    def __init__(self, k: int = 3) -> None:
        self.k = k

    def fit(self, features: Array, values: Array, groups: Array | None = None) -> Self:
        self.features_, self.values_ = features, values
        return self

    def predict(self, features: Array) -> Array:
        k = min(self.k, len(self.values_))
        chunks = pairwise_distances_chunked(features, self.features_, working_memory=64)
        nearest = [np.argpartition(apart, k - 1)[:, :k].copy() for apart in chunks]
        return self.values_[np.vstack(nearest)].mean(axis=1)


class Forest(RegressorMixin, BaseEstimator):
    """With Breiman's settings for regression: a third of the features a split, five rows a leaf."""

    def __init__(self, trees: int = 100, random_state: int = 0) -> None:
        self.trees = trees
        self.random_state = random_state

    def fit(self, features: Array, values: Array, groups: Array | None = None) -> Self:
        forest = RandomForestRegressor(
            self.trees, max_features=1 / 3, min_samples_leaf=5, random_state=self.random_state
        )
        trees = [each.tree_ for each in forest.fit(features, values).estimators_]
        self.roots_ = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        children = []
        for root, tree in zip(self.roots_, trees, strict=True):
            both = np.column_stack([tree.children_left, tree.children_right])
            children.append(root + np.where(both < 0, np.arange(len(both))[:, None], both))
        self.children_ = np.vstack(children).astype(np.int32)  # a leaf is its own child
        self.feature_ = np.concatenate([tree.feature.clip(0) for tree in trees]).astype(np.int32)
        self.threshold_ = np.concatenate([tree.threshold for tree in trees])
        self.value_ = np.concatenate([tree.value.ravel() for tree in trees]).astype(np.float32)
        self.depth_ = np.array(max(tree.max_depth for tree in trees))
        return self

    def predict(self, features: Array) -> Array:
        features, nodes = features.astype(np.float32), np.tile(self.roots_, (len(features), 1))
        for _ in range(min(int(self.depth_), len(self.value_))):
            right = np.take_along_axis(features, self.feature_[nodes], 1) > self.threshold_[nodes]
            nodes = self.children_[nodes, right.view(np.uint8)]
        return self.value_[nodes].mean(axis=1, dtype=float)


class RadialSum(RegressorMixin, BaseEstimator):
    """What a fitted kernel machine is: a constant plus weighted Gaussians about some centres."""

    centres_: Array
    weights_: Array
    gamma_: Array
    intercept_: Array

    def predict(self, features: Array) -> Array:
        chunks = np.array_split(features, len(features) // _CHUNK + 1)
        sums = [gaussians(chunk, self.centres_, self.gamma_) @ self.weights_ for chunk in chunks]
        return np.concatenate(sums) + self.intercept_


def gaussians(a: Array, b: Array, gamma: float | Array) -> Array:
    return np.exp(-gamma * cdist(a, b, "sqeuclidean"))


class SupportVectors(RadialSum):
    """RBF support vector regression, with C and gamma from a coarse and then a fine grid.

    The final fit takes time that grows with at least the square of the frames.
    """

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, features: Array, values: Array, groups: Array | None = None) -> Self:
        rng = np.random.default_rng(self.random_state)
        mean, spread = values.mean(), values.std() or 1
        scaled, some = (values - mean) / spread, rng.permutation(len(values))[:SVR_TUNING_FRAMES]
        masks = inner_masks(some if groups is None else groups[some], rng)
        folds = [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]
        best = {"C": 1.0, "gamma": 0.25 / float(features.var(axis=0).sum() or 1)}
        for step in (8.0, 2.0):
            grid = {name: [value / step, value, value * step] for name, value in best.items()}
            search = GridSearchCV(
                SVR(), grid, scoring="neg_mean_absolute_error", cv=folds, refit=False
            )
            best = search.fit(features[some], scaled[some]).best_params_
        machine = SVR(**best).fit(features, scaled)
        self.centres_, self.gamma_ = machine.support_vectors_, np.array(best["gamma"])
        self.weights_ = spread * machine.dual_coef_[0]
        self.intercept_ = mean + spread * machine.intercept_
        return self
