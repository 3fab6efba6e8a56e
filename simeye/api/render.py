"""`simeye render`."""

import json
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simeye import formats, storage
from simeye.api.options import ConditionsLike, LayoutLike, Options, PopulationLike
from simeye.dashboard import pictures
from simeye.dataset import shards
from simeye.design.rig import assemble
from simeye.errors import InputError
from simeye.evaluation import buildability
from simeye.evaluation.cluster import start_workers
from simeye.evaluation.forecast import Forecast
from simeye.evaluation.identity import layout_identity
from simeye.mounts import mount_of
from simeye.printable import Printable
from simeye.render.camera import SimulatedCamera
from simeye.render.tracer import PARTS
from simeye.render.truth import PUPIL_STATES
from simeye.results.journal import journal
from simeye.sources.plain import LABELS_FILE
from simeye.sources.synthesis import Piece, Synthesis

if TYPE_CHECKING:
    from distributed import Client

DEFAULT_SUBJECTS, DEFAULT_FRAMES = 4, 600
WORTH_A_CLUSTER_S = 5.0  # of rendering; starting one takes about half of that
PIXEL_BYTES = 2
SHEET_FILE, SHEET_FRAMES = "contact-sheet.png", 6


@dataclass(frozen=True)
class Rendering(Printable):
    folder: str
    format: str
    frames: int
    cameras: list[str]
    pupil: dict[str, dict[str, float]]  # per camera, the share of frames in each state, or lost
    problems: tuple[str, ...]


@dataclass(frozen=True)
class Written:
    """What is remembered of a piece once its files are on disk."""

    rows: list[list[Any]]
    pupil: dict[str, dict[str, int]]


def render_dataset(
    layout: LayoutLike,
    out: str | Path,
    *,
    format: str = "shards",
    conditions: ConditionsLike | None = None,
    population: PopulationLike | None = None,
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
        population=population,
        renderer=renderer,
        subjects=DEFAULT_SUBJECTS if subjects is None else subjects,
        frames=DEFAULT_FRAMES if frames is None else frames,
        resolution=resolution,
        seed=seed,
        workers=workers,
    )
    out, design, simulator = Path(out), options.layout(layout), options.simulator()
    rig = buildability.refuse_nonsense(design)
    synthesis = Synthesis(simulator, design, "plain" if format == "plain" else "shards")
    forecast = Forecast.of_rendering(simulator, design)
    forecast.announce(design.name)
    _require_disk(out, synthesis.pixels * simulator.wearers * simulator.frames)
    spans, states = synthesis.spans(), simulator.wearing(0, mount_of(design))[1]
    sample = states[:: max(len(states) // SHEET_FRAMES, 1)][:SHEET_FRAMES]
    views = pictures.simulated_views(rig, simulator.setting, sample)

    def stored(piece: Piece) -> Written:
        storage.write_many(out.resolve(), piece.files)
        return Written(piece.rows, {name: dict(seen) for name, seen in piece.pupil_states.items()})

    with journal(out, Written, layout_identity(design), options.identity(), format) as kept:
        left_s = forecast.cpu_s * (1 - len(kept.pieces()) / len(spans))
        with start_workers(
            workers or (1 if left_s < WORTH_A_CLUSTER_S else None), scheduler
        ) as pool:
            shared = pool.share(synthesis)
            done = kept.runner(pool, lambda count: progress(count, len(spans)), stored).run(
                (index, (Synthesis.piece, shared, index, *span)) for index, span in enumerate(spans)
            )
        pieces = [done[index] for index in range(len(spans))]
        result = _rendering(out, synthesis, pieces)
        rows = [row for index, piece in enumerate(pieces) for row in piece.rows[bool(index) :]]
        # Last comes the file by which the folder is recognised.
        files: dict[str, storage.Content] = {
            SHEET_FILE: pictures.encoded(pictures.contact_sheet(views)),
            shards.MANIFEST: json.dumps(_manifest(synthesis, options, result), indent=1),
        }
        kept.finish(lambda: files | ({LABELS_FILE: storage.csv_text(rows)} if rows else {}))
    return result


def _require_disk(out: Path, pixels: int) -> None:
    """A folder that is partly written already has some of what it needs."""
    needed = PIXEL_BYTES * pixels
    place = out.resolve()
    free = shutil.disk_usage(next(p for p in (place, *place.parents) if p.exists())).free
    if needed > free and needed > free + sum(file.stat().st_size for file in place.rglob("*")):
        raise InputError(
            f"{out}: the images need about {needed / 1e9:,.1f} GB, and that disk has "
            f"{free / 1e9:,.1f} free. Lower the resolution, the frames or the subjects."
        )


def _rendering(out: Path, synthesis: Synthesis, pieces: list[Written]) -> Rendering:
    total = synthesis.simulator.wearers * synthesis.simulator.frames
    met = (state for piece in pieces for seen in piece.pupil.values() for state in seen)
    states = dict.fromkeys((*PUPIL_STATES, *met))
    return Rendering(
        folder=str(out),
        format=synthesis.form,
        frames=total,
        cameras=list(synthesis.cameras),
        pupil={
            name: {
                state: sum(piece.pupil[name].get(state, 0) for piece in pieces) / total
                for state in states
            }
            for name in synthesis.cameras
        },
        problems=tuple(p.message for p in buildability.problems(assemble(synthesis.layout))),
    )


def _manifest(synthesis: Synthesis, options: Options, result: Rendering) -> dict[str, Any]:
    first = replace(synthesis.simulator, wearers=1).dataset(synthesis.layout)
    return {
        "format": formats.DATA_SET.version,
        "layout": synthesis.layout.table(),
        "unit": first.unit,
        "shows": first.shows,
        "population": options.population.table(),
        "conditions": options.conditions.table(),
        "renderer": options.renderer,
        "seed": options.seed,
        "shard_frames": [span.stop - span.start for _, span in synthesis.spans()],
        "mask_parts": PARTS,
        "pupil_states": PUPIL_STATES,
        "cameras": {
            name: _camera(channel) | {"pupil": result.pupil[name]}
            for name, channel in synthesis.cameras.items()
        },
    }


def _camera(channel: SimulatedCamera) -> dict[str, Any]:
    """A crop follows its eye, so it has no one pose."""
    camera = channel.view.camera
    if channel.part != channel.name:
        return asdict(camera.intrinsics) | {"crop_of": channel.part}
    return asdict(camera.intrinsics) | {"mount_from_camera": camera.mount_from_camera.tolist()}
