"""Free-running cameras that OpenCV opens, or video files that stand in for them."""

import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np

from simeye.arrays import Array
from simeye.errors import InputError
from simeye.sources.media import is_video

CameraSources: TypeAlias = Mapping[str, int | str | Path]
FIRST_FRAME_S, SILENCE_S = 10.0, 2.0  # how long a camera may take before it counts as lost
KEPT_S = 10.0
_EPOCH_S = time.time() - time.perf_counter()


def now_s() -> float:
    """Unix time that never steps, even if the system's clock is set."""
    return _EPOCH_S + time.perf_counter()


def is_live(source: int | str | Path) -> bool:
    """A camera's number or its device file, as opposed to a video."""
    return bool(re.fullmatch("[0-9]{1,4}", str(source))) or Path(str(source)).is_char_device()


def require_video(source: int | str | Path) -> Path:
    path = Path(str(source))
    if not (path.is_file() and is_video(str(path))):
        raise InputError(f"{source}: neither a camera's number nor a video file.")
    return path.resolve()


class Feed:
    """Reads on its own thread, and keeps the last seconds of grey frames as `keep` makes them.

    A frame's time is that of its arrival. A video plays at its own rate, over and over.
    """

    def __init__(
        self, source: int | str | Path, keep: Callable[[Array], Array], kept_s: float
    ) -> None:
        self.source, self._keep, self._live = source, keep, is_live(source)
        self._kept_s = kept_s
        self._frames: deque[tuple[float, Array]] = deque()
        self._arrived, self._running = threading.Condition(), True
        device = str(source if self._live else require_video(source))
        self._capture = cv2.VideoCapture(int(device) if device.isdigit() else device)
        if not self._capture.read()[0]:
            self._capture.release()
            raise InputError(
                f"Camera {source}: gives no picture. Is it plugged in, and not in use?"
            )
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._running = False
        self._thread.join(SILENCE_S)

    def frames(self, until_s: float) -> tuple[Array, list[Array]]:
        """The times and frames that are kept, once one has arrived later than `until_s`."""
        with self._arrived:
            patience = SILENCE_S if self._frames else FIRST_FRAME_S
            if not self._arrived.wait_for(
                lambda: self._frames and self._frames[-1][0] > until_s,
                max(until_s - now_s(), 0) + patience,
            ):
                raise InputError(f"Camera {self.source}: has stopped giving pictures.")
            times, frames = zip(*self._frames, strict=True)
        return np.array(times), list(frames)

    def _read(self) -> None:
        rate, due = self._capture.get(cv2.CAP_PROP_FPS), now_s()
        while self._running:
            readable, frame = self._capture.read()
            if not self._live:
                due += 1 / (rate if 1 <= rate <= 1000 else 30)
                time.sleep(max(due - now_s(), 0))
                if not readable and self._capture.set(cv2.CAP_PROP_POS_FRAMES, 0):
                    readable, frame = self._capture.read()
            if not readable:
                time.sleep(0.005)
                continue
            arrival = now_s()
            kept = self._keep(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) if frame.ndim == 3 else frame)
            with self._arrived:
                self._frames.append((arrival, kept))
                while self._frames[0][0] < arrival - self._kept_s:
                    self._frames.popleft()
                self._arrived.notify_all()
        self._capture.release()


@contextmanager
def opened(
    sources: CameraSources, keep: Callable[[Array], Array], kept_s: float = KEPT_S
) -> Iterator[dict[str, Feed]]:
    with ExitStack() as stack:
        feeds = {}
        for name, source in sources.items():
            feeds[name] = Feed(source, keep, kept_s)
            stack.callback(feeds[name].close)
        yield feeds


def moments(
    feeds: Iterable[Feed], start_s: float, end_s: float
) -> Iterator[tuple[float, list[Array]]]:
    """Each frame of the first camera from `start_s` to before `end_s`, with the others' nearest.

    A moment is skipped where some camera has no frame within one of its own periods.
    """
    (leading, first), *others = (feed.frames(end_s) for feed in feeds)
    # Frames come in a burst after a stall, which would bring a median near to zero.
    periods = [np.ptp(times) / max(len(times) - 1, 1) for times, _ in others]
    for index in np.flatnonzero((leading >= start_s) & (leading < end_s)):
        matched = [first[index]]
        for (times, frames), period in zip(others, periods, strict=True):
            apart = np.abs(times - leading[index])
            if apart.min() <= period:
                matched.append(frames[apart.argmin()])
        if len(matched) > len(others):
            yield float(leading[index]), matched
