"""What a short calibration costs, what pixels give, and what a population model takes to make.

Name parts to run only those, as in `python benchmarks/calibration.py points neon`.
"""

import os
import resource
import subprocess
import sys
import tempfile

from measure import show

from simeye import Layout, evaluate

ONE, THREE = Layout.load("one-below"), Layout.load("three-around")
PAIR = ONE.with_cameras(
    position_mm=(48.52, -19.28, 26.06), look_at_mm=(36.5, 0.86, 10), fov_deg=38.45,
    resolution_px=7, mirror=True,
).changed(name="pair")  # fmt: skip
LAYOUTS = {"one-below": ONE, "pair": PAIR, "three-around": THREE}
SIDES_PX = (5, 10, 20, 40, 96)


def points() -> None:
    print("Mean error in degrees")
    for name, layout in LAYOUTS.items():
        scratch = evaluate(layout, calibration="from-scratch").error.mean
        show(f"{name}, from-scratch", f"{scratch:.2f}")
        for by in ("none", "1-point", "5-point", "9-point", "25-point", "all-frames"):
            error = evaluate(layout, calibration=by).error.mean
            show(f"{name}, {by}", f"{error:.2f} ({error / scratch:.2f} times)")
        perfect = evaluate(layout, protocol={"tolerance_mm": 0, "tolerance_deg": 0}).error.mean
        show(f"{name}, 9-point, perfect units", f"{perfect:.2f} ({perfect / scratch:.2f} times)")


def pixels() -> None:
    print(f"Mean error in degrees, at {SIDES_PX} pixels a side")
    for name, layout in LAYOUTS.items():
        for by in ("9-point", "from-scratch"):
            errors = [evaluate(layout, calibration=by, resolution=n).error.mean for n in SIDES_PX]
            show(f"{name}, {by}", " ".join(f"{error:.2f}" for error in errors))


def neon() -> None:
    print("pupil-neon at 96x96: median and mean error in degrees")
    for by, published in (("none", "1.8"), ("1-point", "1.3"), ("9-point", "")):
        error = evaluate("pupil-neon", calibration=by, resolution=96).error
        show(by, f"{error.median:.2f}, {error.mean:.2f}", published)


def cost() -> None:
    print("simeye evaluate three-around")
    words, spent = [sys.executable, "-m", "simeye", "evaluate", "three-around"], 0.0
    with tempfile.TemporaryDirectory() as cache:
        for label, target in (("with nothing cached", "30"), ("with its model cached", "5")):
            environment = os.environ | {"SIMEYE_CACHE": cache}
            subprocess.run(words, check=True, capture_output=True, env=environment)
            used = resource.getrusage(resource.RUSAGE_CHILDREN)
            seconds, spent = used.ru_utime + used.ru_stime - spent, used.ru_utime + used.ru_stime
            show(f"CPU-seconds {label}", f"{seconds:.1f}", target)
    show("largest process (GB)", f"{used.ru_maxrss / 1e6:.2f}", "1.5")


if __name__ == "__main__":
    for part in (cost, points, pixels, neon):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
