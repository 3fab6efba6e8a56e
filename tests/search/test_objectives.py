import csv

from builders import tiny_study

from simeye import Layout, read_summary, run
from simeye.design.cost import Cost
from simeye.evaluation.intervals import Error
from simeye.results.records import Trial
from simeye.search import front
from simeye.search.stages import Stages


def test_a_study_of_price_against_the_worst_wearer_ends_in_a_recommendation(tmp_path):
    study = tiny_study(
        space={"sensors": {"base": "naneye-2d", "price": 30}, "led": {"price": 0.5}},
        search={"objectives": "price", "error": "worst", "finalists": 2},
        protocol={"wearers": 2},
    )
    summary = run(study, tmp_path, workers=1)
    assert read_summary(tmp_path) == summary
    assert all(d.price == 30.5 * d.cameras and d.worst > d.error.mean for d in summary.front)
    rows = csv.DictReader((tmp_path / "trials.csv").read_text().splitlines())
    assert all(float(row["worst_error"]) > float(row["error"]) for row in rows if row["error"])
    assert "worst-wearer error" in summary.recommendation.reason
    advice = str(summary.recommendation).partition(".")[0]
    assert f"trial {summary.recommendation.number}" in advice
    assert advice in summary.text(tmp_path)
    assert advice in (tmp_path / "report.html").read_text()


def test_contenders_go_by_the_worst_wearer_where_that_is_kept():
    trials = [
        Trial(number, {}, {}, Cost(1, 9), (), Error(mean, 0, 0, None, "deg"), worst)
        for number, (mean, worst) in enumerate([(1.0, 5.0), (2.0, 3.0)])
    ]
    assert front.contenders(trials, ("pixels",), 1)[0].number == 1


def test_screening_can_use_the_network():
    stages = Stages.of(tiny_study(search={"screening": "network"}))
    assert stages.score("screening", Layout.load("one-below")).evidence.models == {"network": 1}
