"""`simeye inspect`."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from simeye.arrays import Array
from simeye.dataset import splits
from simeye.printable import Printable
from simeye.sources.recording import open_dataset

Span = tuple[float, float]


@dataclass(frozen=True)
class Inspection(Printable):
    """Spans are (min, max), with angles in simeye's frame; None where they do not apply."""

    format: str
    cameras: list[str]
    resolution_px: dict[str, tuple[int, int]]
    frames: int
    labelled_frames: int
    usable_frames: int
    left_out: dict[str, int]
    subjects: int
    sessions: int
    targets: int | None
    unit: str
    label_source: str
    default_split: str | None
    problems: list[str] = field(default_factory=list)
    gaze_yaw_deg: Span | None = None
    gaze_pitch_deg: Span | None = None
    camera_azimuth_deg: Span | None = None
    camera_elevation_deg: Span | None = None


def inspect(path: str | Path) -> Inspection:
    """What a capture or an import holds, from its labels and each camera's first picture."""
    data = open_dataset(path)
    usable, labelled = data.select(data.usable), data.labelled
    # A recording that has lost its pictures is still described, by its labels.
    described = usable if len(usable) else data.select(labelled)
    targets = splits.target_groups(described) if len(described) else None
    people = described if len(described) else data
    gaze = _spans(data.labels[labelled] if data.unit == "deg" else np.empty((0, 2)))
    views = data.viewpoints_deg
    viewpoint = _spans(np.empty((0, 2)) if views is None else views.reshape(-1, 2))
    return Inspection(
        format=data.format,
        cameras=list(data.images),
        resolution_px={name: images.size_px for name, images in data.images.items()},
        frames=len(data),
        labelled_frames=int(labelled.sum()),
        usable_frames=len(usable),
        left_out=data.left_out_counts(),
        subjects=len(np.unique(people.subject)),
        sessions=len(set(zip(people.subject.tolist(), people.session.tolist(), strict=True))),
        targets=None if targets is None else len(np.unique(targets)),
        unit=data.unit,
        label_source=data.label_source,
        default_split=splits.default_split(data) if len(usable) else None,
        problems=list(data.problems),
        gaze_yaw_deg=gaze[0],
        gaze_pitch_deg=gaze[1],
        camera_azimuth_deg=viewpoint[0],
        camera_elevation_deg=viewpoint[1],
    )


def _spans(angles: Array) -> list[Span | None]:
    return [(float(a.min()), float(a.max())) if len(a) else None for a in np.round(angles, 4).T]
