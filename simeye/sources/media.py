"""Frames in image and video files."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count, islice
from pathlib import Path
from typing import cast

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from simeye.arrays import Array
from simeye.dataset.dataset import groups_of
from simeye.dataset.images import Batch, Images
from simeye.dataset.treatment import Treatment
from simeye.errors import InputError
from simeye.sources import cache

VIDEO_SUFFIXES = frozenset({".avi", ".mp4", ".mov", ".mkv", ".webm", ".mjpeg", ".m4v", ".h264"})
# Up to this many pictures in a row that have another size are damage; more is another camera mode.
ODD_PICTURES = 2
_WITHOUT_DISPLAY_TIMES = ("avi", "h264")
_BARE_JPEGS = ("mjpeg", "jpeg_pipe")
_PGM_HEADER = re.compile(rb"P[25](?:(?:\s|#[^\n]*\n)+(\d+)){3}")


def is_video(path: str) -> bool:
    return Path(path).suffix.lower() in VIDEO_SUFFIXES


def read_image(path: Path, flags: int = cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH) -> Array | None:
    """Spanning its type's range; None if the file is missing or is not an image."""
    try:
        content = path.read_bytes()
        image = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    except (OSError, cv2.error):
        return None
    header = _PGM_HEADER.match(content)
    if image is not None and header and image.dtype == np.uint16:  # such as 10 bits stored in 16
        return np.minimum(image * (65535 / int(header[1])), 65535).round().astype(np.uint16)
    return image


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    # From an open file and with no protocols, so that a playlist cannot reach for anything else.
    with (
        path.open("rb") as file,
        av.open(
            file, "r", options={"protocol_whitelist": "none"}, metadata_errors="ignore"
        ) as video,
    ):
        if not video.streams.video:
            raise OSError("no video stream")
        yield video


def _packets(path: Path) -> tuple[Array, Array]:
    """Each frame's time in the container, and in a bare stream its bytes. Nothing is decoded."""

    def listed() -> Iterator[tuple[float, int]]:
        with suppress(OSError, av.FFmpegError), _opened(path) as video:
            tick = float(video.streams.video[0].time_base or 0)
            is_bare = video.format.name in _BARE_JPEGS
            for packet in video.demux(video=0):
                if packet.size and not packet.is_discard:
                    yield np.nan if packet.pts is None else packet.pts * tick, packet.size * is_bare

    def read() -> cache.Chunk:
        times, sizes = np.fromiter(listed(), np.dtype((float, 2))).T
        return np.sort(times), sizes[sizes > 0]

    times, sizes = cache.arrays(("video packets", cache.stamp(path)), read)
    return times, sizes


def video_clock(path: Path) -> Array:
    """The container's time of each frame, in seconds; NaN or nominal where it has none."""
    return _packets(path)[0]


def jpeg_sizes(path: Path) -> Array:
    """The bytes from each JPEG of a bare stream to the next; empty for any other video."""
    return _packets(path)[1]


def video_length(path: Path) -> int:
    """0 if the file cannot be read."""
    return len(video_clock(path))


def video_frames(path: Path, wanted: Array | None = None) -> Iterator[tuple[int, av.VideoFrame]]:
    """Numbered from 0 in the order shown. A damaged frame is skipped, and the rest keep their numbers.

    Frames outside `wanted` are skipped too where the codec allows it.
    """
    with suppress(OSError, av.FFmpegError), _opened(path) as video:
        stream = video.streams.video[0]
        codec = stream.codec_context
        codec.options = {"err_detect": "explode"}
        skipping = wanted is not None and codec.codec.intra_only
        needed = set(wanted.tolist()) if wanted is not None and skipping else set()
        reordered = codec.has_b_frames
        counted = reordered and video.format.name in _WITHOUT_DISPLAY_TIMES
        clock = video_clock(path) if reordered else np.empty(0)
        stored, shown, damaged = count(), count(), False
        spoilt = set()
        for packet in video.demux(stream):
            if packet.size and not packet.is_discard and not reordered:
                packet.pts = next(stored)
                if skipping and packet.pts not in needed:
                    continue
            # Frames predicted from a lost one are wrong until the next key frame.
            damaged = damaged and not packet.is_keyframe
            try:
                frames = codec.decode(packet)
            except av.FFmpegError:
                if counted:  # no way to tell which frame was lost
                    return
                frames, damaged = [], True
            damaged = damaged or any(frame.is_corrupt for frame in frames)
            if damaged:
                spoilt.add(packet.pts)
            for frame in frames:
                number = next(shown) if counted else frame.pts or 0
                if reordered and not counted:
                    number = int(np.searchsorted(clock, number * float(stream.time_base or 0)))
                if frame.pts not in spoilt and not frame.is_corrupt:
                    yield number, frame


def glimpses(path: Path, how_many: int) -> Iterator[Array]:
    """Grey key frames from all over a video, found by seeking and so without their numbers."""
    with suppress(OSError, av.FFmpegError), _opened(path) as video:
        for share in (np.arange(how_many) + 0.5) / how_many:
            video.seek(int((video.start_time or 0) + share * (video.duration or 0)))
            frame = next(video.decode(video=0), None)
            if frame is not None:
                yield _display(frame)(frame.to_ndarray(format="gray"))


@dataclass(frozen=True, eq=False)
class FileImages(Images):
    """Per row, an image file or a frame of a video."""

    folder: Path
    files: Array  # relative to the folder; empty where a row has no picture
    frames: Array  # within a video
    as_shown: bool = True  # turned as a video asks players to, as a phone's does

    @cached_property
    def size_px(self) -> tuple[int, int]:
        """That of most of the first few pictures, since damage can change one's size."""
        names = filter(None, dict.fromkeys(self.files.tolist()))
        pictures = chain.from_iterable(map(self._pictures, names))
        sizes = Counter(image.shape for _, image in islice(pictures, 2 * ODD_PICTURES + 1))
        if not sizes:
            raise InputError(
                f"{self.folder / self.files[0]}: cannot be read, nor can the rest of its camera."
            )
        height, width = sizes.most_common(1)[0][0]
        return width, height

    def fingerprint(self, rows: Array) -> tuple[object, ...]:
        names, codes = self._distinct(rows)
        stamps = [cache.stamp(self.folder / name) if name else None for name in names]
        return stamps, codes, self.frames[rows], self.as_shown, self.size_px

    def stored(self, as_shown: bool = True) -> tuple[Images, Treatment]:
        return self if as_shown else replace(self, as_shown=False), Treatment()

    def batches(self, rows: Array) -> Iterator[Batch]:
        positions: list[int] = []
        images: list[Array] = []
        batch_size = self.batch_size
        for same_picture, image in self._sound_pictures(rows):
            for position in same_picture.tolist():
                if images and (len(images) == batch_size or image.dtype != images[0].dtype):
                    yield np.array(positions), np.stack(images)
                    positions, images = [], []
                positions.append(position)
                images.append(image)
        if images:
            yield np.array(positions), np.stack(images)

    def _sound_pictures(self, rows: Array) -> Iterator[tuple[Array, Array]]:
        """Each picture that these rows name, after their positions."""
        names, codes = self._distinct(rows)
        odd = 0
        for name, same_file in zip(names, groups_of(codes), strict=False):
            for indices, image in self._from_file(name, self.frames[rows[same_file]]):
                odd = 0 if image.shape[::-1] == self.size_px else odd + 1
                if odd > ODD_PICTURES:
                    raise InputError(
                        f"{self.folder / name}: is {image.shape[1]}x{image.shape[0]}, but that "
                        "camera's first pictures are {}x{}. Resize them alike.".format(
                            *self.size_px
                        )
                    )
                if not odd:
                    yield same_file[indices], image

    def _distinct(self, rows: Array) -> tuple[list[str], Array]:
        """The files in order of first use, and each row's place among them."""
        seen: dict[str, int] = {}
        codes = [seen.setdefault(name, len(seen)) for name in self.files[rows].tolist()]
        return list(seen), np.array(codes, int)

    def _from_file(self, name: str, frames: Array) -> Iterator[tuple[Array, Array]]:
        """Videos are decoded in sequence: seeking lands on the wrong frame when the rate varies."""
        order = np.argsort(frames, kind="stable")
        wanted = frames[order] if is_video(name) else np.zeros_like(frames)
        for number, image in self._pictures(name, wanted):
            first, end = wanted.searchsorted(number), wanted.searchsorted(number, "right")
            yield order[first:end], image

    def _pictures(self, name: str, wanted: Array | None = None) -> Iterator[tuple[int, Array]]:
        """A file's pictures with their numbers: all, or those in `wanted`, which is sorted."""
        if not is_video(name):
            if (image := read_image(self.folder / name)) is not None:
                yield 0, image
            return
        converter, display = VideoReformatter(), None
        needed = None if wanted is None else set(wanted.tolist())
        for number, frame in video_frames(self.folder / name, wanted):
            display = display or (_display(frame) if self.as_shown else np.asarray)
            if needed is None or number in needed:
                yield number, display(_luminance(frame, converter))
            if wanted is not None and number >= wanted[-1]:
                return


def _display(frame: av.VideoFrame) -> Callable[[Array], Array]:
    """What a player does to a video's pictures, by its display matrix: turns and mirrors."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    if stored is None:
        return np.asarray
    # A stored (x, y) is shown at (x, y) @ matrix.
    matrix = np.frombuffer(cast(bytes, stored), np.int32).reshape(3, 3)[:2, :2]
    on_its_side = abs(matrix[0, 1]) > abs(matrix[0, 0])
    across, down = np.where((matrix[::-1] if on_its_side else matrix).diagonal() < 0, -1, 1)
    return lambda image: (image.T if on_its_side else image)[::down, ::across]


def _luminance(frame: av.VideoFrame, converter: VideoReformatter) -> Array:
    if frame.format.name.startswith("yuvj"):  # its first plane is the answer, at full range
        plane = frame.planes[0]
        lines = np.frombuffer(cast(bytes, plane), np.uint8).reshape(plane.height, plane.line_size)
        return lines[:, : plane.width]
    depth = "gray16le" if frame.format.components[0].bits > 8 else "gray"
    return converter.reformat(frame, format=depth).to_ndarray()
