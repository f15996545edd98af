"""Reads passages for search and citations. Callers pass documents that are already authorized."""

from collections.abc import Sequence

import sqlalchemy as sa

from insightflow.db.tables.documents import passages
from insightflow.documents.passages import Passage, SearchableDocument
from insightflow.documents.repository.base import Repository
from insightflow.documents.repository.contents import StoredPassage

_TEXTS = sa.select(*passages.c["id", "content_id", "position", "page", "headings", "text", "table_header"])


class PassageRepository(Repository):
    def list_by_ids(
        self, passage_ids: Sequence[str], documents: Sequence[SearchableDocument]
    ) -> list[Passage]:
        by_id = {
            passage.id: passage for passage in self._list_passages(documents, passages.c.id.in_(passage_ids))
        }
        return [by_id[passage_id] for passage_id in passage_ids if passage_id in by_id]

    def list_by_document(
        self, document: SearchableDocument, positions: Sequence[int] | None
    ) -> list[Passage]:
        is_selected = sa.true() if positions is None else passages.c.position.in_(positions)
        return self._list_passages([document], (passages.c.content_id == document.content_id) & is_selected)

    def get_passage(self, content_id: str | None, passage_id: str) -> StoredPassage | None:
        where = passages.c.content_id == content_id, passages.c.id == passage_id
        return self._fetch_first(StoredPassage, passages.select().where(*where))

    def list_containing(self, content_id: str | None, substring: str) -> list[StoredPassage]:
        where = passages.c.content_id == content_id, passages.c.text.contains(substring, autoescape=True)
        return self._fetch_all(StoredPassage, passages.select().where(*where).order_by(passages.c.position))

    def list_warnings(self, content_id: str | None, passage_id: str | None, page: int | None) -> list[str]:
        """The parser's warnings for `passage_id` or, without one, for `page`."""
        is_cited = passages.c.id == passage_id if passage_id else passages.c.page == page
        query = sa.select(passages.c.warning).where(passages.c.content_id == content_id, is_cited)
        return list(filter(None, self._fetch_scalars(query.distinct())))

    def _list_passages(
        self, documents: Sequence[SearchableDocument], where: sa.ColumnElement[bool]
    ) -> list[Passage]:
        by_content = {document.content_id: document for document in documents}
        with self._store.read() as connection:
            rows = connection.execute(_TEXTS.where(where).order_by(passages.c.position)).all()
        return [
            Passage(
                id,
                document.id,
                document.name,
                document.title,
                position,
                page,
                (*headings,),
                text,
                header,
                document.url,
            )
            for id, content_id, position, page, headings, text, header in rows
            if (document := by_content.get(content_id))
        ]
