"""The InvisibleEye data set (Tonsen, Steil, Sugano and Bulling, 2017), as downloaded."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from simeye.dataset.dataset import TARGETS, UNREADABLE, Dataset, Shows
from simeye.errors import InputError
from simeye.sources.naneye import developed
from simeye.sources.settings import Screen, Settings
from simeye.sources.side_files import optional, read_numbers
from simeye.sources.streams import sentences, with_labels

FORMAT = "invisibleeye"
SCREEN = Screen(size_mm=(641.3, 400.8), size_px=(2560, 1600), distance_mm=510)
_LABELS, _HALVES = "Y.npy", ("train", "test")


def _halves(root: Path) -> list[Path]:
    """Each subject's training and test folders. The root may itself be one subject."""
    subjects = sorted(filter(Path.is_dir, root.iterdir()), key=lambda p: (len(p.name), p.name))
    folders = (subject / half for subject in (root, *subjects) for half in _HALVES)
    return [folder for folder in folders if (folder / _LABELS).is_file()]


def subject_root(path: Path) -> Path | None:
    """Also looks inside the one folder that unpacking an archive leaves."""
    inner = list(filter(Path.is_dir, path.iterdir()))
    return next((root for root in (path, *inner[: len(inner) == 1]) if _halves(root)), None)


def read_invisibleeye(root: Path) -> Dataset:
    settings, problems = Settings.of(root), list[str]()
    screen = settings.screen or SCREEN
    halves, places = [], []
    for half in _halves(root):
        faults: list[str] = []
        if (read := optional(half / _LABELS, read_numbers, faults)) is not None:
            halves.append(half)
            places.append(read)
        problems += [f"{half}/{fault}" for fault in faults]
    if not halves:
        raise InputError(f"{root}: has no labels. {sentences(problems)}")
    for half, values in zip(halves, places, strict=True):
        if values.ndim != 2 or values.shape[1] != 2:
            raise InputError(f"{half / _LABELS}: has shape {values.shape}, not (frames, 2).")
    counts = list(map(len, places))
    names = sorted({p.name for half in halves for p in half.glob("[!._]*") if p.is_dir()})
    if not names:
        raise InputError(f"{halves[0]}: has no folders of pictures, such as 0, 1, 2 and 3.")

    problems += [
        f"{half.parent / other} has no usable {_LABELS}, so that subject has only {half.name} frames"
        for half in halves
        for other in _HALVES
        if half.parent / other not in halves
    ]
    images, absent = {}, np.zeros(sum(counts), bool)
    for name, own in settings.for_cameras(names, root).items():
        files = np.array(
            [
                f
                for half, n in zip(halves, counts, strict=True)
                for f in _files(root, half / name, n)
            ],
            object,
        )
        if missing := np.count_nonzero(files == ""):
            problems.append(f"{missing:,} pictures of camera '{name}' are missing")
        absent |= files == ""
        stored = own.images(root, files, np.zeros(len(files), int))
        images[own.name or name] = developed(stored, own.bayer)
    labels, unit = screen.labels(np.concatenate(places) * screen.mm_per_px(root))
    data = Dataset(
        images=images,
        labels=labels,
        unit=unit,
        subject=np.repeat([half.resolve().parent.name for half in halves], counts),
        session=np.full(len(labels), "1"),
        left_out=np.full(len(labels), ""),
        held_out=np.repeat([half.name == "test" for half in halves], counts),
        shows=Shows.NEAR_EYE,
        format=FORMAT,
    )
    data = with_labels(data, labels, TARGETS).leaving_out(absent, UNREADABLE)
    return replace(data, problems=tuple(problems))


def _files(root: Path, camera: Path, count: int) -> list[str]:
    present = {file.name for file in camera.glob("*.png")}
    prefix = camera.relative_to(root).as_posix()
    return [f"{prefix}/{i}.png" if f"{i}.png" in present else "" for i in range(count)]
