import json
from dataclasses import replace

import numpy as np
import pytest
from builders import layout_of
from typer.testing import CliRunner

from simeye import InputError, evaluate, formats
from simeye.api.options import Options
from simeye.api.stress import stress
from simeye.cli.review import commands
from simeye.design import geometry
from simeye.design.rig import assemble
from simeye.evaluation import stress_cases, traits
from simeye.evaluation.stress import Stress
from simeye.eye.wearers import draw_wearer
from simeye.sources.sitting import as_built

PAIR = layout_of(mirror=True, resolution_px=4).changed(name="<b>pair")
QUICK = {"subjects": 2, "frames": 240, "estimator": "kernel-ridge", "workers": 1}
SCRATCH = QUICK | {"protocol": ["people=8", "calibration=from-scratch"]}


def read_stress(folder):
    return formats.STRESS.read(folder / "stress.json", Stress)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stress")
    (folder / "pair.toml").write_text(PAIR.toml())
    options = [f"--{key}={value}" for key, value in QUICK.items()]
    options += [f"--protocol={setting}" for setting in SCRATCH["protocol"]]
    arguments = ["stress", f"{folder}/pair.toml", f"--out={folder}/out", "--max-error=0.5"]
    ran = CliRunner().invoke(commands, arguments + options)
    assert ran.exit_code == 1, ran.output
    assert "eye-mirror smudged" in ran.stdout
    return folder / "out"


@pytest.fixture(scope="module")
def errors(folder):
    return {(f.name, f.recalibrated): f.error.mean for f in read_stress(folder).findings}


def test_the_design_is_scored_as_evaluate_scores_it(folder):
    result, plain = read_stress(folder), evaluate(PAIR, **SCRATCH)
    assert result.error.mean == pytest.approx(plain.error.mean, rel=1e-4)
    assert result.protocol == plain.protocol
    assert result.within_limit.share == 0
    assert json.loads((folder / "stress.json").read_text())["format"] == 2
    assert "<b>pair" not in (folder / "report.html").read_text()


def test_error_grows_with_slip_and_the_usual_slip_changes_nothing(folder):
    result = read_stress(folder)
    curve = [finding.error.mean for finding in result.about("slippage")]
    assert curve == sorted(curve)
    assert curve[2] == pytest.approx(result.error.mean, rel=0.02)


def test_a_change_costs_more_when_the_calibration_never_met_it(folder, errors):
    for name in ("eye lost", "eye-mirror lost", "sunlight"):
        assert errors[name, False] > 1.3 * errors[name, True]
    assert errors["eye lost", False] > errors["eye smudged", False] > read_stress(folder).error.mean


def test_less_calibration_costs_accuracy(folder, errors):
    designed = read_stress(folder).error.mean
    assert errors["10 frames in 1 wearing", True] > errors["80 frames in 8 wearings", True]
    assert errors["none, on a model of 8 others", True] > 1.2 * designed


def test_on_a_population_model_it_answers_how_many_points_and_people(tmp_path):
    keys = QUICK | {"people": 6, "subjects": 4}
    result = stress(PAIR, tmp_path, **keys)
    assert result.protocol == evaluate(PAIR, **keys).protocol
    points, recentred, people = (
        {finding.amount: finding.error.mean for finding in result.about(topic)}
        for topic in ("calibration", "recentring", "people")
    )
    assert (list(points), list(recentred)) == ([0, 1, 5, 9, 25], [1, 5, 9, 25])
    assert points[9] == people[6] == pytest.approx(result.error.mean)
    assert points[9] < points[0] and recentred[9] != points[9]
    assert people[20] == pytest.approx(evaluate(PAIR, **keys | {"people": 20}).error.mean)
    assert "How many people to record" in (tmp_path / "report.html").read_text()


def test_a_population_too_large_to_hold_is_left_out():
    def people(side_px):
        found = stress_cases.redesigns(
            Options.of().simulator(), PAIR.with_cameras(resolution_px=side_px)
        )
        return [one.case.amount for one in found if one.case.topic == "people"]

    assert (people(5), people(30)) == ([3000, 1000, 100, 20], [1000, 100, 20])


def test_a_built_unit_errs_by_its_tolerance_and_twins_err_apart():
    rig = assemble(PAIR)
    units = [as_built(rig, 0.5, 2.0, 0, str(unit)).cameras for unit in range(400)]
    poses = np.array([[camera.mount_from_camera for camera in unit] for unit in units])
    shifts = poses[..., :3, 3] - [camera.position_mm for camera in rig.cameras]
    turns = geometry.angle_between(poses[:, 0, :3, 2], rig.cameras[0].mount_from_camera[:3, 2])
    assert shifts.std() == pytest.approx(0.5, rel=0.08)
    assert np.sqrt(np.mean(turns**2) / 2) == pytest.approx(2.0, rel=0.1)
    assert abs(np.corrcoef(shifts[:, 0, 1], shifts[:, 1, 1])[0, 1]) < 0.15


def test_a_group_is_named_only_when_its_trait_matters():
    wearers, rng = [draw_wearer(0, "test", n) for n in range(80)], np.random.default_rng(0)

    def named(penalty):
        errors = [
            rng.lognormal(0, 0.15, 1) * (1 + penalty * w.left.lashes.mascara) for w in wearers
        ]
        return [(g.trait, g.name) for g in traits.groups(wearers, errors) if g.clearly_worse]

    assert named(0.4) == [("lashes", "mascara")]
    assert sum(bool(named(0)) for _ in range(20)) <= 3
    alike = [replace(wearer, skin_tone=0.0) for wearer in wearers]
    assert "skin" not in {group.trait for group in traits.groups(alike, rng.uniform(1, 2, (80, 1)))}


def test_bad_input_is_refused_before_any_work(folder):
    for keys, message in [
        ({"out": folder}, "already exists"),
        ({"max_error": float("nan")}, "--max-error"),
        ({"frames": 60}, "at least 240"),
    ]:
        with pytest.raises(InputError, match=message):
            stress(PAIR, **keys)
    with pytest.raises(InputError, match="missing or damaged"):
        read_stress(folder.parent)
