"""Folders written by UnityEyes and UnityEyes 2.

UnityEyes draws a left eye in a left-handed frame whose x points to the nose, so its x is the
negative of simeye's. What it calls the head pose is the camera's rotation about a fixed head.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import SIMULATED, Dataset, Shows
from simeye.dataset.images import Batch, Images
from simeye.design import geometry
from simeye.errors import InputError
from simeye.sources.media import read_image

LANDMARKS = "landmarks"  # (n, camera, 55, 2) as shares of the crop: margin, caruncle, limbus
STOCK_CAMERA = "eye"
CROP_MM = 40.0  # the side of the square that is kept, around the eyeball's centre
MAX_CROP_PX = 120
DECODING_THREADS = min(os.cpu_count() or 1, 8)
SAME_SHAPE = 0.02  # of width over height, for the rounding of a resized picture and of landmarks
CHECKED_PICTURES = 3
MAX_JSON_BYTES = 2_000_000
_LANDMARK_KEYS = ("interior_margin_2d", "caruncle_2d", "iris_2d")
_LANDMARK_COUNT, _LIMBUS = 55, slice(23, 55)
_LIMBUS_DEPTH_CM, _LIMBUS_RADIUS_CM, _VIEW_HEIGHT_CM = 1.0752, 0.587, 8.0
_FILE = re.compile(r"(\d+)(?:_(.+))?\.(json|jpe?g|png)", re.IGNORECASE)
_BRACKETS = str.maketrans("()[];", "     ")


class _Sample(NamedTuple):
    """One JSON file. The arrays have a row per camera."""

    face: str
    cameras: tuple[str, ...]
    rotation_deg: list[Array]
    look: list[Array]  # in Unity's camera frame: y up
    points: list[Array]
    iris_size: float


def image_folder(path: Path) -> Path | None:
    for folder in (path / "imgs", path):
        if folder.is_dir() and any(
            _FILE.fullmatch(file.name) for file in folder.glob("*.[jJ][sS]*")
        ):
            return folder
    return None


def read_unityeyes(folder: Path) -> Dataset:
    documents, pictures = {}, {}
    for file in folder.iterdir():
        if named := _FILE.fullmatch(file.name):
            if named[3].lower() == "json":
                documents[int(named[1])] = file
            else:
                pictures[int(named[1]), named[2] or STOCK_CAMERA] = file.name

    samples: list[_Sample] = []
    files, damaged, alone = [], [], 0
    for number, file in sorted(documents.items()):
        try:
            sample = _parse(file)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            damaged.append(f"{file.name} ({'no ' if isinstance(error, KeyError) else ''}{error})")
            continue
        if samples and sample.cameras != samples[0].cameras:
            raise InputError(
                f"{file}: its cameras differ from earlier files'. Keep each run in its own folder."
            )
        if all((number, camera) in pictures for camera in sample.cameras):
            samples.append(sample)
            files.append([pictures.pop((number, camera)) for camera in sample.cameras])
        else:
            alone += 1
    counts = {
        "JSON files without their images": alone,
        "images without a usable JSON file": len(pictures),
    }
    problems = [f"skipped {count} {what}" for what, count in counts.items() if count]
    problems += [
        f"skipped {len(damaged)} damaged JSON files, such as {first}" for first in damaged[:1]
    ]
    if not samples:
        raise InputError(f"{folder}: no image has a usable JSON file: {'; '.join(problems)}.")
    return _assemble(folder, samples, np.array(files), problems)


def _assemble(folder: Path, samples: list[_Sample], files: Array, problems: list[str]) -> Dataset:
    rotation, look, points = (
        np.array([getattr(s, key) for s in samples]) for key in _Sample._fields[2:5]
    )
    head_from_camera = _unity_rotation(rotation)
    gaze = (head_from_camera @ look[..., None])[..., 0] * geometry.MIRROR
    viewpoint = geometry.yaw_pitch(-head_from_camera[..., 2] * geometry.MIRROR)

    # The limbus is a circle of known size and depth, which gives the scale and the eyeball's centre.
    limbus = points[:, :, _LIMBUS]
    middle = limbus.mean(axis=2)
    radius_px = np.linalg.norm(limbus - middle[:, :, None], axis=-1).max(axis=-1)
    px_per_cm = radius_px / (_LIMBUS_RADIUS_CM * np.array([s.iris_size for s in samples])[:, None])
    centre = middle - _LIMBUS_DEPTH_CM * px_per_cm[..., None] * look[..., :2]
    stock = samples[0].cameras == (STOCK_CAMERA,)
    if not stock:  # a fixed camera has a fixed crop, and must not follow the eye
        centre[:], px_per_cm[:] = np.median(centre, axis=0), np.median(px_per_cm, axis=0)
    side = px_per_cm * CROP_MM / 10
    corner = centre + side[..., None] * [-0.5, 0.5]  # top left, with y still up

    faces = np.array([sample.face for sample in samples])
    if len(np.unique(faces)) == len(faces) > 1:
        problems.append("every frame shows a new face, so scores are person-independent")
    images = {
        name: _Crops(folder, files[:, k], corner[:, k], side[:, k], stock)
        for k, name in enumerate(samples[0].cameras)
    }
    for crops in images.values():
        crops.require_rendered_shape()
    landmarks = (points - corner[:, :, None]) * [1, -1] / side[..., None, None]
    return Dataset(
        images=images,
        labels=geometry.yaw_pitch(geometry.unit(gaze).mean(axis=1)),
        unit="deg",
        subject=faces,
        session=np.full(len(faces), "1"),
        left_out=np.full(len(faces), ""),
        shows=Shows.NEAR_EYE,
        viewpoints_deg=viewpoint,
        label_source=SIMULATED,
        extras={LANDMARKS: landmarks.astype(np.float32)},
        format="unityeyes" if stock else "unityeyes2",
        problems=tuple(problems),
    )


def _parse(file: Path) -> _Sample:
    with file.open("rb", buffering=0) as stream:
        if os.fstat(stream.fileno()).st_size > MAX_JSON_BYTES:
            raise ValueError("too large")
        document = json.loads(stream.read())
    details = document["eye_details"]
    views = dict(sorted((document.get("cameras") or {STOCK_CAMERA: document}).items()))
    iris_size = _numbers(details["iris_size"], 1)[0]
    region = document["eye_region_details"]
    identity = (
        f"{region['pca_shape_coeffs']} {region['primary_skin_texture']} {details['iris_texture']}"
    )
    return _Sample(
        face=hashlib.sha256(identity.encode()).hexdigest()[:12],
        cameras=tuple(views),
        rotation_deg=[_numbers(view["head_pose"], 3) for view in views.values()],
        look=[_look(view, details) for view in views.values()],
        points=[
            _numbers([p for key in _LANDMARK_KEYS for p in view[key]], 3 * _LANDMARK_COUNT).reshape(
                -1, 3
            )[:, :2]
            for view in views.values()
        ],
        iris_size=iris_size,
    )


def _look(view: dict[str, Any], details: dict[str, Any]) -> Array:
    """UnityEyes 2's own gaze_vector is not a direction, and its look_vec is another camera's."""
    if "ground_truth" not in view:
        look = _numbers(details["look_vec"], 3, 4)[:3]
    else:
        truth = view["ground_truth"]
        look = (_numbers(truth["iris_center"], 3) - _numbers(truth["eye_center"], 3)) * [1, -1, 1]
    size = float(np.sqrt(look @ look))
    if not size:
        raise ValueError("the gaze has no direction")
    return look / size


def _numbers(value: Any, *counts: int) -> Array:
    """From numbers or from strings like "(1.5, 2.0)", where some locales write "(1,5, 2,0)"."""
    text = (", ".join(map(str, value)) if isinstance(value, list) else str(value)).translate(
        _BRACKETS
    )
    words = text.replace(", ", " ").replace(",", ".").split()
    if len(words) not in counts:
        words = text.replace(",", " ").split()
    numbers = np.array(words, dtype=float)
    if len(numbers) not in counts or not np.isfinite(numbers).all():
        raise ValueError(f"expected {counts[0]} numbers in {text[:40].strip()}")
    return numbers


def _unity_rotation(angles_deg: Array) -> Array:
    """Unity turns about z, then x, then y; the angles come as x, y, z."""
    x, y, z = np.moveaxis(geometry.rotations(np.radians(angles_deg)[..., None] * np.eye(3)), -3, 0)
    return y @ x @ z


@dataclass(frozen=True, eq=False)
class _Crops(Images):
    """A square around the eye. JPEGs are decoded at the smallest scale that still fills it."""

    folder: Path
    files: Array
    corner: Array  # (n, 2): its top left, in pixels from the picture's bottom left
    side: Array
    centred: bool  # stock pictures are, on the eyeball and at a known scale, even once resized

    @property
    def size_px(self) -> tuple[int, int]:
        side = int(np.clip(np.median(self.side), 1, MAX_CROP_PX))
        return side, side

    def require_rendered_shape(self) -> None:
        """Refuse a set whose first pictures are all misshapen. A stray one is unreadable instead."""
        pictures = (read_image(self.folder / name) for name in self.files[:CHECKED_PICTURES])
        shapes = {row: image.shape for row, image in enumerate(pictures) if image is not None}
        if shapes and not any(map(self._is_as_rendered, shapes, shapes.values())):
            row, (height, width) = next(iter(shapes.items()))
            raise InputError(
                f"{self.folder / self.files[row]}: is {width}x{height}, but its JSON file describes "
                "a picture of about {:.0f}x{:.0f}. It has been cut or stretched, so the eye's place "
                "and scale are lost. Use the original pictures, or ones resized in "
                "proportion.".format(*self._rendered_px(row))
            )

    def _rendered_px(self, row: int) -> Array:
        """Of a stock picture, whose middle is the eyeball's centre."""
        return 2 * self.corner[row] + self.side[row] * np.array([1, -1])

    def _is_as_rendered(self, row: int, shape: tuple[int, ...]) -> bool:
        width, height = self._rendered_px(row)
        allowed_px = 1 + SAME_SHAPE * shape[1]
        return not self.centred or abs(shape[0] * width / height - shape[1]) <= allowed_px

    def batches(self, rows: Array) -> Iterator[Batch]:
        size = self.size_px[0]
        with ThreadPoolExecutor(DECODING_THREADS) as pool:
            for start in range(0, len(rows), self.batch_size):
                shares = np.array_split(rows[start : start + self.batch_size], DECODING_THREADS)
                crops = pool.map(lambda share: [self._crop(row, size) for row in share], shares)
                read = {i: c for i, c in enumerate(chain(*crops), start) if c is not None}
                if read:
                    yield np.array(list(read)), np.stack(list(read.values()))

    def _crop(self, row: int, size: int) -> Array | None:
        shrink = max(
            factor for factor in (1, 2, 4, 8) if factor == 1 or self.side[row] / factor > size - 1
        )
        flags = getattr(cv2, f"IMREAD_REDUCED_GRAYSCALE_{shrink}", cv2.IMREAD_GRAYSCALE)
        image = read_image(self.folder / self.files[row], flags)
        if image is None or not self._is_as_rendered(row, image.shape):
            return None
        scale, (left, top), side = 1 / shrink, self.corner[row], self.side[row]
        if self.centred:
            side = image.shape[0] * CROP_MM / 10 / _VIEW_HEIGHT_CM
            scale, left, top = 1, (image.shape[1] - side) / 2, (image.shape[0] + side) / 2
        step = side * scale / size
        if self.centred and step == 1 and left % 1 == top % 1 == 0:
            return image[int(top) - size : int(top), int(left) : int(left) + size]
        origin = np.array([left * scale, image.shape[0] - top * scale]) + step / 2 - 0.5
        matrix = np.array([[step, 0, origin[0]], [0, step, origin[1]]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            image, matrix, (size, size), flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
