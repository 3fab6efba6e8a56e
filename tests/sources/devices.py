"""Writers of each device's documented layout, filled with simulated eyes."""

import csv
import json
import zlib
from fractions import Fraction
from functools import cache

import av
import cv2
import msgpack
import numpy as np

from simeye.design.conditions import Conditions
from simeye.design.layout import Camera, Layout
from simeye.design.rig import assemble
from simeye.eye.states import posed
from simeye.eye.wearers import NOMINAL
from simeye.render.camera import SimulatedCamera
from simeye.render.view import View

GAZES_DEG = np.array([(yaw, pitch) for pitch in (8, 0, -8) for yaw in (-12, 0, 12)], float)
UNIX_S = 1_700_000_000
SCREEN_TOML = "[screen]\nsize_mm = [600, 400]\nsize_px = [1200, 800]\ndistance_mm = 500\n"
SCENE_PX, SCENE_FOCAL_PX = (320, 240), 250.0
SCENE_MATRIX = np.array([[SCENE_FOCAL_PX, 0, 150], [0, SCENE_FOCAL_PX, 125], [0, 0, 1]])
SCENE_DISTORTION = np.array([-0.3, 0.1, 0.001, -0.002, 0.0])


@cache
def eyes(eye="left", side_px=32):
    """An upright 8-bit picture of that eye for each of GAZES_DEG."""
    x = 36.0 if eye == "left" else -36.0
    camera = Camera(name=eye, position_mm=(x, -12.0, 32.0), fov_deg=55, resolution_px=(32, 32))
    rig = assemble(Layout(cameras=(camera,)))
    simulated = SimulatedCamera(View.of(rig, rig.cameras[0]), Conditions.shipped("ideal"))
    frames = simulated.record(posed(NOMINAL, GAZES_DEG), seed=0)
    frames = np.clip(frames * 180 / np.percentile(frames, 98), 0, 200)
    return np.stack([cv2.resize(frame, (side_px, side_px)) for frame in frames]).astype(np.uint8)


def gaze_shown(images, rows, eye="left"):
    """For each row, the index of the gaze whose picture it is most like."""
    frames = images.read(rows).reshape(len(rows), 1, -1) * 255
    known = eyes(eye, images.size_px[0]).reshape(1, len(GAZES_DEG), -1)
    return np.abs(frames - known).mean(axis=2).argmin(axis=1)


def forward(gaze_deg):
    """Points 1 ahead, to the right and down, worked out apart from simeye's own geometry."""
    yaw, pitch = np.radians(np.asarray(gaze_deg, float)).T
    return np.column_stack([-np.tan(yaw), -np.tan(pitch) / np.cos(yaw), np.ones(len(yaw))])


def scene_pixels(gaze_deg, matrix=SCENE_MATRIX, distortion=SCENE_DISTORTION):
    still = np.zeros(3)
    return cv2.projectPoints(forward(gaze_deg), still, still, matrix, distortion)[0].reshape(-1, 2)


def screen_pixels(gaze_deg, size_mm=(600, 400), size_px=(1200, 800), distance_mm=500):
    return (forward(gaze_deg)[:, :2] * distance_mm / size_mm + 0.5) * size_px


def write_video(path, frames, time_s=None, codec="mjpeg", options=None, spoil=None):
    """`spoil` is the number of a packet to overwrite with noise."""
    time_s = np.arange(len(frames)) / 30 if time_s is None else time_s
    tick = Fraction(1, 30 if path.suffix == ".avi" else 65535)
    with av.open(path, "w", format="avi" if path.suffix == ".avi" else "mp4") as video:
        stream = video.add_stream(
            codec, 30, {"qmax": "3" if codec != "libx264" else "12"} | (options or {})
        )
        stream.height, stream.width = frames[0].shape
        stream.pix_fmt = "yuv420p" if codec == "mpeg4" else "yuvj420p"
        stream.codec_context.time_base, stream.codec_context.thread_count = tick, 1
        packets = []
        for image, time in zip(frames, time_s, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "gray")
            frame.pts, frame.time_base = round((time - time_s[0]) / tick), tick
            packets += stream.encode(frame)
        video.mux(packets + stream.encode())
    if spoil is not None:
        with av.open(path) as video:
            packet = list(video.demux())[spoil]
        with path.open("r+b") as file:
            file.seek(packet.pos)
            file.write(np.random.default_rng(0).bytes(packet.size))


def scene_picture(centre, kind="concentric", radius=18, squash=1.0, size_px=SCENE_PX, seed=0):
    """A cluttered grey scene with a marker centred on `centre`, drawn four times too large."""
    rng = np.random.default_rng(seed)
    clutter = rng.integers(60, 200, (12, 16), np.uint8)
    image = cv2.resize(clutter, np.multiply(size_px, 4), interpolation=cv2.INTER_NEAREST)
    x, y = np.rint(np.multiply(centre, 4) + 1.5).astype(int)
    if kind == "aruco":
        half = radius * 4
        code = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50).generateImageMarker(
            0, 2 * half
        )
        image[y - half - 24 : y + half + 24, x - half - 24 : x + half + 24] = 255
        image[y - half : y + half, x - half : x + half] = code
    elif kind != "none":
        levels = (235, 20) * 2 if kind == "concentric" else (20, 235) * 2
        for share, level in zip((1.57, 1, 0.637, 0.316), levels, strict=True):
            axes = round(4 * radius * share), round(4 * radius * share * squash)
            cv2.ellipse(image, (x, y), axes, 30, 0, 360, level, -1)
    return cv2.resize(image, size_px, interpolation=cv2.INTER_AREA)


def write_pldata(path, datums):
    records = (msgpack.packb([d.get("topic", ""), msgpack.packb(d)]) for d in datums)
    path.write_bytes(b"".join(records))


def dwelling(time_s, each_s=1.0):
    """The index of the gaze held at each time."""
    return (np.asarray(time_s) // each_s).astype(int).clip(0, len(GAZES_DEG) - 1)


def references(time_s, clock_s):
    places = scene_pixels(GAZES_DEG[dwelling(time_s)]).tolist()
    width, height = SCENE_PX
    return [
        {"timestamp": clock_s + time, "screen_pos": [x, y], "norm_pos": [x / width, 1 - y / height]}
        for time, (x, y) in zip(time_s.tolist(), places, strict=True)
    ]


def write_core(folder, version=3, clock_s=500.0, seconds=9):
    """A wearer who holds each gaze for a second, and a calibration in the middle of each."""
    folder.mkdir(parents=True, exist_ok=True)
    if version > 1:
        info = {"start_time_synced_s": clock_s, "start_time_system_s": UNIX_S}
        (folder / "info.player.json").write_text(json.dumps(info))
    else:
        info = f"key,value\nStart Time (System),{UNIX_S}\nStart Time (Synced),{clock_s}\n"
        (folder / "info.csv").write_text(info + 'System Info,"a, b"\n')
    for stem, eye, fps in (("eye0", "right", 31), ("eye1", "left", 30)):
        times = np.arange(0.01, seconds, 1 / fps)
        frames = eyes(eye)[dwelling(times)]
        write_video(
            folder / f"{stem}.mp4", frames[:, ::-1, ::-1] if eye == "right" else frames, times
        )
        np.save(folder / f"{stem}_timestamps.npy", times + clock_s)
    lens = {
        "camera_matrix": SCENE_MATRIX.tolist(),
        "dist_coefs": [SCENE_DISTORTION.tolist()],
        "cam_type": "radial",
    }
    (folder / "world.intrinsics").write_bytes(msgpack.packb({"version": 1, str(SCENE_PX): lens}))
    times = np.arange(0, seconds, 1 / 30)
    listed = {"ref_list": references(times[(times % 1 > 0.15) & (times % 1 < 0.85)], clock_s)}
    write_pldata(folder / "notify.pldata", [{"calib_data": listed} if version > 1 else listed])
    return folder


def write_companion(folder, device="neon", parts=(1, 2), start_s=0.0):
    """Nine gazes in each part, six frames of each, with the device's own estimates."""
    folder.mkdir(parents=True, exist_ok=True)
    version = "2.3" if device == "neon" else "1.4"
    (folder / "info.json").write_text(json.dumps({"data_format_version": version}))
    shown = np.repeat(np.arange(len(GAZES_DEG)), 6)
    left, right = eyes("left")[shown], eyes("right")[shown]
    if device == "neon":
        videos = {"Neon Sensor Module v1": np.concatenate([left, right], axis=2)}
        matrix, distortion = np.array([[900, 0, 820], [0, 890, 590], [0, 0, 1.0]]), SCENE_DISTORTION
        camera = np.r_[matrix.ravel(), distortion, np.zeros(3), np.eye(4).ravel()].astype("<f8")
        content = b"\x01123456" + camera.tobytes() * 3
        (folder / "calibration.bin").write_bytes(
            content + zlib.crc32(content).to_bytes(4, "little")
        )
    else:
        videos = {"PI left v1": left, "PI right v1": right}
        matrix = np.array([[766.2927, 0, 543.6272], [0, 766.3976, 566.058], [0, 0, 1]])
        distortion = np.array([-0.123907, 0.09983, 0.001385, 0, 0.020072, 0.205217, 0.0099, 0.0663])
    for part in parts:
        time_ns = UNIX_S * 10**9 + round((start_s + part) * 1e9) + np.arange(len(shown)) * 5_000_000
        for name, frames in videos.items():
            path = folder / f"{name} ps{part}.mp4"
            write_video(path, frames, (time_ns - time_ns[0]) / 1e9, "libx264", {"bf": "0"})
            time_ns.tofile(path.with_suffix(".time"))
        (time_ns + 40).tofile(folder / f"gaze ps{part}.time")
        pixels = scene_pixels(GAZES_DEG[shown], matrix, distortion)
        pixels.astype("<f4").tofile(folder / f"gaze ps{part}.raw")
    return folder


def convert_as_player(folder, device, size_px):
    """What a player makes of `write_companion`'s first part. The first four frames are not worn."""
    names = {"Neon Sensor Module v1": "eye0", "PI right v1": "eye0", "PI left v1": "eye1"}
    for name, stem in names.items():
        for file in list(folder.glob(f"{name} ps1.*")):
            file.rename(folder / f"{stem}{file.suffix}")
    for file in list(folder.glob("*.time")):
        since_start = (np.fromfile(file, "<i8") - UNIX_S * 10**9) / 1e9
        np.save(folder / f"{file.stem}_timestamps.npy", since_start)
    (folder / "info.json").rename(folder / f"info.{device}.json")
    info = {"start_time_synced_s": UNIX_S, "start_time_system_s": UNIX_S}
    (folder / "info.player.json").write_text(json.dumps(info))
    shares = np.fromfile(folder / "gaze ps1.raw", "<f4").reshape(-1, 2) / size_px
    times = np.load(folder / "gaze ps1_timestamps.npy").tolist()
    gaze = [
        {"timestamp": times[n], "norm_pos": [x, 1 - y], "confidence": float(n > 3)}
        for n, (x, y) in enumerate(shares.tolist())
    ]
    write_pldata(folder / "gaze.pldata", gaze)


def protocol(targets=27, seed=0):
    """Events (start, end, kind, gaze) in seconds: 1.2 s a target, between bursts of flashes."""
    rng, events, now = np.random.default_rng(seed), [], 2.0
    for number in range(targets + 1):
        for _ in range(5 if number in (0, targets) else number % 20 == 0):
            events.append((now, now + 0.2, "flash", -1))
            now += 0.2 + rng.uniform(0.25, 0.9)
        if number < targets:
            events.append((now + 0.7, now + 1.2, "target", number * 4 % len(GAZES_DEG)))
            now += 1.2
    return events


def watched(events, time_s):
    """At each time, the gaze (which moves 0.4 s before a target is labelled) and the flash."""
    starts, _, _, gazes = zip(*(event for event in events if event[2] == "target"), strict=True)
    shown = np.array(gazes)[np.maximum(np.searchsorted(starts, time_s + 0.4) - 1, 0)]
    lit = [(time_s >= start) & (time_s < end) for start, end, kind, _ in events if kind == "flash"]
    return shown, np.any(lit, axis=0)


def filmed(events, time_s, eye="left", flash=25):
    shown, lit = watched(events, time_s)
    noise = np.random.default_rng(1).integers(0, 6, (len(time_s), 32, 32))
    return (eyes(eye)[shown] + flash * lit[:, None, None] + noise).astype(np.uint8)


def write_log(folder, events):
    (folder / "capture.toml").write_text(SCREEN_TOML)
    with (folder / "targets.csv").open("w", newline="") as file:
        out = csv.writer(file)
        file.write("start_s,end_s,event,target,split,session,screen_x_px,screen_y_px\n")
        for start, end, kind, gaze in events:
            split = "test" if gaze % 2 else "train"
            rest = (
                [gaze, split, 1, *screen_pixels(GAZES_DEG)[gaze]] if kind == "target" else [""] * 5
            )
            out.writerow([UNIX_S + start, UNIX_S + end, kind, *rest])


def assert_labels_match_pictures(data, camera="left", eye="left", within_deg=0.05):
    rows = np.flatnonzero(data.usable)
    assert len(rows)
    shown = gaze_shown(data.images[camera], rows, eye)
    np.testing.assert_allclose(data.labels[rows], GAZES_DEG[shown], atol=within_deg)


def has_problem(data, *words):
    return any(all(word in problem for word in words) for problem in data.problems)
