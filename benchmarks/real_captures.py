"""Predicted against measured error on the real captures, over resolutions, crops and cameras."""

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
from measure import GLASSES, show
from scipy.stats import spearmanr

from simeye import Layout
from simeye.api.options import Options
from simeye.dataset import splits
from simeye.dataset.dataset import Dataset
from simeye.dataset.images import ArrayImages
from simeye.design import geometry
from simeye.estimators import SCREENING
from simeye.estimators.tablet.views import EYE_BELOW_BOX
from simeye.evaluation.scoring import score
from simeye.eye_finding import eyes
from simeye.eye_finding.patches import each_frame, levelled, offset_px
from simeye.hardware.validation.replica import Replica, likely_conditions, thinned, typical_person
from simeye.mounts.tablet.eye_crops import CROP_MM, MAX_CROP_PX
from simeye.sources.recording import Recording

SIDES_PX, CROPS = (1, 2, 3, 5, 10, 20), (1.0, 0.6)
FRAMES, WEARERS, HELD_SIDE_PX = 720, 6, 192
EYES = ("image left", "image right")


def variants(layout: Layout, finest_px: int) -> Iterator[tuple[float, int, Layout]]:
    for share in CROPS:
        edge = (1 - share) / 2
        for side in (side for side in SIDES_PX if side <= share * finest_px):
            crop = (edge, edge, 1 - edge, 1 - edge)
            yield share, side, layout.with_cameras(resolution_px=side, crop=crop)


def subset_errors(data: Dataset, split: str) -> dict[str, float]:
    """Every subset is read from the one recording, as it is on the real device."""
    data, errors = data.loaded(), {}
    for count in range(1, len(data.images) + 1):
        for names in combinations(data.images, count):
            some = replace(data, images={name: data.images[name] for name in names}, stacks=())
            errors[" + ".join(names)] = score(some, SCREENING, split).error.mean
    return errors


def compare(
    layout: Layout, real: Recording, simulate: Callable[[Layout], Dataset], split: str, ratios: bool
) -> None:
    pairs = []
    for share, side, variant in variants(layout, min(map(min, real.native_px.values()))):
        measured = subset_errors(real.dataset(variant), split)
        for cameras, predicted in subset_errors(simulate(variant), split).items():
            pairs.append((side, measured[cameras], predicted))
            show(
                f"{cameras}, crop {share:g}, {side}x{side}: measured, predicted",
                f"{measured[cameras]:.2f}, {predicted:.2f}",
            )
    sides, measured_all, predicted_all = np.array(pairs).T
    for name, rows in (("all", sides > 0), ("3x3 and finer", sides >= 3)):
        order = spearmanr(measured_all[rows], predicted_all[rows]).statistic
        show(f"{name} ({rows.sum()} points): Spearman", f"{order:.2f}", "0.85")
        if ratios:
            ratio = predicted_all[rows] / measured_all[rows]
            low, middle, high = np.quantile(ratio, [0, 0.5, 1])
            within = [int((np.abs(np.log(ratio)) <= np.log(f)).sum()) for f in (1.5, 1.25)]
            show("  predicted over measured", f"{middle:.2f} ({low:.2f} to {high:.2f})")
            show("  points within 1.5 and 1.25 times", "{} and {}".format(*within), "all")
    order = spearmanr(measured_all, -sides).statistic
    show("baseline, more pixels are better: Spearman", f"{order:.2f}")


def held(path: Path, layout: Layout) -> tuple[Recording, str]:
    whole = Recording.open(path).named_as(layout)
    some = replace(whole, data=thinned(whole.data.select(whole.data.usable), FRAMES))
    return some.held_in_memory(HELD_SIDE_PX), splits.default_split(whole.data)


def glasses(path: Path, layout: Layout) -> None:
    real, split = held(path, layout)
    conditions = likely_conditions(path, real.data, GLASSES)
    print(f"{path.name}: {layout.name} under {conditions.name}, split by {split}")
    replica = Replica.of(
        typical_person(real.data),
        layout,
        Options.of(conditions=conditions, subjects=WEARERS).simulator(),
    )
    compare(layout, real, replica.dataset, split, ratios=True)


def eye_pictures(data: Dataset) -> Dataset:
    """Each eye, levelled and as large as the simulator draws it, in the frames that show both."""
    (images,) = data.images.values()
    size = (MAX_CROP_PX, round(MAX_CROP_PX * CROP_MM[1] / CROP_MM[0]))
    width = CROP_MM[0] / (2 * geometry.NOMINAL_HALF_IPD_MM)
    crops, found = np.zeros((2, len(data), *size[::-1]), np.uint8), np.zeros(len(data), bool)
    for row, frame in each_frame(images, np.arange(len(data))):
        if (pair := eyes.find_pair(frame)) is not None:
            found[row] = True
            centres = pair[:, :2] + offset_px(pair, 0, EYE_BELOW_BOX)
            for crop, centre in zip(crops[:, row], centres, strict=True):
                crop[:] = levelled(frame, pair, centre, width, size)
    return replace(data, images=dict(zip(EYES, map(ArrayImages, crops), strict=True))).select(found)


def tablet(path: Path, layout: Layout) -> None:
    """The simulator does not find eyes, so both sides are reduced from pictures of each eye."""
    assert layout.tablet is not None
    real = eye_pictures(Recording.open(path).data)
    print(f"{path.name}: {layout.name} under mobile, split by session, {len(real)} frames")
    person = typical_person(real)
    # The real screen is not known, so its grid is taken to span 90% of this one.
    shares = 0.05 + 0.9 * (person.labels - real.labels.min(axis=0)) / np.ptp(real.labels, axis=0)
    person = replace(person, labels=shares * layout.tablet.screen_mm / 10, unit="cm")
    drawn = (
        Replica.of(person, layout, Options.of(conditions="mobile", subjects=WEARERS).simulator())
        .dataset(layout)
        .loaded()
    )
    drawn = replace(drawn, images=dict(zip(EYES, drawn.images.values(), strict=True)), extras={})
    measured, simulated = (
        Recording(path, data, {name: data.images[name].size_px for name in EYES})
        for data in (real, drawn)
    )
    compare(measured.whole_layout(), measured, simulated.dataset, "session", ratios=False)


def main() -> None:
    if not os.environ.get("SIMEYE_SAMPLES"):
        sys.exit("Set SIMEYE_SAMPLES to the folder of real captures.")
    samples = Path(os.environ["SIMEYE_SAMPLES"])
    parts = {
        "neon": lambda: glasses(samples / "pupil-neon", Layout.load("pupil-neon")),
        "core": lambda: glasses(samples / "pupil-core-9-targets", Layout.load("pupil-core")),
        "webcam": lambda: tablet(samples / "webcam-16-targets", Layout.load("galaxy-tab-s")),
    }
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
