"""`simeye export`."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from simeye import storage
from simeye.api.options import LayoutLike
from simeye.dashboard.figures import view_cone
from simeye.design.layout import Layout
from simeye.errors import InputError
from simeye.evaluation import buildability
from simeye.hardware import handover

FORMAT_VERSION, EXPORT_FILE = 1, "export.json"
MOUNT_AXES = "from between the eyes: +x is the wearer's left, +y up, +z forward"


@dataclass(frozen=True)
class Export:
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
    if design.tablet:
        raise InputError(f"{design.name}: export is for glasses, and this layout is a tablet.")
    rig, cad = buildability.refuse_nonsense(design), design.frame.cad
    scene = handover.assembly(rig, {camera.name: view_cone(camera) for camera in rig.cameras})
    files = {
        "poses.csv": storage.csv_text(handover.pose_rows(rig)),
        "parts.csv": storage.csv_text(handover.part_rows(rig)),
        "assembly.glb": scene.export(file_type="glb"),
        "assembly.stl": scene.export(file_type="stl"),
    }
    result = Export(
        format=FORMAT_VERSION,
        layout=design.name,
        coordinates=f"those of {cad.mesh.path.name}" if cad else MOUNT_AXES,
        unit=handover.unit_of(rig),
        files=(*files, EXPORT_FILE),
        problems=tuple(problem.message for problem in buildability.problems(rig)),
        notes=buildability.notes(rig),
    )
    for name, content in (files | {EXPORT_FILE: json.dumps(asdict(result), indent=2)}).items():
        storage.write(Path(out, name), content)
    return result
