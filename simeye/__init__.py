"""simeye: simulate, search and check camera layouts for eye trackers.

Each name below loads its libraries on first use, so importing simeye is instant.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the one list of public names: type checkers read it, and so does `_homes`
    from simeye.api.characterize import characterize as characterize
    from simeye.api.compare import compare as compare
    from simeye.api.dashboard import serve_dashboard as serve_dashboard
    from simeye.api.draw import draw as draw
    from simeye.api.evaluate import evaluate as evaluate
    from simeye.api.export import export as export
    from simeye.api.inspect import inspect as inspect
    from simeye.api.new import new as new
    from simeye.api.predict import predict as predict
    from simeye.api.record import record as record
    from simeye.api.render import render_dataset as render_dataset
    from simeye.api.run import run as run
    from simeye.api.stress import stress as stress
    from simeye.api.torch_dataset import TorchDataset as TorchDataset
    from simeye.api.train import train as train
    from simeye.api.validate import rank as rank
    from simeye.api.validate import validate as validate
    from simeye.design.conditions import Conditions as Conditions
    from simeye.design.conditions import Protocol as Protocol
    from simeye.design.frame import Frame as Frame
    from simeye.design.layout import Camera as Camera
    from simeye.design.layout import Layout as Layout
    from simeye.design.layout import Light as Light
    from simeye.design.population import Population as Population
    from simeye.design.sensor import Sensor as Sensor
    from simeye.design.study import Study as Study
    from simeye.errors import InputError as InputError
    from simeye.hardware.model import Model as Model
    from simeye.results.folder import read_summary as read_summary
    from simeye.sources.recording import open_dataset as open_dataset
else:
    from functools import cache
    from importlib import import_module

    @cache
    def _homes() -> dict[str, str]:
        import ast

        tree = ast.parse(__loader__.get_source(__name__))
        listed = next(node for node in tree.body if isinstance(node, ast.If)).body
        return {alias.name: line.module for line in listed for alias in line.names}

    def __dir__() -> list[str]:
        return list(_homes())

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return __dir__()
        if name not in _homes():
            raise AttributeError(f"module 'simeye' has no attribute '{name}'")
        return getattr(import_module(_homes()[name]), name)
