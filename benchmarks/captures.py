"""Reading captures: agreement and speed against Neon's own reader, the cache, and memory.

    SIMEYE_SAMPLES=FOLDER python benchmarks/captures.py [--peer PYTHON] [--minutes 60]

PYTHON is an interpreter that has pupil-labs-neon-recording. Every figure comes from a fresh
process, and times are CPU seconds after imports, the least of several runs.
"""

import argparse
import hashlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

RUNS = 3
PEER_TIMEOUT_S = 120
NEON_FPS = 200


def digests(frames: list[np.ndarray], time_ns: np.ndarray) -> dict[str, str]:
    return {
        "frames": hashlib.sha256(np.stack(frames).tobytes()).hexdigest(),
        "times": hashlib.sha256(np.asarray(time_ns, "<i8").tobytes()).hexdigest(),
    }


def makers_reader(folder: Path) -> dict[str, object]:
    import pupil_labs.neon_recording as makers

    start = time.process_time()
    recording = makers.open(folder)
    frames = [frame.gray.copy() for frame in recording.eye]
    gaze = recording.gaze.sample(recording.eye.time)
    seconds = time.process_time() - start
    near = np.abs(gaze.time - recording.eye.time) <= 0.5e9 / NEON_FPS
    pixels = np.where(near[:, None], gaze.point, np.nan)
    return {"seconds": seconds, "gaze": pixels.tolist(), **digests(frames, recording.eye.time)}


def own_reader(folder: Path) -> dict[str, object]:
    from simeye.design import geometry
    from simeye.sources.pupil.neon import read_calibration
    from simeye.sources.recording import open_dataset

    start = time.process_time()
    data = open_dataset(folder)
    rows = np.arange(len(data))
    eyes = [[f for _, batch in eye.batches(rows) for f in batch] for eye in data.images.values()]
    seconds = time.process_time() - start
    frames = [np.hstack(pair) for pair in zip(*eyes, strict=True)]  # as the makers give them
    lens = read_calibration(folder)["scene"].intrinsics
    pixels = lens.project(geometry.direction(data.labels) * [-1, -1, 1])
    return {"seconds": seconds, "gaze": pixels.tolist(), **digests(frames, data.extras["time_ns"])}


def use(folder: Path, for_study: bool = False) -> dict[str, object]:
    """From the folder to every frame at 5x5, or to the frames that a study holds."""
    from simeye.sources.recording import Recording

    start = time.process_time()
    recording = Recording.open(folder)
    layout = recording.whole_layout()
    data = recording.held_in_memory(64).data if for_study else recording.dataset(layout).loaded()
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6
    return {"seconds": seconds, "megabytes": megabytes, "frames": int(data.usable.sum())}


JOBS = {
    "makers": makers_reader,
    "own": own_reader,
    "use": use,
    "study": lambda folder: use(folder, for_study=True),
}


def measure(job: str, folder: Path, cache: Path, python: str = sys.executable) -> dict:
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [python, __file__, "--job", job, str(folder)],
        env=os.environ | threads | {"SIMEYE_CACHE": str(cache)},
        stdout=subprocess.PIPE,
        check=True,
        timeout=PEER_TIMEOUT_S if job == "makers" else None,
    )
    return json.loads(done.stdout)


def row(what: str, figure: str) -> None:
    print(f"| {what} | {figure} |", flush=True)


def against_makers(folder: Path, peer: str, scratch: Path) -> None:
    look = "import importlib.metadata as m; m.version('pupil-labs-neon-recording')"
    if subprocess.run([peer, "-c", look], capture_output=True, check=False).returncode:
        row("Neon against the makers' reader", "skipped: not installed")
        return
    pairs = [
        (measure("own", folder, scratch / f"own{run}"), measure("makers", folder, scratch, peer))
        for run in range(RUNS)
    ]
    own, makers = (min(runs, key=lambda r: r["seconds"]) for runs in zip(*pairs, strict=True))
    for key in ("frames", "times"):
        row(f"Neon's {key} equal the makers'", str(own[key] == makers[key]))
    ours, theirs = np.array(own["gaze"]), np.array(makers["gaze"])
    same_rows = np.array_equal(np.isnan(ours), np.isnan(theirs))
    row("Neon's gaze is on the same frames", str(same_rows))
    row("Its labels, projected back, differ by", f"{np.nanmax(np.abs(ours - theirs)):.5f} px")
    row("Reading it: simeye, makers", f"{own['seconds']:.2f} s, {makers['seconds']:.2f} s")


def first_and_second(folder: Path, scratch: Path) -> None:
    runs = [
        [measure("use", folder, scratch / f"{folder.name}{run}")["seconds"] for _ in range(2)]
        for run in range(RUNS)
    ]
    first, second = np.min(runs, axis=0)
    row(
        f"{folder.name} at 5x5: first use, second",
        f"{first:.2f} s, {second:.3f} s ({first / second:.0f} times)",
    )


def write_long_neon(folder: Path, minutes: float) -> None:
    """One part, the worst case for memory, in which a second of drifting stripes repeats."""
    import av

    folder.mkdir()
    seconds, name = round(60 * minutes), "Neon Sensor Module v1 ps1"
    with av.open(folder / f"{name}.mp4", "w") as video:
        stream = video.add_stream("libx264", NEON_FPS, {"bf": "0", "preset": "ultrafast"})
        stream.width, stream.height, stream.pix_fmt = 384, 192, "yuvj420p"
        stripes = np.tile(np.arange(384) // 8 * 5, (192, 1)).astype(np.uint8)
        frames = (
            av.VideoFrame.from_ndarray(np.roll(stripes, k, 1), "gray") for k in range(NEON_FPS)
        )
        packets = [packet for frame in (*frames, None) for packet in stream.encode(frame)]
        for number in range(seconds * NEON_FPS):
            model = packets[number % NEON_FPS]
            packet = av.Packet(bytes(model))
            packet.stream, packet.time_base = stream, model.time_base
            packet.pts = packet.dts = number
            packet.is_keyframe = model.is_keyframe
            video.mux(packet)
    time_ns = 1_700_000_000 * 10**9 + np.arange(seconds * NEON_FPS) * (10**9 // NEON_FPS)
    for stem in (name, "gaze ps1", "eye_state ps1"):
        time_ns.tofile(folder / f"{stem}.time")
    rng = np.random.default_rng(0)
    for stem, columns in (("gaze ps1", 2), ("eye_state ps1", 14)):
        rng.uniform(400, 800, (len(time_ns), columns)).astype("<f4").tofile(folder / f"{stem}.raw")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", default=sys.executable)
    parser.add_argument("--minutes", type=float, default=60, help="of long video; 0 skips it")
    parser.add_argument("--job", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        print(json.dumps(JOBS[options.job[0]](Path(options.job[1]))), flush=True)
        os._exit(0)  # the makers' reader can hang while the interpreter shuts down
    print("| Measurement | Result |\n|---|---|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if samples := os.environ.get("SIMEYE_SAMPLES"):
            against_makers(Path(samples) / "pupil-neon", options.peer, scratch)
            for sample in ("pupil-neon", "pupil-core-9-targets"):
                first_and_second(Path(samples) / sample, scratch)
        else:
            row("Real recordings", "skipped: SIMEYE_SAMPLES is not set")
        if options.minutes:
            write_long_neon(scratch / "long", options.minutes)
            for job, what in (("use", "at 5x5"), ("use", "again"), ("study", "held for a study")):
                result = measure(job, scratch / "long", scratch / "cache")
                row(
                    f"{options.minutes:g} minutes of binocular video, {what}",
                    "{frames:,} frames, {megabytes:.0f} MB at peak, {seconds:.1f} s".format(
                        **result
                    ),
                )


if __name__ == "__main__":
    main()
