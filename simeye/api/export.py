"""`simeye export`."""

from dataclasses import dataclass
from pathlib import Path

from simeye import formats, storage
from simeye.api.options import LayoutLike
from simeye.dashboard.figures import view_cone
from simeye.design.layout import Layout
from simeye.evaluation import buildability
from simeye.hardware.handover import tables
from simeye.hardware.handover.assembly import assembly
from simeye.mounts import mount_of
from simeye.printable import Printable

EXPORT_FILE = "export.json"


@dataclass(frozen=True)
class Export(Printable):
    format: int
    layout: str
    coordinates: str
    unit: str  # of every length in the poses and the meshes
    files: tuple[str, ...]
    problems: tuple[str, ...]  # why it cannot be built as it is
    notes: tuple[str, ...]


def export(layout: LayoutLike, out: str | Path) -> Export:
    """Write a layout's poses, its meshes and its parts list to a new folder."""
    storage.require_unused(Path(out))
    design = Layout.load(layout)
    rig, staging = buildability.refuse_nonsense(design), mount_of(design).staging()
    scene = assembly(
        rig, staging.solids, {camera.name: view_cone(rig, camera) for camera in rig.cameras}
    )
    files = {
        "poses.csv": storage.csv_text(tables.pose_rows(rig)),
        "parts.csv": storage.csv_text(tables.part_rows(rig)),
        "assembly.glb": scene.export(file_type="glb"),
        "assembly.stl": scene.export(file_type="stl"),
    }
    result = Export(
        format=formats.EXPORT.version,
        layout=design.name,
        coordinates=staging.cad_coordinates,
        unit=design.carrier.length_unit,
        files=(*files, EXPORT_FILE),
        problems=tuple(problem.message for problem in buildability.problems(rig)),
        notes=buildability.notes(rig),
    )
    storage.create(Path(out), files | {EXPORT_FILE: formats.as_text(result)})
    return result
