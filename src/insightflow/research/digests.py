"""Generates news digests in background jobs, and stores them as Markdown."""

import logging
import re
from collections.abc import Callable
from threading import Event
from time import monotonic

from insightflow.auth.callers import Caller
from insightflow.auth.repository.directory import load_caller
from insightflow.db.interruptions import ShutdownRequested
from insightflow.db.store import Store
from insightflow.errors import Cancelled, InsightFlowError, InvalidInput, NotFound
from insightflow.jobs.queue import JobQueue
from insightflow.llm.chat import Scope
from insightflow.research import repository
from insightflow.research.service import WebSearchService, remove_secrets
from insightflow.schemas.research import Digest, DigestRequest, Period
from insightflow.strings import build_slug

log = logging.getLogger(__name__)

# Returns the Markdown for a topic. It is injected because agents are in a higher layer.
DigestWriter = Callable[[str, Period, Scope], str]

_JOB = "digest"
_FINISHED = "digest finished"
_RESUME_SECONDS = 60


class DigestService:
    def __init__(self, store: Store, jobs: JobQueue, research: WebSearchService, write: DigestWriter) -> None:
        self._store, self._jobs, self._research, self._write = store, jobs, research, write
        jobs.register_handler(_JOB, self._generate_digest, concurrency=1)

    def start(self) -> None:
        self._jobs.recover_lost_jobs("resume digests", _JOB, self._list_pending, _RESUME_SECONDS)

    def _list_pending(self) -> list[str]:
        with self._store.read() as connection:
            return repository.list_pending_digest_ids(connection)

    def is_busy(self) -> bool:
        return bool(self._list_pending())

    def request_digest(self, caller: Caller, request: DigestRequest) -> Digest:
        topic = self.validate_topic(request.topic)
        with self._store.write() as connection:
            digest_id = repository.insert_digest(connection, caller.id, topic, request.period)
        self.submit_job(digest_id)
        return self.get_digest(caller, digest_id)

    def get_digest(self, caller: Caller, digest_id: str, wait: float = 0) -> Digest:
        """Wait up to `wait` seconds for a pending digest to finish."""
        finished, deadline = Event(), monotonic() + wait
        with self._store.signals.listen(_FINISHED, finished.set):
            while (digest := self._load_digest(caller, digest_id)).status == "pending":
                if not finished.wait(deadline - monotonic()):
                    break
                finished.clear()
        return digest

    def list_digests(self, caller: Caller, limit: int) -> list[Digest]:
        with self._store.read() as connection:
            return repository.list_digests(connection, caller, limit)

    def delete_digest(self, caller: Caller, digest_id: str) -> None:
        self._load_digest(caller, digest_id)
        with self._store.write() as connection:
            if file := repository.delete_digest(connection, digest_id):
                (self._store.home / file).unlink(missing_ok=True)

    def validate_topic(self, topic: str) -> str:
        """Return `topic` without secrets. Raise if web search is off or no searchable text remains."""
        self._research.require_enabled()
        topic = remove_secrets(topic)
        if not re.search(r"\w", topic) or not topic.isprintable():
            raise InvalidInput(
                "Give a topic in plain words. Card numbers, ids and secrets are not searched for."
            )
        return topic

    def submit_job(self, digest_id: str) -> None:
        self._jobs.submit(_JOB, digest_id)

    def _load_digest(self, caller: Caller, digest_id: str) -> Digest:
        with self._store.read() as connection:
            digest = repository.find_digest(connection, caller, digest_id)
        if digest is None:
            raise NotFound(f"You have no digest with the id {digest_id}.")
        return digest

    def _generate_digest(self, digest_id: str) -> None:
        with self._store.read() as connection:
            row = repository.find_pending_digest(connection, digest_id)
            if row is None:
                return
            is_owner_active = load_caller(connection, row.owner).is_active
        if not is_owner_active:
            self._fail_digest(digest_id, "The digest was not made, because the account was disabled.")
            return
        try:
            scope = Scope(Caller(row.owner), row.topic, cancelled=self._jobs.stopping)
            markdown = self._write(row.topic, row.period, scope)
            slug = build_slug(row.topic, 40)
            file = f"digests/{row.created_at.astimezone():%Y-%m-%d}-{slug}-{digest_id[:8]}.md"
            with self._store.write(signal=_FINISHED) as connection:
                if repository.update_pending_digest(
                    connection, digest_id, status="done", markdown=markdown, file=file
                ):
                    (self._store.home / "digests").mkdir(exist_ok=True)
                    (self._store.home / file).write_text(markdown, encoding="utf-8")
        except Cancelled:
            raise ShutdownRequested from None
        except InsightFlowError as error:
            self._fail_digest(digest_id, error.told(is_admin=False))
        except Exception:
            self._jobs.raise_if_stopping()
            log.exception("Digest %s failed.", digest_id)
            self._fail_digest(digest_id, "The digest could not be made. The server's log has the cause.")

    def _fail_digest(self, digest_id: str, message: str) -> None:
        with self._store.write(signal=_FINISHED) as connection:
            repository.update_pending_digest(connection, digest_id, status="failed", error=message)
