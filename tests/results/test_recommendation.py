import numpy as np

from simeye.design.cost import Cost
from simeye.evaluation.intervals import Error
from simeye.evaluation.scoring import Frames, Score
from simeye.results.recommendation import recommend

COSTS = {1: Cost(1, 9), 2: Cost(2, 50), 3: Cost(4, 400)}
OBJECTIVES = ("cameras", "pixels")
WEARERS = np.random.default_rng(0).lognormal(0, 0.4, 16)  # far more varied than the layouts
CHANCE = Error(25, 25, 40, None, "deg")


def scores(*errors):
    units = np.arange(len(WEARERS))
    each = [error * WEARERS for error in errors]
    return {
        number: Score(Error.of(one, units, "deg"), CHANCE, None, Frames(None, one, units))
        for number, one in enumerate(each, 1)
    }


def test_the_cheapest_near_the_best_is_chosen_whatever_is_reported():
    for reported in (scores(3, 2.1, 2), scores(1, 9, 5)):
        found = recommend(COSTS, scores(3, 2.1, 2), reported, OBJECTIVES)
        assert found.number == 2
    assert "only 5% more" in found.reason
    assert "trial 1 with 1 camera and 9 pixels, had 43% more" in found.reason
    assert "clearly more mean error than trial 1, by +7.63 deg (+6.21 to" in str(found)
    assert str(found).startswith("Compare trial 2 with the more accurate trial 1 before you build.")
    agreed = recommend(COSTS, scores(3, 2.1, 2), scores(3, 2.1, 2.1), OBJECTIVES)
    assert str(agreed).startswith("Build trial 2.")
    assert recommend(COSTS, scores(3, 2.3, 2), reported, OBJECTIVES).number == 3
    assert recommend({}, {}, {}, OBJECTIVES) is None


def test_rivals_are_told_apart_by_pairing_and_not_by_overlap():
    either_way = 2 + np.resize([0.2, -0.2], len(WEARERS))
    found = recommend(COSTS, scores(3, 2, 2), scores(2.1, 2, either_way), OBJECTIVES)
    assert {rival.number: rival.told_apart for rival in found.rivals} == {1: True, 3: False}
    assert "cannot be told apart from trial 3" in str(found)


def test_the_worst_wearer_can_decide_in_place_of_the_mean():
    uneven = np.where(WEARERS.max() == WEARERS, 4, 1)
    choosing = scores(9, uneven, 2)
    assert recommend(COSTS, choosing, choosing, OBJECTIVES).number == 2
    assert recommend(COSTS, choosing, choosing, OBJECTIVES, "worst").number == 3


def test_nothing_near_chance_is_recommended():
    good, poor = scores(3, 2.1, 2), scores(23, 22, 21)
    for choosing, reported in ((poor, poor), (good, poor), (poor, good)):
        assert recommend(COSTS, choosing, reported, OBJECTIVES) is None
