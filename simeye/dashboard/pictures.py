"""What cameras see, as pictures for people to look at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from simeye.arrays import Array
from simeye.design.layout import Layout
from simeye.design.rig import Rig
from simeye.eye.states import States, posed
from simeye.eye.wearers import Wearer, nominal_wearer
from simeye.mounts import mount_of
from simeye.mounts.base import Mount
from simeye.render.camera import Setting, SimulatedCamera
from simeye.render.sensor import SensorModel
from simeye.render.view import Quality, View
from simeye.sources.recording import Recording

SHARP_SIDE_PX = 192
GAZES_DEG = ((-20, 0), (0, 0), (20, 0), (0, 15), (0, -15))
DISPLAY_GAMMA = 2.2


@dataclass(frozen=True, eq=False)
class CameraViews:
    """Several moments through one camera, as 8-bit pictures."""

    name: str
    part: str  # the camera that they come from
    sharp: Array  # the same view with plenty of pixels
    true: Array  # what the estimator gets


def eight_bits(shares: Array) -> Array:
    return np.rint(255 * np.nan_to_num(shares).clip(0, 1)).astype(np.uint8)


def stretched(frames: Array) -> Array:
    """Grey frames over the whole eight bits, so that dim and bright ones can be compared."""
    low, high = np.nanquantile(frames, [0.002, 0.99])
    return eight_bits((frames[..., None] - low) / max(high - low, 1e-6))


def displayed(linear: Array) -> Array:
    """Eight bits with a screen's gamma; a dim set of frames is brightened as a whole."""
    white = min(float(np.quantile(linear, 0.99)) * 1.15, 1.0) or 1.0
    return eight_bits(np.clip(linear / white, 0, 1) ** (1 / DISPLAY_GAMMA))


def posed_with(
    mount: Mount,
    setting: Setting,
    gazes_deg: ArrayLike,
    wearer: Wearer | None = None,
    lux: float | None = None,
    **keys: Any,
) -> States:
    """Wearing or holding the mount as usual, and looking this far from the middle of its range."""
    conditions, staging = setting.conditions, mount.staging()
    lux = float(conditions.lux_at(0.5)) if lux is None else lux
    states = posed(
        wearer or nominal_wearer(setting.population),
        np.add(gazes_deg, staging.gaze_deg),
        ambient_lux=lux,
        infrared_w_m2=lux / 1000 * conditions.infrared_w_m2_per_klux,
        sun_share=conditions.sun_share,
        **keys,
    )
    return replace(states, head_from_mount=states.head_from_mount @ staging.head_from_mount)


def sharpened(true: SimulatedCamera, size_px: tuple[int, int], kind: type[View] = View) -> View:
    """The same view with more pixels and full detail."""
    view = true.view
    close = replace(view.camera, intrinsics=view.camera.intrinsics.resized(size_px))
    return kind(close, view.lights, view.frame, Quality(1, 0.02, True))


def simulated_views(rig: Rig, setting: Setting, states: States | None = None) -> list[CameraViews]:
    """Without noise. By default of the nominal wearer, looking in GAZES_DEG."""
    mount, views = mount_of(rig.layout), []
    states = posed_with(mount, setting, GAZES_DEG) if states is None else states
    for true in (each for camera in rig.cameras for each in mount.channels(rig, camera, setting)):
        (width, height), seen = true.size_px, true.facing(states)
        view = sharpened(true, (SHARP_SIDE_PX, max(round(SHARP_SIDE_PX * height / width), 2)))
        sharp = SimulatedCamera(view, *setting)
        sensors = (SensorModel(view, true.sensor.exposure_ms), true.sensor)
        levels = [
            sensor.collect(camera.renderer.render(seen))[0]
            for sensor, camera in zip(sensors, (sharp, true), strict=True)
        ]
        pictures = (displayed(np.moveaxis(level, 1, -1)) for level in levels)
        views.append(CameraViews(true.name, true.part, *pictures))
    return views


def recorded_views(recording: Recording, layout: Layout) -> list[CameraViews]:
    """The frames nearest to the middle and to the four ends of the recorded gaze."""
    data = recording.dataset(layout)
    data = data.select(data.usable)
    rows = data.spread_out()
    sharp = recording.dataset(layout, side_px=SHARP_SIDE_PX)
    sharp = sharp.select(sharp.usable)
    return [
        CameraViews(
            name,
            name,
            *(eight_bits(d.images[name].read(rows)[..., None]) for d in (sharp, data)),
        )
        for name in data.images
    ]


def strip(frames: Array, side_px: int) -> Array:
    """RGB frames side by side, each enlarged without smoothing."""
    size = (side_px, max(round(side_px * frames.shape[1] / frames.shape[2]), 1))
    how = cv2.INTER_NEAREST_EXACT if side_px >= frames.shape[2] else cv2.INTER_AREA
    tiles = [
        cv2.resize(np.broadcast_to(f, (*f.shape[:2], 3)).copy(), size, interpolation=how)
        for f in frames
    ]
    return np.hstack(
        [np.pad(tile, [(0, 0), (0, 2), (0, 0)], constant_values=255) for tile in tiles]
    )[:, :-2]


def contact_sheet(views: Sequence[CameraViews]) -> Array:
    rows = []
    for view in views:
        sharp = strip(view.sharp, SHARP_SIDE_PX)
        title = np.full((26, *sharp.shape[1:]), 255, np.uint8)
        height, width = view.true.shape[1:3]
        label = f"{view.name}: the view, and below it the {width}x{height} image"
        cv2.putText(
            title, label, (2, 19), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (30, 30, 30), 1, cv2.LINE_AA
        )
        rows += [title, sharp, title[:2], strip(view.true, SHARP_SIDE_PX)]
    return np.vstack(rows)


def encoded(rgb: Array, suffix: str = ".png") -> bytes:
    return cv2.imencode(suffix, np.ascontiguousarray(rgb[..., ::-1]))[1].tobytes()
