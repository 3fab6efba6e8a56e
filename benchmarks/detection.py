"""Whether Pupil Labs' own detector finds the rendered pupil where the ground truth has it.

The detector is LGPL and brings its own OpenCV, so it runs in another environment:
SIMEYE_PEERS names a Python with `pupil-detectors` installed.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from measure import GLASSES, population, show, view_of

from simeye.arrays import Array
from simeye.render.camera import SimulatedCamera
from simeye.render.truth import annotate
from simeye.render.view import View

DETECT = """
import sys, numpy as np, pupil_detectors
found = [pupil_detectors.Detector2D().detect(image) for image in np.load(sys.argv[1])]
np.save(sys.argv[1], [[*one["ellipse"]["center"], one["confidence"]] for one in found])
"""
PUPIL_CAMERA = {"sensor": "pupil-eye", "resolution_px": 192, "fov_deg": 68}


def misses(view: View, python: str) -> tuple[Array, Array, Array]:
    """Per frame: the distance in pixels, the detector's confidence, and whether the pupil is uncovered."""
    people = population(16, 1920)
    camera, images, truths = SimulatedCamera(view, people.conditions), [], []
    for wearer in range(people.wearers):
        states = people.wearing(wearer, GLASSES)[1][::64]
        radiance = camera.renderer.render(states, with_parts=True)
        images.append(np.rint(255 * camera.develop(radiance, states, 0, 0)).astype(np.uint8))
        truths.append(annotate(view, states, radiance))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "frames.npy")
        np.save(file, np.concatenate(images))
        subprocess.run([python, "-c", DETECT, file], check=True)
        found = np.load(file)
    ellipses, seen = (
        np.concatenate([t[key] for t in truths]) for key in ("pupil_ellipse", "pupil_seen_share")
    )
    return np.linalg.norm(found[:, :2] - ellipses[:, :2], axis=1), found[:, 2], seen == 1


def main() -> None:
    print("pupil-detectors on infrared renders at 192x192, 16 wearers under `mobile`")
    python = os.environ.get("SIMEYE_PEERS")
    if not python:
        show("skipped: SIMEYE_PEERS is not set", "")
        return
    frontal = view_of(position_mm=(31.5, 0, 35), **PUPIL_CAMERA)
    distance, _, uncovered = misses(frontal, python)
    show(
        f"frontal, within 1 px ({uncovered.sum()} uncovered pupils)",
        f"{np.mean(distance[uncovered] < 1):.1%}",
        "90%",
    )
    pooled = []
    for index, name in enumerate(("below", "nasal", "temporal")):
        distance, confidence, _ = misses(view_of(index=index, **PUPIL_CAMERA), python)
        confident = (confidence >= 0.6) & np.isfinite(distance)
        pooled += distance[confident].tolist()
        show(
            f"{name}: median miss of the {confident.mean():.0%} that are confident (px)",
            f"{np.median(distance[confident]):.2f}",
            "0.5",
        )
    show("all three: median miss of the confident (px)", f"{np.median(pooled):.2f}", "0.5")


if __name__ == "__main__":
    main()
