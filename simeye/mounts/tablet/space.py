"""From an Optuna trial's suggestions to cameras on a tablet's bezel."""

from typing import TYPE_CHECKING

from simeye.design.layout import Camera, Layout
from simeye.design.rig import widest_fov_deg
from simeye.design.study import Study
from simeye.design.suggest import one_of, real, whole
from simeye.design.tablet import USUAL_EYES_MM, Tablet

if TYPE_CHECKING:
    from optuna import Trial


class TabletSpace:
    """A camera's `tilt` runs from facing straight out, 0, to facing where eyes usually are, 1."""

    def __init__(self, study: Study, tablet: Tablet) -> None:
        self.study, self.tablet = study, tablet

    def __call__(self, trial: "Trial") -> Layout:
        space, tablet = self.study.space, self.tablet
        count = whole(trial, "cameras", *space.cameras)
        sensor = space.sensors[one_of(trial, "sensor", [sensor.name for sensor in space.sensors])]
        width = whole(trial, "width_px", *space.width_px, log=True)
        height = max(round(width * sensor.native_px[1] / sensor.native_px[0]), 1)
        fov_deg = min(
            real(trial, "fov_deg", *space.fov_deg), widest_fov_deg(sensor, width / height) - 0.05
        )
        cameras = []
        for name in (f"cam{slot + 1}" for slot in range(count)):
            place = tablet.on_bezel(real(trial, f"{name}.around", 0, 1))
            ahead = place + USUAL_EYES_MM * [0, 0, 1]
            look_at = ahead + real(trial, f"{name}.tilt", 0, 1) * (USUAL_EYES_MM - ahead)
            cameras.append(
                Camera(
                    name=name,
                    position_mm=place.round(1).tolist(),
                    look_at_mm=look_at.round(1).tolist(),
                    fov_deg=round(fov_deg, 2),
                    resolution_px=(width, height),
                    sensor=sensor,
                    band="visible",
                    fps=space.fps,
                )
            )
        return Layout(name=f"trial-{trial.number}", tablet=tablet, cameras=tuple(cameras))
