"""Videos whose frames are numbered by their brightness stand in for cameras."""

import csv
import json
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import Future
from contextlib import contextmanager
from threading import Thread
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from simeye import InputError, open_dataset
from simeye.api.record import record
from simeye.hardware.recording import cameras, marker, protocols
from simeye.hardware.recording.cameras import moments
from simeye.sources.markers import find_marker
from simeye.sources.settings import Settings
from simeye.sources.target_log import TargetLog

SCREEN = {"screen_mm": (512.25, 300.0), "distance_mm": 500}  # the shape of the test's page
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def video(path, frames, fps):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), fps, frames[0].shape[::-1])
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
    writer.release()
    return path


@pytest.fixture(scope="module")
def eyes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("eyes")
    ramp = [np.full((32, 48), 20 + 4 * n, np.uint8) for n in range(50)]
    return {"left": video(folder / "l.avi", ramp, 50), "right": video(folder / "r.avi", ramp, 80)}


@pytest.fixture
def brief(monkeypatch):
    """Eight targets, at several times the speed."""
    monkeypatch.setitem(protocols.TRAINING_GRIDS, "quick", (3, 2))
    monkeypatch.setitem(protocols.TRAINING_GRIDS, "lab", (3, 2))
    for name, value in {
        "SHRINK_MS": 40, "HOLD_MS": 100, "FLASH_MS": 40, "RECOVERY_MS": 30, "BURST_FLASHES": 2,
        "BURST_GAP_MS": (30, 30), "LONE_WAIT_MS": (0, 30),
        "SWEEP_MS": 200, "SWEEPS_PER_WEARING": 1,
    }.items():  # fmt: skip
        monkeypatch.setattr(protocols, name, value)


@contextmanager
def recording(out, **options):
    """The page's address, and the result to come."""
    address, result = Future(), Future()

    def run():
        try:
            result.set_result(record(out, on_ready=address.set_result, **options))
        except InputError as error:
            result.set_exception(error)

    Thread(target=run, daemon=True).start()
    yield address.result(20), result


def call(address, path, body=None):
    data = None if body is None else json.dumps(body).encode()
    sent = urllib.request.Request(
        address.replace("/?", f"/{path}?"), data, {"Content-Type": "application/json"}
    )
    with DIRECT.open(sent, timeout=20) as reply:
        return json.load(reply)


def act_as_page(address, count=None, seconds=0.08):
    call(address, "start", {"size_px": [1366, 800]})
    for index, step in enumerate(call(address, "steps")["steps"][:count]):
        start = call(address, "clock")["now_s"]
        time.sleep(seconds)
        answer = step["text"] if step["kind"] == "letter" else None
        times = {"start_s": start, "end_s": start + seconds}
        reply = call(address, "shown", {"index": index, "answer": answer, **times})
        if "problem" in reply:
            return reply["problem"]


def rows(file):
    return list(csv.DictReader(file.read_text().splitlines()))


def test_the_lab_protocol_is_the_papers():
    field = protocols.field_share((641.3, 400.8), 510)
    steps = protocols.screen_steps("lab", field, 0)
    targets = [step for step in steps if step.kind == "target"]
    train, test = (np.array([t.place for t in targets if t.split == s]) for s in ("train", "test"))
    assert {(t.before_ms, t.show_ms) for t in targets} == {(700, 500)}
    assert len({t.target for t in targets}) == 24 * 17 + 23 * 16 == len(targets)
    for axis, (count, apart_deg, side_mm) in enumerate([(24, 1.45, 641.3), (17, 1.3, 400.8)]):
        lines = np.unique(train[:, axis])
        assert np.unique(test[:, axis]) == pytest.approx((lines[1:] + lines[:-1]) / 2)
        angles = np.degrees(np.arctan((lines - 0.5) * side_mm / 510))
        assert len(lines) == count and np.diff(angles).mean() == pytest.approx(apart_deg)
        assert abs(np.corrcoef(train[:, axis], np.arange(len(train)))[0, 1]) < 0.2
    assert steps[20].kind == steps[41].kind == "letter" and steps[20].place == steps[19].place


def test_the_quick_protocol_shows_targets_for_a_minute():
    steps = protocols.screen_steps("quick", protocols.field_share((300, 200), 700), 0)
    assert sum(s.before_ms + s.show_ms for s in steps if s.kind == "target") == 60_000
    assert all(0 < share < 1 for step in steps for share in step.place)


def test_a_wearer_in_a_browser_makes_a_capture_and_a_wrong_key_discards(
    tmp_path, eyes, brief, browser_page
):
    page = browser_page
    with recording(tmp_path, cameras=eyes, protocol="quick", **SCREEN) as (address, result):
        # Answers the first letter rightly and the second wrongly, and notes where each dot ends.
        page.add_init_script("""
          const dots = new Set(); let letters = 0, showing = false;
          window.dots = dots;
          setInterval(() => {
            const dot = document.getElementById("dot")?.getBoundingClientRect();
            if (dot?.width == 8) dots.add(`${Math.round(dot.x + 4)},${Math.round(dot.y + 4)}`);
            const letter = document.getElementById("letter"), shown = letter && !letter.hidden;
            if (shown && !showing) {
              const left = (letter.textContent == "L") == (letters++ == 0);
              dispatchEvent(new KeyboardEvent("keydown", {key: left ? "ArrowLeft" : "ArrowRight"}));
            }
            showing = shown;
          }, 5);""")
        page.goto(address)
        page.get_by_role("button").press("Space")
        page.get_by_text("Finished").wait_for()
        done = result.result(20)
    assert (done.targets, done.failed_checks, done.discarded_targets) == (8, 1, 2)
    table = rows(tmp_path / "labels.csv")
    logged = {f"{float(r['screen_x_px']):.0f},{float(r['screen_y_px']):.0f}" for r in table}
    assert logged == set(page.evaluate("[...dots]"))
    data = open_dataset(tmp_path)
    assert data.unit == "deg" and not data.problems and len(data) == done.frames > 24
    assert data.usable.tolist() == (~data.held_out).tolist()
    assert np.abs(data.labels[:, 0]).max() == pytest.approx(23 * 1.45 / 2, abs=0.01)
    numbers = (data.images["left"].read(np.arange(len(data)))[:, 0, 0] * 255 - 20) / 4
    same_target = data.target[1:] == data.target[:-1]
    assert set(np.rint(np.diff(numbers))[same_target] % 50) == {1}


def test_targets_alone_are_logged_with_flashes_and_leaving_full_screen_pauses(
    tmp_path, brief, browser_page
):
    page, before = browser_page, time.time()
    with recording(tmp_path, targets_only=True, **SCREEN) as (address, result):
        page.add_init_script("""setInterval(() => {
          const letter = document.getElementById("letter");
          const key = letter?.textContent == "L" ? "ArrowLeft" : "ArrowRight";
          dispatchEvent(new KeyboardEvent("keydown", {key}));
          const dot = document.getElementById("dot");
          if (dot && !dot.hidden) window.left ??= document.exitFullscreen();
        }, 5)""")
        page.goto(address)
        for title in ("minute of recording", "Paused", "Half way"):
            page.get_by_text(title).wait_for()
            page.get_by_role("button").click()
        page.get_by_text("Finished").wait_for()
        assert result.result(20).failed_checks == 0
    log = TargetLog.beside(tmp_path, Settings.of(tmp_path))
    assert len(log.intervals["flash"]) == 8 and len(np.unique(log.labels, axis=0)) == 8
    assert log.targets.text("session") == ["1"] * 6 + ["2"] * 2
    starts, ends = log.intervals["target"].T
    assert before < starts[0] < ends[-1] < time.time() and (ends - starts > 0.099).all()


def test_a_marker_sweep_is_labelled_from_its_scene_video(tmp_path, eyes, brief):
    scene = np.full((240, 320), 255, np.uint8)
    printed = np.array(marker.marker_page().convert("L").reduce(50))
    scene[40:140, 200:300] = printed[:100, :100]
    options = {"scene": video(tmp_path / "s.avi", [scene] * 9, 30), "scene_fov_deg": 90}
    with recording(tmp_path / "out", cameras=eyes, protocol="marker", wearings=2, **options) as (
        address,
        result,
    ):
        act_as_page(address)
        result.result(20)
    data = open_dataset(tmp_path / "out")
    assert data.labels[:, 0] == pytest.approx(-np.degrees(np.arctan(89.6 / 160)), abs=0.3)
    assert data.held_out.tolist() == (data.session == "2").tolist() and data.held_out.any()
    assert b"/MediaBox [ 0 0 595.3" in (tmp_path / "out" / "marker.pdf").read_bytes()  # 210 mm


def test_the_marker_has_its_true_size():
    page = np.array(marker.marker_page().convert("L"))
    x, y = find_marker(cv2.resize(page, None, fx=0.1, fy=0.1, interpolation=cv2.INTER_AREA)) * 10
    assert (x, y) == pytest.approx((page.shape[1] / 2,) * 2, abs=10)
    diagonal = np.diagonal(page)[: page.shape[1] // 2]
    edges_mm = (len(diagonal) - np.flatnonzero(np.diff(diagonal))) * 2 * 2**0.5 * 25.4 / 600
    assert edges_mm[:3] == pytest.approx([100, 63.7, 31.6], abs=0.3)


@contextmanager
def killed_recording(*arguments):
    """The page's address. The recorder is killed at the end of the block."""
    program = "from simeye.cli.device import commands; commands()"
    command = [sys.executable, "-c", program, "record", "--no-browser", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as recorder:
        try:
            yield recorder.stderr.readline().split()[-1]
        finally:
            recorder.kill()


def test_a_kill_loses_nothing_that_was_shown(tmp_path, eyes):
    with killed_recording("--out", tmp_path, f"--camera=eye={eyes['left']}") as address:
        act_as_page(address, count=5, seconds=0.15)
    with pytest.raises(InputError, match="already exists"):
        record(tmp_path, targets_only=True, on_ready=pytest.fail)
    with (tmp_path / "eye.mjpeg").open("ab") as stream:
        stream.write((tmp_path / "eye.mjpeg").read_bytes()[:300])  # as if cut off within a frame
    data = open_dataset(tmp_path).loaded()
    assert len(set(data.target)) == 5 and data.usable.all() and data.unit == "px"


def test_a_camera_that_stops_ends_the_recording(tmp_path, eyes, brief, monkeypatch):
    monkeypatch.setattr(cameras, "SILENCE_S", 0.2)
    monkeypatch.setattr(cameras, "is_live", lambda source: True)  # so the video does not repeat
    with recording(tmp_path, cameras=eyes) as (address, result):
        monkeypatch.setattr(cameras, "FIRST_FRAME_S", 0.2)
        assert "stopped giving pictures" in act_as_page(address)
        with pytest.raises(InputError, match=r"l\.avi: has stopped"):
            result.result(20)


def test_a_page_of_the_wrong_shape_clock_or_step_is_told_so(tmp_path, brief):
    with recording(tmp_path, targets_only=True, **SCREEN) as (address, result):
        assert "not the shape" in call(address, "start", {"size_px": [800, 800]})["problem"]
        call(address, "start", {"size_px": [1366, 800]})
        stale = {"index": 0, "start_s": 1, "end_s": 2}
        assert "clock" in call(address, "shown", stale)["problem"]
        assert "out of step" in call(address, "shown", stale | {"index": 3})["problem"]
        act_as_page(address, seconds=0.002)
        assert result.result(20).targets == 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either --camera"),
        ({"cameras": {"../eye": "a.avi"}}, "cannot be called '../eye'"),
        ({"cameras": {"eye": "absent.avi"}}, "absent.avi: neither"),
        ({"targets_only": True, "distance_mm": 500}, "go together"),
        ({"targets_only": True, "distance_mm": 0.5, "screen_mm": (600, 300)}, "distance_mm"),
        ({"cameras": {"eye": "a.avi"}, "protocol": "marker"}, "--scene-fov-deg"),
    ],
)
def test_bad_options_are_named(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        record(tmp_path, on_ready=pytest.fail, **options)


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        record(tmp_path, targets_only=True, on_ready=pytest.fail)


def test_a_second_recording_is_refused_at_once_and_a_killed_false_start_is_not_in_the_way(
    tmp_path, brief
):
    with killed_recording("--out", tmp_path, "--targets-only") as address:
        for _ in range(2):  # a refusal must leave the claim as it was
            with pytest.raises(InputError, match="another simeye record is using"):
                record(tmp_path, targets_only=True, on_ready=pytest.fail)
        act_as_page(address, count=3, seconds=0.002)  # the opening flashes, and no target
    retry = record(tmp_path, targets_only=True, on_ready=lambda at: act_as_page(at, seconds=0.002))
    assert retry.targets == 8
    assert {file.name for file in tmp_path.iterdir()} == {"capture.toml", "targets.csv"}
    assert rows(tmp_path / "targets.csv")[0]["event"] == "flash"


def test_a_sweep_stopped_before_its_first_frame_leaves_an_empty_folder(tmp_path, eyes):
    def start_and_stop(address):
        act_as_page(address, count=1)
        assert (tmp_path / "marker.pdf").is_file()
        raise KeyboardInterrupt

    options = {"protocol": "marker", "scene": eyes["left"], "scene_fov_deg": 90}
    with pytest.raises(KeyboardInterrupt):
        record(tmp_path, cameras=eyes, on_ready=start_and_stop, **options)
    assert not list(tmp_path.iterdir())


def test_a_camera_whose_frames_came_in_a_burst_is_still_matched_afterwards():
    def feed(times):
        return SimpleNamespace(frames=lambda until_s: (times, list(times)))

    steady = np.arange(0.5, 0.7, 0.02)
    burst = np.r_[0, 0.48 + np.arange(24) * 1e-4, steady + 0.005]
    assert len(list(moments([feed(steady), feed(burst)], 0.5, 0.7))) == len(steady)


def test_nine_points_are_tested_on_other_places_after_the_glasses_are_put_on_again():
    steps = protocols.screen_steps("9-point", protocols.field_share(None, None), 0)
    first, second = (
        {(step.place, step.split) for step in steps if step.kind == "target" and step.session == n}
        for n in (1, 2)
    )
    assert (len(first), len(second)) == (9, 16)
    assert {split for _, split in second} == {"test"} and not dict(first).keys() & dict(second)
    assert sum(step.kind == "prompt" for step in steps) == 1
