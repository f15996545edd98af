"""The directory of sources that a caller may use, as the model sees it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain

from insightflow.agents.state import Route
from insightflow.auth.callers import Caller
from insightflow.datasources.service import DataSourceService
from insightflow.documents.name_matching import label_documents
from insightflow.documents.passages import SearchableDocument
from insightflow.documents.search import SearchService
from insightflow.documents.service import DocumentService
from insightflow.errors import Unavailable
from insightflow.llm.gateway import LLMGateway
from insightflow.llm.tokens import estimate_tokens, take_within_budget
from insightflow.research.service import WebSearchService
from insightflow.schemas.answers import Question
from insightflow.schemas.databases import Source
from insightflow.schemas.documents import DEFAULT_COLLECTION
from insightflow.sql.catalog import Catalog
from insightflow.text2sql.table_retrieval import rank_tables

ALL_DOCUMENTS, WEB = "all documents", "web"
_DATABASES_HEADING = "Databases, for any total, count, ranking, list or record:"
_DOCUMENTS_HEADING = "Documents, for rules, explanations and what no database records:"
_MAX_TITLE_LENGTH = 80
_MAX_DESCRIPTION_LENGTH = 200
_SEARCH_HIT_COUNT = 12
_MATCHED_TABLE_COUNT = 5


@dataclass(frozen=True)
class Directory:
    text: str  # stable between questions, so that the server's prefix cache holds
    matches: str  # entries retrieved for this question, when `text` cannot list everything
    routes: dict[str, Route]  # by the name that the model writes
    unknown_databases: list[str] = field(default_factory=list)  # unreachable, with no known tables

    def resolve_routes(self, names: Iterable[str]) -> list[Route]:
        """The routes for `names`, in order. Documents share one route, and unknown names are dropped."""
        by_name = {name.casefold(): route for name, route in self.routes.items()} | self.routes
        routes = [route for name in names if (route := by_name.get(name) or by_name.get(name.casefold()))]
        document_ids = [key for route in routes if route.agent == "librarian" for key in route.sources]
        merged = Route("librarian", [*dict.fromkeys(document_ids)])
        routes = [merged if route.agent == "librarian" else route for route in routes]
        return [route for index, route in enumerate(routes) if route not in routes[:index]]

    def list_names(self, agent: str) -> list[str]:
        return [name for name, route in self.routes.items() if route.agent == agent]


class DirectoryBuilder:
    def __init__(
        self,
        llm: LLMGateway,
        databases: DataSourceService,
        documents: DocumentService,
        search: SearchService,
        research: WebSearchService,
    ) -> None:
        self._llm = llm
        self._databases, self._documents = databases, documents
        self._search, self._research = search, research
        # An unreachable database keeps its entry, so that its questions fail instead of going elsewhere.
        self._last_catalogs: dict[tuple[str, str, datetime], Catalog] = {}

    def build_directory(self, caller: Caller, question: Question, token_budget: int) -> Directory:
        scope = (caller, question.sources or (), question.conversation_id)
        sources = (
            self._databases.list_queryable_sources(*scope)
            if question.mode in ("auto", "sql", "dashboard")
            else []
        )
        documents = self._documents.list_searchable(*scope) if question.mode in ("auto", "documents") else []
        catalogs = {source.name: self._get_catalog(caller, source) for source in sources}
        routes = {name: Route("analyst", [name]) for name in catalogs}
        document_labels = label_documents(documents)
        sections: list[str] = []
        matches: list[str] = []

        document_lines = [_describe_document(label, document) for label, document in document_labels.items()]
        document_tokens = min(estimate_tokens("\n".join(document_lines)), token_budget // 2)
        if catalogs:
            lines, abridged = _describe_databases(catalogs, token_budget - document_tokens)
            sections.append("\n".join([_DATABASES_HEADING, *lines]))
            matches += [self._match_tables(catalog, question.message) for catalog in abridged]

        if documents or (
            question.mode in ("auto", "documents") and self._documents.list_unparsed_names(*scope)
        ):
            collections = _group_by_collection(documents)
            document_budget = token_budget - estimate_tokens("\n".join(sections))
            listed_count = len(take_within_budget(document_lines, document_budget))
            lines = document_lines[:listed_count]
            if listed_count < len(documents) or not documents:
                lines.append(f"- {ALL_DOCUMENTS}: {len(documents)} in total")
            lines += [
                f"- {name}: a collection of {len(ids)} documents"
                for name, ids in collections.items()
                if name != DEFAULT_COLLECTION or len(collections) > 1
            ]
            sections.append("\n".join([_DOCUMENTS_HEADING, *lines]))
            listed = dict(list(document_labels.items())[:listed_count])
            if listed_count < len(documents):
                retrieved = self._match_documents(document_labels, question.message)
                matches += [_describe_document(label, document) for label, document in retrieved.items()]
                listed |= retrieved
            document_ids = {ALL_DOCUMENTS: [], **collections, **{name: [d.id] for name, d in listed.items()}}
            # A database keeps its name. A collection of the same name is covered by ALL_DOCUMENTS.
            routes |= {
                name if name not in catalogs else f"{name} (documents)": Route("librarian", ids)
                for name, ids in document_ids.items()
            }

        if question.mode in ("web", "news") or (
            question.mode == "auto" and self._research.is_enabled and not question.sources
        ):
            name = WEB if WEB not in routes else f"{WEB} search"
            sections.append(f"Internet:\n- {name}: public facts and news, not the organisation's own")
            routes[name] = Route("researcher")
        unknown = [name for name, catalog in catalogs.items() if catalog is None]
        return Directory("\n".join(sections) or "No sources.", "\n".join(matches), routes, unknown)

    def _get_catalog(self, caller: Caller, source: Source) -> Catalog | None:
        key = (caller.id, source.name, source.created_at)  # a catalog follows its caller's grants
        try:
            catalog = self._last_catalogs[key] = self._databases.catalogs.get_catalog(caller, source.name)
        except Unavailable:
            return self._last_catalogs.get(key)
        return catalog

    def _match_tables(self, catalog: Catalog, message: str) -> str:
        tables = rank_tables(catalog, message, (), self._llm.get_embedder)[:_MATCHED_TABLE_COUNT]
        return f"- {catalog.source}: {', '.join(table.key for table in tables)}"

    def _match_documents(
        self, labels: dict[str, SearchableDocument], message: str
    ) -> dict[str, SearchableDocument]:
        """The documents whose file name is in `message`, those attached to it, and the best search hits."""
        hits = self._search.search_documents([*labels.values()], message, limit=_SEARCH_HIT_COUNT)
        hit_ids, folded_message = {hit.passage.document_id for hit in hits}, message.casefold()
        return {
            label: document
            for label, document in labels.items()
            if document.id in hit_ids or document.is_attachment or document.name.casefold() in folded_message
        }


def _group_by_collection(documents: Sequence[SearchableDocument]) -> dict[str, list[str]]:
    collections: dict[str, list[str]] = {}
    for document in documents:
        if document.collection:
            collections.setdefault(document.collection, []).append(document.id)
    return collections


def _describe_document(label: str, document: SearchableDocument) -> str:
    title = " ".join(document.title.split())[:_MAX_TITLE_LENGTH]
    line = f"- {label}" if document.name.startswith(title) else f"- {label}: {title}"
    return f"{line} (attached to this conversation)" if document.is_attachment else line


def _describe_databases(
    catalogs: dict[str, Catalog | None], token_budget: int
) -> tuple[list[str], list[Catalog]]:
    """One line for each database, largest first, and the databases whose tables are not all named.

    The smallest is described first, so the part of its share that it does not use goes to the larger ones.
    """
    lines: dict[str, str] = {}
    abridged = []
    by_size = sorted(catalogs.items(), key=lambda item: len(item[1].tables) if item[1] else 0)
    for index, (name, catalog) in enumerate(by_size):
        if catalog is None:
            lines[name] = f"- {name}: cannot be read now"
            continue
        share = token_budget // (len(by_size) - index)
        with_columns = (
            f"{table.key}({', '.join(column.name for column in table.columns)})" for table in catalog.tables
        )
        tables = take_within_budget(with_columns, share)
        if len(tables) < len(catalog.tables):
            tables = take_within_budget((table.key for table in catalog.tables), share)
        if omitted_count := len(catalog.tables) - len(tables):
            tables.append(f"and {omitted_count} more tables")
            abridged.append(catalog)
        description = " ".join(catalog.description.split())[:_MAX_DESCRIPTION_LENGTH]
        names = [*(metric.name for metric in catalog.metrics), *(term.name for term in catalog.terms)]
        terms = take_within_budget(names, share // 4)
        lines[name] = f"- {name}: {', '.join(filter(None, chain([description], tables, terms)))}"
        token_budget -= estimate_tokens(lines[name])
    names = sorted(catalogs, key=lambda name: -_get_magnitude(catalogs[name]))
    return [lines[name] for name in names], abridged


def _get_magnitude(catalog: Catalog | None) -> int:
    """The digit count of the row count, which survives inserts. A small model favors the first entry."""
    return len(str(sum(table.rows or 0 for table in catalog.tables))) if catalog else 0
