"""Pupil Neon's native recording, with its factory calibration and its model of the eyes."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import Dataset
from simeye.dataset.images import Pane
from simeye.design.intrinsics import Intrinsics
from simeye.errors import InputError
from simeye.sources.pupil import lenses
from simeye.sources.pupil.companion import Companion, parts_of, read_times
from simeye.sources.pupil.labelling import EYES, Device
from simeye.sources.settings import SETTINGS_FILE
from simeye.sources.streams import Stream, row_times

CALIBRATION_FILE, EYE_VIDEO = "calibration.bin", "Neon Sensor Module v1"
SIZES_PX = {"scene": (1600, 1200), "right": (192, 192), "left": (192, 192)}  # in the file's order
_CAMERA = [("matrix", "<f8", (3, 3)), ("distortion", "<f8", (8,)), ("pose", "<f8", (4, 4))]
_CALIBRATION = np.dtype(
    [("version", "u1"), ("serial", "S6"), *((name, _CAMERA) for name in SIZES_PX), ("crc", "<u4")]
)


@dataclass(frozen=True, eq=False)
class Calibrated:
    intrinsics: Intrinsics
    scene_from_camera: Array  # 4x4 in mm, between OpenCV frames


def read_calibration(folder: str | Path) -> dict[str, Calibrated]:
    """Of the cameras `scene`, `left` and `right`."""
    file = Path(folder) / CALIBRATION_FILE
    content = file.read_bytes()[: _CALIBRATION.itemsize] if file.is_file() else b""
    if len(content) < _CALIBRATION.itemsize:
        raise InputError(f"{file}: missing, or shorter than {_CALIBRATION.itemsize} bytes.")
    record = np.frombuffer(content, _CALIBRATION)[0]
    if zlib.crc32(content[:-4]) != record["crc"]:
        raise InputError(f"{file}: damaged, as its checksum is wrong.")
    return {
        name: Calibrated(
            lenses.radial(size, record[name]["matrix"], record[name]["distortion"]),
            record[name]["pose"].copy(),
        )
        for name, size in SIZES_PX.items()
    }


def scene_lens(device: Device, size_px: tuple[int, int]) -> Intrinsics | None:
    try:
        return read_calibration(device.folder)["scene"].intrinsics.resized(size_px)
    except InputError as error:
        device.problems.append(str(error).rstrip("."))
        return None


def parted(device: Device, both: Stream | None) -> dict[str, Stream | None]:
    """Each eye's half of the one video."""
    if any(own.flip or own.turn_deg for own in device.settings.cameras.values()):
        raise InputError(
            f"{device.folder / SETTINGS_FILE}: Neon's pictures are upright; remove the flip."
        )
    if not (both and both.images):
        return dict.fromkeys(EYES, both)
    panes = zip(EYES, Pane.split(both.images, len(EYES)), strict=True)
    return {eye: replace(both, images=pane) for eye, pane in panes}


class _Neon(Companion):
    scene_name, nominal_size_px = "Neon Scene Camera v1", SIZES_PX["scene"]

    def own_lens(self, size_px: tuple[int, int]) -> Intrinsics | None:
        return scene_lens(self, size_px)


def is_neon(folder: Path) -> bool:
    return bool(parts_of(folder, EYE_VIDEO))


def read_neon(folder: Path) -> Dataset:
    """`extras` has `time_ns` and, where Neon wrote them, its eye states.

    These are `eye_centre_mm` and `optical_axis` (n, 2, 3) in the scene camera's OpenCV frame, and
    `pupil_mm` (n, 2): left then right, NaN for a frame without one.
    """
    device = _Neon(folder)
    data = device.dataset("pupil-neon", parted(device, device.video(EYE_VIDEO, device.problems)))
    stamps = [read_times(files.get(".time")) for files in parts_of(folder, EYE_VIDEO).values()]
    extras = {"time_ns": np.concatenate(stamps)}
    if parts_of(folder, "eye_state"):
        state = device.at(row_times(data), "eye_state", 14).reshape(-1, 2, 7)
        extras |= {
            "pupil_mm": state[..., 0],
            "eye_centre_mm": state[..., 1:4],
            "optical_axis": state[..., 4:],
        }
    return device.finished(replace(data, extras=extras))
