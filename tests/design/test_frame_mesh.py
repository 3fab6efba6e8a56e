import numpy as np
import pytest
import trimesh
from builders import BELOW, CAD_FROM_MOUNT, write_cad

from simeye import Frame, InputError, Layout
from simeye.design import frame_mesh, geometry
from simeye.design.rig import assemble


def frame_of(cad):
    return Frame.parse({"cad": cad}, "frame.toml")


@pytest.mark.parametrize("name", Frame.names())
def test_each_shipped_shape_has_sites_in_every_rim_zone(name):
    assert {"lower-rim", "upper-rim", "inner-rim", "outer-rim"} <= set(
        frame_mesh.sites(Frame.load(name)).zones
    )


@pytest.mark.parametrize(
    ("suffix", "scale", "unit"),
    [(".stl", 1, "mm"), (".obj", 0.1, "cm"), (".ply", 1 / 25.4, "inch"), (".glb", 0.001, "m")],
)
def test_a_mesh_in_any_format_unit_and_axes_lands_where_it_came_from(suffix, scale, unit, tmp_path):
    frame = frame_of(write_cad(tmp_path, suffix, scale) | {"unit": unit})
    np.testing.assert_allclose(
        frame_mesh.solid(frame).bounds, frame_mesh.solid(Frame.load("classic")).bounds, atol=0.01
    )


def test_poses_can_be_given_in_cad_coordinates(tmp_path):
    camera = {"name": "a", "position_mm": geometry.transformed(CAD_FROM_MOUNT, BELOW).tolist()}
    layout = Layout.parse(
        {"frame": {"cad": write_cad(tmp_path)}, "coordinates": "cad", "camera": [camera]}, "x"
    )
    np.testing.assert_allclose(assemble(layout).cameras[0].position_mm, BELOW, atol=1e-6)


def test_sites_stay_within_zones_and_out_of_keep_outs(tmp_path):
    def box(name, a, b):
        return [{"name": name, "corners": geometry.transformed(CAD_FROM_MOUNT, [a, b]).tolist()}]

    zones = {
        "zone": box("low", (0, -40, 0), (80, -10, 50)),
        "keep_out": box("screw", (30, -40, 0), (40, 0, 50)),
    }
    x, y, _ = frame_mesh.sites(frame_of(write_cad(tmp_path) | zones)).points_mm.T
    assert (y <= -10).all()
    assert (x < 30).any() and (x > 40).any() and not ((x > 30) & (x < 40)).any()


def test_a_wrong_unit_is_caught_and_the_right_one_named(tmp_path):
    with pytest.raises(InputError, match='Set unit = "m"'):
        frame_of(write_cad(tmp_path, scale=0.001))
    points_in_mm = write_cad(tmp_path)
    write_cad(tmp_path, scale=0.1)
    with pytest.raises(InputError, match='seems to be in "cm"'):
        frame_mesh.solid(frame_of(points_in_mm))


def test_swapped_lenses_and_swapped_axes_are_caught(tmp_path):
    cad = write_cad(tmp_path)
    with pytest.raises(InputError, match="upside down"):
        frame_of(cad | {"left_lens": cad["right_lens"], "right_lens": cad["left_lens"]})
    turned = trimesh.transformations.rotation_matrix(np.pi / 2, [1, 0, 0])
    trimesh.load_mesh(cad["mesh"]).apply_transform(turned).export(cad["mesh"])
    with pytest.raises(InputError, match="different axes"):
        frame_mesh.solid(frame_of(cad))


def test_a_damaged_mesh_is_one_clear_error(tmp_path):
    cad = write_cad(tmp_path, ".glb")
    (tmp_path / "frame.glb").write_bytes(b"not a mesh")
    with pytest.raises(InputError, match=r"frame\.glb: cannot be read"):
        frame_mesh.solid(frame_of(cad))


@pytest.mark.parametrize(
    ("scale", "unit"), [(1, None), (0.001, "m"), (0.1, "cm"), (1 / 25.4, "inch")]
)
def test_a_housing_in_another_unit_than_its_frame_is_caught(tmp_path, scale, unit):
    housing = trimesh.creation.box((30, 8, 6)).apply_translation((36, -25, 26))
    housing.apply_transform(CAD_FROM_MOUNT).apply_scale(scale).export(tmp_path / "housing.stl")
    frame = frame_of(write_cad(tmp_path) | {"housings": [tmp_path / "housing.stl"]})
    if unit is None:
        assert len(frame_mesh.parts(frame)) == 2
    else:
        with pytest.raises(InputError, match=f'housing.stl: .* seems to be in "{unit}"'):
            frame_mesh.parts(frame)
