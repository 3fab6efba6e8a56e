"""Serving a web app to its own user alone: on 127.0.0.1, behind a secret made at each start.

As in Jupyter, the secret is a token in the address, which a browser exchanges for a cookie.
"""

import atexit
import html
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug import Request, Response
from werkzeug.http import dump_cookie
from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.utils import redirect

from simeye.errors import InputError
from simeye.package import SHIPPED

HOST = "127.0.0.1"
TOKEN = "token"  # the secret's key in an address
SECRET_BYTES = 24  # as in Jupyter
STOP_WITHIN_S = 0.05


@contextmanager
def serving(app: WSGIApplication, port: int = 0) -> Iterator[str]:
    """Serves from a thread, and gives the address with its secret. Port 0 is any free one."""
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError):
        raise InputError(
            f"Port {port} is in use or not allowed. Choose another --port, or 0 for any free one."
        ) from None
    with listener:
        guard = _Guard(app, secrets.token_hex(SECRET_BYTES))
        server = make_server(HOST, port, guard, True, request_handler=_Quiet, fd=listener.fileno())
        threading.Thread(target=server.serve_forever, args=(STOP_WITHIN_S,), daemon=True).start()
        try:
            yield f"http://{HOST}:{listener.getsockname()[1]}/?{TOKEN}={guard.secret}"
        finally:
            server.shutdown()


def open_in_browser(address: str) -> None:
    """By way of a file that only its owner can read, since anyone can list a browser's arguments."""
    target = html.escape(address)
    with tempfile.NamedTemporaryFile("w", prefix="simeye-", suffix=".html", delete=False) as file:
        file.write(f'<!doctype html><meta http-equiv="refresh" content="0;url={target}">')
        file.write(f'<title>simeye</title><a href="{target}">Open simeye</a>')
    atexit.register(Path(file.name).unlink, missing_ok=True)  # the browser reads it in its own time
    webbrowser.open(Path(file.name).as_uri())


@dataclass(frozen=True)
class _Guard:
    """Stands in front of the whole app, so that no route can be left out."""

    app: WSGIApplication
    secret: str

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        request = Request(environ, shallow=True)
        name, _, port = request.host.lower().partition(":")
        # Another site can reach 127.0.0.1 through the user's browser, under its own name or by a post.
        if name not in (HOST, "localhost"):
            return _refusal("It answers only to 127.0.0.1 and localhost.")(environ, start)
        own_origin = request.origin in (None, request.host_url.rstrip("/"))
        if request.method not in ("GET", "HEAD") and not own_origin:
            return _refusal("It takes posts only from its own pages.")(environ, start)
        # A browser keeps one set of cookies for all ports, so each server needs a name of its own.
        cookie_name = f"simeye-{port}"
        if self._is_secret(request.args.get(TOKEN, "")):
            return self._admit(request, cookie_name, start)
        if self._is_secret(request.cookies.get(cookie_name, "")):
            return self.app(environ, start)
        return _refusal("This address has no token, or an old one.")(environ, start)

    def _is_secret(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(), self.secret.encode())

    def _admit(self, request: Request, cookie_name: str, start: StartResponse) -> Iterable[bytes]:
        """A browser is sent on to the address without the token. A script is answered directly."""
        # Strict would withhold the cookie from a visit that began in `open_in_browser`'s file.
        cookie = dump_cookie(cookie_name, self.secret, httponly=True, samesite="Lax")

        def with_cookie(status: str, headers: list[tuple[str, str]], *failure: Any) -> Any:
            return start(status, [*headers, ("Set-Cookie", cookie)], *failure)

        if request.headers.get("Sec-Fetch-Mode") != "navigate":
            return self.app(request.environ, with_cookie)
        query = urlencode([pair for pair in request.args.items(multi=True) if pair[0] != TOKEN])
        return redirect(f"{request.base_url}?{query}".rstrip("?"))(request.environ, with_cookie)


def _refusal(reason: str) -> Response:
    page = (SHIPPED / "dashboards" / "refused.html").read_text(encoding="utf-8")
    return Response(page.replace("{{ reason }}", reason), 403, mimetype="text/html")


class _Quiet(WSGIRequestHandler):
    disable_nagle_algorithm = True

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """A line per request would bury a progress bar, and put the secret in logs."""
