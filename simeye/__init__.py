"""simeye: simulate, search and check camera layouts for eye trackers.

Each name below loads its libraries on first use, so importing simeye is instant.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "evaluate": "api.evaluate",
    "inspect": "api.inspect",
    "new": "api.new",
    "render_dataset": "api.render",
    "run": "api.run",
    "draw": "api.draw",
    "stress": "api.stress",
    "compare": "api.compare",
    "export": "api.export",
    "serve_dashboard": "api.dashboard",
    "validate": "api.validate",
    "rank": "api.validate",
    "characterize": "api.characterize",
    "record": "api.record",
    "train": "api.train",
    "Model": "hardware.model",
    "predict": "api.predict",
    "read_summary": "results.folder",
    "open_dataset": "sources.recording",
    "TorchDataset": "dataset.torch_view",
    "Camera": "design.layout",
    "Layout": "design.layout",
    "Light": "design.layout",
    "Conditions": "design.conditions",
    "Population": "design.population",
    "Frame": "design.frame",
    "Sensor": "design.sensor",
    "Study": "design.study",
    "InputError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'simeye' has no attribute '{name}'")
    return getattr(import_module(f"simeye.{_HOMES[name]}"), name)
