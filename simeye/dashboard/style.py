"""One look for every figure."""

import html
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from simeye.evaluation.intervals import Error

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "star", "x")
INK, GRID, FRAME = "#1d2433", "#e6e9ef", "#2b2f38"
FAINT, FAULT = "#aab1be", "#D55E00"
LAYOUT: dict[str, Any] = {
    "template": "none",
    "font": {"family": "system-ui, sans-serif", "size": 13, "color": INK},
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
}
# plotly.js would otherwise offer to upload the figure, and designs are confidential.
CONFIG = {"showSendToCloud": False, "displaylogo": False, "responsive": True}
COST_TITLES = {
    "own": "Your own cost",
    "pixels": "Pixels, all cameras together",
    "cameras": "Cameras",
    "power_mw": "Power of sensors and lights (mW)",
    "data_rate_kbit_s": "Data rate (kbit/s)",
    "price": "Price of sensors and lights",
}


def axes(x_title: str, y_title: str) -> go.Figure:
    """An empty figure in this look."""
    axis = {"gridcolor": GRID, "zeroline": False, "automargin": True, "ticklabelstandoff": 4}
    titles = [{"text": text, "font": {"size": 13}, "standoff": 8} for text in (x_title, y_title)]
    return go.Figure(
        layout=LAYOUT
        | {
            "xaxis": axis | {"title": titles[0]},
            "yaxis": axis | {"title": titles[1]},
            "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom", "font": {"size": 12}},
            "margin": {"l": 56, "r": 16, "t": 30, "b": 48},
        }
    )


def log_axis(values: Sequence[float]) -> dict[str, Any]:
    """With plain numbers for ticks, as many as suit the span. A narrow span is left linear."""
    span = max(values, default=1) / max(min(values, default=1), 1e-9)
    if span < 2.5:
        return {"type": "linear", "tickformat": ",~r"}
    steps = (1,) if span > 5000 else (1, 2, 5) if span > 30 else (1, 1.5, 2, 3, 4, 6, 8)
    ticks = [step * 10.0**power for power in range(-3, 8) for step in steps]
    return {"type": "log", "tickformat": ",~r", "tickvals": ticks}


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int, size: int) -> dict[str, Any]:
    """Series differ in shape as well as in colour."""
    return {"color": colour(index), "symbol": SYMBOLS[index % len(SYMBOLS)], "size": size}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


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
