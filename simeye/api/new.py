"""`simeye new`."""

from pathlib import Path

from simeye import storage
from simeye.errors import InputError
from simeye.package import SHIPPED

KINDS = ("study", "layout", "frame", "sensor", "population")


def new(kind: str, path: str | Path, *, capture: str | Path | None = None) -> Path:
    """Write a commented starter file of one of KINDS. An existing file is never replaced.

    With a Neon recording as `capture`, the layout is that unit's own, from its calibration.
    """
    if kind.lower() not in KINDS:
        raise InputError(f"There is no starter for '{kind}'. Choose from: {', '.join(KINDS)}.")
    path = Path(path)
    storage.require_unused(path)
    if capture is not None:
        if kind.lower() != "layout":
            raise InputError("--capture gives a layout: write `simeye new layout`.")
        from simeye.hardware.validation.neon_layout import neon_layout

        storage.create(path, neon_layout(capture).toml())
        return path
    storage.create(path, (SHIPPED / "studies" / "starters" / f"{kind.lower()}.toml").read_bytes())
    return path
