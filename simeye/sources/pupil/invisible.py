"""Pupil Invisible, as the phone writes it."""

from pathlib import Path

from simeye.dataset.dataset import Dataset
from simeye.sources.pupil.companion import Companion, parts_of
from simeye.sources.pupil.labelling import EYES

SCENE_PX = (1088, 1080)


class _Invisible(Companion):
    scene_name, nominal_size_px = "PI world v1", SCENE_PX

    def own_lens(self, size_px: tuple[int, int]) -> None:
        """Its calibration.bin is left unread, as no real one was at hand to check a reader by."""


def is_invisible(folder: Path) -> bool:
    return any(parts_of(folder, f"PI {eye} v1") for eye in EYES)


def read_invisible(folder: Path) -> Dataset:
    device = _Invisible(folder)
    eyes = {
        eye: device.video(f"PI {eye} v1", device.problems, own)
        for eye, own in device.settings.for_cameras(list(EYES), folder).items()
    }
    device.problems += [f"there is no video of the {eye} eye" for eye in EYES if not eyes[eye]]
    return device.finished(device.dataset("pupil-invisible", eyes))
