"""Runs an app under Uvicorn, and drains its running turns at shutdown."""

import socket
from collections.abc import Callable
from threading import Thread
from time import monotonic

import uvicorn

from insightflow.api.server import create_api
from insightflow.app import App


class Server(uvicorn.Server):
    """Starts draining on a signal or a call to the shutdown route.

    Exits when drained, on a second signal, or after `idle_seconds` without activity.
    """

    def __init__(
        self,
        app: App,
        on_ready: Callable[[], None],
        idle_seconds: float | None = None,
        *,
        worker: bool = False,
    ) -> None:
        api = create_api(app.services, worker=worker)
        config = uvicorn.Config(
            api,
            log_config=None,
            access_log=False,
            ws="none",
            timeout_graceful_shutdown=5,
            forwarded_allow_ips=[str(network) for network in app.settings.trusted_proxies],
        )
        super().__init__(config)
        self._app, self._activity = app, app.services.activity
        self._on_ready, self._idle_seconds = on_ready, idle_seconds
        self._drain_until: float | None = None

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self._idle_seconds is not None:
            Thread(target=self._stop_when_idle, args=(self._idle_seconds,), daemon=True).start()
        self._on_ready()

    async def on_tick(self, counter: int) -> bool:
        await super().on_tick(counter)
        if self._activity.draining.is_set():
            self._drain_until = self._drain_until or monotonic() + self._app.settings.drain_seconds
            if not self._app.services.conversations.is_busy() or monotonic() > self._drain_until:
                self._activity.stopping.set()
        return self._activity.stopping.is_set()

    def handle_exit(self, sig: int, frame: object) -> None:
        # Uvicorn's handler would re-raise the signal before the app has closed.
        activity = self._activity
        (activity.stopping if activity.draining.is_set() else activity.draining).set()

    def _stop_when_idle(self, seconds: float) -> None:
        self._activity.reset_idle_timer()
        while not self._activity.stopping.wait(min(seconds / 4, 5)):
            if self._app.is_busy():
                self._activity.reset_idle_timer()
            elif self._activity.get_idle_seconds() > seconds:
                self._activity.stopping.set()
