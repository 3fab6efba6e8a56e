"""Users' own estimators, samplers, costs and constraints, and their own protocols."""

import csv
import json

import optuna
import pytest
import torch
from builders import tiny_study
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.svm import SVR
from typer.testing import CliRunner

import simeye
from simeye import InputError, Layout, compare, evaluate, run, stress
from simeye.cli.commands import app
from simeye.estimators import own_module
from simeye.evaluation.cluster import start_workers
from simeye.evaluation.identity import code_identity

SMALL = {"subjects": 2, "frames": 240, "people": 6}


def dropping(pixels):
    layers = (torch.nn.Linear(pixels, 32), torch.nn.Dropout(0.02), torch.nn.Tanh())
    return torch.nn.Sequential(*layers, torch.nn.Linear(32, 2))


@pytest.mark.parametrize(
    "estimator",
    [Ridge(), SVR(), ExtraTreesRegressor(10), dropping, lambda: torch.nn.LazyLinear(2)],
    ids=["ridge", "one output", "random", "module", "lazy module"],
)
def test_an_own_estimator_learns_and_does_not_depend_on_threads(estimator, monkeypatch):
    monkeypatch.setattr(own_module, "STEPS", 150)
    keys = SMALL | {"calibration": "from-scratch", "people": None}
    one, two = (evaluate("three-around", estimator=estimator, workers=n, **keys) for n in (1, 2))
    assert one.error == two.error
    assert one.error.mean < 0.45 * one.chance.mean
    assert one.protocol.estimator.startswith("own ")


def test_an_own_estimator_can_be_the_population_model():
    result = evaluate("three-around", estimator=Ridge(), **SMALL | {"people": 30})
    assert result.error.mean < 0.45 * result.chance.mean
    assert (result.protocol.models, result.protocol.calibration) == ({"own Ridge": 2}, "9-point")


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (Ridge, r"as in Ridge\(\)"),
        (torch.nn.Linear(25, 2), "a function that makes a new module"),
        (3, "give a name"),
        (lambda pixels: torch.nn.Linear(pixels, 3), r"into \(frames, 2\)"),
    ],
)
def test_what_is_no_estimator_is_refused(estimator, cause):
    with pytest.raises(InputError, match=cause):
        evaluate("one-below", estimator=estimator, **SMALL)


def test_own_code_runs_on_a_cluster_as_it_does_here(tmp_path):
    class Local(Ridge):
        """No worker could import this."""

    jobs = {
        "compare": lambda **how: compare(
            ["one-below", "pupil-core"], estimator=Local(), **SMALL, **how
        ),
        "stress": lambda **how: stress(
            "one-below", estimator=Local(), subjects=1, frames=240, people=4, **how
        ),
        "run": lambda **how: run(tiny_study(), tmp_path / str(list(how)), estimator=Local(), **how),
    }
    with start_workers(2) as workers:
        for name, job in jobs.items():
            assert job(scheduler=workers.client) == job(workers=1), name


def height(layout):
    return 30 + max(camera.position_mm[1] for camera in layout.cameras)


def test_a_search_takes_a_sampler_a_cost_a_constraint_and_the_95th_percentile(tmp_path):
    study = tiny_study(search={"trials": 10, "error": "p95", "objectives": [], "finalists": 2})
    own = {
        "sampler": optuna.samplers.RandomSampler(5),
        "cost": height,
        "constraint": lambda layout: len(layout.cameras) == 1,
        "estimator": Ridge(),
    }
    summary = run(study, tmp_path, workers=1, **own)
    assert summary.unbuildable["own constraint"] > 0
    for design in summary.front:
        layout = Layout.load(tmp_path / design.layout)
        assert (len(layout.cameras), design.own_cost) == (1, height(layout))
        assert design.protocol.estimator == "own Ridge"
    assert "95th-percentile error" in summary.recommendation.reason
    copy = optuna.load_study(study_name="tiny", storage=f"sqlite:///{tmp_path}/optuna.sqlite")
    assert copy.metric_names == ["log10_p95_error", "log10_own"]
    assert "Ridge" not in (tmp_path / "study.toml").read_text()

    run(study, tmp_path, workers=1, trials=14, **own)
    rows = list(csv.DictReader((tmp_path / "trials.csv").read_text().splitlines()))
    assert len({row["param.cam1.around"] for row in rows}) == 14
    with pytest.raises(InputError, match=r"differs in own\.estimator"):
        run(study, tmp_path, workers=1, **own | {"estimator": Ridge(alpha=2)})
    with pytest.raises(InputError, match=r"needs simeye\.run\(cost="):
        run(tmp_path / "study.toml", tmp_path, workers=1)


@pytest.mark.parametrize(
    ("own", "cause"),
    [
        ({"cost": lambda layout: 0}, "above 0"),
        ({"constraint": lambda layout: None}, "Return True"),
        ({"sampler": "tpe"}, "Optuna sampler object"),
    ],
)
def test_own_code_that_answers_nonsense_is_refused(tmp_path, own, cause):
    with pytest.raises(InputError, match=cause):
        run(tiny_study(), tmp_path, workers=1, **own)


def test_a_functions_identity_follows_its_logic_and_what_it_closes_over():
    def limited(most):
        return lambda layout: len(layout.cameras) <= most

    assert code_identity(limited(2)) == code_identity(limited(2)) != code_identity(limited(3))
    assert code_identity(lambda x: x + 1) != code_identity(lambda x: x - 1)


def test_a_protocol_may_be_a_table_a_file_or_settings_on_the_command_line(tmp_path):
    table = {"wearings": [2, 3], "frames": 90, "schedule": "marker", "reporting_wearers": 2}
    (tmp_path / "study.toml").write_text("[protocol]\nwearings = [2, 3]\nreporting_wearers = 2")
    result = evaluate("one-below", protocol=table, estimator="knn")
    assert (result.protocol.train_sessions, result.protocol.subjects) == (2, 2)
    settings = (tmp_path / "study.toml", "frames=90", "Schedule = marker")
    options = [f"--protocol={setting}" for setting in settings]
    printed = CliRunner().invoke(
        app, ["evaluate", "one-below", "--estimator=knn", "--json", *options]
    )
    assert json.loads(printed.stdout)["error"]["mean"] == result.error.mean
    with pytest.raises(InputError, match="Did you mean 'wearings'"):
        evaluate("one-below", protocol="wearing=[2,3]")


def test_another_population_changes_who_is_scored():
    squinting = {"lids": {"upper_mm": {"mean": 2.6, "sd": 0.1}}}
    usual, other = (
        evaluate("one-below", population=people, estimator="knn", **SMALL).error.mean
        for people in (simeye.Population.load("adults"), squinting)
    )
    assert usual != other


@pytest.mark.parametrize("command", ["stress", "compare"])
def test_an_interrupted_review_resumes_without_repeating_its_work(command, tmp_path):
    def review(out, progress=lambda done, total: None, seed=0):
        keys = {"subjects": 1, "frames": 240, "estimator": "knn", "workers": 1, "seed": seed}
        keys["people"] = 4
        layouts = "one-below" if command == "stress" else ["one-below", "pupil-core"]
        return getattr(simeye, command)(layouts, out, progress=progress, **keys)

    def stop(done, total):
        if done == total - 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        review(tmp_path, stop)
    with pytest.raises(InputError, match="other settings"):
        review(tmp_path, seed=1)
    left = []
    assert review(tmp_path, lambda done, total: left.append(total - done)) == review(None)
    assert left == [1, 0]
    assert len(list(tmp_path.iterdir())) == 2
