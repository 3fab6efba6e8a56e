"""The parts that pages are made of. Dash sets every string as text, never as markup."""

from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import urlencode

import plotly.graph_objects as go
from dash import Dash, Input, Output, dcc, html

from simeye.dashboard import style
from simeye.evaluation.intervals import Error
from simeye.results.reader import Snapshot

_CONFIG: Any = style.CONFIG | {"modeBarButtonsToRemove": ["select2d", "lasso2d"]}


def url(page: str, **query: object) -> str:
    return f"/{page}?{urlencode(query)}" if query else f"/{page}"


def graph(name: str, figure: go.Figure | None = None, height_px: int = 320) -> dcc.Graph:
    """Every figure goes through here, so none offers to upload itself."""
    return dcc.Graph(
        id=name, figure=figure or blank(), config=_CONFIG, style={"height": f"{height_px}px"}
    )


def hand_over(app: Dash, name: str, script: str) -> None:
    """Lets `show(data)`, in a module of dashboards/, fill the element that `scripted` makes."""
    app.clientside_callback(
        f'async (data) => {{ await (await import("/static/{script}")).show(data); return "shown"; }}',
        Output(name, "className"),
        Input(f"{name}-data", "data"),
    )


def scripted(name: str, data: object) -> list[Any]:
    return [dcc.Store(f"{name}-data", data=data), html.Div(id=name)]  # type: ignore[arg-type]


def blank(message: str = "") -> go.Figure:
    figure = style.axes("", "").update_layout(xaxis_visible=False, yaxis_visible=False)
    return figure.add_annotation(text=message, showarrow=False, font_color="#5b6475")


def heading(title: str, subtitle: str, **keys: Any) -> html.Div:
    return html.Div([html.H1(title), html.P(subtitle, **keys)], className="heading")


def card(title: str, *content: Any, hint: str = "", **keys: Any) -> html.Section:
    return html.Section([html.H2(title), *content, hint and note(hint)], **keys)


def note(text: Any, **keys: Any) -> html.P:
    return html.P(text, className="hint", **keys)


def empty(title: str, text: str, command: str = "") -> html.Section:
    return html.Section(
        [html.H2(title), html.P(text), command and html.Code(command)], className="empty"
    )


def field(label: str, control: Any) -> html.Div:
    return html.Div([html.Label(label, htmlFor=control.id), control], className="field")


def badge(text: str, kind: str) -> html.Span:
    return html.Span(text, className=f"badge {kind}")


def warnings(texts: Iterable[str]) -> html.Ul | None:
    items = [html.Li(sentences([text])) for text in texts]
    return html.Ul(items, className="faults", role="alert") if items else None


def table(header: Sequence[Any], rows: Iterable[Any], **keys: Any) -> html.Table:
    """A row is its cells, or a finished `html.Tr`."""
    body = [row if isinstance(row, html.Tr) else html.Tr(cells(row)) for row in rows]
    head = html.Thead(html.Tr([html.Th(title) for title in header]))
    return html.Table([head, html.Tbody(body)], **keys)


def cells(values: Iterable[Any]) -> list[html.Td]:
    return [html.Td(value) for value in values]


def number(value: float | None, form: str = ".2f", missing: str = "\N{EN DASH}") -> str:
    return missing if value is None else format(value, form)


def interval(error: Error) -> str:
    return "{:.2f} to {:.2f}".format(*error.ci95) if error.ci95 else "too few units"


def sentences(texts: Iterable[str]) -> str:
    return " ".join(f"{text[:1].upper()}{text[1:].rstrip('.')}." for text in texts)


def study_line(study: Snapshot) -> str:
    tried = f"{style.counted(len(study.trials), 'layout')} tried"
    if study.summary is None:
        return f"{tried}, of {study.planned:,}. The study has not finished."
    counts = f"{study.summary.buildable:,} buildable, {len(study.front)} confirmed"
    return sentences([f"{tried} on {study.summary.source}: {counts}", *study.summary.notes])
