"""How quickly the dashboard answers in Chromium, by the clock: run it on a quiet machine.

The large study is made up: real layouts and costs, with errors drawn at random.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import urljoin

import numpy as np
from measure import population, show
from playwright.sync_api import Page, sync_playwright

from simeye import Layout, Study
from simeye.dashboard.report import study_report
from simeye.design import cost
from simeye.design.rig import assemble
from simeye.evaluation.intervals import Error
from simeye.evaluation.scoring import score
from simeye.results import folder
from simeye.results.records import Trial
from simeye.results.store import open_store
from simeye.search.frame_space import CAMERA_PARAMS
from simeye.sources.simulator import REPORTING

TRIALS, FINALISTS, REPEATS = 10_000, 8, 7
SERVE = "from simeye.cli.dashboard import commands; commands()"
# Runs `act`, and gives the milliseconds until each of the elements has changed and is not stale.
TIMED = """async ([act, ids]) => {
    const start = performance.now();
    const changes = ids.map((id) => new Promise((done) => {
        const node = document.getElementById(id);
        new MutationObserver((_, observer) => {
            if (node.classList.contains("stale")) return;
            observer.disconnect();
            requestAnimationFrame(() => done(performance.now() - start));
        }).observe(node, { childList: true, subtree: true, characterData: true, attributeFilter: ["src"] });
    }));
    eval(act);
    return Promise.all(changes);
}"""


def write_study(out: Path) -> float:
    """Returns the size of its static report in MB."""
    rng, study, three = np.random.default_rng(0), Study(), Layout.load("three-around")
    kinds = [
        three.changed(cameras=three.cameras[:count]).with_cameras(resolution_px=side)
        for side in range(1, 21)
        for count in (1, 2, 3)
    ]
    costs = [cost.cost(assemble(layout)) for layout in kinds]
    trials = []
    for number in range(TRIALS):
        table, spent = kinds[number % len(kinds)].table(), costs[number % len(kinds)]
        for camera in table["camera"]:
            camera["position_mm"] = (camera["position_mm"] + rng.normal(0, 0.5, 3)).tolist()
        mean = (2 + 20 / spent.pixels) * rng.lognormal(0, 0.3)
        names = [f"cam{n + 1}.{name}" for n in range(spent.cameras) for name in CAMERA_PARAMS]
        params = {name: rng.uniform() for name in names}
        trials.append(Trial(number, params, table, spent, (), Error(mean, mean, mean, None, "deg")))
    confirmed = score(population(16, 90).dataset(kinds[12]), "kernel-ridge")
    assert confirmed.frames is not None
    full_size = {name: np.repeat(a, 21, axis=0) for name, a in vars(confirmed.frames).items()}
    confirmed = replace(confirmed, frames=replace(confirmed.frames, **full_size))
    reported = dict.fromkeys(range(9, 9 + FINALISTS), confirmed)
    with open_store(out) as store:
        store._db.execute("PRAGMA synchronous = OFF")
        folder.claim(store, study, None, {})
        for trial in trials:
            store.add_trial(trial)
        for number in reported:
            store.add_score(REPORTING, number, confirmed)
        summary = folder.write_results(store, study, trials, reported, ())
        folder.write_summary(store, summary)
    return len(study_report(out, study, summary, trials, None).encode()) / 1e6


@contextmanager
def served(path: Path) -> Iterator[str]:
    command = [sys.executable, "-c", SERVE, str(path), "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            yield next(word for word in server.stdout.readline().split() if "://" in word)
        finally:
            server.terminate()


def medians_ms(page: Page, acts: list[str], ids: list[str]) -> list[float]:
    times = []
    for act in acts:
        times.append(page.evaluate(TIMED, [act, ids]))
        page.wait_for_load_state("networkidle")
        page.wait_for_timeout(2000)  # for the 3D view, which is drawn in software here
    return np.median(times, axis=0).tolist()


def slide(label: str, value: float) -> str:
    return (
        f"""{{ const slider = document.querySelector('[aria-label="{label} slider"]');"""
        f" slider.value = {value}; slider.dispatchEvent(new Event('input')); }}"
    )


def measure(page: Page, out: Path) -> None:
    start = time.perf_counter()
    with served(out) as address:
        show("The command, until it listens", f"{time.perf_counter() - start:.2f} s")
        start = time.perf_counter()
        page.goto(address, wait_until="commit")
        page.wait_for_selector("#front .point")
        opened_s = time.perf_counter() - start
        show(f"Opening {TRIALS:,} trials, until the front is drawn", f"{opened_s:.2f} s", "3 s")
        page.wait_for_selector("#wearers .point")
        show("  and until the first design is shown", f"{time.perf_counter() - start:.2f} s")
        page.wait_for_timeout(2000)
        clicks = [
            f"document.querySelectorAll('#designs tbody tr')[{n}].click()" for n in range(1, 8)
        ]
        parts = {
            "headline": "error",
            "views": "camera views",
            "breakdown": "maps, with the 3D view",
        }
        for part, ms in zip(parts, medians_ms(page, clicks, list(parts)), strict=True):
            show(f"A click, until its {parts[part]}", f"{ms:.0f} ms", "300 ms")

        page.goto(urljoin(address, "design"))
        page.wait_for_selector("#model canvas")
        page.wait_for_timeout(2000)
        moves = [slide("Position x (mm)", 35 + step) for step in range(REPEATS)]
        views, estimate = medians_ms(page, moves, ["live-views", "quick"])
        show("Moving one of 3 cameras, until the views", f"{views:.0f} ms", "150 ms")
        show("  and until the quick estimate", f"{estimate:.0f} ms", "1000 ms")
        looks = [slide("Gaze left (deg)", 1 + step) for step in range(REPEATS)]
        [views] = medians_ms(page, looks, ["live-views"])
        show("Changing the gaze, until the views", f"{views:.0f} ms", "150 ms")


def main() -> None:
    print("Dashboard")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        out = Path(scratch, "study")
        show(f"Static report of {TRIALS:,} trials", f"{write_study(out):.1f} MB", "15 MB")
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-background-networking", "--enable-unsafe-swiftshader"],
        )
        page = browser.new_page(viewport={"width": 1366, "height": 800})
        page.set_default_timeout(120_000)
        measure(page, out)


if __name__ == "__main__":
    main()
