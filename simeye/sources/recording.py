"""A capture or an import as a source: a layout picks its cameras, crops and resolutions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from simeye.arrays import Array
from simeye.dataset import shards
from simeye.dataset.dataset import UNREADABLE, Dataset, Shows
from simeye.dataset.images import ArrayImages, Images
from simeye.design import geometry
from simeye.design.files import suggestion
from simeye.design.layout import WHOLE_IMAGE, Camera, Crop, Layout
from simeye.design.rig import lens_and_crop
from simeye.errors import InputError
from simeye.sources import invisibleeye, naneye, plain, tabletgaze, unityeyes
from simeye.sources.cache import CachedReduction
from simeye.sources.pupil import companion, converted, core, invisible, neon
from simeye.sources.streams import sentences

DEFAULT_SIDE_PX = 5
BORDER_PX = 5  # that a reader may have cropped off a sensor's image
VIEWPOINT_SHARE = 0.25  # of an import's frames, the nearest, that stand for one viewpoint
MAX_HELD_BYTES = 400_000_000
# In the order tried: a test of the folder, which may name the path to read, and the reader.
FORMATS: tuple[tuple[Callable[[Path], Path | bool | None], Callable[[Path], Dataset]], ...] = (
    (shards.is_shard_folder, shards.read_shards),
    (plain.labels_file, plain.read_plain),
    (tabletgaze.is_tabletgaze, tabletgaze.read_tabletgaze),
    (converted.is_converted, converted.read_converted),
    (core.is_core, core.read_core),
    (neon.is_neon, neon.read_neon),
    (invisible.is_invisible, invisible.read_invisible),
    (companion.is_companion, companion.refuse),
    (invisibleeye.subject_root, invisibleeye.read_invisibleeye),
    (unityeyes.image_folder, unityeyes.read_unityeyes),
    (naneye.is_naneye, naneye.read_naneye),
)


def open_dataset(path: str | Path) -> Dataset:
    """Whatever a folder holds, at full resolution. No image is read yet, and no file is changed."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such folder.")
    try:
        for recognise, read in FORMATS:
            if (path.is_dir() or read is plain.read_plain) and (found := recognise(path)):
                return read(found if isinstance(found, Path) else path)
    except OSError as error:
        raise InputError(f"{error.filename or path}: cannot be read: {error.strerror}.") from None
    raise InputError(
        f"{path}: not a capture that simeye reads. Give a folder with labels.csv, a Pupil Core, "
        "Invisible or Neon recording, NanEye frames, the InvisibleEye or TabletGaze data set, "
        "UnityEyes output, "
        "or a finished `simeye render`."
    )


@dataclass(frozen=True, eq=False)
class Recording:
    path: Path
    data: Dataset
    native_px: dict[str, tuple[int, int]]

    @classmethod
    def open(cls, path: str | Path, cropped: bool = False) -> Self:
        """`cropped` says that the images are a front camera's, already cut down to the eyes."""
        data = open_dataset(path)
        rendered = shards.read_manifest(Path(path)) if Path(path, shards.MANIFEST).is_file() else {}
        if cropped or rendered.get("shows") == Shows.EYE_CROPS:
            data = replace(data, shows=Shows.EYE_CROPS)
        if not data.usable.any():
            raise InputError(
                f"{path}: no frame has both a label and its pictures. {sentences(data.problems)}"
            )
        return cls(Path(path), data, {name: images.size_px for name, images in data.images.items()})

    @property
    def has_viewpoints(self) -> bool:
        """Whether its one camera moves from frame to frame, as in stock UnityEyes."""
        views = self.data.viewpoints_deg
        return views is not None and views.shape[1] == 1 and bool(np.ptp(views, axis=0).max() > 1)

    def whole_layout(self) -> Layout:
        """Every camera, uncropped, at the papers' few pixels."""
        cameras = [
            Camera(
                name=name, resolution_px=(min(width, DEFAULT_SIDE_PX), min(height, DEFAULT_SIDE_PX))
            )
            for name, (width, height) in self.native_px.items()
        ]
        return Layout(name=self.path.resolve().name[:120], cameras=tuple(cameras))

    def dataset(self, layout: Layout, side_px: int | None = None) -> Dataset:
        """With `side_px`, the layout's crops at that size instead, to be looked at."""
        images = {
            name: self._reduced(camera, name, side_px)
            for camera in layout.cameras
            for name in camera.names
        }
        data = replace(self.data, images=images, stacks=layout.stacks)
        viewpoint = next((c.viewpoint_deg for c in layout.cameras if c.viewpoint_deg), None)
        return data if viewpoint is None else data.select(self._nearest(viewpoint))

    def through(
        self, layout: Layout | None, side_px: int | None = None, full_resolution: bool = False
    ) -> tuple[Layout, Dataset]:
        """The layout that applies, and its data. Given no layout or side, `full_resolution` keeps
        every pixel. Cameras that film faces are never asked for more pixels than were recorded."""
        if layout is None and side_px is None and full_resolution:
            cameras = [
                Camera(name=name, resolution_px=size) for name, size in self.native_px.items()
            ]
            return self.whole_layout().changed(cameras=tuple(cameras)), self.data
        layout = (layout or self.whole_layout()).with_cameras(resolution_px=side_px)
        if layout.carrier.films_faces:
            sizes = zip(layout.cameras, self.sizes_in_view(layout), strict=True)
            shrunk = [
                c.changed(
                    resolution_px=np.rint(np.multiply(size, min(c.resolution_px[0] / size[0], 1)))
                    .astype(int)
                    .tolist()
                )
                for c, size in sizes
            ]
            layout = layout.changed(cameras=tuple(shrunk))
        return layout, self.dataset(layout)

    def held_in_memory(self, side_px: int) -> Self:
        """Decoded once and shrunk to at most this side, to be cropped often or sent to workers.

        Of a recording too long to hold, an even share of the usable rows is kept.
        """
        sizes = {
            name: (min(w, side_px), min(h, side_px)) for name, (w, h) in self.native_px.items()
        }
        fitting = MAX_HELD_BYTES // (2 * sum(width * height for width, height in sizes.values()))
        data, rows = self.data, np.arange(len(self.data))
        if len(data) > fitting:
            usable = np.flatnonzero(data.usable)
            rows = usable[np.linspace(0, len(usable) - 1, min(fitting, len(usable))).astype(int)]
            note = (
                f"too long to hold in memory at {side_px} pixels a side, so {len(rows):,} of its "
                f"{len(usable):,} usable frames are used, evenly spaced"
            )
            notes = (note,) if len(rows) < len(usable) else ()
            data = replace(data.select(rows), problems=data.problems + notes)
        wanted, images = np.flatnonzero(data.usable), {}
        unread = np.zeros(len(data), bool)
        for name, size in sizes.items():
            frames = np.zeros((len(data), *size[::-1]), np.uint16 if size != (1, 1) else np.float32)
            missing = data.usable
            reduced = CachedReduction(self.data.images[name], size)
            for positions, batch in reduced.batches(rows[wanted]):
                frames[wanted[positions]] = (
                    batch if size == (1, 1) else np.rint(batch.clip(0, 1) * 65535)
                )
                missing[wanted[positions]] = False
            images[name], unread = ArrayImages(frames), unread | missing
        return replace(self, data=replace(data, images=images).leaving_out(unread, UNREADABLE))

    def sizes_in_view(self, layout: Layout) -> list[tuple[int, int]]:
        """How many of the capture's own pixels each of the layout's cameras has in its crop."""
        sizes = []
        for camera in layout.cameras:
            key = self._key(camera.name)
            (left, top, right, bottom), (width, height) = (
                self.crop_of(camera, key),
                self.native_px[key],
            )
            sizes.append(
                (max(int(width * (right - left)), 1), max(int(height * (bottom - top)), 1))
            )
        return sizes

    def _key(self, name: str) -> str:
        """Cameras match by name, in any letter case."""
        known = {key.casefold(): key for key in self.data.images}
        if name.casefold() not in known:
            raise InputError(
                f"{self.path}: has no camera '{name}'. {suggestion(name, self.data.images)}"
            )
        return known[name.casefold()]

    def named_as(self, layout: Layout) -> Self:
        """Where both have just one camera, it is that one whatever each calls it."""
        (first, *others), names = self.data.images, sum(layout.stacks, ())
        if others or len(names) > 1:
            return self
        data = replace(self.data, images={names[0]: self.data.images[first]})
        return replace(self, data=data, native_px={names[0]: self.native_px[first]})

    def crop_of(self, camera: Camera, name: str) -> Crop:
        """A field of view is cut out of pictures that are the sensor's whole native image.

        Pictures of any other size, and simeye's own renders, are taken to show that view already.
        """
        native = camera.sensor.native_px
        is_native = np.abs(np.subtract(self.native_px[name], native)).max() <= BORDER_PX
        if camera.fov_deg is None or not is_native or (self.path / shards.MANIFEST).is_file():
            return camera.crop_for(name)
        try:
            size = np.minimum(np.divide(lens_and_crop(camera)[1][2:], self.native_px[name]), 1)
        except ValueError as error:
            raise InputError(f"camera '{camera.name}': {error}.") from None
        left, top = ((1 - size) / 2).tolist()
        return (left, top, 1 - left, 1 - top)

    def _reduced(self, camera: Camera, name: str, side_px: int | None) -> Images:
        key = self._key(name)
        crop = left, top, right, bottom = self.crop_of(camera, key)
        available = np.multiply(self.native_px[key], [right - left, bottom - top])
        unchanged = not side_px and (camera.resolution_px, crop) == (
            self.native_px[key],
            WHOLE_IMAGE,
        )
        if unchanged or self.native_px[key] == (1, 1):
            return self.data.images[key]
        if (np.array(camera.resolution_px) > available + 1e-6).any():
            raise InputError(
                f"{self.path}: camera '{name}' has {available[0]:.0f}x{available[1]:.0f} pixels in "
                "that crop, fewer than {}x{}.".format(*camera.resolution_px)
            )
        return CachedReduction(
            self.data.images[key],
            (side_px, side_px) if side_px else camera.resolution_px,
            crop,
        )

    def _nearest(self, viewpoint_deg: tuple[float, float]) -> Array:
        """Always the same number of frames, so that viewpoints compare fairly."""
        if self.data.viewpoints_deg is None or not self.has_viewpoints:
            raise InputError(f"{self.path}: its cameras do not move, so remove viewpoint_deg.")
        views = geometry.direction(self.data.viewpoints_deg[:, 0])
        apart = geometry.angle_between(views, geometry.direction(viewpoint_deg))
        return np.sort(
            np.argsort(apart, kind="stable")[: max(int(len(apart) * VIEWPOINT_SHARE), 1)]
        )
