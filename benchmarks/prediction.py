"""CPU time of one prediction from a 192x192 frame, and the pupil detector's accuracy.

SIMEYE_SAMPLES names the folder of real captures. SIMEYE_PEERS names a Python that has
pupil-detectors, which is left out without it.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from measure import GLASSES
from threadpoolctl import threadpool_limits

from simeye import Conditions, Layout
from simeye.api.train import train
from simeye.arrays import Array
from simeye.dataset.images import ArrayImages
from simeye.design.conditions import Protocol
from simeye.estimators.dark_pupil import detect, pupil_centres
from simeye.estimators.networks import InvisibleEye
from simeye.render.truth import annotate
from simeye.sources.media import video_frames
from simeye.sources.simulator import Simulator

PEER = """
import sys, time, cv2, numpy, pupil_detectors
cv2.setNumThreads(1)
detector = pupil_detectors.Detector2D()
for frame in numpy.load(sys.argv[1]):
    start = time.thread_time()
    detector.detect(frame)
    print(time.thread_time() - start)
"""


def seconds(work: Callable[[Array], object], frames: Array) -> Array:
    marks = [time.thread_time()]
    for frame in frames:
        work(frame)
        marks.append(time.thread_time())
    return np.diff(marks)


def model_times(capture: Path, name: str, frames: Array, folder: Path) -> dict[str, Array]:
    files = {"out": folder / name, "onnx": folder / f"{name}.onnx"}
    model = train(capture=capture, estimator=name, split="session", workers=1, **files).model
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(files["onnx"], options)
    exported = session.run(None, {"camera.eye": frames})[0]
    batch = model.run(model.unlabelled({"eye": ArrayImages(frames)}, len(frames)))[0]
    print(f"{name}: ONNX differs by at most {np.abs(exported - batch).max():.0e} deg")
    return {
        name: seconds(lambda frame: model.moment([frame]), frames),
        f"{name}, ONNX": seconds(lambda f: session.run(None, {"camera.eye": f[None]}), frames),
    }


def speed(capture: Path, frames: Array, folder: Path) -> None:
    InvisibleEye.epochs = 1  # a prediction takes as long after any amount of training
    times = {"simeye's pupil detector": seconds(detect, frames)}
    for name in ("network", "kernel-ridge", "knn", "invisibleeye"):
        times |= model_times(capture, name, frames, folder)
    peer = np.full(1, np.nan)
    if python := os.environ.get("SIMEYE_PEERS"):
        np.save(folder / "frames.npy", frames)
        printed = subprocess.check_output([python, "-c", PEER, folder / "frames.npy"], text=True)
        peer = times["pupil-detectors"] = np.array(printed.split(), float)
    print(f"\n{'':24}{'median us':>10}{'mean us':>10}{'times faster: median':>22}{'mean':>6}")
    for name, own in times.items():
        median, mean = np.median(own), own.mean()
        ratios = f"{np.median(peer) / median:22.1f}{peer.mean() / mean:6.1f}"
        print(f"{name:24}{1e6 * median:10.0f}{1e6 * mean:10.0f}{ratios}")


def agreement(title: str, frames: Array, reference: Array) -> None:
    ours = pupil_centres(ArrayImages(frames), len(frames))
    known, found = np.isfinite(reference[:, 0]), np.isfinite(ours[:, 0])
    apart = np.hypot(*(ours - reference)[known & found].T)
    print(
        f"{title}: found {found[known].mean():.1%} of {known.sum()}, median {np.median(apart):.2f} "
        f"px, {(apart > 3).mean():.1%} over 3 px; found in {found[~known].sum()} of the "
        f"{(~known).sum()} others"
    )


def simulated(conditions: str) -> tuple[Array, Array]:
    """The truth is given where over 70% of the pupil is in sight."""
    simulator = Simulator(Conditions.shipped(conditions), Protocol(), "reporting", 16, seed=1)
    camera = simulator.cameras(Layout.load("one-below").with_cameras(resolution_px=96))["below"]
    frames, centres = [], []
    for wearer in range(simulator.wearers):
        states = simulator.wearing(wearer, GLASSES)[1][::70]
        radiance = camera.renderer.render(states, with_parts=True)
        truth = annotate(camera.view, states, radiance)
        seen = truth["pupil_seen_share"][:, None] > 0.7
        frames.append(camera.develop(radiance, states, 1, 0))
        centres.append(np.where(seen, truth["pupil_centre_px"], np.nan))
    return np.concatenate(frames), np.concatenate(centres)


def main() -> None:
    if "SIMEYE_SAMPLES" not in os.environ:
        sys.exit("Set SIMEYE_SAMPLES to the folder of real captures.")
    capture = Path(os.environ["SIMEYE_SAMPLES"]) / "pupil-core-9-targets"
    cv2.setNumThreads(1)
    frames = np.array([f.to_ndarray(format="gray") for _, f in video_frames(capture / "take2.avi")])
    theirs = np.loadtxt(capture / "take2-pupil.csv", delimiter=",", skiprows=1)[: len(frames), 3:5]
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        speed(capture, frames[1000:2000], Path(folder))
        print()
        turned = np.where(theirs[:, :1] > 0, 191 - theirs, np.nan)
        agreement("Against Pupil's own, 192x192", frames[: len(turned)], turned)
        for conditions in ("lab", "mobile"):
            agreement(f"Against simulated truth, {conditions}, 96x96", *simulated(conditions))


if __name__ == "__main__":
    main()
