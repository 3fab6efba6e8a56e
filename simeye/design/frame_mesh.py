"""A frame as a mesh in the mount's coordinates, and the places on it where a camera can sit."""

import io
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import trimesh
from scipy.spatial import KDTree

from simeye.arrays import Array
from simeye.design import geometry
from simeye.design.frame import MM_PER_UNIT, Frame, MeshFile
from simeye.errors import InputError

MAX_TRIANGLES = 4_000_000
MAX_POINT_OFFSET_MM = 4.0  # between a stated point and the mesh
FRAME_WIDTH_MM = (90.0, 220.0)
TEMPLE_HALF_SPAN_MM = 76.0
HOUSING_MM = (2.0, 400.0)  # across
# How far a housing's nearest point may be from the rest: to touch it, and at the very most.
TOUCHING_MM, MAX_HOUSING_GAP_MM = 1.5, 15.0
_SITE_SAMPLES = 30_000


@dataclass(frozen=True, eq=False)
class Sites:
    """Surface points around the left eye that face it with nothing in between."""

    points_mm: Array
    zones: Array


def lens_pose(frame: Frame, side: int) -> Array:
    """mount_from_lens, with the origin at that lens's centre and z along its forward normal."""
    pose = np.eye(4)
    if frame.cad:
        centre = frame.cad.left_lens if side > 0 else frame.cad.right_lens
        pose[:3, 3] = geometry.transformed(frame.mount_from_cad(), centre)
        return pose
    tilt, wrap = np.radians([frame.tilt_deg, frame.wrap_deg * side])
    pose = trimesh.transformations.euler_matrix(tilt, wrap, 0)
    pose[:3, 3] = frame.origin_mm
    pose[0, 3] = side * (frame.bridge_mm + frame.lens_width_mm) / 2
    return pose


@lru_cache(maxsize=4)
def solid(frame: Frame) -> trimesh.Trimesh:
    """Everything opaque that moves with the glasses. Callers must not change it."""
    return trimesh.util.concatenate(parts(frame))


@lru_cache(maxsize=4)
def parts(frame: Frame) -> tuple[trimesh.Trimesh, ...]:
    """The frame itself, then any housings."""
    if frame.cad is None:
        left = _parametric_half(frame)
        return (left + left.copy().apply_transform(np.diag([-1.0, 1, 1, 1])),)
    meshes = tuple(_load(file).apply_transform(frame.mount_from_cad()) for file in frame.meshes)
    _check_placement(frame, meshes[0])
    _check_housings(frame, meshes)
    return meshes


def first_hits(frame: Frame, origins: Array, directions: Array) -> Array:
    """Distance in mm along each unit ray to the frame, infinite where it passes."""
    origins = np.broadcast_to(origins, directions.shape)
    points, rays, _ = solid(frame).ray.intersects_location(origins, directions, multiple_hits=False)
    distances = np.full(len(directions), np.inf)
    distances[rays] = np.linalg.norm(points.reshape(-1, 3) - origins[rays], axis=-1)
    return distances


@lru_cache(maxsize=4)
def surface_points(frame: Frame) -> Array:
    """Spread evenly over the frame, without its housings."""
    return np.asarray(trimesh.sample.sample_surface(parts(frame)[0], _SITE_SAMPLES, seed=0)[0])


def distance_mm(frame: Frame, points_mm: Array) -> Array:
    """From the frame or its nearest housing, to within the spacing of their sampled points."""
    return np.asarray(_surface_tree(frame).query(points_mm)[0])


@lru_cache(maxsize=4)
def _surface_tree(frame: Frame) -> KDTree:
    return KDTree(trimesh.sample.sample_surface(solid(frame), _SITE_SAMPLES, seed=0)[0])


def kept_out_by(frame: Frame, point_mm: Array) -> list[str]:
    """The names of the keep-outs that hold the point."""
    in_cad = geometry.transformed(np.linalg.inv(frame.mount_from_cad()), point_mm)
    return [box.name for box in (frame.cad.keep_out if frame.cad else ()) if box.holds(in_cad)]


@lru_cache(maxsize=4)
def sites(frame: Frame) -> Sites:
    points = surface_points(frame)
    points = points[(points[:, 0] > 1) & (points[:, 2] > geometry.NOMINAL_PUPIL_MM[2])]
    pupil = geometry.nominal_pupil(1)
    reach = np.linalg.norm(points - pupil, axis=-1)
    points = points[first_hits(frame, pupil, geometry.unit(points - pupil)) > reach - 0.05]
    zones = zone_of(frame, points)
    return Sites(points[zones != ""], zones[zones != ""])


def zone_of(frame: Frame, points_mm: Array) -> Array:
    """The zone of each point, or an empty name where nothing may be mounted."""
    if frame.cad is None:
        folded = points_mm * np.where(points_mm[:, :1] < 0, geometry.MIRROR, 1)
        x, y, z = geometry.transformed(np.linalg.inv(lens_pose(frame, 1)), folded).T
        across, up = 2 * x / frame.lens_width_mm, 2 * y / frame.lens_height_mm
        return np.select(
            [(across > 0) & (z < -1), folded[:, 0] < frame.bridge_mm / 2 - frame.rim_mm,
             up < -abs(across), up > abs(across), across < 0],
            ["temple", "bridge", "lower-rim", "upper-rim", "inner-rim"],
            "outer-rim",
        )  # fmt: skip
    in_cad = geometry.transformed(np.linalg.inv(frame.mount_from_cad()), points_mm)
    boxes = frame.cad.keep_out + frame.cad.zones
    names = [""] * len(frame.cad.keep_out) + [box.name for box in frame.cad.zones]
    elsewhere = "" if frame.cad.zones else "frame"
    if not boxes:
        return np.full(len(points_mm), elsewhere)
    return np.select([box.holds(in_cad) for box in boxes], names, elsewhere)


def _parametric_half(frame: Frame) -> trimesh.Trimesh:
    pose, half_rim = lens_pose(frame, 1), frame.rim_mm / 2
    half_width = frame.lens_width_mm / 2 + half_rim
    half_height = frame.lens_height_mm / 2 + half_rim

    def on_rim(angles: Array) -> Array:
        cos, sin = np.cos(angles), np.sin(angles)
        radius = (abs(cos) ** frame.squareness + abs(sin) ** frame.squareness) ** (
            -1 / frame.squareness
        )
        local = [half_width * radius * cos, half_height * radius * sin, np.full_like(cos, half_rim)]
        return geometry.transformed(pose, np.stack(local, axis=-1))

    hinge, bridge_end = on_rim(np.radians([25.0, 155.0]))
    arch = np.linspace(0, 1, 7)[:, None]
    bridge = bridge_end * (1 - arch * [1, 0, 0]) + np.sin(arch * np.pi / 2) * [0, 1.5, 2.0]
    span = max(TEMPLE_HALF_SPAN_MM, hinge[0] + 6)
    height, depth = hinge[1:]
    temple = [
        hinge, [span - 8, height, depth - 0.5], [span - 5, height, depth - 4],
        [span - 2, height, -10], [span, height, -60], [span - 2, height - 14, -90],
    ]  # fmt: skip
    paths = [on_rim(np.linspace(0, 2 * np.pi, 65)), bridge, np.array(temple)]
    return trimesh.util.concatenate([_tube(path, half_rim) for path in paths])


def _tube(path: Array, radius: float, sides: int = 8) -> trimesh.Trimesh:
    along = geometry.unit(np.gradient(path, axis=0))
    if np.allclose(path[0], path[-1]):
        along[[0, -1]] = geometry.unit(path[1] - path[-2])
    plane_normal = np.linalg.svd(path - path.mean(axis=0))[2][2]
    first = geometry.unit(np.cross(along, plane_normal))
    second = np.cross(along, first)
    turn = np.linspace(0, 2 * np.pi, sides, endpoint=False)[:, None]
    rings = path[:, None] + radius * (
        np.cos(turn) * first[:, None] + np.sin(turn) * second[:, None]
    )
    return trimesh.Trimesh(rings.reshape(-1, 3), ring_faces(len(path), sides), process=False)


def ring_faces(rings: int, around: int) -> Array:
    """Triangles that join successive closed rings of vertices."""
    index = np.arange(rings * around).reshape(rings, around)
    following = np.roll(index, -1, axis=1)
    a, b, c, d = index[:-1], following[:-1], following[1:], index[1:]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def _load(file: MeshFile) -> trimesh.Trimesh:
    try:
        mesh = trimesh.load_mesh(io.BytesIO(file.content), file_type=file.path.suffix[1:].lower())
    except Exception as error:  # each of trimesh's readers raises its own kinds
        raise InputError(f"{file.path}: cannot be read as a mesh ({error}).") from None
    if not 0 < len(mesh.faces) <= MAX_TRIANGLES:
        raise InputError(
            f"{file.path}: holds {len(mesh.faces):,} triangles; 1 to {MAX_TRIANGLES:,} are needed."
        )
    return mesh


def _check_placement(frame: Frame, mesh: trimesh.Trimesh) -> None:
    assert frame.cad is not None
    cad, scale = frame.cad, MM_PER_UNIT[frame.cad.unit]
    size = float(mesh.extents.max())
    if not FRAME_WIDTH_MM[0] <= size <= FRAME_WIDTH_MM[1]:
        fits = [
            u
            for u, mm in MM_PER_UNIT.items()
            if FRAME_WIDTH_MM[0] <= size / scale * mm <= FRAME_WIDTH_MM[1]
        ]
        fix = (
            f'It seems to be in "{fits[0]}": set unit, and give the points in it'
            if fits
            else "Check unit"
        )
        raise InputError(f"{cad.mesh.path}: the mesh is {size:.4g} mm across. {fix}.")
    for name in ("bridge", "temple"):
        point = geometry.transformed(frame.mount_from_cad(), getattr(cad, name))
        nearest = trimesh.triangles.closest_point(
            mesh.triangles, np.tile(point, (len(mesh.faces), 1))
        )
        offset = float(np.nanmin(np.linalg.norm(nearest - point, axis=-1)))
        if offset > MAX_POINT_OFFSET_MM:
            raise InputError(
                f"{cad.mesh.path}: the {name} point is {offset:.0f} mm from the mesh, so the points "
                "and the file use different axes. An export often swaps y and z (GLB is y-up); "
                "read the points off the exported file."
            )
    pupils = np.stack([geometry.nominal_pupil(1), geometry.nominal_pupil(-1)])
    if mesh.ray.intersects_any(pupils, np.tile([0.0, 0.0, 1.0], (2, 1))).any():
        raise InputError(
            f"{cad.mesh.path}: the mesh is solid in front of the eyes. Export it without its "
            "lenses, and check that left_lens and right_lens are the centres of the openings."
        )


def _check_housings(frame: Frame, meshes: tuple[trimesh.Trimesh, ...]) -> None:
    """Each file has no unit of its own, and in the wrong one it lands far from the frame."""
    assert frame.cad is not None
    cad, origin = frame.cad, frame.mount_from_cad()[:3, 3]
    clouds = [
        trimesh.sample.sample_surface(m, _SITE_SAMPLES, seed=0)[0] for m in meshes if cad.housings
    ]
    for index, file in enumerate(cad.housings, 1):
        rest = KDTree(np.vstack(clouds[:index] + clouds[index + 1 :]))
        gaps = {}
        for unit, mm in MM_PER_UNIT.items():
            points = origin + (clouds[index][::10] - origin) * mm / MM_PER_UNIT[cad.unit]
            if HOUSING_MM[0] <= np.ptp(points, axis=0).max() <= HOUSING_MM[1]:
                gaps[unit] = rest.query(points, distance_upper_bound=MAX_HOUSING_GAP_MM)[0].min()
        touching = [unit for unit, gap in gaps.items() if gap < TOUCHING_MM]
        if cad.unit in touching or (gaps.get(cad.unit, np.inf) < np.inf and not touching):
            continue
        cause = f'It seems to be in "{touching[0]}". ' if touching else ""
        raise InputError(
            f'{file.path}: in "{cad.unit}" this housing is {meshes[index].extents.max():.4g} mm '
            f"across and does not sit on the frame. {cause}Export it in the unit and the "
            f"coordinates of {cad.mesh.path.name}."
        )
