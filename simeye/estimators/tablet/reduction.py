"""PCA and then LDA, with the places looked at as classes."""

from typing import Self

import numpy as np
from scipy.linalg import eigh
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA

from simeye.arrays import Array
from simeye.dataset.dataset import groups_of

GRID = (7, 5)  # the paper's dots, and the classes into which continuous labels are sorted
MAX_CLASSES = 100
COMPONENTS = (60, 512)  # the paper's rule, at least the frames per class, within these bounds
PCA_FRAMES = 10_000  # more hardly move the components
_CHUNK = 4096
_JITTER = 1e-6


def classes_of(labels: Array) -> Array:
    """A code per row: its target or, where places do not repeat, its cell of an even grid."""
    labels = labels.reshape(len(labels), -1)
    places, codes = np.unique(labels, axis=0, return_inverse=True)
    if len(places) <= min(MAX_CLASSES, len(labels) // 2):
        return codes
    thinning = min(np.sqrt(len(labels) / (4 * GRID[0] * GRID[1])), 1)
    cells = [
        np.digitize(axis, np.quantile(axis, np.linspace(0, 1, max(int(n * thinning), 2) + 1)[1:-1]))
        for axis, n in zip(labels.T, GRID, strict=False)
    ]
    return np.unique(np.column_stack(cells), axis=0, return_inverse=True)[1]


class PcaLda(TransformerMixin, BaseEstimator):
    """To one dimension fewer than there are classes, with unit scatter within a class.

    PCA comes first because that scatter is singular in the features' own space.
    """

    def __init__(self, components: int | None = None, random_state: int = 0) -> None:
        self.components = components
        self.random_state = random_state

    def fit(self, features: Array, labels: Array) -> Self:
        classes = groups_of(classes_of(labels))
        wanted = self.components or int(np.clip(len(labels) // len(classes), *COMPONENTS))
        count = max(min(wanted, (len(labels) - len(classes)) // 2, features.shape[1]), 1)
        some = np.random.default_rng(self.random_state).permutation(len(labels))[:PCA_FRAMES]
        pca = PCA(count, svd_solver="randomized", random_state=self.random_state, copy=False)
        with np.errstate(invalid="ignore"):  # of the explained share, when every frame is the same
            pca.fit(features[some].astype(np.float32))
        self.mean_, self.axes_ = pca.mean_, pca.components_.T
        reduced = self.transform(features).astype(float)
        total = np.cov(reduced.T, bias=True).reshape(count, count)
        for rows in classes:
            reduced[rows] -= reduced[rows].mean(axis=0)
        within = reduced.T @ reduced / len(labels)
        floor = _JITTER * (np.trace(total) / count or 1) * np.eye(count)
        _, directions = eigh(total - within, within + floor)
        kept = directions[:, ::-1][:, : max(len(classes) - 1, 1)]
        self.axes_ = (self.axes_ @ kept).astype(np.float32)
        return self

    def transform(self, features: Array) -> Array:
        chunks = np.array_split(features, len(features) // _CHUNK + 1)
        return np.vstack([(chunk.astype(np.float32) - self.mean_) @ self.axes_ for chunk in chunks])
