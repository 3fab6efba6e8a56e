"""simeye: simulate, search and check camera layouts for eye trackers.

Each name below loads its libraries on first use, so importing simeye is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simeye.api.evaluate import evaluate as evaluate
    from simeye.api.inspect import inspect as inspect
    from simeye.api.new import new as new
    from simeye.api.render import render_dataset as render_dataset
    from simeye.api.run import run as run

_HOMES = {
    "evaluate": "api.evaluate",
    "inspect": "api.inspect",
    "new": "api.new",
    "render_dataset": "api.render",
    "run": "api.run",
    "draw": "api.draw",
    "read_summary": "results.folder",
    "open_dataset": "sources.recording",
    "TorchDataset": "dataset.torch_view",
    "Camera": "design.layout",
    "Layout": "design.layout",
    "Light": "design.layout",
    "Conditions": "design.conditions",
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
