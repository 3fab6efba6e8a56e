"""A sparse Gaussian process: Snelson and Ghahramani's fully independent training conditional.

With Q = K_nm K_mm^-1 K_mn through m inducing points, the training values have covariance
Q + diag(K - Q) + noise, which takes n m^2 operations to use where the full process takes n^3.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize

from simeye.arrays import Array
from simeye.estimators.tablet.regressors import RadialSum, gaussians

TUNING_FRAMES, TUNING_EVALUATIONS = 2000, 60
_JITTER = 1e-6


@dataclass(frozen=True, eq=False)
class Posterior:
    """For a kernel of unit variance, which scales out of everything but the evidence."""

    inducing_root: Array  # of K_mm
    system_root: Array
    weights: Array  # the mean is the kernel to the inducing points times these
    variance: float  # the signal's most likely variance
    log_evidence: float  # at that variance


def posterior(
    features: Array, values: Array, inducing: Array, gamma: float, noise: float
) -> Posterior:
    """`noise` is a variance, as a share of the signal's."""
    eye = np.eye(len(inducing))
    root = cholesky(gaussians(inducing, inducing, gamma) + _JITTER * eye, lower=True)
    basis = solve_triangular(root, gaussians(inducing, features, gamma), lower=True)
    spread = np.sqrt(np.maximum(1 - np.einsum("ij,ij->j", basis, basis), 0) + noise)
    basis, whitened = basis / spread, values / spread
    system = cholesky(eye + basis @ basis.T, lower=True)
    projected = solve_triangular(system, basis @ whitened, lower=True)
    variance = max((whitened @ whitened - projected @ projected) / len(values), 1e-300)
    half_log_determinant = np.log(spread).sum() + np.log(np.diag(system)).sum()
    return Posterior(
        inducing_root=root,
        system_root=system,
        weights=solve_triangular(root.T, solve_triangular(system.T, projected)),
        variance=variance,
        log_evidence=-half_log_determinant - len(values) / 2 * (np.log(2 * np.pi * variance) + 1),
    )


class SparseGaussianProcess(RadialSum):
    """Inducing points are training frames drawn at random; the kernel maximises the evidence."""

    def __init__(self, inducing: int = 200, random_state: int = 0) -> None:
        self.inducing = inducing
        self.random_state = random_state

    def fit(self, features: Array, values: Array, groups: Array | None = None) -> Self:
        order = np.random.default_rng(self.random_state).permutation(len(values))
        self.centres_, self.intercept_ = features[order[: self.inducing]], np.array(values.mean())
        centred, some = values - self.intercept_, order[:TUNING_FRAMES]

        def cost(logs: Array) -> float:
            fitted = posterior(features[some], centred[some], self.centres_, *np.exp(logs))
            return -fitted.log_evidence

        start = np.log([0.25 / (features.var(axis=0).sum() or 1), 0.1])
        found = minimize(
            cost,
            start,
            method="Nelder-Mead",
            bounds=np.column_stack([start - 8, start + 5]),
            options={
                "maxfev": TUNING_EVALUATIONS,
                "xatol": 0.1,
                "fatol": 0.1,
                "initial_simplex": start + np.array([[0, 0], [-1, 0], [0, -1]]),
            },
        )
        self.gamma_, self.noise_ = np.exp(found.x)
        fitted = posterior(features, centred, self.centres_, *np.exp(found.x))
        self.weights_, self.variance_ = fitted.weights, np.array(fitted.variance)
        self.inducing_root_, self.system_root_ = fitted.inducing_root, fitted.system_root
        return self

    def deviation(self, features: Array) -> Array:
        """The predictive standard deviation of each row's value, noise included."""
        kernel = gaussians(self.centres_, features, self.gamma_)
        basis = solve_triangular(self.inducing_root_, kernel, lower=True)
        unsure = solve_triangular(self.system_root_, basis, lower=True)
        share = 1 - (basis**2).sum(axis=0) + (unsure**2).sum(axis=0) + self.noise_
        return np.sqrt(self.variance_ * share)
