"""Starts processes from a fork server that has imported the product, which saves seconds on each start."""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

from insightflow.cli import main

fork_context = multiprocessing.get_context("forkserver")
fork_context.set_forkserver_preload(["tests.support.fork_preload"])


class ForkedCommand:
    """Runs `insightflow ARGUMENTS`. Has the part of `subprocess.Popen`'s interface that tests use."""

    def __init__(self, arguments, env, log):
        self._arguments = arguments
        self._process = fork_context.Process(target=_run_command, args=(arguments, env, log and log.name))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self._arguments, timeout)
        return self.poll()

    def send_signal(self, signal_number):
        if self.poll() is None:
            os.kill(self.pid, signal_number)

    def terminate(self):
        self._process.terminate()

    def kill(self):
        self._process.kill()


def _run_command(arguments, env, log_path):
    os.environ.clear()
    os.environ.update(env)
    if log_path:
        with Path(log_path).open("ab") as log:
            os.dup2(log.fileno(), 2)
    sys.argv = ["insightflow", *arguments]
    main()
