"""Invisible and Neon recordings that Pupil Player or Neon Player has converted to Core's layout.

The player renames the videos to `eye0`, `eye1` and `world`, and counts times from the start of the
recording. Neon's one video of both eyes becomes `eye0`.
"""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import Dataset
from simeye.sources.pupil import invisible, neon
from simeye.sources.pupil.companion import NOT_WORN, not_worn, read_times
from simeye.sources.pupil.core import Core, is_core
from simeye.sources.pupil.labelling import EYES
from simeye.sources.scene import Lens
from simeye.sources.side_files import optional, read_json, read_numbers
from simeye.sources.streams import Stream

UNIX_FROM_S = 1e9  # September 2001; a smaller time counts from the start of the recording


class _Converted(Core):
    device: ClassVar[str]
    nominal_size_px: ClassVar[tuple[int, int]]

    @classmethod
    def made(cls, folder: Path) -> bool:
        software = str(Core(folder).info.get("recording_software_name"))
        return cls.device in software.lower() or (folder / f"info.{cls.device}.json").is_file()

    @cached_property
    def unix_offset_s(self) -> float:
        """Both start times in the player's file are Unix times, so their difference says nothing."""
        file = self.folder / f"info.{self.device}.json"
        phones: dict[str, Any] = optional(file, read_json, self.problems) or {}
        for file in sorted(self.folder.glob("eye[01]*_timestamps.npy")):
            times = optional(file, read_numbers, [])
            if times is not None and (times > UNIX_FROM_S).any():  # as early players left them
                return 0.0
        start_s = phones.get("start_time", 0) / 1e9 or self.info.get("start_time_system_s")
        if not start_s:
            self.problems.append("its start time is not known, so times are the player's own")
        return float(start_s or 0)

    def phone_times(self, file: Path) -> Array:
        return read_times(file) / 1e9 - self.unix_offset_s

    def clock_jumps(self) -> Array:
        """The phone's clock is not one that scripts set, and its cameras do stall for a second."""
        return np.empty((0, 2))

    def scene_size_px(self) -> tuple[int, int]:
        return self.nominal_size_px

    def with_unusable_left_out(self, data: Dataset, time_s: Array) -> Dataset:
        """The player stores whether the glasses were worn as the confidence of gaze."""
        off = not_worn(self.gaze[:, 0], self.gaze[:, 3], time_s)
        return replace(data, left_out=np.where(off, NOT_WORN, data.left_out))


class _Invisible(_Converted):
    device, nominal_size_px = "invisible", invisible.SCENE_PX

    def eyes(self) -> dict[str, Stream | None]:
        chosen = self.settings.for_cameras(list(EYES), self.folder)
        return {eye: self.video(eye, self.problems, own) for eye, own in chosen.items()}


class _Neon(_Converted):
    device, nominal_size_px = "neon", neon.SIZES_PX["scene"]

    def eyes(self) -> dict[str, Stream | None]:
        return neon.parted(self, self.video("right", self.problems))

    def own_lens(self, size_px: tuple[int, int]) -> Lens | None:
        return neon.scene_lens(self, size_px) or super().own_lens(size_px)


def is_converted(folder: Path) -> bool:
    return is_core(folder) and (_Invisible.made(folder) or _Neon.made(folder))


def read_converted(folder: Path) -> Dataset:
    kind = _Neon if _Neon.made(folder) else _Invisible
    return kind(folder).read(f"pupil-{kind.device}")
