"""From an Optuna trial's suggestions to a layout."""

import math
from collections.abc import Callable

import numpy as np
from optuna import Trial

from simeye.arrays import Array
from simeye.dataset.dataset import groups_of
from simeye.design import geometry, mount
from simeye.design.files import Vector
from simeye.design.layout import Camera, Layout
from simeye.design.rig import widest_fov_deg
from simeye.design.study import Study
from simeye.errors import InputError
from simeye.sources.recording import Recording
from simeye.sources.unityeyes import VIEWPOINT

SECTORS = 180
PROUD_MM = 0.4  # how far a camera's front stands out of the frame


def _whole(trial: Trial, name: str, low: int, high: int, *, log: bool = False) -> int:
    return low if low == high else trial.suggest_int(name, low, high, log=log)


def _real(trial: Trial, name: str, low: float, high: float) -> float:
    return low if low >= high else trial.suggest_float(name, low, high)


def _one_of(trial: Trial, name: str, options: list[str] | list[bool]) -> int:
    return 0 if len(options) == 1 else options.index(trial.suggest_categorical(name, options))  # type: ignore[arg-type]


def _rounded(point: Array) -> Vector:
    return tuple(np.round(point, 2).tolist())


class FrameSpace:
    """Cameras on the frame's surface, each placed by its angle around the eye and across the rim."""

    def __init__(self, study: Study) -> None:
        self.study = study
        sites = mount.sites(study.frame)
        points = sites.points_mm[np.isin(sites.zones, study.space.zones or study.frame.zones)]
        if not len(points):
            raise InputError(
                f"{study.name}: no part of the frame in those zones faces the wearer's left eye. "
                "Zones are searched on the left (+x) side, and mirrored from there."
            )
        sight = geometry.unit(points - geometry.nominal_pupil(1))
        # The scale starts and ends above the eye, where cameras are least use.
        around = np.arctan2(-sight[:, 0], sight[:, 1]) % (2 * np.pi)
        order = np.lexsort((-sight[:, 2], (around / (2 * np.pi) * SECTORS).astype(int)))
        sector = (around[order] / (2 * np.pi) * SECTORS).astype(int)
        self._sectors = [(points - PROUD_MM * sight)[order[rows]] for rows in groups_of(sector)]

    def __call__(self, trial: Trial) -> Layout:
        space = self.study.space
        low, high = space.cameras
        if False in space.mirror:
            count = _whole(trial, "cameras", low, high)
        else:
            count = 2 * _whole(trial, "pairs", math.ceil(low / 2), high // 2)
        mirror = list(dict.fromkeys(space.mirror))
        pairs = count // 2 if mirror[_one_of(trial, "mirror", mirror)] else 0
        sensor = space.sensors[_one_of(trial, "sensor", [sensor.name for sensor in space.sensors])]
        side = _whole(trial, "resolution_px", *space.resolution_px, log=True)
        cameras = []
        for slot in range(count - pairs):
            name = f"cam{slot + 1}"
            sector = _at(self._sectors, _real(trial, f"{name}.around", 0, 1))
            place = _at(sector, _real(trial, f"{name}.across", 0, 1))
            aim = [
                _real(trial, f"{name}.aim_{axis}_mm", -space.aim_mm, space.aim_mm) for axis in "xy"
            ]
            fov_deg = min(
                _real(trial, f"{name}.fov_deg", *space.fov_deg), widest_fov_deg(sensor) - 0.05
            )
            cameras.append(
                Camera(
                    name=name,
                    position_mm=_rounded(place),
                    look_at_mm=_rounded(geometry.nominal_pupil(1) + np.append(aim, 0)),
                    fov_deg=round(fov_deg, 1),
                    resolution_px=(1, 1) if sensor.kind == "photodiode" else (side, side),
                    sensor=sensor,
                    readout=space.readout,
                    band=space.band,
                    fps=space.fps,
                    mirror=slot < pairs,
                )
            )
        return Layout(name=f"trial-{trial.number}", frame=self.study.frame, cameras=tuple(cameras))


def _at(items: Array | list[Array], share: float) -> Array:
    return items[min(int(share * len(items)), len(items) - 1)]


class RecordingSpace:
    """Which of a recording's cameras to keep, with each one's crop, and from which viewpoint."""

    def __init__(self, study: Study, recording: Recording) -> None:
        self.study, self.recording = study, recording
        if study.space.cameras[0] > len(recording.native_px):
            raise InputError(
                f"{recording.path}: has {len(recording.native_px)} cameras, "
                "fewer than space.cameras asks for."
            )

    def __call__(self, trial: Trial) -> Layout:
        space, sizes = self.study.space, self.recording.native_px
        count = _whole(trial, "cameras", space.cameras[0], min(space.cameras[1], len(sizes)))
        names = list(sizes)
        if space.cameras[0] < len(sizes):
            ranked = sorted(names, key=lambda name: -_real(trial, f"{name}.preference", 0, 1))
            names = [name for name in names if name in ranked[:count]]
        side = _whole(trial, "resolution_px", *space.resolution_px, log=True)
        viewpoint = None
        if self.recording.has_viewpoints:
            views = self.recording.data.extras[VIEWPOINT][:, 0]
            azimuth, elevation = (
                round(_real(trial, name, float(angles.min()), float(angles.max())), 1)
                for name, angles in zip(("azimuth_deg", "elevation_deg"), views.T, strict=True)
            )
            viewpoint = (azimuth, elevation)
        cameras = tuple(self._camera(trial, name, side, viewpoint) for name in names)
        return Layout(name=f"trial-{trial.number}", cameras=cameras)

    def _camera(
        self, trial: Trial, name: str, side: int, viewpoint: tuple[float, float] | None
    ) -> Camera:
        native = self.recording.native_px[name]
        if native == (1, 1):
            return Camera(name=name, resolution_px=(1, 1))
        size = _real(trial, f"{name}.crop", *self.study.space.crop)
        left, top = (_real(trial, f"{name}.crop_{axis}", 0, 1) * (1 - size) for axis in "xy")
        crop = tuple(round(edge, 3) for edge in (left, top, left + size, top + size))
        most = max(int(min(native) * (size - 0.001)), 1)
        return Camera(
            name=name, crop=crop, resolution_px=(min(side, most),) * 2, viewpoint_deg=viewpoint
        )


def space_of(study: Study, recording: Recording | None) -> Callable[[Trial], Layout]:
    return FrameSpace(study) if recording is None else RecordingSpace(study, recording)
