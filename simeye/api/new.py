"""`simeye new`."""

from pathlib import Path

from simeye import storage
from simeye.errors import InputError
from simeye.package import SHIPPED

KINDS = ("study", "layout", "frame", "sensor")


def new(kind: str, path: str | Path) -> Path:
    """Write a commented starter file of one of KINDS. An existing file is never replaced."""
    if kind.lower() not in KINDS:
        raise InputError(f"There is no starter for '{kind}'. Choose from: {', '.join(KINDS)}.")
    path = Path(path)
    if path.exists():
        raise InputError(f"{path}: already exists, and is left as it is. Choose another name.")
    storage.write(path, (SHIPPED / "studies" / "starters" / f"{kind.lower()}.toml").read_bytes())
    return path
