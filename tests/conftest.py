import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(name, "1")

settings.register_profile("simeye", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("simeye")


def unavailable(reason):
    """CI sets SIMEYE_REQUIRE_ALL, so that a missing system library fails there."""
    (pytest.fail if os.environ.get("SIMEYE_REQUIRE_ALL") else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["SIMEYE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def samples():
    if not os.environ.get("SIMEYE_SAMPLES"):
        pytest.skip("SIMEYE_SAMPLES does not name the folder of real captures")
    return Path(os.environ["SIMEYE_SAMPLES"])


@pytest.fixture(scope="session")
def opengl():
    from simeye import InputError
    from simeye.render import gl

    try:
        gl.load()
    except InputError as error:
        unavailable(str(error))


@pytest.fixture
def browser_page():
    """A Chromium page that fails the test on a console error or a request to another host."""
    if not shutil.which("chromium"):
        unavailable("chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    faults = []
    local = ("file:", "data:", "blob:", "http://127.0.0.1:")
    quiet = ["--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[*quiet, "--enable-unsafe-swiftshader"]
        )
        page = browser.new_page(viewport={"width": 1366, "height": 800})
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent.url))
        yield page
        browser.close()
    assert not faults
