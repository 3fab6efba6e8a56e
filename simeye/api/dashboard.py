"""`simeye dashboard`."""

from contextlib import AbstractContextManager
from pathlib import Path

from simeye.dashboard.app.server import serving
from simeye.dashboard.app.workspace import Workspace


def serve_dashboard(
    path: str | Path | None = None, *, port: int = 0
) -> AbstractContextManager[str]:
    """Serve the dashboard on 127.0.0.1 for the length of a `with` block, which gets its address.

    `path` is a study, a validation, a stress test or a folder of them. A layout, or nothing, opens
    the designer. Only that folder (a layout's own, or the current one) is read and written.
    The address ends in `?token=` and a secret, without which nothing is served.
    """
    return serving(Workspace.of(path), port)
