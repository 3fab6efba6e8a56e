import json
import os
from dataclasses import replace

import numpy as np
import pytest
from builders import blob_dataset, grid_gazes, layout_of, tiny_study, write_capture
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from simeye import InputError, Protocol, Study, evaluate, run
from simeye.api.options import Options
from simeye.cli.commands import app
from simeye.dataset import calibration
from simeye.design.rig import assemble
from simeye.evaluation import population
from simeye.eye.targets import calibration_places
from simeye.sources import cache
from simeye.sources.sitting import Production

LAYOUT = layout_of(mirror=True, resolution_px=4)
QUICK = {"subjects": 4, "frames": 240, "people": 24, "estimator": "kernel-ridge"}


def test_nine_points_are_the_default_and_points_help():
    errors = {by: evaluate(LAYOUT, calibration=by, **QUICK) for by in (None, "none", "All Frames")}
    protocol = errors[None].protocol
    assert (protocol.calibration, protocol.people, protocol.train_sessions) == ("9-point", 24, 1)
    assert "24 other simulated people" in str(protocol)
    assert errors["All Frames"].error.mean < errors[None].error.mean < errors["none"].error.mean
    np.testing.assert_array_equal(errors[None].frames.labels, errors["none"].frames.labels)


def test_the_json_names_the_calibration_and_the_people(tmp_path):
    (tmp_path / "pair.toml").write_text(LAYOUT.toml())
    options = [f"--{key}={value}" for key, value in QUICK.items()]
    arguments = ["evaluate", f"{tmp_path}/pair.toml", "--json", "--calibration=5 Points", *options]
    protocol = json.loads(CliRunner().invoke(app, arguments).stdout)["protocol"]
    assert (protocol["calibration"], protocol["people"]) == ("5-point", 24)


def test_a_model_is_cached_by_what_decides_it(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMEYE_CACHE", str(tmp_path))
    keys = QUICK | {"people": 6, "subjects": 1, "frames": 60}
    first = evaluate(LAYOUT, workers=2, **keys)
    same = [{"workers": 1}, {"calibration": "1-point"}, {"subjects": 2, "frames": 90}]
    again = [evaluate(LAYOUT.changed(name="other"), **keys | change) for change in same]
    (entry,) = cache.folder("models").iterdir()
    assert again[0].error == first.error
    assert os.name == "nt" or not entry.parent.stat().st_mode & 0o077
    others = [
        {"seed": 1}, {"people": 7}, {"conditions": "lab"}, {"resolution": 3}, {"estimator": "knn"},
        {"protocol": {"tolerance_deg": 1}}, {"population": {"lids": {"upper_mm": {"mean": 3.3}}}},
    ]  # fmt: skip
    for change in others:
        evaluate(LAYOUT, **keys | change)
    assert len(list(cache.folder("models").iterdir())) == 1 + len(others)
    entry.write_bytes(entry.read_bytes()[:200])
    assert evaluate(LAYOUT, **keys).error == first.error


def test_nobody_tested_is_in_the_population_and_each_has_a_unit_and_a_wearing_of_their_own():
    simulator, rig = Options.of(frames=90).simulator(), assemble(LAYOUT)
    tested, recorded = (
        [Production(people, rig).sitting(n) for n in range(2)]
        for people in (simulator, population.recorded(simulator))
    )
    assert len({sitting.whole().subject[0] for sitting in tested + recorded}) == 4
    assert len({sitting.rig.cameras[0].placement for sitting in tested + recorded}) == 4
    points, test, middles = tested[0].calibration(9), tested[0].tested(), tested[0].recentring()
    assert len(set(points.session)) == 1 and points.session[0] not in test.session
    assert (np.ptp(test.labels, axis=0) > np.ptp(points.labels, axis=0)).all()
    assert set(middles.session) == set(test.session) and np.abs(middles.labels).max() < 1e-6


@pytest.mark.parametrize(("points", "side"), [(1, 1), (9, 3), (25, 5)])
def test_square_numbers_of_points_make_grids(points, side):
    places = calibration_places(points)
    assert len(np.unique(places, axis=0)) == points
    assert len(np.unique(places[:, 0])) == len(np.unique(places[:, 1])) == side


@pytest.mark.parametrize(
    ("keys", "meant"),
    [
        ({}, "9-point"),
        ({"protocol": {"frames": 600}}, "9-point"),
        ({"protocol": {"Wearings": [4, 8]}}, "from-scratch"),
        ({"protocol": {"schedule": "marker"}}, "from-scratch"),
        ({"protocol": {"split": "subject"}}, "from-scratch"),
        ({"protocol": {"wearings": [4, 8], "calibration": "none"}}, "none"),
        ({"estimator": "pupil"}, "from-scratch"),
        ({"source": {"path": "."}}, "from-scratch"),
        ({"sweep": {"layouts": "one-below", "calibration_frames": [10]}}, "from-scratch"),
        ({"tablet": {"screen_mm": [200, 120]}, "estimator": "screen-5"}, "5-point"),
    ],
)
def test_a_study_keeps_its_meaning_even_when_it_is_saved_again(keys, meant, tmp_path):
    study = Study.parse(keys, "test")
    (tmp_path / "again.toml").write_text(study.toml())
    assert (
        study.settled.calibration
        == Study.load(tmp_path / "again.toml").settled.calibration
        == meant
    )


def test_a_changed_protocol_keeps_its_calibration_in_a_file():
    changed = Protocol().changed(wearings=(2, 2))
    assert (
        Protocol.parse(changed.table(), "file").calibrated_by == changed.calibrated_by == "9-point"
    )


def test_the_papers_experiments_stay_from_scratch():
    names = [name for name in Study.names() if name.startswith(("invisibleeye", "tabletgaze"))]
    assert {Study.load(name).settled.calibration for name in names} == {"from-scratch"}


def test_a_study_reports_what_evaluate_gives_and_its_file_names_the_calibration(tmp_path):
    summary = run(tiny_study(), tmp_path, calibration="5-point", people=6, workers=1)
    best, keys = summary.front[0], {"estimator": "kernel-ridge", "people": 6}
    protocol = {"calibration": "5-point", "frames": 60, "wearings": [4, 3]}
    assert evaluate(tmp_path / best.layout, protocol=protocol, **keys).error == best.error
    assert Study.load(tmp_path / "study.toml").protocol.calibration == "5-point"


def test_an_experiment_can_have_a_population_model_at_each_point(tmp_path):
    sweep = {"layouts": [LAYOUT], "resolution_px": [2, 4], "report": "all"}
    protocol = {"people": 24, "wearers": 4, "frames": 240}
    study = Study.parse({"estimator": "kernel-ridge", "sweep": sweep, "protocol": protocol}, "test")
    assert run(study, tmp_path, workers=1).points[1].error == evaluate(LAYOUT, **QUICK).error


def test_each_estimator_of_a_sweep_has_its_own_default_calibration(tmp_path):
    sweep = {"layouts": "one-below", "resolution_px": 48, "estimators": ["knn", "pupil"]}
    protocol = {"people": 4, "wearers": 1, "frames": 90}
    summary = run(Study.parse({"sweep": sweep, "protocol": protocol}, "test"), tmp_path, workers=1)
    assert [point.protocol.calibration for point in summary.points] == ["9-point", "from-scratch"]
    assert "9-point" in str(summary) and "from scratch" in str(summary)


def test_a_search_on_one_persons_capture_refuses_a_population_before_any_trial(tmp_path):
    take = write_capture(tmp_path / "take")
    with pytest.raises(InputError, match="at least 8 people"):
        run("capture", tmp_path / "out", capture=take, calibration="5-point", split="target")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"calibration": "nine"}, "such as 9-point"),
        ({"calibration": "100-point"}, "up to 99"),
        ({"people": 2}, "people"),
        ({"calibration": "from-scratch", "people": 50}, "from-scratch has none"),
        ({"calibration": "9-point", "split": "target"}, "takes no split"),
        ({"calibration": "9-point", "estimator": "screen-5"}, "is a 5-point"),
        ({"model": "m.npz"}, "give --capture"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        evaluate(LAYOUT, **keys)


def person(sessions):
    rows = np.array(grid_gazes(repeats=12, sessions=sessions))
    return blob_dataset(rows[:, 2:], session=rows[:, 0])


@given(st.integers(1, 11), st.integers(1, 2))
def test_a_capture_is_never_tested_on_its_calibrations_targets_or_needlessly_on_its_wearing(
    points, sessions
):
    data = person(sessions)
    looks = calibration.looks(data, points)
    frames, test = calibration.frames_of(data, looks), calibration.for_testing(data, looks)
    seen, test = {*map(tuple, frames.labels)}, test.select(test.usable)
    assert len(seen) == points and not seen & {*map(tuple, test.labels)}
    assert (set(frames.session), set(test.session)) == ({0}, {sessions - 1})


def test_gaze_that_never_rests_calibrates_on_half_seconds_with_a_gap_around_each():
    time_s = np.arange(1200) / 60
    data = replace(blob_dataset(15 * np.sin(np.outer(time_s, [1, 1.7]))), time_s=time_s)
    looks = calibration.looks(data, 5)
    tested = time_s[calibration.for_testing(data, looks).usable]
    assert all(0.4 < np.ptp(time_s[look]) <= 0.5 for look in looks)
    assert np.abs(tested[:, None] - time_s[np.concatenate(looks)]).min() > 0.3


def test_too_many_points_for_a_capture_are_refused():
    with pytest.raises(InputError, match="needs 25 targets in one wearing"):
        calibration.looks(person(2), 25)
    with pytest.raises(InputError, match="leaves none to test on"):
        calibration.for_testing(person(2), calibration.looks(person(2), 12))
