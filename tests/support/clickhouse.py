"""A stand-in for ClickHouse's HTTP interface, in front of the real engine (chDB).

chDB parses and runs every query, and applies its settings. This module supplies what chDB lacks: HTTP,
accounts and query IDs. It runs as a subprocess, since chDB is installed outside the virtual environment.
"""

import os
import re
import subprocess
import sys
import tempfile
from base64 import b64decode
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

import httpx2

PASSWORD = "s3cret-for-tests"
READONLY_BY_USER = {"tester": 0, "readonly1": 1, "readonly2": 2}
_TRANSPORT_PARAMETERS = {"query", "query_id", "database", "client_protocol_version", "wait_end_of_query"}


class ClickHouse:
    def __enter__(self):
        from tests.support.postgres import ROOT

        installation = ROOT / ".tools/chdb"
        assert installation.exists(), "chDB is not installed. Run ./scripts/install-servers --integration."
        self.directory = tempfile.TemporaryDirectory(prefix="insightflow-clickhouse-")
        self.process = subprocess.Popen(
            [sys.executable, "-P", __file__, self.directory.name],
            env=os.environ | {"PYTHONPATH": str(installation)},
            stdout=subprocess.PIPE,
        )
        self.port = int(self.process.stdout.readline())
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
        self.directory.cleanup()

    def execute(self, sql, database="default"):
        response = httpx2.post(
            f"http://127.0.0.1:{self.port}",
            params={"database": database},
            content=sql,
            auth=("tester", PASSWORD),
            timeout=60,
            trust_env=False,
        )
        assert response.is_success, response.text
        return [line.split("\t") for line in response.text.splitlines()]

    def get_url(self, database, user="tester", password=PASSWORD):
        return f"clickhouse://{user}:{password}@127.0.0.1:{self.port}/{database}"

    def create_schema(self):
        name = f"test_{uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return name


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        parameters = dict(parse_qsl(urlsplit(self.path).query))
        sql = parameters.get("query", "") + self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        user, _, password = b64decode(self.headers["Authorization"].split()[1]).decode().partition(":")
        try:
            if user not in READONLY_BY_USER or password != PASSWORD:
                raise RuntimeError(f"Code: 516. DB::Exception: {user}: Authentication failed.")
            body = self._run_query(sql, parameters, READONLY_BY_USER[user])
            self.send_response(200)
        except Exception as error:
            body = str(error).encode()
            self.send_response(500)
            self.send_header("X-ClickHouse-Exception-Code", re.search(r"\d+|$", str(error))[0])
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(body)

    def _run_query(self, sql, parameters, readonly):
        query_id, running = parameters.get("query_id"), self.server.connections_by_query_id
        if parameters.get("replace_running_query") == "1" and (previous := running.get(query_id)):
            previous.interrupt()
        with closing(self.server.connect()) as connection:
            connection.query(f"USE `{parameters.get('database', 'default')}`")
            connection.query(f"SET readonly = {readonly}")
            if settings := [f"{k} = '{v}'" for k, v in parameters.items() if k not in _TRANSPORT_PARAMETERS]:
                connection.query(f"SET {', '.join(settings)}")
            running[query_id] = connection
            try:
                output_format = re.search(r"\sFORMAT (\w+)$", sql)
                return connection.query(sql, output_format[1] if output_format else "TabSeparated").bytes()
            finally:
                running.pop(query_id, None)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    import chdb

    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.connections_by_query_id = {}
    server.connect = lambda: chdb.connect(sys.argv[1])
    with closing(server.connect()):  # the engine stops when its last connection closes
        print(server.server_port, flush=True)
        server.serve_forever()
