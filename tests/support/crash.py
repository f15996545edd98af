"""A process that proposes and approves one action, and is killed at a chosen commit of its records."""

import os
import signal
from contextlib import contextmanager
from threading import Event

from insightflow.auth.callers import OWNER
from insightflow.db.store import Store
from insightflow.settings import Settings
from tests.support.actions import ActionStack
from tests.support.fork import fork_context


def run_and_kill_at(point, settings, turn_id, kind, payload):
    """`point` is ("before" or "after", commit number). The proposal is commit 1."""
    process = fork_context.Process(target=_run_until_killed, args=(point, settings, turn_id, kind, payload))
    process.start()
    process.join(90)
    exit_code = process.exitcode
    process.kill()
    assert exit_code == -signal.SIGKILL


def _run_until_killed(point, settings, turn_id, kind, payload):
    class CrashingStore(Store):
        commits = -1  # the first commit inserts the owner

        @contextmanager
        def write(self, **options):
            self.commits += 1
            commit = self.commits
            with super().write(**options) as connection:
                yield connection
                kill_at("before", commit)
            kill_at("after", commit)

    def kill_at(*current_point):
        if current_point == point:
            os.kill(os.getpid(), signal.SIGKILL)

    stack = ActionStack(Settings(_env_file=None, **settings), CrashingStore).start()
    stack.actions.approve_action(OWNER, stack.propose(kind, payload, turn_id=turn_id).id, 1)
    Event().wait(60)
