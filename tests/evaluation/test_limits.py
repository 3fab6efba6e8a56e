import math

import numpy as np
import pytest
from builders import BELOW, CAD_FROM_MOUNT, GLASSES, layout_of, tiny_study, write_cad
from hypothesis import given, settings
from hypothesis import strategies as st

from simeye import InputError, evaluate, run
from simeye.design import geometry
from simeye.design.cost import cost
from simeye.design.irradiance import irradiance_w_m2, upper_bound_w_m2, worst_exposure
from simeye.design.rig import assemble
from simeye.evaluation import buildability

PRICED = {"base": "naneye-2d", "price": 30}


def lit(position=(31.5, 0, 36.2), count=1, **led):
    """By default straight ahead, 20 mm from the nearest place that the cornea is taken to reach."""
    return assemble(layout_of(light=[{"position_mm": position} | led] * count, sensor=PRICED))


def infrared(rig):
    return worst_exposure(rig.lights, GLASSES.cornea_ranges).w_m2


def kinds(layout):
    return {problem.kind for problem in buildability.problems(buildability.refuse_nonsense(layout))}


def test_infrared_follows_the_inverse_square_law_for_a_lambertian_led():
    watts_sr = 0.020 * 1.5 * 0.35 / math.pi
    assert infrared(lit()) == pytest.approx(0.5 * watts_sr / 0.020**2, rel=0.01)


@pytest.mark.parametrize(("count", "current_ma", "mw_cm2"), [(4, 2.4, 1.08), (2, 3.2, 0.72)])
def test_infrared_matches_eyetrackvrs_worked_example(count, current_ma, mw_cm2):
    led = {"efficiency": 5 * math.pi / (20 * 1.5), "duty": 1}  # 5 mW/sr at 20 mA
    rig = lit((31.5, 0, 16.2 + 15), count, current_ma=current_ma, **led)
    assert infrared(rig) / 10 == pytest.approx(mw_cm2, rel=0.03)


@given(st.floats(0, 6.28), st.floats(-9, 9), st.floats(-9, 9), st.sampled_from([1, -1]))
def test_a_narrow_beam_puts_all_of_its_power_through_the_aperture(around, x, y, side):
    place = (side * (31.5 + 17 * math.cos(around)), 15 * math.sin(around), 22)
    rig = lit(place, look_at_mm=(side * (31.5 + x), y, 11), beam_deg=10, current_ma=30, name="led")
    assert infrared(rig) == pytest.approx(
        30e-3 * 1.5 * 0.35 * 0.5 / (math.pi * 3.5e-3**2), rel=0.02
    )
    (problem,) = (p for p in buildability.problems(rig) if p.kind == "too much infrared")
    assert problem.message.startswith("light 'led' can put an estimated 20")


@settings(max_examples=15)
@given(st.integers(0, 2**32))
def test_no_place_of_the_cornea_gets_more_than_the_worst_and_the_bound_holds(seed):
    rng = np.random.default_rng(seed)
    lights = [
        {
            "position_mm": rng.uniform((10, -20, 20), (55, 20, 35)).tolist(),
            "look_at_mm": rng.uniform((15, -15, 10), (48, 15, 10)).tolist(),
            "beam_deg": 10 * 17 ** rng.uniform(),
        }
        for _ in range(3)
    ]
    rig = assemble(layout_of(light=lights))
    apexes = 13.2 * geometry.direction(rng.uniform(-40, 40, (3000, 2)))
    places = apexes + rng.uniform((27.5, -4, -3), (35.5, 4, 3), apexes.shape)
    sampled = sum(irradiance_w_m2(light, places) for light in rig.lights).max()
    assert 0.99 * sampled <= infrared(rig) <= upper_bound_w_m2(rig.lights, GLASSES.cornea_ranges)


@pytest.mark.parametrize(
    ("led", "expected"),
    [
        ({}, set()),
        ({"current_ma": 500, "duty": 0.1}, set()),
        ({"beam_deg": 15}, {"too much infrared"}),
        ({"current_ma": 1000, "duty": 0.002}, {"over its rating"}),
        ({"current_ma": 1000, "duty": 0.002, "rated_pulse_ma": 1000}, set()),
        ({"current_ma": 120, "duty": 1, "efficiency": 0.1}, {"over its rating"}),
        ({"wavelength_nm": 720}, {"unchecked visible light"}),
        ({"wavelength_nm": 550, "current_ma": 1}, set()),
    ],
)
def test_lights_are_held_to_the_eyes_limit_and_their_own(led, expected):
    assert kinds(layout_of(light=[{"position_mm": (41, -19, 24)} | led])) == expected


def test_even_a_dim_visible_light_is_not_passed_in_silence():
    notes = buildability.notes(lit(wavelength_nm=550, current_ma=0.1))
    assert any("checked against no safety limit" in note for note in notes)


@pytest.mark.parametrize(
    ("camera", "expected"),
    [
        ({"exposure_ms": 20}, ""),
        ({"exposure_ms": 24}, "a frame at 44 fps lasts 22.7"),
        ({"exposure_ms": 0.01}, "allows 0.07 to 25"),
        ({"fov_deg": 4}, ""),
        ({"fov_deg": None, "crop": (0, 0, 0.1, 0.1)}, "none of the iris: the pupil lies outside"),
        ({"look_at_mm": (60, -30, 0)}, "none of the iris: the pupil lies outside"),
        ({"position": (56, -15, 0)}, "of the iris: the face is in the way"),
        ({"position": (33, -42.5, 43), "fov_deg": 4}, "of the iris: the frame is in the way"),
        ({"position": (40, 0, 150)}, "mm from the frame"),
    ],
)
def test_cameras_must_expose_within_their_range_and_really_see_the_iris(camera, expected):
    found = " ".join(p.message for p in buildability.problems(assemble(layout_of(**camera))))
    assert expected in found if expected else not found


def test_a_twin_in_a_keep_out_cannot_be_built(tmp_path):
    corners = geometry.transformed(CAD_FROM_MOUNT, [(-45, -25, 20), (-30, -10, 30)]).tolist()
    frame = {"cad": write_cad(tmp_path) | {"keep_out": [{"name": "screw", "corners": corners}]}}
    assert kinds(layout_of(frame=frame)) == set()
    assert kinds(layout_of(frame=frame, mirror=True)) == {"off the frame"}


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        (layout_of(look_at_mm=(0.0315, 0, 0.01)), "look_at_mm .* not metres"),
        (layout_of(look_at_mm=(3.15, 0, 1)), "look_at_mm .* not metres"),
        (layout_of(light=[{"position_mm": BELOW, "look_at_mm": (0, 0.6, -0.8)}]), "light 'light'"),
        (layout_of().changed(gaze_origin_mm=(0, 20_000, 30_000)), "gaze_origin_mm is 36056 mm"),
        (layout_of().changed(gaze_origin_mm=(0, 0.02, 0.03)), "gaze_origin_mm is 0.036"),
        (layout_of(calibration={"focal_px": 0.66, "centre_px": (124, 124)}), "not millimetres"),
        (layout_of(calibration={"focal_px": 220, "centre_px": (0.5, 0.5)}), "far from the middle"),
    ],
)
def test_numbers_in_another_unit_are_refused(layout, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(layout)


def test_a_study_refuses_a_gaze_origin_in_another_unit(tmp_path):
    with pytest.raises(InputError, match="gaze_origin_mm"):
        run(tiny_study(space={"gaze_origin_mm": (0, 0.02, 0.03)}), tmp_path, workers=1)


def test_a_price_is_unknown_until_every_part_has_one():
    assert cost(lit(price=0.5)).price == 30.5
    assert cost(lit()).price is None
