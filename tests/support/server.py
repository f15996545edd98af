"""Runs the real server on a loopback port: in this process, or in a subprocess that a test can kill."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event, Thread

import httpx2

from insightflow.auth.owner import load_owner_token
from insightflow.cli.server import create_listener
from tests.support.postgres import find_free_port


def wait_until(check, seconds=60):
    """Return the first truthy result of `check`. Polling backs off, to leave the CPU to the awaited work."""
    start_time = time.monotonic()
    while not (result := check()):
        elapsed_seconds = time.monotonic() - start_time
        assert elapsed_seconds < seconds, f"The condition was not met within {seconds} s."
        time.sleep(min(0.02 + elapsed_seconds / 10, 0.1))
    return result


@dataclass
class StreamEvent:
    id: int | None
    event: str
    data: object


def read_events(response):
    assert response.status_code == 200, response.read()
    for message in httpx2.EventSource(response):
        if message.data == "[DONE]":
            yield StreamEvent(None, "done", None)
        else:
            yield StreamEvent(int(message.id), message.event, json.loads(message.data))


def read_until(stream, kind):
    events = []
    for event in stream:
        events.append(event)
        if event.event == kind:
            return events
    raise AssertionError(f"No {kind} in {events}")


class ServerClient:
    def __init__(self, port, home):
        self.url = f"http://127.0.0.1:{port}"
        self.token = load_owner_token(home)
        self.http = httpx2.Client(
            base_url=f"{self.url}/api/v1/",
            headers={"Authorization": f"Bearer {self.token}"},
            timeout=120,
            trust_env=False,
        )

    def call(self, method, path, **options):
        response = self.http.request(method, path, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def ask(self, message, **fields):
        return self.call("POST", "chat", json={"message": message, **fields})

    @contextmanager
    def stream(self, message, **fields):
        body, headers = {"message": message, **fields}, {"Accept": "text/event-stream"}
        with self.http.stream("POST", "chat", json=body, headers=headers) as response:
            yield read_events(response)

    @contextmanager
    def follow_turn(self, turn_id, after=0):
        headers = {"Last-Event-ID": str(after)}
        with self.http.stream("GET", f"turns/{turn_id}/events", headers=headers) as response:
            yield read_events(response)

    def replay_turn(self, turn_id, after=0):
        with self.follow_turn(turn_id, after) as events:
            return list(events)

    def get_trace_events(self, answer, kind):
        recorded = self.call("GET", f"turns/{answer['turn_id']}/trace")
        return [entry["event"] for entry in recorded if entry["event"]["type"] == kind]

    def connect(self, name, url):
        return self.call("POST", "sources", json={"name": name, "url": str(url)})

    def add_document(self, name, text):
        added = self.call("POST", "documents", files={"file": (name, text.encode())})
        wait_until(lambda: self.call("GET", f"documents/{added['id']}")["status"] == "complete")
        return added


@contextmanager
def run_server(app):
    from insightflow.server import Server

    ready = Event()
    with create_listener("127.0.0.1", 0) as sock:
        client = ServerClient(sock.getsockname()[1], app.settings.home)
        thread = Thread(target=Server(app, ready.set).run, args=([sock],))
        thread.start()
        assert ready.wait(60)
        try:
            with client.http:
                yield client
        finally:
            app.services.activity.stopping.set()
            thread.join()


def spawn_command(arguments, env, log):
    """Benchmarks measure this real start-up. Under pytest, `ForkedCommand` replaces it."""
    program = [sys.executable, "-c", "from insightflow.cli import main; main()"]
    return subprocess.Popen([*program, *arguments], env=env, stderr=log)


class ServerProcess(ServerClient):
    def __init__(self, home, env, command="serve", log=None):
        self._port = find_free_port()
        super().__init__(self._port, home)
        self._env = {**os.environ, **env, "INSIGHTFLOW_HOME": str(home)}
        self._command, self._log = command, log

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self.http.close()

    def start(self):
        self.launch()
        self.wait_until_ready()

    def launch(self):
        arguments = [self._command, "--port", str(self._port)]
        self.process = spawn_command(arguments, self._env, self._log)

    def wait_until_ready(self):
        wait_until(self._is_ready, 120)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _is_ready(self):
        assert self.process.poll() is None, "The server did not start."
        try:
            return self.http.get("health").is_success
        except httpx2.TransportError:
            time.sleep(0.1)
            return False
