"""What decides a score besides its own inputs, so that results of different code are never mixed."""

import ast
import hashlib
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from simeye.design.conditions import Conditions
from simeye.design.files import Document
from simeye.design.frame import Frame
from simeye.design.population import Population
from simeye.design.sensor import Sensor
from simeye.package import PACKAGE, SHIPPED

# The rest of simeye only presents results, or talks to devices.
_PRESENTING = ("api", "cli", "dashboard", "hardware", "shipped", "text")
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
