"""The job that applies a remote source's additions, edits and deletions to a collection."""

import logging
from collections.abc import Iterator
from contextlib import closing
from tempfile import TemporaryFile

from insightflow.auth.callers import OWNER
from insightflow.auth.secrets import Vault
from insightflow.db.interruptions import STORE_UNAVAILABLE_ERRORS
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.documents.connectors.base import (
    IncompleteListing,
    NothingVisible,
    RemoteItem,
    RemoteSource,
    ServerUnreachable,
)
from insightflow.documents.connectors.configuration import decrypt_config
from insightflow.documents.connectors.registry import create_source
from insightflow.documents.connectors.repository import ConnectorRepository, ConnectorRow, build_origin
from insightflow.documents.files import build_too_large_error
from insightflow.documents.names import normalize_document_name
from insightflow.documents.parsers.blocks import MEGABYTE
from insightflow.documents.sync_problems import summarize_problems
from insightflow.documents.writer import DocumentWriter
from insightflow.errors import InsightFlowError
from insightflow.jobs.queue import JobQueue
from insightflow.settings import Settings

log = logging.getLogger(__name__)


class ConnectorSync:
    def __init__(
        self, settings: Settings, store: Store, vault: Vault, jobs: JobQueue, writer: DocumentWriter
    ) -> None:
        self._max_megabytes = settings.document_megabytes
        self._home = store.home
        self._repository = ConnectorRepository(store)
        self._vault = vault
        self._jobs = jobs
        self._writer = writer

    def run_sync(self, connector_id: str) -> None:
        row = self._repository.get_connector(connector_id)
        if row and row.next_sync_at <= now():
            self._repository.record_sync(row, summarize_problems(list(self._sync_connector(row))))
        if not self._repository.get_connector(connector_id):  # deleted while an item was being added
            self.delete_documents(connector_id)

    def delete_documents(self, connector_id: str) -> None:
        self._writer.delete_documents(
            each.id for each in self._repository.list_documents(connector_id).values()
        )

    def _sync_connector(self, row: ConnectorRow) -> Iterator[str]:
        """Yields a message for each failure."""
        try:
            with closing(create_source(decrypt_config(row, self._vault), self._jobs.sleep)) as source:
                try:
                    source.connect()
                except NothingVisible as error:
                    self._delete_invisible_items(row, source)
                    yield error.message
                else:
                    yield from self._sync_items(row, source)
        except InsightFlowError as error:
            yield f"{error.message} The documents are kept."
        except STORE_UNAVAILABLE_ERRORS:
            raise  # the job queue retries
        except Exception:
            log.exception("Syncing the connector %s failed", row.name)
            yield "The sync failed unexpectedly. The server's log has the cause."

    def _delete_invisible_items(self, row: ConnectorRow, source: RemoteSource) -> None:
        for key, document in self._repository.list_documents(row.id).items():
            self._jobs.raise_if_stopping()
            if not source.has_item(key):
                self._writer.delete_documents([document.id])

    def _sync_items(self, row: ConnectorRow, source: RemoteSource) -> Iterator[str]:
        tracked = self._repository.list_documents(row.id)
        items: dict[str, RemoteItem] = {}
        try:
            for item in source.list_items():
                self._jobs.raise_if_stopping()
                items[item.key] = item
                # At once, so that a failure later in the listing does not leave it readable.
                if item.is_restricted and (document := tracked.pop(item.key, None)):
                    self._writer.delete_documents([document.id])
        except IncompleteListing as error:
            yield error.message
        if tracked and not items and not row.allow_empty:
            yield (
                "The source lists nothing, so the documents are kept. If it was emptied on purpose, "
                "run `insightflow connectors sync NAME --allow-empty`."
            )
            return

        changed_keys = [
            key
            for key, item in items.items()
            if not item.is_restricted
            and (key not in tracked or (tracked[key].stamp, tracked[key].url) != (item.version, item.url))
        ]
        for key in [*tracked.keys() - items.keys(), *changed_keys]:
            self._jobs.raise_if_stopping()
            if not self._repository.get_connector(row.id):
                return
            try:
                if key in items:
                    self._save_item(row, source, items[key], is_new=key not in tracked)
                elif not source.has_item(key):
                    self._writer.delete_documents([tracked[key].id])
            except ServerUnreachable:
                raise
            except InsightFlowError as error:
                yield f"{items[key].name if key in items else key}: {error.message}"

    def _save_item(self, row: ConnectorRow, source: RemoteSource, item: RemoteItem, *, is_new: bool) -> None:
        if (item.size or 0) > self._max_megabytes * MEGABYTE:
            raise build_too_large_error("The file", self._max_megabytes)
        name = normalize_document_name(item.name)
        with TemporaryFile(dir=self._home) as file:
            source.fetch_item(item, file)
            document = self._writer.add_document(
                OWNER,
                name,
                file,
                origin=build_origin(row.id, item.key),
                collection=row.name if is_new else None,
            )
        self._repository.track_document(document.id, name, item.version, item.url)
