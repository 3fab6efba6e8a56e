import numpy as np
import pytest
from builders import BELOW, blob_dataset, grid_gazes, layout_of
from scipy import stats

from simeye import InputError, Layout, evaluate
from simeye.design.rig import assemble
from simeye.evaluation import buildability
from simeye.evaluation.intervals import Error
from simeye.evaluation.scoring import score

QUICK = {"subjects": 3, "frames": 450, "estimator": "kernel-ridge", "calibration": "from-scratch"}


def test_the_interval_is_students_over_units_however_many_frames_each_has():
    means, units = [1.0, 2.0, 2.5, 3.0], np.repeat([0, 1, 2, 3], [1000, 10, 10, 10])
    error = Error.of(np.take(means, units), units, "deg")
    assert error.mean == pytest.approx(np.mean(means))
    assert error.ci95 == pytest.approx(stats.t.interval(0.95, 3, np.mean(means), stats.sem(means)))
    assert Error.of(np.ones(1010), units[:1010], "deg").ci95 is None


def test_a_careless_split_looks_better_and_says_that_it_shares_targets():
    grid = np.array(grid_gazes(repeats=6))
    data = blob_dataset(grid[:, 2:], session=grid[:, 0])
    careless, honest = score(data, "knn", "session"), score(data, "knn")
    assert careless.error.mean < 0.01 < 5 < honest.error.mean
    assert (careless.evidence.shares_targets, honest.evidence.shares_targets) == (True, False)
    assert honest.evidence.units == 12


def test_the_result_does_not_depend_on_the_threads():
    one, two = (
        evaluate("one-below", subjects=2, frames=120, calibration="from-scratch", workers=n)
        for n in (1, 2)
    )
    assert one == two


def test_harder_conditions_and_fewer_pixels_cost_accuracy():
    ideal, mobile = (
        evaluate("one-below", conditions=name, **QUICK) for name in ("ideal", "mobile")
    )
    coarse = evaluate("one-below", resolution=1, **QUICK)
    assert 5 * ideal.error.mean < mobile.error.mean < coarse.error.mean / 2
    assert coarse.error.mean < 1.05 * coarse.chance.mean
    assert mobile.protocol.left_out["blink"] > 0


def test_a_camera_that_cannot_see_the_eye_scores_chance_and_is_unbuildable():
    result = evaluate(layout_of(look_at_mm=(38, -19, 60)), **QUICK)
    assert result.error.mean == pytest.approx(result.chance.mean, rel=0.05)
    assert result.buildable is False


def test_a_scene_camera_off_the_eye_adds_parallax_to_the_error():
    near = {"conditions": {"base": "ideal", "target_depth_mm": [200, 3000]}} | QUICK
    at_eye, at_hinge = (
        evaluate(layout_of().changed(gaze_origin_mm=origin), **near).error.mean
        for origin in ((31.5, 0, 0), (70, 10, 25))
    )
    assert at_hinge > at_eye + 1.5


@pytest.mark.parametrize(
    ("position", "keys", "kind"),
    [
        ((31.5, -4, 28), {}, "blocks view"),
        ((34, -22, 15.5), {}, "touches face"),
        (BELOW, {"light": [{"position_mm": (38.5, -19, 24)}]}, "overlap"),
        (BELOW, {"fov_deg": 10, "resolution_px": 100}, "too few native pixels"),
        ((35, -30, 31), {}, "cannot see eye"),
    ],
)
def test_an_unbuildable_layout_says_why(position, keys, kind):
    assert {p.kind for p in buildability.problems(assemble(layout_of(position, **keys)))} == {kind}


@pytest.mark.parametrize("position", [BELOW, (38, -18, 26)])
def test_an_ordinary_layout_is_buildable(position):
    assert not buildability.problems(assemble(layout_of(position)))
    assert not buildability.problems(assemble(Layout.load("three-around")))


@pytest.mark.parametrize(
    ("position", "message"),
    [((0.038, -0.018, 0.026), "not metres"), ((31, 0, 5), "inside the head")],
)
def test_a_layout_that_makes_no_sense_is_refused(position, message):
    with pytest.raises(InputError, match=message):
        evaluate(layout_of(position))


def test_the_real_core_capture_scores_three_degrees_or_less_on_unseen_targets(samples):
    result = evaluate(capture=samples / "pupil-core-9-targets")
    assert (result.split, result.pixels, result.protocol.units) == ("target", 25, 9)
    assert 2 < result.error.mean <= 3.0
