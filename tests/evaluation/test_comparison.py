import json

import pytest
from builders import layout_of
from scipy.stats import ttest_rel
from typer.testing import CliRunner

from simeye import InputError
from simeye.api.compare import compare
from simeye.cli.review import commands

QUICK = {
    "subjects": 4,
    "frames": 150,
    "estimator": "kernel-ridge",
    "calibration": "from-scratch",
    "workers": 1,
}


def test_differences_are_paired_and_a_layout_ties_with_itself(tmp_path):
    fine, coarse = (layout_of(resolution_px=side).changed(name="<i>") for side in (5, 1))
    result = compare([fine, coarse, fine], tmp_path / "out", **QUICK)
    first, second = (list(entry.by_unit.values()) for entry in result.layouts[:2])
    assert result.pairs[0].difference.ci95 == pytest.approx(
        tuple(ttest_rel(second, first).confidence_interval())
    )
    assert [result.verdict(pair) for pair in result.pairs] == [
        "<i> (1) is better",
        "cannot be told apart",
        "<i> (3) is better",
    ]
    assert "<i> (1)" not in (tmp_path / "out" / "report.html").read_text()
    with pytest.raises(InputError, match="already exists"):
        compare([fine, coarse], tmp_path / "out")


def test_the_command_prints_json_or_text_and_needs_two_layouts():
    arguments = ["compare", "one-below", "three-around", "--subjects=2", "--frames=60"]
    arguments += ["--calibration=none", "--people=4"]
    arguments += ["--estimator=kernel-ridge", "--workers=1"]
    printed = json.loads(CliRunner().invoke(commands, [*arguments, "--json"]).stdout)
    assert [entry["cameras"] for entry in printed["layouts"]] == [1, 3]
    assert "no interval" in CliRunner().invoke(commands, arguments).stdout
    with pytest.raises(InputError, match="two or more"):
        compare(["one-below"])
