"""The `documents` table. A method that takes a `caller` returns only what that caller may use."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.directory import get_user_names
from insightflow.auth.repository.grants import (
    ORGANIZATION,
    Condition,
    can_use_document,
    is_in_conversation_scope,
    is_managed_by,
)
from insightflow.auth.repository.sample import is_default_candidate
from insightflow.db.tables.base import now
from insightflow.db.tables.databases import sources
from insightflow.db.tables.documents import connectors, contents, documents, watches
from insightflow.db.tables.grants import grants
from insightflow.documents.files import StagedFile
from insightflow.documents.passages import SearchableDocument
from insightflow.documents.repository.base import Repository
from insightflow.documents.repository.contents import UNPARSED, build_requeue, get_or_enqueue
from insightflow.schemas.documents import DEFAULT_COLLECTION, Collection, DocumentStatus

MAX_LISTED = 1000


@dataclass(frozen=True)
class DocumentRow:
    """A document and, from `kind` on, the content whose status it reports."""

    id: str
    name: str
    origin: str | None
    collection: str | None
    conversation_id: str | None
    owner: str
    keeper: str
    content_id: str
    live_id: str | None
    reparsing: bool
    source: str | None
    customs: dict[str, str]
    watch_id: str | None
    stamp: str | None
    url: str | None
    updated_at: datetime
    kind: str
    status: DocumentStatus
    progress: float
    error: str | None
    blameless: bool
    readable: bool
    warnings: list[str]
    title: str
    size: int
    pages: int | None
    passages: int


@dataclass(frozen=True)
class DocumentKey:
    """Identifies a document: by `origin` or, without one, by `name` and `collection`."""

    keeper: str
    name: str
    origin: str | None
    collection: str | None
    conversation_id: str | None


_COLUMNS = sa.select(
    documents,
    *contents.c["kind", "status", "progress", "error", "blameless", "readable", "warnings"],
    *contents.c["title", "size", "pages", "passages"],
).select_from(documents)
_NEWEST = contents.alias()
# A document reports its live content during a reparse, unless the parser fails.
_IS_REPARSING = documents.c.reparsing & ~sa.exists().where(
    _NEWEST.c.id == documents.c.content_id, _NEWEST.c.status == "failed", ~_NEWEST.c.readable
).correlate(documents)
_DOCUMENTS = _COLUMNS.join(
    contents, contents.c.id == sa.case((_IS_REPARSING, documents.c.live_id), else_=documents.c.content_id)
).order_by(documents.c.name, documents.c.id)


class DocumentRepository(Repository):
    def get_document(self, document_id: str) -> DocumentRow | None:
        return self._get_where(documents.c.id == document_id)

    def get_by_key(self, key: DocumentKey) -> DocumentRow | None:
        where = [documents.c[name] == getattr(key, name) for name in ("origin", "conversation_id", "keeper")]
        if key.origin is None:
            where.append(documents.c.name == key.name)
            if key.conversation_id is None:
                where.append(documents.c.collection == (key.collection or DEFAULT_COLLECTION))
        return self._get_where(*where)

    def get_by_content(self, content_id: str) -> DocumentRow | None:
        return self._get_where((documents.c.content_id == content_id) | (documents.c.live_id == content_id))

    def get_encoding(self, content_id: str) -> str | None:
        row = self._get_where(documents.c.content_id == content_id)
        return row.customs.get("encoding") if row else None

    def find_documents(self, caller: Caller, name_or_id: str, *, managed_only: bool) -> list[DocumentRow]:
        """Matches by id or origin, else by exact name, else by name in any case."""
        permitted = [
            can_use_document(caller),
            *([is_managed_by(caller, documents.c.keeper)] if managed_only else []),
        ]
        for condition in (
            (documents.c.id == name_or_id) | (documents.c.origin == name_or_id),
            (documents.c.name == name_or_id) & documents.c.conversation_id.is_(None),
            sa.func.lower(documents.c.name) == sa.func.lower(name_or_id),
        ):
            if rows := self._list_where(condition, *permitted):
                return rows
        return []

    def list_usable(
        self, caller: Caller, collection: str | None, conversation_id: str | None, limit: int, offset: int
    ) -> list[DocumentRow]:
        where = [can_use_document(caller), documents.c.conversation_id == (conversation_id or None)]
        if collection:
            where.append(documents.c.collection == collection)
        return self._list_where(*where, limit=limit, offset=offset)

    def list_by_ids(self, document_ids: Sequence[str]) -> list[DocumentRow]:
        return self._list_where(documents.c.id.in_(document_ids), limit=len(document_ids))

    def list_unparsed(
        self, caller: Caller, selection: Sequence[str], conversation_id: str | None, limit: int
    ) -> list[DocumentRow]:
        scope = _build_scope(caller, selection, conversation_id)
        return self._list_where(contents.c.status.in_(UNPARSED), scope, limit=limit)

    def list_outdated(self, parser_version: int, limit: int) -> list[DocumentRow]:
        where = contents.c.parser_version < parser_version, contents.c.kind != "spreadsheet"
        query = _COLUMNS.join(contents, contents.c.id == documents.c.content_id).where(*where)
        return self._fetch_all(DocumentRow, query.limit(limit))

    def get_searchable(self, caller: Caller, document_id: str) -> SearchableDocument | None:
        return next(
            iter(self._list_searchable(documents.c.id == document_id, can_use_document(caller))), None
        )

    def list_searchable(
        self, caller: Caller, selection: Sequence[str], conversation_id: str | None
    ) -> list[SearchableDocument]:
        """Least recently updated first."""
        return self._list_searchable(_build_scope(caller, selection, conversation_id))

    def list_collections(self, caller: Caller) -> list[Collection]:
        name = documents.c.collection
        can_manage = sa.func.count().filter(is_managed_by(caller, documents.c.keeper)) > 0
        query = sa.select(
            name.label("name"), sa.func.count().label("documents"), can_manage.label("can_manage")
        ).where(name.is_not(None), can_use_document(caller))
        return self._fetch_all(Collection, query.group_by(name).order_by(name).limit(MAX_LISTED))

    def list_collection_keepers(self, caller: Caller, collection: str) -> list[str]:
        where = documents.c.collection == collection, can_use_document(caller)
        return self._fetch_scalars(sa.select(documents.c.keeper).where(*where).distinct())

    def list_collection_ids(self, keeper: str, collection: str) -> list[str]:
        return self._list_ids(documents.c.collection == collection, documents.c.keeper == keeper)

    def list_attachment_ids(self, caller: Caller, conversation_id: str) -> list[str]:
        permitted = sa.true() if caller.is_admin else documents.c.keeper == caller.id
        return self._list_ids(documents.c.conversation_id == conversation_id, permitted)

    def list_unshared_ids(self, person_id: str) -> list[str]:
        targets = sa.select(grants.c.target).where(grants.c.keeper == person_id)
        is_shared = sa.or_(
            documents.c.collection.in_(targets.where(grants.c.kind == "collection")),
            documents.c.id.in_(targets),
            documents.c.id.in_(sa.select(sources.c.document_id).where(sources.c.id.in_(targets))),
        )
        is_attachment = documents.c.conversation_id.is_not(None)
        return self._list_ids(documents.c.keeper == person_id, is_attachment | ~is_shared)

    def get_used_bytes(self, keeper: str, excluded_document_id: str | None, excluded_content_id: str) -> int:
        """The total size of `keeper`'s files, counting each distinct content once."""
        is_counted = (documents.c.keeper == keeper) & (documents.c.id != excluded_document_id)
        versions = sa.union(*(sa.select(c).where(is_counted) for c in documents.c["content_id", "live_id"]))
        where = contents.c.id.in_(versions), contents.c.id != excluded_content_id
        return int(self._fetch_scalars(sa.select(sa.func.sum(contents.c.size)).where(*where))[0] or 0)

    def save_version(
        self, document_id: str, previous: DocumentRow | None, file: StagedFile, columns: Mapping[str, object]
    ) -> None:
        """Inserts the document, or updates `previous`, with `columns` and `file` as its newest content."""
        values, is_spreadsheet = dict(columns), file.kind == "spreadsheet"
        is_new_version = previous is None or previous.content_id != file.id
        requeue = build_requeue(contents.c.id == file.id)
        with self._store.write() as connection:
            content = get_or_enqueue(connection, file)
            if content and is_new_version and is_spreadsheet:
                # This reverts to the live version, whose tables may have been replaced.
                connection.execute(requeue.values(readable=False))
                values["live_id"] = None
            elif content and content.status == "failed":
                connection.execute(requeue)
            if is_new_version:
                values |= {"content_id": file.id, "updated_at": now(), "reparsing": False}
                if content and content.readable and not is_spreadsheet:
                    values["live_id"] = file.id
            statement = _build_update(document_id) if previous else documents.insert().values(id=document_id)
            connection.execute(statement.values(values))

    def rename_document(self, document_id: str, name: str, collection: str | None) -> None:
        update = _build_update(document_id).values(name=name, collection=collection)
        self._execute_statements(update, _build_orphaned_grants_delete())

    def set_source(self, document_id: str, source: str) -> bool:
        """Returns whether the document still exists."""
        with self._store.write() as connection:
            return bool(connection.execute(_build_update(document_id).values(source=source)).rowcount)

    def requeue_if_failed(self, row: DocumentRow) -> None:
        self._execute_statements(
            build_requeue(contents.c.id == row.content_id, contents.c.status == "failed")
        )

    def start_reparse(self, row: DocumentRow, file: StagedFile) -> None:
        """Leaves the document alone if its content has changed since `row` was read."""
        update = _build_update(row.id).where(documents.c.content_id == row.content_id)
        reparsing = documents.c.live_id.is_not_distinct_from(row.content_id)
        with self._store.write() as connection:
            get_or_enqueue(connection, file)
            connection.execute(update.values(content_id=file.id, reparsing=reparsing))

    def publish_parsed(self, content_id: str) -> Sequence[str | None]:
        """Makes the content live in one transaction, and returns the ids of the contents that it replaces."""
        is_waiting = (documents.c.content_id == content_id) & ~documents.c.reparsing
        with self._store.write() as connection:
            replaced_ids = connection.scalars(sa.select(documents.c.live_id).where(is_waiting)).all()
            connection.execute(documents.update().where(is_waiting).values(live_id=content_id))
            update = contents.update().where(contents.c.id == content_id)
            connection.execute(update.values(status="searchable", readable=True, progress=0))
        return replaced_ids

    def publish_reparsed(self) -> Sequence[str | None]:
        """Makes each reparsed content that has all its vectors live, and returns the replaced content ids."""
        is_embedded = sa.exists().where(
            contents.c.id == documents.c.content_id, contents.c.status == "complete"
        )
        is_ready = is_embedded & documents.c.live_id.is_distinct_from(documents.c.content_id)
        if replaced_ids := self._fetch_scalars(sa.select(documents.c.live_id).where(is_ready)):
            update = documents.update().values(live_id=documents.c.content_id, reparsing=False)
            self._execute_statements(update.where(is_ready))
        return replaced_ids

    def transfer_to_organisation(self, person_id: str) -> None:
        """Makes the organisation the keeper of the person's documents, sources and grants."""
        with self._store.write() as connection:
            # Without a suffix, a collection would merge with the organisation's and inherit its grants.
            person_name = get_user_names(connection, [person_id])[person_id].replace("/", " ")
            suffix = f" (from {person_name}, {person_id[:6]})"

            def add_suffix(name: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
                return sa.func.substr(name, 1, 128).concat(suffix)

            update = grants.update().where(grants.c.keeper == person_id, grants.c.kind == "collection")
            connection.execute(update.values(target=add_suffix(grants.c.target)))
            update = documents.update().where(documents.c.keeper == person_id)
            connection.execute(update.values(collection=add_suffix(documents.c.collection), origin=None))
            for table in (documents, sources, grants):
                update = table.update().where(table.c.keeper == person_id)
                connection.execute(update.values(keeper=ORGANIZATION))

    def delete_documents(self, document_ids: Iterable[str]) -> None:
        self._execute_statements(documents.delete().where(documents.c.id.in_(document_ids)))

    def delete_orphaned_grants(self) -> None:
        self._execute_statements(_build_orphaned_grants_delete())

    def _get_where(self, *where: Condition) -> DocumentRow | None:
        return self._fetch_first(DocumentRow, _DOCUMENTS.where(*where).limit(1))

    def _list_where(self, *where: Condition, limit: int = MAX_LISTED, offset: int = 0) -> list[DocumentRow]:
        return self._fetch_all(DocumentRow, _DOCUMENTS.where(*where).limit(limit).offset(offset))

    def _list_ids(self, *where: Condition) -> list[str]:
        return self._fetch_scalars(sa.select(documents.c.id).where(*where))

    def _list_searchable(self, *where: Condition) -> list[SearchableDocument]:
        query = sa.select(
            *documents.c["id", "name", "live_id", "collection", "conversation_id", "url"],
            *contents.c["title", "passages"],
        ).join(contents, (contents.c.id == documents.c.live_id) & (contents.c.passages > 0))
        with self._store.read() as connection:
            rows = connection.execute(query.where(*where).order_by(documents.c.updated_at)).all()
        return [
            SearchableDocument(
                id,
                name,
                title or name.rpartition(".")[0],
                count,
                live_id,
                collection,
                bool(conversation),
                url,
            )
            for id, name, live_id, collection, conversation, url, title, count in rows
        ]


def _build_update(document_id: str) -> sa.Update:
    return documents.update().where(documents.c.id == document_id)


def _build_scope(caller: Caller, selection: Sequence[str], conversation_id: str | None) -> Condition:
    """`selection` holds document ids, document names and collection names. If empty, it selects all."""
    scope = is_in_conversation_scope(documents, conversation_id) & can_use_document(caller)
    if not selection:
        return scope & is_default_candidate(caller, documents, conversation_id)
    lowercase = [name.lower() for name in selection]
    columns = documents.c["id", "name", "collection"]
    return scope & sa.or_(*(c.in_(selection) | sa.func.lower(c).in_(lowercase) for c in columns))


def _build_orphaned_grants_delete() -> sa.Delete:
    """A collection's grants end with its last document, so a later collection of its name starts private."""
    in_collection = (documents.c.collection == grants.c.target) & (documents.c.keeper == grants.c.keeper)
    synced_names = sa.union(sa.select(watches.c.collection), sa.select(connectors.c.name))
    is_synced = grants.c.target.in_(synced_names) & (grants.c.keeper == ORGANIZATION)
    no_collection = (grants.c.kind == "collection") & ~sa.exists().where(in_collection) & ~is_synced
    no_document = (grants.c.kind == "document") & ~sa.exists().where(documents.c.id == grants.c.target)
    return grants.delete().where(no_collection | no_document)
