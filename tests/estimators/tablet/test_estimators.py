import io
from dataclasses import replace

import numpy as np
import pytest
from estimators.tablet.faces import GRID, dataset_of, face, grid_capture

from simeye import InputError
from simeye.api.options import Options
from simeye.dataset.dataset import Shows
from simeye.design.estimators import FEATURES, REGRESSORS, TABLETGAZE
from simeye.estimators import estimator_class
from simeye.estimators.population import fit_population
from simeye.estimators.tablet import front
from simeye.estimators.tablet.tracker import Tracker
from simeye.evaluation.scoring import score
from simeye.sources.recording import open_dataset

WHOLE = grid_capture(6)
NAMES = ["screen", "tabletgaze", "tabletgaze-position"] + [
    f"tabletgaze-{feature}-{regressor}"
    for feature, regressor in zip(FEATURES, (*REGRESSORS, "knn"), strict=True)
]


def cropped(biases_cm=((0, 0),) * 3, cameras=1):
    """A person for each bias, whose eyes point that far from where they look. Two sessions each."""
    rng = np.random.default_rng(0)
    frames = [
        face(np.add(gaze, bias), centre=rng.normal((44, 10), 0.2), size=(88, 20))
        for bias in biases_cm
        for gaze in GRID * 2
    ]
    rows = np.arange(len(frames))
    return dataset_of(
        dict(zip("ab", np.split(np.array(frames), cameras, axis=2), strict=False)),
        GRID * 2 * len(biases_cm),
        subject=(rows // 24).astype(str),
        session=rows // 12 % 2,
        shows=Shows.EYE_CROPS,
    )


def fitted(name, data):
    kind = estimator_class(name)
    data = kind.prepare(data)
    return kind(seed=1).fit(data, data.session)


@pytest.mark.parametrize("name", NAMES)
def test_each_learns_gaze_from_whole_frames_and_survives_saving(name):
    model = fitted(name, WHOLE.select(WHOLE.session < 5))
    test = model.prepare(WHOLE.select(WHOLE.session == 5))
    gaze = model.predict(test)
    assert np.linalg.norm(gaze - test.labels, axis=1).mean() < 5  # chance is 8.8
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **model.state())
    restored = estimator_class(name).restore(dict(np.load(io.BytesIO(file.getvalue()))))
    np.testing.assert_array_equal(restored.predict(test), gaze)


def test_every_name_has_a_class_and_a_misspelling_gets_a_suggestion():
    assert all(estimator_class(name).name == name for name in TABLETGAZE)
    assert estimator_class("screen-12").name == "screen"
    assert Options.of(estimator="Screen-5").estimator == "screen-5"
    advice = {
        "tabletgaze-mhog-forst": "'tabletgaze-mhog-forest'",
        "screen-0": "1 to 99",
        "scren": "'screen'",
    }
    for name, words in advice.items():
        with pytest.raises(InputError, match=words):
            Options.of(estimator=name)


@pytest.mark.parametrize("name", ["screen", "tabletgaze"])
def test_preparing_reads_no_label_and_a_frame_without_eyes_gets_no_answer(name):
    model, frames = fitted(name, cropped()), np.array([face(), face() * 0, face() * np.nan]) / 255
    data = dataset_of({"front": frames[[0, 1, 2, 1]]}, np.full((4, 2), np.nan))
    prepared = model.prepare(replace(data, left_out=np.array(["", "", "", "no label"])))
    assert prepared.left_out.tolist() == ["", front.NO_EYE, "unreadable image", "no label"]
    assert np.isnan(model.predict(prepared.select(np.arange(1, 4)))).all()


@pytest.mark.parametrize("name", ["screen", "tabletgaze-mhog-knn"])
def test_cropped_eyes_score_alike_side_by_side_or_a_camera_each(name):
    together, apart = (score(cropped(cameras=n), name, "subject").error.mean for n in (1, 2))
    assert together == apart < 1.5


def test_cameras_are_concatenated_and_other_views_are_refused():
    twice = replace(WHOLE, images=dict.fromkeys("ab", WHOLE.images["front"]))
    model = fitted("screen", twice)
    assert model.shape[0] == 4
    with pytest.raises(InputError, match="trained on other views"):
        model.predict(model.prepare(WHOLE.select(np.arange(2))))


def test_positions_are_refused_for_cropped_images():
    with pytest.raises(InputError, match=r"cropped images have lost. Use tabletgaze\."):
        fitted("tabletgaze-position", cropped())


def test_calibration_removes_a_persons_bias_and_never_tests_on_its_targets():
    data = cropped([(0, 0), (3, -3), (-3, 2), (2, 3), (-2, -2)])
    plain, calibrated = (score(data, name, "subject") for name in ("screen", "screen-3"))
    assert calibrated.error == score(data, "screen", calibrated_by="3-point").error
    assert calibrated.evidence.test_frames == 5 * (12 - 3)
    assert calibrated.error.mean < 0.75 * plain.error.mean


def test_calibration_needs_other_people():
    with pytest.raises(InputError, match="holds one person"):
        score(cropped([(0, 0)]), "screen-5")


def test_a_front_camera_is_told_from_a_near_eye_one():
    def capture(frame):
        return dataset_of({"camera": [frame]}, [(0, 0)])

    assert front.is_front_camera(capture(face(size=(320, 100))))
    assert front.is_front_camera(cropped([(0, 0)]))
    assert not front.is_front_camera(capture(face(centre=(-60, 60), spacing=440, size=(320, 120))))


def test_real_captures_are_told_apart(samples):
    assert front.is_front_camera(open_dataset(samples / "webcam-16-targets"))
    assert not front.is_front_camera(open_dataset(samples / "pupil-core-9-targets"))


def test_screen_learns_a_real_person_from_two_sessions(samples):
    data = open_dataset(samples / "webcam-16-targets")
    data = data.select((data.subject == "s4") & np.isin(data.session, ["1", "2", "3"]))
    result = score(data, "screen", "session")
    assert result.evidence.test_frames == 48
    assert result.error.mean < 0.4 * result.chance.mean


def test_the_tracker_applies_a_persons_correction():
    kind, rows = estimator_class("screen"), np.arange(len(WHOLE))
    data = kind.prepare(replace(WHOLE, subject=WHOLE.session // 2))
    shifted = replace(data, labels=data.labels + 3 * (data.subject[:, None] - 1))
    personal = fit_population(kind, shifted, 0).adapted(shifted.select(shifted.session == 4))
    frame = next(iter(WHOLE.images.values())).read(rows[-1:])[0]
    point, last = Tracker(personal)(frame, 0).unfiltered, data.select(rows[-1:])
    np.testing.assert_allclose(point, personal.predict(last)[0], atol=0.3)
    assert np.linalg.norm(point - personal.inner.predict(last)[0]) > 1
