"""Captures of simulated prototypes, sound or with one planted fault."""

import cv2
import numpy as np

from simeye import Conditions, Layout
from simeye.design import geometry
from simeye.design.conditions import Protocol
from simeye.eye.states import Schedule
from simeye.sources.simulator import Simulator

DESIGN = Layout.load("three-around").with_cameras(fov_deg=55)
FPS, SIDE_PX = 50, 96
# What is done to the camera `below`, and the kind of fault that should be named.
FAULTS = {
    "2 mm sideways": "moved", "2 mm forward": "moved", "5 degrees of aim": "turned",
    "5 degrees of roll": "turned", "swapped": "swapped", "flipped": "flipped", "100 ms late": "lag",
    "blurred": "blurred", "dark": "dark", "saturated": "saturated",
}  # fmt: skip


def as_built(fault):
    camera, pupil = DESIGN.cameras[0], geometry.nominal_pupil(1)
    place = np.array(camera.position_mm)
    if fault.startswith("2 mm"):
        shift = np.array([2, 0, 0] if fault.endswith("sideways") else [0, 0, 2])
        camera = camera.changed(position_mm=tuple(place + shift), look_at_mm=tuple(pupil + shift))
    elif fault == "5 degrees of aim":
        camera = camera.changed(
            look_at_mm=tuple(place + geometry.rotations(np.radians([5.0, 0, 0])) @ (pupil - place))
        )
    elif fault == "5 degrees of roll":
        camera = camera.changed(roll_deg=5)
    return DESIGN.changed(cameras=(camera, *DESIGN.cameras[1:])).with_cameras(resolution_px=SIDE_PX)


def write_prototype(folder, wearer, fault="", frames=720):
    """Six wearings of a marker sweep under `mobile`, on a wearer whom no prediction uses."""
    time_s = np.arange(frames) / FPS
    gaze = np.column_stack([30 * np.sin(2.3 * time_s), 22 * np.sin(5.9 * time_s)])
    session = np.arange(frames) * 6 // frames
    schedule = Schedule(
        860 * geometry.direction(gaze), session, np.zeros(frames, bool), time_s + 60 * session
    )
    data = Simulator(
        Conditions.load("mobile"), Protocol(), f"prototype-{wearer}", 1, 0, schedule=schedule
    ).dataset(as_built(fault))
    views = {name: images.read(np.arange(frames)) for name, images in data.images.items()}
    below = views["below"]
    if fault == "swapped":
        views["below"], views["temporal"] = views["temporal"], below
    views["below"] = {
        "flipped": lambda: below[:, :, ::-1],
        "100 ms late": lambda: below[np.maximum(np.arange(frames) - FPS // 10, 0)],
        "blurred": lambda: np.array([cv2.GaussianBlur(frame, (0, 0), 3) for frame in below]),
        "dark": lambda: below / 6,
        "saturated": lambda: np.minimum(below * 8, 1),
    }.get(fault, lambda: views["below"])()
    folder.mkdir(parents=True)
    lines = [
        "session,time_s,left_out,yaw_deg,pitch_deg," + ",".join(f"camera.{name}" for name in views)
    ]
    for row in range(frames):
        for name, images in views.items():
            cv2.imwrite(
                str(folder / f"{name}{row}.pgm"), np.rint(images[row] * 65535).astype(np.uint16)
            )
        cells = [
            session[row],
            schedule.time_s[row],
            data.left_out[row],
            *gaze[row],
            *(f"{name}{row}.pgm" for name in views),
        ]
        lines.append(",".join(map(str, cells)))
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder
