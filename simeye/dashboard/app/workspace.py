"""The folder that the dashboard was given. Every path that it reads or writes is checked here."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import tomli_w

from simeye import formats, storage
from simeye.dashboard.gaze_trace import trace_unit
from simeye.design.conditions import Conditions
from simeye.design.files import Document, read_toml
from simeye.design.frame import MESH_SUFFIXES
from simeye.design.layout import Layout
from simeye.design.population import Population
from simeye.design.sweep import Sweep
from simeye.errors import InputError
from simeye.eye.wearers import ADULTS
from simeye.render.camera import Setting
from simeye.results.folder import LAYOUTS, STUDY_FILE, SUMMARY_FILE
from simeye.results.reader import Snapshot, StudyReader
from simeye.results.records import MEASURING, Trial
from simeye.results.store import STORE_FILE
from simeye.results.sweep import Findings

STUDY, VALIDATION, STRESS, COMPARISON = "study", "validation", "stress", "comparison"
TRACE, LAYOUT = "trace", "layout"
MARKERS = {STUDY: STORE_FILE} | {kind: f"{kind}.json" for kind in (VALIDATION, STRESS, COMPARISON)}
D = TypeVar("D", bound=Document)
SAVED = "designs"
MAX_DEPTH, MAX_FOLDERS, MAX_NESTED_FILES = 3, 2000, 4
_PROSE_KEYS = ("name", "sources", "assumed", "figure", "published")  # any other text may be a path


class NameTakenError(InputError):
    """Saving would replace a file."""


@dataclass(frozen=True)
class Entry:
    kind: str
    at: str  # relative to the root, with forward slashes


class Workspace:
    def __init__(self, root: Path, layout: str | None = None, designing: bool = False) -> None:
        """`layout` is what the designer starts from; with `designing` it is the first page."""
        self.root, self.first_layout, self.designing = root.resolve(), layout, designing
        self._readers: dict[Path, StudyReader] = {}

    @classmethod
    def of(cls, target: str | Path | None) -> Self:
        """From a folder, a layout file, a shipped layout's name, or nothing."""
        if target is None:
            return cls(Path(), designing=True)
        path = Path(target).expanduser()
        if path.is_dir():
            return cls(path)
        if path.is_file() and path.suffix.lower() == ".toml":
            workspace = cls(path.resolve().parent, path.resolve().name, designing=True)
        elif str(target).lower() in Layout.names():
            workspace = cls(Path(), str(target).lower(), designing=True)
        else:
            raise InputError(
                f"{target}: is not a folder, a layout's .toml file or a shipped layout "
                f"({', '.join(Layout.names())})."
            )
        workspace.layout(str(workspace.first_layout))
        return workspace

    def inside(self, path: str | Path) -> Path:
        """The real path, with links followed, if that is under the root."""
        try:
            real = (self.root / path).resolve()
        except (OSError, ValueError, RuntimeError):
            raise InputError(f"{str(path)[:200]!r} is not a usable path.") from None
        if not real.is_relative_to(self.root):
            raise InputError(
                f"{path}: lies outside {self.root}, and the dashboard keeps to the folder it was "
                "given. Open a folder that holds both, or copy the file in."
            )
        return real

    def entries(self) -> list[Entry]:
        """What there is to look at. Hidden folders and links are passed over."""
        found, folders = [], [self.root]
        for folder in folders:
            with suppress(OSError):
                items = sorted(p for p in folder.iterdir() if not p.name.startswith("."))
                names = {item.name for item in items}
                found += [Entry(k, self._at(folder)) for k, n in MARKERS.items() if n in names]
                shallow = len(folder.relative_to(self.root).parts) < MAX_DEPTH
                for item in items:
                    if item.suffix.lower() in (".toml", ".csv") and not item.is_symlink():
                        found += [Entry(kind, self._at(item)) for kind in _kinds_of(item)]
                    elif shallow and len(folders) < MAX_FOLDERS and item.is_dir():
                        own = item.name == LAYOUTS and STORE_FILE in names
                        folders += [item] * (not own and not item.is_symlink())
        return found

    def _at(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def study(self, at: str) -> Snapshot:
        return self._reader(at).look()

    def findings(self, at: str) -> Findings:
        """Of a finished experiment, with the figures that its file declares now."""
        study = self.study(at)
        path = self.inside(study.folder / STUDY_FILE)
        if not path.is_file():
            raise InputError(f"{path}: is missing. Run the study again.")
        table = read_toml(path).get("sweep", {})
        self._confine(table, study.folder)
        sweep = Sweep.parse(table, path, study.folder)
        return Findings(sweep, list(study.trials.values()), self._reader(at).scores(MEASURING))

    def _reader(self, at: str) -> StudyReader:
        folder = self.inside(at)
        self.inside(folder / SUMMARY_FILE)
        if not self.inside(folder / STORE_FILE).is_file():
            raise InputError(f"{at}: holds no study.")
        return self._readers.setdefault(folder, StudyReader(folder))

    def read(self, path: str | Path) -> bytes:
        try:
            return self.inside(path).read_bytes()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from None

    def layout(self, reference: str) -> Layout:
        """From a file under the root, or by a shipped layout's name."""
        path = self.inside(reference)
        if path.is_file():
            self._confine(read_toml(path), path.parent)
            return Layout.load(path)
        if reference in Layout.names():
            return Layout.shipped(reference)
        raise InputError(f"{reference}: no such layout in {self.root}.")

    def parse(self, table: Any, origin: str = "layout", folder: Path | None = None) -> Layout:
        self._confine(table, folder or self.root)
        return Layout.parse(table, origin, folder or self.root)

    def layout_of(self, study: Snapshot, trial: Trial) -> Layout:
        return self.parse(trial.layout, f"trial {trial.number}", study.folder / LAYOUTS)

    def document(self, kind: type[D], given: str | dict[str, Any]) -> D:
        """By a shipped name, or written out."""
        if isinstance(given, str) and given in kind.names():
            return kind.shipped(given)
        self._confine(given, self.root)
        return kind.parse(given, kind.__name__.lower(), self.root)

    def setting(self, study: Snapshot) -> Setting:
        population = self.document(Population, study.study.get("population", ADULTS.name))
        return Setting(self.document(Conditions, study.study["conditions"]), population=population)

    def _confine(self, value: Any, folder: Path, depth: int = 0) -> None:
        """Refuses a table that names a file outside the root, itself or through another file."""
        for text in _texts(value):
            path = self.inside(folder / os.path.expanduser(text.replace("\\", "/")))  # noqa: PTH111
            if os.path.isfile(path) and path.suffix.lower() not in MESH_SUFFIXES:  # noqa: PTH113
                if depth == MAX_NESTED_FILES:
                    raise InputError(f"{path}: files name one another in a circle.")
                named_from = (folder / text.replace("\\", "/")).parent
                self._confine(read_toml(path), named_from, depth + 1)

    def save(self, layout: Layout, replace: bool = False) -> str:
        """Returns the file's place under the root."""
        at = f"{SAVED}/{storage.file_name(layout.name)}.toml"
        path = self.inside(at)
        if path.exists() and not replace:
            raise NameTakenError(f"{at} already exists. Replace it, or choose another name.")
        table = layout.table()
        if layout.frame.cad:  # so that the folder can be moved
            mesh, *housings = (
                Path(os.path.relpath(file.path, path.parent)).as_posix()
                for file in layout.frame.meshes
            )
            table["frame"]["cad"] |= {"mesh": mesh, "housings": housings}
        try:
            storage.write(path, tomli_w.dumps(formats.DESIGN.stamped(table)))
        except OSError as error:
            raise InputError(f"{at}: cannot be written ({error.strerror}).") from None
        return at


def _kinds_of(file: Path) -> list[str]:
    with suppress(InputError, OSError):
        if file.is_file() and file.suffix.lower() == ".csv":
            return [TRACE] * bool(trace_unit(file))
        if file.is_file():
            return [LAYOUT] * ("camera" in map(str.lower, read_toml(file)))
    return []


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            if key.lower() not in _PROSE_KEYS:
                yield from _texts(item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
