"""What users stored with a released version opens whole, with the same numbers."""

import csv
import io
import json
import lzma
import re
import shutil
import tomllib
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from plotly.io.json import to_json_plotly

import simeye
from simeye import formats
from simeye.dashboard.app.server import create_app
from simeye.dashboard.app.workspace import Workspace
from simeye.design.cost import cost
from simeye.design.rig import assemble
from simeye.evaluation.comparison import Comparison
from simeye.evaluation.stress import Stress
from simeye.hardware.validation.outcome import Validation

FROZEN = Path(__file__).parent / "released" / "v1"
NUMBERS = json.loads((FROZEN / "numbers.json").read_bytes())


@pytest.fixture(scope="module")
def v1(tmp_path_factory):
    return Path(shutil.copytree(FROZEN, tmp_path_factory.mktemp("released") / "v1"))


def holds(now, stored):
    """Whether every stored value is still there; later versions may add keys."""
    if isinstance(stored, dict):
        return all(key in now and holds(now[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds, now, stored))
    return now == stored


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("Layout", "layout"), ("Layout", "tablet"), ("Study", "study"), ("Sensor", "sensor"),
        ("Frame", "frame"), ("Conditions", "conditions"),
    ],
)  # fmt: skip
def test_design_files_keep_every_value(v1, kind, name):
    path = v1 / "files" / f"{name}.toml"
    written_again = tomllib.loads(getattr(simeye, kind).load(path).toml())
    assert holds(written_again, tomllib.loads(path.read_text(encoding="utf-8")))


def test_a_layout_has_the_same_poses_and_costs(v1):
    rig, stored = assemble(simeye.Layout.load(v1 / "files/layout.toml")), NUMBERS["layout"]
    for camera in rig.cameras:
        assert camera.mount_from_camera == pytest.approx(np.array(stored["poses"][camera.name]))
    for name in ("power_mw", "data_rate_kbit_s", "pixels"):
        assert getattr(cost(rig), name) == pytest.approx(stored[name])


def test_a_cad_frame_finds_its_mesh(v1):
    frame = simeye.Frame.load(v1 / "files/cad-frame.toml")
    assert frame.cad.mesh.content == (v1 / "files/frame.glb").read_bytes()


def test_capture_settings_give_the_same_labels_and_way_up(v1):
    data, stored = simeye.open_dataset(v1 / "capture"), NUMBERS["capture"]
    assert data.labels[:4] == pytest.approx(np.array(stored["labels"]))
    top_row = data.images["below"].read(np.arange(1))[0, 0]
    assert top_row.mean() == pytest.approx(stored["top_row_mean"])


@pytest.mark.parametrize("form", NUMBERS["rendered"])
def test_rendered_sets_hold_the_same_frames(v1, form):
    data, stored = simeye.open_dataset(v1 / f"rendered-{form}"), NUMBERS["rendered"][form]
    assert data.labels[:3] == pytest.approx(np.array(stored["labels"]))
    assert data.held_out.sum() == stored["held_out"]
    assert data.images["below"].read(np.arange(30)).mean() == pytest.approx(stored["mean"])


def test_a_rendered_set_loads_into_pytorch(v1):
    first = simeye.TorchDataset(v1 / "rendered-shards")[0]
    assert first["labels"].tolist() == pytest.approx(NUMBERS["rendered"]["shards"]["labels"][0])


@pytest.mark.parametrize("name", NUMBERS["models"])
def test_models_predict_the_same_gaze(v1, name):
    file, stored, text = v1 / f"models/{name}.npz", NUMBERS["models"][name], io.StringIO()
    file.write_bytes(lzma.decompress(Path(f"{file}.xz").read_bytes()))
    simeye.predict(file, capture=v1 / stored["capture"], out=text)
    rows = list(csv.reader(io.StringIO(text.getvalue())))[1:5]
    gaze = np.array([row[2:4] for row in rows], float)
    assert gaze == pytest.approx(np.array(stored["gaze"]), abs=0.01)


@pytest.mark.parametrize("name", ["study", "cad-study", "sweep", "experiment"])
def test_study_folders_keep_their_summary_study_and_layouts(v1, name):
    folder = v1 / "results" / name
    summary = simeye.read_summary(folder)
    assert holds(asdict(summary), json.loads((folder / "summary.json").read_bytes()))
    assert simeye.Study.load(folder / "study.toml").name == summary.name
    for design in summary.front:
        assert cost(assemble(simeye.Layout.load(folder / design.layout))).pixels == design.pixels


def page_text(root, path, search=""):
    """All that the dashboard sends for an address."""
    app = create_app(Workspace(root))
    (route,) = (c["callback"] for key, c in app.callback_map.items() if "page.children" in key)
    return to_json_plotly(route.__wrapped__(path, search))


@pytest.mark.parametrize(
    ("page", "at", "file", "keys"),
    [
        ("explore", "experiment", "summary.json", ("points", 0, "error")),
        ("validate", "validation", "validation.json", ("measured",)),
        ("stress", "stress", "stress.json", ("error",)),
        ("stress", "comparison", "comparison.json", ("layouts", 1, "error")),
    ],
)
def test_the_dashboard_shows_the_stored_errors(v1, page, at, file, keys):
    stored = json.loads((v1 / "results" / at / file).read_bytes())
    for key in keys:
        stored = stored[key]
    assert f"{stored['mean']:.2f}" in page_text(v1 / "results", f"/{page}", f"?at={at}")


@pytest.mark.parametrize("name", ["study", "cad-study", "sweep"])
def test_the_dashboard_reads_every_trial_and_score_of_a_study(v1, name):
    workspace = Workspace(v1 / "results")
    study, summary = workspace.study(name), simeye.read_summary(v1 / "results" / name)
    assert len(study.trials) == summary.trials
    for design in summary.front:
        assert study.reported[design.number].error == design.error
        assert workspace.layout_of(study, study.trials[design.number]).cameras
    for page in ("explore", "understand", "watch"):
        assert "This cannot be shown" not in page_text(v1 / "results", f"/{page}", f"?at={name}")


@pytest.mark.parametrize(
    ("form", "record", "name"),
    [
        (formats.VALIDATION, Validation, "validation"),
        (formats.COMPARISON, Comparison, "comparison"),
    ],
)
def test_results_keep_every_value(v1, form, record, name):
    path = v1 / "results" / name / f"{name}.json"
    assert holds(asdict(form.read(path, record)), json.loads(path.read_bytes()))


def test_a_stress_result_keeps_its_values_and_its_problems_come_out_of_its_notes(v1):
    path = v1 / "results/stress/stress.json"
    result, stored = formats.STRESS.read(path, Stress), json.loads(path.read_bytes())
    problem, note = stored.pop("notes")
    assert holds(asdict(result), stored | {"format": 2, "notes": [note]})
    assert [f"as designed, {found}" for found in result.problems] == [problem]


@pytest.mark.parametrize(
    ("file", "read"),
    [
        ("files/layout.toml", simeye.Layout.load),
        ("capture/capture.toml", lambda path: simeye.open_dataset(path.parent)),
        ("rendered-shards/dataset.json", lambda path: simeye.open_dataset(path.parent)),
        ("results/study/summary.json", lambda path: simeye.read_summary(path.parent)),
    ],
)
def test_a_file_from_a_later_version_asks_for_an_upgrade(tmp_path, file, read):
    path = Path(shutil.copytree(FROZEN / Path(file).parent, tmp_path / "later"), Path(file).name)
    path.write_text(re.sub(r'(format"?\s?[=:]) 1', r"\1 99", path.read_text(encoding="utf-8")))
    with pytest.raises(simeye.InputError, match="format 99 is not known here"):
        read(path)
