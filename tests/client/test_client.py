import re
import select
import socket
from contextlib import contextmanager
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread
from urllib.parse import urlsplit

import pytest

from insightflow.client import Client
from insightflow.errors import InvalidInput, NotFound, NotSignedIn, Unavailable
from insightflow.schemas.answers import Question

LEAVE = "Staff get 27 days of leave. Leave is booked two weeks ahead."


@contextmanager
def run_dropping_proxy(url):
    """A TCP proxy for `url` that closes the connection after each event."""
    drops = []

    class Relay(BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as server:
                while True:
                    sender = select.select([self.request, server], [], [])[0][0]
                    if not (data := sender.recv(65536)):
                        return None
                    event, end, _ = data.partition(b"\n\n")
                    (self.request if sender is server else server).sendall(event + end)
                    if end:
                        return drops.append(event)

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        Thread(target=proxy.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_address[1]}", drops
        finally:
            proxy.shutdown()


def test_a_dropped_stream_is_replayed_with_each_event_once(server, scripted):
    server.add_document("handbook.md", LEAVE)
    scripted.reply("Staff get 27 days of leave.")

    with run_dropping_proxy(server.url) as (url, drops), Client(url, server.token) as client:
        events = list(client.turns.start(Question(message="How many days of leave?", mode="documents")))

    with Client(server.url, server.token) as client:
        assert events == list(client.turns.events(events[0].turn_id))
        assert client.turns.answer(events[0].turn_id).text == events[-1].text
    assert len(drops) == len(events) > 3
    assert len(scripted.requests) == 1


def test_errors_are_the_servers_own_classes_and_loopback_is_not_proxied(server, scripted, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", scripted.origin)
    monkeypatch.setenv("HTTP_PROXY", scripted.origin)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)

    with Client(server.url, server.token) as client:
        with pytest.raises(InvalidInput, match="message"):
            client.ask("")
        with pytest.raises(NotFound, match="conversation"):
            client.ask("Hello", conversation_id="none")
        with pytest.raises(NotFound):
            client.documents.delete("..")
    with Client(server.url, "wrong") as client, pytest.raises(NotSignedIn):
        client.conversations.list()


def test_a_wrong_address_is_named(scripted):
    with pytest.raises(InvalidInput, match="Write it like"):
        Client("localhost:8000", "token")
    with Client(scripted.origin, "token") as client, pytest.raises(Unavailable, match="answered 404"):
        client.health()
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unlistening_socket.getsockname()[1]}"
        with Client(url, "token") as client, pytest.raises(Unavailable, match=url):
            client.ask("Hello")


def test_the_manuals_example_runs(server, scripted, tmp_path, monkeypatch, capsys):
    [example] = re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/python-client.md").read_text(), re.S
    )
    (tmp_path / "handbook.md").write_text(LEAVE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("INSIGHTFLOW_URL", server.url)
    monkeypatch.setenv("INSIGHTFLOW_TOKEN", server.token)
    scripted.reply("Staff get 27 days of leave.", "Leave is booked two weeks ahead.")

    exec(example)

    first, *events = capsys.readouterr().out.splitlines()
    assert re.fullmatch(r"answered Staff get 27 days of leave.*\['handbook.md'\]", first)
    assert events[0] == "turn_start"
    assert events[-1] == "complete"
