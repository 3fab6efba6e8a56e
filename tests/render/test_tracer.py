from dataclasses import replace

import numpy as np
import pytest
from builders import BELOW, layout_of, some_states, view_of

from simeye import Conditions
from simeye.design import geometry
from simeye.design.intrinsics import Intrinsics
from simeye.design.rig import assemble
from simeye.eye import wearers
from simeye.eye.states import posed
from simeye.eye.wearers import NOMINAL
from simeye.render import tracer
from simeye.render.camera import SimulatedCamera
from simeye.render.ray_tracer import RayTracer
from simeye.render.sensor import SensorModel
from simeye.render.truth import annotate
from simeye.render.view import Quality, View


def seen_pupil(angle_deg):
    """Width and height in mm of the reference eye's pupil in a rendered image."""
    wearer = NOMINAL.with_eyes(eyeball=wearers.eyeball(12.0, 7.8, 5.99, 3.6), kappa_deg=(0.0, 0.0))
    # The eye turns by half of the angle, so that no lid is in the way.
    states = replace(posed(wearer, (-angle_deg / 2, 0)), lids_mm=np.tile([9.0, -9.0], (1, 2, 1)))
    pupil = [31.5, 0, 0] + 9.6 * geometry.direction([-angle_deg / 2, 0])
    view = view_of(
        tuple(pupil + 1000 * geometry.direction([angle_deg / 2, 0])), look_at_mm=tuple(pupil)
    )
    camera = replace(
        view.camera, intrinsics=Intrinsics((200, 200), (20_000.0, 20_000.0), (99.5, 99.5))
    )
    parts = (
        RayTracer(replace(view, camera=camera, frame=None, quality=Quality(1, 0.02, True)))
        .render(states, with_parts=True)
        .parts
    )
    return 4 * np.argwhere(parts[0] == tracer.PUPIL).std(axis=0)[::-1] / 20


@pytest.mark.parametrize("angle", range(0, 70, 10))
def test_the_rendered_pupil_follows_mathurs_curve(angle):
    width, height = seen_pupil(angle)
    assert width / height == pytest.approx(0.99 * np.cos(np.radians(angle / 1.121)), abs=0.03)


def test_the_cornea_magnifies_the_pupil_as_in_the_textbooks():
    assert seen_pupil(0)[1] / 4 == pytest.approx(1.125, abs=0.01)


@pytest.mark.parametrize("position", [BELOW, (12.5, -12, 27), (57, -10, 23), (32, 17, 28)])
def test_the_fast_setting_is_within_half_a_level_of_a_converged_render(position):
    fast = SimulatedCamera(view_of(position), Conditions.load("mobile"))
    fine, states = (
        view_of(position, Quality(64, 0.005, True)),
        replace(some_states()[::5], wearer=wearers.NOMINAL),
    )
    converged = SensorModel(fine, fast.sensor.exposure_ms).collect(RayTracer(fine).render(states))[
        0
    ]
    difference = fast.sensor.collect(fast.renderer.render(states))[0] - converged
    assert converged.max() > 0.15
    assert 255 * np.sqrt(np.mean(difference**2)) < 0.5


def test_moving_the_glasses_is_the_same_as_moving_the_parts():
    shift = np.array([1.5, -1.0, 0.7])
    states = posed(wearers.NOMINAL, (10, 5))
    slipped = replace(states, head_from_mount=states.head_from_mount.copy())
    slipped.head_from_mount[:, :3, 3] = shift

    def image(offset, states):
        light = [
            {
                "position_mm": tuple(np.add(offset, (41, -19, 24))),
                "look_at_mm": tuple(np.add(offset, (31, 0, 10))),
            }
        ]
        view = view_of(
            tuple(offset + BELOW), look_at_mm=tuple(offset + np.array([31, 0, 10])), light=light
        )
        return RayTracer(replace(view, frame=None)).render(states).image

    np.testing.assert_allclose(
        image(0 * shift, slipped), image(shift, states), rtol=0.02, atol=0.002
    )


def test_the_lid_opening_has_its_stated_height_from_the_front():
    view = replace(view_of((31.5, 0, 400), fov_deg=4, resolution_px=200), frame=None)
    states = posed(wearers.NOMINAL)
    radiance = RayTracer(view).render(states, with_parts=True)
    on_eye = np.isin(radiance.parts[0, :, 100], [tracer.SCLERA, tracer.IRIS, tracer.PUPIL])
    mm_per_px = 387 / view.grid.focal_px[0]
    assert np.ptp(np.flatnonzero(on_eye)) * mm_per_px == pytest.approx(
        -np.diff(states.lids_mm)[0, 0, 0], abs=0.5
    )
    corners = annotate(view, states, radiance)["lid_landmarks_px"][0, [0, 8]]
    assert np.linalg.norm(np.subtract(*corners)) * mm_per_px == pytest.approx(27.1, abs=1.7)


def test_a_glint_saturates_a_spot_where_the_truth_says():
    camera = SimulatedCamera(
        view_of((33, -6, 42), resolution_px=128, sensor="og0tb"), Conditions.load("ideal")
    )
    states = posed(wearers.NOMINAL)
    radiance = camera.renderer.render(states, with_parts=True)
    image = camera.sensor.collect(radiance)[0][0, 0]
    glint = annotate(camera.view, states, radiance)["glints_px"][0, 0]
    left, top = np.rint(glint).astype(int) - 5
    around = image[top : top + 11, left : left + 11]
    assert around.max() == 1 > 5 * np.median(around)
    np.testing.assert_allclose(
        np.argwhere(around > 0.5).mean(axis=0)[::-1], glint - (left, top), atol=0.4
    )


def test_a_twin_sees_the_mirror_image_whatever_its_crop_and_lens():
    lens = {"focal_px": 220, "centre_px": (130, 120), "distortion": (0, 0, 0.01, 0.02)}
    keys = {"crop": (0.4, 0.3, 0.9, 0.7), "fov_deg": None, "calibration": lens, "roll_deg": 10}
    rig = assemble(layout_of(mirror=True, **keys))
    left, right = (RayTracer(View.of(rig, c)).render(posed(NOMINAL)).image for c in rig.cameras)
    assert np.abs(left - right[..., ::-1]).mean() < 0.01 * left.mean()
