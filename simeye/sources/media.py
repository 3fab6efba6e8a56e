"""Frames in image and video files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import av
import cv2
import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import groups_of
from simeye.dataset.images import Batch, Images
from simeye.errors import InputError

VIDEO_SUFFIXES = frozenset({".avi", ".mp4", ".mov", ".mkv", ".webm", ".mjpeg", ".m4v", ".h264"})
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


def video_frames(path: Path) -> Iterator[tuple[int, av.VideoFrame]]:
    """Numbered from 0 in the order shown, up to the end or the first damage."""
    try:
        # From an open file and with no protocols, so that a playlist cannot reach for anything else.
        with (
            path.open("rb") as file,
            av.open(file, options={"protocol_whitelist": "none"}) as video,
        ):
            if video.streams.video:
                yield from enumerate(video.decode(video=0))
    except (OSError, av.FFmpegError):
        return


def video_length(path: Path) -> int:
    """Counted without decoding; 0 if the file cannot be read."""
    count = 0
    try:
        with (
            path.open("rb") as file,
            av.open(file, options={"protocol_whitelist": "none"}) as video,
        ):
            for packet in video.demux(video=0) if video.streams.video else ():
                count += packet.size > 0
    except (OSError, av.FFmpegError):
        pass
    return count


@dataclass(frozen=True, eq=False)
class FileImages(Images):
    """Per row, an image file or a frame of a video."""

    folder: Path
    files: Array  # relative to the folder; empty where a row has no picture
    frames: Array  # within a video
    flip: tuple[int, ...] = ()  # image axes to reverse

    @cached_property
    def size_px(self) -> tuple[int, int]:
        for name in dict.fromkeys(self.files[self.files != ""].tolist()):
            for _, image in self._from_file(name, np.zeros(1, int)):
                return image.shape[1], image.shape[0]
        raise InputError(
            f"{self.folder / self.files[0]}: cannot be read, nor can the rest of its camera."
        )

    def batches(self, rows: Array) -> Iterator[Batch]:
        positions: list[int] = []
        images: list[Array] = []
        for same_file in groups_of(self.files[rows]):
            name = str(self.files[rows[same_file[0]]])
            for index, image in self._from_file(name, self.frames[rows[same_file]]):
                if image.shape[::-1] != self.size_px:
                    raise InputError(
                        f"{self.folder / name}: is {image.shape[1]}x{image.shape[0]}, but that "
                        "camera's first picture is {}x{}. Resize them alike.".format(*self.size_px)
                    )
                if images and (len(images) == self.batch_size or image.dtype != images[0].dtype):
                    yield np.array(positions), np.stack(images)
                    positions, images = [], []
                positions.append(same_file[index])
                images.append(np.flip(image, self.flip))
        if images:
            yield np.array(positions), np.stack(images)

    def _from_file(self, name: str, frames: Array) -> Iterator[tuple[int, Array]]:
        """Videos are decoded in sequence: seeking lands on the wrong frame when the rate varies."""
        if not is_video(name):
            image = read_image(self.folder / name)
            yield from ((index, image) for index in range(len(frames)) if image is not None)
            return
        wanted = {int(frames[indices[0]]): indices for indices in groups_of(frames)}
        converter = av.video.reformatter.VideoReformatter()
        for number, frame in video_frames(self.folder / name):
            if number in wanted:
                depth = "gray16le" if frame.format.components[0].bits > 8 else "gray"
                image = converter.reformat(frame, format=depth).to_ndarray()
                yield from ((index, image) for index in wanted.pop(number))
            if not wanted:
                return
