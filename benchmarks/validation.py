"""`validate` on the real captures, and on simulated prototypes that are sound or have one fault."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import show

from simeye import open_dataset, validate
from simeye.api.options import Options
from simeye.hardware.validation.diagnosis import diagnose
from simeye.hardware.validation.neon_layout import replay_misses_px
from simeye.hardware.validation.replica import Replica
from simeye.sources.recording import Recording

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from prototypes import DESIGN, FAULTS, write_prototype

SOUND, EACH_FAULT, FIRST_WEARER = 20, 3, 1000


def real(samples: Path, scratch: Path) -> None:
    print("simeye validate on the real captures, with nothing cached")
    for layout, capture in (("pupil-neon", "pupil-neon"), ("pupil-core", "pupil-core-9-targets")):
        start, environment = (
            time.perf_counter(),
            os.environ | {"SIMEYE_CACHE": str(scratch / "cache")},
        )
        command = [
            sys.executable,
            "-m",
            "simeye",
            "validate",
            layout,
            samples / capture,
            "--out",
            scratch / layout,
        ]
        lines = subprocess.run(
            command, env=environment, capture_output=True, text=True, check=True
        ).stdout
        print(*(f"    {line}" for line in lines.splitlines()[1:4]), sep="\n")
        show(f"{capture} (s)", f"{time.perf_counter() - start:.0f}", "60")
    neon = samples / "pupil-neon"
    for name, misses in replay_misses_px(neon, open_dataset(neon)).items():
        show(
            f"Neon's own eye states, {name} pupil, median of {len(misses)} (px)",
            f"{np.median(misses):.2f}",
            "3",
        )


def simulated(scratch: Path) -> None:
    print("Simulated prototypes: three cameras at 96x96, 720 frames over six wearings")
    results = [
        validate(
            DESIGN, write_prototype(scratch / f"{w}", FIRST_WEARER + w), estimator="kernel-ridge"
        )
        for w in range(SOUND)
    ]
    faulted = [bool(result.diagnosis and result.diagnosis.faults) for result in results]
    worse = [result.verdict == "worse" for result in results]
    alarms = np.logical_or(faulted, worse).sum()
    show(
        f"of {SOUND} sound ones, given a fault ({sum(faulted)}) or called worse ({sum(worse)})",
        str(alarms),
        "2",
    )
    for number, (planted, kind) in enumerate(FAULTS.items()):
        named = others = 0
        for wearer in FIRST_WEARER + SOUND + EACH_FAULT * number + np.arange(EACH_FAULT):
            recording = Recording.open(write_prototype(scratch / f"{wearer}", wearer, planted))
            replica = Replica.of(
                recording.data, DESIGN, Options.of(conditions="mobile", subjects=1).simulator()
            )
            faults = diagnose(recording, DESIGN, replica)[0].faults
            named += any((fault.kind, fault.camera) == (kind, "below") for fault in faults)
            others += any(fault.kind != kind for fault in faults)
        show(f"{planted}: named, and with another fault too", f"{named} of {EACH_FAULT}, {others}")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if samples := os.environ.get("SIMEYE_SAMPLES"):
            real(Path(samples), Path(scratch))
        simulated(Path(scratch))


if __name__ == "__main__":
    main()
