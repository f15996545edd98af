import json
import os
import pty
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

PROGRAM = Path(sys.executable).with_name("insightflow")


class Cli:
    """Runs the installed command with `directory` as its working directory."""

    def __init__(self, directory, env):
        self.directory, self.env = directory, env

    def start(self, *arguments, **env):
        return subprocess.Popen(
            [PROGRAM, *arguments],
            cwd=self.directory,
            env=os.environ | self.env | env,
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def start_in_terminal(self, *arguments, **env):
        """Start the command on a pseudo-terminal. Return the process and the first sign-in link it prints."""
        master_fd, slave_fd = pty.openpty()
        process = subprocess.Popen(
            [PROGRAM, *arguments],
            cwd=self.directory,
            env=os.environ | self.env | env,
            stdout=slave_fd,
            stderr=slave_fd,
        )
        os.close(slave_fd)
        # The reference keeps the terminal open while the process writes to it.
        self._terminal = terminal = os.fdopen(master_fd, errors="replace")
        return process, next(
            match[0] for line in terminal if (match := re.search(r"http\S+#code=[\w-]+", line))
        )

    def run(self, *arguments, status=0, input="", **env):
        process = self.start(*arguments, **env)
        stdout, stderr = process.communicate(input)
        assert process.returncode == status, stdout + stderr
        assert "Traceback" not in stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def run_json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def cli(directory, server):
    """Commands for a server that is already running."""
    return Cli(directory, {"INSIGHTFLOW_URL": server.url, "INSIGHTFLOW_TOKEN": server.token})


@pytest.fixture
def local_cli(directory, scripted):
    """Commands that have to start their own server."""
    cli = Cli(directory, scripted.env)
    yield cli
    cli.run("stop")


@pytest.fixture
def shop(directory):
    with closing(sqlite3.connect(directory / "shop.db")) as database, database:
        database.execute("CREATE TABLE depots (name TEXT, vans INTEGER)")
        database.executemany(
            "INSERT INTO depots VALUES (?, ?)", [("Đà Nẵng", 4), ("[red]Leeds[/]\x1b[2J", 7)]
        )
    return "shop.db"
