"""Validated records, and the TOML files that hold them."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeAlias, TypeVar

import tomli_w
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from simeye import formats
from simeye.errors import InputError
from simeye.package import SHIPPED

MAX_FILE_BYTES = 1_000_000
MAX_NESTED_FILES = 16  # that name one another, as through `base`
_being_read: ContextVar[tuple[Path, ...]] = ContextVar("being_read", default=())

T = TypeVar("T")
Vector: TypeAlias = tuple[float, float, float]
Positive: TypeAlias = Annotated[float, Field(gt=0)]
NonNegative: TypeAlias = Annotated[float, Field(ge=0)]
Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
Name: TypeAlias = Annotated[str, Field(min_length=1, max_length=120)]


def _twice(value: Any) -> Any:
    return (value, value) if isinstance(value, int | float) else value


def _ascending(pair: tuple[Any, Any]) -> tuple[Any, Any]:
    if pair[0] > pair[1]:
        raise ValueError(f"a range is [low, high]; write [{pair[1]}, {pair[0]}]")
    return pair


def _folded(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


# One number stands for both of a pair.
Pair = Annotated[tuple[T, T], BeforeValidator(_twice)]
Range = Annotated[tuple[T, T], BeforeValidator(_twice), AfterValidator(_ascending)]
Several = Annotated[tuple[T, ...], BeforeValidator(_listed)]
AnyCase = Annotated[T, BeforeValidator(_folded)]


def suggestion(word: str, known: Iterable[str]) -> str:
    """The sentence that follows a complaint about `word`: the nearest known one, or all."""
    options = sorted(known)
    close = difflib.get_close_matches(word.lower(), options, n=1, cutoff=0.6)
    close = close or [option for option in options if option.startswith(word.lower())]
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(options)}."


class Record(BaseModel):
    """A frozen record whose keys, in any letter case, must all be known."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        validate_by_name=True,
        serialize_by_alias=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _prepare(cls, value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, Mapping):
            return value
        keys = {field.alias or name for name, field in cls.model_fields.items()}
        table = {key.lower(): item for key, item in value.items()}
        if len(table) < len(value):
            raise ValueError("a key is given twice, in different letter case")
        table = cls._expand(table, info)
        for key in table:
            if key not in keys and key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {suggestion(key, keys)}")
        return table

    @classmethod
    def _expand(cls, table: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        """Resolve a record's own shorthand before its keys are checked."""
        return table

    @classmethod
    def parse(cls, table: Any, origin: str | Path, folder: Path | None = None) -> Self:
        """Validate `table`; errors name `origin`, and relative paths start from `folder`."""
        try:
            return cls.model_validate(table, context={"folder": folder})
        except ValidationError as error:
            raise InputError(f"{origin}: {_first_problem(error)}") from None

    def changed(self, **changes: Any) -> Self:
        """A validated copy with some fields replaced; None leaves a field as it is."""
        given = {key: value for key, value in changes.items() if value is not None}
        return self.parse(dict(self) | given, type(self).__name__.lower()) if given else self

    def table(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


class Document(Record):
    """A record with a file of its own, which may be one that ships under a bare name."""

    catalogue: ClassVar[str]
    name: Name

    @classmethod
    def names(cls) -> list[str]:
        return sorted(path.stem for path in (SHIPPED / cls.catalogue).glob("*.toml"))

    @classmethod
    def load(cls, reference: str | Path | Self, folder: Path | None = None) -> Self:
        """Read a file, or the shipped one of that bare name."""
        if isinstance(reference, Document):
            return reference
        path = (folder or Path()) / Path(str(reference).replace("\\", "/")).expanduser()
        if path.is_file():
            return cls._read(path)
        if str(reference).lower() in cls.names():
            return cls.shipped(str(reference).lower())
        raise InputError(
            f"{reference}: no such file, and no shipped {cls.__name__.lower()} of that name. "
            + suggestion(str(reference), cls.names())
        )

    @classmethod
    @cache
    def shipped(cls, name: str) -> Self:
        return cls._read(SHIPPED / cls.catalogue / f"{name}.toml")

    @classmethod
    def _read(cls, path: Path) -> Self:
        outer, real = _being_read.get(), path.resolve()
        if real in outer:
            raise InputError(f"{path} leads back to itself. Name another file or a shipped one")
        if len(outer) == MAX_NESTED_FILES:
            raise InputError(f"{path}: files may name one another only {MAX_NESTED_FILES} deep")
        table = formats.DESIGN.current(read_toml(path), path)
        named = {"name": path.stem} | {key.lower(): value for key, value in table.items()}
        token = _being_read.set((*outer, real))
        try:
            return cls.parse(named, path, path.parent)
        finally:
            _being_read.reset(token)

    @property
    def is_shipped(self) -> bool:
        return self.name in self.names() and self == self.shipped(self.name)

    def reference(self) -> str | dict[str, Any]:
        """How another file names this record: by bare name if shipped, or else written out."""
        return self.name if self.is_shipped else self.table()

    def toml(self) -> str:
        return tomli_w.dumps(formats.DESIGN.stamped(self.table()))


def named(kind: type[Document]) -> BeforeValidator:
    """Lets a field hold a bare name or a path in place of a table."""

    def resolve(value: Any, info: ValidationInfo) -> Any:
        return kind.load(value, folder_of(info)) if isinstance(value, str | Path) else value

    return BeforeValidator(resolve)


def folder_of(info: ValidationInfo) -> Path:
    """The folder of the file being validated, which its relative paths start from."""
    return (info.context or {}).get("folder") or Path()


def _beside_file(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, str | Path):
        return value
    return (folder_of(info) / Path(str(value).replace("\\", "/")).expanduser()).resolve()


FilePath: TypeAlias = Annotated[Path, BeforeValidator(_beside_file)]


def read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: over {MAX_FILE_BYTES // 10**6} MB, too large for a TOML file.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: TOML files are UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def _first_problem(error: ValidationError) -> str:
    problem = error.errors(include_url=False)[0]
    place = "".join(
        f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]
    )
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "missing":
        message = "missing; add it"
    elif problem["type"] == "tuple_type" and isinstance(problem["input"], Mapping):
        message = f"write [[{problem['loc'][-1]}]], with double brackets"
    elif problem["type"] != "value_error" and isinstance(problem["input"], str | int | float):
        message += f", not {problem['input']!r}"
    return f"{place.lstrip('.')}: {message}" if place else message
