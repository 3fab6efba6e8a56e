from dataclasses import replace

import numpy as np
import pytest
from builders import some_states, view_of

from simeye import Conditions, InputError, Population
from simeye.design.conditions import Protocol
from simeye.design.population import CUT_SD
from simeye.eye import mesh, states
from simeye.eye.wearers import ADULTS, NOMINAL, draw_wearer, nominal_wearer
from simeye.render.ray_tracer import RayTracer


def changed(**table):
    return Population.parse(table, "test")


def people(population, count=200):
    return [draw_wearer(0, "test", index, population) for index in range(count)]


def test_files_override_their_bases_key_by_key_and_survive_being_written_out(tmp_path):
    (tmp_path / "a.toml").write_text('sources = "Mine"\n[FACE]\neye_distance_mm = { mean = 55 }')
    (tmp_path / "b.toml").write_text(
        'base = "a.toml"\n[face]\neye_distance_mm.sd = 1\ncheek_mm = 2'
    )
    found = Population.load(tmp_path / "b.toml")
    assert (found.face.eye_distance_mm.mean, found.face.eye_distance_mm.sd) == (55, 1)
    assert found.face.cheek_mm.least == found.face.cheek_mm.most == 2
    assert (found.face.nose_root_mm, found.lids) == (ADULTS.face.nose_root_mm, ADULTS.lids)
    assert found.sources == (*ADULTS.sources, "Mine")
    (tmp_path / "copy.toml").write_text(found.toml())
    assert Population.load(tmp_path / "copy.toml") == found
    assert (ADULTS.reference(), changed(**found.reference())) == ("adults", found)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"face": {"eye_distance_mm": 6.3}}, "face.eye_distance_mm: wearers would run from 6.3"),
        ({"lids": {"upper_mm": {"hooded": -3}}}, "lids.upper_mm: wearers would run from -0.975"),
        ({"eyeball": {"cornea_radius_mm": 6.2}}, "cannot span a limbus of 12.7 mm"),
        ({"eyeball": {"radius_mm": 9.6, "cornea_radius_mm": 9.8}}, "does not stand out"),
        ({"tissues": {"skin": [[0.5, 0.5]]}}, "skin needs 5 numbers"),
        ({"tissues": {"iris": [[0.1, 0.1, 0.1, 0.1, 0]]}}, "greater than 0"),
        ({"tissues": {"wavelengths_nm": [940, 850, 610, 540, 460]}}, "must rise"),
        ({"lids": {"hoded_share": 1}}, "Did you mean 'hooded_share'"),
        ({"face": {"cheek_mm": [2, 1]}}, "cheek_mm: write a number, or a table"),
        ({"base": "adult"}, "Did you mean 'adults'"),
    ],
)
def test_an_impossible_population_is_refused_with_its_cause(table, message):
    with pytest.raises(InputError, match=message):
        changed(**table)


def test_an_override_changes_that_trait_of_each_wearer_and_no_other():
    narrow = changed(face={"eye_distance_mm": {"mean": 55}}, lashes={"mascara_share": 1})
    assert nominal_wearer(narrow).half_ipd_mm == 27.5
    for usual, other in zip(people(ADULTS, 10), people(narrow, 10), strict=True):
        assert other.half_ipd_mm == pytest.approx(usual.half_ipd_mm - 4)
        assert other.left.lashes.mascara
        assert (other.left.eyeball, other.skin_tone) == (usual.left.eyeball, usual.skin_tone)


@pytest.mark.parametrize("key", [key for key, _ in ADULTS.tissues if key != "wavelengths_nm"])
def test_every_figure_of_the_tissues_reaches_the_picture(key):
    view = view_of(
        (33, 0, 100), fov_deg=80, resolution_px=100, light=[{"position_mm": (35, 0, 100)}]
    )
    view = replace(view, frame=None)
    lashes = {"mascara_share": int(key == "mascara")}
    halved = {key: np.multiply(getattr(ADULTS.tissues, key), 0.5).tolist()}
    usual, other = (
        RayTracer(view).render(states.posed(nominal_wearer(changed(lashes=lashes, tissues=t))))
        for t in ({}, halved)
    )
    assert np.abs(other.image / usual.image - 1).max() > 0.01


def test_eyes_differ_by_the_asymmetry_about_the_same_person():
    equal, unequal = people(ADULTS), people(changed(asymmetry=0.5))
    assert all(wearer.left == wearer.right for wearer in equal)
    assert all(w.left.face.half_ipd == w.right.face.half_ipd for w in unequal)
    usual = np.array([wearer.left.kappa_deg[0] for wearer in equal])
    left, right = np.array([(w.left.kappa_deg[0], w.right.kappa_deg[0]) for w in unequal]).T
    kappa = ADULTS.eyeball.kappa_outward_deg
    assert np.std(left - right) == pytest.approx(0.5 * kappa.sd, rel=0.15)
    assert np.median(np.abs((left + right) / 2 - usual)) < 1e-9
    assert np.abs(left - kappa.mean).max() == pytest.approx(CUT_SD * kappa.sd)


def test_each_side_has_its_own_kappa_lids_and_cheek():
    own = replace(
        NOMINAL.right,
        kappa_deg=(0.0, 0.0),
        lids_mm=(2.0, -5.0),
        lids_mm_per_deg=(0.1, 0.0),
        face=NOMINAL.right.face._replace(cheek=np.float32(6)),
    )
    wearer = replace(NOMINAL, right=own)
    usual, unequal = (states.posed(person, [(0, 0), (0, 10)]) for person in (NOMINAL, wearer))
    np.testing.assert_array_equal(unequal.lids_mm[:, 0], usual.lids_mm[:, 0])
    np.testing.assert_allclose(unequal.lids_mm[:, 1], [(2, -5), (3, -5)])
    np.testing.assert_array_equal(unequal.socket_from_eye[:, 0], usual.socket_from_eye[:, 0])
    np.testing.assert_allclose(unequal.socket_from_eye[0, 1], np.eye(3), atol=1e-3)
    left, right = mesh.clearance_mm(wearer, np.array([[35, -30, 25.0], [-35, -30, 25]]))
    assert left > right + 2


def test_states_carry_the_schedules_times_through_slicing():
    mobile, protocol = Conditions.load("mobile"), Protocol(frames=60, schedule="marker")
    schedule = states.make_schedule(mobile, protocol, np.random.default_rng(0))
    timed = states.sample(NOMINAL, mobile, schedule, 0)
    np.testing.assert_array_equal(timed[5:9].time_s, schedule.time_s[5:9])
    assert some_states()[5:9].time_s is None
