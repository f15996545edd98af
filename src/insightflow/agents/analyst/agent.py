"""The analyst: turns the generation loop's outcome into a finding."""

import re
from collections.abc import Sequence

from insightflow.agents.analyst import confidence
from insightflow.agents.analyst.analyses import AnalysisPresenter
from insightflow.agents.analyst.combination import Combiner
from insightflow.agents.analyst.generation import AGENT, QueryGenerator
from insightflow.agents.analyst.prompt import build_prompt_prefix, build_user_message, render_inputs
from insightflow.agents.analyst.replies import Clarification, NoAnswer, StructureRequest
from insightflow.agents.analyst.structure import describe_structure, find_described_tables
from insightflow.agents.analyst.summary import (
    localize_notice,
    summarize_result,
    write_answer,
)
from insightflow.agents.analyst.warmup import warm_sources
from insightflow.agents.base import Finding, Run, Task
from insightflow.analysis.service import AnalysisService
from insightflow.datasources.service import DataSourceService
from insightflow.datasources.terms import find_named_terms
from insightflow.documents.tables import DocumentTableReader
from insightflow.errors import InvalidInput, Refused, Unavailable
from insightflow.llm.gateway import LLMGateway
from insightflow.schemas.answers import COMBINED_SOURCE, Choice, Query, Status
from insightflow.schemas.events import QueryResult
from insightflow.sql.explain.wording import join_phrases
from insightflow.sql.resolver import UnknownName
from insightflow.text2sql.alternative_paths import find_alternative_paths
from insightflow.text2sql.candidates import Candidate
from insightflow.text2sql.caveats import build_caveats
from insightflow.text2sql.metrics import describe_metric
from insightflow.text2sql.result_text import build_fallback_summary
from insightflow.text2sql.schema_context import build_schema_context
from insightflow.text2sql.source import BoundSource
from insightflow.text2sql.validation import is_empty_result

VOTING_SAMPLE_COUNT = 4

_NONE_CONNECTED = "No database is connected. Connect one with `insightflow connect`."
_NONE_SHARED = "No database is shared with you."
_PARTIAL_INPUT = "An earlier step returned more rows than could be passed to this query."


class Analyst:
    name = AGENT

    def __init__(
        self,
        models: LLMGateway,
        databases: DataSourceService,
        document_tables: DocumentTableReader | None = None,
        analyses: AnalysisService | None = None,
    ) -> None:
        self._models = models
        self._databases = databases
        self._analyses = AnalysisPresenter(models, analyses) if analyses else None
        self._combiner = Combiner(models, databases, document_tables)

    def warm_prompts(self) -> None:
        warm_sources(self._models, self._databases)

    def answer_task(self, task: Task, run: Run) -> Finding:
        if not task.selected_sources:
            return _build_finding("not_found", _NONE_CONNECTED if run.caller.is_admin else _NONE_SHARED)
        name = task.selected_sources[0]
        if name == COMBINED_SOURCE:
            return self._combiner.combine_results(task, run)
        run.record_evidence(sources=[name])
        try:
            source = BoundSource(self._databases, name, run.scope)
            verified_result = _run_verified_query(task, source, run)
        except Unavailable as error:
            return _build_finding("failed", f"{name} could not be read. {error.message}")
        if verified_result:
            run.emit(QueryResult(query=verified_result))
            text = f"{build_fallback_summary(verified_result)} An admin has verified this query."
            text = localize_notice(self._models, task, " ".join([text, *verified_result.warnings]), run)
            return _build_finding("answered", text, result=verified_result)
        if self._analyses and task.intent == "overview":
            return self._analyses.answer_overview(task, name, run)
        return self._generate_answer(task, source, run)

    def _generate_answer(self, task: Task, source: BoundSource, run: Run) -> Finding:
        models, catalog = self._models, source.catalog
        with run.trace_tool("find_tables") as use:
            context = build_schema_context(
                self._databases, models, AGENT, run.caller, catalog.source, task.question
            )
            use.result = f"{catalog.source}: {len(context.table_keys):,} of {len(catalog.tables):,} tables"
        terms = find_named_terms(task.question, catalog.terms)
        input_budget = models.get_profile(AGENT).context_budget // 2
        input_text, is_input_complete = render_inputs(task.inputs, catalog.source, input_budget)
        messages = [
            *build_prompt_prefix(context.prefix, catalog, run.today),
            build_user_message(task, context, terms, input_text, run.today),
        ]
        if (
            self._analyses
            and task.intent == "why"
            and (finding := self._analyses.answer_why(task, context, messages, run))
        ):
            return finding
        generator = QueryGenerator(models, source, context, messages, terms, run)
        match best := generator.generate_query():
            case NoAnswer():
                notice = f"I found nothing in {catalog.source} that answers this."
                return _build_finding("not_found", localize_notice(models, task, notice, run))
            case Clarification(question, readings):
                choices = [Choice(label=reading, question=reading) for reading in readings]
                return _build_finding("needs_clarification", question, choices=choices)
            case StructureRequest(table_names):
                tables = find_described_tables(table_names, catalog)
                description = describe_structure(tables, catalog)
                answer = write_answer(models, task, description, run) if tables else None
                return _build_finding("answered", answer or localize_notice(models, task, description, run))

        agreement = None
        if task.effort == "thorough" and not best.is_write and not isinstance(best.error, Unavailable):
            voters = [*([best] if best.result else []), *generator.sample_candidates(VOTING_SAMPLE_COUNT)]
            best, agreement = confidence.select_by_vote(voters) if voters else (best, None)
        if best.result is None:
            return _report_failure(best, catalog.source)
        if clarification := _ask_about_missing_value(best, task.question):
            return clarification

        run.emit(QueryResult(query=best.result))
        signals = confidence.collect_signals(best, len(generator.candidates), agreement)
        if confidence.should_judge(signals):
            signals.is_judged_correct = confidence.judge_candidate(models, messages, best, run)
        confidence.log_signals(signals, run)
        reasons = best.problems or confidence.explain_doubts(signals)
        return self._present_result(
            task, best, [*reasons, *[_PARTIAL_INPUT] * (not is_input_complete)], source, run
        )

    def _present_result(
        self, task: Task, candidate: Candidate, reasons: list[str], source: BoundSource, run: Run
    ) -> Finding:
        query, result = candidate.query, candidate.result
        assert query is not None
        assert result is not None
        caveats, choices = build_caveats(query, result, candidate.filter_uses, source, run.today), []
        caveats += map(describe_metric, candidate.metrics)
        if paths := find_alternative_paths(query):
            caveats.append(paths.caveat)
            question = task.question.rstrip("?. ")
            choices = [
                Choice(label=f"Through {label}", question=f"{question}, through {label}?")
                for label in paths.labels
            ]
        notice = localize_notice(self._models, task, " ".join(caveats), run)
        needs_prose = result.truncated or not task.is_intermediate
        summary = (
            summarize_result(self._models, task, result, run)
            if needs_prose
            else build_fallback_summary(result)
        )
        text = f"{summary} {notice}".strip()
        status: Status = "unsure" if reasons else "answered"
        finding = _build_finding(status, text, result=result, choices=choices, reasons=reasons)
        return finding.model_copy(update={"caveats": caveats})


def _run_verified_query(task: Task, source: BoundSource, run: Run) -> Query | None:
    """Notes and earlier findings may change the query, so with either the model sees it as an example."""

    def normalize_text(question: str) -> str:
        return " ".join(question.casefold().rstrip("?.! ").split())

    if task.notes or task.inputs:
        return None
    for verified in source.catalog.verified:
        if normalize_text(verified.question) == normalize_text(task.question):
            with run.trace_tool("run_verified_query", verified.sql) as use:
                try:
                    return source.run_query(verified.sql)
                except (InvalidInput, Refused) as error:  # the schema has changed
                    use.result = error.message
    return None


def _ask_about_missing_value(candidate: Candidate, question: str) -> Finding | None:
    """Offer stored values in place of one from the question that matched nothing."""
    if candidate.result is None or not is_empty_result(candidate.result):
        return None
    for defect in candidate.defects:
        mention = re.search(rf"[\"'“‘]?{re.escape(defect.literal)}[\"'”’]?", question, re.I)
        if defect.alternatives and mention:
            before, after = question[: mention.start()], question[mention.end() :]
            choices = [
                Choice(label=value, question=f'{before}"{value}"{after}') for value in defect.alternatives
            ]
            offered = join_phrases([f"“{value}”" for value in defect.alternatives], "or")
            return _build_finding(
                "needs_clarification", f"{defect.reason} Do you mean {offered}?", choices=choices
            )
    return None


def _report_failure(candidate: Candidate, source_name: str) -> Finding:
    error = candidate.error
    assert error is not None
    if isinstance(error, Unavailable):
        return _build_finding("failed", f"{source_name} could not be read. {error.message}")
    is_refused = isinstance(error, Refused) and not isinstance(error, UnknownName)
    text = f"I could not write a query that works. {error.message}"
    return _build_finding("blocked" if is_refused else "failed", text)


def _build_finding(
    status: Status,
    text: str,
    *,
    result: Query | None = None,
    choices: Sequence[Choice] = (),
    reasons: Sequence[str] = (),
) -> Finding:
    return Finding(
        agent=AGENT,
        status=status,
        text=text,
        queries=[result] if result else [],
        choices=list(choices),
        reasons=list(reasons),
        evidence=[text, result.reading] if result else [text],
    )
