"""Why a prototype may differ from its design, camera by camera. No gaze error is used here."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import Dataset, groups_of
from simeye.dataset.images import Reduced
from simeye.design import geometry
from simeye.design.files import Vector
from simeye.design.layout import Layout
from simeye.design.rig import PlacedCamera, assemble
from simeye.estimators.dark_pupil import detect
from simeye.hardware.validation import appearance
from simeye.hardware.validation.pose import MIN_PUPILS, MOVED, TURNED, fit_poses, trusted
from simeye.hardware.validation.replica import Replica, thinned, typical_person
from simeye.mounts import mount_of
from simeye.sources.recording import Recording

FRAMES, LAG_ROWS, MAX_SESSIONS, REFERENCE_WEARERS = 720, 3000, 48, 16
SIDE_PX, MIN_SIDE_FOR_PUPILS_PX = 128, 40
MIN_GAZE_SPREAD_DEG = 5.0
OFF_MM, OFF_DEG, LAG_S = 1.1, 2.8, 0.03  # past these, a camera is at fault
_FLIPPED = {
    "horizontal": "flipped left to right",
    "vertical": "flipped top to bottom",
    "both": "flipped both ways (upside down)",
}


@dataclass(frozen=True)
class Fault:
    kind: str  # moved, turned, swapped, flipped, blurred, dark, saturated or lag
    camera: str
    message: str


@dataclass(frozen=True)
class CameraCheck:
    """None stands for what this capture cannot show."""

    name: str
    intended_mm: Vector
    brightness: float
    saturated_share: float
    likeness: float | None = None  # to the simulated views, from -1 to 1
    edge_width_px: float | None = None
    lag_ms: float | None = None  # behind the labels
    pupil_found_share: float | None = None
    fitted_mm: Vector | None = None
    moved_mm: float | None = None
    turned_deg: float | None = None


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    cameras: tuple[CameraCheck, ...]
    faults: tuple[Fault, ...]
    slippage_mm: Vector | None  # the standard deviation between sessions
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Pairs:
    """A few moments through one camera, real and simulated at the intended pose."""

    name: str
    real: Array
    simulated: Array


def diagnose(
    recording: Recording, layout: Layout, replica: Replica
) -> tuple[Diagnosis, list[Pairs]]:
    """On one person's frames, at the capture's own resolution up to SIDE_PX."""
    close = _at_full_resolution(recording, layout)
    everything = recording.dataset(close)
    person = typical_person(everything.select(everything.usable))
    sessions = groups_of(person.session)[:MAX_SESSIONS]
    sample = thinned(person.select(np.sort(np.concatenate(sessions))), FRAMES).loaded()
    sample = sample.select(sample.usable)
    cameras = list(assemble(close).cameras)
    real = [sample.images[camera.name].read(np.arange(len(sample))) for camera in cameras]
    simulator = replace(replica.simulator, wearers=REFERENCE_WEARERS, renderer="raytrace")

    def simulated(frames: Dataset, design: Layout) -> list[Array]:
        """Per camera, (wearer, frame, height, width)."""
        data = Replica.of(frames, design, simulator).dataset(design)
        rows = np.arange(len(data))
        return [
            np.array(np.split(data.images[c.name].read(rows), simulator.wearers)) for c in cameras
        ]

    shown = sample.spread_out()
    stills = simulated(sample.select(shown), close)
    pairs = [
        Pairs(c.name, frames[shown], still[0])
        for c, frames, still in zip(cameras, real, stills, strict=True)
    ]
    found = _Findings(cameras)
    for index, (frames, still) in enumerate(zip(real, stills, strict=True)):
        found.check_picture(index, frames, still)
    if min(min(camera.intrinsics.size_px) for camera in cameras) >= 4:
        few = thinned(sample, 90)
        coarse = simulated(few, layout.with_cameras(resolution_px=appearance.SIGNATURE_SIDE_PX))
        references = [
            np.array([appearance.signature(frames, few.labels) for frames in wearers])
            for wearers in coarse
        ]
        real = found.untangle(
            real, [appearance.signature(frames, sample.labels) for frames in real], references
        )
    lagging = found.check_lags(person)
    targets = Replica.of(sample, close, simulator).simulator.wearing(0, mount_of(close))[0]
    slippage = found.check_poses(real, targets.target_mm, targets.session, lagging)
    return Diagnosis(
        str(person.subject[0]),
        tuple(found.checks),
        tuple(found.faults),
        slippage,
        tuple(found.notes),
    ), pairs


def _at_full_resolution(recording: Recording, layout: Layout) -> Layout:
    sizes = recording.sizes_in_view(layout)
    shrunk = [
        np.multiply(size, min(SIDE_PX / max(size), 1)).round().astype(int).tolist()
        for size in sizes
    ]
    cameras = [
        camera.changed(resolution_px=size)
        for camera, size in zip(layout.cameras, shrunk, strict=True)
    ]
    return layout.changed(cameras=tuple(cameras))


class _Findings:
    def __init__(self, cameras: list[PlacedCamera]) -> None:
        self.cameras = cameras
        self.checks: list[CameraCheck] = []
        self.faults: list[Fault] = []
        self.notes: list[str] = []
        self._streams = list(range(len(cameras)))

    def _fault(self, index: int, kind: str, message: str) -> None:
        name = self.cameras[index].name
        self.faults.append(Fault(kind, name, f"camera '{name}' {message}"))

    def _record(self, index: int, **values: Any) -> None:
        self.checks[index] = replace(self.checks[index], **values)

    def check_picture(self, index: int, frames: Array, simulated: Array) -> None:
        camera = self.cameras[index]
        level, clipped = appearance.brightness(frames), appearance.saturated_share(frames)
        self.checks.append(CameraCheck(camera.name, _vector(camera.position_mm), level, clipped))
        if camera.sensor.kind == "photodiode":
            return
        expected = min(appearance.brightness(wearer) for wearer in simulated)
        is_dark = level < min(0.4 * expected, 0.15)
        if is_dark:
            self._fault(
                index,
                "dark",
                f"is dark: its pictures span {level:.1%} of the range, against at least "
                f"{expected:.0%} simulated. Check its light",
            )
        if clipped > 0.12 + max(appearance.saturated_share(wearer) for wearer in simulated):
            self._fault(
                index,
                "saturated",
                f"is saturated in {clipped:.0%} of its pixels. Shorten the exposure",
            )
        if min(frames.shape[1:]) >= MIN_SIDE_FOR_PUPILS_PX and not is_dark:
            width = appearance.edge_width_px(frames[:: max(len(frames) // 20, 1)])
            expected = max(appearance.edge_width_px(wearer) for wearer in simulated)
            self._record(index, edge_width_px=width)
            if width > 1.4 * expected + 0.3:
                self._fault(
                    index,
                    "blurred",
                    f"is blurred: edges are {width:.1f} px wide, against at most {expected:.1f} "
                    "simulated. Check its focus and clean it",
                )

    def untangle(
        self, real: list[Array], signatures: list[Array], references: list[Array]
    ) -> list[Array]:
        """Each intended camera's frames, with any swap and flip undone."""
        matches = appearance.match_views(signatures, references)
        self._streams = [match.stream for match in matches]
        for index, match in enumerate(matches):
            self._record(index, likeness=match.likeness)
            if match.stream != index:
                self._fault(
                    match.stream,
                    "swapped",
                    f"is swapped: it shows the view meant for '{self.cameras[index].name}'",
                )
            if match.flip != "none":
                self._fault(match.stream, "flipped", f"is {_FLIPPED[match.flip]}")
        return [np.flip(real[match.stream], appearance.FLIPS[match.flip]) for match in matches]

    def check_lags(self, person: Dataset) -> list[bool]:
        """Against the labels, and so against each other. Returns which views are out of step."""
        run = person.select(np.arange(min(len(person), LAG_ROWS)))
        step_s = (
            float(np.median(np.diff(run.time_s)))
            if run.time_s is not None and len(run) > 1
            else 0.0
        )
        step_s = step_s if step_s > 0 else 1 / self.cameras[0].fps
        reach = min(round(appearance.LAG_RANGE_S / step_s), appearance.LAG_FRAMES, len(run) // 8)
        if len(run) < 100 or reach < 1:
            self.notes.append("there are too few frames to measure lag")
            return [False] * len(self.cameras)
        lags = []
        for index, camera in enumerate(self.cameras):
            images = Reduced(run.images[camera.name], (appearance.SIGNATURE_SIDE_PX,) * 2)
            frames = np.nan_to_num(images.read(np.arange(len(run))))
            lags.append(appearance.lag_frames(frames, run.labels, reach) * step_s)
            self._record(index, lag_ms=1000 * lags[-1])
        # Eyes reach a target late, so a lag that all cameras share says nothing about any of them.
        reference = min(lags, key=abs)
        late = [abs(lag - reference) >= max(LAG_S, 0.99 * step_s) for lag in lags]
        for index in np.flatnonzero(late).tolist():
            apart = 1000 * (lags[index] - reference)
            self._fault(
                index,
                "lag",
                f"{'lags' if apart > 0 else 'leads'} the others by {abs(apart):.0f} ms",
            )
        if reference:
            self.notes.append(f"the pictures are {1000 * reference:.0f} ms behind the labels")
        return [late[stream] for stream in self._streams]

    def check_poses(
        self, real: list[Array], targets_mm: Array, sessions: Array, skipped: list[bool]
    ) -> Vector | None:
        if geometry.yaw_pitch(targets_mm).std(axis=0).min() < MIN_GAZE_SPREAD_DEG:
            self.notes.append("no pose was fitted: that needs gaze over about 20 degrees each way")
            return None
        blurred = {fault.camera for fault in self.faults if fault.kind == "blurred"}
        skipped = [
            late or self.cameras[stream].name in blurred
            for late, stream in zip(skipped, self._streams, strict=True)
        ]
        pupils = np.full((len(targets_mm), len(real), 2), np.nan)
        for index, frames in enumerate(real):
            if min(frames.shape[1:]) >= MIN_SIDE_FOR_PUPILS_PX and not skipped[index]:
                found = [detect(np.ascontiguousarray(frame)) for frame in frames]
                pupils[:, index] = trusted(self.cameras[index], targets_mm, found)
                self._record(
                    index, pupil_found_share=float(np.isfinite(pupils[:, index, 0]).mean())
                )
        usable = np.flatnonzero(np.isfinite(pupils[..., 0]).sum(axis=0) >= MIN_PUPILS).tolist()
        for index in sorted(set(range(len(real))) - set(usable)):
            self.notes.append(
                f"the pose of '{self.cameras[index].name}' was not fitted: it needs "
                f"{MIN_PUPILS} clear, timely pupils at {MIN_SIDE_FOR_PUPILS_PX} pixels a side or more"
            )
        if not usable:
            return None
        fit = fit_poses(
            [self.cameras[index] for index in usable], targets_mm, sessions, pupils[:, usable]
        )
        for index, offset in zip(usable, fit.offsets, strict=True):
            self._judge_pose(
                index,
                offset,
                [self.cameras[i].side for i in usable].count(self.cameras[index].side),
            )
        for side, shift in fit.eyes_mm.items():
            self.notes.append(
                "the {} eye fits ({:+.1f}, {:+.1f}, {:+.1f}) mm from the nominal one; a shift "
                "of all its cameras together would look the same".format(
                    "left" if side > 0 else "right", *shift
                )
            )
        return _vector(fit.sessions_mm.std(axis=0, ddof=1)) if len(fit.sessions_mm) > 1 else None

    def _judge_pose(self, index: int, offset: Array, on_this_eye: int) -> None:
        moved, turned = (float(np.linalg.norm(offset[part])) for part in (MOVED, TURNED))
        fitted = _vector(self.cameras[index].position_mm + offset[MOVED])
        self._record(index, fitted_mm=fitted, moved_mm=moved, turned_deg=turned)
        doubt = ", or the other camera on that eye is off the opposite way" * (on_this_eye == 2)
        if moved > OFF_MM:
            self._fault(
                index,
                "moved",
                "is {:.1f} mm from its intended position, by ({:+.1f}, {:+.1f}, {:+.1f})".format(
                    moved, *offset[MOVED]
                )
                + doubt,
            )
        if turned > OFF_DEG:
            self._fault(index, "turned", f"is turned {turned:.1f} degrees from its intended aim")


def _vector(values: Array) -> Vector:
    return tuple(np.round(values, 2).tolist())
