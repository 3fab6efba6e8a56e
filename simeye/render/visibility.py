"""How much of its eye a camera on the face really sees, by rendering what lies in its view."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np

from simeye.design import geometry
from simeye.design.frame import Frame
from simeye.design.intrinsics import Intrinsics
from simeye.design.rig import PlacedCamera, Placement
from simeye.eye.states import States, posed
from simeye.eye.wearers import NOMINAL
from simeye.render import tracer
from simeye.render.ray_tracer import RayTracer
from simeye.render.view import Quality, View

GAZES_DEG = ((0, 0), (-20, 0), (20, 0), (0, 15), (0, -15))
SIDE_PX = 24


@dataclass(frozen=True)
class Sight:
    """Areas are as projected at the eye's distance, on the nominal wearer."""

    iris_mm2: float  # with the pupil, and averaged over GAZES_DEG
    view_mm2: float
    in_the_way: str  # what the camera has in the direction of the pupil


@cache
def _looking_about() -> States:
    return posed(NOMINAL, GAZES_DEG)


def sight(camera: PlacedCamera, frame: Frame) -> Sight:
    return _sight(camera.placement, camera.intrinsics.resized((SIDE_PX, SIDE_PX)), frame)


@lru_cache(maxsize=4096)  # a search's layouts share most of their cameras
def _sight(placed: Placement, grid: Intrinsics, frame: Frame) -> Sight:
    camera = replace(placed.camera, intrinsics=grid)
    view = View(camera, (), frame, Quality(1, 0.35, detail=False, rough=True))
    parts = RayTracer(view).render(_looking_about(), with_parts=True).parts
    assert parts is not None
    areas = view.solid_angles * view.eye_distance_mm**2
    on_iris = (parts == tracer.IRIS) | (parts == tracer.PUPIL)
    pupil = geometry.nominal_pupil(camera.side)
    place = view.grid.project(geometry.transformed(np.linalg.inv(camera.mount_from_camera), pupil))
    cause = "the pupil lies outside its view. Check look_at_mm, fov_deg and crop"
    if (np.abs(place + 0.5 - SIDE_PX / 2) < SIDE_PX / 2).all():
        column, row = np.rint(place).astype(int)
        cause = f"the {'frame' if parts[0, row, column] == tracer.FRAME else 'face'} is in the way"
    return Sight(float((on_iris * areas).sum() / len(parts)), float(areas.sum()), cause)
