"""Glasses frames: a parametric shape, or the user's own mesh placed on the face."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from pydantic import (
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationInfo,
    model_validator,
)

from simeye.arrays import Array
from simeye.design.carrier import Carrier
from simeye.design.files import AnyCase, Document, FilePath, Name, Record, Vector, named
from simeye.design.geometry import CORNEAL_APEX_MM, nominal_pupil, side_of, transformed, unit

MESH_SUFFIXES = (".stl", ".obj", ".ply", ".glb")
MAX_MESH_BYTES = 300_000_000
MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "inch": 25.4}
LENS_SPACING_MM = (45.0, 90.0)  # from a child's frame to an oversized one
PARAMETRIC_ZONES = ("lower-rim", "upper-rim", "inner-rim", "outer-rim", "bridge", "temple")


@dataclass(frozen=True)
class MeshFile:
    """A mesh file with its content, so that a worker needs no shared disk."""

    path: Path = field(compare=False)
    digest: str
    content: bytes = field(compare=False, repr=False)


def _read_mesh_file(value: Any, info: ValidationInfo) -> MeshFile:
    if isinstance(value, MeshFile):
        return value
    path = TypeAdapter(FilePath).validate_python(value, context=info.context)
    if path.suffix.lower() not in MESH_SUFFIXES:
        raise ValueError(f"{path.name} is not one of {', '.join(MESH_SUFFIXES)}. Export one")
    if not path.is_file():
        raise ValueError(f"{path} does not exist")
    if path.stat().st_size > MAX_MESH_BYTES:
        raise ValueError(f"{path.name} is over {MAX_MESH_BYTES // 10**6} MB. Export it coarser")
    content = path.read_bytes()
    return MeshFile(path, hashlib.sha256(content).hexdigest(), content)


MeshReference: TypeAlias = Annotated[
    MeshFile, PlainValidator(_read_mesh_file), PlainSerializer(lambda mesh: mesh.path.as_posix())
]


class Box(Record):
    """A region between two opposite corners, in the CAD file's coordinates."""

    name: Name
    corners: tuple[Vector, Vector]

    def holds(self, points: Array) -> Array:
        low, high = np.sort(self.corners, axis=0)
        return ((points >= low) & (points <= high)).all(axis=-1)


class Cad(Record):
    """The user's mesh, and four points read off it that say how it is worn."""

    mesh: MeshReference
    housings: tuple[MeshReference, ...] = ()  # drawn and blocking, but not mounted on
    unit: AnyCase[Literal["mm", "cm", "m", "inch"]] = "mm"
    left_lens: Vector  # centre of the wearer's left lens opening, on the face side
    right_lens: Vector
    bridge: Vector  # on the bridge, above the line between the lens centres
    temple: Vector  # on either temple arm, near the ear
    zones: tuple[Box, ...] = Field(default=(), alias="zone")
    keep_out: tuple[Box, ...] = ()

    @model_validator(mode="after")
    def _check_points(self) -> Self:
        spacing = float(np.linalg.norm(np.subtract(self.left_lens, self.right_lens)))
        fits = [u for u, mm in MM_PER_UNIT.items() if _within(spacing * mm, LENS_SPACING_MM)]
        if self.unit not in fits:
            fix = f'Set unit = "{fits[0]}"' if fits else "Check left_lens and right_lens"
            apart = spacing * MM_PER_UNIT[self.unit]
            raise ValueError(f"the lens centres are {apart:.4g} mm apart. {fix}")
        if self._behind_mm()[1] < 30:
            raise ValueError("temple must lie well behind the lenses, near the ear")
        rise = transformed(self.worn_from_cad(), self.bridge)[1]
        if abs(rise) < 0.5:
            raise ValueError("bridge must lie above the lens centres, to show which way is up")
        if rise < 0:
            raise ValueError(
                "these points put the frame upside down. left_lens is the wearer's left, "
                "on the right when seen from the front: swap it with right_lens"
            )
        return self

    def _behind_mm(self) -> tuple[Array, float]:
        across = unit(np.subtract(self.left_lens, self.right_lens))
        back = np.subtract(self.temple, self.bridge)
        back = back - across * (back @ across)
        return back, float(np.linalg.norm(back)) * MM_PER_UNIT[self.unit]

    def worn_from_cad(self) -> Array:
        """Millimetres from between the lens centres, level from the bridge to the temple point."""
        across = unit(np.subtract(self.left_lens, self.right_lens))
        forward = -unit(self._behind_mm()[0])
        pose = np.eye(4)
        pose[:3, :3] = (
            np.stack([across, np.cross(forward, across), forward]) * MM_PER_UNIT[self.unit]
        )
        pose[:3, 3] = -pose[:3, :3] @ np.mean([self.left_lens, self.right_lens], axis=0)
        return pose


def _within(value: float, bounds: tuple[float, float]) -> bool:
    return bounds[0] <= value <= bounds[1]


class Frame(Document, Carrier):
    """With `cad`, only the vertex distance, the drop and the lens keys apply."""

    catalogue: ClassVar[str] = "hardware/frames"

    name: Name = "custom"
    lens_width_mm: float = Field(default=50.0, ge=30, le=75)
    lens_height_mm: float = Field(default=36.0, ge=18, le=65)
    squareness: float = Field(default=3.2, ge=2, le=8)  # 2 is an ellipse
    bridge_mm: float = Field(default=19.0, ge=10, le=30)
    rim_mm: float = Field(default=3.5, ge=1, le=10)
    vertex_distance_mm: float = Field(default=14.0, ge=6, le=35)
    drop_mm: float = Field(default=2.0, ge=-10, le=15)  # lens centres below the pupils
    tilt_deg: float = Field(default=7.0, ge=-5, le=25)  # pantoscopic: lower rims toward the face
    wrap_deg: float = Field(default=5.0, ge=-5, le=30)
    lenses: AnyCase[Literal["none", "coated", "uncoated"]] = "none"
    lens_radius_mm: float = Field(default=120.0, ge=40, le=2000)  # of curvature
    cad: Cad | None = None

    @property
    def origin_mm(self) -> Array:
        """The point between the lens centres, in the mount's frame."""
        return np.array([0.0, -self.drop_mm, CORNEAL_APEX_MM + self.vertex_distance_mm])

    def eye_for(self, position_mm: Array) -> Array:
        return nominal_pupil(side_of(position_mm))

    def lights_view(self, light_mm: Array, camera_mm: Array) -> bool:
        """The nose stands between the two sides."""
        return bool(light_mm[0] * side_of(camera_mm) >= 0)

    @property
    def length_unit(self) -> str:
        return self.cad.unit if self.cad else "mm"

    @property
    def zones(self) -> tuple[str, ...]:
        if self.cad is None:
            return PARAMETRIC_ZONES
        return tuple(dict.fromkeys(box.name for box in self.cad.zones)) or ("frame",)

    @property
    def meshes(self) -> tuple[MeshFile, ...]:
        return (self.cad.mesh, *self.cad.housings) if self.cad else ()

    def mount_from_cad(self) -> Array:
        pose = self.cad.worn_from_cad() if self.cad else np.eye(4)
        if self.cad:
            pose[:3, 3] += self.origin_mm
        return pose


FrameReference: TypeAlias = Annotated[Frame, named(Frame), PlainSerializer(Frame.reference)]
