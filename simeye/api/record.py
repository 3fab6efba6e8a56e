"""`simeye record`."""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import tomli_w
from pydantic import Field, field_validator, model_validator

from simeye import loopback, storage
from simeye.arrays import stream
from simeye.design.files import AnyCase, Name, Record
from simeye.design.layout import FieldOfView
from simeye.errors import InputError
from simeye.hardware.recording import cameras as feeds
from simeye.hardware.recording import protocols
from simeye.hardware.recording.capture_folder import MARKER_FILE, claimed
from simeye.hardware.recording.capture_log import SCENE, FrameLog, TargetLog, as_jpeg
from simeye.hardware.recording.marker import marker_pdf
from simeye.hardware.recording.presenter import Presentation, Size, application
from simeye.printable import Printable

MAX_ASPECT_ERROR = 0.03  # between the screen in millimetres and in pixels
FEW_FRAMES = 3  # per target


@dataclass(frozen=True)
class Recorded(Printable):
    folder: str
    protocol: str
    frames: int  # per camera
    targets: int
    failed_checks: int
    discarded_targets: int
    notes: tuple[str, ...]


class _Request(Record):
    protocol: AnyCase[Literal["lab", "quick", "9-point", "marker"]]
    cameras: tuple[str, ...]
    targets_only: bool
    screen_mm: tuple[float, float] | None
    distance_mm: float | None = Field(ge=100, le=10_000)
    has_scene: bool
    scene_fov_deg: FieldOfView | None
    wearings: int = Field(ge=1, le=50)
    subject: Name
    seed: int = Field(ge=0, lt=2**63)

    @field_validator("protocol", mode="before")
    @classmethod
    def _in_figures(cls, name: Any) -> Any:
        return re.sub("(?i)^nine", "9", str(name))

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = [name.lower().replace("-", "_") for name in self.cameras]
        for name, key in zip(self.cameras, names, strict=True):
            plain = re.fullmatch(r"[a-z0-9]{1,30}(_[a-z0-9]{1,30}){0,3}", key)
            if not plain or key == SCENE or names.count(key) > 1:
                raise ValueError(
                    f"a camera cannot be called '{name}'. Use letters, digits and hyphens, each "
                    f"name once, and not '{SCENE}'"
                )
        if self.targets_only == bool(names):
            raise ValueError("give either --camera NAME=SOURCE for each camera, or --targets-only")
        if (self.screen_mm is None) != (self.distance_mm is None):
            raise ValueError("--screen-mm and --distance-mm go together")
        if self.screen_mm and not 30 <= min(self.screen_mm) <= max(self.screen_mm) <= 10_000:
            raise ValueError("--screen-mm is the picture's width and height in millimetres")
        scene = [self.has_scene, self.scene_fov_deg is not None]
        if self.protocol != "marker" and any(scene):
            raise ValueError("a scene camera is for --protocol marker")
        if self.protocol == "marker" and (not all(scene) or self.targets_only or self.screen_mm):
            raise ValueError("the marker sweep takes --camera, --scene and --scene-fov-deg")
        return self

    def steps(self) -> list[protocols.Step]:
        if self.protocol == "marker":
            return protocols.sweep_steps(self.wearings)
        field = protocols.field_share(self.screen_mm, self.distance_mm)
        steps = protocols.screen_steps(self.protocol, field, self.seed)
        if not self.targets_only:
            return steps
        return protocols.with_flashes(steps, stream(secrets.randbits(64), "flashes"))

    def settings(self, size_px: Size) -> dict[str, Any]:
        """The tables of capture.toml."""
        if self.protocol == "marker":
            return {"scene": {"fov_deg": self.scene_fov_deg}}
        if self.screen_mm is None:
            return {}
        stretch = size_px[0] / size_px[1] * self.screen_mm[1] / self.screen_mm[0]
        if abs(stretch - 1) > MAX_ASPECT_ERROR:
            raise InputError(
                "The page is {:g}x{:g} pixels, which is not the shape of --screen-mm {:g} {:g}. "
                "Move it to that screen, or measure again.".format(*size_px, *self.screen_mm)
            )
        screen = {"size_mm": self.screen_mm, "size_px": size_px, "distance_mm": self.distance_mm}
        return {"screen": screen}


def record(
    out: str | Path,
    *,
    cameras: feeds.CameraSources | None = None,
    protocol: str = "lab",
    targets_only: bool = False,
    screen_mm: tuple[float, float] | None = None,
    distance_mm: float | None = None,
    scene: int | str | Path | None = None,
    scene_fov_deg: float | None = None,
    wearings: int = 4,
    subject: str = "1",
    seed: int = 0,
    on_ready: Callable[[str], object] = loopback.open_in_browser,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Recorded:
    """Show a protocol (lab, quick, 9-point or marker) in a browser, and write a capture as it goes.

    `cameras` maps names to OpenCV's numbers or to video files. `on_ready` gets the page's address,
    which holds a secret: do not pass it on a command line.
    """
    given = {
        "protocol": protocol, "cameras": tuple(cameras or ()), "targets_only": targets_only,
        "screen_mm": screen_mm, "distance_mm": distance_mm, "has_scene": scene is not None,
        "scene_fov_deg": scene_fov_deg, "wearings": wearings, "subject": subject, "seed": seed,
    }  # fmt: skip
    asked, out = _Request.parse(given, "option"), Path(out)
    sources = dict(cameras or {}) | ({} if scene is None else {SCENE: scene})

    def begin(size_px: Size) -> None:
        log.settings = tomli_w.dumps({"format": 1} | asked.settings(size_px))

    with claimed(out) as folder, feeds.opened(sources, as_jpeg) as running:
        log = TargetLog(folder) if targets_only else FrameLog(folder, running, subject)
        show = Presentation(asked.steps(), log, begin, progress)
        if asked.protocol == "marker":
            storage.write(folder / MARKER_FILE, marker_pdf())
        with loopback.serving(application(show)) as address:
            on_ready(address)
            while not show.finished.wait(0.2):  # short waits let Ctrl-C through on every system
                pass
    if show.failure:
        raise InputError(f"{out}: {show.failure} What was recorded until then is saved.")
    targets = sum(step.kind == "target" for step in show.steps)
    frames = 0 if targets_only else len(log.rows)
    doubts = {
        "With no --screen-mm and --distance-mm, errors will be in pixels, not degrees.": (
            targets and screen_mm is None
        ),
        f"Only {frames} frames were recorded for {targets} targets. Check the cameras' rates.": (
            not targets_only and frames < FEW_FRAMES * targets
        ),
    }
    return Recorded(
        folder=str(out),
        protocol=asked.protocol,
        frames=frames,
        targets=targets,
        failed_checks=show.failed_checks,
        discarded_targets=show.discarded_targets,
        notes=tuple(note for note, applies in doubts.items() if applies),
    )
