"""Facts about this installation: its shipped data files and a digest of its code."""

import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel carries the data folders inside the package; a checkout has them beside it.
SHIPPED = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent


@cache
def code_digest(*packages: str) -> str:
    """A hash of the named sub-packages' source, so that nothing cached outlives its code."""
    digest = hashlib.sha256()
    for package in packages:
        for path in sorted((PACKAGE / package).rglob("*.py")):
            digest.update(path.read_text(encoding="utf-8").encode())
    return digest.hexdigest()[:12]
