import numpy as np
import pytest
from estimators.tablet.faces import dataset_of, face, grid_capture

from simeye.dataset.dataset import BLINK
from simeye.estimators import estimator_class
from simeye.estimators.tablet import temporal
from simeye.estimators.tablet.front import NO_EYE
from simeye.estimators.tablet.tracker import Tracker, smoothed

RNG = np.random.default_rng(0)
TIMES = np.cumsum(RNG.uniform(1 / 30, 1 / 15, 120))
FIXATIONS = np.repeat([[0.0, 0], [10, 3]], 60, axis=0)
NOISY = FIXATIONS + RNG.normal(0, 0.5, FIXATIONS.shape)


def brightness_with_a_blink_at_20_and_a_lamp_at_50():
    level = 100 + np.random.default_rng(1).normal(0, 0.5, 80)
    level[18:23] += [5, 9, 12, 9, 5]
    level[50:] += 15
    return level


def test_six_frames_around_a_blink_are_skipped_and_none_at_a_lasting_change():
    skipped = temporal.blinks(brightness_with_a_blink_at_20_and_a_lamp_at_50())
    assert np.flatnonzero(skipped).tolist() == [18, 19, 20, 21, 22, 23]


def test_live_a_lasting_change_costs_no_more_than_a_blink():
    skipped = list(map(temporal.BlinkWatch(), brightness_with_a_blink_at_20_and_a_lamp_at_50()))
    assert np.flatnonzero(skipped).tolist() == [*range(18, 23), *range(50, 56)]


@pytest.mark.parametrize("live", [False, True])
def test_the_filter_steadies_fixations_and_keeps_the_jump(live):
    if live:
        smooth = np.array(list(map(temporal.LiveBilateral(2.0), NOISY, TIMES)))
    else:
        smooth = temporal.bilateral(NOISY, TIMES, 2.0)
    assert (smooth - FIXATIONS).std() < 0.3  # from 0.5
    assert np.abs(smooth - FIXATIONS)[57:63].max() <= np.abs(NOISY - FIXATIONS)[57:63].max() + 0.01


def test_the_filter_neither_fills_a_gap_nor_reaches_across_a_long_one():
    gaze = np.array([[0, 0], [np.nan, np.nan], [1, 1]])
    np.testing.assert_array_equal(temporal.bilateral(gaze, np.array([0, 0.1, 5]), 9.0), gaze)


@pytest.fixture(scope="module", params=["tabletgaze-mhog-knn-position", "screen"])
def model(request):
    kind = estimator_class(request.param)
    data = kind.prepare(grid_capture(3))
    return kind().fit(data, data.session)


def test_a_tracker_searches_once_follows_and_says_why_it_has_no_answer(model, monkeypatch):
    searches, find = [], type(model).find_pair
    counted = staticmethod(lambda frame: searches.append(1) or find(frame))
    monkeypatch.setattr(type(model), "find_pair", counted)
    tracker, looks = Tracker(model), [(1, 1)] * 10 + [(22, 13)] * 10
    seen = [tracker(face(g, centre=(75 + n / 2, 50)), n / 30) for n, g in enumerate(looks)]
    assert len(searches) == 1
    assert np.abs(np.array([gaze.point for gaze in seen]) - looks)[[5, -1]].max() < 3.5

    assert tracker(face(shut=True, centre=(85, 50)), 20 / 30).reason == BLINK
    searches.clear()
    lost = [tracker(np.zeros((100, 160), np.uint8), 1 + n / 30) for n in range(6)]
    assert {gaze.reason for gaze in lost} == {NO_EYE}
    assert np.isnan(lost[0].point).all()
    assert len(searches) == 1
    assert not tracker(face(centre=(50, 70)), 2.0).reason


def test_a_blink_in_a_recorded_video_is_left_out_and_counted(model):
    frames = [face(shut=n in (11, 12, 13)) for n in range(24)]
    data = model.prepare(
        dataset_of({"front": frames}, np.zeros((24, 2)), time_s=np.arange(24) / 30)
    )
    assert data.left_out_counts() == {BLINK: 6}
    assert np.isnan(model.predict(data)[11:14]).all()


def test_smoothing_keeps_to_each_session_in_any_row_order(model):
    columns = {"session": np.array([0, 1, 0]), "time_s": np.array([0.03, 0.01, 0])}
    gaze = np.array([[1.0, 0], [0.9, 0], [0, 0]])
    smooth = smoothed(model, dataset_of({}, gaze, **columns), gaze)
    np.testing.assert_allclose(smooth[:, 0], [0.5, 0.9, 0.5], atol=0.05)
