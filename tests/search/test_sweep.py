import json
from dataclasses import replace

import numpy as np
import pytest
from builders import blob_dataset, grid_gazes, tiny_study, write_capture

from simeye import InputError, Layout, Study, evaluate, read_summary, run
from simeye.dataset import splits
from simeye.design.sweep import Grid
from simeye.evaluation.cluster import start_workers
from simeye.results.sweep import refuse_mixtures
from simeye.search import sweep_driver
from simeye.search.sweep_people import draws
from simeye.search.sweep_points import Experiment

PROTOCOL = {"wearers": 3, "wearings": [16, 32]}
SWEEP = {
    "layouts": "three-around",
    "resolution_px": 3,
    "grid": [
        {"name": "count", "cameras": [1, 3]},
        {"name": "few", "use": "below", "estimators": "knn", "calibration_frames": [5, 30]},
    ],
    "figure": [{"title": "Count", "where": {"grid": "count"}, "x": "count"}],
    "published": [
        {"label": "a", "value": 4, "fitted": "mobile", "where": {"grid": "count", "count": 3}},
        {"label": "b", "value": 8, "where": {"grid": "count", "count": 1}},
        {"label": "c", "value": 8, "take": "best", "where": {"grid": "count", "count": 1}},
        {"label": "d", "value": 8, "where": {"count": 2}},
    ],
}


def study_of(**changes):
    return tiny_study(protocol=PROTOCOL, sweep=SWEEP | changes)


def outcome(folder):
    return [(folder / name).read_text() for name in ("trials.csv", "summary.json")]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("experiment")
    run(study_of(), folder, workers=1)
    return folder


def test_every_point_is_reported_and_is_what_evaluate_gives(finished):
    summary, whole = read_summary(finished), Layout.load("three-around")
    assert (len(summary.points), summary.front) == (6, ())
    alone = whole.changed(cameras=whole.cameras[1:2])
    keys = {"subjects": 3, "frames": 60, "resolution": 3, "estimator": "kernel-ridge"}
    assert summary.points[1].error == evaluate(alone, calibration="from-scratch", **keys).error
    assert [point.protocol.train_frames for point in summary.points[4:]] == [5, 30]
    assert [*summary.points[5].protocol.models] == ["knn"]


def test_published_values_are_marked_and_set_against_the_fitted_one(finished):
    summary = read_summary(finished)
    fitted, mean, best, missing = summary.published
    singles = [point.error.mean for point in summary.points[:3]]
    assert (fitted.role, fitted.baseline_ratio) == ("fitted", None)
    assert (mean.role, mean.baseline_ratio) == ("predicted", 0.5)
    assert mean.ratio == pytest.approx(np.mean(singles) / 8)
    assert (best.simeye, missing.simeye) == (min(singles), None)
    text = summary.text(finished)
    assert f"{fitted.simeye:.2f} deg" in text and "not measured" in text


def test_a_value_is_fitted_only_under_its_own_conditions_and_unbuildable_rigs_say_so(tmp_path):
    layout = Layout.load("invisibleeye-synthetic")
    study = study_of(layouts=[layout], use=["s0-b0", "s10-b0", "s40-b40"], grid=SWEEP["grid"][:1])
    summary = run(study, tmp_path, conditions="ideal", subjects=1, workers=1)
    assert summary.published[0].role == "predicted"
    frontal, _, corner, _ = summary.points
    assert "blocks the wearer's view" in frontal.problems[0]
    assert frontal.error.mean < frontal.chance / 2
    assert (corner.params["azimuth_deg"], corner.params["elevation_deg"]) == (40, -40)
    assert "3 of the points cannot be built" in summary.warnings[0]
    assert "cannot be built" in summary.text(tmp_path)


def test_a_stopped_experiment_resumes_on_dask_to_the_same_result(finished, tmp_path):
    def stop(progress):
        if progress.done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(study_of(), tmp_path, workers=1, progress=stop)
    seen = []
    with start_workers(2) as workers:
        run(study_of(), tmp_path, scheduler=workers.client, progress=seen.append)
    assert sorted({progress.done for progress in seen}) == [2, 3, 4, 5, 6]
    assert outcome(tmp_path) == outcome(finished)


def test_figures_may_change_without_measuring_again_but_grids_may_not(finished, monkeypatch):
    monkeypatch.delattr(sweep_driver, "score")
    figure = {"title": "Another <b>", "where": {"grid": "few"}, "x": "calibration_frames"}
    run(study_of(figure=[figure]), finished, workers=1)
    assert "Another &lt;b&gt;" in (finished / "report.html").read_text()
    assert Study.load(finished / "study.toml").sweep.figures[0].title == "Another <b>"
    with pytest.raises(InputError, match=r"differs in sweep\.resolution_px"):
        run(study_of(resolution_px=4), finished, workers=1)


def test_subsets_share_a_recording_that_is_read_once_and_must_not_change(tmp_path, monkeypatch):
    capture, calls = write_capture(tmp_path / "in", ("a", "b")), []
    prepare = sweep_driver._prepare
    monkeypatch.setattr(sweep_driver, "_prepare", lambda *a: calls.append(a) or prepare(*a))
    study = tiny_study(sweep={"cameras": [1, 2], "estimators": ["knn", "kernel-ridge"]})
    summary = run(study, tmp_path / "out", capture=capture, workers=1)
    expected = evaluate(Layout(cameras=[{"name": "b"}]), capture=capture, estimator="knn")
    assert (len(calls), len(summary.points), summary.points[2].error) == (1, 6, expected.error)
    (capture / "a3.png").write_bytes((capture / "a50.png").read_bytes())
    with pytest.raises(InputError, match=r"differs in source\.content"):
        run(study, tmp_path / "out", capture=capture, workers=1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"figure": [{"title": "t", "x": "count"}]}, "figure 't' would average .* differ in grid"),
        ({"figure": [{"title": "t", "x": "resolution"}]}, "Did you mean 'resolution_px'"),
        ({"figure": [{"title": "t", "x": "count", "where": {"grid": "fev"}}]}, "no grid 'fev'"),
        ({"use": "belw"}, "no camera 'belw'"),
        ({"subjects": 2, "training_subjects": 2}, "only one of them"),
        ({"subjects": 4}, "needs 4 subjects, and there are 3"),
        ({"calibration_among": 10}, "calibration_among needs calibration_frames"),
        ({"training_subjects": 1, "splits": "session"}, "split by subject"),
    ],
)
def test_bad_experiments_are_refused_before_any_work(changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run(study_of(**changes), tmp_path / "out", workers=1)
    assert not (tmp_path / "out").exists()


def test_an_option_that_would_change_nothing_is_refused(tmp_path):
    with pytest.raises(InputError, match="lists its own estimators"):
        run(study_of(estimators="knn"), tmp_path, estimator="network", workers=1)


@pytest.mark.parametrize("name", ["synthetic", "lab", "mobile"])
def test_each_published_value_of_invisibleeye_names_one_setting(name):
    study = Study.load(f"invisibleeye-{name}")
    points = [point.params for point in Experiment.of(study).points]
    refuse_mixtures(study, points)
    for selection in (*study.sweep.published, *study.sweep.figures):
        assert any(map(selection.holds, points))


def people_dataset():
    """Twelve people in two postures, four of them in glasses."""
    subject, posture = np.indices((12, 2, 3))[:2].reshape(2, -1)
    attributes = {"glasses": np.where(subject < 4, "yes", "no"), "posture": posture}
    return blob_dataset(np.zeros((72, 2)), subject=subject.astype(str), attributes=attributes)


@pytest.mark.parametrize(
    ("attribute", "group", "expected"),
    [  # people, frames and tested frames
        ("glasses", "no", {"within": (4, 24, 24), "all": (8, 48, 24), "mixed": (4, 24, 12)}),
        ("posture", "1", {"within": (12, 36, 36), "all": (12, 72, 36), "mixed": (12, 36, 18)}),
    ],
)
def test_partitions_have_equal_groups_and_a_mix_as_large_as_one(attribute, group, expected):
    data, found = people_dataset(), {}
    for params, people in draws(Grid(name="g", partitions=attribute), data, 0):
        if params["group"] == group:
            some = people.select(data)
            tested = some.attributes[attribute][~some.train_only]
            assert set(tested.astype(str)) == {group}
            found[params["training"]] = (len(set(some.subject)), len(some), len(tested))
    assert found == expected


def test_repeats_draw_other_people_and_are_dropped_where_they_cannot():
    drawn = list(draws(Grid(name="g", training_subjects=[3, 11], repeats=3), people_dataset(), 0))
    assert sorted(len(people.members) for _, people in drawn) == [4, 4, 4, 12]


def test_a_plan_sets_the_folds_and_calibrates_on_the_earliest_frames():
    rows = np.array(grid_gazes(repeats=1, sessions=15))
    data = blob_dataset(rows[:, 2:], session=rows[:, 0])
    codes = splits.groups(data, "session")
    counts = [len(splits.folds(data, "session", codes, 0, splits.Plan(n))) for n in (None, 3, 64)]
    assert counts == [5, 3, 15]
    backward = replace(data, time_s=-np.arange(len(data)))
    train = splits.Plan(None, 4, 6).thinned(backward, np.arange(len(data)), 0)
    assert len(set(train)) == 4 and set(train) <= set(range(6, 12))
    with pytest.raises(InputError, match="only 6 to train on"):
        splits.Plan(None, 7, 6).thinned(data, np.arange(len(data)), 0)


def test_the_report_draws_the_numbers_of_the_summary(finished, browser_page):
    run(study_of(), finished, workers=1)
    browser_page.goto((finished / "report.html").as_uri())
    browser_page.wait_for_selector("#figure-0 .point")
    drawn = browser_page.evaluate("document.getElementById('figure-0').data[0].y")
    means = json.loads((finished / "summary.json").read_text())["means"]
    assert drawn == [mean["error"]["mean"] for mean in means[:2]]
    assert "fitted" in browser_page.inner_text("#published")


def test_keys_that_only_make_layouts_never_change_what_a_sweep_does(tmp_path):
    def study(**keys):
        sweep = {"layouts": "one-below", "resolution_px": 3} | keys
        protocol = {"frames": 30, "people": 4}
        return Study.parse({"estimator": "knn", "protocol": protocol, "sweep": sweep}, "test")

    for keys in ({}, {"mirror": True}, {"use": "below"}, {"subsets": 1}, {"keep_lights": True}):
        assert not study(**keys).sweep.is_experiment
    mirrored = run(study(mirror=True), tmp_path / "front", workers=1).front[0]
    measured = run(study(mirror=True, report="all"), tmp_path / "all", workers=1).points[0]
    assert (mirrored.cameras, mirrored.protocol.subjects) == (2, 16)
    assert measured.error == mirrored.error
    with pytest.raises(InputError, match='estimators needs report = "all"'):
        study(report="front", estimators="knn")
