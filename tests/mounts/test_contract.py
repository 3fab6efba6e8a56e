"""What every mount does, and that nothing else asks which one it has."""

import csv
import re

import cv2
import grimp
import numpy as np
import pytest

import simeye
from simeye.dashboard.app import designer
from simeye.dashboard.app.server import create_app
from simeye.dashboard.app.workspace import Workspace
from simeye.design.rig import assemble
from simeye.evaluation import buildability
from simeye.mounts import mount_of
from simeye.package import PACKAGE

LAYOUTS = {
    "glasses": simeye.Layout.load("one-below"),
    "tablet": simeye.Layout.load("galaxy-tab-s").with_cameras(resolution_px=(400, 225), fov_deg=70),
}
QUICK = {"subjects": 1, "people": 4, "estimator": "kernel-ridge", "workers": 1}


@pytest.fixture(params=LAYOUTS)
def layout(request):
    return LAYOUTS[request.param]


def test_labels_and_targets_are_each_others_inverse(layout):
    mount, rig, conditions = mount_of(layout), assemble(layout), simeye.Conditions.load("mobile")
    labels = np.array([[1.0, 2.0], [12.0, 7.5]])
    assert mount.labels(rig, mount.targets_mm(rig, labels, conditions)) == pytest.approx(labels)


def test_a_camera_on_a_site_sits_on_the_mount(layout):
    for site in mount_of(layout).sites()[::200]:
        rig = assemble(layout.with_cameras(position_mm=site.tolist()).changed(lights=()))
        assert not {p.kind for p in buildability.problems(rig)} & {"off the frame", "overlap"}


def test_a_rendered_set_scores_as_the_simulation_does(layout, tmp_path):
    rendered = simeye.render_dataset(layout, tmp_path, subjects=1, frames=90, workers=1)
    assert all(shares["seen"] > 0.7 for shares in rendered.pupil.values())
    stored = simeye.open_dataset(tmp_path)
    simulated = simeye.api.options.Options.of(subjects=1, frames=90).simulator().dataset(layout)
    assert (stored.unit, stored.shows) == (simulated.unit, simulated.shows)
    for name, images in simulated.images.items():
        rows = np.arange(90)
        assert stored.images[name].read(rows) == pytest.approx(images.read(rows), abs=1e-4)


def test_more_movement_costs_accuracy_in_the_mounts_own_unit(layout, tmp_path):
    result = simeye.stress(layout, tmp_path, frames=240, **QUICK)
    still, *_, most = result.about("slippage")
    assert still.error.mean < result.error.mean < most.error.mean
    assert result.error.unit == mount_of(layout).unit
    assert f"within {result.max_error:g} {result.error.unit}" in str(result)


def test_export_gives_each_pose_and_draw_shows_the_camera(layout, opengl, tmp_path):
    simeye.export(layout, tmp_path / "cad")
    pose = next(csv.DictReader((tmp_path / "cad/poses.csv").read_text().splitlines()))
    assert tuple(float(pose[f"{axis}_mm"]) for axis in "xyz") == layout.cameras[0].position_mm
    blue, _, red = cv2.split(cv2.imread(str(simeye.draw(layout, tmp_path / "a.png"))).astype(int))
    assert (blue > red + 40).any() and (red > blue + 30).mean() > 0.02  # a camera, and skin


def test_the_designer_draws_previews_and_estimates(layout, tmp_path):
    client = create_app(Workspace(tmp_path)).server.test_client()
    body = {"layout": designer.editable(layout)}
    board, preview = (client.post(f"/designer/{to}", json=body).json for to in ("board", "preview"))
    assert board["seats"] and "frame" in dict(board["front"])
    assert not preview["problems"] and {view["camera"] for view in preview["views"]} == {0}


def test_only_the_mounts_and_their_records_know_the_kinds():
    asks = re.compile(r"(?<!estimators)(?<!design)\.tablet\b|\b(Tablet|HeldTablet|Glasses)\b[(),.]")
    allowed = ("mounts/", "design/mounted.py", "design/tablet.py")
    files = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py")}
    asking = {name for name, path in files.items() if asks.search(path.read_text(encoding="utf-8"))}
    assert asking and all(name.startswith(allowed) for name in asking), asking


def test_no_module_imports_itself_through_others():
    graph = grimp.build_graph("simeye", exclude_type_checking_imports=True, cache_dir=None)
    assert [m for m in graph.modules if m in _reached(graph, m)] == []


def _reached(graph, module):
    return {
        further
        for imported in graph.find_modules_directly_imported_by(module)
        for further in graph.find_upstream_modules(imported)
    }
