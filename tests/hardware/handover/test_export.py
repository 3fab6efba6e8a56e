import csv

import numpy as np
import pytest
import trimesh
from builders import BELOW, CAD_FROM_MOUNT, layout_of, write_cad
from typer.testing import CliRunner

from simeye import InputError
from simeye.api.export import export
from simeye.cli.review import commands
from simeye.design import geometry


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def vector(row, form):
    return np.array([float(row[form.format(axis)]) for axis in "xyz"])


def test_poses_and_meshes_are_in_the_cad_files_own_coordinates_and_unit(tmp_path):
    cad = write_cad(tmp_path, scale=1 / 25.4) | {"unit": "inch"}
    to_cad = np.diag([1 / 25.4] * 3 + [1.0]) @ CAD_FROM_MOUNT
    place, aim = (geometry.transformed(to_cad, point) for point in (BELOW, (30, 2, 10)))
    layout = layout_of(place.tolist(), frame={"cad": cad}, look_at_mm=aim.tolist(), mirror=True)
    assert export(layout.changed(coordinates="cad"), tmp_path / "out").unit == "inch"

    camera, twin, light, _ = rows(tmp_path / "out" / "poses.csv")
    assert vector(camera, "{}_inch") == pytest.approx(place, abs=1e-5)
    assert vector(twin, "{}_inch")[0] == pytest.approx((100 - BELOW[0]) / 25.4, abs=1e-3)
    axis, right, down = (vector(camera, name + "_{}") for name in ("axis", "right", "down"))
    assert axis == pytest.approx(geometry.unit(aim - place), abs=1e-5)
    assert np.cross(right, down) == pytest.approx(axis, abs=1e-5)
    assert down[2] < 0  # this file's z is up
    assert (light["kind"], light["right_x"], float(camera["angle_deg"])) == ("light", "", 45)

    scene, frame = trimesh.load(tmp_path / "out" / "assembly.glb"), trimesh.load(cad["mesh"])
    assert scene.geometry["frame"].bounds == pytest.approx(frame.bounds, abs=1e-4)
    cone, body = scene.geometry["view eye"], scene.geometry["camera eye"]
    assert cone.is_volume and np.linalg.norm(cone.vertices - place, axis=1).min() < 1e-4
    assert (cone.centroid - place) @ axis > 0 > (body.centroid - place) @ axis
    solid = trimesh.load(tmp_path / "out" / "assembly.stl", process=False)
    assert len(solid.faces) == sum(len(mesh.faces) for mesh in scene.geometry.values())
    assert solid.bounds == pytest.approx(scene.bounds, abs=1e-4)


def test_the_parts_list_counts_twins_leaves_unknowns_empty_and_keeps_names_as_text(tmp_path):
    layout = layout_of(name="=eye", mirror=True, sensor={"base": "naneye-2d", "price": 30})
    (tmp_path / "pair.toml").write_text(layout.toml())
    ran = CliRunner().invoke(commands, ["export", f"{tmp_path}/pair.toml", f"--out={tmp_path}/out"])
    assert "infrared at the cornea" in ran.stdout
    cameras, lights = rows(tmp_path / "out" / "parts.csv")
    assert (cameras["quantity"], cameras["price_each"]) == ("2", "30.0")
    assert cameras["for"] == "'=eye; =eye-mirror"
    assert (lights["quantity"], lights["price_each"], lights["power_mw_each"]) == ("2", "", "15.0")
    with pytest.raises(InputError, match="already exists"):
        export(layout, tmp_path / "out")


def test_a_photodiodes_cone_opens_to_its_half_angle(tmp_path):
    export(layout_of(sensor="photodiode", resolution_px=1, fov_deg=None), tmp_path)
    (diode, _), scene = rows(tmp_path / "poses.csv"), trimesh.load(tmp_path / "assembly.glb")
    rays = scene.geometry["view eye"].vertices - BELOW
    angles = geometry.angle_between(
        rays[np.linalg.norm(rays, axis=1) > 1], vector(diode, "axis_{}")
    )
    assert 2 * angles.max() == pytest.approx(float(diode["angle_deg"]), abs=0.01)
