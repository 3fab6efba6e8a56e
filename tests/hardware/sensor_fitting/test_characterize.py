import cv2
import numpy as np
import pytest

from simeye import Camera, InputError, Layout, Sensor
from simeye.api.characterize import characterize
from simeye.design.rig import assemble
from simeye.render.renderer import Radiance
from simeye.render.sensor import SensorModel
from simeye.render.view import View


@pytest.fixture(scope="module")
def part():
    """Small, and unlike its base in everything that frames can tell."""
    base = Sensor.shipped("naneye-c").changed(name="small", native_px=96, pixel_um=8)
    return base, base.changed(
        black_level_dn=60, full_scale_dn=780, full_well_e=9000, read_noise_e=17, row_noise_e=9,
        dsnu_e=25, prnu=0.03, hot_pixel_share=0.003,
        lenses=(base.lenses[0].changed(corner_illumination=0.55),),
    )  # fmt: skip


def simulated(sensor, levels, seed):
    """Digital numbers under even light, at these shares of the full well in the centre."""
    camera = Camera(name="c", position_mm=(38, -18, 26), sensor=sensor, resolution_px=96)
    rig = assemble(Layout(cameras=(camera,)))
    model = SensorModel(View.of(rig, rig.cameras[0]), 1.0)
    light = np.multiply.outer(levels, np.ones(model.response.shape)) / model.response.max()
    radiance = Radiance(np.float32(light), np.zeros((len(levels), 0, 4), np.float32), None)
    frames = model.read(radiance, np.random.default_rng(1), np.random.default_rng(seed))
    return np.rint(frames * 1023).astype(np.uint16)


@pytest.fixture(scope="module")
def frames(part):
    return simulated(part[1], [0] * 16, 2), simulated(part[1], [0.25, 0.6] * 4 + [3, 3], 3)


def saved(folder, darks, flats, suffix=".pgm"):
    for name, stack in (("darks", darks), ("flats", flats)):
        (folder / name).mkdir()
        for index, frame in enumerate(stack):
            header = b"P5\n%d %d\n1023\n" % frame.shape[1::-1]
            raw = header + frame.astype(">u2").tobytes()
            content = raw if suffix == ".pgm" else cv2.imencode(suffix, frame)[1].tobytes()
            (folder / name / f"{index}{suffix}").write_bytes(content)
    return folder / "darks", folder / "flats", folder / "unit.toml"


@pytest.mark.parametrize(("suffix", "stretch"), [(".pgm", 1), (".png", 1), (".tiff", 64)])
def test_the_simulators_own_sensor_is_recovered(tmp_path, part, frames, suffix, stretch):
    base, truth = part
    darks, flats = (stack * stretch for stack in frames)
    darks[0] = 1000 * stretch  # a saturated first frame
    darks[:, 0, 1::2] = flats[:, 0, 1::2] = 1018 * stretch  # test pixels
    result = characterize(*saved(tmp_path, darks, flats, suffix), base=base)
    found = Sensor.load(tmp_path / "unit.toml")
    for key, tolerance in {
        "black_level_dn": 0.005, "full_scale_dn": 0.005, "full_well_e": 0.03, "read_noise_e": 0.04,
        "row_noise_e": 0.08, "dsnu_e": 0.05, "prnu": 0.05, "hot_pixel_share": 0.4,
    }.items():  # fmt: skip
        assert getattr(found, key) == pytest.approx(getattr(truth, key), rel=tolerance), key
    assert found.lenses[0].corner_illumination == pytest.approx(0.55, abs=0.01)
    assert found.power == base.power and "full_well_e" not in found.assumed
    assert result.notes == ("Dark frames left out as unlike the rest: 1.",)


def test_naneye_c_is_recovered_and_the_simulator_then_gives_its_noise(tmp_path, samples):
    folder = samples / "naneye-c"
    result = characterize(folder / "darks", folder / "flats", tmp_path / "c.toml", base="naneye-c")
    assert result.black_level_dn == pytest.approx(131.5, abs=0.15)
    assert result.read_noise_dn == pytest.approx(0.9, abs=0.05)
    assert result.gain_dn_per_e == pytest.approx(0.147, rel=0.1)
    assert 3 <= result.hot_pixels <= 5 and "full_well_e" in result.assumed
    darks = simulated(result.sensor.changed(native_px=96, pixel_um=8), [0] * 16, 0)
    assert darks.var(axis=0, ddof=1).mean() ** 0.5 == pytest.approx(result.read_noise_dn, rel=0.03)


def test_without_a_base_nothing_is_passed_off_as_known(tmp_path, frames):
    result = characterize(*saved(tmp_path, frames[0], frames[1][:8]))
    assert result.sensor.power is None and result.sensor.native_px == (96, 96)
    assert {"quantum_efficiency", "full_well_e"} <= set(result.assumed)
    assert "placeholders" in result.notes[-1]


def test_flicker_and_a_colour_filter_are_not_taken_for_noise(tmp_path, part, frames):
    darks, flats = frames[0], frames[1][:8].astype(float)
    flats[:, ::2] = 60 + (flats[:, ::2] - 60) / 2
    bands = 1 + 0.03 * np.sin(np.arange(96) / 9 + np.arange(8)[:, None])
    result = characterize(
        *saved(tmp_path, darks, 60 + (flats - 60) * bands[..., None]), base=part[0]
    )
    assert result.gain_dn_per_e == pytest.approx(780 / 9000, rel=0.06)
    assert result.prnu == pytest.approx(0.03, rel=0.1) and "colour filter" in result.notes[0]


def test_denoised_flats_are_doubted(tmp_path, part, frames):
    flats = [cv2.blur(frame, (2, 1)) for frame in frames[1]]
    notes = characterize(*saved(tmp_path, frames[0], flats), base=part[0]).notes
    assert any("correlated" in note for note in notes)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda darks, flats: (flats[1:8:2], darks), "swapped"),
        (lambda darks, flats: (darks[:1], flats), "at least two raw frames"),
        (lambda darks, flats: (darks[[0, 0]], flats), "identical"),
        (lambda darks, flats: (darks.clip(60) - 60, flats), "readings are 0"),
        (lambda darks, flats: (darks, flats[8:]), "saturated"),
        (lambda darks, flats: (darks, flats[:2]), "equally bright"),
        (lambda darks, flats: (darks, flats[:, :80]), "differ in size"),
        (lambda darks, flats: (darks[:, :80], flats[:, :80]), "another --base"),
    ],
)
def test_frames_that_cannot_tell_are_refused(tmp_path, part, frames, spoil, message):
    with pytest.raises(InputError, match=message):
        characterize(*saved(tmp_path, *spoil(*frames)), base=part[0])
    assert not (tmp_path / "unit.toml").exists()
