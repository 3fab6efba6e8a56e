"""Ridge regression on several views of two eyes, which chooses how to weigh them on held-out groups.

Mirroring a face swaps its eyes' features. That reverses gaze across the screen and keeps gaze down
it, so the one usually depends only on the eyes' difference and the other only on their sum. Using
that halves what has to be learnt. It is tried, not assumed: a camera may be turned or off centre.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh
from scipy.sparse.linalg import LinearOperator, cg

from simeye.arrays import Array
from simeye.dataset.dataset import groups_of
from simeye.eye.compiled import kernel

# The variance given to each view, in the order of `views.VIEW_VALUES`.
MIXES = ((1, 0.5, 0.3, 0.3), (1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))
PARITIES = ((1, 0), (0, 1), (1, 1))  # and to the eyes' sum and difference
BOTH_MUST_GAIN = 0.9  # the error of sum and difference together, against the better one alone
# A few groups are a noisy judge, so settings are averaged and not picked. One group's error varies
# by about this share, and a setting that is one standard error behind the best has 1/e of its say.
GROUP_SPREAD, LEAST_SAY = 0.35, 0.05
PENALTIES = np.array([0.003, 0.01, 0.03, 0.1, 0.3, 1, 3])  # for features of unit total variance
TUNING_FRAMES, SKETCH_FRAMES = 800, 2000
TOLERANCE, MAX_ITERATIONS = 1e-4, 300


@dataclass(frozen=True, eq=False)
class Setting:
    error: float  # mean absolute, on held-out groups
    scales: Array  # of each folded feature
    penalty: float


def fit_ridge(
    features: Array, view: Array, labels: Array, groups: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Weights (eyes * values, 2) and intercepts (2,) for uint8 features (n, eyes, values).

    `view` says which view each of an eye's values belongs to.
    """
    order = rng.permutation(len(labels))
    sketch = _folded(features[order[:SKETCH_FRAMES]].astype(np.float32))
    sketch -= sketch.mean(axis=0)
    tuning = order[:TUNING_FRAMES]
    held = groups_of(groups[tuning] if len(np.unique(groups[tuning])) > 1 else tuning)
    settings = _tune(sketch[:TUNING_FRAMES], view, labels[tuning], held)
    flat = np.ascontiguousarray(features).reshape(len(labels), -1)
    mean = flat.mean(axis=0)
    # The best penalty is constant if frames are independent, and grows with them if they are copies.
    growth = np.sqrt(len(labels) / len(tuning))
    weights = np.zeros((len(mean), 2))
    for axis, centred in enumerate((labels - labels.mean(axis=0)).T):
        says = _says(np.array([setting.error for setting in settings[axis]]), len(held))
        for say, each in zip(says, settings[axis], strict=True):
            if say:
                penalty = each.penalty * growth
                weights[:, axis] += say * _solve(flat, mean, centred, sketch, each.scales, penalty)
    return weights, labels.mean(axis=0) - mean @ weights


def _says(errors: Array, groups: int) -> Array:
    behind = (errors + 1e-12) / (errors.min() + 1e-12) - 1
    says = np.exp(-behind * np.sqrt(groups) / GROUP_SPREAD)
    says[says < LEAST_SAY] = 0
    return says / says.sum()


def _folded(values: Array) -> Array:
    """Each pair of eyes (..., eyes, values) as its sum and its difference. Its own transpose."""
    first, second, out = values[..., ::2, :], values[..., 1::2, :], np.empty_like(values)
    out[..., ::2, :], out[..., 1::2, :] = first + second, first - second
    return out


def _tune(folded: Array, view: Array, labels: Array, held: list[Array]) -> list[list[Setting]]:
    """Per axis and mix, the penalty that does well when each group in turn is left out."""
    count, views = len(labels), view.max() + 1
    grams, spreads = np.empty((2, views, count, count), np.float32), np.empty(views)
    for each in range(views):
        for parity in (0, 1):
            block = folded[:, parity::2][:, :, view == each].reshape(count, -1)
            grams[parity, each] = block @ block.T
        spreads[each] = np.trace(grams[:, each].sum(axis=0)) / count or 1

    @cache
    def tried(mix: tuple[float, ...], parities: tuple[int, int]) -> list[Setting]:
        variances = np.outer(parities, np.divide(mix, sum(mix)) / spreads)
        scales = np.tile(np.sqrt(variances)[:, view], (folded.shape[1] // 2, 1))
        errors = held_out_errors(np.tensordot(variances, grams), labels, held)
        return [
            Setting(e.min(), scales, np.prod(PENALTIES ** _says(e, len(held)))) for e in errors.T
        ]

    mixes, settings = [mix[:views] for mix in MIXES if any(mix[:views])], []
    for axis in (0, 1):
        errors = [tried(mixes[0], parities)[axis].error for parities in PARITIES]
        parities = PARITIES[np.argmin(np.divide(errors, (1, 1, BOTH_MUST_GAIN)))]
        settings.append([tried(mix, parities)[axis] for mix in mixes])
    return settings


def held_out_errors(gram: Array, labels: Array, held: list[Array]) -> Array:
    """(penalties, 2), with no refitting.

    With A the inverse of the penalised Gram matrix, a group g's residuals when it is left out are
    A_gg^-1 (A y)_g. The constant added to the matrix leaves the intercept all but free.
    """
    strengths, directions = eigh(gram + 10, driver="evd")
    turned, errors = directions.T @ (labels - labels.mean(axis=0)), np.zeros((len(PENALTIES), 2))
    for index, penalty in enumerate(PENALTIES):
        for rows in held:
            scaled = directions[rows] / (np.maximum(strengths, 0) + penalty)
            residuals = np.linalg.solve(scaled @ directions[rows].T, scaled @ turned)
            errors[index] += np.abs(residuals).mean(axis=0)
    return errors / len(held)


def _solve(
    flat: Array, mean: Array, values: Array, sketch: Array, scales: Array, penalty: float
) -> Array:
    """Exact ridge weights on every frame, by conjugate gradients, with no copy of the features.

    The preconditioner is the same problem on the sketch's frames, so with few frames one step does.
    """
    used = scales > 0

    def spread(weights: Array) -> Array:
        full = np.zeros(scales.shape)
        full[used] = weights
        return _folded(full * scales).ravel()

    def gathered(weights: Array, offsets: Array) -> Array:
        total = _back_project(flat, *(x.astype(np.float32) for x in (mean, weights, offsets)))
        return (_folded(total.reshape(scales.shape)) * scales)[used]

    rows = sketch[:, used] * scales[used] * np.sqrt(len(flat) / len(sketch))
    factor = cho_factor(rows @ rows.T + penalty * np.eye(len(rows)))
    shape, none = (rows.shape[1],) * 2, np.zeros(len(flat))
    weights, _ = cg(
        LinearOperator(shape, lambda w: gathered(spread(w), none) + penalty * w, dtype=float),
        gathered(np.zeros(len(mean)), values),
        M=LinearOperator(shape, lambda w: w - cho_solve(factor, rows @ w) @ rows, dtype=float),
        rtol=TOLERANCE,
        maxiter=MAX_ITERATIONS,
    )
    return spread(weights)


@kernel
def _back_project(flat: Array, mean: Array, weights: Array, offsets: Array) -> Array:
    """X'(X w + offsets) for centred X, in one pass over the bytes."""
    total, part = np.zeros(len(mean)), np.zeros(len(mean), np.float32)
    for n in range(len(flat)):
        row, value = flat[n], offsets[n]
        for i in range(len(mean)):
            value += (np.float32(row[i]) - mean[i]) * weights[i]
        for i in range(len(mean)):
            part[i] += (np.float32(row[i]) - mean[i]) * value
        if n % 256 == 255:  # before single precision loses the small terms
            total += part
            part[:] = 0.0
    return total + part
