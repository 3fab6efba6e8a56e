"""`simeye render`."""

import json
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simeye import storage
from simeye.api.options import ConditionsLike, LayoutLike, Options
from simeye.dashboard import pictures
from simeye.dataset import shards
from simeye.design.rig import Rig
from simeye.errors import InputError
from simeye.evaluation import buildability
from simeye.evaluation.cluster import start_workers
from simeye.render.tracer import PARTS
from simeye.render.truth import PUPIL_STATES
from simeye.sources.plain import LABELS_FILE
from simeye.sources.synthesis import Synthesis

if TYPE_CHECKING:
    from distributed import Client

DEFAULT_SUBJECTS, DEFAULT_FRAMES = 4, 600
PIECES_WORTH_A_CLUSTER = 40
SHEET_FILE, SHEET_FRAMES = "contact-sheet.png", 6


@dataclass(frozen=True)
class Rendering:
    folder: str
    format: str
    frames: int
    cameras: list[str]
    pupil: dict[str, dict[str, float]]  # per camera, the share of frames in each of PUPIL_STATES
    problems: tuple[str, ...]


def render_dataset(
    layout: LayoutLike,
    out: str | Path,
    *,
    format: str = "shards",
    conditions: ConditionsLike | None = None,
    renderer: str | None = None,
    subjects: int | None = None,
    frames: int | None = None,
    resolution: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: "str | Client | None" = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Rendering:
    """Write a labelled data set, as `shards` or as a `plain` capture, and a contact sheet."""
    if format not in ("shards", "plain"):
        raise InputError(f"--format is shards or plain, not '{format}'.")
    options = Options.of(
        conditions=conditions,
        renderer=renderer,
        subjects=DEFAULT_SUBJECTS if subjects is None else subjects,
        frames=DEFAULT_FRAMES if frames is None else frames,
        resolution=resolution,
        seed=seed,
        workers=workers,
    )
    out, design, simulator = Path(out), options.layout(layout), options.simulator()
    rig = buildability.refuse_nonsense(design)
    storage.require_unused(out)
    synthesis = Synthesis(simulator, design, "plain" if format == "plain" else "shards")
    spans, states = synthesis.spans(), simulator.wearing(0)[1]
    sample = states[:: len(states) // SHEET_FRAMES][:SHEET_FRAMES]
    views = pictures.simulated_views(rig, options.conditions, sample, options.renderer)

    rows: list[list[object]] = []
    seen = {camera.name: Counter[str]() for camera in rig.cameras}
    with start_workers(
        workers or (1 if len(spans) < PIECES_WORTH_A_CLUSTER else None), scheduler
    ) as pool:
        shared, running, ahead = pool.share(synthesis), deque[Any](), 3 * (pool.count - 1)
        for index in range(len(spans) + ahead):
            if index < len(spans):
                running.append(pool.submit(Synthesis.piece, shared, index, *spans[index]))
            if index >= ahead:
                piece = running.popleft().result()
                storage.write_many(out, piece.files)
                rows += piece.rows[bool(rows) :]
                for name, counts in piece.pupil_states.items():
                    seen[name] += counts
                progress(index - ahead + 1, len(spans))

    total = simulator.wearers * simulator.protocol.frames
    result = Rendering(
        folder=str(out),
        format=format,
        frames=total,
        cameras=list(seen),
        pupil={
            name: {state: counts[state] / total for state in PUPIL_STATES}
            for name, counts in seen.items()
        },
        problems=tuple(problem.message for problem in buildability.problems(rig)),
    )
    storage.write(out / SHEET_FILE, pictures.encoded(pictures.contact_sheet(views)))
    manifest = _manifest(rig, options, result) | {
        "shard_frames": [s.stop - s.start for _, s in spans]
    }
    storage.write(out / shards.MANIFEST, json.dumps(manifest, indent=1))
    if rows:
        storage.write(out / LABELS_FILE, storage.csv_text(rows))
    return result


def _manifest(rig: Rig, options: Options, result: Rendering) -> dict[str, Any]:
    return {
        "format": shards.FORMAT_VERSION,
        "layout": rig.layout.table(),
        "conditions": options.conditions.table(),
        "renderer": options.renderer,
        "seed": options.seed,
        "mask_parts": PARTS,
        "pupil_states": PUPIL_STATES,
        "cameras": {
            camera.name: asdict(camera.intrinsics)
            | {
                "mount_from_camera": camera.mount_from_camera.tolist(),
                "pupil": result.pupil[camera.name],
            }
            for camera in rig.cameras
        },
    }
