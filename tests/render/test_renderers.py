"""One contract for both renderers, and their agreement."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from builders import BELOW, layout_of, some_states, view_of, write_cad

from simeye import Conditions, Population, evaluate
from simeye.design.rig import assemble
from simeye.eye.states import posed
from simeye.eye.wearers import NOMINAL, draw_wearer
from simeye.render import tracer
from simeye.render.camera import SimulatedCamera, make_renderer
from simeye.render.truth import PUPIL_STATES, annotate
from simeye.render.view import View

FRONT = (31.5, 0.0, 45.0)


@pytest.fixture(params=["raytrace", "pyrender"])
def render(request):
    if request.param == "pyrender":
        request.getfixturevalue("opengl")
    return lambda view, states: make_renderer(request.param, view).render(states, with_parts=True)


def lamp(position, **keys):
    return {"position_mm": position} | keys


def centroid(mask):
    return np.argwhere(mask).mean(axis=0)[::-1]


def mean_of(radiance, part):
    return radiance.image[:, 0][radiance.parts == part].mean()


def test_the_pupil_is_drawn_where_the_ground_truth_puts_it(render):
    view, states = (
        view_of((36, -10, 40), resolution_px=128),
        posed(NOMINAL, [(-10, -5), (12, 0)], pupil_mm=3),
    )
    radiance = render(view, states)
    ellipses = annotate(view, states, radiance)["pupil_ellipse"]
    for parts, (x, y, a, b, _) in zip(radiance.parts, ellipses, strict=True):
        np.testing.assert_allclose(centroid(parts == tracer.PUPIL), (x, y), atol=0.3)
        assert (parts == tracer.PUPIL).sum() == pytest.approx(np.pi * a * b / 4, rel=0.05)
    assert (
        ellipses[1, 0] > ellipses[0, 0] + 10
    )  # looking to the wearer's left is rightward in the image


def test_a_twin_sees_the_mirror_image_of_the_mirrored_gaze(render):
    rig = assemble(layout_of(mirror=True, roll_deg=20))
    left, right = (
        render(View.of(rig, camera), posed(NOMINAL, (yaw, 5))).image
        for camera, yaw in zip(rig.cameras, (15, -15), strict=True)
    )
    assert np.abs(left - right[..., ::-1]).mean() < 0.01 * left.mean()


def test_each_twin_sees_its_own_eye_and_the_truth_follows(render):
    other = draw_wearer(0, "test", 1, Population.parse({"face": {"eye_distance_mm": 63}}, "")).left
    rig = assemble(layout_of(mirror=True, resolution_px=20))

    def seen(left, right, index):
        view = View.of(rig, rig.cameras[index])
        states = posed(replace(NOMINAL, left=left, right=right))
        radiance = render(view, states)
        truth = annotate(view, states, radiance)
        outlines = [truth[key] for key in ("lid_landmarks_px", "limbus_landmarks_px")]
        return radiance.image[..., :: 1 - 2 * index], np.array(outlines)[..., 1]

    left, right = (seen(NOMINAL.left, other, index) for index in (0, 1))
    assert np.abs(left[0] - right[0]).mean() > 0.05 * left[0].mean()
    for (image, outlines), eye in ((left, NOMINAL.left), (right, other)):
        expected = seen(eye, eye, 0)
        assert np.abs(image - expected[0]).mean() < 0.01 * image.mean()
        np.testing.assert_allclose(outlines, expected[1], atol=0.01)


def test_lights_rendered_apart_sum_to_both_together_and_zero_gain_is_dark(render):
    lights = [{"position_mm": (36, -6, 45)}, {"position_mm": (28, -9, 44), "current_ma": 35}]
    view = view_of((33, -8, 45), frame={"lenses": "uncoated"}, light=lights, fov_deg=70)
    dark = posed(NOMINAL, [(0, 0)] * 4, ambient_lux=0, infrared_w_m2=0)
    gains = np.array([[1, 0], [0, 1], [1, 1], [0, 0.0]])
    radiance = render(view, replace(dark, light_gain=gains))
    assert (radiance.parts == tracer.FRAME).any() and radiance.glints.shape[1] > len(lights)
    for first, second, both, neither in (radiance.image, radiance.glints[..., 2]):
        assert first.any() and second.any() and not neither.any()
        np.testing.assert_allclose(first + second, both, rtol=1e-4, atol=1e-6)


def test_light_adds_up_and_none_of_eight_is_dropped(render):
    ring = [lamp((31.5 + 9 * np.cos(t), 9 * np.sin(t) - 2, 45)) for t in np.arange(8) * np.pi / 4]
    dark = posed(NOMINAL, infrared_w_m2=0)
    together = render(view_of(FRONT, light=ring), dark)
    halves = [render(view_of(FRONT, light=half), dark).image for half in (ring[:4], ring[4:])]
    np.testing.assert_allclose(together.image, sum(halves), rtol=1e-3, atol=1e-6)
    assert (together.glints[0, :, 2] > 0).sum() == 8


def test_skin_radiance_is_near_that_of_a_lambertian_surface(render):
    view = view_of(
        (31.5, -24, 200),
        look_at_mm=(31.5, -24, 0),
        fov_deg=2,
        light=[lamp((34, -24, 200))],
        frame="round",
    )
    irradiance = 1000 * view.lights[0].intensity_mw_sr / 186**2
    expected = NOMINAL.albedos((850.0,))[0, 0] * irradiance / np.pi
    radiance = render(replace(view, frame=None), posed(NOMINAL, infrared_w_m2=0))
    assert radiance.image.mean() == pytest.approx(expected, rel=0.25)


def test_a_light_on_the_cameras_axis_makes_the_pupil_bright(render):
    on_axis, aside = (
        render(view_of(FRONT, light=[lamp((31.5 + offset, 0, 45))]), posed(NOMINAL, pupil_mm=5))
        for offset in (0.3, 6)
    )
    assert mean_of(on_axis, tracer.PUPIL) > mean_of(on_axis, tracer.IRIS)
    assert mean_of(aside, tracer.PUPIL) < 0.4 * mean_of(aside, tracer.IRIS)


def test_the_brow_shades_the_eye_from_a_light_above_it(render):
    above, ahead = (
        mean_of(
            render(view_of(FRONT, light=[lamp(place)]), posed(NOMINAL, infrared_w_m2=0)),
            tracer.IRIS,
        )
        for place in ((31.5, 58, 17), (31.5, 8, 70))
    )
    assert above < 0.3 * ahead


@pytest.mark.parametrize(
    ("position", "keys", "pose", "state"),
    [
        (BELOW, {}, {}, "seen"),
        (BELOW, {}, {"closure": 1.0}, "lid"),
        (BELOW, {"look_at_mm": (50, -10, 10), "fov_deg": 20}, {}, "outside the view"),
        ((75, 0, 12), {}, {"gaze_deg": (-40, 0)}, "turned away"),
        ((-30, 0, 24), {"mirror": False}, {}, "seen"),
    ],
)
def test_a_hidden_pupil_carries_its_reason(render, position, keys, pose, state):
    view, states = view_of(position, resolution_px=20, **keys), posed(NOMINAL, **pose)
    assert PUPIL_STATES[annotate(view, states, render(view, states))["pupil_state"][0]] == state


def test_lashes_hide_more_of_the_pupil_from_above_than_from_below(render):
    def hidden(position):
        view, states = (
            view_of(position, resolution_px=128, fov_deg=60),
            posed(NOMINAL, [(0, -10), (8, 0)]),
        )
        radiance = render(view, states)
        truth = annotate(view, states, radiance)["pupil_ellipse"]
        x, y = np.rint(truth[:, :2]).astype(int).T
        return sum(
            (radiance.parts[i, y[i] - 9 : y[i] + 9, x[i] - 9 : x[i] + 9] == tracer.LASHES).sum()
            for i in (0, 1)
        )

    assert hidden((31.5, 15, 30)) > 20 + 3 * hidden((31.5, -15, 30))


def with_plate(tmp_path, centre, colour=None):
    plate = trimesh.creation.box((5, 5, 0.5)).apply_translation(centre)
    if colour:
        plate.visual.vertex_colors = colour
    from builders import CAD_FROM_MOUNT

    plate.apply_transform(CAD_FROM_MOUNT).export(tmp_path / "housing.ply")
    return {"cad": write_cad(tmp_path) | {"housings": [str(tmp_path / "housing.ply")]}}


def test_a_users_mesh_blocks_the_view_and_the_light(render, tmp_path):
    keys, dark = (
        {"light": [lamp((41.5, 0, 45))], "resolution_px": 20},
        posed(NOMINAL, infrared_w_m2=0),
    )
    clear = render(view_of(FRONT, **keys), dark)
    view = view_of(FRONT, frame=with_plate(tmp_path, (31.5, 0, 32)), **keys)
    assert PUPIL_STATES[annotate(view, dark, render(view, dark))["pupil_state"][0]] == "frame"
    shaded = render(view_of(FRONT, frame=with_plate(tmp_path, (39.5, 0, 38)), **keys), dark)
    assert mean_of(shaded, tracer.IRIS) < 0.1 * mean_of(clear, tracer.IRIS)
    assert shaded.glints[0, 0, 2] < 0.1 * clear.glints[0, 0, 2]


def test_pyrender_draws_a_users_mesh_in_its_own_colour(opengl, tmp_path):
    frame = with_plate(tmp_path, (31.5, 0, 32), (220, 20, 20, 255))
    view = view_of(
        FRONT,
        frame=frame,
        band="colour",
        light=[lamp((36, 0, 45), wavelength_nm=550)],
        resolution_px=20,
    )
    radiance = make_renderer("pyrender", view).render(posed(NOMINAL), with_parts=True)
    red, green, _ = radiance.image[0][:, radiance.parts[0] == tracer.FRAME].mean(axis=1)
    assert red > 4 * green > 0


def test_a_spectacle_lens_mirrors_a_light_only_into_a_camera_outside_it(render):
    def glints(position, lenses):
        return render(view_of(position, frame={"lenses": lenses}), posed(NOMINAL)).glints[0]

    assert len(glints((33, -2, 60), "none")) == len(glints(BELOW, "uncoated")) == 1
    coated, uncoated = (glints((33, -2, 60), lenses)[1:, 2] for lenses in ("coated", "uncoated"))
    assert len(uncoated) == 2
    np.testing.assert_allclose(uncoated, 2 * coated, rtol=0.01)


@pytest.mark.parametrize("position", [BELOW, (-12.5, -12, 27), (57, -10, 23)])
def test_the_renderers_agree_on_few_pixels_and_on_the_pupils_centre(opengl, position):
    mobile, states = Conditions.load("mobile"), some_states(1)
    small = [
        SimulatedCamera(view_of(position), mobile, name).record(states, 0)
        for name in ("raytrace", "pyrender")
    ]
    assert np.corrcoef([(x - x.mean(axis=0)).ravel() for x in small])[0, 1] > 0.95
    view = view_of(position, resolution_px=250, fov_deg=60)
    large = [
        make_renderer(name, view).render(posed(NOMINAL), with_parts=True)
        for name in ("raytrace", "pyrender")
    ]
    assert np.linalg.norm(np.subtract(*(centroid(r.parts[0] == tracer.PUPIL) for r in large))) < 0.5


def test_the_renderers_agree_on_a_layouts_error(opengl):
    keys = {"subjects": 2, "frames": 300, "workers": 2, "estimator": "kernel-ridge"}
    keys["calibration"] = "from-scratch"
    traced, drawn = (
        evaluate("one-below", renderer=name, **keys).error.mean for name in ("raytrace", "pyrender")
    )
    assert drawn != traced
    assert drawn == pytest.approx(traced, rel=0.15)
