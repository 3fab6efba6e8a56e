import csv
import json
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import optuna
import psutil
import pytest
from builders import tiny_study, write_cad, write_capture
from distributed import Client

from simeye import (
    Conditions,
    InputError,
    Layout,
    Sensor,
    evaluate,
    read_summary,
    render_dataset,
    run,
)
from simeye.design.rig import assemble
from simeye.evaluation import buildability, identity
from simeye.evaluation.cluster import start_workers
from simeye.results.reader import StudyReader
from simeye.results.store import open_store
from simeye.search.stages import Stages

LONGER = tiny_study(search={"trials": 26})


def outcome(folder):
    return [(folder / name).read_text() for name in ("trials.csv", "summary.json")]


def rows(folder):
    return list(csv.DictReader((folder / "trials.csv").read_text().splitlines()))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study") / "out"
    run(LONGER, folder, workers=1)
    return folder


@pytest.fixture(scope="module")
def cluster():
    with start_workers(2) as workers:
        yield workers.client


def test_the_folder_holds_what_the_docs_promise(finished):
    best = json.loads((finished / "summary.json").read_text())["front"][0]
    layout = Layout.load(finished / best["layout"])
    assert not buildability.problems(assemble(layout))
    assert list(best["error"]) == ["mean", "median", "p95", "ci95", "unit"]
    assert best["protocol"]["subjects"] == 16
    assert [int(row["number"]) for row in rows(finished)] == list(range(26))
    assert (
        len(
            optuna.load_study(
                study_name="tiny", storage=f"sqlite:///{finished}/optuna.sqlite"
            ).trials
        )
        == 26
    )
    assert read_summary(finished).front[0].error.mean == best["error"]["mean"]


def test_the_three_stages_share_no_wearer():
    stages, layout = Stages.of(tiny_study()), Layout.load("one-below")
    people = [
        set(stages.simulator(stage).dataset(layout).subject)
        for stage in ("screening", "choosing", "reporting")
    ]
    assert len(set.union(*people)) == sum(map(len, people)) == 18


def test_evaluate_reproduces_a_fronts_figure(tmp_path):
    study = tiny_study(search={"trials": 2}, protocol={"wearings": [16, 32]})
    best = run(study, tmp_path, workers=1).front[0]
    assert (
        evaluate(
            tmp_path / best.layout, frames=60, estimator="kernel-ridge", calibration="from-scratch"
        ).error
        == best.error
    )


def test_two_workers_give_the_one_worker_result_and_listen_only_on_loopback(
    finished, cluster, tmp_path
):
    run(LONGER, tmp_path, scheduler=cluster)
    assert outcome(tmp_path) == outcome(finished)
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    hosts = {
        c.laddr.ip
        for process in processes
        for c in process.net_connections()
        if c.status == "LISTEN"
    }
    assert hosts == {"127.0.0.1"}


def test_pyrender_works_inside_workers(opengl, cluster, tmp_path):
    keys = {"renderer": "pyrender", "subjects": 2, "frames": 30}
    render_dataset("one-below", tmp_path / "a", scheduler=cluster, **keys)
    render_dataset("one-below", tmp_path / "b", workers=1, **keys)
    a, b = ((tmp_path / name / "shards" / "000001.npz").read_bytes() for name in "ab")
    assert a == b


def test_a_killed_run_resumes_to_the_same_result(finished, tmp_path):
    (tmp_path / "study.toml").write_text(LONGER.toml())
    command = [
        sys.executable,
        "-m",
        "simeye",
        "run",
        tmp_path / "study.toml",
        "--out",
        tmp_path / "out",
        "--workers=1",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("screening 19/"))
        time.sleep(0.02)
        process.kill()
    with open_store(tmp_path / "out") as store:
        assert len(store.trials()) >= 19
    assert not (tmp_path / "out" / "summary.json").exists()
    run(LONGER, tmp_path / "out", workers=1)
    assert outcome(tmp_path / "out") == outcome(finished)


@pytest.mark.parametrize("sampler", ["auto", "tpe", "nsga2"])
def test_an_interrupted_search_proposes_what_an_unbroken_one_does(sampler, tmp_path, monkeypatch):
    from simeye.evaluation.intervals import Error
    from simeye.evaluation.scoring import Score

    def instant(self, stage, layout):
        if stage != "screening":
            raise KeyboardInterrupt
        error = Error(
            1 + abs(np.mean([c.position_mm[1] for c in layout.cameras]) + 19), 1, 1, None, "deg"
        )
        return Score(error, error, None)

    def proposals(folder, *totals):
        for total in totals:
            with pytest.raises(KeyboardInterrupt):
                run(tiny_study(search={"sampler": sampler}), folder, trials=total, workers=1)
        with open_store(folder) as store:
            return list(store.trials().values())

    monkeypatch.setattr(Stages, "score", instant)
    unbroken = proposals(tmp_path / "a", 56)
    assert proposals(tmp_path / "b", 29, 51, 56) == unbroken
    if sampler == "auto":
        early, late = (
            np.median([t.screened.mean for t in part if t.screened])
            for part in (unbroken[:16], unbroken[36:])
        )
        assert late < early / 2


def test_a_changed_study_is_never_mixed_into_an_old_folder(finished):
    before = outcome(finished)
    with pytest.raises(InputError, match=r"differs in seed\."):
        run(LONGER, finished, seed=1, workers=1)
    with pytest.raises(InputError, match=r"differs in protocol\.frames"):
        run(LONGER, finished, frames=90, workers=1)
    assert outcome(finished) == before


def test_a_folder_in_use_or_of_other_files_is_refused(finished, tmp_path):
    with open_store(finished), pytest.raises(InputError, match="another run"):
        run(LONGER, finished, workers=1)
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(InputError, match="not a study folder"):
        run(LONGER, tmp_path, workers=1)


def test_layouts_over_budget_are_not_scored_and_an_empty_front_says_why(tmp_path):
    summary = run(tiny_study(budget={"power_mw": 1}), tmp_path, workers=1)
    assert (summary.front, summary.unbuildable["over budget"]) == ((), 6)
    assert all(
        row["error"] == "" and "over the budget" in row["problems"] for row in rows(tmp_path)
    )


def test_a_sweep_runs_its_whole_grid_and_names_stay_text(tmp_path):
    layout = Layout.load("three-around").changed(name="=1+1")
    run(
        tiny_study(sweep={"layouts": [layout], "cameras": [1, 3], "resolution_px": [1, 3]}),
        tmp_path,
        workers=1,
    )
    assert sorted(int(row["pixels"]) for row in rows(tmp_path)) == [1, 1, 1, 3, 9, 9, 9, 27]
    assert {row["param.layout"] for row in rows(tmp_path)} == {"'=1+1"}


def test_a_study_on_a_users_frame_keeps_its_own_copy_of_the_mesh(tmp_path):
    summary = run(tiny_study(frame={"cad": write_cad(tmp_path)}), tmp_path / "out", workers=1)
    (tmp_path / "frame.stl").unlink()
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    rig = assemble(Layout.load(moved / summary.front[0].layout))
    assert rig.frame.cad is not None
    assert not any("bracket" in note for note in buildability.notes(rig))


def test_a_recordings_front_is_tested_on_targets_that_the_search_never_saw(tmp_path):
    study = tiny_study(source={"path": write_capture(tmp_path / "in", ("a", "b"))})
    stages, layout = Stages.of(study), Layout(cameras=[{"name": "a"}])
    searched = set(
        map(tuple, stages._recorded("screening").dataset(layout).labels.astype(np.float32))
    )
    reported = set(map(tuple, stages.score("reporting", layout).frames.labels))
    assert (len(searched), len(reported), searched & reported) == (8, 4, set())
    assert run(study, tmp_path / "out", workers=1).front[0].protocol.units == 4
    (tmp_path / "in" / "a3.png").write_bytes((tmp_path / "in" / "a50.png").read_bytes())
    with pytest.raises(InputError, match=r"differs in source\.content"):
        run(study, tmp_path / "out", workers=1)


def test_a_full_disk_is_a_clear_message_and_the_study_resumes(finished, tmp_path):
    pytest.importorskip("resource")
    (tmp_path / "study.toml").write_text(LONGER.toml())
    limited = (
        "import resource, simeye.cli; resource.setrlimit(resource.RLIMIT_FSIZE, (45_000,) * 2)"
    )
    command = [
        sys.executable,
        "-c",
        f"{limited}; simeye.cli.main()",
        "run",
        tmp_path / "study.toml",
    ]
    failed = subprocess.run(
        [*command, "--out", tmp_path / "out", "--workers=1"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert failed.returncode == 2
    assert "results saved so far are untouched" in failed.stderr.splitlines()[-1]
    run(LONGER, tmp_path / "out", workers=1)
    assert outcome(tmp_path / "out") == outcome(finished)


def test_the_local_cluster_refuses_a_client_without_its_keys(cluster):
    assert cluster.scheduler.address.startswith("tls://127.0.0.1:")
    with pytest.raises(OSError, match=r"Timed out|closed"):
        Client(cluster.scheduler.address.replace("tls:", "tcp:"), timeout=0.5, set_as_default=False)


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def test_running_again_keeps_the_files_that_the_user_changed(copy):
    best = read_summary(copy).front[0]
    edited = [copy / best.layout, copy / "report.html", copy / "study.toml"]
    scored = edited[0].read_text()
    for path in edited:
        path.write_text("# mine")
    for _ in range(2):
        again = run(LONGER, copy, workers=1)
    assert [path.read_text() for path in edited] == ["# mine"] * 3
    assert (copy / again.front[0].layout).read_text() == scored
    assert sorted(path.name for path in copy.glob("report*")) == ["report-2.html", "report.html"]
    assert sum("changes of yours" in note for note in again.notes) == 3


@pytest.mark.parametrize("schema", ["", "CREATE TABLE scores (player TEXT)", None])
def test_another_programs_results_file_does_not_make_a_study_folder(tmp_path, schema):
    (tmp_path / "report.html").write_text("mine")
    (tmp_path / "results.sqlite").write_text("not a database, " * 20 if schema is None else "")
    if schema:
        with closing(sqlite3.connect(tmp_path / "results.sqlite")) as database:
            database.execute(schema)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for out in (tmp_path, tmp_path / "typo" / ".."):
        with pytest.raises(InputError, match="not a study folder"):
            run(LONGER, out, workers=1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_total_raised_by_mistake_can_be_lowered_and_the_summary_stands(finished, copy):
    def stop(now):
        if now.done > 28:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(LONGER, copy, trials=100_000, workers=1, progress=stop)
    assert outcome(copy) == outcome(finished)
    assert StudyReader(copy).look().summary is None
    for trials in (None, 3):
        run(LONGER, copy, trials=trials, workers=1)
        assert outcome(copy) == outcome(finished)
    assert len(StudyReader(copy).look().trials) == 26


@pytest.mark.parametrize(
    ("kind", "name", "change"),
    [(Sensor, "naneye-2d", {"read_noise_e": 99}), (Conditions, "mobile", {"slip_within": 0})],
)
def test_an_edited_shipped_file_is_never_mixed_into_an_old_folder(
    copy, monkeypatch, kind, name, change
):
    edited, shipped = kind.shipped(name).changed(**change), kind.shipped
    patched = staticmethod(lambda asked: edited if asked == name else shipped(asked))
    monkeypatch.setattr(kind, "shipped", patched)
    with pytest.raises(InputError, match=f"differs in shipped.{kind.__name__.lower()} {name}"):
        run(tiny_study(search={"trials": 26}), copy, workers=1)


def test_comments_and_docstrings_are_no_part_of_the_codes_identity():
    plain = identity.logic("class A:\n  def f(x):\n    return x + 1")
    worded = '"Why."\nclass A:\n  def f(x):\n    "How."\n    return (x +\n 1)  # what'
    assert identity.logic(worded) == plain != identity.logic(worded.replace("1", "2"))
