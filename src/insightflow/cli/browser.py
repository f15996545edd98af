"""`open`: the web app, signed in."""

import os
import sys
import webbrowser
from typing import Annotated

import typer

from insightflow.cli.connection import get_demo_settings, load_settings, open_client
from insightflow.cli.options import JsonOption
from insightflow.cli.output import error_console, print_result


def open_app(
    demo: Annotated[bool, typer.Option("--demo", help="The demo's app, with the sample company.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Open the web app, and print the link that signs you in. It works once, for a few minutes."""
    settings = load_settings()
    with open_client(get_demo_settings(settings) if demo else settings) as client:
        link = client.sessions.link()
    if as_json:
        return print_result(link, True)
    print(link.url, flush=True)
    if not open_browser(link.url):
        error_console.print("Open that link in a browser. It works once, for a few minutes.", style="dim")
    return None


def open_browser(url: str) -> bool:
    """Return whether a browser opened `url`. Requires a desktop: a text browser would consume the link."""
    has_desktop = sys.platform != "linux" or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    )
    return sys.stdout.isatty() and has_desktop and webbrowser.open(url)
