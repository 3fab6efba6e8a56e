import numpy as np
import pytest
from builders import view_of

from simeye import Sensor
from simeye.render.renderer import Radiance
from simeye.render.sensor import SensorModel

NANEYE = Sensor.load("naneye-2d").changed(row_noise_e=0.0)


def flat(model, level, frames=400, glints=None):
    """Radiance that fills each photosite to this share of its well."""
    image = np.repeat((level / model.response)[None], frames, axis=0).astype(np.float32)
    return Radiance(image, np.zeros((frames, 0, 4), np.float32) if glints is None else glints, None)


def numbers(model, level, device=0):
    return 1023 * model.read(
        flat(model, level), np.random.default_rng(device), np.random.default_rng(1)
    )


def model_of(**keys):
    return SensorModel(view_of(**({"sensor": NANEYE} | keys)), 5.0)


def test_photon_transfer_gives_back_the_gain_and_the_read_noise():
    model = model_of(readout="native")
    frames = [numbers(model, level) for level in (0.0, 0.1, 0.3, 0.6)]
    means = [f.mean() for f in frames]
    variances = [f.var(axis=0).mean() for f in frames]
    assert np.polyfit(means, variances, 1)[0] == pytest.approx(890 / 15800, rel=0.05)
    assert variances[0] == pytest.approx((20 * 890 / 15800) ** 2 + 1 / 12, rel=0.1)


def test_binning_divides_the_noise_by_the_root_of_the_native_pixels():
    native, binned = model_of(readout="native"), model_of()
    ratio = numbers(native, 0.4).std(axis=0).mean() / numbers(binned, 0.4).std(axis=0).mean()
    assert ratio == pytest.approx(binned.view.camera.native_per_pixel[0], rel=0.05)


def test_the_fixed_pattern_belongs_to_the_unit_and_has_the_stated_size():
    model = model_of(readout="native", resolution_px=16)
    a, b = (numbers(model, 0.5, device).mean(axis=0) for device in (0, 1))
    assert a.std() / (0.5 * 890) == pytest.approx(NANEYE.prnu, rel=0.15)
    assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.2


def test_a_glint_saturates_native_pixels_before_they_are_averaged():
    def added(model, wells):
        glint = np.float32([[[20, 20, wells / model.response[0, 20, 20], 0]]])
        return model.collect(flat(model, 0.1, 1, glint))[0][0, 0, 2, 2] - 0.1

    binned, native = model_of(), model_of(readout="native")
    assert added(binned, 0.01) == pytest.approx(0.01 / 64, rel=0.05)
    assert added(native, 40) == pytest.approx(40 / 64, rel=0.05)
    assert added(binned, 40) < 0.2 * added(native, 40)


def test_the_lens_darkens_the_corners_by_its_stated_amount():
    response = model_of(fov_deg=None, resolution_px=100).response[0]
    assert response[0, 0] / response.max() == pytest.approx(
        NANEYE.lenses[0].corner_illumination, abs=0.02
    )


def test_a_photodiode_collects_pi_steradians_of_an_even_field():
    model = model_of(sensor="photodiode", resolution_px=1, fov_deg=None)
    photons = np.pi * 4.84e-6 * 5e-3 * 850 / 1.98645e-16
    assert model.response.mean() * 2e9 == pytest.approx(0.72 * photons, rel=0.08)
