"""From an Optuna trial's suggestions to a choice of a recording's cameras and crops."""

from optuna import Trial

from simeye.design.layout import Camera, Layout
from simeye.design.study import Study
from simeye.design.suggest import real, whole
from simeye.errors import InputError
from simeye.sources.recording import Recording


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
        count = whole(trial, "cameras", space.cameras[0], min(space.cameras[1], len(sizes)))
        names = list(sizes)
        if space.cameras[0] < len(sizes):
            ranked = sorted(names, key=lambda name: -real(trial, f"{name}.preference", 0, 1))
            names = [name for name in names if name in ranked[:count]]
        side = whole(trial, "resolution_px", *space.resolution_px, log=True)
        viewpoint = None
        if self.recording.has_viewpoints:
            assert self.recording.data.viewpoints_deg is not None
            views = self.recording.data.viewpoints_deg[:, 0]
            azimuth, elevation = (
                round(real(trial, name, float(angles.min()), float(angles.max())), 1)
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
        size = real(trial, f"{name}.crop", *self.study.space.crop)
        left, top = (real(trial, f"{name}.crop_{axis}", 0, 1) * (1 - size) for axis in "xy")
        crop = tuple(round(edge, 3) for edge in (left, top, left + size, top + size))
        most = max(int(min(native) * (size - 0.001)), 1)
        return Camera(
            name=name, crop=crop, resolution_px=(min(side, most),) * 2, viewpoint_deg=viewpoint
        )
