"""Choosing a Pupil recording's labels: true targets where there are any, else its own gaze."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import ESTIMATES, MARKER, NO_LABELS, TARGETS, Dataset
from simeye.errors import InputError
from simeye.sources import scene
from simeye.sources.media import FileImages
from simeye.sources.pupil import lenses
from simeye.sources.scene import Lens, Track
from simeye.sources.settings import SETTINGS_FILE, Settings
from simeye.sources.streams import Stream, gather, row_times, sentences, with_labels
from simeye.sources.target_log import TargetLog

EYES = ("left", "right")
SAME_SHAPE = 1.01  # between width and height scales, as a resized video's sides are rounded


@dataclass(eq=False)
class Device(ABC):
    """One recording being read. Times are Unix seconds."""

    folder: Path
    problems: list[str] = field(default_factory=list)

    @cached_property
    def settings(self) -> Settings:
        return Settings.of(self.folder)

    @abstractmethod
    def scene_stream(self, problems: list[str]) -> Stream | None: ...

    @abstractmethod
    def scene_size_px(self) -> tuple[int, int] | None:
        """As the recording's other files have it: that in which its gaze and lens count pixels."""

    @abstractmethod
    def own_lens(self, size_px: tuple[int, int]) -> Lens | None: ...

    @abstractmethod
    def estimates(self, time_s: Array) -> Array:
        """The device's gaze in scene pixels at these times; NaN where it has none."""

    def references(self, time_s: Array) -> tuple[Track, bool] | None:
        """Markers that the makers' software found, and whether the eyes need time to settle."""
        return None

    def clock_jumps(self) -> Array:
        """Rows of (from, to): where the device's clock may have been set forward."""
        return np.empty((0, 2))

    @cached_property
    def scene(self) -> Stream | None:
        """Its damage is reported only if labels come from it."""
        stream = self.scene_stream([])
        return stream if stream and stream.images else None

    @cached_property
    def size_px(self) -> tuple[int, int] | None:
        """The scene picture's, as recorded. The video may have been resized since."""
        recorded, video = self.scene_size_px(), self.scene and self.scene.images
        if recorded and video and recorded != video.size_px:
            self.problems.append(
                "the scene video is {}x{}, but was recorded at {}x{}; the lens and all positions "
                "are taken at that size".format(*video.size_px, *recorded)
            )
        return recorded or (video.size_px if video else None)

    def dataset(self, format: str, eyes: dict[str, Stream | None]) -> Dataset:
        chosen = self.settings.for_cameras(list(EYES), self.folder)
        named = {chosen[eye].name or eye: stream for eye, stream in eyes.items()}
        data = gather(named, self.folder, format, self.problems)
        times = row_times(data)
        if log := TargetLog.beside(self.folder, self.settings):
            witnesses = {n: s for n, s in {"scene": self.scene, **named}.items() if s and s.images}
            logged = log.times(times, witnesses, self.settings, self.problems, self.clock_jumps())
            return log.label(data, logged, self.problems)
        return self._from_scene(data, times)

    def finished(self, data: Dataset) -> Dataset:
        return replace(data, problems=tuple(dict.fromkeys(self.problems)))

    def _from_scene(self, data: Dataset, times: Array) -> Dataset:
        choice = self.settings.labels
        found = self.references(times) if choice in ("auto", "references") else None
        source = TARGETS
        if found is None and choice in ("auto", "marker"):
            found, source = self._marker(surely=choice == "marker"), MARKER
        if found is None and choice in ("auto", "device"):
            pixels = self.estimates(times)
            if not np.isnan(pixels).all():
                lens = self._lens()
                labels = scene.gaze_deg(pixels, lens) if lens else pixels.astype(float)
                return with_labels(data, labels, ESTIMATES, unit="deg" if lens else "px")
            found = self._marker(surely=True) if choice == "auto" else None
        if found is None:
            if choice != "auto":
                lack = f"none: {scene.NO_MARKER}" if choice == "marker" else "none of that kind."
                raise InputError(
                    f'{self.folder / SETTINGS_FILE}: labels = "{choice}", but the recording has '
                    f"{lack} {sentences(self.problems)}".rstrip()
                )
            self.problems.append("it has no target log, references, marker or gaze to label it")
            return with_labels(data, data.labels, NO_LABELS)
        lens = self._lens()
        labels, target = scene.follow(found[0], lens, times, settle=found[1])
        return with_labels(data, labels, source, target=target, unit="deg" if lens else "px")

    def _marker(self, surely: bool) -> tuple[Track, bool] | None:
        if self.scene is None or self.scene.images is None:
            return None
        files = self.scene.images.stored()[0]
        if not surely and not (isinstance(files, FileImages) and scene.shows_marker(files)):
            return None
        rows = np.flatnonzero(self.scene.present)
        pixels = scene.marker_pixels(self.scene.images, rows)
        seen = np.count_nonzero(~np.isnan(pixels[:, 0]))
        if not seen:
            return None
        self.scene_stream(self.problems)
        scale = np.divide(self.size_px or 1, self.scene.images.size_px)
        if scale.max() > SAME_SHAPE * scale.min():
            self.problems.append(
                "the marker is not used, as the scene video has been cut or stretched to another "
                "shape. Use the original video"
            )
            return None
        if seen < len(rows):
            self.problems.append(f"the marker is found in {seen:,} of {len(rows):,} scene frames")
        return Track(self.scene.time_s[rows], (pixels + 0.5) * scale - 0.5), True

    def _lens(self) -> Lens | None:
        if self.size_px is not None:
            if self.settings.scene is not None:
                return self.settings.scene.lens(self.size_px)
            if lens := self.own_lens(self.size_px):
                return lens
            if lens := lenses.NOMINAL.get(self.size_px):
                self.problems.append(
                    "the scene camera's calibration is not known, so angles assume Pupil's "
                    "nominal lens for {}x{}".format(*self.size_px)
                )
                return lens
        self.problems.append(
            f"the scene camera's lens is not known, so labels are in its pixels. Add [scene] to "
            f"{SETTINGS_FILE}"
        )
        return None
