"""A tablet as a mount. A label is a place on its screen, and the images are crops of the eyes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import Dataset
from simeye.design import geometry
from simeye.design.conditions import Conditions, Protocol
from simeye.design.irradiance import CorneaRange
from simeye.design.layout import Layout
from simeye.design.rig import PlacedCamera, Rig, called
from simeye.design.study import Study
from simeye.design.tablet import USUAL_EYES_MM, Tablet
from simeye.errors import InputError
from simeye.eye.states import Schedule, States, make_schedule
from simeye.mounts.base import Mount, Problem, Unsteadiness
from simeye.mounts.drawing import Board, Staging
from simeye.mounts.tablet import eye_crops, outlines, postures
from simeye.mounts.tablet.space import TabletSpace
from simeye.render.camera import Setting, SimulatedCamera

SITE_STEP_MM = 0.5
EDGE_SHARE = 0.05  # of a screen: how far past its edge a roughly measured target may lie
# Targets centre on the middle of a screen, 0.5. Read at 1.25x, the least of the usual display
# scales, they centre on 0.4 in both axes.
CORNER_SHARE = 0.42


@dataclass(frozen=True)
class HeldTablet(Mount):
    tablet: Tablet

    name, unit, estimator, seated_conditions = "tablet", "cm", "screen", "mobile"
    stream_name, views_per_camera = "tablet", 5
    cornea_ranges = (CorneaRange((0, 0, 400), (300, 300, 300)),)  # as near as 100 mm
    unsteadiness = Unsteadiness(
        "Movement of the head and hands",
        "Movement (times the usual)",
        "Calibrated as designed, then held with more or less movement about each posture, between "
        "sessions and within them.",
        "times the usual movement",
        (0.0, 0.5, 1.0, 1.5, 2.0),
    )

    def schedule(
        self, conditions: Conditions, protocol: Protocol, rng: np.random.Generator
    ) -> Schedule:
        """Targets are anywhere on the screen."""
        schedule = make_schedule(conditions, protocol, rng)
        places = rng.uniform(size=(len(schedule.session), 2)) * self.tablet.screen_mm / 10
        return replace(schedule, target_mm=self.tablet.points_mm(places))

    def aimed(self, places: Array, conditions: Conditions) -> Array:
        return self.tablet.points_mm((places + 0.5) * self.tablet.screen_mm / 10)

    def held(self, schedule: Schedule, rng: np.random.Generator) -> Array:
        return postures.head_from_screen(
            schedule.session, schedule.target_mm, rng, self.tablet.movement
        )

    def unsteady(
        self, amount: float, layout: Layout, conditions: Conditions
    ) -> tuple[Layout, Conditions]:
        return layout.changed(tablet=self.tablet.changed(movement=amount)), conditions

    def labels(self, rig: Rig, targets_mm: Array) -> Array:
        return self.tablet.labels_cm(targets_mm)

    def targets_mm(self, rig: Rig, labels: Array, conditions: Conditions) -> Array:
        return self.tablet.points_mm(labels)

    def require_labels(self, data: Dataset) -> None:
        """Only the capture can say whose pixels its labels count, so a layout never converts them."""
        tablet = self.tablet
        if data.unit == "px":
            panel = "{} by {}".format(*tablet.screen_px) if tablet.screen_px else "resolution"
            raise InputError(
                "Its labels are pixels of a screen of unknown size. In capture.toml, under [screen], "
                "give that screen's size_mm, and its size_px in the labels' own pixels. Those need not "
                f"be this tablet's {panel}: a browser counts half as many on a 2x screen."
            )
        if data.unit != "cm":
            raise InputError(
                "Its labels are angles, and a tablet needs places on its screen. Label it with "
                "screen_x_cm and screen_y_cm, and give no screen.distance_mm in capture.toml."
            )
        shares = data.labels[data.labelled] * 10 / tablet.screen_mm
        if shares.min() < -EDGE_SHARE or shares.max() > 1 + EDGE_SHARE:
            raise InputError("Its targets lie outside the layout's screen. Check tablet.screen_mm.")
        if (shares.min(axis=0) + shares.max(axis=0) < 2 * CORNER_SHARE).all():
            raise InputError(
                "Its targets reach only {:.0%} across the layout's screen and {:.0%} down, as if they "
                "were of a smaller screen or in larger units. Check tablet.screen_mm, and that size_px "
                "in capture.toml is in the labels' own pixels.".format(*shares.max(axis=0))
            )

    def channels(
        self, rig: Rig, camera: PlacedCamera, setting: Setting, rough: bool = False
    ) -> list[SimulatedCamera]:
        return [
            eye_crops.EyeCrop(self.tablet, rig, camera, side, setting)
            for side in eye_crops.IMAGE_ORDER
        ]

    def stacks(self, layout: Layout) -> tuple[tuple[str, ...], ...]:
        return tuple(
            tuple(eye_crops.crop_name(name, side) for side in eye_crops.IMAGE_ORDER)
            for camera in layout.cameras
            for name in camera.names
        )

    def completed(
        self, data: Dataset, rig: Rig, people: Sequence[States], as_captured: bool
    ) -> Dataset:
        return eye_crops.with_sightings(data, rig, people, as_captured)

    def problems(self, rig: Rig) -> Iterator[Problem]:
        for part in rig.parts:
            past, name = self.tablet.past_screen_mm(part.position_mm), called(part)
            yield Problem("blocks view", f"{name} covers the screen", 1 - past / part.radius_mm)
            overhang = (past + part.radius_mm) / self.tablet.bezel_mm - 1
            yield Problem("overlap", f"{name} overhangs the bezel", overhang)
        for camera in rig.cameras:
            eyes = geometry.transformed(np.linalg.inv(camera.mount_from_camera), USUAL_EYES_MM)
            place = camera.intrinsics.project(eyes) / camera.intrinsics.size_px
            message = f"{called(camera)} does not have the user in its view. Check look_at_mm"
            yield Problem("cannot see eye", message, float(not (np.abs(place - 0.5) < 0.5).all()))

    def sites(self, zones: Sequence[str] = ()) -> Array:
        shares = np.linspace(0, 0.5, round(sum(self.tablet.screen_mm) / SITE_STEP_MM))
        return np.array([self.tablet.on_bezel(share) for share in shares])

    def own_space(self, study: Study) -> TabletSpace:
        return TabletSpace(study, self.tablet)

    def staging(self) -> Staging:
        return outlines.staging(self.tablet)

    def board(self) -> Board:
        return outlines.board(self.tablet)
