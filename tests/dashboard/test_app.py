"""The dashboard in Chromium. `browser_page` fails a test on any console error or foreign request."""

import json
import shutil
from contextlib import ExitStack
from dataclasses import asdict, replace

import numpy as np
import pytest
from builders import layout_of, tiny_study
from playwright.sync_api import expect

from simeye import Layout, evaluate, read_summary, run, storage
from simeye.api.dashboard import serve_dashboard
from simeye.dashboard import pictures
from simeye.dashboard.app import estimates
from simeye.dashboard.validation_report import strip_files
from simeye.hardware.validation.diagnosis import CameraCheck, Diagnosis
from simeye.hardware.validation.outcome import MapCell, Validation
from simeye.results.reader import StudyReader
from simeye.results.store import open_store

HOSTILE = "<script>alert(1)</script>"
PATIENCE_MS = 120_000  # an empty cache compiles the ray tracer first
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results") / "study"
    sweep = {"layouts": [layout_of(name=HOSTILE)], "resolution_px": [1, 2, 3, 4]}
    search = {"finalists": 2, "contenders": 3}
    run(tiny_study(name=HOSTILE, sweep=sweep, search=search), folder, workers=1)
    return folder


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda path: servers.enter_context(serve_dashboard(path))


@pytest.fixture
def page(serve, browser_page):
    """Servers outlive the browser, or a late request would be refused and count as an error."""
    browser_page.set_default_timeout(PATIENCE_MS)
    return browser_page


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def assert_no_upload_button(page):
    plots = "[...document.querySelectorAll('.js-plotly-plot')].filter((plot) => plot._context)"
    assert set(page.evaluate(f"{plots}.map((plot) => plot._context.showSendToCloud)")) == {False}
    assert page.locator('.modebar-btn[data-title*="Share"]').count() == 0


def test_a_study_can_be_clicked_filtered_pinned_downloaded_and_sorted(page, serve, study):
    coarse, fine = read_summary(study).front
    rough = StudyReader(study).look().trials[min({0, 1, 2, 3} - {coarse.number, fine.number})]
    address = serve(study)
    page.goto(address)
    headline = page.locator("#headline")
    expect(headline).to_contain_text(f"Trial {fine.number}Confirmed")
    expect(headline).to_contain_text(f"{fine.error.mean:.2f} deg")
    expect(page.locator("#views figcaption")).to_contain_text(HOSTILE)
    expect(page.locator("#wearers .point")).to_have_count(16 + 1)
    expect(page.locator("#scene canvas").first).to_be_attached()
    assert page.inner_text("h1") == HOSTILE
    assert_no_upload_button(page)
    page.click("#pin")
    expect(page.locator("#pinned tbody tr")).to_have_count(1)

    dots = page.locator("#front .scatterlayer .trace").nth(1).locator(".point")
    page.mouse.click(*centre(dots.nth(rough.number)))
    expect(headline).to_contain_text(f"Trial {rough.number}Screened only")
    expect(headline).to_contain_text(f"{rough.screened.mean:.2f} deg")
    page.click("#pin")
    expect(page.locator("#pinned tbody tr").last).to_contain_text("not confirmed")

    page.fill("#max-pixels", str(coarse.pixels))
    expect(page.locator("#designs tbody tr")).to_have_count(1)
    expect(dots).to_have_count(coarse.number + 1)
    page.click("#designs tbody tr")
    expect(headline).to_contain_text(f"Trial {coarse.number}Near chance")
    with page.expect_download() as download:
        page.click("#download")
    assert download.value.path().read_text() == (study / coarse.layout).read_text()

    page.get_by_role("link", name="Understand").click()
    pixels = page.locator("#trials tbody td:nth-child(3)")
    for order in (["1", "4", "9", "16"], ["16", "9", "4", "1"]):
        page.locator("#trials th button", has_text="Pixels").click()
        expect(page.locator("#trials th").nth(2)).to_contain_text("↑↓"[order[0] == "16"])
        expect(pixels).to_have_text(order)
    assert_no_upload_button(page)


def test_a_camera_can_be_moved_confirmed_and_saved_for_evaluate(page, serve, tmp_path, monkeypatch):
    for kind, effort in estimates.EFFORTS.items():
        protocol = effort.protocol.changed(frames=90, people=8)
        smaller = estimates.Effort(effort.cohort, 3, protocol, "kernel-ridge")
        monkeypatch.setitem(estimates.EFFORTS, kind, smaller)
    (tmp_path / "mine.toml").write_text(layout_of(name=HOSTILE).toml())
    view, quick = page.locator("#live-views img").first, page.locator("#quick:not(.stale) .big")

    def drag_camera_to(x_mm, y_mm):
        place = f"new DOMPoint({x_mm}, {-y_mm}).matrixTransform(board.getScreenCTM()).toJSON()"
        end = page.locator("#front-board").evaluate(f"(board) => {place}")
        page.mouse.move(*centre(page.locator("#front-board [data-part] .grip").first))
        page.mouse.down()
        page.mouse.move(end["x"], end["y"], steps=2)
        page.mouse.up()

    address = serve(tmp_path / "mine.toml")
    page.goto(address)
    expect(page.locator("#model canvas").first).to_be_attached()
    assert page.inner_text("#parts") == HOSTILE
    assert_no_upload_button(page)
    first_view, first_error = view.get_attribute("src"), quick.inner_text()

    page.uncheck("#snap")
    drag_camera_to(28, -6)
    expect(page.locator("#problems")).to_contain_text("blocks the wearer's view")
    expect(page.locator("#front-board .alarm").first).to_be_visible()
    page.click("#undo")
    expect(page.locator("#problems")).to_contain_text("Buildable")
    expect(view).to_have_attribute("src", first_view)

    page.check("#snap")
    drag_camera_to(22, -17)
    expect(view).not_to_have_attribute("src", first_view)
    expect(quick).not_to_have_text(first_error)
    page.click("#add-camera")
    expect(page.locator("#live-views figure")).to_have_count(2)
    page.click("#add-light")
    expect(page.locator("#parts .chip")).to_have_count(5)
    page.click("#remove")

    page.click("#confirm")
    confirmed = page.inner_text("#confirmed .big")
    page.click("#save")
    expect(page.locator("#saved")).to_have_text("Saved as designs/layout.toml.")
    page.get_by_label("Roll (deg)", exact=True).fill("20")
    page.keyboard.press("Enter")
    expect(page.locator("#confirmed")).to_be_empty()  # it was of another design

    saved = tmp_path / "designs" / "layout.toml"
    result = evaluate(saved, subjects=3, frames=90, people=8, estimator="kernel-ridge")
    assert (confirmed, result.buildable) == (f"{result.error.mean:.2f} deg", True)
    x, y, _ = Layout.load(saved).cameras[0].position_mm
    assert abs(x - 22) < 1.5
    assert y < -17.5  # on the rim, not where it was let go


def test_a_tablets_cameras_can_be_aimed_moved_and_added_and_say_when_they_lose_an_eye(
    page, serve, tmp_path, monkeypatch
):
    smaller = replace(estimates.EFFORTS["quick"], wearers=1)
    monkeypatch.setitem(estimates.EFFORTS, "quick", smaller)
    (tmp_path / "mine.toml").write_text(Layout.load("galaxy-tab-s").toml())

    def drag(grip, right_px, at_share=0.5):
        # Found and measured in one step, since every answer from the server draws it anew.
        found = f"document.querySelector('#front-board {grip} .grip')"
        box = page.evaluate(f"{found}.getBoundingClientRect().toJSON()")
        x, y = box["x"] + box["width"] / 2, box["y"] + at_share * box["height"]
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + right_px, y, steps=2)
        page.mouse.up()

    page.goto(serve(tmp_path / "mine.toml"))
    expect(page.locator("#quick .big")).to_contain_text("cm")
    drag("[data-aim]", 30, at_share=0.9)
    drag("[data-part]", -60)
    page.click("#add-camera")
    expect(page.locator("#live-views figure")).to_have_count(4)
    expect(page.locator("#live-views")).not_to_contain_text("eye lost")
    page.get_by_label("Width (px)", exact=True).fill("160")
    page.keyboard.press("Enter")
    expect(page.locator("#live-views figure").last).to_contain_text("eye lost")
    expect(page.locator("#quick")).to_contain_text("too small for the eye finder")
    page.click("#save")
    expect(page.locator("#saved")).to_have_text("Saved as designs/galaxy-tab-s.toml.")

    moved, added = Layout.load(tmp_path / "designs" / "galaxy-tab-s.toml").cameras
    assert moved.position_mm[0] < 0 < moved.look_at_mm[0]
    assert moved.position_mm[1] == added.position_mm[1] == pytest.approx(77.7)  # the top bezel


def test_a_running_study_is_followed_to_its_end(page, serve, study, tmp_path):
    done, live = StudyReader(study).look(), tmp_path / "live"
    with open_store(live) as store:
        store.note(**done.facts)
        page.goto(serve(live))
        expect(page.locator("#tiles")).to_contain_text("0 of 4")
        for number in (1, 0):
            store.add_trial(done.trials[number])
        expect(page.locator("#latest tbody tr")).to_have_count(2)
        expect(page.locator("#status")).to_contain_text("In progress")
        for number in (2, 3):
            store.add_trial(done.trials[number])
        shutil.copy(study / "summary.json", live)
        expect(page.locator("#status")).to_contain_text("Finished")
        expect(page.locator("#tiles")).to_contain_text("4 of 4")
        assert_no_upload_button(page)


def test_a_folder_shows_its_validation_trace_and_stress_test(page, serve, study, tmp_path):
    design = read_summary(study).front[0]
    error, camera = design.error, CameraCheck(HOSTILE, (38, -19, 24), 0.5, 0.0)
    validation = Validation(
        1, HOSTILE, "take", "mobile", "as predicted", error, error, (1, 2), design.chance,
        design.protocol, (), (), (MapCell((0, 0), 1, 9), MapCell((5, 5), 2, 9)),
        Diagnosis("1", (camera,), (), None, ()), (),
    )  # fmt: skip
    strip = pictures.encoded(np.zeros((8, 40, 3), np.uint8))
    storage.write_many(tmp_path / "checked", dict.fromkeys(strip_files(validation).values(), strip))
    files = {
        "checked/validation.json": json.dumps(asdict(validation)),
        "broken/stress.json": "{}",
        "gaze.csv": "screen_x_cm,screen_y_cm,raw_screen_x_cm,raw_screen_y_cm\n1,1,1,1\n1,2,4,5\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    address = serve(tmp_path)
    page.goto(address)
    page.get_by_role("link", name="checked").click()
    expect(page.locator("#map .point")).to_have_count(2)
    assert page.inner_text("h1") == f"{HOSTILE}: as predicted"
    assert page.locator("#report figure img").count() == 2
    assert_no_upload_button(page)
    page.get_by_role("link", name="gaze.csv").click()
    expect(page.locator(".heading")).to_contain_text("5.00 cm before filtering and 1.00 after")
    for tab, text in (("Stress", "damaged"), ("Explore", "No study here")):
        page.get_by_role("link", name=tab, exact=True).click()
        expect(page.locator(".empty")).to_contain_text(text)
