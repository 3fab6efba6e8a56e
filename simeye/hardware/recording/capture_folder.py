"""One recording's hold on the folder that it writes to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from simeye import storage
from simeye.errors import InputError

CLAIM_FILE, MARKER_FILE = ".recording", "marker.pdf"
_BEFORE_RECORDING = {CLAIM_FILE, MARKER_FILE}  # all that is there until something is recorded


@contextmanager
def claimed(path: Path) -> Iterator[Path]:
    """The real place of a new folder, which no other recording can use until the block ends.

    The system releases the claim of a killed program, so only what it recorded bars a retry.
    """
    folder = path.resolve()
    claim = FileLock(folder / CLAIM_FILE, timeout=0)
    if not (folder / CLAIM_FILE).is_file():
        storage.require_unused(path)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        claim.acquire()
    except Timeout:
        raise InputError(
            f"{path}: another simeye record is using this folder. Stop it, or choose another --out."
        ) from None
    try:
        if _holds_work(folder):
            storage.require_unused(path)
        yield folder
    finally:
        if not _holds_work(folder):
            (folder / MARKER_FILE).unlink(missing_ok=True)
        claim.release()
        (folder / CLAIM_FILE).unlink(missing_ok=True)


def _holds_work(folder: Path) -> bool:
    return folder.is_dir() and not _BEFORE_RECORDING.issuperset(storage.own_files(folder))
