"""Timing and printing for the benchmarks, which use CPU time so that a busy machine matters less."""

import time
from collections.abc import Callable

import numpy as np

from simeye import Conditions, Layout
from simeye.design.conditions import Protocol
from simeye.design.rig import assemble
from simeye.mounts import mount_of
from simeye.render.view import Quality, View
from simeye.sources.simulator import Simulator


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The median of several runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return float(np.median(times))


def show(name: str, value: str, target: str = "") -> None:
    print(f"  {name:<66} {value:>22}   {target}", flush=True)


def population(wearers: int, frames: int, conditions: str = "mobile") -> Simulator:
    return Simulator(Conditions.load(conditions), Protocol(frames=frames), "benchmark", wearers)


def view_of(
    layout: str = "three-around", index: int = 0, quality: Quality | None = None, **changes: object
) -> View:
    """One camera of a shipped layout, alone with its light."""
    whole = Layout.load(layout)
    rig = assemble(whole.changed(cameras=(whole.cameras[index].changed(**changes),)))
    return View.of(rig, rig.cameras[0], quality)


GLASSES = mount_of(Layout.load("one-below"))
