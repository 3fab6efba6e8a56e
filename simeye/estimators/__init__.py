"""Gaze estimators. Each loads its library on first use."""

from importlib import import_module

from simeye.estimators.base import Estimator

_CLASSES = {
    "auto": ("auto", "Auto"),
    "network": ("networks", "FastNetwork"),
    "invisibleeye": ("networks", "InvisibleEye"),
    "kernel-ridge": ("kernel_ridge", "KernelRidge"),
    "knn": ("neighbours", "Neighbours"),
}
SCREENING = "kernel-ridge"


def estimator_class(name: str) -> type[Estimator]:
    module, attribute = _CLASSES[name]
    return getattr(import_module(f"simeye.estimators.{module}"), attribute)
