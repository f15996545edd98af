"""The server process. As `__main__` it is the background server, and reads pickled settings from stdin."""

import os
import pickle
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from insightflow.cli.local import hash_settings
from insightflow.cli.process_registry import ProcessRegistry, ProcessSlot, ServerAddress
from insightflow.errors import InsightFlowError, Unavailable
from insightflow.imports import freeze_imports
from insightflow.settings import Settings

if TYPE_CHECKING:
    from insightflow.auth.sessions import SessionService

# Maps each wildcard bind address to the loopback address that commands connect to.
WILDCARD_TO_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def create_listener(host: str, port: int) -> socket.socket:
    try:
        sock = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another with --host or --port."
        ) from None
    # Accepted sockets inherit TCP_NODELAY. Without it, a two-write response waits 40 ms for a delayed ACK.
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return sock


def serve_app(
    settings: Settings,
    slot: ProcessSlot,
    sock: socket.socket,
    host: str,
    *,
    on_ready: Callable[[str, SessionService], None],
    background: bool = False,
    worker: bool = False,
) -> None:
    """Serve until stopped."""
    with freeze_imports():
        from insightflow.app import App
        from insightflow.observability.logs import configure_logging
        from insightflow.server import Server

    host, port = WILDCARD_TO_LOOPBACK.get(host, host), sock.getsockname()[1]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    settings_hashes = hash_settings(settings) | {"version": version("insightflow")}
    configure_logging(settings)
    with App(settings.model_copy(update={"allowed_hosts": [*settings.allowed_hosts, host]})) as app:

        def publish_address() -> None:
            slot.write_address(ServerAddress(url, os.getpid(), background, worker, settings_hashes))
            on_ready(url, app.services.sessions)

        Server(app, publish_address, settings.idle_seconds if background else None, worker=worker).run([sock])


def _listen_on_previous_port(port_file: Path) -> socket.socket:
    """Reuse the port in `port_file` if it is free, so that an open browser tab reaches the new server."""
    with suppress(OSError, ValueError, OverflowError, Unavailable):
        return create_listener("127.0.0.1", int(port_file.read_text()))
    sock = create_listener("127.0.0.1", 0)
    port_file.write_text(str(sock.getsockname()[1]))
    return sock


if __name__ == "__main__":
    try:
        server_settings = pickle.load(sys.stdin.buffer)
        with ProcessRegistry(server_settings.home).acquire_slot(as_replica=False) as server_slot:
            listener = _listen_on_previous_port(server_settings.home / "port")
            serve_app(
                server_settings,
                server_slot,
                listener,
                "127.0.0.1",
                background=True,
                on_ready=lambda url, _: print(url),
            )
    except InsightFlowError as error:
        # The parent command prints the last line of the log.
        sys.exit(" ".join(error.message.split()))
