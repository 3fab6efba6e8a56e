"""The classical baselines: a polynomial from each camera's pupil centre to gaze."""

from dataclasses import replace
from typing import Self

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import Dataset
from simeye.errors import InputError
from simeye.estimators.base import Estimator, State
from simeye.estimators.dark_pupil import MIN_SIDE_PX, pupil_centres

PUPILS = "pupil_norm_pos"  # (n, cameras, 2), from 0 to 1 with the origin at the bottom left
OUTLIER_DEG = 5.0  # Pupil's 70 pixels of a 1280x720 scene camera, whose focal length is 794
OUTLIER_SHARE = 0.15  # of the labels' diagonal, for screens of unknown geometry


def pupil_terms(xy: Array) -> Array:
    """Pupil Capture's six terms (..., 6) of pupil positions (..., 2), in its order."""
    x, y = np.moveaxis(np.asarray(xy, dtype=float), -1, 0)
    return np.stack([x, y, x * y, x**2, y**2, x**2 * y**2], axis=-1)


class PupilPolynomial(Estimator):
    """Pupil Capture's 2D mapper: least squares, refitted once without the outliers.

    Frames with every pupil found use all cameras' terms side by side. The others average the
    single cameras that found one, and with none there is no estimate.
    """

    name = "pupil"
    full_resolution = True
    drops_outliers = True

    @classmethod
    def prepare(cls, data: Dataset) -> Dataset:
        found = []
        for name, images in data.images.items():
            if min(images.size_px) < MIN_SIDE_PX:
                raise InputError(
                    "Camera '{}' has {}x{} pixels, too few to find a pupil in. ".format(
                        name, *images.size_px
                    )
                    + f"The {cls.name} estimator needs at least {MIN_SIDE_PX} each way."
                )
            found.append(pupil_centres(images, len(data)) / images.size_px * [1, -1] + [0, 1])
        return replace(data, images={}, prepared={PUPILS: np.stack(found, axis=1)})

    def fit(self, data: Dataset, groups: Array) -> Self:
        pupils = data.prepared[PUPILS]
        self._bounds = np.stack([np.fmin.reduce(pupils), np.fmax.reduce(pupils)])
        diagonal = float(np.hypot(*np.ptp(data.labels, axis=0)))
        limit = OUTLIER_DEG if data.unit == "deg" else OUTLIER_SHARE * diagonal
        terms = self._terms(pupils)
        self._joint = self._solve(terms.reshape(len(terms), -1), data.labels, limit)
        self._single = np.stack([self._solve(t, data.labels, limit) for t in terms.swapaxes(0, 1)])
        return self

    def predict(self, data: Dataset) -> Array:
        terms = self._terms(data.prepared[PUPILS])
        joint = terms.reshape(len(terms), -1) @ self._joint[1:] + self._joint[0]
        single = np.einsum("nct,cto->nco", terms, self._single[:, 1:]) + self._single[:, 0]
        answers = np.isfinite(single).sum(axis=1)
        mean = np.nansum(single, axis=1) / np.where(answers, answers, np.nan)
        return np.where(np.isfinite(joint), joint, mean)

    def state(self) -> State:
        return {"joint": self._joint, "single": self._single, "bounds": self._bounds}

    @classmethod
    def restore(cls, state: State) -> Self:
        self = cls()
        self._joint, self._single, self._bounds = state["joint"], state["single"], state["bounds"]
        return self

    def _terms(self, pupils: Array) -> Array:
        return pupil_terms(pupils)

    def _solve(self, terms: Array, labels: Array, outlier: float) -> Array:
        """The intercept, then a row per term; NaN if there are fewer pupils than unknowns."""
        found = np.isfinite(terms).all(axis=1)
        design, labels = np.insert(terms[found], 0, 1, axis=1), labels[found]
        if len(design) < design.shape[1]:
            return np.full((design.shape[1], 2), np.nan)
        weights = np.linalg.lstsq(design, labels)[0]
        kept = np.linalg.norm(design @ weights - labels, axis=1) < outlier
        # After slippage most frames can be outliers, and what is left would describe one wearing.
        if self.drops_outliers and kept.sum() >= max(design.shape[1], len(design) / 2):
            return np.linalg.lstsq(design[kept], labels[kept])[0]
        return weights


class SeventhOrder(PupilPolynomial):
    """InvisibleEye's baseline, a "7th order polynomial", read as all 35 terms up to that degree.

    It needs calibration that covers the field densely, and swings wildly outside what it has seen.
    """

    name = "pupil-7"
    drops_outliers = False

    def _terms(self, pupils: Array) -> Array:
        # Legendre polynomials over the training range span the same functions, well conditioned.
        low, high = self._bounds
        x, y = np.moveaxis((2 * pupils - low - high) / np.maximum(high - low, 1e-6), -1, 0)
        degrees = np.add.outer(np.arange(8), np.arange(8)).ravel()
        terms = np.polynomial.legendre.legvander2d(x, y, (7, 7))
        return terms[..., (degrees > 0) & (degrees <= 7)]
