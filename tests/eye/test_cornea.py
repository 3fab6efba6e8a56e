import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simeye.design import geometry
from simeye.eye import anatomy, cornea
from simeye.eye.compiled import single

REFERENCE = anatomy.Eyeball(*single((12.0, 7.8, 5.4, 9.6, 5.99)))


def vec(values):
    return tuple(np.float32(values))


@pytest.fixture(scope="module")
def table(samples):
    rows = np.genfromtxt(
        samples / "optics" / "glints-and-refraction.csv", delimiter=",", names=True
    )
    return [
        lambda name, row=row: np.array([row[f"{name}_{axis}"] for axis in "xyz"]) for row in rows
    ]


def on_cornea(point, axis):
    return np.linalg.norm(np.cross(point, axis)) < 5.98


def test_glints_match_the_independent_solution_to_a_micron(table):
    misses = [
        np.linalg.norm(
            cornea.glint_point(REFERENCE, vec(at("gaze")), vec(at("cam")), vec(at(light)))
            - at(glint)
        )
        for at in table
        for light, glint in (("light1", "glint1"), ("light2", "glint2"))
        if on_cornea(at(glint), at("gaze"))
    ]
    assert len(misses) > 60
    assert max(misses) < 0.001


def test_refraction_matches_it_both_ways_to_a_micron(table):
    misses = []
    for at in table:
        axis, camera = vec(at("gaze")), vec(at("cam"))
        for inner, seen in ((9.6 * at("gaze"), at("pupil_seen")), (at("edge"), at("edge_seen"))):
            if on_cornea(seen, at("gaze")):
                ray = vec(geometry.unit(seen - camera))
                surface = np.add(
                    camera, np.multiply(ray, anatomy.eyeball_hit(REFERENCE, axis, camera, ray)[0])
                )
                misses.append(
                    np.linalg.norm(cornea.iris_hit(REFERENCE, axis, vec(surface), ray) - inner)
                )
                misses.append(
                    np.linalg.norm(cornea.seen_through(REFERENCE, axis, camera, vec(inner)) - seen)
                )
    assert len(misses) > 150
    assert max(misses) < 0.001


ANGLES = st.tuples(st.floats(-40, 40), st.floats(-40, 40))


@given(ANGLES, ANGLES, st.floats(22, 80))
def test_a_glint_obeys_the_law_of_reflection(camera_deg, light_deg, distance):
    camera, light = geometry.direction(camera_deg) * 30, geometry.direction(light_deg) * distance
    p = np.array(cornea.glint_point(REFERENCE, vec([0, 0, 1]), vec(camera), vec(light)))
    halfway = geometry.unit(camera - p) + geometry.unit(light - p)
    assert geometry.angle_between(halfway, p - [0, 0, 5.4]) < 0.02
