"""How often flash timing accepts a recording's own log, and how often another run's.

python benchmarks/flashes.py [PAIRS]

A run is the steps that `simeye record --targets-only` shows with its default seed, answered after a
human delay. Its camera has no timestamps, drifts, and sees blinks as bright as the flashes.
"""

import sys

import numpy as np
from measure import show

from simeye.arrays import Array, stream
from simeye.hardware.recording import protocols
from simeye.sources.flashes import fit_clock
from simeye.sources.naneye import RATES_FPS

PAIRS = 1000
ANSWER_S, PROMPT_S = (
    (0.0, 0.4),
    (10.0, 40.0),
)  # after a letter has gone; to put the glasses on again
DISPLAY_HZ, BLINK_EVERY_S = 60, 4.0
RIGHT_WITHIN_S = 0.25


def flashes_shown(protocol: str, rng: np.random.Generator) -> Array:
    """(start, end) in seconds. Each part of a step lasts until the next display frame."""
    steps = protocols.screen_steps(protocol, protocols.field_share(None, None), 0)
    steps = protocols.with_flashes(steps, rng)
    now, flashes = rng.uniform(2, 6), []
    for step in steps:
        parts_s = np.array([step.before_ms, step.show_ms, step.after_ms]) / 1000
        before, shown, after = np.ceil(parts_s * DISPLAY_HZ) / DISPLAY_HZ
        flashes += [(now + before, now + before + shown)] * (step.kind == "flash")
        waits = {"letter": rng.uniform(*ANSWER_S), "prompt": rng.uniform(*PROMPT_S)}
        now += before + shown + after + waits.get(step.kind, 0)
    return np.array(flashes)


def filmed(flashes_s: Array, until_s: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Each frame's true time and its mean brightness."""
    rate = rng.uniform(43, 61)
    time_s = np.cumsum(1 / (rate * np.linspace(0.997, 1.003, int(until_s * rate))))
    levels = flashes_s.ravel().searchsorted(time_s) % 2 + np.sin(time_s / 9)
    for at in rng.uniform(0, until_s, int(until_s / BLINK_EVERY_S)):
        near = slice(*time_s.searchsorted([at - 1, at + 1]))
        width_s = rng.uniform(0.06, 0.16)
        levels[near] += rng.uniform(0.3, 1.5) * np.exp(-(((time_s[near] - at) / width_s) ** 2))
    return time_s, 0.3 + 0.03 * (levels + rng.normal(0, 0.04, len(time_s)))


def measure(protocol: str, share: float, pairs: int) -> None:
    """`share` of the run is filmed."""
    right = wrong = 0
    for pair in range(pairs):
        rng = stream(pair, "flash benchmark", protocol)
        own, other = flashes_shown(protocol, rng), flashes_shown(protocol, rng)
        time_s, levels = filmed(own, share * own[-1, 1] + 2, rng)
        ticks = np.arange(len(time_s), dtype=float)
        wrong += fit_clock(ticks, levels, other, RATES_FPS) is not None
        if clock := fit_clock(ticks, levels, own, RATES_FPS):
            miss_s = np.abs(clock.seconds(ticks) - time_s)
            right += np.isfinite(miss_s).any() and not (miss_s > RIGHT_WITHIN_S).any()
    title = f"{protocol}, {share:.0%} filmed: timed by its own log / accepts another's"
    show(title, f"{right} / {wrong} of {pairs}")


if __name__ == "__main__":
    print("Flash timing")
    for case in (("quick", 1.0), ("quick", 0.4), ("lab", 1.0)):
        measure(*case, int(sys.argv[1]) if sys.argv[1:] else PAIRS)
