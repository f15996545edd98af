"""The `contents` table, which has one row for each distinct file, and the passages parsed from each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import sqlalchemy as sa

from insightflow.db.tables.base import new_id, now
from insightflow.db.tables.documents import contents, documents, passages
from insightflow.documents.files import StagedFile
from insightflow.documents.repository.base import Repository
from insightflow.schemas.documents import DocumentStatus

UNPARSED: tuple[DocumentStatus, ...] = ("pending", "reading")
UNFINISHED: tuple[DocumentStatus, ...] = (*UNPARSED, "searchable")


@dataclass(frozen=True)
class Content:
    id: str
    kind: str
    status: DocumentStatus
    run: str  # changes whenever the content is queued or parsed again, which stops the earlier job
    readable: bool  # all its passages are stored
    title: str
    passages: int


@dataclass(frozen=True)
class StoredPassage:
    id: str
    content_id: str
    position: int
    page: int | None
    headings: Sequence[str]
    table_header: str | None
    text: str
    spans: Sequence[Sequence[float]]
    warning: str | None


_COLUMNS = [contents.c[field.name] for field in fields(Content)]
_CONTENTS = sa.select(*_COLUMNS)
_TRANSIENT_FAILURE = (contents.c.status == "failed") & contents.c.blameless


class ContentRepository(Repository):
    def get_content(self, content_id: str) -> Content | None:
        return self._fetch_first(Content, _CONTENTS.where(contents.c.id == content_id))

    def list_readable(self) -> list[Content]:
        return self._fetch_all(Content, _CONTENTS.where(contents.c.readable))

    def list_queued_ids(
        self, statuses: Sequence[DocumentStatus], *, excluded_ids: Sequence[str], limit: int
    ) -> list[str]:
        """Oldest first."""
        where = contents.c.status.in_(statuses), contents.c.id.not_in(excluded_ids)
        return self._fetch_scalars(
            sa.select(contents.c.id).where(*where).order_by(contents.c.queued_at).limit(limit)
        )

    def list_unreferenced_ids(self, content_ids: Iterable[str | None] | None) -> list[str]:
        """The contents that no document refers to, among `content_ids` or, if that is None, among all."""
        query = sa.select(contents.c.id).where(
            ~sa.exists().where(documents.c.content_id == contents.c.id),
            ~sa.exists().where(documents.c.live_id == contents.c.id),
        )
        if content_ids is not None:
            query = query.where(contents.c.id.in_(set(filter(None, content_ids))))
        return self._fetch_scalars(query)

    def list_version_ids(self, document_id: str) -> list[str]:
        """The document's live content, and its newest one unless that failed."""
        is_version = sa.or_(
            documents.c.live_id == contents.c.id,
            (documents.c.content_id == contents.c.id) & (contents.c.status != "failed"),
        )
        return self._fetch_scalars(sa.select(contents.c.id).where(is_version, documents.c.id == document_id))

    def has_any(self) -> bool:
        return self._has_rows(contents.c.id.is_not(None))

    def has_status(self, *statuses: DocumentStatus, excluded_id: str | None = None) -> bool:
        return self._has_rows(contents.c.status.in_(statuses), contents.c.id != excluded_id)

    def has_missing_vectors(self) -> bool:
        return self._has_rows(contents.c.readable, contents.c.status != "complete")

    def is_current(self, content: Content) -> bool:
        return self._has_rows(_match_run(content))

    def update_content(self, content: Content, **values: object) -> None:
        """Does nothing if `content.run` has been superseded."""
        self._execute_statements(contents.update().where(_match_run(content)).values(**values))

    def start_parsing(self, content: Content) -> Content | None:
        """Returns `content` with a new `run`, or None if it has been superseded."""
        update = contents.update().values(status="reading", run=new_id(), progress=0, error=None)
        with self._store.write() as connection:
            row = connection.execute(update.where(_match_run(content)).returning(*_COLUMNS)).first()
        return Content(*row) if row else None

    def requeue_transient_failures(self) -> None:
        self._execute_statements(build_requeue(_TRANSIENT_FAILURE))

    def resume_interrupted_embedding(self) -> None:
        if self._has_rows(is_interrupted := _TRANSIENT_FAILURE & contents.c.readable):
            self._execute_statements(contents.update().where(is_interrupted).values(status="searchable"))

    def restart_embedding(self, content_id: str) -> None:
        update = contents.update().where(contents.c.id == content_id, contents.c.status == "complete")
        self._execute_statements(update.values(status="searchable", progress=0))

    def set_parser_version(self, content_id: str, parser_version: int) -> None:
        update = contents.update().where(contents.c.id == content_id)
        self._execute_statements(update.values(parser_version=parser_version))

    def reset_to_unparsed(self, content_ids: Sequence[str]) -> None:
        self._execute_statements(
            passages.delete().where(passages.c.content_id.in_(content_ids)),
            build_requeue(contents.c.id.in_(content_ids)).values(readable=False, passages=0),
        )

    def mark_deleting(self, content_ids: Sequence[str]) -> None:
        """Keeps a partly deleted content from being reused if the deletion is interrupted."""
        update = contents.update().where(contents.c.id.in_(content_ids))
        self._execute_statements(
            update.values(status="failed", readable=False, blameless=False, run=new_id())
        )

    def delete_content(self, content_id: str) -> None:
        self._execute_statements(contents.delete().where(contents.c.id == content_id))

    def truncate_wal(self) -> None:
        """Deleted text stays in SQLite's write-ahead log until that is truncated."""
        if not self._store.postgres_url:
            with self._store.read() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def list_passages(self, content_id: str, start: int, count: int) -> list[StoredPassage]:
        where = passages.c.content_id == content_id, passages.c.position.between(start, start + count - 1)
        return self._fetch_all(StoredPassage, passages.select().where(*where).order_by(passages.c.position))

    def has_passages(self, content_id: str) -> bool:
        return self._has_rows(passages.c.content_id == content_id)

    def add_passages(self, batch: Sequence[StoredPassage]) -> None:
        with self._store.write() as connection:
            connection.execute(passages.insert(), [vars(passage) for passage in batch])

    def delete_passages(self, content_id: str) -> None:
        self._execute_statements(passages.delete().where(passages.c.content_id == content_id))


def build_requeue(*where: sa.ColumnElement[bool]) -> sa.Update:
    """An UPDATE that queues contents for parsing and supersedes any job that is working on them."""
    return contents.update().where(*where).values(_build_pending_values())


def get_or_enqueue(connection: sa.Connection, file: StagedFile) -> Content | None:
    """Returns the existing content for `file`, or inserts a pending one and returns None."""
    if row := connection.execute(_CONTENTS.where(contents.c.id == file.id)).first():
        return Content(*row)
    values = {"id": file.id, "kind": file.kind, "size": file.size, "parser_version": file.parser_version}
    connection.execute(contents.insert().values(**values, **_build_pending_values()))
    return None


def _build_pending_values() -> dict[str, object]:
    return {"status": "pending", "progress": 0, "error": None, "run": new_id(), "queued_at": now()}


def _match_run(content: Content) -> sa.ColumnElement[bool]:
    return (contents.c.id == content.id) & (contents.c.run == content.run)
