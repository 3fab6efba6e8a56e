import numpy as np
import pytest

from simeye import Study
from simeye.design import geometry
from simeye.design.conditions import Conditions, Protocol
from simeye.eye.states import make_schedule


def schedule_of(name):
    study = Study.load(name)
    schedule = make_schedule(study.conditions, study.protocol, np.random.default_rng(0))
    assert len(schedule.session) == len(schedule.target_mm) == study.protocol.frames
    return schedule, geometry.yaw_pitch(schedule.target_mm).round(6)


def test_a_grid_visits_each_target_once_in_steps_of_a_degree():
    _, gaze = schedule_of("invisibleeye-synthetic")
    assert len(np.unique(gaze, axis=0)) == 1600
    assert np.unique(gaze) == pytest.approx(np.arange(40) - 19.5)


def test_offset_grids_test_between_the_training_targets_on_another_wearing():
    schedule, gaze = schedule_of("invisibleeye-lab")
    train, test = gaze[~schedule.held_out], gaze[schedule.held_out]
    for axis, (count, step) in enumerate([(24, 1.45), (17, 1.30)]):  # as published
        lines = np.unique(train[:, axis])
        assert np.diff(lines) == pytest.approx(np.full(count - 1, step), abs=0.01)
        assert np.unique(test[:, axis]) == pytest.approx((lines[1:] + lines[:-1]) / 2, abs=1e-5)
    assert set(np.unique(gaze, axis=0, return_counts=True)[1]) == {5}
    assert np.array_equal(schedule.session, schedule.held_out)


def test_a_marker_is_swept_smoothly_from_a_new_distance_each_time():
    schedule, gaze = schedule_of("invisibleeye-mobile")
    assert (~schedule.held_out).sum() == 15_000
    assert np.ptp(gaze, axis=0) == pytest.approx([70, 60], abs=0.5)
    in_sweep = np.diff(schedule.time_s) < 1
    depths = np.linalg.norm(schedule.target_mm, axis=1).round(3)
    assert (~in_sweep).sum() + 1 == len(np.unique(depths)) == 16 * 6
    assert np.abs(np.diff(gaze, axis=0))[in_sweep].max() < 4
    assert not np.diff(schedule.session)[in_sweep].any()


@pytest.mark.parametrize("schedule", ["grid", "offset-grids"])
def test_a_coarse_grid_calibrates_and_the_whole_range_is_tested(schedule):
    protocol = Protocol(schedule=schedule, targets=3, frames=900)
    made = make_schedule(Conditions.load("mobile"), protocol, np.random.default_rng(0))
    gaze = geometry.yaw_pitch(made.target_mm).round(6)
    assert len(np.unique(gaze[~made.held_out], axis=0)) == 9
    assert len(np.unique(gaze[made.held_out], axis=0)) == 300
    assert np.ptp(gaze[made.held_out], axis=0) == pytest.approx([70, 60], rel=0.03)
