"""The recorder page in Chromium, with a file for a camera and a clock that the test winds on."""

import shutil
import zipfile

import numpy as np
import pytest
from conftest import unavailable
from estimators.tablet.faces import face

from simeye.package import SHIPPED
from simeye.sources.recording import open_dataset

SCENE = face(centre=(50, 40))  # off centre, so that mirroring would show
SCREEN = {"width": 1131, "height": 707}  # 50 pixels to each cm of the paper's tablet
GRID_CM = [(1 + 3.42 * column, 0.65 + 3.21 * row) for column in range(7) for row in range(5)]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not shutil.which("chromium"):
        unavailable("chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    video = tmp_path_factory.mktemp("camera") / "face.y4m"
    luma = (16 + SCENE * (219 / 255)).round().astype(np.uint8).tobytes()
    video.write_bytes(b"YUV4MPEG2 W160 H100 F5:1 C420\nFRAME\n" + luma + b"\x80" * (len(luma) // 2))
    arguments = [
        "--disable-background-networking",
        "--disable-component-update",
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={video}",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(viewport=SCREEN, screen=SCREEN, device_scale_factor=2), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on(
        "request", lambda r: r.url.startswith(("file:", "data:", "blob:")) or faults.append(r.url)
    )
    page.clock.install(time=0)
    page.goto((SHIPPED / "dashboards" / "tablet-recorder.html").as_uri())
    page.clock.pause_at(10**9)
    yield page
    page.close()
    assert not faults


def begin(page):
    """Leaves the clock half a second into the first dot."""
    page.click("#camera")
    page.click("#start")
    page.wait_for_selector("#countdown:has-text('3')")
    page.clock.run_for(3500)


def saved(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    with zipfile.ZipFile(download.value.path()) as archive:
        archive.extractall(folder)
    return open_dataset(folder)


def test_a_session_unpacks_to_a_capture_labelled_with_where_the_dot_was(page, tmp_path):
    page.fill("#subject", "Ada")
    page.fill("#width", "22.62")
    begin(page)
    shown_cm = []
    for _ in range(3):
        box = page.locator("#dot").bounding_box()
        shown_cm.append([(box["x"] + box["width"] / 2) / 50, (box["y"] + box["height"] / 2) / 50])
        page.clock.run_for(3000)
    page.clock.run_for(32 * 3000)
    data = saved(page, tmp_path)
    assert (len(data), data.unit, data.problems, set(data.subject)) == (175, "cm", (), {"ada"})
    np.testing.assert_allclose(data.labels[:15], np.repeat(shown_cm, 5, axis=0), atol=0.02)
    np.testing.assert_allclose(np.unique(data.labels, axis=0), GRID_CM, atol=0.011)
    assert (np.diff(data.target[::5].astype(int)) < 0).any()  # shuffled
    into = data.time_s - 3 * np.arange(35).repeat(5)
    assert into.min() >= 1.5 and into.max() <= 2.5
    assert np.abs(255 * data.images["front"].read(np.array([0, 174])) - SCENE).mean() < 2


def test_pixel_labels_are_a_2x_screens_own_and_become_centimetres_once_it_is_measured(
    page, tmp_path
):
    begin(page)
    page.clock.run_for(35 * 3000)
    places_px = np.unique(saved(page, tmp_path).labels, axis=0)
    np.testing.assert_allclose(places_px, np.multiply(GRID_CM, 2 * 50), atol=0.011)
    settings = tmp_path / "capture.toml"
    completed = settings.read_text().replace("\n# ", "\n").replace("WIDTH, HEIGHT", "226.2, 141.4")
    settings.write_text(completed)
    data = open_dataset(tmp_path)
    assert data.unit == "cm"
    np.testing.assert_allclose(np.unique(data.labels, axis=0), GRID_CM, atol=0.011)


@pytest.mark.parametrize(
    ("disturb", "cause"),
    [
        (lambda page: page.mouse.click(300, 300), "tapped"),
        (lambda page: page.evaluate("innerWidth = 707"), "turned or changed size"),
    ],
)
def test_a_disturbed_session_is_dropped_with_its_reason(page, disturb, cause):
    begin(page)
    disturb(page)
    page.clock.run_for(3000)
    page.wait_for_selector(f"#message.problem:has-text('{cause}')")
    assert page.is_disabled("#save")


def test_a_refused_camera_is_explained(page):
    refusal = "Promise.reject(new DOMException('', 'NotAllowedError'))"
    page.evaluate(f"() => {{ navigator.mediaDevices.getUserMedia = () => {refusal}; }}")
    page.click("#camera")
    page.wait_for_selector("#message.problem:has-text('Allow this page')")
    assert page.is_disabled("#start")
