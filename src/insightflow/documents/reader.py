"""Looks up documents and passages on behalf of a caller."""

import re
from collections.abc import Iterable, Sequence

from insightflow.auth.callers import Caller
from insightflow.auth.repository.grants import can_manage, require_manager
from insightflow.auth.repository.sample import SAMPLE_OWNER
from insightflow.db.store import Store
from insightflow.documents.names import get_file_kind, normalize_collection_name
from insightflow.documents.parsers.blocks import Paragraph, Span, normalize_text, slice_paragraph
from insightflow.documents.passages import Passage, SearchableDocument
from insightflow.documents.repository.documents import MAX_LISTED, DocumentRepository, DocumentRow
from insightflow.documents.repository.passages import PassageRepository
from insightflow.errors import Conflict, InvalidInput, NotFound
from insightflow.schemas.answers import Citation
from insightflow.schemas.documents import Box, Collection, Document, Highlight


class DocumentReader:
    def __init__(self, store: Store) -> None:
        self._documents = DocumentRepository(store)
        self._passages = PassageRepository(store)

    def get_document(self, caller: Caller, name_or_id: str) -> Document:
        return _build_document(caller, self._resolve_name(caller, name_or_id)[0])

    def list_collections(self, caller: Caller) -> list[Collection]:
        return self._documents.list_collections(caller)

    def get_shareable_document(self, caller: Caller, name_or_id: str) -> tuple[str, str]:
        """The id and the keeper of a document that `caller` may share."""
        row = self._resolve_managed(caller, name_or_id, "share a document")[0]
        if row.conversation_id:
            raise InvalidInput(f"{row.name} is attached to a conversation. Add it as a document to share it.")
        return row.id, row.keeper

    def get_managed_collection(self, caller: Caller, name: str) -> tuple[str, str]:
        """The name and the keeper of a collection that `caller` manages. Other keepers may use `name` too."""
        name = normalize_collection_name(name)
        keepers = self._documents.list_collection_keepers(caller, name)
        if not keepers:
            raise NotFound(f"There is no collection called {name}.")
        keeper = min(keepers, key=lambda candidate: (not can_manage(caller, candidate), candidate))
        require_manager(caller, keeper, "share or remove a collection")
        return name, keeper

    def list_searchable(
        self, caller: Caller, names: Sequence[str] = (), conversation_id: str | None = None
    ) -> list[SearchableDocument]:
        """The documents to search, one for each distinct content. `names` are collections or documents."""
        documents = self._documents.list_searchable(caller, names, conversation_id)
        return list({document.content_id: document for document in documents}.values())

    def list_unparsed_names(
        self, caller: Caller, names: Sequence[str] = (), conversation_id: str | None = None
    ) -> list[str]:
        """The names of up to three documents that a search would miss because they are not yet parsed."""
        return [row.name for row in self._documents.list_unparsed(caller, names, conversation_id, limit=3)]

    def get_passages(
        self, passage_ids: Sequence[str], documents: Sequence[SearchableDocument]
    ) -> list[Passage]:
        """In the order of `passage_ids`, without those that are deleted or belong to none of `documents`."""
        return self._passages.list_by_ids(passage_ids, documents)

    def list_passages(
        self, caller: Caller, document_id: str, positions: Sequence[int] | None = None
    ) -> list[Passage]:
        document = self._documents.get_searchable(caller, document_id)
        return self._passages.list_by_document(document, positions) if document else []

    def get_caveats(self, citations: Iterable[Citation]) -> list[str]:
        """Warnings for `citations`: unparsed content on a cited page, or a stale version."""
        caveats: list[str] = []
        for citation in citations:
            if citation.document_id and (row := self._documents.get_document(citation.document_id)):
                warnings = self._passages.list_warnings(row.live_id, citation.passage_id, citation.page)
                caveats += [
                    f"{row.name}: {text}" for text in (_describe_stale_version(row), *warnings) if text
                ]
        return list(dict.fromkeys(caveats))

    def get_highlight(
        self, caller: Caller, name_or_id: str, passage_id: str, quote: str | None = None
    ) -> Highlight:
        """The position on its page of a passage, or of `quote` within it."""
        document = self._resolve_name(caller, name_or_id)[0]
        passage = self._passages.get_passage(document.live_id, passage_id)
        if passage is None and quote and quote.strip():  # reparsing gives passages new ids
            candidates = self._passages.list_containing(document.live_id, max(quote.split(), key=len))
            passage = next(
                (candidate for candidate in candidates if _find_quote(quote, candidate.text)), None
            )
        if passage is None:
            raise NotFound(f"{document.name} has no such passage. It may have changed since it was cited.")
        match = _find_quote(quote or passage.text, passage.text)
        if not match:
            raise NotFound("That quotation is not in the passage.")
        spans = slice_paragraph(
            Paragraph(passage.text, [Span._make(span) for span in passage.spans]), *match.span()
        ).spans
        return Highlight(
            document_id=document.id,
            document=document.name,
            page=passage.page,
            headings=list(passage.headings),
            table_header=passage.table_header,
            text=passage.text,
            start=match.start(),
            end=match.end(),
            boxes=[Box(left=span.left, top=span.top, right=span.right, bottom=span.bottom) for span in spans],
        )

    def _resolve_managed(self, caller: Caller, name_or_id: str, action: str) -> list[DocumentRow]:
        """A document shared with `caller` does not make the name of their own document ambiguous."""
        try:
            return self._resolve_name(caller, name_or_id, managed_only=True)
        except NotFound:
            require_manager(caller, self._resolve_name(caller, name_or_id)[0].keeper, action)
            raise

    def _resolve_name(
        self, caller: Caller, name_or_id: str, *, managed_only: bool = False
    ) -> list[DocumentRow]:
        """The documents that match `name_or_id`. Raises `Conflict` unless they all have the same content."""
        name_or_id = normalize_text(name_or_id)
        rows = self._documents.find_documents(caller, name_or_id, managed_only=managed_only)
        if not rows:
            raise NotFound(f"There is no document called {name_or_id}.")
        if len({row.content_id for row in rows}) > 1:
            choices = "; ".join(
                f"{row.id} ({_redact_origin(caller, row) or row.collection or 'attached'})"
                for row in rows[:10]
            )
            raise Conflict(f"{len(rows)} documents are called {name_or_id}. Give the id of one: {choices}.")
        return rows

    def list_documents(
        self,
        caller: Caller,
        *,
        collection: str | None = None,
        conversation_id: str | None = None,
        limit: int = MAX_LISTED,
        offset: int = 0,
    ) -> Sequence[Document]:
        """The documents in `collection`, the attachments of `conversation_id`, or all but attachments."""
        rows = self._documents.list_usable(caller, collection, conversation_id, limit, offset)
        return [_build_document(caller, row) for row in rows]


def may_have_hidden_columns(caller: Caller, row: DocumentRow) -> bool:
    """Whether the document may have sheets or columns that are hidden from `caller`."""
    return not can_manage(caller, row.keeper) and get_file_kind(row.name) == "spreadsheet"


def _find_quote(quote: str, text: str) -> re.Match[str] | None:
    return re.search(r"\s+".join(map(re.escape, quote.split())), text)


def _describe_stale_version(row: DocumentRow) -> str | None:
    if row.live_id in (None, row.content_id):
        return None
    if row.reparsing:
        message = "Answers cite the text that an earlier release extracted, because parsing it again failed."
        return message if row.status == "failed" and not row.readable else None
    reason = "could not be read" if row.status == "failed" else "is still being read"
    return f"Answers cite the previous version, because the newest one {reason}."


def _is_awaiting_vectors(row: DocumentRow) -> bool:
    """Whether an outage interrupted embedding, which the sweep resumes."""
    return bool(row.error and row.blameless and row.readable)


def _redact_origin(caller: Caller, row: DocumentRow) -> str | None:
    """An origin is a path on the server or on a user's machine, so only the keeper sees it."""
    return row.origin if can_manage(caller, row.keeper) else None


def _redact_error(caller: Caller, row: DocumentRow) -> str | None:
    """A server error names hosts and paths, and a spreadsheet's error can quote a hidden column."""
    if _is_awaiting_vectors(row):
        cause = f" {row.error}" if caller.is_admin else ""
        return f"It is found by keyword. Search by meaning follows once embedding works again.{cause}"
    if row.error and row.blameless and not caller.is_admin:
        return "The server could not read it, through no fault of the file. Retry it, or tell an admin."
    if row.error and may_have_hidden_columns(caller, row):
        return "It could not be read. Whoever added it can see why."
    return row.error


def _build_document(caller: Caller, row: DocumentRow) -> Document:
    warnings = [] if may_have_hidden_columns(caller, row) else row.warnings
    status = "searchable" if _is_awaiting_vectors(row) else row.status
    if status == "failed" and (stale_warning := _describe_stale_version(row)):
        warnings = [stale_warning]
    elif status == "failed" and row.live_id:
        warnings = [*warnings, "It is found by keyword only, until a retry succeeds."]
    fields = vars(row) | {
        "status": status,
        "title": row.title or row.name.rpartition(".")[0],
        "sample": row.owner == SAMPLE_OWNER,
        "origin": _redact_origin(caller, row),
        "error": _redact_error(caller, row),
        "warnings": warnings,
        "keeper": row.keeper or None,
        "can_manage": can_manage(caller, row.keeper),
    }
    return Document.model_validate(fields)
