"""Adds, renames and deletes documents, and starts the jobs that index them."""

import os
from contextlib import suppress
from pathlib import Path

from insightflow.auth.callers import Caller
from insightflow.auth.repository.grants import ORGANIZATION
from insightflow.documents.connectors.service import ConnectorService
from insightflow.documents.content_store import PARSE_JOB, ContentStore
from insightflow.documents.names import keep_extension, normalize_collection_name, normalize_document_name
from insightflow.documents.passages import IndexCollection
from insightflow.documents.reader import DocumentReader, may_have_hidden_columns
from insightflow.documents.repository.documents import DocumentKey
from insightflow.documents.spreadsheets import SpreadsheetStore
from insightflow.documents.tasks import IndexingTasks
from insightflow.documents.watching import WatchService
from insightflow.documents.writer import DocumentWriter, merge_customs
from insightflow.errors import Conflict, InvalidInput, NotFound, Refused, Unavailable
from insightflow.jobs.queue import JobQueue
from insightflow.llm.gateway import LLMGateway
from insightflow.schemas.documents import Customs, Document
from insightflow.settings import Settings


class DocumentService(DocumentReader):
    def __init__(
        self,
        settings: Settings,
        content_store: ContentStore,
        jobs: JobQueue,
        models: LLMGateway,
        spreadsheets: SpreadsheetStore,
    ) -> None:
        super().__init__(content_store.store)
        self._content_store = content_store
        self._models = models
        self._spreadsheets = spreadsheets
        self._tasks = IndexingTasks(settings, content_store, jobs, models, spreadsheets)
        self.writer = DocumentWriter(settings, content_store, spreadsheets)
        self.add_document = self.writer.add_document
        self.watches = WatchService(settings, content_store.store, jobs, self.writer)
        self.connectors = ConnectorService(settings, content_store.store, jobs, self.writer)

    def start(self) -> None:
        """Resumes the indexing that no other process is doing. Call it after the job queue has started."""
        self._tasks.start()
        self.watches.start()
        self.connectors.start()

    def close(self) -> None:
        self._tasks.close()

    def is_busy(self) -> bool:
        """Whether a file is being indexed or a collection kept in sync, so the server must keep running."""
        return self.watches.has_any() or self.connectors.has_any() or self._tasks.is_busy()

    def get_index_collection(self) -> IndexCollection | None:
        """The collection to search. If the index was lost, this blocks until its keywords are restored."""
        with suppress(Unavailable):
            self._content_store.index.open_for_keywords(self._models, lambda: None)
        return self._content_store.index.get_live()

    def rename_document(
        self, caller: Caller, name_or_id: str, name: str | None = None, *, collection: str | None = None
    ) -> Document:
        """Changes a document's name, its collection, or both."""
        with self._content_store.lock():
            row = self._resolve_managed(caller, name_or_id, "change a document")[0]
            if collection is not None and row.conversation_id:
                raise InvalidInput(
                    f"{row.name} is attached to a conversation. Add it to the collection instead."
                )
            name = row.name if name is None else keep_extension(normalize_document_name(name), row.name)
            collection = row.collection if collection is None else normalize_collection_name(collection)
            key = DocumentKey(row.keeper, name, row.origin, collection, row.conversation_id)
            if (existing := self._documents.get_by_key(key)) and existing.id != row.id:
                raise Conflict(f"There is already a document called {name}.")
            self._documents.rename_document(row.id, name, collection)
            return self.get_document(caller, row.id)

    def retry_document(self, caller: Caller, name_or_id: str, customs: Customs | None = None) -> Document:
        """Parses a failed document again, or any document if `customs` changes its options."""
        row = self._resolve_managed(caller, name_or_id, "change a document")[0]
        if customs and merge_customs(row, customs) != row.customs:
            self.writer.apply_options(caller, row.id, customs)
        else:
            self._documents.requeue_if_failed(row)
        self._content_store.wake_workers(PARSE_JOB)
        return self.get_document(caller, row.id)

    def get_file(self, caller: Caller, name_or_id: str) -> tuple[str, Path]:
        """The document's name, and the path of the version that answers cite."""
        row = self._resolve_name(caller, name_or_id)[0]
        if may_have_hidden_columns(caller, row) and self._spreadsheets.has_hidden_data(row.id):
            raise Refused(f"{row.name} may hold hidden columns. Export its tables instead of the file.")
        path = self._content_store.files.get_path(row.live_id or row.content_id)
        if not path.exists():
            raise NotFound(f"The file of {row.name} is missing from InsightFlow's home. Add it again.")
        return row.name, path

    def delete_document(self, caller: Caller, name_or_id: str) -> None:
        rows = self._resolve_managed(caller, name_or_id, "change a document")
        for row in rows:
            if row.watch_id and row.origin and os.path.lexists(row.origin):
                raise Conflict(
                    f"{row.origin} is in a watched folder, so it would come back. "
                    "Delete or move the file there, or stop watching the folder."
                )
            if self.connectors.is_synced(row):
                raise Conflict(
                    f"{row.name} is synced by a connector, so it would come back. "
                    "Delete it at its source, or delete the connector."
                )
        self.writer.delete_documents(row.id for row in rows)

    def delete_collection(self, caller: Caller, name: str) -> None:
        """Deletes the collection's documents, and the watches and the connector that add to it."""
        all_watches = self.watches.list_watches(caller) if caller.is_admin else []
        watches = [watch for watch in all_watches if watch.collection == name]
        has_connector = caller.is_admin and self.connectors.has_connector(name)
        is_synced = watches or has_connector
        name, keeper = (name, ORGANIZATION) if is_synced else self.get_managed_collection(caller, name)
        if has_connector:
            self.connectors.delete_connector(caller, name)
        for watch in watches:
            self.watches.remove_watch(caller, watch.id)
        with self._content_store.lock():
            self.writer.delete_documents(self._documents.list_collection_ids(keeper, name))

    def delete_attachments(self, caller: Caller, conversation_id: str) -> None:
        with self._content_store.lock():
            self.writer.delete_documents(self._documents.list_attachment_ids(caller, conversation_id))

    def delete_private_documents(self, caller: Caller, person_id: str) -> None:
        """Deletes a removed user's private documents, and transfers the shared ones to the organisation."""
        caller.require_admin("remove someone's documents")
        with self._content_store.lock():
            self.writer.delete_documents(self._documents.list_unshared_ids(person_id))
            self._documents.transfer_to_organisation(person_id)
