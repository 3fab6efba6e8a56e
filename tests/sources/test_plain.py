import re
import shutil

import av
import numpy as np
import pytest
from builders import write_capture
from hypothesis import given
from hypothesis import strategies as st

from simeye import InputError, evaluate, inspect, open_dataset
from simeye.sources.table import read_table


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return write_capture(tmp_path_factory.mktemp("plain") / "clean")


@pytest.fixture
def edited(clean, tmp_path):
    def edit(change=lambda text: text, encoding="utf-8"):
        folder = shutil.copytree(clean, tmp_path / "copy")
        (folder / "labels.csv").write_bytes(
            change((clean / "labels.csv").read_text()).encode(encoding)
        )
        return folder

    return edit


def european(text):
    return re.sub(r"(\d)\.(\d)", r"\1,\2", text.replace(",", ";"))


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (european, "cp1252"),
        (lambda text: text + "Total,720,,0,0\n", "utf-8"),
        (lambda text: text.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        (lambda text: "Messung für Brille A\n\n" + text.replace("\n", "\n,,,,\n"), "utf-8-sig"),
        (
            lambda text: text.replace("yaw_deg,pitch_deg", "Yaw (deg), PITCH_DEG").replace(
                ",", ", "
            ),
            "utf-8",
        ),
        (lambda text: "sep=;\n" + text.replace(",", ";").replace("-", "\u2212"), "utf-8"),
    ],
)
def test_a_file_as_spreadsheets_save_it_reads_the_same(clean, edited, change, encoding):
    expected, data = open_dataset(clean), open_dataset(edited(change, encoding))
    np.testing.assert_array_equal(data.labels, expected.labels)
    np.testing.assert_array_equal(data.session, expected.session)
    assert data.usable.all()


@given(
    st.lists(st.floats(-900, 900), min_size=1, max_size=8),
    st.sampled_from([",.", ";,", "\t,", "\t."]),
)
def test_numbers_survive_any_separator_and_decimal_mark(tmp_path_factory, values, marks):
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_text(
        f"a{marks[0]}b\n"
        + "".join(f"x{marks[0]}{f'{v:.4f}'.replace('.', marks[1])}\n" for v in values)
    )
    np.testing.assert_allclose(
        read_table(path, lambda keys: "a" in keys, "").numbers("b"), values, atol=1e-4
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda text: text.replace("-15.5", "left", 1),
            "line 2: yaw_deg is 'left', which is not a number",
        ),
        (lambda text: text.replace("pitch_deg", "pich_deg"), "needs a 'pitch_deg' column"),
        (lambda text: text.replace("session", "sesion"), "Did you mean 'session'"),
        (lambda text: text.replace("camera.eye", "image"), "no header row"),
        (lambda text: text.replace(".png", ".bmp"), "no picture of camera 'eye'"),
        (lambda text: text.replace("\n0,0,", "\n,0,", 1), "line 2: session is empty"),
        (lambda text: text.replace("-15.5", "-15,5", 1), "line 2: 6 cells"),
        (
            lambda text: "camera.eye;screen_x_px;screen_y_px\neye0.png;1,280;300",
            "decimals or thousands",
        ),
    ],
)
def test_a_bad_file_names_the_line_and_the_cause(edited, change, message):
    with pytest.raises(InputError, match=r"labels\.csv.*" + message):
        open_dataset(edited(change))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_names_in_any_script_and_spelling_are_one_group(edited, encoding):
    def renamed(text):
        return text.replace("\n0,", "\n窗盒 Zoe\u0308,", 9).replace("\n0,", "\n窗盒 ZOË,")

    assert set(open_dataset(edited(renamed, encoding)).session) == {"窗盒 zoë", "1"}


def test_missing_damaged_and_unlabelled_frames_are_counted_and_left_out(edited):
    folder = edited(lambda text: text.replace("eye5.png,-15.5", "eye5.png,"))
    (folder / "eye0.png").unlink()
    (folder / "eye9.png").write_bytes(b"broken")
    assert (inspect(folder).frames, inspect(folder).labelled_frames) == (96, 95)
    protocol = evaluate(capture=folder, estimator="kernel-ridge").protocol
    assert (protocol.left_out, protocol.test_frames) == ({"no label": 1, "unreadable image": 2}, 93)


def test_video_frames_are_the_numbered_ones_in_any_order(tmp_path):
    with av.open(str(tmp_path / "v.mkv"), "w") as video:
        stream = video.add_stream("ffv1", width=16, height=16, pix_fmt="gray")
        for number in range(10):
            video.mux(
                stream.encode(
                    av.VideoFrame.from_ndarray(np.full((16, 16), 20 * number, np.uint8), "gray")
                )
            )
        video.mux(stream.encode())
    rows = "".join(f"v.mkv,{number},1,2\n" for number in (7, 0, 7, 3, 10))
    (tmp_path / "labels.csv").write_text("camera.a,frame,yaw_deg,pitch_deg\n" + rows)
    data = open_dataset(tmp_path)
    assert data.usable.tolist() == [True] * 4 + [False]
    np.testing.assert_allclose(
        data.images["a"].read(np.arange(4))[:, 0, 0] * 255, [140, 0, 140, 60], atol=0.01
    )


def test_screen_geometry_names_and_flips_come_from_capture_toml(clean, edited):
    folder = edited(lambda text: "camera.eye,screen_x_px,screen_y_px\neye0.png,0,0\n")
    settings = "[screen]\nsize_mm = [400, 200]\nsize_px = [800, 400]\ndistance_mm = 200\n"
    settings += '[camera.eye]\nname = "b"\nflip = "vertical"'
    (folder / "capture.toml").write_text(settings)
    data, first = open_dataset(folder), np.array([0])
    np.testing.assert_allclose(data.labels[0], [45, np.degrees(np.arctan2(100, 200 * 2**0.5))])
    np.testing.assert_array_equal(
        data.images["b"].read(first), open_dataset(clean).images["eye"].read(first)[:, ::-1]
    )


def test_photodiode_signals_are_one_pixel_cameras(tmp_path):
    gaze = np.random.default_rng(0).uniform(-15, 15, (300, 2))
    rows = "".join(f"{900 + 9 * yaw},{-2 * pitch},{yaw},{pitch}\n" for yaw, pitch in gaze)
    (tmp_path / "labels.csv").write_text("signal.a,signal.b,yaw_deg,pitch_deg\n" + rows)
    result = evaluate(capture=tmp_path, estimator="kernel-ridge")
    assert (result.pixels, result.split) == (2, "time")
    assert result.error.mean < 0.2
