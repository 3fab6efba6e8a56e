"""Gaze estimators. Each loads its library on first use."""

from importlib import import_module

from simeye.design.estimators import is_for_screens
from simeye.estimators.base import Estimator

_CLASSES = {
    "auto": ("auto", "Auto"),
    "network": ("networks", "FastNetwork"),
    "invisibleeye": ("networks", "InvisibleEye"),
    "kernel-ridge": ("kernel_ridge", "KernelRidge"),
    "knn": ("neighbours", "Neighbours"),
    "pupil": ("pupil_polynomial", "PupilPolynomial"),
    "pupil-7": ("pupil_polynomial", "SeventhOrder"),
}
SCREENING = "kernel-ridge"


def estimator_class(name: str) -> type[Estimator]:
    if is_for_screens(name):
        return import_module("simeye.estimators.tablet.variants").variant(name)
    module, attribute = _CLASSES[name]
    return getattr(import_module(f"simeye.estimators.{module}"), attribute)
