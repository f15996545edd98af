"""Answers why a metric changed. The model fills in a change request, and code does the analysis."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from insightflow.agents.analyst.generation import AGENT
from insightflow.agents.base import Run, Task
from insightflow.analysis.comparison import require_definitions
from insightflow.analysis.metrics import UnsupportedMetric
from insightflow.analysis.service import AnalysisService
from insightflow.analysis.sides import NoRows
from insightflow.errors import InvalidInput, Refused
from insightflow.llm.chat import Message
from insightflow.llm.gateway import LLMGateway
from insightflow.schemas.analysis import ChangeAnalysis, ChangeRequest
from insightflow.text2sql.column_formats import is_temporal
from insightflow.text2sql.schema_context import SchemaContext

MAX_ATTEMPTS = 2
MAX_REPLY_TOKENS = 300
MAX_ENUM_VALUES = 250  # hosted models refuse larger schemas

# It follows the question, so that the analyst's cached instructions and schema are not read again.
REQUEST = """\
Do not write a query. Name what the question compares, as JSON. metric: one SQL aggregate, or "" if no \
table records it. column: the date, or the column whose two values are compared. current and baseline: those \
values, or periods like 2031, 2031-Q2, 2031-05, 2031-05-01..2031-05-20, last month, this year. baseline may \
be previous or year before. filter: any other SQL condition in the question, or "". claim: rise, fall or none.
For "Why did fares drop in May 2031?": {"table": "trips", "metric": "SUM(trips.fare)", \
"column": "trips.day", "current": "2031-05", "baseline": "previous", "filter": "", "claim": "fall"}"""


class ChangeDraft(BaseModel):
    table: str
    metric: str
    column: str
    current: str
    baseline: str
    filter: str
    claim: Literal["rise", "fall", "none"]


def explain_change(
    models: LLMGateway,
    analyses: AnalysisService,
    task: Task,
    context: SchemaContext,
    prompt: Sequence[Message],
    run: Run,
) -> ChangeAnalysis | None:
    """Return None if the question is no comparison that can be broken down. Raises NoRows."""
    messages = [*prompt[:-1], Message("user", f"{prompt[-1].content}\n{REQUEST}")]
    reply_type = _constrain_draft(context)
    for _ in range(MAX_ATTEMPTS):
        with run.trace_tool("draft_comparison"):
            draft = models.generate_structured(
                AGENT, messages, reply_type, run.scope, max_tokens=MAX_REPLY_TOKENS
            )
        if not all([draft.table, draft.metric, draft.column, draft.current]):
            return None
        request = ChangeRequest(
            **draft.model_dump(exclude={"claim", "baseline"}),
            baseline=draft.baseline or "previous",
            expected=None if draft.claim == "none" else draft.claim,
        )
        with run.trace_tool("explain_change", draft.model_dump_json()) as use:
            try:
                require_definitions(request.metric, context.metrics, context.catalog)
                return analyses.explain_change(
                    run.scope,
                    context.catalog.source,
                    request,
                    today=run.today,
                    document_sources=task.sources,
                    conversation_id=run.conversation_id,
                )
            except NoRows:
                raise
            except (InvalidInput, Refused) as error:
                use.result = error.message
                if isinstance(error, UnsupportedMetric) and "(" in draft.metric:
                    return None  # another attempt would substitute a different metric
        messages += [
            Message("assistant", draft.model_dump_json()),
            Message("user", f"Error: {use.result} Reply with corrected JSON."),
        ]
    return None


def _constrain_draft(context: SchemaContext) -> type[ChangeDraft]:
    """Return a subclass whose JSON schema admits only real names, for constrained decoding."""
    tables = [table for table in context.catalog.tables if table.key in context.table_keys]
    columns = [
        f"{table.key}.{column.name}"
        for table in tables
        for column in table.columns
        if is_temporal(column) or column.kind in ("text", "boolean", "integer")
    ]

    def add_enums(schema: dict[str, Any]) -> None:
        schema["properties"]["table"]["enum"] = [table.key for table in tables]
        if 0 < len(columns) <= MAX_ENUM_VALUES:
            schema["properties"]["column"]["enum"] = columns

    class ConstrainedDraft(ChangeDraft):
        model_config = ConfigDict(json_schema_extra=add_enums)

    return ConstrainedDraft
