import numpy as np
import pytest
from builders import some_states

from simeye import Conditions
from simeye.design import geometry
from simeye.design.conditions import Protocol
from simeye.eye import states
from simeye.eye.wearers import NOMINAL, TISSUES, draw_wearer

PEOPLE = [draw_wearer(0, "test", index) for index in range(300)]


@pytest.mark.parametrize(
    ("trait", "mean", "deviation"),
    [
        (lambda w: 2 * w.half_ipd_mm, 63, 3.6),
        (lambda w: 2 * w.left.eyeball.limbus_radius, 11.71, 0.42),
        (lambda w: w.left.eyeball.cornea_radius, 7.77, 0.25),
        (lambda w: np.subtract(*w.left.lids_mm), 9.7, 1.2),
        (lambda w: np.hypot(*w.left.kappa_deg), 5.46, 1.33),
    ],
)
def test_the_population_has_the_published_means_and_spreads(trait, mean, deviation):
    values = [trait(wearer) for wearer in PEOPLE]
    assert np.mean(values) == pytest.approx(mean, abs=0.25 * deviation)
    assert np.std(values) == pytest.approx(deviation, rel=0.2)


def test_iris_colour_shows_in_visible_light_and_hardly_in_infrared():
    blue, infrared = np.array(
        [w.albedos((460.0, 850.0))[:, TISSUES.index("iris")] for w in PEOPLE]
    ).T
    assert blue.max() / blue.min() > 20
    assert infrared.max() / infrared.min() < 1.5


def test_cohorts_and_seeds_share_nobody():
    faces = {
        draw_wearer(seed, cohort, i).left for seed in (0, 1) for cohort in "ab" for i in range(5)
    }
    assert len(faces) == 20


def test_both_lines_of_sight_meet_at_the_target():
    target = np.array([[90.0, -40.0, 300.0]])
    outward, down = NOMINAL.left.kappa_deg
    ahead = states.eye_rotations(NOMINAL, np.array([[0, 0, 1e9]]))[0, 0]
    assert geometry.yaw_pitch(ahead[:, 2]) == pytest.approx([outward, -down])
    for side, rotation in zip(states.SIDES, states.eye_rotations(NOMINAL, target)[0], strict=True):
        sight = rotation @ ahead.T @ [0, 0, 1] * [side, 1, 1]
        assert geometry.angle_between(sight, target[0] - [side * 31.5, 0, 0]) < 1e-4


def test_every_rotation_has_its_axis_in_listings_plane():
    rotations = states.posed(NOMINAL, [(0, 0), (30, 25), (-20, 30)]).socket_from_eye[:, 0]
    turns = rotations[1:] @ rotations[0].T
    np.testing.assert_allclose(turns[:, 1, 0], turns[:, 0, 1], atol=1e-4)


def test_the_opening_narrows_on_downgaze_as_measured_and_shuts_in_a_blink():
    ahead, down = -np.diff(states.posed(NOMINAL, [(0, 0), (0, -40)]).lids_mm)[:, 0, 0]
    assert down - ahead == pytest.approx(6.4 - 9.7, abs=0.2)
    assert not np.diff(states.posed(NOMINAL, closure=1.0).lids_mm).any()


def test_test_wearings_are_never_training_wearings():
    schedule = states.make_schedule(Conditions.load("mobile"), Protocol(), np.random.default_rng(0))
    train, test = (set(schedule.session[schedule.held_out == side]) for side in (False, True))
    assert (len(train), len(test), train & test) == (16, 32, set())


def test_only_gaze_varies_when_ideal_and_slippage_has_its_stated_size_when_mobile():
    ideal, mobile = (some_states(frames=3000, conditions=name) for name in ("ideal", "mobile"))
    assert np.ptp(ideal.head_from_mount, axis=0).max() == np.ptp(ideal.pupil_mm) == 0
    pad = geometry.transformed(mobile.head_from_mount, states.NOSE_PAD_MM)
    np.testing.assert_allclose(pad.std(axis=0), Conditions.load("mobile").slip_between_mm, rtol=0.3)
