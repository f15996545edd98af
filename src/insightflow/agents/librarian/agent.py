"""Answers from documents: the best passages, whole documents, or each document in turn."""

from collections.abc import Sequence
from contextlib import suppress

from insightflow.agents.base import Finding, Run, Task
from insightflow.agents.librarian.long_tables import LongTableDetector
from insightflow.agents.librarian.retrieval import Retriever, interleave_rankings
from insightflow.agents.librarian.rewriting import is_weak_match, rewrite_query
from insightflow.agents.librarian.tabulation import Tabulator
from insightflow.agents.librarian.tools import DocumentTools
from insightflow.agents.reader import NOT_FOUND_TEXT, Reader
from insightflow.auth.callers import OWNER
from insightflow.documents.passages import SearchableDocument
from insightflow.documents.search import SearchService
from insightflow.documents.service import DocumentService
from insightflow.documents.tables import DocumentTableReader
from insightflow.errors import Unavailable
from insightflow.llm.gateway import LLMGateway
from insightflow.rag.context import Context, Source, SourceSelector
from insightflow.rag.markdown import escape_markdown
from insightflow.schemas.answers import Choice
from insightflow.settings import Settings

_MAX_CHOICES = 8
_MAX_NAMED_DOCUMENTS = 5


class Librarian:
    name = "librarian"

    def __init__(
        self, settings: Settings, models: LLMGateway, search: SearchService, documents: DocumentService
    ) -> None:
        self._summary_tokens = settings.summary_tokens
        self._models = models
        self._search = search
        self._documents = documents
        self._reader = Reader(self.name, models)
        self._tabulator = Tabulator(self.name, models, self._reader)
        self._long_tables = LongTableDetector(self.name, models, DocumentTableReader(documents))

    def warm_prompt(self) -> None:
        """Load the prompt prefix and the reranker in the background."""
        self._reader.warm_prompt()
        if self._documents.list_searchable(OWNER):
            self._search.reranker.load_in_background()

    def answer_task(self, task: Task, run: Run) -> Finding:
        finding = self._answer_task(task, run)
        if finding.status == "not_found" and (
            unread := self._documents.list_unparsed_names(run.caller, task.sources, run.conversation_id)
        ):
            finding.text += f" Still being read: {', '.join(unread)}. Ask again in a moment."
        for caveat in map(escape_markdown, self._documents.get_caveats(finding.citations)):
            finding.text += f"\n\n{caveat}"
            finding.evidence.append(caveat)
        return finding

    def _answer_task(self, task: Task, run: Run) -> Finding:
        visible = self._documents.list_searchable(run.caller, task.sources, run.conversation_id)
        if not visible:
            return Finding(agent=self.name, status="not_found", text="There are no documents to search yet.")
        retriever = Retriever(self._search, self._documents, run.caller, visible)
        selected = [document for document in visible if document.id in task.selected_sources]
        match task.coverage:
            case "each_document":
                return self._tabulator.build_table(task, run, retriever, selected or visible)
            case "whole_documents":
                candidates = selected or [d for d in visible if d.is_attachment] or visible
                if selected or len(candidates) == 1 or candidates[0].is_attachment or task.sources:
                    return self._read_documents(task, run, retriever, candidates)
                return self._ask_for_document(task, retriever)
            case "passages":
                return self._read_passages(task, run, retriever, [document.id for document in selected])

    def _read_passages(self, task: Task, run: Run, retriever: Retriever, preferred_ids: list[str]) -> Finding:
        def search_passages(query: str) -> list[Source]:
            with run.trace_tool("search_documents", query) as use:
                hits = retriever.search_passages(query, preferred_ids=preferred_ids)
                use.result = f"{len(hits)} passages"
            return hits

        hits = search_passages(task.question)
        if not hits:
            return Finding(agent=self.name, status="not_found", text=NOT_FOUND_TEXT)
        budget = self._models.get_profile(self.name).context_budget
        selector = self._reader.create_selector(2 * budget if task.effort == "thorough" else 0)
        budget = selector.remaining_budget
        if self._models.get_profile(self.name).step_budget > 1:
            budget //= 2  # the rest is for tool results
        is_exhaustive = len(hits) == sum(d.passage_count for d in retriever.visible) and selector.fits_budget(
            hits, budget
        )
        if not is_exhaustive and is_weak_match(task.question, hits):
            run.record_evidence(passages=[hits[0].origin])
            query = ""
            with suppress(Unavailable):  # the first hits remain usable, and the reader reports an outage
                query = rewrite_query(self.name, self._models, run.scope, task.question, hits[0]).strip()
            if query and query != task.question:
                rewritten_hits = search_passages(query)
                hits = [*rewritten_hits[:2], *interleave_rankings([rewritten_hits[2:], hits])]
        return self._read_sources(
            task, run, retriever, selector, retriever.select_hits(hits, selector, budget)
        )

    def _read_documents(
        self, task: Task, run: Run, retriever: Retriever, documents: Sequence[SearchableDocument]
    ) -> Finding:
        selector = self._reader.create_selector(self._summary_tokens)
        with run.trace_tool("read_document", _join_labels(retriever, documents)) as use:
            sources, truncated = retriever.select_documents(documents, task.question, selector)
            use.result = f"{len(sources)} of {sum(document.passage_count for document in documents)} passages"
        finding = self._read_sources(task, run, retriever, selector, sources)
        if truncated:
            notice = f"Only excerpts of {_join_labels(retriever, truncated)} fit the model's context."
            finding.text += f"\n\n{notice}"
            finding.evidence.append(notice)
        return finding

    def _read_sources(
        self, task: Task, run: Run, retriever: Retriever, selector: SourceSelector, sources: Sequence[Source]
    ) -> Finding:
        context = Context()
        call_budget = self._models.get_profile(self.name).context_budget // 6
        tools = DocumentTools(run, retriever, selector, context, call_budget).get_tools()
        finding = self._reader.answer_task(task, run, sources, context=context, tools=tools)
        return self._long_tables.flag_finding(finding, task, context, run)

    def _ask_for_document(self, task: Task, retriever: Retriever) -> Finding:
        """Offers the documents that match the question best, then the newest."""
        hit_ids = [hit.document_key for hit in retriever.search_passages(task.question)]
        ids = list(dict.fromkeys([*hit_ids, *(document.id for document in reversed(retriever.visible))]))
        choices = [
            Choice(
                label=retriever.labels[key],
                question=f"{task.question} ({retriever.labels[key]})",
                sources=[key],
            )
            for key in ids[:_MAX_CHOICES]
        ]
        text = "Which document do you mean?"
        return Finding(agent=self.name, status="needs_clarification", text=text, choices=choices)


def _join_labels(retriever: Retriever, documents: Sequence[SearchableDocument]) -> str:
    labels = ", ".join(retriever.labels[document.id] for document in documents[:_MAX_NAMED_DOCUMENTS])
    omitted_count = len(documents) - _MAX_NAMED_DOCUMENTS
    return f"{labels} and {omitted_count} more" if omitted_count > 0 else labels
