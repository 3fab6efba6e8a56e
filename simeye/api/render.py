"""`simeye render`."""

import json
import math
import shutil
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simeye import formats, storage
from simeye.api.options import ConditionsLike, LayoutLike, Options
from simeye.dashboard import pictures
from simeye.dataset import shards
from simeye.design import cost
from simeye.design.layout import Layout
from simeye.design.rig import Rig
from simeye.errors import InputError
from simeye.evaluation import buildability
from simeye.evaluation.cluster import start_workers
from simeye.evaluation.forecast import Forecast
from simeye.evaluation.identity import installation_digest
from simeye.printable import Printable
from simeye.render.tracer import PARTS
from simeye.render.truth import PUPIL_STATES
from simeye.results.journal import journal
from simeye.sources.plain import LABELS_FILE
from simeye.sources.simulator import Simulator
from simeye.sources.synthesis import Synthesis

if TYPE_CHECKING:
    from distributed import Client

DEFAULT_SUBJECTS, DEFAULT_FRAMES = 4, 600
SAMPLES_WORTH_A_CLUSTER = 1e8  # about five seconds of rendering
PIXEL_BYTES = 2
SHEET_FILE, SHEET_FRAMES = "contact-sheet.png", 6


@dataclass(frozen=True)
class Rendering(Printable):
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
    """Write a labelled data set, as `shards` or as a `plain` capture, and a contact sheet.

    An interrupted one is finished by the same call.
    """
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
    if design.tablet:
        raise InputError(
            f"{design.name}: data sets are rendered for glasses only, and this is a tablet."
        )
    synthesis = Synthesis(simulator, design, "plain" if format == "plain" else "shards")
    Forecast.of_rendering(simulator, design).announce(design.name)
    _require_disk(out, design, simulator)
    spans, states = synthesis.spans(), simulator.wearing(0)[1]
    sample = states[:: max(len(states) // SHEET_FRAMES, 1)][:SHEET_FRAMES]
    views = pictures.simulated_views(rig, options.conditions, sample, options.renderer)

    request = {"layout": design.toml(), "meshes": [mesh.digest for mesh in design.frame.meshes]}
    request |= {"options": options.model_copy(update={"workers": None}).model_dump_json()}
    with journal(out, request | {"format": format, "code": installation_digest()}) as done:
        todo = [index for index in range(len(spans)) if index not in done]
        samples = sum(math.prod(c.view.grid.size_px) for c in simulator.cameras(design).values())
        frames_left = sum(spans[index][1].stop - spans[index][1].start for index in todo)
        few = samples * frames_left < SAMPLES_WORTH_A_CLUSTER and options.renderer == "raytrace"
        with start_workers(workers or (1 if few else None), scheduler) as pool:
            shared, ahead = pool.share(synthesis), 3 * (pool.count - 1)
            running = deque[tuple[int, Any]]()
            for step in range(len(todo) + ahead):
                for index in todo[step : step + 1]:
                    running.append(
                        (index, pool.submit(Synthesis.piece, shared, index, *spans[index]))
                    )
                if step >= ahead:
                    index, future = running.popleft()
                    piece = future.result()
                    storage.write_many(out, piece.files)
                    done.add(index, {"rows": piece.rows, "pupil": piece.pupil_states})
                    progress(len(spans) - len(todo) + step - ahead + 1, len(spans))
        return _finished(
            out, rig, options, format, [done[i] for i in range(len(spans))], spans, views
        )


def _require_disk(out: Path, layout: Layout, simulator: Simulator) -> None:
    """A folder that is partly written already has some of what it needs."""
    needed = PIXEL_BYTES * cost.count(layout).pixels * simulator.wearers * simulator.frames
    place = out.resolve()
    free = shutil.disk_usage(next(p for p in (place, *place.parents) if p.exists())).free
    if needed > free and needed > free + sum(file.stat().st_size for file in place.rglob("*")):
        raise InputError(
            f"{out}: the images need about {needed / 1e9:,.1f} GB, and that disk has "
            f"{free / 1e9:,.1f} free. Lower the resolution, the frames or the subjects."
        )


def _finished(
    out: Path,
    rig: Rig,
    options: Options,
    format: str,
    pieces: list[Any],
    spans: list[tuple[int, slice]],
    views: list[pictures.CameraViews],
) -> Rendering:
    """Writes last the file by which the folder is recognised."""
    rows = [row for index, piece in enumerate(pieces) for row in piece["rows"][bool(index) :]]
    seen = {
        camera.name: sum((Counter(piece["pupil"][camera.name]) for piece in pieces), Counter[str]())
        for camera in rig.cameras
    }
    total = sum(span.stop - span.start for _, span in spans)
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
        "format": formats.DATA_SET.version,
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
