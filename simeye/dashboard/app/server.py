"""The app, and the server that offers it to this machine alone."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import flask
from dash import Dash, html, set_props
from plotly.offline import get_plotlyjs, get_plotlyjs_version
from werkzeug.serving import WSGIRequestHandler, make_server

from simeye.dashboard.app import designer, detail, explore, reports, routes, understand, watch
from simeye.dashboard.app.workspace import Workspace
from simeye.errors import InputError
from simeye.package import SHIPPED

HOST = "127.0.0.1"
PLOTLY_JS = f"/plotly-{get_plotlyjs_version()}.js"
MAX_REQUEST_BYTES = 2_000_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; script-src 'self' 'unsafe-inline' 'unsafe-eval' "
    "blob:; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def create_app(workspace: Workspace) -> Dash:
    files = SHIPPED / "dashboards"
    server = flask.Flask(__name__, static_folder=files, static_url_path="/static")
    server.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    server.before_request(_refuse_strangers)
    server.after_request(_with_headers)
    server.add_url_rule(PLOTLY_JS, view_func=_plotly_js)
    app = Dash(
        __name__,
        server=server,  # type: ignore[arg-type]
        title="simeye",
        update_title=None,
        index_string=(files / "app.html").read_text(encoding="utf-8"),
        include_assets_files=False,
        serve_locally=True,
        external_scripts=[PLOTLY_JS],  # the designer and the reports call it themselves
        suppress_callback_exceptions=True,
        add_log_handler=False,
        on_error=_show_error,
        shared_storage=None,
        enable_mcp=False,
    )
    app.layout = routes.shell()
    for part in (routes, explore, detail, understand, watch, designer):
        part.register(app, workspace)
    reports.register(app)
    return app


def _plotly_js() -> flask.Response:
    forever = {"Cache-Control": "max-age=31536000, immutable"}
    return flask.Response(get_plotlyjs(), mimetype="text/javascript", headers=forever)


def _read_ahead(workspace: Workspace) -> None:
    """A study is read while the browser is still loading its scripts."""
    with suppress(InputError):  # its page will say what is wrong
        workspace.study(".")


def _refuse_strangers() -> None:
    """Another site can reach 127.0.0.1 through the user's browser, under its own name or by a post."""
    request = flask.request
    if request.host.rsplit(":", 1)[0].lower() not in (HOST, "localhost"):
        flask.abort(403, "The dashboard answers only to 127.0.0.1 and localhost.")
    if request.method not in ("GET", "HEAD") and request.origin not in (
        None,
        request.host_url[:-1],
    ):
        flask.abort(403, "The dashboard takes posts only from its own pages.")


def _with_headers(response: flask.Response) -> flask.Response:
    response.headers.update(_HEADERS)
    return response


def _show_error(error: Exception) -> None:
    message = str(error)
    if not isinstance(error, InputError):
        logging.getLogger(__name__).error("A page could not be updated.", exc_info=error)
        message = "This page could not be updated, and may be out of date. The terminal says why."
    set_props("notice", {"children": html.P(message, role="alert")})


class _Quiet(WSGIRequestHandler):
    disable_nagle_algorithm = True

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Dragging a camera makes dozens of requests a second."""


@contextmanager
def serving(workspace: Workspace, port: int = 0) -> Iterator[str]:
    """Serves from a thread, and gives the address. Port 0 is any free one."""
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError):
        raise InputError(
            f"Port {port} is in use or not allowed. Choose another --port, or 0 for any free one."
        ) from None
    with listener:
        app = create_app(workspace).server
        server = make_server(HOST, port, app, True, request_handler=_Quiet, fd=listener.fileno())
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        threading.Thread(target=_read_ahead, args=(workspace,), daemon=True).start()
        try:
            yield f"http://{HOST}:{listener.getsockname()[1]}/"
        finally:
            server.shutdown()
