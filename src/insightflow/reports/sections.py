"""Loads a section's data: its query's rows, and the caveats that code derives from them."""

from contextlib import suppress

from insightflow.datasources.service import DataSourceService
from insightflow.datasources.terms import find_named_terms
from insightflow.dates import get_local_date
from insightflow.documents.service import DocumentService
from insightflow.errors import NotFound
from insightflow.llm.chat import Scope
from insightflow.schemas.answers import Query
from insightflow.schemas.reports import ReportSection
from insightflow.text2sql.caveats import build_caveats, describe_filter_use
from insightflow.text2sql.default_filters import apply_default_filters
from insightflow.text2sql.metrics import find_metric_uses
from insightflow.text2sql.resolved_query import ResolvedQuery
from insightflow.text2sql.source import QUERY_ERRORS, BoundSource


class SectionLoader:
    def __init__(self, databases: DataSourceService, documents: DocumentService) -> None:
        self._databases, self._documents = databases, documents

    def annotate_section(self, section: ReportSection, scope: Scope) -> None:
        """Add the caveats, metrics and default filters of a section that was just answered."""
        section.caveats = self._list_caveats(section, scope)
        if query := section.query:
            with suppress(NotFound, *QUERY_ERRORS):
                catalog = self._databases.catalogs.get_catalog(scope.caller, query.source)
                resolved = ResolvedQuery(query.sql, catalog)
                metrics = find_named_terms(" ".join([section.question, *query.columns]), catalog.metrics)
                uses = find_metric_uses(resolved, metrics)
                section.notes += dict.fromkeys(f"It uses the metric “{use.metric.name}”." for use in uses)
                section.notes += map(describe_filter_use, apply_default_filters(resolved))

    def refresh_section(self, section: ReportSection, scope: Scope) -> bool:
        """Update `section` in place, apart from its text. Return whether its rows changed."""
        has_changed = False
        if old := section.query:
            new = self._databases.queries.run_query(scope.caller, old.source, old.sql, scope.cancelled)
            has_changed = (new.columns, new.rows, new.truncated) != (old.columns, old.rows, old.truncated)
            if new.columns == old.columns and has_chart(old) and has_chart(new):
                new.chart = old.chart  # a revision may have chosen its kind
            section.query = new
        section.caveats = self._list_caveats(section, scope)
        if outdated := self._find_outdated_documents(section, scope):
            section.status = "unsure"
            section.caveats += [
                f"{name} has changed since it was quoted, so this may be out of date." for name in outdated
            ]
        return has_changed

    def _list_caveats(self, section: ReportSection, scope: Scope) -> list[str]:
        caveats = self._documents.get_caveats(section.citations)
        if not (query := section.query):
            return caveats
        try:
            source = BoundSource(self._databases, query.source, scope)
            resolved = ResolvedQuery(query.sql, source.catalog)
        except (NotFound, *QUERY_ERRORS):  # a query across sources has no single catalog
            return [*caveats, *query.warnings]
        return [*caveats, *build_caveats(resolved, query, [], source, get_local_date())]

    def _find_outdated_documents(self, section: ReportSection, scope: Scope) -> list[str]:
        names = []
        for cited in section.citations:
            if cited.document_id and cited.passage_id:
                try:
                    self._documents.get_highlight(
                        scope.caller, cited.document_id, cited.passage_id, cited.quote
                    )
                except NotFound:
                    names.append(cited.document)
        return [*dict.fromkeys(names)]


def has_chart(query: Query) -> bool:
    """A single figure is no chart: the prose states it."""
    return query.chart is not None and query.chart.x is not None
