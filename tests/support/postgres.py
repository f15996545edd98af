"""A real PostgreSQL server for the tests, in a temporary directory."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from uuid import uuid4

import psycopg

PASSWORD = "s3cret-for-tests"
ROOT = Path(__file__).parents[2]


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def find_programs():
    on_path = shutil.which("initdb")
    candidates = [
        *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True),
        *ROOT.glob(".tools/*/bin/initdb"),
        *([Path(on_path).resolve()] if on_path else []),
    ]
    assert candidates, "PostgreSQL is not installed. Run ./scripts/install-servers."
    return candidates[0].parent


class Postgres:
    def __init__(self, *, durable=False):
        self._fsync = "on" if durable else "off"

    def __enter__(self):
        self.programs = find_programs()
        self.port = find_free_port()
        self.directory = Path(tempfile.mkdtemp(prefix="insightflow-postgres-"))
        # PostgreSQL will not run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        (self.directory / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(self.directory, self.user)
        self._run_program(
            "initdb", "-D", "data", "-U", "tester", "--pwfile=password", "-A", "scram-sha-256",
            "-E", "UTF8", "--no-locale", "--no-sync",
        )  # fmt: skip
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.directory)

    def start(self):
        options = (
            f"-p {self.port} -h 127.0.0.1 -k {self.directory} -c fsync={self._fsync} -c max_connections=300"
        )
        self._run_program("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "start")

    def stop(self):
        self._run_program("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    def get_url(self, database):
        return f"postgresql://tester:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def create_database(self):
        name = f"test_{uuid4().hex}"
        with psycopg.connect(self.get_url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.get_url(name)

    def _run_program(self, program, *arguments):
        command = [self.programs / program, *arguments]
        subprocess.run(command, cwd=self.directory, user=self.user, check=True, stdout=subprocess.DEVNULL)
