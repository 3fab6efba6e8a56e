"""Two cameras of different shapes watch a dark disc that moves with gaze."""

import csv
import io
import json
import time

import cv2
import numpy as np
import onnxruntime
import pytest
from typer.testing import CliRunner

from simeye import Camera, InputError, Layout
from simeye.api.predict import predict
from simeye.api.train import train
from simeye.cli.device import commands
from simeye.estimators import estimator_class
from simeye.estimators.networks import FastNetwork, InvisibleEye
from simeye.hardware.model import Model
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
    assert rows[0]["unfamiliar"] == "1" and "cannot be trusted" in summary.notes[0]


def test_live_cameras_give_gaze_until_the_time_is_up(saved, monkeypatch):
    class Still:
        def __init__(self, number):
            self.frame = np.flip(picture("ab"[number], (3, -4)), (0, 1) * number)

        def read(self):
            time.sleep(0.01)
            return True, self.frame

        get = release = lambda *_: 0

    monkeypatch.setattr(cv2, "VideoCapture", Still)
    gaze, rows, _ = predicted(saved, cameras={"a": 0, "b": "1"}, seconds=0.2)
    assert gaze == pytest.approx(np.tile([3, -4], (len(rows), 1)), abs=0.5)
    assert (np.diff([float(row["time_s"]) for row in rows]) > 0).all() and rows


def test_several_people_need_a_choice(tmp_path, capture):
    file = edited(capture, "two.csv", lambda n, line: line.replace("ann", "Bo") if n < 30 else line)
    with pytest.raises(InputError, match=r"2 people \(ann, bo\)"):
        train(capture=file, out=tmp_path / "none", **FAST)
    assert train(capture=file, out=tmp_path / "bo", subject="Bo", **FAST).frames == 30
    both = train(capture=file, out=tmp_path / "both", all_subjects=True, **FAST)
    assert (both.frames, both.split) == (80, "subject")


def test_models_that_could_not_predict_elsewhere_are_not_made(tmp_path, capture):
    lines = [f"{yaw},{yaw},{pitch}" for yaw, pitch in GAZE]
    (tmp_path / "labels.csv").write_text("\n".join(["signal.diode,yaw_deg,pitch_deg", *lines]))
    with pytest.raises(InputError, match="'diode' is scaled by this capture's own range"):
        train(capture=tmp_path, out=tmp_path / "m")
    with pytest.raises(InputError, match="only for evaluation"):
        train(capture=capture, out=tmp_path / "m", estimator="screen-4")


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
