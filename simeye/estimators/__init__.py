"""Gaze estimators. Each loads its library on first use."""

from importlib import import_module

from simeye.dataset.dataset import Dataset, Shows
from simeye.design.estimators import is_for_screens
from simeye.estimators.base import Estimator
from simeye.estimators.own import OwnEstimator

_CLASSES = {
    "auto": ("auto", "Auto"),
    "network": ("auto", "SizedNetwork"),
    "blend": ("blend", "Blend"),
    "convolutional": ("convolutional", "Convolutional"),
    "invisibleeye": ("networks", "InvisibleEye"),
    "kernel-ridge": ("kernel_ridge", "KernelRidge"),
    "knn": ("neighbours", "Neighbours"),
    "pupil": ("pupil_polynomial", "PupilPolynomial"),
    "pupil-7": ("pupil_polynomial", "SeventhOrder"),
}
MIN_FRONT_PX = 320
SCREENING = "kernel-ridge"


def resolved(name: str, data: Dataset) -> str:
    """For a front camera, `auto` means `screen`."""
    if name != "auto" or data.shows == Shows.NEAR_EYE:
        return name
    if data.shows == Shows.EYE_CROPS:
        return "screen"
    if all(max(images.size_px) < MIN_FRONT_PX for images in data.images.values()):
        return name
    is_front = import_module("simeye.estimators.tablet.front").is_front_camera(data)
    return "screen" if is_front else name


def estimator_class(name: str) -> type[Estimator]:
    if isinstance(name, OwnEstimator):
        return name.kind
    if is_for_screens(name):
        return import_module("simeye.estimators.tablet.variants").variant(name)
    module, attribute = _CLASSES[name]
    return getattr(import_module(f"simeye.estimators.{module}"), attribute)
