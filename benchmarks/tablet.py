"""The tablet pipeline: eyes found, accuracy, and the speed of features and tracking.

    python benchmarks/tablet.py [--large [FRAMES]]

SIMEYE_SAMPLES names the real captures. `--large` runs leave-one-subject-out on simulated crops
instead, and needs none.
"""

import argparse
import os
import resource
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from measure import cpu_seconds, population, show
from skimage.feature import hog
from threadpoolctl import threadpool_limits

from simeye import Layout, Sensor
from simeye.arrays import Array
from simeye.dataset import calibration
from simeye.dataset.dataset import Dataset, Shows, groups_of
from simeye.estimators import estimator_class
from simeye.estimators.tablet.features import MultilevelHog
from simeye.estimators.tablet.front import Find, remembered
from simeye.estimators.tablet.tracker import Tracker
from simeye.evaluation.scoring import score
from simeye.eye_finding import cascades, eyes
from simeye.eye_finding.crops import eye_crops
from simeye.eye_finding.patches import each_frame, spacing_px
from simeye.sources.recording import open_dataset

SUBJECTS, VIDEO_FRAMES, FPS = 41, 300, 30
LIMIT_EVERY, LIMIT_SPACINGS_PX = 5, (16, 20, 24, 28, 32, 36, 40, 48)
LIMIT_WIDTHS = (16, 18, 20, 22, 24, 28)  # of a picture, in spacings of the eyes
TARGETS = {"tabletgaze": ("about 95", "about 56"), "screen": ("88", "42")}


def finding(data: Dataset, rice: list[Array]) -> tuple[Array, Array]:
    """The rows in which the published pipeline finds eyes, and its crops of them."""
    print("Both eyes found")
    published, crops, surer, apart = np.zeros(len(data), bool), [], 0, []
    for row, frame in each_frame(data.images["front"], np.arange(len(data))):
        plain, close = (remembered(finder.find_pair, frame) for finder in (cascades, eyes))
        published[row], surer = plain is not None, surer + (close is not None)
        if plain is not None:
            crops += list(eye_crops(frame, plain))
        if plain is not None and close is not None:
            apart.append(np.linalg.norm((plain - close)[:, :2], axis=1).max() / spacing_px(plain))
    show("webcam frames, plain cascades", f"{published.sum()} ({published.mean():.1%})")
    show("webcam frames, with the closer look", f"{surer} ({surer / len(data):.1%})", "95%")
    agreeing = f"{np.sum(np.array(apart) < 0.25)} of {len(apart)}"
    show("the two agree within a quarter of the eyes' spacing", agreeing)
    show("Rice frames", f"{sum(eyes.find_pair(f) is not None for f in rice)} of {len(rice)}", "5")
    return published, np.array(crops)


def finding_limit(data: Dataset, rice: list[Array]) -> None:
    """Each frame is shrunk until its eyes are so many pixels apart, and searched again."""
    rows = np.arange(0, len(data), LIMIT_EVERY)
    webcam = [frame for _, frame in each_frame(data.images["front"], rows)]
    known = [
        [(f, pair) for f in frames if (pair := remembered(eyes.find_pair, f)) is not None]
        for frames in (webcam, rice)
    ]

    def count(title: str, find: Find, apart_px: int, width_px: int = 0) -> None:
        counts = (sum(found_again(find, *k, apart_px, width_px) for k in some) for some in known)
        show(title, " / ".join(map(str, counts)))

    print(f"Found again when shrunk: of {len(known[0])} webcam / {len(known[1])} Rice frames")
    for apart_px in LIMIT_SPACINGS_PX:
        count(f"eyes {apart_px} px apart, screen", eyes.find_pair, apart_px)
        count(f"eyes {apart_px} px apart, tabletgaze", cascades.find_pair, apart_px)
    for spacings in LIMIT_WIDTHS:
        ample_px = max(LIMIT_SPACINGS_PX)
        title = f"eyes {ample_px} px apart in a picture {spacings} times as wide, screen"
        count(title, eyes.find_pair, ample_px, spacings * ample_px)


def found_again(find: Find, frame: Array, pair: Array, apart_px: int, width_px: int) -> bool:
    """Within a quarter of the eyes' spacing of where they were. Grey pads it to `width_px`."""
    scale = apart_px / spacing_px(pair)
    small = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    padding = ((0, 0), (0, max(width_px - small.shape[1], 0)))
    found = find(np.pad(small, padding, constant_values=128))
    expected = (pair[:, :2] + 0.5) * scale - 0.5
    return found is not None and bool(
        np.linalg.norm(found[:, :2] - expected, axis=1).max() < apart_px / 4
    )


def accuracy(data: Dataset, published: Array) -> None:
    print("Mean error in nominal px: over frames / over people")

    def measure(title: str, rows: Dataset, name: str, split: str, target: str = "") -> None:
        result = score(rows, name, split)
        assert result.frames is not None
        means = f"{result.frames.errors.mean():.1f} / {result.error.mean:.1f}"
        show(f"{name}, by {split}, {result.evidence.test_frames} frames{title}", means, target)

    same = data.select(published)
    for name, targets in TARGETS.items():
        for split, target in zip(("subject", "session"), targets, strict=True):
            measure("", same, name, split, target)
    for split in ("subject", "session"):
        measure(" (all that it finds)", data, "screen", split)
    same = same.select(estimator_class("screen").prepare(same).usable)
    for count in (1, 5, 9):
        seen = np.zeros(len(same), bool)
        for rows in groups_of(same.subject):
            person = same.select(rows)
            seen[rows] = ~calibration.for_testing(person, calibration.looks(person, count)).usable
        measure("", same, f"screen-{count}", "subject")
        measure(" (the same)", replace(same, train_only=seen), "screen", "subject")


def feature_speed(crops: Array) -> None:
    print(f"Features of {len(crops)} crops of 30x100")
    feature = MultilevelHog()
    feature.transform(crops[:1])
    ours = cpu_seconds(lambda: feature.transform(crops), repeats=9)
    theirs = cpu_seconds(lambda: [hog(crop) for crop in crops])
    show("multilevel HoG (microseconds a crop)", f"{1e6 * ours / len(crops):.1f}")
    show("against one level of scikit-image's hog", f"{theirs / ours:.0f} times as fast", "25")


def video(still: Array) -> Iterator[Array]:
    """A real 1280x720 frame that sways, tilts and nears like a hand-held tablet, with noise."""
    rng, (height, width) = np.random.default_rng(0), still.shape
    for phase in np.arange(VIDEO_FRAMES) / FPS:
        tilt, zoom = 8 * np.sin(1.3 * phase), 1 + 0.15 * np.sin(0.7 * phase)
        mapping = cv2.getRotationMatrix2D((width / 2, height / 2), tilt, zoom)
        mapping[:, 2] += 120 * np.sin(2 * phase), 50 * np.sin(3 * phase)
        moved = cv2.warpAffine(still, mapping, (width, height), borderMode=cv2.BORDER_REFLECT)
        yield cv2.add(moved, rng.integers(0, 6, still.shape, np.uint8))


def tracking_speed(data: Dataset, still: Array) -> None:
    print(f"Tracking {VIDEO_FRAMES} frames of 1280x720 on one core, without decoding")
    frames = list(video(still))
    whole_s = cpu_seconds(lambda: [cascades.find_pair(f) for f in frames[::30]], 1) * 30
    show("cascades on every whole frame (frames a second)", f"{len(frames) / whole_s:.1f}")
    for name in TARGETS:
        kind = estimator_class(name)
        prepared = kind.prepare(data)
        prepared = prepared.select(prepared.usable)
        tracker, start = Tracker(kind().fit(prepared, prepared.subject)), time.process_time()
        answered = sum(not tracker(frame, n / FPS).reason for n, frame in enumerate(frames))
        spent = time.process_time() - start
        show(f"{name}, gaze in {answered} (frames a second)", f"{len(frames) / spent:.0f}", "60")
        show("  against the whole-frame cascades", f"{whole_s / spent:.0f} times as fast", "5")


def large(frames: int) -> None:
    """Each frame is two crops, from a telephoto camera 400 mm in front of each eye."""
    print(f"Leave one subject out with screen: {SUBJECTS} simulated subjects, one thread")
    sensor = Sensor.shipped("og0tb").table()
    telephoto = {
        "name": "telephoto",
        "diagonal_fov_deg": 8,
        "focal_length_mm": 8.9,
        "focus_mm": 390,
    }
    sensor["lens"] = [sensor["lens"][0] | telephoto | {"corner_illumination": 1}]
    camera = {
        "name": "eye",
        "position_mm": (31.5, 0, 400),
        "fov_deg": 5,
        "resolution_px": (50, 20),
        "band": "visible",
        "sensor": sensor,
        "mirror": True,
    }
    layout = Layout.parse({"camera": [camera]}, "benchmark")
    start, began = time.process_time(), time.perf_counter()
    data = population(SUBJECTS, -(-frames // SUBJECTS), "lab").dataset(layout)
    result = score(replace(data, shows=Shows.EYE_CROPS), "screen", "subject")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    minutes = f"{(time.process_time() - start) / 60:.1f} / {(time.perf_counter() - began) / 60:.1f}"
    show(f"{len(data):,} pairs of crops, with rendering (CPU / wall minutes)", minutes, "10")
    show("peak memory (GB)", f"{peak * (1 if sys.platform == 'darwin' else 1024) / 1e9:.2f}", "4")
    show("mean error / chance (degrees)", f"{result.error.mean:.2f} / {result.chance.mean:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", nargs="?", type=int, const=100_000, metavar="FRAMES")
    frames = parser.parse_args().large
    cv2.setNumThreads(1)
    threadpool_limits(1)
    if frames:
        large(frames)
    elif samples := os.environ.get("SIMEYE_SAMPLES"):
        data = open_dataset(Path(samples, "webcam-16-targets"))
        files = sorted(Path(samples, "tabletgaze", "frames").glob("*.jpg"))
        rice = [cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) for file in files]
        published, crops = finding(data, rice)
        finding_limit(data, rice)
        accuracy(data, published)
        feature_speed(crops)
        tracking_speed(data, rice[0])
    else:
        show("skipped: SIMEYE_SAMPLES is not set", "")


if __name__ == "__main__":
    main()
