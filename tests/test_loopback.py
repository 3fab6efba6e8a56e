"""Who the dashboard and the recorder answer. Every server here is the test's own."""

import http.client
import stat
import webbrowser
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from werkzeug import Response

from simeye import loopback
from simeye.api.dashboard import serve_dashboard
from simeye.api.record import record


def fetch(address, target, method="GET", **headers):
    with closing(http.client.HTTPConnection(urlsplit(address).netloc, timeout=20)) as connection:
        connection.request(method, target, headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.headers, reply.read().decode()


def assert_private(address, pages, posts):
    token = urlsplit(address).query
    for method, paths in (("GET", pages), ("POST", posts)):
        for path in paths:
            status, _, text = fetch(address, path, method)
            assert status == 403 and "Open the whole address" in text
            assert fetch(address, f"{path}?{token}", method)[0] not in (403, 404)


def test_nothing_of_the_dashboard_is_served_without_its_token(tmp_path):
    pages = ["/", "/design", "/static/app.css", "/_dash-layout"]
    with serve_dashboard(tmp_path) as address:
        assert_private(address, pages, ["/designer/save", "/_dash-update-component"])


def test_nothing_of_the_recorder_is_served_without_its_token(tmp_path):
    def look_and_stop(address):
        assert_private(address, ["/", "/record.js", "/steps", "/clock"], ["/start", "/shown"])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        record(tmp_path, targets_only=True, on_ready=look_and_stop)


@pytest.fixture
def address():
    with loopback.serving(Response("first")) as address:
        yield address


@pytest.fixture
def other():
    with loopback.serving(Response("second")) as address:
        yield address


def test_only_this_starts_token_earns_a_cookie_that_scripts_cannot_read(address, other):
    status, headers, text = fetch(address, f"/?{urlsplit(address).query}")
    cookie, *attributes = headers["Set-Cookie"].split("; ")
    assert (status, text) == (200, "first") and {"HttpOnly", "SameSite=Lax"} <= set(attributes)
    assert fetch(address, "/", Cookie=cookie)[0] == 200
    assert fetch(address, "/", Cookie=cookie[:-1])[0] == 403
    for query in (urlsplit(other).query, "token=", "token=%C3%A9"):
        status, headers, _ = fetch(address, f"/?{query}")
        assert status == 403 and "Set-Cookie" not in headers


def test_foreign_host_names_and_cross_origin_posts_are_refused_even_with_the_token(address):
    parts = urlsplit(address)
    target = f"/?{parts.query}"
    assert parts.hostname == "127.0.0.1"
    assert fetch(address, target, Host="localhost:9000")[0] == 200  # as a forwarded port
    assert fetch(address, target, Host="127.0.0.1.example.test")[0] == 403
    assert fetch(address, target, "POST", Origin=f"http://{parts.netloc}")[0] == 200
    for origin in ("http://example.test", "http://127.0.0.1:9", "null"):
        assert fetch(address, target, "POST", Origin=origin)[0] == 403


def test_a_browser_gets_in_by_a_private_file_and_keeps_two_servers_apart(
    address, other, browser_page, monkeypatch
):
    arguments = []
    monkeypatch.setattr(webbrowser, "open", arguments.append)
    loopback.open_in_browser(f"{address}&at=study")
    bare, token = address.split("?token=")
    file = Path(url2pathname(urlsplit(arguments[0]).path))
    assert token not in arguments[0] and stat.S_IMODE(file.stat().st_mode) == 0o600
    browser_page.goto(arguments[0], wait_until="commit")
    browser_page.wait_for_url(f"{bare}?at=study")
    assert browser_page.inner_text("body") == "first"
    assert browser_page.goto(other).text() == "second"
    assert browser_page.goto(bare).text() == "first"
