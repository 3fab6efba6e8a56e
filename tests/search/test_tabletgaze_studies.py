"""The four TabletGaze study files, on drawn faces in the Rice data set's layout."""

import numpy as np
import pytest
from estimators.tablet.faces import GRID, face
from scipy.io import savemat
from sources.test_tabletgaze import write_video

from simeye import InputError, Study, evaluate, run
from simeye.results.sweep import refuse_mixtures
from simeye.search import sweep_driver
from simeye.search.sweep_points import Experiment

DOTS = np.array(GRID)[[0, 2, 9, 11]]


@pytest.fixture(scope="module")
def rice(tmp_path_factory):
    """Four people in two postures. Each dot has two frames in its window."""
    root = tmp_path_factory.mktemp("rice")
    times = np.r_[0, (3 * np.arange(len(DOTS))[:, None] + [2.7, 3.1]).ravel()]
    for subject, posture in np.ndindex(4, 2):

        def picture(time_s, subject=subject, posture=posture):
            dot = DOTS[int(max(time_s - 1, 0) // 3)]
            return face(dot, spacing=43 + subject, centre=(78 + time_s / 3, 49 + 2 * posture))

        name = f"{subject + 1}/{subject + 1}_1_{posture + 1}.mp4"
        write_video(root / name, times, picture)
    savemat(root / "gazePts.mat", {"gazePts": {"Y_h_reg": DOTS[:, 0], "Y_v_reg": DOTS[:, 1]}})
    savemat(root / "startTime.mat", {"startTime": np.ones((4, 4, 4))})
    (root / "subjects.csv").write_text("subject,glasses\n1,yes\n2,yes\n3,no\n4,no\n")
    return root


@pytest.mark.parametrize(
    ("name", "points", "skipped"),
    [("features", 10, 6), ("splits", 4, 0), ("subjects", None, 5), ("partitions", None, 1)],
)
def test_each_file_plans_what_the_data_allows_and_needs_a_capture(name, points, skipped, rice):
    study = Study.load(f"tabletgaze-{name}")
    experiment = Experiment.of(study.changed(source={"path": rice}))
    refuse_mixtures(study, [point.params for point in experiment.points])
    assert len(experiment.skipped) == skipped and points in (None, len(experiment.points))
    assert {point.layout.cameras[0].resolution_px for point in experiment.points} == {(160, 100)}
    everything = [point.params for point in (*experiment.points, *experiment.skipped)]
    assert all(any(map(value.holds, everything)) for value in study.sweep.published)
    assert {3.17, 4.04} <= {value.value for value in study.sweep.published}
    with pytest.raises(InputError, match="--capture"):
        Experiment.of(study)


def test_regressors_share_a_feature_and_errors_come_by_axis_and_in_degrees(
    rice, tmp_path, monkeypatch
):
    calls, prepare = [], sweep_driver._prepare
    monkeypatch.setattr(sweep_driver, "_prepare", lambda *a: calls.append(a) or prepare(*a))
    study = Study.load("tabletgaze-splits")
    sweep = study.sweep.changed(estimators=["tabletgaze", "tabletgaze-mhog-knn"], splits="subject")
    summary = run(study.changed(sweep=sweep), tmp_path, capture=rice, workers=1)
    assert len(calls) == 4  # one for each person
    point, direct = (
        summary.points[0],
        evaluate(capture=rice, estimator="tabletgaze", split="subject"),
    )
    assert (point.error, point.protocol) == (direct.error, direct.protocol)
    x, y, mean = point.x_error.mean, point.y_error.mean, point.error.mean
    assert np.hypot(x, y) <= mean < x + y
    assert np.tan(np.radians(point.degrees)) * [50, 30] == pytest.approx([mean, mean])
    paper = summary.published[0]
    assert (paper.role, paper.ratio) == ("measured", point.frame_mean / 3.17)


def test_a_partition_tests_each_group_on_its_own_frames(rice, tmp_path):
    keys = {"capture": rice, "estimator": "tabletgaze-mhog-knn", "workers": 1}
    summary = run("tabletgaze-partitions", tmp_path, **keys)
    glasses = {
        mean.params["training"]: (mean.protocol.subjects, mean.protocol.train_sessions)
        for mean in summary.means
        if mean.params.get("group") == "yes"
    }
    assert glasses == {"within": (2, 2), "all": (2, 6), "mixed": (1, 2)}
    assert "By posture" in (tmp_path / "report.html").read_text()
