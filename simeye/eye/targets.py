"""Where a wearer looks, and when, in each kind of schedule."""

import numpy as np

from simeye.arrays import Array, far_apart
from simeye.design.conditions import Conditions, Protocol

# As in Tonsen et al. 2017: a dot shows for 1.2 s, of which the last 0.5 are recorded, and a sweep
# of the head takes 10 s. The pause between sweeps and the number of nods in one are assumed.
TARGET_S, RECORDED_S = 1.2, 0.5
SWEEP_S, PAUSE_S, NODS = 10.0, 5.0, (3.5, 5.5)
MIN_TEST_TARGETS = 30
CALIBRATED_SHARE = 0.8  # of the gaze range, between the outermost calibration targets
# Per frame: the place in the gaze range, from -0.5 to 0.5 each way, the depth in mm and the time.
Gazes = tuple[Array, Array, Array | None]


def calibration_places(points: int) -> Array:
    """The middle, the corners, the sides and so on: 9 make a grid of 3 by 3, and 25 of 5 by 5."""
    lattice = np.indices((17, 17)).reshape(2, -1).T / 16 - 0.5
    return lattice[far_apart(lattice, points)] * CALIBRATED_SHARE


def held_out_frames(protocol: Protocol) -> int:
    """How many of the last frames are for testing."""
    share = protocol.test_share
    if protocol.schedule == "offset-grids" and not is_coarse(protocol):
        columns, rows = protocol.targets
        between = (columns - 1) * (rows - 1)
        share = between / (between + columns * rows)
    return int(protocol.frames * share + 1e-9)


def is_coarse(protocol: Protocol) -> bool:
    """Whether a grid would leave too few places to test the whole gaze range on."""
    columns, rows = protocol.targets
    if protocol.schedule == "grid":
        return columns * rows * protocol.test_share < MIN_TEST_TARGETS
    return (columns - 1) * (rows - 1) < MIN_TEST_TARGETS


def gazes(
    conditions: Conditions, protocol: Protocol, session: Array, rng: np.random.Generator
) -> Gazes:
    if protocol.schedule == "marker":
        return _marker(conditions, protocol.sweeps, session, rng)
    if protocol.schedule == "random":
        places = rng.uniform(-0.5, 0.5, (protocol.frames, 2))
        return places, _depths_mm(conditions, protocol.frames, rng), None
    return _grids(conditions, protocol, rng)


def _depths_mm(conditions: Conditions, count: int, rng: np.random.Generator) -> Array:
    """Spread evenly over vergence."""
    near, far = conditions.target_depth_mm
    return 1 / rng.uniform(1 / far, 1 / near, count)


def _grids(conditions: Conditions, protocol: Protocol, rng: np.random.Generator) -> Gazes:
    """Targets in random order, each at the middle of its cell or, for testing, between four.

    A coarse grid is all used to calibrate, and the test looks anywhere in the range.
    """
    size = np.array(protocol.targets)
    cells = rng.permutation(np.indices(protocol.targets).reshape(2, -1).T + 0.5)
    test_frames = held_out_frames(protocol)
    if is_coarse(protocol):
        train, test = cells, rng.uniform(size=(test_frames, 2)) * size
    elif protocol.schedule == "grid":
        tested = min(max(round(len(cells) * protocol.test_share), 1), len(cells) - 1)
        train, test = cells[tested:], cells[:tested]
    else:
        train, test = cells, rng.permutation(np.indices(tuple(size - 1)).reshape(2, -1).T + 1.0)
    frames = (protocol.frames - test_frames, test_frames)
    steps = [np.arange(n) * len(part) / n for n, part in zip(frames, (train, test), strict=True)]
    target, into = np.divmod(np.concatenate([steps[0], steps[1] + len(train)]), 1)
    target = target.astype(int)
    places = np.vstack([train, test]) / size - 0.5
    depths = _depths_mm(conditions, len(places), rng)
    return places[target], depths[target], target * TARGET_S + into * RECORDED_S


def _marker(conditions: Conditions, sweeps: int, session: Array, rng: np.random.Generator) -> Gazes:
    """The eyes hold a marker while the head nods its way across, from a new distance each time."""
    counts = np.bincount(session)
    into_wearing = np.concatenate([np.arange(count) / count for count in counts])
    whole, along = np.divmod((session + into_wearing) * sweeps, 1)
    sweep, total = whole.astype(int), len(counts) * sweeps
    cycles = rng.uniform(size=total)[sweep] + rng.uniform(*NODS, total)[sweep] * along
    places = np.column_stack([along - 0.5, np.abs(cycles % 1 * 2 - 1) - 0.5])
    depths = rng.uniform(*conditions.target_depth_mm, total)
    return places, depths[sweep], sweep * (SWEEP_S + PAUSE_S) + along * SWEEP_S
