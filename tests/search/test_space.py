import numpy as np
import pytest
from builders import layout_of, tiny_study

from simeye import InputError, Layout
from simeye.design.rig import assemble
from simeye.evaluation.intervals import Error
from simeye.results.records import Trial
from simeye.search.proposers import Sampled
from simeye.search.stages import Stages

LIT = {"lights": [1, 3], "current_ma": [2, 900], "exposure_ms": [0.5, 12]}
FIXED = {"name": "mine", "position_mm": [38.0, -19.0, 24.0], "fov_deg": 40, "mirror": True}
PRICED = {"sensors": [{"base": "naneye-2d", "price": 30}], "led": {"price": 0.5}}


def searched(count, error_of=lambda layout: 1.0, known=(), **keys):
    """Trials with their layouts, scored by a formula."""
    study = tiny_study(**keys)
    proposer, stages, found = Sampled(study, None), Stages.of(study), []
    for number in range(count):
        params, layout = proposer.ask(number, known[number][0] if known else None)
        spent, problems = stages.check(layout)
        error = None if problems else Error(error_of(layout), 0, 0, None, "deg")
        found.append((Trial(number, params, layout.table(), spent, problems, error), layout))
        proposer.tell(found[-1][0])
    return found


def test_the_search_learns_where_light_helps_and_stays_within_the_infrared_limit():
    def error_of(layout):
        height = np.mean([light.position_mm[1] for light in layout.lights])
        exposure = layout.cameras[0].exposure_ms
        return np.exp((height + 22) / 30 + abs(np.log(exposure / 4)) / 2)

    found = searched(70, error_of, space=LIT)
    refused = [t for t, _ in found if "too much infrared" in {p.kind for p in t.problems}]
    assert refused and all(t.screened is None and t.params["current_ma"] > 50 for t in refused)
    assert {len(layout.lights) for _, layout in found} == {1, 2, 3}
    for _, layout in found:
        rig = assemble(layout)
        assert all(rig.lights_for(camera) for camera in rig.cameras)
    early, late = (
        np.median([t.screened.mean for t, _ in part if t.screened])
        for part in (found[:16], found[45:])
    )
    assert late < 0.6 * early
    assert searched(70, error_of, known=found, space=LIT) == found


def test_fixed_cameras_are_in_every_layout_and_are_kept_clear_of():
    found = searched(
        40, lambda layout: 40 + layout.cameras[1].position_mm[1], space={"fixed": FIXED}
    )
    assert all(layout.cameras[0].name == "mine" for _, layout in found)
    assert {trial.cost.cameras for trial, _ in found} == {3, 4}
    assert sum(bool(trial.problems) for trial, _ in found[16:]) <= 3


@pytest.mark.parametrize("sampler", ["auto", "tpe"])
def test_a_layout_to_start_from_is_scored_as_it_is_and_told_as_its_nearest_point(sampler):
    start = layout_of(look_at_mm=[33.5, -1, 10], resolution_px=3, mirror=True)
    search = {"start": [start, "three-around"], "sampler": sampler}
    (first, layout), (_, second), _ = searched(3, search=search, space=LIT)
    assert (layout.cameras, second.cameras) == (start.cameras, Layout.load("three-around").cameras)
    ((_, near),) = searched(1, known=[(first, None)], space=LIT)
    camera = near.cameras[0]
    assert camera.position_mm == pytest.approx(start.cameras[0].position_mm, abs=1.5)
    assert camera.look_at_mm == pytest.approx((33.5, -1, 10), abs=0.02)
    assert (camera.fov_deg, camera.resolution_px, camera.mirror) == (45, (3, 3), True)
    assert (len(near.lights), near.lights[0].current_ma) == (1, 20)


def test_price_can_be_an_objective_and_a_budget():
    keys = {"search": {"objectives": "price"}, "budget": {"price": 40}, "space": PRICED}
    found = searched(30, lambda layout: 1 / len(layout.lights), **keys)
    assert {(t.cost.price, t.screened is None) for t, _ in found} == {(30.5, False), (61, True)}
    assert all(trial.cost.price == 30.5 for trial, _ in found[22:])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"search": {"objectives": "price"}}, "price of naneye-2d is not known"),
        ({"budget": {"price": 9}, "space": PRICED | {"led": {}}}, "price of a light is not known"),
        ({"space": {"sensors": ["naneye-2d", *PRICED["sensors"]]}}, "the same name"),
        ({"space": {"exposure_ms": [1, 24]}}, "exposes for 0.07 to 22.73 ms"),
        ({"space": {"lights": 2, "band": "visible"}}, "only infrared lights"),
        ({"space": {"fixed": FIXED | {"name": "cam1"}}}, "a name other than"),
        ({"space": {"lights": 2}, "tablet": {}}, "space.lights applies only"),
        ({"search": {"start": "one-below"}, "frame": "round"}, "not on the study's frame"),
        ({"search": {"start": "invisibleeye-mobile"}}, "another gaze_origin_mm"),
        ({"search": {"start": "one-below"}, "space": {"fixed": FIXED}}, "lacks a camera"),
    ],
)
def test_a_space_that_cannot_be_searched_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        tiny_study(**keys)


def test_no_layout_is_proposed_twice_even_where_the_search_has_settled():
    def error_of(layout):
        return np.exp(sum(camera.position_mm[1] for camera in layout.cameras) / 100)

    found = searched(90, error_of, space={"cameras": 2, "mirror": False, "resolution_px": 3})
    places = [frozenset((c.position_mm, c.fov_deg) for c in x.cameras) for _, x in found]
    assert len(set(places)) == len(places)
