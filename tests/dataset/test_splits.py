from dataclasses import replace

import cv2
import numpy as np
import pytest
from builders import blob_dataset, grid_gazes
from hypothesis import given
from hypothesis import strategies as st

from simeye import InputError
from simeye.dataset import splits
from simeye.dataset.images import ArrayImages, Reduced
from simeye.evaluation.scoring import score

GRID = np.array(grid_gazes())
SWEEP = np.column_stack([20 * np.sin(np.arange(400) / 9), 15 * np.cos(np.arange(400) / 23)])


def folds_of(data, kind):
    return splits.folds(data, kind, splits.groups(data, kind), 0)


@given(st.integers(1, 12), st.integers(1, 12))
def test_reduction_is_opencvs_area_average(width, height):
    frames = np.random.default_rng(0).random((2, 36, 48), np.float32)
    reduced = Reduced(ArrayImages(frames), (width, height), (0.25, 0.5, 1, 1)).read(np.array([1]))
    expected = cv2.resize(frames[1, 18:, 12:], (width, height), interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(reduced[0], expected, atol=1e-5)


def test_the_default_is_targets_then_sessions_then_time():
    assert splits.default_split(blob_dataset(GRID[:, 2:], session=GRID[:, 0])) == "target"
    assert splits.default_split(blob_dataset(SWEEP, session=np.arange(400) // 200)) == "session"
    assert splits.default_split(blob_dataset(SWEEP)) == "time"


def test_a_sweep_whose_labels_are_held_for_a_few_frames_has_no_targets():
    assert splits.default_split(blob_dataset(np.repeat(SWEEP[:100], 4, axis=0))) == "time"


def test_one_place_under_two_names_is_one_target():
    data = blob_dataset(GRID[:, 2:], target=GRID[:, 1] + 100 * GRID[:, 0])
    for fold in folds_of(data, "target"):
        assert not set(map(tuple, data.labels[fold.train])) & set(
            map(tuple, data.labels[fold.test])
        )


@pytest.mark.parametrize("kind", ["target", "session", "time"])
def test_every_frame_is_tested_once_and_never_by_a_model_that_saw_it(kind):
    folds = folds_of(blob_dataset(GRID[:, 2:], session=GRID[:, 0]), kind)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(GRID)))
    assert not any(set(fold.train) & set(fold.test) for fold in folds)


def test_time_blocks_keep_their_gap_even_when_rows_are_shuffled():
    order = np.random.default_rng(0).permutation(400)
    data = blob_dataset(SWEEP[order], time_s=order / 30)
    for fold in folds_of(data, "time"):
        assert np.abs(order[fold.train][:, None] - order[fold.test]).min() > splits.GAP_FRAMES


def test_a_split_that_shares_targets_is_noticed():
    data = blob_dataset(GRID[:, 2:], session=GRID[:, 0])
    assert splits.shares_targets(data, folds_of(data, "session"))
    assert not splits.shares_targets(data, folds_of(data, "target"))


@pytest.mark.parametrize(
    ("kind", "message"),
    [("session", "only one session"), ("target", "twice"), ("given", "no given")],
)
def test_an_impossible_split_says_why(kind, message):
    with pytest.raises(InputError, match=message):
        folds_of(blob_dataset(SWEEP), kind)


def test_a_captures_own_split_is_the_default():
    session, target, *gaze = np.transpose(grid_gazes())
    data = blob_dataset(np.transpose(gaze), session=session, target=target)
    assert splits.default_split(data) == "target"
    assert splits.default_split(replace(data, held_out=session == 1)) == "given"
    assert splits.default_split(replace(data, held_out=session == 2)) == "target"


def test_a_given_split_of_whole_people_trains_one_model():
    session, _, *gaze = np.transpose(grid_gazes(sessions=4))
    data = blob_dataset(np.transpose(gaze), subject=session.astype(str), held_out=session > 1)
    evidence = score(data, "knn").evidence
    assert (evidence.split, evidence.subjects, evidence.models) == ("given", 2, {"knn": 1})


def test_one_still_per_target_holds_out_targets_but_numbered_video_frames_do_not():
    places = np.indices((9, 5)).reshape(2, -1).T * 4.0 - 12
    assert splits.default_split(blob_dataset(places, target=np.arange(45))) == "target"
    video = 15 * np.sin(np.outer(np.arange(300), [0.011, 0.017]))
    assert splits.default_split(blob_dataset(video, target=np.arange(300))) == "time"
