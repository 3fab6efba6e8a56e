"""Numbers of a layout that cannot be in the unit that their key asks for."""

import numpy as np

from simeye.design.rig import PlacedCamera, Rig, called
from simeye.errors import InputError

# Nothing is placed or aimed this near the origin, which is deep in the head. Metres, centimetres,
# inches and unit vectors all land there.
NEAR_ORIGIN_MM = 5.0
FURTHEST_GAZE_ORIGIN_MM = 150.0  # a scene camera is worn on the head
# In widths of the sensor: from wider than any fisheye to a view of about one degree.
FOCAL_WIDTHS = (0.15, 60.0)
OFF_CENTRE_SHARE = 0.2  # of the sensor's side; a lens is never mounted further off than this


def refuse_wrong_units(rig: Rig) -> None:
    layout = rig.layout
    for camera in rig.cameras:
        if cause := _intrinsics_fault(camera):
            raise InputError(f"{layout.name}: {called(camera)}: calibration.{cause}.")
    if layout.tablet:
        return
    for part in rig.parts:
        for key, point in (("position_mm", part.position_mm), ("look_at_mm", part.aim_mm)):
            if np.linalg.norm(point) < NEAR_ORIGIN_MM:
                raise InputError(
                    f"{layout.name}: {called(part)}: {key} is under {NEAR_ORIGIN_MM:g} mm from the "
                    "origin. Write a point in millimetres, not metres: the left pupil is at "
                    "[31.5, 0, 10]."
                )
    away = float(np.linalg.norm(rig.gaze_origin_mm))
    if (
        0.01 * (layout.coordinates == "cad") < away < NEAR_ORIGIN_MM
        or away > FURTHEST_GAZE_ORIGIN_MM
    ):
        raise InputError(
            f"{layout.name}: gaze_origin_mm is {away:.5g} mm from between the eyes, which is no "
            "place for a scene camera. Write millimetres, such as [0, 15, 35], or leave it out."
        )


def _intrinsics_fault(camera: PlacedCamera) -> str:
    own, sensor = camera.spec.calibration, camera.sensor
    if own is None:
        return ""
    size = np.array(sensor.native_px)
    for focal in own.focal_px:
        if not FOCAL_WIDTHS[0] <= focal / size[0] <= FOCAL_WIDTHS[1]:
            return (
                f"focal_px is {focal:g}, which no lens on {sensor.name} has. Write pixels, not "
                f"millimetres: each millimetre is {1000 / sensor.pixel_um:.4g} of them"
            )
    if (np.abs(own.centre_px / size - 0.5) > OFF_CENTRE_SHARE).any():
        return (
            f"centre_px is {list(own.centre_px)}, far from the middle of the {size[0]}x{size[1]} "
            f"pixels of {sensor.name}. Write pixels of the whole, uncropped image"
        )
    return ""
