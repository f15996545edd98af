"""A running server on a copy of a home, and the interfaces into it."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx2
import psutil

from benchmarks.common import Record
from benchmarks.speed import homes, inputs
from benchmarks.speed.inputs import Size
from benchmarks.speed.script import (
    generate_document_questions,
    generate_sql_questions,
    start_scripted_services,
)
from insightflow.client import Client
from tests.support.postgres import find_free_port
from tests.support.server import ServerClient

COMMAND = Path(sys.executable).with_name("insightflow")


def measure_seconds(operation: Callable[[], object]) -> float:
    started = time.perf_counter()
    operation()
    return time.perf_counter() - started


def measure_median(operation: Callable[[], object], max_runs: int = 9, budget: float = 0.6) -> float:
    """The median of as many runs as fit the budget, in seconds."""
    times = [measure_seconds(operation)]
    while len(times) < max_runs and sum(times) < budget:
        times.append(measure_seconds(operation))
    return median(times)


class BenchmarkServer(ServerClient):
    """`insightflow serve`, for as long as the `with` block lasts."""

    def __init__(self, home: Path, settings: dict[str, str]) -> None:
        self.home, self._port = home, find_free_port()
        super().__init__(self._port, home)
        self.client = Client(self.url, self.token)
        own = {
            f"INSIGHTFLOW_{name.upper()}": str(value) for name, value in {**settings, "home": home}.items()
        }
        self.env = {key: value for key, value in os.environ.items() if "INSIGHTFLOW_" not in key} | own

    def __enter__(self) -> BenchmarkServer:
        started = time.perf_counter()
        with (self.home.parent / "server.log").open("w+") as log:
            command = [COMMAND, "serve", "--port", str(self._port)]
            self.process = psutil.Popen(command, env=self.env, cwd=self.home.parent, stderr=log)
            while not self._is_healthy():
                if self.process.poll() is not None:
                    raise RuntimeError(f"The server did not start: {Path(log.name).read_text()}")
                time.sleep(0.02)
        self.ready_seconds = time.perf_counter() - started
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()
        self.http.close()
        self.process.terminate()
        self.process.wait()

    def _is_healthy(self) -> bool:
        with suppress(httpx2.TransportError):
            return self.http.get("health", headers={"Connection": "close"}).is_success
        return False

    def wait_until_idle(self) -> None:
        """Wait until background work (model loading, indexing, warm-up) stops using CPU."""

        def get_cpu_seconds() -> float:
            return self._sum_over_processes(lambda process: sum(process.cpu_times()[:2]))

        before, deadline = -1.0, time.monotonic() + 120
        while (now := get_cpu_seconds()) - before > 0.04:
            assert time.monotonic() < deadline, "The server is still busy. Delete runs/speed/inputs."
            before = now
            time.sleep(0.5)

    def get_rss_megabytes(self) -> float:
        """RSS of the process tree. Shared pages are counted once per process."""
        return self._sum_over_processes(lambda process: process.memory_info().rss) / 1e6

    def _sum_over_processes(self, measure: Callable[[psutil.Process], float]) -> float:
        total = 0.0
        for process in (self.process, *self.process.children(recursive=True)):
            with suppress(psutil.Error):
                total += measure(process)
        return total

    def run_cli(self, *arguments: object, stdin: str = "") -> str:
        command = [COMMAND, *map(str, arguments)]
        completed = subprocess.run(
            command,
            env=self.env,
            cwd=self.home.parent,
            input=stdin,
            capture_output=True,
            text=True,
            check=False,
        )
        assert completed.returncode == 0, completed.stderr or completed.stdout
        return completed.stdout

    def drain_response(self, method: str, path: str, **options: object) -> None:
        """For replies that are not JSON, or too long to hold."""
        with self.http.stream(method, path, **options) as response:
            assert response.is_success, response.read()
            for _ in response.iter_bytes():
                pass

    def call_mcp_tool(self, tool: str, **arguments: object) -> Record:
        call = {"name": tool, "arguments": arguments}
        reply = self.call(
            "POST",
            "mcp",
            json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
            headers={"Accept": "application/json, text/event-stream"},
        )
        assert "result" in reply and not reply["result"].get("isError"), json.dumps(reply)[:300]
        return reply["result"]


class SeededServer(BenchmarkServer):
    """On one of the prepared homes, with questions that its sources answer."""

    def __init__(self, home: Path, settings: dict[str, str], data: Path, size: Size) -> None:
        super().__init__(home, settings)
        self.data, self.size = data, size
        self.next_sql_question = generate_sql_questions().__next__
        self.next_document_question = generate_document_questions(inputs.load_abstracts(data, size)).__next__


@contextmanager
def copy_home(data: Path, size: Size) -> Iterator[Path]:
    with TemporaryDirectory() as directory:
        copy = shutil.copytree(homes.prepare_home(data, size), Path(directory, "home"))
        os.sync()  # or the server's first commits would wait for the copy to reach the disk
        yield copy


@contextmanager
def start_seeded_server(data: Path, size: Size, **changes: str) -> Iterator[SeededServer]:
    with (
        copy_home(data, size) as home,
        start_scripted_services() as settings,
        SeededServer(home, settings | changes, data, size) as site,
    ):
        site.wait_until_idle()
        yield site
