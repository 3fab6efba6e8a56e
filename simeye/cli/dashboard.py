"""The command that serves the dashboard."""

import sys
import time
from contextlib import suppress
from typing import Annotated

import typer
from typer import Argument, Option

commands = typer.Typer()


@commands.command()
def dashboard(
    path: Annotated[
        str | None,
        Argument(metavar="[DIR|LAYOUT]", help="A folder of results, or a layout to design from."),
    ] = None,
    port: Annotated[int, Option(help="On 127.0.0.1; 0 takes any free one.")] = 8050,
    browser: Annotated[bool, Option(help="Open the page too, when run from a terminal.")] = True,
) -> None:
    """Explore results, watch a study run, or design a layout by hand, in a browser."""
    from simeye.api.dashboard import serve_dashboard
    from simeye.loopback import open_in_browser

    with serve_dashboard(path, port=port) as address, suppress(KeyboardInterrupt):
        print(f"The dashboard is at {address} (Ctrl-C stops it)", flush=True)
        if browser and sys.stdout.isatty():
            open_in_browser(address)
        while True:
            time.sleep(1)
