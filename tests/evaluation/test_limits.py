import math

import pytest
from builders import layout_of

from simeye.design.cost import cost
from simeye.design.rig import assemble
from simeye.evaluation import buildability

PRICED = {"base": "naneye-2d", "price": 30}


def lit(**led):
    """One light straight ahead, 20 mm from the nearest place that the cornea is taken to reach."""
    return assemble(layout_of(light=[{"position_mm": [31.5, 0, 36.2]} | led], sensor=PRICED))


def test_infrared_follows_the_inverse_square_law_for_a_lambertian_led():
    watts_sr = 0.020 * 1.5 * 0.35 / math.pi
    assert buildability.infrared_w_m2(lit()) == pytest.approx(0.5 * watts_sr / 0.020**2)
    assert buildability.infrared_w_m2(lit(wavelength_nm=550)) == 0


def test_a_light_too_strong_or_too_narrow_cannot_be_built():
    def too_much(**led):
        return "too much infrared" in {p.kind for p in buildability.problems(lit(**led))}

    assert too_much(current_ma=500) and too_much(beam_deg=15)
    assert not too_much() and not too_much(current_ma=500, duty=0.1)


def test_a_price_is_unknown_until_every_part_has_one():
    assert cost(lit(price=0.5)).price == 30.5
    assert cost(lit()).price is None
