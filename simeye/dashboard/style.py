"""One look for every figure."""

import html
from collections.abc import Sequence
from typing import Any

from simeye.evaluation.intervals import Error

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "star", "x")
INK, GRID, FRAME = "#1d2433", "#e6e9ef", "#2b2f38"
LAYOUT: dict[str, Any] = {
    "template": "none",
    "font": {"family": "system-ui, sans-serif", "size": 13, "color": INK},
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
}
# plotly.js would otherwise offer to upload the figure, and designs are confidential.
CONFIG = {"showSendToCloud": False, "displaylogo": False, "responsive": True}
COST_TITLES = {
    "pixels": "Pixels, all cameras together",
    "cameras": "Cameras",
    "power_mw": "Power of sensors and lights (mW)",
    "data_rate_kbit_s": "Data rate (kbit/s)",
}


def bars(errors: Sequence[Error]) -> dict[str, Any]:
    """Plotly's error bars for the intervals."""
    spans = [(error.mean, *(error.ci95 or (error.mean, error.mean))) for error in errors]
    return {
        "array": [high - mean for mean, _, high in spans],
        "arrayminus": [mean - low for mean, low, _ in spans],
        "thickness": 1.5,
    }


def text(value: str) -> str:
    """A user's words for a figure, where plotly.js would read tags."""
    return html.escape(value, quote=False)
