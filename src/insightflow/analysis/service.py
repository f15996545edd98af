"""Runs analyses for a caller. They need no model, and every query goes through the query service."""

from collections.abc import Sequence
from datetime import date

from insightflow.analysis.change import ChangeAnalyzer
from insightflow.analysis.mentions import cite_mentions
from insightflow.analysis.overview import OverviewBuilder
from insightflow.datasources.service import DataSourceService
from insightflow.dates import get_local_date
from insightflow.documents.search import SearchService
from insightflow.errors import Unavailable
from insightflow.llm.chat import Scope
from insightflow.rag.markdown import escape_markdown
from insightflow.schemas.analysis import ChangeAnalysis, ChangeRequest, Overview
from insightflow.settings import Settings
from insightflow.text2sql.source import BoundSource

SEARCH_HIT_COUNT = 12
MIN_SEARCHED_LETTERS = 2


class AnalysisService:
    def __init__(self, settings: Settings, databases: DataSourceService, search: SearchService) -> None:
        self._settings, self._databases, self._search = settings, databases, search

    def explain_change(
        self,
        scope: Scope,
        name: str,
        request: ChangeRequest,
        *,
        today: date | None = None,
        document_sources: Sequence[str] = (),
        conversation_id: str | None = None,
    ) -> ChangeAnalysis:
        source = BoundSource(self._databases, name, scope)
        analysis = ChangeAnalyzer(
            request, source, today or get_local_date(), self._settings.query_rows
        ).run_analysis()
        members = [
            leader.member
            for ranking in (analysis.drill_down, analysis.contributors)
            for leader in ranking[:1]
            if leader.is_significant and leader.member and _is_name(leader.member)
        ]
        labels = f"{analysis.baseline.label} {analysis.current.label}"
        for member in members:
            try:
                hits = self._search.search(
                    scope.caller,
                    f"{member} {request.table} {analysis.current.label}",
                    limit=SEARCH_HIT_COUNT,
                    sources=document_sources,
                    conversation_id=conversation_id,
                )
            except Unavailable:
                analysis.text += "\n\nThe documents could not be searched."
                break
            if citations := cite_mentions([hit.passage for hit in hits], member, labels):
                # Text with citations is rendered as Markdown, and any other as plain text.
                analysis.text = "\n\n".join(map(escape_markdown, analysis.text.split("\n\n")))
                quotes = (f"“{escape_markdown(citation.quote)}” [{citation.n}]" for citation in citations)
                analysis.text += f"\n\nThe documents mention {escape_markdown(member)}: {' '.join(quotes)}"
                analysis.citations = citations
                break
        return analysis

    def build_overview(self, scope: Scope, name: str, *, today: date | None = None) -> Overview:
        return OverviewBuilder(
            BoundSource(self._databases, name, scope), today or get_local_date()
        ).build_overview()


def _is_name(member: str) -> bool:
    """A number, a letter or a boolean would match unrelated text."""
    return sum(map(str.isalpha, member)) >= MIN_SEARCHED_LETTERS and member not in ("true", "false")
