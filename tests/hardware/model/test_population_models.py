import numpy as np
import onnxruntime
import pytest
from builders import layout_of, write_capture

from simeye import (
    InputError,
    Model,
    evaluate,
    open_dataset,
    predict,
    render_dataset,
    train,
    validate,
)

LAYOUT = layout_of(mirror=True, resolution_px=4)
SMALL = {"people": 24, "protocol": {"frames": 240, "reporting_wearers": 4}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("population")
    finer = LAYOUT.with_cameras(resolution_px=16)
    render_dataset(
        finer, folder / "take", format="plain", subjects=1, frames=600, seed=5, workers=1
    )
    return folder


@pytest.fixture(scope="module")
def shipped(folder):
    return train(LAYOUT, out=folder / "all.npz", **SMALL)


def test_a_simulated_model_has_evaluates_error_and_says_what_a_frame_costs(shipped):
    assert shipped.error == evaluate(LAYOUT, **SMALL).error
    assert shipped.people == 24 and 0 < shipped.multiply_adds < shipped.bytes
    assert "only simulated eyes" in shipped.notes[0]
    assert "position_mm" not in Model.load(shipped.file).header.table()["cameras"][0]


def test_it_scores_on_a_capture_of_another_size_and_more_calibration_helps(folder, shipped):
    none, nine, every = (
        evaluate(capture=folder / "take", model=shipped.file, calibration=by)
        for by in ("none", None, "all-frames")
    )
    assert every.error.mean < none.error.mean < none.chance.mean / 2
    assert (nine.protocol.calibration, nine.split) == ("9-point", "session")
    assert "no real eye" in str(nine.protocol)


def test_a_personalised_model_exports_with_its_correction(folder, shipped):
    made = train(
        capture=folder / "take", model=shipped.file, calibration="1-point",
        out=folder / "mine.npz", onnx=folder / "mine.onnx",
    )  # fmt: skip
    plain = train(capture=folder / "take", model=shipped.file, calibration="none", out=folder / "n")
    data, rows = open_dataset(folder / "take"), np.arange(20)
    gaze = Model.load(made.file).run(data)[0][rows]
    frames = {
        f"camera.{name}": np.rint(images.read(rows) * 255).astype(np.uint8)
        if each.eight_bit
        else images.read(rows)
        for each in made.model.header.inputs
        for name, images in [(each.name, data.images[each.name])]
    }
    (exported,) = onnxruntime.InferenceSession(made.onnx).run(None, frames)
    np.testing.assert_allclose(exported, gaze, atol=0.01)
    assert np.abs(plain.model.run(data)[0][rows] - gaze).mean() > 0.05
    with pytest.raises(InputError, match="already personalised"):
        evaluate(capture=folder / "take", model=made.file, calibration="5-point")
    assert "flatters" in evaluate(capture=folder / "take", model=made.file).notes[0]


def test_recorded_people_make_a_population_model_too(tmp_path):
    take = tmp_path / "take"
    render_dataset(LAYOUT, take, subjects=6, frames=120, workers=1)
    keys = {"capture": take, "calibration": "none", "estimator": "kernel-ridge"}
    made = train(LAYOUT, all_subjects=True, out=tmp_path / "m", **keys)
    assert (made.people, made.protocol.people, made.protocol.subjects) == (6, 5, 6)
    assert made.error == evaluate(LAYOUT, **keys).error


def test_validation_calibrates_both_sides_alike(folder):
    result = validate(
        LAYOUT, folder / "take", calibration="5-point", people=24, subjects=4, frames=600
    )
    assert result.protocol.calibration == "5-point"
    assert 0.4 < result.measured.mean / result.predicted.mean < 2.5


def test_mistakes_are_named_and_nothing_is_written(folder, shipped, tmp_path):
    take, own = folder / "take", train(capture=folder / "take", estimator="knn", out=folder / "own")
    for keys, message in [
        ({}, "Give a layout alone"),
        ({"layout": LAYOUT, "calibration": "from-scratch"}, "give --capture"),
        ({"capture": take, "calibration": "9-point"}, "holds one person"),
        ({"capture": take, "people": 30}, "sets up a simulation"),
        ({"capture": take, "model": own.file}, "trained from scratch"),
        ({"capture": take, "model": shipped.file, "resolution": 3}, "its own resolution"),
        ({"capture": take, "model": shipped.file, "calibration": "from-scratch"}, "no saved model"),
    ]:
        with pytest.raises(InputError, match=message):
            train(out=tmp_path / "m", **keys)
    assert not list(tmp_path.iterdir())


def test_a_populations_file_does_not_claim_the_error_of_a_calibration_that_it_has_not_had(
    folder, shipped, tmp_path
):
    assert "which this file has not had" in shipped.model.header.error
    mine = train(capture=folder / "take", model=shipped.file, out=tmp_path / "mine")
    assert mine.multiply_adds == shipped.multiply_adds > shipped.model.estimator.multiply_adds
    with pytest.raises(InputError, match="already personalised"):
        train(capture=folder / "take", model=mine.file, calibration="none", out=tmp_path / "twice")


def test_on_eyes_unlike_the_populations_all_frames_is_as_good_as_from_scratch(tmp_path):
    take, keys = write_capture(tmp_path / "take"), {"people": 4, "estimator": "kernel-ridge"}
    made = train("one-below", out=tmp_path / "all", protocol=SMALL["protocol"], **keys)
    mine = train(capture=take, model=made.file, calibration="all-frames", out=tmp_path / "mine")
    assert mine.error.mean < 1.1 * evaluate(capture=take, estimator="kernel-ridge").error.mean
    ran = predict(mine.file, capture=take, out=tmp_path / "gaze.csv")
    assert (ran.estimates, ran.unfamiliar) == (ran.frames, 0)
