"""Draws the pictures of gallery.md. Run it with `make gallery`."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from simeye import Conditions, Layout, Sensor
from simeye.arrays import Array
from simeye.dashboard.pictures import displayed, encoded, strip
from simeye.design import geometry
from simeye.design.rig import assemble
from simeye.eye.states import posed
from simeye.eye.wearers import NOMINAL, Wearer, draw_wearer
from simeye.mounts import mount_of
from simeye.render.camera import SimulatedCamera
from simeye.render.portrait import portrait
from simeye.render.view import View

IMAGES = Path(__file__).parent / "images"
SIDE_PX, DISTANCE_MM = 250, 62.0
STUDIO = Sensor.load("ov6211")
STUDIO = STUDIO.changed(lenses=(STUDIO.lenses[0].changed(focus_mm=DISTANCE_MM, blur_px=0.4),))
DAYLIGHT = Conditions.load("ideal").changed(ambient_lux=3000, sun_share=0.45)


def pictures(
    wearer: Wearer, band: str, viewpoint: tuple[float, float], gaze: tuple[float, float]
) -> list[Array]:
    """At full size, and at 5x5."""
    target = np.array([31.0, 1.5, 10.0])
    place = target + DISTANCE_MM * geometry.direction(viewpoint)
    light = {"position_mm": tuple(place + np.array([7.0, -3.0, 0.0])), "current_ma": 120}
    states = posed(wearer, gaze, ambient_lux=3000, sun_share=0.45, ambient_from=(0.25, 0.3, 0.45))
    found = []
    for side in (SIDE_PX, 5):
        spec = {
            "name": "eye",
            "position_mm": tuple(place),
            "look_at_mm": tuple(target),
            "fov_deg": 36,
        }
        spec |= {"resolution_px": side, "band": band, "sensor": STUDIO}
        rig = assemble(Layout.parse({"camera": [spec], "light": [light]}, "gallery"))
        camera = SimulatedCamera(replace(View.of(rig, rig.cameras[0]), frame=None), DAYLIGHT)
        found.append(
            np.moveaxis(camera.sensor.collect(camera.renderer.render(states))[0][0], 0, -1)
        )
    return found


def save(name: str, tiles: list[list[Array]], columns: int) -> None:
    for size, suffix, side in ((0, ".jpg", SIDE_PX), (1, "-5x5.png", 60)):
        shown = displayed(np.array([tile[size] for tile in tiles]))
        rows = [strip(shown[at : at + columns], side) for at in range(0, len(shown), columns)]
        sheet = np.vstack(
            [np.pad(row, [(0, 2), (0, 0), (0, 0)], constant_values=255) for row in rows]
        )
        quality = [cv2.IMWRITE_JPEG_QUALITY, 88] if suffix == ".jpg" else []
        cv2.imwrite(str(IMAGES / f"{name}{suffix}"), sheet[:-2, :, ::-1], quality)


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    gazes = np.random.default_rng(0).uniform([-16, -10], [12, 10], (12, 2))
    wearers = [draw_wearer(0, "reporting", index) for index in range(12)]
    angles = [
        (azimuth, -elevation) for elevation in range(0, 61, 15) for azimuth in range(0, 61, 15)
    ]
    for band in ("colour", "infrared"):
        save(
            f"wearers-{band}",
            [pictures(w, band, (0, 0), tuple(g)) for w, g in zip(wearers, gazes, strict=True)],
            4,
        )
        save(f"angles-{band}", [pictures(wearers[2], band, angle, (0, 0)) for angle in angles], 5)
    layout = Layout.load("three-around")
    stage = mount_of(layout).staging()
    glasses = portrait(
        assemble(layout), stage.solids, NOMINAL, stage.head_from_mount, stage.viewpoints
    )
    (IMAGES / "glasses.jpg").write_bytes(encoded(glasses, ".jpg"))


if __name__ == "__main__":
    main()
