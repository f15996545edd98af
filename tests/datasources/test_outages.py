"""A source that becomes unreachable during a query."""

import select
import socket
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread

import pytest
import sqlalchemy as sa

from insightflow.auth.callers import OWNER
from insightflow.errors import Unavailable

NUMBERS_TABLE = "CREATE TABLE n (v INTEGER); INSERT INTO n VALUES " + ", ".join(f"({n})" for n in range(200))
CROSS_JOIN = "SELECT a.v AS doomed, b.v, c.v FROM n a, n b, n c"


class FaultyProxy(ThreadingTCPServer):
    """A TCP proxy to a test's database server, which can fail during `CROSS_JOIN`."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), ProxyHandler)
        self.target, self.fault, self.down = ("127.0.0.1", port), None, False


class ProxyHandler(BaseRequestHandler):
    def handle(self):
        proxy, byte_count = self.server, None
        if proxy.down:
            return
        with socket.create_connection(proxy.target) as upstream, suppress(ConnectionError):
            while True:
                readable = select.select([self.request, upstream], [], [])[0][0]
                if not (data := readable.recv(4096)):
                    return
                if b"doomed" in data and byte_count is None:
                    byte_count = 0
                if (
                    proxy.fault
                    and byte_count is not None
                    and (byte_count := byte_count + len(data)) > proxy.fault[1]
                ):
                    proxy.down = True
                    while proxy.fault[0] == "silence" and self.request.recv(4096):
                        pass
                    return
                (self.request if readable is upstream else upstream).sendall(data)


@pytest.fixture(params=["postgres", "mysql"])
def proxied(request, create_database):
    database = create_database(request.param)
    url = sa.make_url(database.url)
    with FaultyProxy(url.port) as proxy:
        Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        options = {"ssl_disabled": "true"} if request.param == "mysql" else {}
        database.url = url.set(port=proxy.server_address[1], query=options).render_as_string(False)
        yield database.connect(NUMBERS_TABLE), proxy
        proxy.shutdown()


@pytest.mark.parametrize("fault", ["reset", "silence"])
def test_an_outage_fails_the_query_and_the_source_recovers(proxied, settings, fault):
    database, proxy = proxied
    settings.query_seconds, proxy.fault = 1 if fault == "silence" else 30, (fault, 5000)
    with pytest.raises(Unavailable, match="stopped after 1 s" if fault == "silence" else "(?i)connection"):
        database.run_query(CROSS_JOIN)
    with pytest.raises(Unavailable, match="Cannot open the database"):
        database.run_query("SELECT COUNT(*) FROM n")
    settings.query_seconds, proxy.fault, proxy.down = 30, None, False
    assert database.fetch_rows("SELECT COUNT(*) FROM n") == [[200]]


def test_an_outage_during_an_export_raises(proxied):
    database, proxy = proxied
    proxy.fault = ("reset", 500_000)
    chunks = database.databases.queries.export_query(OWNER, "firm", CROSS_JOIN, "csv")
    with pytest.raises(Unavailable):
        list(chunks)
