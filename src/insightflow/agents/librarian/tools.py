"""The read-only look-ups that the model may make within its step budget."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field

from insightflow.agents.base import Run
from insightflow.agents.librarian.retrieval import Retriever
from insightflow.documents.passages import SearchableDocument
from insightflow.errors import NotFound
from insightflow.llm.tools import Tool
from insightflow.rag.calculation import evaluate_expression, format_value
from insightflow.rag.context import Context, Source, SourceSelector
from insightflow.schemas.answers import Citation

_MAX_LISTED_DOCUMENTS = 100


class SearchArguments(BaseModel):
    """Search again, in the words and the language that the document would use."""

    query: str = Field(min_length=1)
    document: str | None = Field(None, description="A document's name, to search it alone.")


class ReadArguments(BaseModel):
    """Read one page or section of a document, or the document from its start."""

    document: str = Field(description="The document's name.")
    page: int | None = None
    section: str | None = Field(None, description="Words of the section's heading.")


class ListArguments(BaseModel):
    """List the documents."""

    name_contains: str = ""


class CalculateArguments(BaseModel):
    """Evaluate an arithmetic or date expression, if a conclusion depends on a hard calculation."""

    expression: str


class DocumentTools:
    def __init__(
        self, run: Run, retriever: Retriever, selector: SourceSelector, context: Context, call_budget: int
    ) -> None:
        """`call_budget` is the number of tokens that one call may return."""
        self._run, self._retriever, self._selector = run, retriever, selector
        self._context, self._call_budget = context, call_budget

    def get_tools(self) -> list[Tool[Any]]:
        return [
            Tool("search_documents", SearchArguments, self._search_documents),
            Tool("read_document", ReadArguments, self._read_document),
            Tool("list_documents", ListArguments, self._list_documents),
            Tool(
                "calculate", CalculateArguments, lambda a: format_value(evaluate_expression(a.expression), 6)
            ),
        ]

    def _search_documents(self, arguments: SearchArguments) -> str:
        with self._run.trace_tool("search_documents", arguments.query) as use:
            among = self._find_documents(arguments.document) if arguments.document else None
            hits = self._retriever.search_passages(arguments.query, among=among)
            sources = self._retriever.select_hits(hits, self._selector, self._call_budget)
            use.result = f"{len(sources)} passages"
        return self._render_sources(sources, hits[:1])

    def _read_document(self, arguments: ReadArguments) -> str:
        location = [arguments.document, arguments.section, arguments.page and f"page {arguments.page}"]
        with self._run.trace_tool("read_document", ", ".join(map(str, filter(None, location)))) as use:
            section = (arguments.section or "").casefold()
            matches = [
                source
                for document in self._find_documents(arguments.document)
                for source in self._retriever.load_passages(document.id)
                if arguments.page in (None, source.origin.page)
                and section in " > ".join(source.headings).casefold()
            ]
            if not matches:
                raise NotFound(f"{arguments.document} has no such page or section. Use search_documents.")
            sources = self._selector.select_sources(([source] for source in matches), self._call_budget)
            use.result = f"{len(sources)} passages"
        return self._render_sources(self._retriever.flag_partial_tables(sources, self._selector), matches)

    def _list_documents(self, arguments: ListArguments) -> str:
        with self._run.trace_tool("list_documents", arguments.name_contains) as use:
            labels, name_part = self._retriever.labels, arguments.name_contains.casefold()
            matches = [
                d for d in self._retriever.visible if name_part in f"{labels[d.id]} {d.title}".casefold()
            ]
            listed = matches[:_MAX_LISTED_DOCUMENTS]
            use.result = f"{len(matches)} documents"
        self._run.record_evidence(
            passages=[Citation(n=0, document=d.name, page=None, quote="", document_id=d.id) for d in listed]
        )
        lines = [f"- {labels[d.id]}: {d.title} (collection: {d.collection or 'none'})" for d in listed]
        listing = "\n".join([f"{len(listed)} of {len(matches)} documents:", *lines])
        self._context.background.append(listing)
        self._context.is_citation_optional = True
        return listing

    def _find_documents(self, name: str) -> list[SearchableDocument]:
        labels, folded_name = self._retriever.labels, name.strip().casefold()
        matches = [
            d for d in self._retriever.visible if folded_name in (labels[d.id].casefold(), d.name.casefold())
        ]
        if not matches:
            raise NotFound(f"No document is named {name!r}. Use list_documents.")
        return matches

    def _render_sources(self, sources: Sequence[Source], requested: Sequence[Source]) -> str:
        self._run.record_evidence(passages=[source.origin for source in sources])
        parts = [self._context.add_sources(sources)]
        if any(source.key not in self._selector.selected_keys for source in requested):
            parts.append("More text matches than fits the context.")
        return "\n\n".join(filter(None, parts)) or "Nothing matches beyond the passages already shown."
