"""Presents a change analysis or an overview as the analyst's finding."""

from collections.abc import Sequence

from insightflow.agents.analyst.change import explain_change
from insightflow.agents.analyst.generation import AGENT
from insightflow.agents.analyst.summary import localize_notice
from insightflow.agents.base import Finding, Run, Task
from insightflow.analysis.service import AnalysisService
from insightflow.analysis.sides import NoRows
from insightflow.datasources.engines.session import QueryTimeout
from insightflow.llm.chat import Message
from insightflow.llm.gateway import LLMGateway
from insightflow.rag.citations import find_marks
from insightflow.schemas.answers import Choice, Query
from insightflow.schemas.events import QueryResult
from insightflow.text2sql.schema_context import SchemaContext


class AnalysisPresenter:
    def __init__(self, models: LLMGateway, analyses: AnalysisService) -> None:
        self._models, self._analyses = models, analyses

    def answer_why(
        self, task: Task, context: SchemaContext, prompt: Sequence[Message], run: Run
    ) -> Finding | None:
        """Return None if the question needs a plain query instead."""
        try:
            analysis = explain_change(self._models, self._analyses, task, context, prompt, run)
        except NoRows as error:
            text = localize_notice(self._models, task, error.message, run)
            return Finding(agent=AGENT, status="not_found", text=text)
        except QueryTimeout as error:  # if raised, the graph would run the analysis again
            return Finding(agent=AGENT, status="failed", text=error.message)
        if analysis is None:
            return None
        run.record_evidence(passages=analysis.citations)
        finding = self._build_finding(task, analysis.text, analysis.queries, run)
        finding.citations = analysis.citations
        return finding

    def answer_overview(self, task: Task, source_name: str, run: Run) -> Finding:
        with run.trace_tool("build_overview", source_name):
            try:
                overview = self._analyses.build_overview(run.scope, source_name, today=run.today)
            except QueryTimeout as error:
                return Finding(agent=AGENT, status="failed", text=error.message)
        finding = self._build_finding(task, overview.text, overview.queries, run)
        finding.choices = [Choice(label=question, question=question) for question in overview.questions]
        return finding

    def _build_finding(self, task: Task, text: str, queries: list[Query], run: Run) -> Finding:
        for query in queries:
            run.emit(QueryResult(query=query))
        # A paragraph with a citation holds quotations, which must stay verbatim.
        text = "\n\n".join(
            paragraph if find_marks(paragraph) else localize_notice(self._models, task, paragraph, run)
            for paragraph in text.split("\n\n")
        )
        return Finding(agent=AGENT, status="answered", text=text, queries=queries, evidence=[text])
