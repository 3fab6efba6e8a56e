"""The default sampler against random search, and a searched layout against the paper's placement.

python benchmarks/search.py [samplers | paper] [FOLDER]; a folder keeps the trials, to resume from.
"""

import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from measure import show

from simeye import Layout, Study
from simeye.design.rig import assemble, widest_fov_deg
from simeye.evaluation import buildability
from simeye.evaluation.cluster import Workers
from simeye.evaluation.intervals import Difference
from simeye.results.folder import layout_of
from simeye.results.records import Trial
from simeye.results.store import open_store
from simeye.search import front
from simeye.search.driver import Driver
from simeye.search.proposers import Sampled
from simeye.search.stages import Stages
from simeye.sources.simulator import CHOOSING, REPORTING, SCREENING

SEEDS, FRONT_SIZE, CONTENDERS = (0, 1, 2), 14, 6
RUNS = (("auto", 100), ("auto", 200), ("random", 400))
FROM_SCRATCH = {"calibration": "from-scratch"}  # as the paper trains, and quick enough for hundreds
# Screening and the fresh measurement are both short, and the same for both samplers.
SHORT = {"estimator": "kernel-ridge", "protocol": {"wearers": 2, "frames": 600} | FROM_SCRATCH}
WORST_DEG, MOST_CAMERAS, MOST_PIXELS = 10.0, 4, 2000  # the hypervolume's far corner
FIELDS_DEG = (25, 32, 40, 48, 56, 64)


def hypervolume(points: list[tuple[int, int, float]]) -> float:
    """Of (cameras, pixels, error): the mean of ln(WORST_DEG / best error) over all budgets.

    Budgets are even in cameras and in the logarithm of pixels, so 0.1 more is 10% less error.
    """
    cameras, pixels, errors = np.transpose(points)
    edges = np.unique([1, *pixels, MOST_PIXELS])
    affordable = (cameras <= np.arange(1, MOST_CAMERAS + 1)[:, None, None]) & (
        pixels <= edges[:-1, None]
    )
    gains = (affordable * np.log(WORST_DEG / errors).clip(0)).max(axis=-1)
    return float(gains.mean(axis=0) @ np.diff(np.log(edges)) / np.log(MOST_PIXELS))


def screened(study: Study, folder: Path) -> list[Trial]:
    with open_store(folder) as store:
        driver = Driver(Stages.of(study), store, Workers(), lambda progress: None)
        return driver.screen(Sampled(study, None))


def samplers(folder: Path) -> None:
    print("Hypervolume of the front on 16 fresh wearers (screened on 2; 600 frames, kernel ridge)")
    fresh = cache(lambda study, layout: Stages.of(study).score(REPORTING, layout).error.mean)
    for sampler, count in RUNS:
        volumes = []
        for seed in SEEDS:
            study = Study.parse(SHORT | {"seed": seed}, "benchmark")
            searched = study.changed(search={"sampler": sampler, "trials": count})
            trials = screened(searched, folder / f"{sampler}-{seed}")
            errors = {trial.number: trial.screened.mean for trial in trials if trial.screened}
            best = front.pareto(trials, errors, study.search.objectives, FRONT_SIZE)
            volumes.append(
                hypervolume(
                    [
                        (t.cost.cameras, t.cost.pixels, fresh(study, layout_of(t, folder)))
                        for t in best
                    ]
                )
            )
        each = " ".join(f"{volume:.3f}" for volume in volumes)
        show(f"{sampler}, {count} trials (by seed: {each})", f"{np.mean(volumes):.3f}")


def tuned(layout: Layout, stages: Stages) -> Layout:
    """The best common field of view, then each camera's own, with whichever lens gives it."""
    fields = (*FIELDS_DEG, widest_fov_deg(layout.cameras[0].sensor) - 0.05)

    def with_fields(fovs: tuple[float, ...]) -> Layout:
        cameras = [
            camera.model_copy(update={"lens": None, "fov_deg": fov})
            for camera, fov in zip(layout.cameras, fovs, strict=True)
        ]
        return layout.changed(cameras=cameras)

    error = cache(lambda fovs: stages.score(SCREENING, with_fields(fovs)).error.mean)
    best = min(((fov,) * len(layout.cameras) for fov in fields), key=error)
    for index in range(len(best)):
        best = min(((*best[:index], fov, *best[index + 1 :]) for fov in fields), key=error)
    common = min(((fov,) * len(best) for fov in fields), key=error)
    return min(map(with_fields, {best, common}), key=lambda x: stages.score(CHOOSING, x).error.mean)


def paper(folder: Path) -> None:
    print("Three mirrored pairs at 5x5 under mobile, on 16 fresh wearers, 200 trials on 4 others")
    published = Layout.load("invisibleeye-mobile").with_cameras(resolution_px=5)
    space = {
        "cameras": 6, "mirror": True, "resolution_px": 5, "aim_mm": 8,
        "current_ma": [10, 150], "exposure_ms": [0.05, 2],
        "sensors": published.cameras[0].sensor, "gaze_origin_mm": published.gaze_origin_mm,
    }  # fmt: skip
    study = Study.parse(
        {"space": space, "seed": 1, "search": {"screening": "network"}, "protocol": FROM_SCRATCH},
        "benchmark",
    )
    stages = Stages.of(study)
    baseline = tuned(published, stages)
    theirs = stages.score(REPORTING, baseline)
    fields = ", ".join(f"{camera.fov_deg:.0f}" for camera in baseline.cameras)
    show(f"the paper's placement, at {fields} deg", str(theirs.error))
    for problem in buildability.problems(assemble(baseline)):
        print(f"    ({problem.message})")
    contenders = front.contenders(screened(study, folder / "paper"), (), CONTENDERS)
    layouts = [layout_of(trial, folder) for trial in contenders]
    chosen = min(layouts, key=lambda layout: stages.score(CHOOSING, layout).error.mean)
    (folder / "searched.toml").write_text(chosen.toml())
    ours = stages.score(REPORTING, chosen)
    gap = Difference.paired(
        ours.frames.errors, ours.frames.units, theirs.frames.errors, theirs.frames.units, "deg"
    )
    show("searched cameras, light current and exposure", str(ours.error))
    show(f"  paired: {gap}", f"{-gap.mean / theirs.error.mean:.0%} less", "25% less; aim 50%")


def main(part: str = "", keep: str = "") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for benchmark in (samplers, paper):
            if part in ("", benchmark.__name__):
                benchmark(Path(keep or scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
