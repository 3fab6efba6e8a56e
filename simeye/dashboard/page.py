"""Pages that need no server and no network."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2
import plotly.graph_objects as go
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from simeye.arrays import Array
from simeye.dashboard import pictures, style
from simeye.package import SHIPPED

TILE_PX = 128


def render_page(
    template: str, plots: Mapping[str, go.Figure], warnings: Sequence[str], **values: Any
) -> str:
    """Each figure is drawn into the element whose id is its key, under the warnings."""
    loader = jinja2.FileSystemLoader(SHIPPED / "dashboards")
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    figures = {name: plot.to_plotly_json() for name, plot in plots.items()}
    return templates.get_template(template).render(
        plots=to_json_plotly({"figures": figures, "config": style.CONFIG}),
        plotly=get_plotlyjs() if plots else "",
        warnings=warnings,
        **values,
    )


def inline_strip(frames: Array, kind: str = "jpeg") -> str:
    """Eight-bit frames side by side, as the address of an image."""
    content = pictures.encoded(pictures.strip(frames, TILE_PX), f".{kind}")
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
