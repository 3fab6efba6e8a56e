"""Saved models: their file, their inputs and their ONNX form."""

from simeye.hardware.model.saved import Model

__all__ = ["Model"]
