import numpy as np
import pytest
from builders import layout_of

from simeye import Conditions, Frame, InputError, Layout
from simeye.dashboard import figures, gaze_trace, insights, study_figures
from simeye.dashboard.previews import Moment, previews
from simeye.design import frame_mesh
from simeye.design.cost import Cost
from simeye.design.rig import assemble
from simeye.evaluation import buildability
from simeye.evaluation.intervals import Error
from simeye.mounts import mount_of
from simeye.mounts.base import Problem
from simeye.mounts.glasses.mount import Glasses
from simeye.render.camera import Setting, SimulatedCamera
from simeye.render.view import View
from simeye.results.records import Design, Trial

BELOW, ABOVE = [34, -20, 26], [30, 18, 28]


def error(mean):
    return Error(mean, mean / 2, mean * 3, (mean - 0.1, mean + 0.2), "deg")


def trial(number, mean, cameras=1, side=5, at=BELOW, problems=(), **params):
    layout = {"camera": [{"position_mm": at}]}
    cost = Cost(cameras, cameras * side**2)
    return Trial(number, params, layout, cost, problems, mean and error(mean))


def test_the_front_keeps_screened_and_confirmed_errors_apart():
    design = Design("", 0, 1, 25, None, None, error(2), error(20), None)
    screened, confirmed = figures.front_figure([design], [trial(0, 3), trial(1, None)]).data
    assert (screened.y, screened.error_y.array) == ((3,), None)
    assert confirmed.y == (2,)
    assert confirmed.error_y.array == pytest.approx([0.2])
    assert confirmed.error_y.arrayminus == pytest.approx([0.1])


def test_the_interval_of_the_mean_is_not_drawn_on_another_statistic():
    design = Design("", 0, 1, 25, None, None, error(2), error(20), None)
    confirmed = figures.front_figure([design], statistic="p95").data[1]
    assert (confirmed.y, confirmed.error_y.array) == ((6,), None)


def test_an_unknown_cost_is_left_off_the_axis_and_not_drawn_at_zero():
    design = Design("", 0, 1, 25, None, None, error(2), error(20), None)
    assert [t.x for t in figures.front_figure([design], [trial(0, 3)], "power_mw").data] == [()]


def test_thinning_keeps_the_best_dot_at_each_cost():
    rng = np.random.default_rng(0)
    points = np.column_stack([rng.choice([4, 25, 400], 10_000), rng.lognormal(size=10_000)])
    kept = points[figures.distinct_dots(points)]
    assert len(kept) < 200
    for cost in (4, 25, 400):
        assert kept[kept[:, 0] == cost, 1].min() == points[points[:, 0] == cost, 1].min()


def test_curves_hold_the_best_trial_at_each_point_and_each_improvement():
    trials = [trial(0, 5), trial(1, 6), trial(2, 4, side=8), trial(3, 3), trial(4, 9, cameras=2)]
    assert insights.best_by_resolution(trials) == {1: {5: 3, 8: 4}, 2: {5: 9}}
    assert insights.improvements(trials[::-1]) == {1: {0: 5, 2: 4, 3: 3}, 2: {4: 9}}


def test_a_place_is_not_credited_for_the_dear_layouts_that_were_tried_there():
    cheap = [trial(n, 8, side=2) for n in range(9)] + [trial(9, 16, side=2, at=ABOVE)]
    dear = [trial(n, 1, side=20) for n in range(10, 14)]
    dear += [trial(n, 2, side=20, at=[-30, 18, 28]) for n in range(14, 17)]
    found = {place.position_mm: place for place in insights.places(cheap + dear)}
    assert found[34, -20].relative_error == pytest.approx(1)
    assert (found[30, 18].relative_error, found[30, 18].trials) == (pytest.approx(2), 4)


def test_importance_finds_the_parameter_that_sets_the_error():
    draws = np.random.default_rng(0).uniform(size=(80, 2)).tolist()
    trials = [trial(n, 1 + a, a=a, b=b, c=n % 2 == 0, d=1) for n, (a, b) in enumerate(draws)]
    shares = insights.importance(trials)
    assert shares["a"] > 0.6
    assert "d" not in shares
    assert insights.importance(trials[:5]) == {}


def test_a_trial_counts_once_for_each_kind_of_problem():
    twice = (Problem("overlap", "", 1),) * 2 + (Problem("<b>", "", 1),)
    counts = insights.unbuildable(
        [trial(0, None, problems=twice), trial(1, None, problems=twice[:1])]
    )
    assert counts == {"overlap": 2, "<b>": 1}
    assert study_figures.bars_figure(counts, "", "d").data[0].y == ("overlap", "&lt;b&gt;")


def test_only_the_part_that_breaks_a_constraint_is_marked():
    layout = layout_of()
    in_the_way = layout.cameras[0].changed(name="eye 2", position_mm=(31, 0, 28))
    rig = assemble(layout.changed(cameras=(*layout.cameras, in_the_way), lights=()))
    marks = figures.marked_figure(rig, buildability.problems(rig)).select_traces({"name": "fault"})
    assert [(mark.x, mark.y, mark.z) for mark in marks] == [((31,), (0,), (28,))]


def test_the_frames_outline_spans_its_mesh():
    frame = Frame.load("round")
    points = np.vstack(Glasses(frame).board().front[-1].loops)
    bounds = [points.min(axis=0), points.max(axis=0)]
    np.testing.assert_allclose(bounds, frame_mesh.solid(frame).bounds[:, :2], atol=0.25)


def test_a_preview_shows_what_the_simulator_records_even_after_the_camera_moves():
    conditions, moment = Conditions.load("mobile"), Moment(yaw_deg=15, slip_mm=(0, 1, 0), wearer=2)
    for position in ((12.5, -12, 27), (50, -27, 33)):  # the second looks past the rim
        rig = assemble(layout_of(position))
        camera = SimulatedCamera(View.of(rig, rig.cameras[0]), conditions)
        recorded = camera.record(moment.states(mount_of(rig.layout), Setting(conditions)), 0)[0]
        shown = previews(rig, Setting(conditions), moment)[0].true[..., 0]
        np.testing.assert_allclose((shown / 255) ** 2.2, recorded, atol=0.005)
    assert camera.view.obstacle is not None


def test_a_gaze_trace_keeps_its_gaps_and_its_two_series_apart(tmp_path):
    header = "frame,time_s,screen_x_cm,screen_y_cm,raw_screen_x_cm,raw_screen_y_cm\n"
    path = tmp_path / "gaze.csv"
    path.write_text(header + "0,0,1,2,1,2\n1,0.1,1,3,4,6\n2,0.2,,,,\n")
    trace = gaze_trace.read_trace(path)
    assert trace.steps == (5, 1)
    before, after = gaze_trace.trace_figure(trace, 1).data
    np.testing.assert_equal([before.y, after.y], [[2, 6, np.nan], [2, 3, np.nan]])
    path.write_text(header + "0,0,left,2,1,2\n")
    with pytest.raises(InputError, match="not a table of numbers"):
        gaze_trace.read_trace(path)


def test_an_upright_tablet_is_drawn_no_taller_than_one_on_its_side():
    wide = Layout.load("galaxy-tab-s")
    tall = wide.changed(tablet=wide.tablet.changed(screen_mm=(70, 150)))
    heights = [
        figures.layouts_figure([assemble(one)]).layout.scene.aspectratio.y for one in (wide, tall)
    ]
    assert heights[1] == pytest.approx(heights[0], rel=0.05)
