"""Parses stored originals again after `PARSER_VERSION` changes."""

from contextlib import suppress

from insightflow.documents.content_store import EMBED_JOB, PARSE_JOB, ContentStore
from insightflow.documents.files import PARSER_VERSION
from insightflow.documents.repository.contents import UNFINISHED
from insightflow.documents.repository.documents import DocumentRepository, DocumentRow
from insightflow.errors import InvalidInput, TooLarge, Unavailable

_BATCH_SIZE = 10  # the most documents that a new upload can be queued behind


def advance_reparse(content_store: ContentStore) -> None:
    """Publishes the finished batch and, if nothing else is being indexed, queues the next.

    While `documents.reparsing` is set, search keeps the old passages and vectors.
    """
    documents = DocumentRepository(content_store.store)
    with suppress(Unavailable):  # the disk or the index is down: the next sweep retries
        with content_store.lock():
            if replaced_ids := documents.publish_reparsed():
                content_store.delete_unreferenced(replaced_ids)
        if content_store.repository.has_status(*UNFINISHED):
            return
        if outdated := documents.list_outdated(PARSER_VERSION, _BATCH_SIZE):
            for row in outdated:
                _enqueue_reparse(content_store, documents, row)
            content_store.wake_workers(PARSE_JOB, EMBED_JOB)


def _enqueue_reparse(content_store: ContentStore, documents: DocumentRepository, row: DocumentRow) -> None:
    files = content_store.files
    try:
        with (
            files.get_path(row.content_id).open("rb") as original,
            files.stage_file(row.name, row.kind, original) as staged,
            content_store.lock(),
        ):
            staged = staged.add_keeper_salt(row.keeper).add_encoding_salt(row.customs)
            documents.start_reparse(row, staged)
            files.commit_file(staged)
    except FileNotFoundError, InvalidInput, TooLarge:  # the original is missing, empty or over the limit
        content_store.repository.set_parser_version(row.content_id, PARSER_VERSION)
