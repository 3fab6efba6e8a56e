"""What cameras see, as pictures for people to look at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from simeye.arrays import Array
from simeye.design.conditions import Conditions, Protocol
from simeye.design.layout import Layout
from simeye.design.rig import Rig
from simeye.eye.states import States, posed
from simeye.eye.wearers import NOMINAL
from simeye.render.camera import SimulatedCamera
from simeye.render.sensor import SensorModel
from simeye.render.view import Quality, View
from simeye.sources.recording import Recording
from simeye.sources.simulator import REPORTING, Simulator

SHARP_SIDE_PX = 192
GAZES_DEG = ((-20, 0), (0, 0), (20, 0), (0, 15), (0, -15))
DISPLAY_GAMMA = 2.2


@dataclass(frozen=True, eq=False)
class CameraViews:
    """Several moments through one camera, as 8-bit pictures."""

    name: str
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


def simulated_views(
    rig: Rig, conditions: Conditions, states: States | None = None, renderer: str = "raytrace"
) -> list[CameraViews]:
    """Without noise. By default of the nominal wearer, looking in GAZES_DEG."""
    if rig.layout.tablet:
        return _tablet_views(rig.layout, conditions)
    if states is None:
        lux = conditions.lux_at(0.5)
        infrared = lux / 1000 * conditions.infrared_w_m2_per_klux
        states = posed(
            NOMINAL,
            GAZES_DEG,
            ambient_lux=lux,
            infrared_w_m2=infrared,
            sun_share=conditions.sun_share,
        )
    views = []
    for camera in rig.cameras:
        true = SimulatedCamera(View.of(rig, camera), conditions, renderer)
        width, height = camera.intrinsics.size_px
        size = (SHARP_SIDE_PX, max(round(SHARP_SIDE_PX * height / width), 2))
        close = replace(camera, intrinsics=camera.intrinsics.resized(size))
        sharp = SimulatedCamera(View.of(rig, close, Quality(1, 0.02, True)), conditions, renderer)
        sensors = (SensorModel(sharp.view, true.sensor.exposure_ms), true.sensor)
        levels = [
            s.collect(c.renderer.render(states))[0]
            for s, c in zip(sensors, (sharp, true), strict=True)
        ]
        views.append(
            CameraViews(camera.name, *(displayed(np.moveaxis(level, 1, -1)) for level in levels))
        )
    return views


def _tablet_views(layout: Layout, conditions: Conditions) -> list[CameraViews]:
    """One eye of a simulated user, through a fine version of each camera and through the real one."""
    simulator = Simulator(conditions, Protocol(frames=60), REPORTING, 1)
    finest = [
        c.changed(resolution_px=c.sensor.native_px, fov_deg=c.fov_deg and c.fov_deg * 0.999)
        for c in layout.cameras
    ]
    sharp, true = (
        simulator.dataset(each) for each in (layout.changed(cameras=tuple(finest)), layout)
    )
    rows = true.spread_out()
    return [
        CameraViews(
            left.removesuffix("-left"),
            *(displayed(d.images[left].read(rows)[..., None]) for d in (sharp, true)),
        )
        for _, left in true.stacks
    ]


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
