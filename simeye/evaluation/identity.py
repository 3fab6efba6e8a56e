"""What decides a score besides its own inputs, so that results of different code are never mixed."""

import ast
import hashlib
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType

import numpy as np
from pydantic import BaseModel

from simeye.dataset.dataset import Dataset
from simeye.design.conditions import Conditions
from simeye.design.files import Document
from simeye.design.frame import Frame
from simeye.design.layout import Layout
from simeye.design.population import Population
from simeye.design.sensor import Sensor
from simeye.estimators.own import OwnEstimator
from simeye.package import PACKAGE, SHIPPED

# The rest of simeye only presents results, or talks to devices.
_PRESENTING = ("api", "cli", "dashboard", "hardware", "shipped", "text")
FRAMES_TO_IDENTIFY_BY = 16
_DEEPEST = 12  # of a user's objects within one another
_CATALOGUES = (Sensor, Frame, Conditions, Population)


def digest_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def logic(source: str) -> str:
    """Python source without its comments, docstrings and line breaks."""
    tree = ast.parse(source)
    pending: list[ast.AST] = [tree]
    for node in pending:
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            if ast.get_docstring(node, clean=False) is not None:
                del node.body[0]
            pending += node.body
    return ast.unparse(tree)


@cache
def model_digest() -> str:
    """Differs between any two versions of simeye's code that could give different numbers."""
    files = {path.relative_to(PACKAGE).parts: path for path in PACKAGE.rglob("*.py")}
    deciding = [files[place] for place in sorted(files) if place[0] not in _PRESENTING]
    return digest_of(*(logic(_text(path)) for path in deciding))


@cache
def installation_digest() -> str:
    """Of the code and of every shipped part, any of which a worker may look up by name."""
    files = [
        path for kind in _CATALOGUES for path in sorted((SHIPPED / kind.catalogue).glob("*.toml"))
    ]
    return digest_of(model_digest(), *(tomllib.loads(_text(path)) for path in files))


def shipped_parts(*records: BaseModel) -> dict[str, str]:
    """A digest of each shipped file that the records name, since they hold only its name."""
    return {
        f"{type(part).__name__.lower()} {part.name}": digest_of(part.table())
        for part in _documents(records)
        if isinstance(part, _CATALOGUES) and part.is_shipped
    }


def _documents(value: object) -> Iterator[Document]:
    if isinstance(value, Document):
        yield value
    if isinstance(value, BaseModel | tuple):
        for item in dict(value).values() if isinstance(value, BaseModel) else value:
            yield from _documents(item)


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def layout_identity(layout: Layout) -> object:
    return layout.table(), [mesh.digest for mesh in layout.frame.meshes]


def content_digest(data: Dataset) -> str:
    """Of the labels and the files' stamps, since decoding every frame could take hours.

    A camera whose files have no stamps is known by a few of its frames.
    """
    digest, rows = hashlib.sha256(data.digest().encode()), np.flatnonzero(data.usable)
    for images in data.images.values():
        few = rows[:: -(-len(rows) // FRAMES_TO_IDENTIFY_BY)]
        for part in images.fingerprint(rows) or (images.read(few),):
            digest.update(repr(part.tolist() if isinstance(part, np.ndarray) else part).encode())
    return digest.hexdigest()


def code_identity(given: object, depth: int = 0) -> object:
    """Of a user's estimator, function or sampler: its kind, its settings and its own logic.

    It is the same in another process. What a function reads from other modules is not part of it.
    """
    if depth > _DEEPEST:
        return type(given).__qualname__

    def each(values: Iterable[object]) -> list[object]:
        return [code_identity(value, depth + 1) for value in values]

    if isinstance(given, OwnEstimator):
        return code_identity(given.given)
    if isinstance(given, CodeType):
        return given.co_code.hex(), given.co_names, each(given.co_consts)
    if isinstance(given, FunctionType):
        cells = (cell.cell_contents for cell in given.__closure__ or ())
        used = (given.__globals__.get(name) for name in given.__code__.co_names)
        own = (v for v in used if getattr(v, "__module__", given.__module__) == given.__module__)
        return each((given.__code__, given.__defaults__, given.__kwdefaults__, *cells, *own))
    if isinstance(given, type):
        methods = (value for value in vars(given).values() if isinstance(value, FunctionType))
        return given.__qualname__, each(methods if given.__module__ == "__main__" else ())
    if isinstance(given, partial):
        return each((given.func, given.args, given.keywords))
    if isinstance(given, Mapping):
        return each(sorted(given.items(), key=lambda item: str(item[0])))
    if isinstance(given, list | tuple):
        return each(given)
    if isinstance(given, np.ndarray):
        return digest_of(given.tolist())
    if isinstance(given, str | bytes | int | float | np.generic | None):
        return given
    if hasattr(given, "get_params"):
        return each((type(given), given.get_params(deep=False)))
    return each((type(given), vars(given) if hasattr(given, "fit") else None))
