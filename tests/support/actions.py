"""A mail server and a webhook receiver on loopback, and the services that actions need."""

import asyncio
import json
import sqlite3
from contextlib import ExitStack, closing
from dataclasses import dataclass
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

from aiosmtpd.controller import Controller

from insightflow.actions.service import ActionService
from insightflow.auth.callers import OWNER
from insightflow.auth.secrets import Vault
from insightflow.auth.tokens import TokenService
from insightflow.datasources.service import DataSourceService
from insightflow.db.store import Store
from insightflow.jobs.kinds import TURN_JOB
from insightflow.jobs.queue import JobQueue
from tests.support.postgres import find_free_port

EMAIL_PAYLOAD = {"to": ["ana@example.com"], "subject": "Hello", "body": "The van is booked."}
SHOP_SQL = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT, city TEXT, password TEXT);
INSERT INTO customers VALUES
  (1, 'Ada', 'ada@example.com', 'Leeds', 'hunter2'),
  (2, 'Bo', 'bo@example.com', 'York', 'hunter3'),
  (3, '=Cy', 'cy@example.com', 'Leeds', 'hunter4');
CREATE TABLE invoices (
  id INTEGER PRIMARY KEY, customer_id INTEGER, amount REAL, status TEXT,
  FOREIGN KEY (customer_id) REFERENCES customers (id) ON DELETE CASCADE
);
INSERT INTO invoices VALUES (10, 1, 120.5, 'Overdue'), (11, 2, 80, 'Overdue'), (12, 1, 15, 'Paid');
CREATE VIEW debts AS SELECT id, amount FROM invoices WHERE status = 'Overdue';
"""


def script_actions(model, *drafts):
    """Queue the supervisor's decision and the executor's reply for one request."""
    model.queue_route(intent="action").reply({"actions": list(drafts)})


def create_email_draft(*to, **fields):
    body = "" if "result" in fields else EMAIL_PAYLOAD["body"]
    return {"kind": "email", "to": list(to), "subject": EMAIL_PAYLOAD["subject"], "body": body, **fields}


def run_sql(path, sql):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(sql).fetchall()


def create_shop_database(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(SHOP_SQL)
    return path


@dataclass
class ReceivedMail:
    sender: str
    recipients: list
    raw: bytes
    encrypted: bool
    signed_in: bool

    @property
    def message(self):
        return message_from_bytes(self.raw, policy=policy.default)

    @property
    def text(self):
        return self.message.get_body().get_content().replace("\r\n", "\n")

    @property
    def files(self):
        return {
            part.get_filename(): part.get_payload(decode=True) for part in self.message.iter_attachments()
        }


class MailServer:
    def __init__(self, **options):
        self.received = []
        self.refuse = {}  # address: reply
        self.replies = []  # error replies to the next DATA commands
        self.hang_up = False  # disconnect after accepting a message, without replying
        self.release = Event()  # clear it to delay the reply to an accepted message
        self.release.set()
        self.port = find_free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port, ready_timeout=30, **options)

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self.release.set()
        self._controller.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refuse:
            envelope.rcpt_tos.append(address)
        return self.refuse.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if self.replies:
            return self.replies.pop(0)
        encrypted = server.transport.get_extra_info("ssl_object") is not None
        self.received.append(
            ReceivedMail(
                envelope.mail_from,
                envelope.rcpt_tos,
                envelope.content,
                encrypted,
                bool(session.authenticated),
            )
        )
        while not self.release.is_set():
            await asyncio.sleep(0.02)
        if self.hang_up:
            server.transport.abort()
        return "250 OK"


@dataclass
class Delivery:
    path: str
    headers: dict
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)


class _WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        owner = self.server.owner
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        owner.received.append(Delivery(self.path, {k.lower(): v for k, v in self.headers.items()}, raw))
        status = owner.statuses.pop(0) if owner.statuses else 204
        if status is not None:
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
        else:
            self.rfile.read(1)  # block until the sender times out

    do_GET = do_POST

    def log_message(self, *_):
        pass


class WebhookReceiver:
    def __init__(self):
        self.received = []
        self.statuses = []  # of the next responses; None sends no response
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _WebhookHandler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/hook/s3cret-path"

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class InlineJobs(JobQueue):
    """Runs a job as it is submitted. The real engine takes a second to start and stop."""

    def start(self):
        pass

    def submit(self, kind, subject, *, attempt=0):
        self._handlers[kind].run(subject)

    def close(self):
        self.stopping.set()


class ActionStack(ExitStack):
    """The action service and its dependencies. Jobs run only after `start`."""

    def __init__(self, settings, store_type=Store, jobs_type=JobQueue):
        super().__init__()
        self.settings = settings
        self.store = store_type(settings)
        self.callback(self.store.close)
        TokenService(self.settings, self.store)  # enrols the owner
        self.jobs = jobs_type(self.store)
        vault = Vault(settings.home)
        self.databases = DataSourceService(settings, self.store, vault, self.jobs)
        self.actions = ActionService(
            settings, self.store, vault, self.jobs, self.databases, documents=None, reports=None
        )
        self.settled = []
        self.jobs.register_handler(TURN_JOB, self.settled.append)

    def start(self):
        self.jobs.start()
        self.callback(self.jobs.close)
        self.actions.start()
        self.callback(self.actions.close)
        return self

    def propose(self, kind, payload, **options):
        return self.actions.propose_action(OWNER, kind, payload, **options)

    def approve(self, action, changes=None):
        self.actions.approve_action(OWNER, action.id, action.version, changes)
        return self.wait_for_outcome(action)

    def wait_for_outcome(self, action):
        return self.actions.get_action(OWNER, action.id, wait=60)

    def run_action(self, kind, payload):
        return self.approve(self.propose(kind, payload))

    def list_audit_events(self, action):
        return [entry.event for entry in self.actions.audit.list_entries(OWNER, action_id=action.id)]
