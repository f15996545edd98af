"""Creates, replaces and deletes documents, for uploads and for sources that are synchronized."""

import filecmp
from collections.abc import Iterable
from dataclasses import replace
from itertools import batched, count
from pathlib import Path, PurePath
from typing import BinaryIO

from insightflow.auth.callers import Caller
from insightflow.auth.repository.grants import get_keeper_for_new_resource
from insightflow.db.tables.base import new_id
from insightflow.documents.content_store import PARSE_JOB, ContentStore
from insightflow.documents.files import StagedFile
from insightflow.documents.names import (
    get_file_kind,
    normalize_collection_name,
    normalize_document_name,
    validate_origin,
)
from insightflow.documents.parsers.blocks import MEGABYTE
from insightflow.documents.reader import DocumentReader
from insightflow.documents.repository.documents import DocumentKey, DocumentRepository, DocumentRow
from insightflow.documents.spreadsheets import SpreadsheetStore
from insightflow.errors import Conflict, InvalidInput, NotFound, Refused, TooLarge
from insightflow.schemas.documents import DEFAULT_COLLECTION, Customs, Document, IfExists
from insightflow.settings import Settings

_DELETE_BATCH_SIZE = 1000


class DocumentWriter:
    """The only way to add or delete a document.

    To synchronize a collection with an external source, call `add_document` with a stable `origin` for each
    new or changed item, and `delete_documents` for the items that no longer exist.
    """

    def __init__(
        self, settings: Settings, content_store: ContentStore, spreadsheets: SpreadsheetStore
    ) -> None:
        self._quota_megabytes = settings.upload_quota_megabytes
        self._content_store = content_store
        self._documents = DocumentRepository(content_store.store)
        self._reader = DocumentReader(content_store.store)
        self._spreadsheets = spreadsheets

    def add_document(
        self,
        caller: Caller,
        name: str,
        file: BinaryIO,
        *,
        origin: str | None = None,
        collection: str | None = None,
        conversation_id: str | None = None,
        customs: Customs | None = None,
        if_exists: IfExists = "replace",
    ) -> Document:
        """Stores `file` and returns before it is parsed. `if_exists` applies when a different file has the
        same `origin` or, without one, the same `name` and `collection`."""
        name = normalize_document_name(name)
        kind, keeper = get_file_kind(name), get_keeper_for_new_resource(caller, conversation_id)
        if conversation_id and collection:
            raise InvalidInput("A file goes in a collection or in a conversation, not in both.")
        collection = normalize_collection_name(collection) if collection else None
        if origin:
            self._validate_origin(caller, origin)
        key = DocumentKey(keeper, name, origin or None, collection, conversation_id)

        with self._content_store.files.stage_file(name, kind, file) as staged, self._content_store.lock():
            staged, path = staged.add_keeper_salt(keeper), PurePath(name)
            for copy_number in count(2):
                previous = self._documents.get_by_key(key)
                is_different = previous is not None and not self._has_same_bytes(previous, staged)
                if not is_different or if_exists == "replace":
                    break
                if if_exists == "fail":
                    raise Conflict(f"A different file called {name} is already there.")
                key = replace(
                    key,
                    name=normalize_document_name(f"{path.stem} ({copy_number}){path.suffix}"),
                    origin=None,
                )
            if not caller.is_admin:
                self._check_quota(key, previous, staged)
            document = self._reader.get_document(
                caller, self._save_version(caller, key, previous, staged, customs)
            )
        if document.status == "pending":
            self._content_store.wake_workers(PARSE_JOB)
        return document.model_copy(update={"replaced": is_different})

    def apply_options(self, caller: Caller, document_id: str, customs: Customs) -> None:
        """Saves the stored original as a new version, to be parsed with `customs`."""
        files = self._content_store.files
        with self._content_store.lock():
            for row in self._documents.list_by_ids([document_id]):
                if not (path := files.get_path(row.content_id)).exists():
                    raise NotFound(
                        f"The file of {row.name} is missing from InsightFlow's home. Add it again."
                    )
                with path.open("rb") as original, files.stage_file(row.name, row.kind, original) as staged:
                    original.close()  # on Windows, an open file cannot be deleted
                    key = DocumentKey(row.keeper, row.name, row.origin, row.collection, row.conversation_id)
                    self._save_version(caller, key, row, staged.add_keeper_salt(row.keeper), customs)

    def delete_documents(self, document_ids: Iterable[str]) -> None:
        """Also deletes their tables, contents and grants. The caller is responsible for authorization."""
        with self._content_store.lock():
            for batch in batched(document_ids, _DELETE_BATCH_SIZE, strict=False):
                rows = self._documents.list_by_ids(batch)
                for row in rows:
                    if get_file_kind(row.name) == "spreadsheet":
                        self._spreadsheets.remove_spreadsheet(row.id)
                self._documents.delete_documents(batch)
                content_ids = [content_id for row in rows for content_id in (row.content_id, row.live_id)]
                self._content_store.delete_unreferenced(content_ids)
            self._documents.delete_orphaned_grants()

    def _validate_origin(self, caller: Caller, origin: str) -> None:
        validate_origin(origin)
        # A member's origin is only a label, and is never resolved on the server.
        path, home = Path(origin), self._content_store.store.home
        if caller.is_admin and path.is_absolute() and path.resolve().is_relative_to(home):
            raise Refused(f"{origin} is in InsightFlow's own home, which is never a document.")

    def _has_same_bytes(self, previous: DocumentRow, staged: StagedFile) -> bool:
        stored_path = self._content_store.files.get_path(previous.content_id)
        return stored_path.exists() and filecmp.cmp(stored_path, staged.path, shallow=False)

    def _check_quota(self, key: DocumentKey, previous: DocumentRow | None, staged: StagedFile) -> None:
        """A file that is stored twice counts once, and `previous` does not count."""
        used_bytes = self._documents.get_used_bytes(key.keeper, previous.id if previous else None, staged.id)
        if (total_bytes := used_bytes + staged.size) > self._quota_megabytes * MEGABYTE:
            raise TooLarge(
                f"{key.name} would bring your uploads to {total_bytes / MEGABYTE:,.1f} MB, and the limit is "
                f"{self._quota_megabytes:,g} MB. Delete some documents or conversations with attachments, "
                "or ask an admin to raise INSIGHTFLOW_UPLOAD_QUOTA_MEGABYTES."
            )

    def _save_version(
        self,
        caller: Caller,
        key: DocumentKey,
        previous: DocumentRow | None,
        staged: StagedFile,
        customs: Customs | None,
    ) -> str:
        """Returns the document's id. Call it with `ContentStore.lock` held."""
        document_id, merged_customs = previous.id if previous else new_id(), merge_customs(previous, customs)
        columns: dict[str, object] = {"customs": merged_customs}
        if previous is None:
            collection = None if key.conversation_id else key.collection or DEFAULT_COLLECTION
            columns |= vars(key) | {"collection": collection, "owner": caller.id}
        elif key.collection:
            columns["collection"] = key.collection
        if staged.kind == "spreadsheet":
            # Its passages come from its own tables, without the hidden columns, so they cannot be shared.
            staged = staged.add_salt(document_id, *sorted(merged_customs.values()))
        else:
            staged = staged.add_encoding_salt(merged_customs)
        self._documents.save_version(document_id, previous, staged, columns)
        self._content_store.files.commit_file(
            staged
        )  # after the row, so that a crash leaves no orphaned file
        if previous:
            self._content_store.delete_unreferenced([previous.content_id, previous.live_id])
        return document_id


def merge_customs(previous: DocumentRow | None, customs: Customs | None) -> dict[str, str]:
    """A document's parsing options apply to its later versions, unless `customs` overrides them."""
    overrides = customs.model_dump(exclude_none=True) if customs else {}
    return (previous.customs if previous else {}) | overrides
