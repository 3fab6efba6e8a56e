"""What the dashboard reads and writes, and whom it answers. No browser is needed."""

import shutil
import socket

import pytest
from builders import layout_of, tiny_study, write_cad
from plotly.offline import get_plotlyjs
from typer.testing import CliRunner

from simeye import InputError, Layout, Sensor, evaluate, run
from simeye.api.stress import stress
from simeye.cli.dashboard import commands
from simeye.dashboard.app import designer, estimates, reports
from simeye.dashboard.app.server import create_app
from simeye.dashboard.app.workspace import Entry, Workspace
from simeye.design.conditions import Conditions, Protocol
from simeye.design.cost import Cost
from simeye.design.rig import assemble
from simeye.render.camera import Setting
from simeye.results.reader import StudyReader
from simeye.results.records import Trial
from simeye.results.store import STORE_FILE, open_store
from simeye.sources.simulator import REPORTING


@pytest.fixture
def root(tmp_path):
    (tmp_path / "given").mkdir()
    return tmp_path / "given"


@pytest.fixture
def client(root):
    return create_app(Workspace(root)).server.test_client()


def ask(client, route, layout=None, **body):
    table = layout or layout_of().table()
    return client.post(f"/designer/{route}", json={"layout": table, **body}).json


def trial(number):
    return Trial(number, {}, {}, Cost(1, 1), ())


def test_saving_stays_in_the_folder_and_replaces_only_when_asked(client, root):
    first, second = (layout_of(fov_deg=f).changed(name="../=1+1").table() for f in (40, 50))
    saved = root / ask(client, "save", first)["saved"]
    assert saved.parent == root / "designs"
    assert ask(client, "save", second)["taken"]
    assert Layout.load(saved).cameras[0].fov_deg == 40
    ask(client, "save", second, replace=True)
    assert (Layout.load(saved).cameras[0].fov_deg, Layout.load(saved).name) == (50, "../=1+1")


def test_links_that_lead_out_of_the_folder_are_not_followed(client, root, tmp_path):
    outside = tmp_path / "outside"
    with open_store(outside):
        (outside / "secret.toml").write_text(layout_of().toml())
    (root / "designs").symlink_to(outside)
    (root / "study").mkdir()
    (root / "study" / STORE_FILE).symlink_to(outside / STORE_FILE)
    workspace = Workspace(root)
    assert workspace.entries() == [Entry("study", "study")]
    assert "lies outside" in ask(client, "save")["error"]
    for read, at in [
        (workspace.study, "study"),
        (workspace.study, "../outside"),
        (workspace.layout, "designs/secret.toml"),
    ]:
        with pytest.raises(InputError, match="lies outside"):
            read(at)


def test_a_layout_cannot_name_a_file_outside_the_folder(client, root, tmp_path):
    (tmp_path / "sensor.toml").write_text(Sensor.load("naneye-c").toml())
    cad = write_cad(tmp_path)
    framed = layout_of(frame={"cad": cad})
    (root / "frame.toml").write_text(framed.frame.toml())
    table = layout_of().table()
    for change in (
        {"camera": [table["camera"][0] | {"sensor": "../sensor.toml"}]},
        {"camera": [table["camera"][0] | {"sensor": {"BASE": "..\\sensor.toml"}}]},
        {"frame": {"cad": cad}},
        {"frame": "frame.toml"},
    ):
        assert "lies outside" in ask(client, "preview", table | change)["error"]


def test_a_layout_in_cad_coordinates_keeps_its_places_and_can_be_moved(client, root, tmp_path):
    drawn = layout_of((138, 16, -26), frame={"cad": write_cad(root)}).changed(coordinates="cad")
    at = ask(client, "save", designer.editable(drawn))["saved"]
    saved = Layout.load(shutil.move(root, tmp_path / "moved") / at)
    was, now = (assemble(layout).cameras[0].position_mm for layout in (drawn, saved))
    assert saved.coordinates == "mount"
    assert now == pytest.approx(was, abs=1e-3)


def test_nonsense_gets_a_message_and_no_number(client):
    inside = layout_of((31, 0, 5)).table()
    for route in ("preview", "estimate", "save"):
        answer = ask(client, route, inside)
        assert "inside the head" in answer["error"]
        assert not {"views", "score", "saved"} & answer.keys()
    assert "pupil_mm" in ask(client, "preview", moment={"pupil_mm": 40})["error"]


def test_confirming_is_evaluate_and_the_quick_estimate_uses_other_wearers(client, monkeypatch):
    quick, confirm = estimates.EFFORTS.values()
    assert quick.cohort != confirm.cohort == REPORTING
    smaller = estimates.Effort(confirm.cohort, 3, Protocol(frames=90, people=8), "kernel-ridge")
    monkeypatch.setitem(estimates.EFFORTS, "confirm", smaller)
    answer = ask(client, "estimate", effort="confirm", conditions="lab")
    plain = evaluate(
        layout_of(), conditions="lab", subjects=3, frames=90, people=8, estimator="kernel-ridge"
    )
    assert answer["score"]["mean"] == plain.error.mean
    assert ask(client, "progress", effort="confirm")["share"] == 1


def test_a_stopped_estimate_gives_no_result(monkeypatch):
    jobs, score = estimates.Estimates(), estimates.score

    def stopped_first(*given, **options):
        jobs.stop("tab", "quick")
        return score(*given, **options)

    monkeypatch.setattr(estimates, "score", stopped_first)
    with pytest.raises(estimates.StoppedError):
        jobs.run("tab", "quick", layout_of(), Setting(Conditions.load("mobile")))


def test_stress_tests_and_experiments_are_drawn_again_as_their_own_reports(root):
    stress(
        layout_of(), root / "stress", subjects=1, frames=240, people=4, estimator="knn", workers=1
    )
    figure = {"title": "/ or ../", "x": "resolution_px"}
    sweep = {
        "layouts": "one-below",
        "resolution_px": [1, 2],
        "estimators": "knn",
        "figure": [figure],
    }
    run(tiny_study(sweep=sweep), root / "experiment", workers=1)
    for at, page in (("stress", reports.stress_page), ("experiment", reports.experiment_page)):
        written = (root / at / "report.html").read_text(encoding="utf-8")
        assert page(Workspace(root), at)[0].data == written.replace(get_plotlyjs(), "")


def test_the_reader_catches_up_with_trials_that_arrive_out_of_order(root):
    reader = StudyReader(root)
    with open_store(root) as store:
        for number in (0, 2):
            store.add_trial(trial(number))
        first = reader.look()
        assert reader.look() is first
        for number in (3, 1):
            store.add_trial(trial(number))
        assert (list(first.trials), list(reader.look().trials)) == ([0, 2], [0, 1, 2, 3])


def test_a_damaged_store_is_one_clear_message(root):
    (root / STORE_FILE).write_text("not a database, " * 20)
    with pytest.raises(InputError, match="cannot be read as a study"):
        Workspace(root).study(".")


def test_the_command_refuses_a_bad_path_a_bad_layout_and_a_busy_port(root):
    (root / "bad.toml").write_text("[[camera]]\nname = 'a'\nfov = 3")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, message in [
            ([f"{root}/missing"], "is not a folder"),
            ([f"{root}/bad.toml"], "unknown key 'fov'"),
            ([str(root), f"--port={taken.getsockname()[1]}"], "Choose another --port"),
        ]:
            refusal = CliRunner().invoke(commands, arguments).exception
            assert isinstance(refusal, InputError)
            assert message in str(refusal)
