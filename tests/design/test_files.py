import re

import pytest

from simeye import Conditions, Frame, InputError, Layout, Population, Sensor, Study, new

CAMERA = '[[camera]]\nname = "a"\nposition_mm = [38, -19, 24]\n'


@pytest.mark.parametrize("kind", [Layout, Study, Sensor, Frame, Conditions])
def test_every_shipped_file_survives_being_written_and_read(kind, tmp_path):
    assert kind.names()
    for name in kind.names():
        (tmp_path / "copy.toml").write_text(kind.load(name).toml(), encoding="utf-8")
        assert kind.load(tmp_path / "copy.toml") == kind.load(name)


@pytest.mark.parametrize("kind", [Layout, Study, Sensor, Frame, Population])
def test_starters_load_and_never_replace_a_file(kind, tmp_path):
    path = new(kind.__name__, tmp_path / "mine.toml")
    assert kind.load(path).name == "mine"
    with pytest.raises(InputError, match="already exists"):
        new(kind.__name__, path)


def test_the_starter_study_shows_the_defaults(tmp_path):
    assert Study.load(new("study", tmp_path / "study.toml")) == Study()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CAMERA + "fov = 40", "camera[1]: unknown key 'fov'. Did you mean 'fov_deg'?"),
        (CAMERA + "resoluton_px = 5", "Did you mean 'resolution_px'?"),
        (CAMERA + 'sensor = "naneye2d"', "Did you mean 'naneye-2d'?"),
        (CAMERA + "fov_deg = nan", "camera[1].fov_deg"),
        (CAMERA + "fps = 500", "naneye-2d runs at 43 to 62"),
        (CAMERA + 'sensor = "photodiode"\nresolution_px = 3', "one pixel"),
        (CAMERA * 2, "two cameras are named 'a'"),
        (CAMERA.replace("[[camera]]", "[camera]"), "double brackets"),
        (CAMERA + "fov_deg = 4,5", "not valid TOML"),
        ("format = 2\n" + CAMERA, "Upgrade simeye"),
        ("", "camera: missing"),
    ],
)
def test_a_bad_layout_names_the_file_and_the_cause(text, message, tmp_path):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=r"bad\.toml.*" + re.escape(message)):
        Layout.load(tmp_path / "bad.toml")


def test_windows_files_and_capitals_give_the_same_layout(tmp_path):
    (tmp_path / "a.toml").write_text(CAMERA + 'sensor = "og0tb"\nband = "visible"')
    typed = CAMERA.replace("position", "Position") + 'Sensor = "OG0TB"\nband = "Visible"'
    (tmp_path / "b.toml").write_text(typed, encoding="utf-8-sig", newline="\r\n")
    assert Layout.load(tmp_path / "a.toml").cameras == Layout.load(tmp_path / "b.toml").cameras


def test_a_users_sensor_is_found_beside_the_layout_and_travels_inside_it(tmp_path):
    part = new("sensor", tmp_path / "parts" / "mine.toml")
    (tmp_path / "a.toml").write_text(CAMERA + "sensor = 'parts\\mine.toml'")
    layout = Layout.load(tmp_path / "a.toml")
    part.unlink()
    (tmp_path / "b.toml").write_text(layout.toml())
    assert Layout.load(tmp_path / "b.toml").cameras[0].sensor.pixel_um == 2.5


def test_condition_overrides_start_from_their_base():
    changed = Study.parse({"conditions": {"base": "lab", "pupil_mm": 3}}, "test").conditions
    assert (changed.pupil_mm, changed.gaze_range_deg) == ((3, 3), (35, 22))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"space": {"cameras": [4, 1]}}, r"write \[1, 4\]"),
        ({"space": {"zones": "lower_rim"}}, "Did you mean 'lower-rim'"),
        ({"protocol": {"reporting_wearers": 4}}, "at least 16"),
        ({"space": {"sensors": "pupil-eye"}, "budget": {"power_mw": 50}}, "not known"),
    ],
)
def test_a_study_that_cannot_be_honest_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        Study.parse(table, "test")


def test_files_that_name_one_another_in_a_circle_are_refused(tmp_path):
    (tmp_path / "a.toml").write_text('base = "b.toml"')
    (tmp_path / "b.toml").write_text('base = "./a.toml"')
    for kind in (Sensor, Conditions):
        with pytest.raises(InputError, match=r"a\.toml leads back to itself"):
            kind.load(tmp_path / "a.toml")
