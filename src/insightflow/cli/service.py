"""`serve`, `worker`, `stop` and `token`."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from insightflow.auth.callers import OWNER
from insightflow.auth.owner import load_owner_token
from insightflow.cli.connection import get_demo_settings, load_settings
from insightflow.cli.local import LocalServer
from insightflow.cli.options import JsonOption
from insightflow.cli.output import error_console, print_result
from insightflow.cli.server import WILDCARD_TO_LOOPBACK, create_listener, serve_app
from insightflow.errors import InvalidInput
from insightflow.settings import Settings

if TYPE_CHECKING:
    from insightflow.auth.sessions import SessionService

HostOption = Annotated[str, typer.Option(help="The address to listen on.")]
PortOption = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")]


def run_server(host: HostOption = "127.0.0.1", port: PortOption = 8000) -> None:
    """Run the server in the foreground, taking over from a background one."""
    settings = load_settings()

    def print_ready_message(url: str, sessions: SessionService) -> None:
        error_console.print(
            f"InsightFlow is ready at {url}. `insightflow token` prints a token; Ctrl-C stops it."
        )
        if sys.stderr.isatty():  # otherwise stderr is a log, which must not contain credentials
            error_console.print(
                f"Sign in, once: {sessions.create_sign_in_link(OWNER, url).url}", soft_wrap=True
            )
        error_console.print("`insightflow open` makes a new link to the web app.")
        if host in WILDCARD_TO_LOOPBACK and not (settings.allowed_hosts or settings.public_url):
            error_console.print(
                "Other machines are refused until INSIGHTFLOW_PUBLIC_URL gives the address that they use."
            )

    _run_in_foreground(settings, host, port, print_ready_message, worker=False)


def run_worker(host: HostOption = "127.0.0.1", port: PortOption = 0) -> None:
    """Run jobs for the servers. Its port serves only health checks and metrics."""
    settings = load_settings()
    if not _supports_replicas(settings):
        raise InvalidInput(
            "A worker shares the servers' records and index, so it needs INSIGHTFLOW_DATABASE_URL and "
            "INSIGHTFLOW_QDRANT_URL. On one machine, `insightflow serve` does all the work."
        )
    _run_in_foreground(
        settings,
        host,
        port,
        lambda url, _: error_console.print(f"The worker is ready at {url}."),
        worker=True,
    )


def stop_servers(as_json: JsonOption = False) -> None:
    """Stop this home's servers on this machine, and the demo's. Unfinished work goes on at the next start."""
    settings = load_settings()
    home_settings = [
        candidate for candidate in (settings, get_demo_settings(settings)) if candidate.home.exists()
    ]
    stopped = sum(LocalServer(candidate).stop_all() for candidate in home_settings) > 0
    print_result({"stopped": stopped}, as_json, "Stopped the server." if stopped else "No server is running.")


def print_token(as_json: JsonOption = False) -> None:
    """Print a bearer token with all the rights of the home's owner."""
    secret = load_owner_token(load_settings().home)
    print_result({"token": secret}, as_json, secret)


def _supports_replicas(settings: Settings) -> bool:
    """SQLite and the embedded index each support only one process."""
    return bool(settings.database_url and settings.qdrant_url)


def _run_in_foreground(
    settings: Settings, host: str, port: int, on_ready: Callable[[str, SessionService], None], *, worker: bool
) -> None:
    local = LocalServer(settings)
    with ExitStack() as stack:
        # Hold `start_lock` until this process is registered, or a command could start a background server.
        with local.start_lock:
            local.stop_background_server()
            sock = stack.enter_context(create_listener(host, port))
            slot = stack.enter_context(local.registry.acquire_slot(as_replica=_supports_replicas(settings)))
        serve_app(settings, slot, sock, host, on_ready=on_ready, worker=worker)
