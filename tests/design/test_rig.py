import cv2
import numpy as np
import pytest
from builders import layout_of
from hypothesis import given
from hypothesis import strategies as st

from simeye import InputError, Sensor
from simeye.design import cost, geometry
from simeye.design.intrinsics import Intrinsics
from simeye.design.rig import assemble
from simeye.design.sensor import native_intrinsics

DISTORTED = Intrinsics(
    (192, 160), (140.7, 141.9), (99.4, 76.2), (0.05, -0.14, 7e-4, -3e-4, 0.02, -0.05, 0.04, 0.01)
)


@given(st.floats(-35, 35), st.floats(-30, 30))
def test_projection_is_opencvs_and_unprojection_undoes_it(yaw, pitch):
    ray, zero = geometry.direction([yaw, pitch]), np.zeros(3)
    expected = cv2.projectPoints(
        ray[None], zero, zero, DISTORTED.matrix, np.array(DISTORTED.distortion)
    )[0]
    np.testing.assert_allclose(DISTORTED.project(ray), expected.ravel(), atol=1e-8)
    np.testing.assert_allclose(DISTORTED.unproject(expected.ravel()), ray, atol=2e-6)


@pytest.mark.parametrize("name", Sensor.names())
def test_each_lens_puts_its_stated_field_of_view_in_the_corner(name):
    sensor = Sensor.load(name)
    for lens in sensor.lenses:
        corner = native_intrinsics(sensor, lens).unproject([-0.5, -0.5])
        assert 2 * geometry.angle_between(corner, [0, 0, 1]) == pytest.approx(
            lens.diagonal_fov_deg, abs=0.7
        )


def test_a_camera_in_front_sees_the_wearers_left_on_its_right_and_up_as_up():
    pose = geometry.aimed([0, 0, 100], [0, 0, 0])
    x, y, z = geometry.transformed(np.linalg.inv(pose), [5, 3, 0])
    assert (x, y, z) == pytest.approx((5, -3, 100))


@pytest.mark.parametrize(("fov", "lens"), [(30, "90-f2.7"), (75, "120-f2.8"), (100, "160-f2.4")])
def test_a_field_of_view_is_the_narrowest_lens_that_covers_it_and_a_crop(fov, lens):
    camera = assemble(layout_of(fov_deg=fov)).cameras[0]
    assert camera.lens.name == lens
    assert camera.intrinsics.fov_deg == pytest.approx(fov, abs=0.01)
    assert camera.crop_px[0] <= 249


def test_a_view_wider_than_any_lens_on_sale_is_refused():
    with pytest.raises(InputError, match="wider than"):
        assemble(layout_of(fov_deg=90, sensor="ov6211"))


def test_a_twin_is_counted_and_lit_like_its_original():
    single, pair = (cost.cost(assemble(layout_of(mirror=mirror))) for mirror in (False, True))
    assert (single.cameras, single.pixels, pair.cameras, pair.pixels) == (1, 25, 2, 50)
    assert single.power_mw == pytest.approx(7.5 + 20 * 1.5 * 0.5)
    assert pair.power_mw == pytest.approx(2 * single.power_mw)


def test_the_data_rate_follows_the_pixels_that_are_really_read():
    def rate(**keys):
        return cost.cost(assemble(layout_of(**keys))).data_rate_kbit_s

    assert rate(fov_deg=20) == rate(fov_deg=60) == 249 * 250 * 10 * 44 / 1000
    assert rate(sensor="og0tb", fov_deg=20) < rate(sensor="og0tb", fov_deg=60) / 8
    assert rate(readout="native") == 25 * 10 * 44 / 1000


@pytest.mark.parametrize("keys", [{"sensor": "pupil-eye"}, {"readout": "native"}])
def test_an_unknown_power_is_not_zero(keys):
    assert cost.cost(assemble(layout_of(**keys))).power_mw is None
