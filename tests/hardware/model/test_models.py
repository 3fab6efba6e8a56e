"""Two cameras of different shapes watch a dark disc that moves with gaze."""

import csv
import io
import json
import time

import cv2
import numpy as np
import onnxruntime
import pytest
from sources import devices
from typer.testing import CliRunner

from simeye import Camera, InputError, Layout
from simeye.api.predict import predict
from simeye.api.train import train
from simeye.cli.device import commands
from simeye.estimators import estimator_class
from simeye.estimators.networks import FastNetwork, InvisibleEye
from simeye.hardware.model.saved import Model
from simeye.sources.recording import Recording

SIZES = {"a": (64, 48), "b": (40, 56)}
GAZE = np.random.default_rng(0).uniform(-10, 10, (80, 2)).round(2)
LAYOUT = Layout(
    cameras=(
        Camera(name="b", resolution_px=(4, 3)),
        Camera(name="a", resolution_px=(12, 7), crop=(0.13, 0.1, 0.9, 0.97)),
    )
)
FAST = {"layout": LAYOUT, "estimator": "kernel-ridge", "workers": 1}


def picture(name, gaze):
    width, height = SIZES[name]
    y, x = np.indices((height, width))
    radius = np.hypot(x - width / 2 - gaze[0], y - height / 2 - gaze[1])
    return np.uint8(30 + (120 + 2 * y) * np.clip(radius - 6, 0, 1))


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    """Camera b is mounted upside down."""
    folder = tmp_path_factory.mktemp("capture")
    for name, size in SIZES.items():
        codec = cv2.VideoWriter_fourcc(*"FFV1")
        video = cv2.VideoWriter(str(folder / f"{name}.avi"), codec, 100, size, False)
        for gaze in GAZE:
            video.write(np.flip(picture(name, gaze), (0, 1) if name == "b" else ()).copy())
        video.release()
    lines = [f"a.avi,b.avi,{n},{yaw},{pitch},{n % 2},ann" for n, (yaw, pitch) in enumerate(GAZE)]
    header = "camera.a,camera.b,frame,yaw_deg,pitch_deg,session,subject"
    (folder / "labels.csv").write_text("\n".join([header, *lines]))
    (folder / "capture.toml").write_text('[camera.b]\nflip = "both"')
    return folder


@pytest.fixture(scope="module")
def saved(capture):
    return train(capture=capture, out=capture / "ann.model", **FAST).file


def edited(capture, name, change):
    lines = (capture / "labels.csv").read_text().splitlines()
    (capture / name).write_text("\n".join([lines[0], *map(change, range(80), lines[1:])]))
    return capture / name


def predicted(model, **source):
    text = io.StringIO()
    summary = predict(model, out=text, **source)
    rows = list(csv.DictReader(text.getvalue().splitlines()))
    gaze = [[float(row[key] or "nan") for key in ("yaw_deg", "pitch_deg")] for row in rows]
    return np.array(gaze), rows, summary


@pytest.mark.parametrize("estimator", ["network", "invisibleeye", "kernel-ridge", "knn", "auto"])
def test_the_file_the_single_frame_path_and_onnx_all_match_the_estimator(
    tmp_path, capture, estimator, monkeypatch
):
    monkeypatch.setattr(InvisibleEye, "epochs", 4)
    monkeypatch.setattr(FastNetwork, "steps", 100)
    files = {"out": tmp_path / "m", "onnx": tmp_path / "m.onnx"}
    result = train(capture=capture, **files, **FAST | {"estimator": estimator})
    assert result.split == "session" and result.error.mean < 0.7 * result.chance.mean
    data = Recording.open(capture).dataset(LAYOUT).loaded()
    fitted = estimator_class(estimator)().fit(data, np.arange(80) % 2)
    expected = pytest.approx(fitted.predict(data), abs=2e-3)
    assert predicted(files["out"], capture=capture)[0] == expected
    model = Model.load(files["out"])
    assert (
        np.array([model.moment([picture(n, gaze) for n in "ba"])[0] for gaze in GAZE]) == expected
    )
    frames = {f"camera.{name}": np.array([picture(name, gaze) for gaze in GAZE]) for name in SIZES}
    assert onnxruntime.InferenceSession(files["onnx"]).run(["gaze"], frames)[0] == expected


def test_deep_frames_are_exported_as_floats(tmp_path):
    frames = [picture("a", gaze).astype(np.uint16) * 200 for gaze in GAZE]
    for number, frame in enumerate(frames):
        cv2.imwrite(str(tmp_path / f"{number}.png"), frame)
    lines = [f"{n}.png,{yaw},{pitch},{n % 2}" for n, (yaw, pitch) in enumerate(GAZE)]
    (tmp_path / "labels.csv").write_text("\n".join(["camera.a,yaw_deg,pitch_deg,session", *lines]))
    result = train(capture=tmp_path, out=tmp_path / "m", onnx=tmp_path / "o", estimator="knn")
    expected = pytest.approx(predicted(result.file, capture=tmp_path)[0][3], abs=1e-3)
    scaled = {"camera.a": np.float32([frames[3] / 65535])}
    assert onnxruntime.InferenceSession(result.onnx).run(None, scaled)[0][0] == expected
    assert result.model.moment([frames[3]])[0] == expected


def test_the_polynomial_saves_and_predicts_but_is_not_exported(tmp_path, capture):
    options = {"capture": capture, "out": tmp_path / "m", "estimator": "pupil", "workers": 1}
    with pytest.raises(InputError, match="ONNX cannot hold"):
        train(onnx=tmp_path / "m.onnx", **options)
    model = Model.load(train(**options).file)
    gaze, rows, summary = predicted(model, capture=capture)
    assert gaze == pytest.approx(GAZE, abs=0.3)
    assert summary.unfamiliar is None and rows[0]["unfamiliar"] == ""
    assert model.moment([picture(name, (3, 4)) for name in "ab"])[0] == pytest.approx(
        [3, 4], abs=0.3
    )
    assert np.isnan(model.moment([picture(name, (99, 99)) for name in "ab"])[0]).all()


def test_unlabelled_rows_are_predicted_and_missing_pictures_are_named(capture, saved):
    file = edited(capture, "blank.csv", lambda n, line: f"a.avi,b.avi,{n + 1},,,1,ann")
    gaze, rows, summary = predicted(saved, capture=file)
    assert gaze[:-1] == pytest.approx(GAZE[1:], abs=0.5) and summary.estimates == 79
    assert (rows[-1]["yaw_deg"], rows[-1]["left_out"]) == ("", "unreadable image")


def test_videos_are_turned_upright_as_in_training(capture, saved):
    gaze, rows, summary = predicted(saved, cameras={n: capture / f"{n}.avi" for n in "ab"})
    assert gaze == pytest.approx(GAZE, abs=0.5) and float(rows[7]["time_s"]) == 0.07
    assert not summary.notes


def test_frames_unlike_training_are_flagged(tmp_path, capture, saved):
    for name in ("a.avi", "b.avi", "labels.csv"):
        (tmp_path / name).write_bytes((capture / name).read_bytes())
    (tmp_path / "capture.toml").write_text('[camera.a]\nflip = "both"')
    _, rows, summary = predicted(saved, capture=tmp_path)
    assert rows[0]["unfamiliar"] == "1" and "cannot be trusted" in summary.notes[-1]


def test_live_cameras_give_gaze_until_the_time_is_up(saved, monkeypatch):
    showing(monkeypatch, picture("a", (3, -4)), np.flip(picture("b", (3, -4))))
    gaze, rows, _ = predicted(saved, cameras={"a": 0, "b": "1"}, seconds=0.2)
    assert gaze == pytest.approx(np.tile([3, -4], (len(rows), 1)), abs=0.5)
    assert (np.diff([float(row["time_s"]) for row in rows]) > 0).all() and rows


def trained_on(folder, **options):
    """A nearest-neighbour model, and what it says of its own capture."""
    model = train(capture=folder, out=folder / "m", estimator="knn", workers=1, **options).file
    return model, predicted(model, capture=folder)[0]


def showing(monkeypatch, *frames):
    """Live cameras, by number, that each show one frame and can be opened once."""
    free = dict(enumerate(frames))

    class Still:
        def __init__(self, number):
            self.frame = free.pop(number)

        def read(self):
            time.sleep(0.01)
            return True, self.frame

        get = release = lambda *_: 0

    monkeypatch.setattr(cv2, "VideoCapture", Still)


def test_a_capture_that_does_not_say_which_way_up_is_turned_as_in_training(
    tmp_path, capture, saved
):
    for name in ("a.avi", "b.avi", "labels.csv"):
        (tmp_path / name).write_bytes((capture / name).read_bytes())
    gaze, _, summary = predicted(saved, capture=tmp_path)
    assert (
        gaze == pytest.approx(GAZE, abs=0.5)
        and "'b' is flipped and turned as in" in summary.notes[0]
    )


def test_free_running_videos_give_what_their_recording_gives(tmp_path):
    """The right camera is stored upside down, is faster, and stalls for two seconds."""
    devices.write_core(tmp_path)
    times = np.arange(0.01, 9, 1 / 31)
    times = times[(times < 3.5) | (times > 5.5)]
    frames = devices.eyes("right")[devices.dwelling(times)]
    devices.write_video(tmp_path / "eye0.mp4", frames[:, ::-1, ::-1], times)
    np.save(tmp_path / "eye0_timestamps.npy", times + 500)
    model, expected = trained_on(tmp_path)
    videos = {"left": tmp_path / "eye1.mp4", "right": tmp_path / "eye0.mp4"}
    gaze, rows, _ = predicted(model, cameras=videos)
    np.testing.assert_allclose(gaze, expected, atol=0.01)
    assert np.isnan(expected[107:163]).all() and rows[135]["left_out"] == "a camera dropped frames"
    assert expected[255] == pytest.approx(devices.GAZES_DEG[8], abs=0.1)


def test_a_naneyes_border_and_mosaic_go_as_in_training_from_any_source(tmp_path, monkeypatch):
    mosaic = np.tile([[1.0, 0.8], [0.5, 1.0]], (125, 125))
    frames = [np.uint8(cv2.resize(picture("a", gaze), (250, 250)) * mosaic) for gaze in GAZE[:20]]
    for suffix in ("pgm", "png"):  # only the first is taken for a NanEye's by the reader
        lines = ["camera.a,yaw_deg,pitch_deg,session"]
        for n, frame in enumerate(frames):
            cv2.imwrite(str(tmp_path / f"{n}.{suffix}"), frame)
            lines.append(f"{n}.{suffix},{GAZE[n, 0]},{GAZE[n, 1]},{n % 2}")
        (tmp_path / f"{suffix}.csv").write_text("\n".join(lines))
    (tmp_path / "capture.toml").write_text("camera.a.turn_deg = 90")
    result = train(capture=tmp_path / "pgm.csv", out=tmp_path / "m", estimator="knn", workers=1)
    stored, png = (Recording.open(tmp_path / f"{s}.csv").data.images["a"] for s in ("pgm", "png"))
    (camera,), rows = Model.load(result.file).header.inputs, np.arange(2)
    np.testing.assert_array_equal(camera.as_trained(png).read(rows), stored.read(rows))
    np.testing.assert_allclose(camera.upright(frames[1]) / 255, stored.read(rows)[1], atol=1e-6)
    showing(monkeypatch, frames[7])
    live = predicted(result.file, cameras={"a": 0}, seconds=0.02)[0][0]
    assert live == pytest.approx(
        predicted(result.file, capture=tmp_path / "pgm.csv")[0][7], abs=0.01
    )


def test_neons_one_picture_is_parted_for_both_eyes(tmp_path, monkeypatch):
    model, expected = trained_on(devices.write_companion(tmp_path, parts=(1,)), split="random")
    video = tmp_path / "Neon Sensor Module v1 ps1.mp4"
    gaze = predicted(model, cameras={"left": video, "right": video})[0]
    np.testing.assert_allclose(gaze, expected, atol=0.01)
    showing(monkeypatch, np.hstack([devices.eyes(eye)[2] for eye in ("left", "right")]))
    live = predicted(model, cameras={"left": 0, "right": 0}, seconds=0.02)[0][0]
    assert live == pytest.approx(devices.GAZES_DEG[2], abs=1)


def test_several_people_need_a_choice(tmp_path, capture):
    file = edited(capture, "two.csv", lambda n, line: line.replace("ann", "Bo") if n < 30 else line)
    with pytest.raises(InputError, match=r"2 people \(ann, bo\)"):
        train(capture=file, out=tmp_path / "none", **FAST)
    assert train(capture=file, out=tmp_path / "bo", subject="Bo", **FAST).frames == 30
    both = train(capture=file, out=tmp_path / "both", all_subjects=True, **FAST)
    assert (both.frames, both.split) == (80, "subject")


def test_models_that_could_not_predict_elsewhere_are_not_made(tmp_path):
    lines = [f"{yaw},{yaw},{pitch}" for yaw, pitch in GAZE]
    (tmp_path / "labels.csv").write_text("\n".join(["signal.diode,yaw_deg,pitch_deg", *lines]))
    with pytest.raises(InputError, match="'diode' is scaled by this capture's own range"):
        train(capture=tmp_path, out=tmp_path / "m")


def test_wrong_cameras_are_refused_and_no_file_is_touched(tmp_path, capture, saved):
    swapped = {"a": capture / "b.avi", "b": capture / "a.avi"}
    for cameras, message in [(swapped, "trained on 40x56"), ({"a": 0}, "needs a camera 'b'")]:
        with pytest.raises(InputError, match=message):
            predict(saved, out=tmp_path / "gaze.csv", cameras=cameras)
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="already exists"):
        predict(saved, out=capture / "labels.csv", capture=capture)
    with pytest.raises(InputError, match="already exists"):
        train(capture=capture, out=saved)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": np.array([{}], object)}, "damaged"),
        ({"weights": np.zeros((3, 2))}, "damaged"),
        ({"simeye.header": np.array('{"format": 2}')}, "format 2 is not known"),
    ],
)
def test_a_pickled_misshapen_or_newer_model_is_refused(tmp_path, saved, change, message):
    with np.load(saved) as arrays:
        np.savez(tmp_path / "m.npz", **dict(arrays) | change)
    with pytest.raises(InputError, match=message):
        Model.load(tmp_path / "m.npz")


def test_the_commands_print_json_and_csv(tmp_path, capture):
    def run(*arguments):
        return (
            CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False).stdout
        )

    model = tmp_path / "m"
    trained = json.loads(
        run("train", "--capture", capture, "--out", model, "--estimator=knn", "--json")
    )
    assert trained["error"]["unit"] == "deg" and trained["cameras"] == ["a", "b"]
    assert len(run("predict", model, "--capture", capture).splitlines()) == 81
