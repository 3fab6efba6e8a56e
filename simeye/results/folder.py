"""The files of a study folder, and the rule that a folder holds exactly one study."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib import metadata
from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from simeye import formats, storage
from simeye.design.frame import Frame, MeshFile
from simeye.design.layout import Layout
from simeye.design.study import Study
from simeye.design.sweep import PRESENTATION
from simeye.errors import InputError
from simeye.evaluation.identity import code_identity, digest_of, model_digest, shipped_parts
from simeye.evaluation.scoring import Score
from simeye.results.recommendation import judged
from simeye.results.records import Design, Summary, Trial
from simeye.results.store import Store
from simeye.sources.simulator import described

SUMMARY_FILE, TRIALS_FILE, STUDY_FILE, REPORT_FILE = (
    "summary.json",
    "trials.csv",
    "study.toml",
    "report.html",
)
LAYOUTS, MESHES = "layouts", "meshes"
_LIBRARIES = (
    "simeye",
    "numpy",
    "scipy",
    "numba",
    "torch",
    "scikit-learn",
    "optuna",
    "dask",
    "trimesh",
    "pyrender",
)
Framed = TypeVar("Framed", Layout, Study)


def portable(record: Framed, meshes: str = f"../{MESHES}") -> Framed:
    """With its frame's meshes named by their content, as the folder keeps its own copies of them."""
    cad = record.frame.cad
    if cad is None:
        return record

    def moved(mesh: MeshFile) -> MeshFile:
        return replace(mesh, path=Path(meshes, _mesh_name(mesh)))

    cad = cad.model_copy(
        update={"mesh": moved(cad.mesh), "housings": tuple(map(moved, cad.housings))}
    )
    return record.model_copy(update={"frame": record.frame.model_copy(update={"cad": cad})})


def _mesh_name(mesh: MeshFile) -> str:
    return mesh.digest[:16] + mesh.path.suffix.lower()


def layout_of(trial: Trial, folder: Path) -> Layout:
    return Layout.parse(trial.layout, f"{folder}: trial {trial.number}", folder / LAYOUTS)


def claim(store: Store, study: Study, data_digest: str | None, own: Mapping[str, object]) -> None:
    """Records the study in a new folder, or checks that an old one holds the same.

    `own` is the code that it was given from Python, by name.
    """
    grids = study.sweep.each_grid() if study.sweep else ()
    swept = [layout for grid in grids for layout in grid.layouts]
    start = tuple(portable(layout, MESHES) for layout in study.search.start)
    search = study.search.model_copy(update={"start": start})
    # With several estimators, each has its own calibration by default.
    protocol = study.protocol if any(grid.estimators for grid in grids) else study.settled
    resolved = portable(study, MESHES).model_copy(update={"search": search, "protocol": protocol})
    if study.sweep:
        sweep = study.sweep.with_layouts(lambda layout: portable(layout, MESHES))
        resolved = resolved.model_copy(update={"sweep": sweep})
    identity = resolved.table() | {
        "source": {"content": data_digest},
        "simeye code": model_digest(),
        "shipped": shipped_parts(study),
        "own": {
            name: digest_of(code_identity(code)) for name, code in own.items() if code is not None
        },
    }
    identity["search"] = search.model_dump(mode="json", exclude={"trials"})
    if resolved.sweep:  # figures and published values may change, and are drawn anew
        axes = resolved.sweep.model_dump(mode="json", exclude_none=True, exclude=PRESENTATION)
        identity["sweep"] = axes | {"measured directly": resolved.sweep.is_experiment}
    facts = store.facts()
    if "identity" not in facts:
        store.note(
            format=formats.STUDY.version,
            identity=identity,
            versions={n: metadata.version(n) for n in _LIBRARIES},
        )
    elif changed := list(_differences(facts["identity"], identity)):
        raise InputError(
            f"{store.folder}: holds another study, which differs in {', '.join(changed[:4])}. "
            "Results are never mixed: choose a new --out."
        )
    frames: list[Frame] = [study.frame, *(layout.frame for layout in swept)]
    for mesh in {mesh for frame in frames for mesh in frame.meshes}:
        storage.write(store.folder / MESHES / _mesh_name(mesh), mesh.content)
    publish(store, STUDY_FILE, resolved.toml())


def publish(store: Store, name: str, content: storage.Content) -> str:
    """Writes one of the folder's files and gives its name. A file that the user changed is kept,
    and the new one goes beside it."""
    written, beside = (store.facts().get(fact, {}) for fact in ("written", "beside"))
    content, path = storage.as_bytes(content), PurePosixPath(name)
    ours = {*written.get(name, ()), _digest(content)}
    names = chain([name], (str(path.with_stem(f"{path.stem}-{n}")) for n in count(2)))
    for used in names:
        file = store.folder / used
        if not file.exists() or (file.is_file() and _digest(file.read_bytes()) in ours):
            break
    store.note(written=written | {name: sorted(ours)}, beside=beside | {name: used})
    storage.write(file, content)
    return used


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def planned(store: Store, asked: int) -> int:
    """The total to run to. It may be lowered as far as the last one that was finished."""
    finished = (store.folder / SUMMARY_FILE).is_file() and store.facts().get("finished", 0)
    store.note(trials=max(asked, finished))
    return max(asked, finished)


def _differences(old: Any, new: Any, path: str = "") -> Iterator[str]:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in {**old, **new}:
            yield from _differences(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
    elif old != new:
        yield path


def write_results(
    store: Store,
    study: Study,
    trials: Sequence[Trial],
    reported: Mapping[int, Score],
    notes: Sequence[str],
) -> Summary:
    """Writes the layouts and trials.csv. The summary, which marks the end, is left to the caller."""
    front = []
    for trial in (trial for trial in trials if trial.number in reported):
        score, cost = reported[trial.number], trial.cost
        layout = portable(layout_of(trial, store.folder))
        path = publish(store, f"{LAYOUTS}/trial-{trial.number:04d}.toml", layout.toml())
        costs = (cost.cameras, cost.pixels, cost.data_rate_kbit_s, cost.power_mw)
        errors = (score.error, score.chance, score.evidence)
        front.append(
            Design(
                path, trial.number, *costs, *errors, cost.price, judged(score, "worst"), cost.own
            )
        )
    publish(store, TRIALS_FILE, _trials_csv(trials, reported))
    under = ", ".join(
        dict.fromkeys(t.params.get("conditions", study.conditions.name) for t in trials)
    )
    return Summary(
        format=formats.STUDY.version,
        name=study.name,
        seed=study.seed,
        source=study.source.path.name
        if study.source.path
        else f"simulation ({described(under, study.population)})",
        trials=len(trials),
        buildable=sum(not trial.problems for trial in trials),
        unbuildable=dict(
            Counter(kind for t in trials for kind in sorted({p.kind for p in t.problems}))
        ),
        front=tuple(
            sorted(front, key=lambda design: (design.cameras, design.pixels, design.number))
        ),
        notes=tuple(notes),
        versions=store.facts()["versions"],
    )


def write_summary(store: Store, summary: Summary) -> Summary:
    """Marks the end. The summary of an earlier, shorter run stands until then."""
    kept = tuple(
        f"{name} holds changes of yours and is kept; the study's own is {used}"
        for name, used in store.facts().get("beside", {}).items()
        if used != name
    )
    summary = replace(summary, notes=(*summary.notes, *kept))
    store.note(finished=summary.trials)
    storage.write(store.folder / SUMMARY_FILE, formats.as_text(summary))
    return summary


def read_summary(folder: str | Path) -> Summary:
    """What a finished study found."""
    return formats.STUDY.read(Path(folder, SUMMARY_FILE), Summary)


def _trials_csv(trials: Sequence[Trial], reported: Mapping[int, Score]) -> str:
    names = list(dict.fromkeys(name for trial in trials for name in trial.params))
    header = [
        "number",
        "error",
        "reported_error",
        "unit",
        "cameras",
        "pixels",
        "data_rate_kbit_s",
        "power_mw",
        "price",
        "own_cost",
        "worst_error",
        "problems",
    ]
    rows: list[list[object]] = [[*header, *(f"param.{name}" for name in names)]]
    for trial in trials:
        screened, cost, score = trial.screened, trial.cost, reported.get(trial.number)
        rows.append(
            [
                trial.number, screened and screened.mean, score and score.error.mean,
                screened and screened.unit,
                cost.cameras, cost.pixels, cost.data_rate_kbit_s, cost.power_mw, cost.price,
                cost.own, trial.worst,
                "; ".join(problem.message for problem in trial.problems),
                *(trial.params.get(name) for name in names),
            ]
        )  # fmt: skip
    return storage.csv_text(rows)
