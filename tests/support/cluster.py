"""Two replicas and a worker, started together on one home, with real PostgreSQL, Qdrant and SMTP servers."""

import signal
import time
from contextlib import ExitStack, contextmanager

import psycopg

from tests.support.actions import MailServer
from tests.support.qdrant import FakeQdrant
from tests.support.scripted import ScriptedModel
from tests.support.server import ServerProcess, wait_until


class Cluster(ExitStack):
    def __init__(self, directory, postgres, **settings):
        super().__init__()
        self.directory, self.postgres, self._settings = directory, postgres, settings
        self.home, self.log = directory / "home", directory / "servers.log"

    def __enter__(self):
        with ExitStack() as stack:
            self.model, self.mail = stack.enter_context(ScriptedModel()), stack.enter_context(MailServer())
            self.database_url = self.postgres.create_database()
            settings = {
                "database_url": self.database_url,
                "qdrant_url": stack.enter_context(FakeQdrant()).url,
                "smtp_url": self.mail.url,
                "log_level": "warning",
                **self._settings,
            }
            self.env = self.model.env | {f"INSIGHTFLOW_{k.upper()}": str(v) for k, v in settings.items()}
            log = stack.enter_context(self.log.open("ab"))
            servers = [ServerProcess(self.home, self.env, role, log) for role in ("serve", "serve", "worker")]
            for server in servers:
                server.launch()
                stack.push(server)
            for server in servers:
                server.wait_until_ready()
            *self.replicas, self.worker = servers
            self.push(stack.pop_all())
        return self

    def fetch_rows(self, sql, *values):
        with psycopg.connect(self.database_url) as connection:
            return connection.execute(sql, values).fetchall()

    def restart_postgres(self, seconds):
        """A crash, with no clean shutdown."""
        self.postgres.stop()
        time.sleep(seconds)
        self.postgres.start()

    @contextmanager
    def suspend_until_evicted(self, server):
        """Suspends `server` until its peers evict it, and resumes it when the block exits."""
        server.process.send_signal(signal.SIGSTOP)
        try:
            while self._is_registered(server):
                time.sleep(0.25)
            yield
        finally:
            server.process.send_signal(signal.SIGCONT)
        wait_until(lambda: self._is_registered(server))

    def _is_registered(self, server):
        return self.fetch_rows("SELECT 1 FROM processes WHERE pid = %s", server.process.pid)
