"""Which page an address shows, and the bar that leads to the others."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl

from dash import Dash, Input, Output, dcc, html

from simeye.dashboard.app import designer, explore, reports, understand, watch, widgets
from simeye.dashboard.app.workspace import (
    COMPARISON,
    LAYOUT,
    STRESS,
    STUDY,
    TRACE,
    VALIDATION,
    Entry,
    Workspace,
)
from simeye.errors import InputError

TABS = ("explore", "understand", "watch", "design", "validate", "stress")
SHOWS = dict.fromkeys(TABS[:3], (STUDY,)) | {
    "validate": (VALIDATION, TRACE),
    "stress": (STRESS, COMPARISON),
}
_NOTHING = {
    STUDY: (
        "No study here",
        "A study searches for layouts.",
        "simeye run quickstart --out {}/study",
    ),
    VALIDATION: (
        "No validation here",
        "A validation sets a prototype's capture against its simulation.",
        "simeye validate LAYOUT CAPTURE --out {}/validation",
    ),
    STRESS: (
        "No stress test here",
        "A stress test shows how a layout's error grows as conditions worsen.",
        "simeye stress LAYOUT --out {}/stress",
    ),
}
_KINDS = {
    STUDY: ("Studies", "explore"),
    VALIDATION: ("Validations", "validate"),
    STRESS: ("Stress tests", "stress"),
    COMPARISON: ("Comparisons", "stress"),
    TRACE: ("Gaze traces", "validate"),
    LAYOUT: ("Layouts", "design"),
}


def shell() -> html.Div:
    return html.Div(
        [dcc.Location("address"), html.Nav(id="tabs"), html.Div(id="notice"), html.Main(id="page")]
    )


def _link(workspace: Workspace, entry: Entry, page: str, **keys: Any) -> dcc.Link:
    query = {"layout" if entry.kind == LAYOUT else "at": entry.at}
    label = workspace.root.name if entry.at == "." else entry.at
    return dcc.Link(label, widgets.url(page, **query), **keys)


def _first_page(workspace: Workspace, entries: Sequence[Entry]) -> str:
    results = [entry for entry in entries if entry.kind != LAYOUT]
    own = [entry for entry in results if entry.at == "."]
    if workspace.designing:
        return "design"
    if not own and len(results) != 1:
        return "folder"
    entry = (own or results)[0]
    if entry.kind == STUDY and workspace.study(entry.at).summary is None:
        return "watch"
    return _KINDS[entry.kind][1]


def _folder_page(workspace: Workspace, entries: Sequence[Entry]) -> list[Any]:
    def listed(entry: Entry, page: str) -> html.Li:
        return html.Li(
            [_link(workspace, entry, page), widgets.note(reports.gist(workspace, entry))]
        )

    cards = [
        widgets.card(title, html.Ul(links, className="entries"))
        for kind, (title, page) in _KINDS.items()
        if (links := [listed(e, page) for e in entries if e.kind == kind])
    ]
    nothing = widgets.empty(
        "Nothing here yet",
        "Start a study in this folder, or open Design to place cameras by hand.",
        _NOTHING[STUDY][2].format(workspace.root),
    )
    return [
        widgets.heading(workspace.root.name, str(workspace.root)),
        html.Div(cards, className="grid") if cards else nothing,
    ]


def _result_page(workspace: Workspace, page: str, entry: Entry, query: dict[str, str]) -> list[Any]:
    if entry.kind != STUDY:
        draw = {
            VALIDATION: reports.validation_page,
            STRESS: reports.stress_page,
            COMPARISON: reports.comparison_page,
            TRACE: reports.trace_page,
        }
        return draw[entry.kind](workspace, entry.at)
    study = workspace.study(entry.at)
    if page == "watch":
        return watch.page(study)
    if study.is_experiment:
        return reports.experiment_page(workspace, entry.at)
    return explore.page(study, query) if page == "explore" else understand.page(workspace, study)


def _page(
    workspace: Workspace, entries: Sequence[Entry], page: str, query: dict[str, str]
) -> list[Any]:
    if page == "folder":
        return _folder_page(workspace, entries)
    if page == "design":
        return designer.page(workspace, query)
    if page not in SHOWS:
        return [widgets.empty("No such page", "Choose one from the bar above.")]
    choices = [entry for kind in SHOWS[page] for entry in entries if entry.kind == kind]
    if not choices:
        title, text, command = _NOTHING[SHOWS[page][0]]
        return [widgets.empty(title, text, command.format(workspace.root))]
    entry = next((e for e in choices if e.at == query.get("at", choices[0].at)), None)
    if entry is None:
        raise InputError(f"{query['at']}: is not a {SHOWS[page][0]} in {workspace.root}.")
    chips = [
        _link(workspace, e, page, className="chip" + " current" * (e == entry)) for e in choices
    ]
    try:
        content = _result_page(workspace, page, entry, query)
    except InputError as error:  # the others stay within reach
        content = _refusal(error)
    chooser = html.Div(chips if len(chips) > 1 else [], className="chooser")
    return [dcc.Store("at", data=entry.at), chooser, *content]


def _refusal(error: InputError) -> list[Any]:
    return [widgets.empty("This cannot be shown", str(error))]


def _tabs(workspace: Workspace, entries: Sequence[Entry], page: str, at: str) -> list[Any]:
    """Each keeps to the study that is open, where it can show it."""
    kinds = {entry.kind for entry in entries if entry.at == at}
    links = [
        dcc.Link(
            tab.capitalize(),
            widgets.url(tab, at=at) if kinds & {*SHOWS.get(tab, ())} else widgets.url(tab),
            className="current" * (tab == page),
        )
        for tab in TABS
    ]
    folder = dcc.Link(f"{workspace.root.name}/", "/folder", className="folder", title="All results")
    return [dcc.Link("simeye", "/", className="logo"), *links, folder]


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Output("tabs", "children"),
        Output("page", "children"),
        Output("notice", "children"),
        Input("address", "pathname"),
        Input("address", "search"),
    )
    def route(path: str, search: str) -> tuple[Any, Any, None]:
        page, query = path.strip("/"), dict(parse_qsl(search.lstrip("?")))
        entries = workspace.entries()
        try:
            page = page or _first_page(workspace, entries)
            content = _page(workspace, entries, page, query)
        except InputError as error:
            content = _refusal(error)
        tabs = _tabs(workspace, entries, page, query.get("at", ""))
        return tabs, html.Div(content, key=path + search), None
