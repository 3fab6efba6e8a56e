"""The app, put together and served."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import flask
from dash import Dash, html, set_props
from plotly.offline import get_plotlyjs, get_plotlyjs_version

from simeye import loopback
from simeye.dashboard.app import designer, detail, explore, reports, routes, understand, watch
from simeye.dashboard.app.workspace import Workspace
from simeye.errors import InputError
from simeye.package import SHIPPED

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


def _with_headers(response: flask.Response) -> flask.Response:
    response.headers.update(_HEADERS)
    return response


def _show_error(error: Exception) -> None:
    message = str(error)
    if not isinstance(error, InputError):
        logging.getLogger(__name__).error("A page could not be updated.", exc_info=error)
        message = "This page could not be updated, and may be out of date. The terminal says why."
    set_props("notice", {"children": html.P(message, role="alert")})


@contextmanager
def serving(workspace: Workspace, port: int = 0) -> Iterator[str]:
    with loopback.serving(create_app(workspace).server, port) as address:
        threading.Thread(target=_read_ahead, args=(workspace,), daemon=True).start()
        yield address
