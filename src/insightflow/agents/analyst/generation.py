"""The generation loop: draft, run, validate, and return the defects to the model."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from insightflow.agents.analyst.replies import (
    REPLY_GRAMMAR,
    InvalidReply,
    NoAnswer,
    SqlDraft,
    Verdict,
    parse_reply,
)
from insightflow.agents.analyst.tools import build_tools
from insightflow.agents.base import Run
from insightflow.errors import InvalidInput, TooLarge, Unavailable
from insightflow.llm.chat import Message, Reply, ToolDefinition
from insightflow.llm.gateway import LLMGateway
from insightflow.llm.tools import run_tool_loop
from insightflow.sql.catalog import Term
from insightflow.sql.resolver import UnknownName
from insightflow.text2sql.candidates import Candidate, evaluate_sql
from insightflow.text2sql.error_feedback import describe_missing_column, describe_table_names
from insightflow.text2sql.repairs import MissingColumn
from insightflow.text2sql.schema_context import SchemaContext, render_tables
from insightflow.text2sql.source import BoundSource

AGENT = "analyst"
MAX_ATTEMPTS = 3
MAX_FEEDBACK_DEFECTS = 3
SAMPLING_TEMPERATURE = 0.7

_REPEATED_SUFFIX = re.compile(r"(.{30,}?)\1{3}")  # matched against the reversed text


class QueryGenerator:
    def __init__(
        self,
        models: LLMGateway,
        source: BoundSource,
        context: SchemaContext,
        messages: Sequence[Message],
        terms: Sequence[Term],
        run: Run,
    ) -> None:
        self._models, self._source, self._context, self._run = models, source, context, run
        self._messages, self._terms = messages, terms
        self._profile = models.get_profile(AGENT)
        self._seeds = count(1)
        self._missing_columns: list[MissingColumn] = []
        self.candidates: list[Candidate] = []

    def generate_query(self) -> Candidate | Verdict:
        """Return the first valid candidate, the model's verdict, or else the least defective candidate."""
        messages, seed = list(self._messages), None
        for _ in range(MAX_ATTEMPTS):
            step_budget = 1 if self.candidates else self._profile.step_budget
            try:
                outcome = self._generate_candidate(messages, step_budget, seed)
            except TooLarge:  # the feedback does not fit the context window
                if not self.candidates:
                    raise
                break
            if not isinstance(outcome, Candidate):
                # Giving up on a query that has another kind of error does not show that the data is absent.
                last = self.candidates[-1] if self.candidates else None
                if isinstance(outcome, NoAnswer) and last and last.error and not _has_unknown_name(last):
                    break
                return outcome
            is_repeat = any(outcome.draft == earlier.draft for earlier in self.candidates)
            if self.candidates and seed is None and self.candidates[-1].logprobs:
                # A correction mostly copies the draft before it, so its own log probabilities are inflated.
                outcome = replace(outcome, logprobs=self.candidates[-1].logprobs)
            self.candidates.append(outcome)
            if outcome.is_valid or outcome.is_write or isinstance(outcome.error, Unavailable):
                break
            if outcome.result and (is_repeat or sum(bool(each.result) for each in self.candidates) > 1):
                break  # the model has seen its defects once
            if is_repeat:  # greedy decoding copies a failed query that is in its context
                messages, seed = list(self._messages), next(self._seeds)
            else:
                feedback = Message("user", self._build_feedback(outcome))
                messages, seed = [*messages, Message("assistant", outcome.draft or "…"), feedback], None
        return min(reversed(self.candidates), key=lambda each: (each.result is None, len(each.defects)))

    def sample_candidates(self, sample_count: int) -> list[Candidate]:
        """Draw independent samples. Return those that ran."""
        outcomes = [
            self._generate_candidate(list(self._messages), 1, next(self._seeds)) for _ in range(sample_count)
        ]
        return [outcome for outcome in outcomes if isinstance(outcome, Candidate) and outcome.result]

    def _generate_candidate(
        self, messages: list[Message], step_budget: int, seed: int | None
    ) -> Candidate | Verdict:
        def generate_reply(history: Sequence[Message], tools: Sequence[ToolDefinition]) -> Reply:
            with self._run.trace_tool("draft_query"):
                return self._models.chat(
                    AGENT,
                    history,
                    self._run.scope,
                    max_tokens=self._profile.output_budget,
                    temperature=SAMPLING_TEMPERATURE if seed else None,
                    grammar=None if tools else REPLY_GRAMMAR,
                    tools=tools,
                    logprobs=self._profile.supports_logprobs,
                    seed=seed,
                    until=_is_looping,
                )

        tools = build_tools(
            self._source, self._models, self._run, self._profile.context_budget // step_budget
        )
        reply = run_tool_loop(generate_reply, messages, tools, step_budget)
        match parse_reply(reply):
            case InvalidReply(message):
                return Candidate("", error=InvalidInput(message))
            case SqlDraft(sql):
                return replace(self._evaluate_draft(sql), logprobs=[value for _, value in reply.logprobs])
            case verdict:
                return verdict

    def _evaluate_draft(self, sql: str) -> Candidate:
        if earlier := next((each for each in self.candidates if each.draft == sql), None):
            return earlier
        with self._run.trace_tool("run_query", sql) as use:
            candidate = evaluate_sql(
                sql, self._source, self._terms, self._missing_columns, self._context.metrics
            )
            row_count = [f"Rows: {len(candidate.result.rows):,}."] if candidate.result else []
            use.result = " ".join([*row_count, *candidate.problems])
        self._missing_columns += candidate.missing_columns
        return candidate

    def _build_feedback(self, candidate: Candidate) -> str:
        catalog = self._source.catalog
        if candidate.error is None:
            lines = [f"{defect.reason} {defect.fix}" for defect in candidate.defects[:MAX_FEEDBACK_DEFECTS]]
            return "\n".join([*lines, "Write the corrected query."])
        unseen_tables = [table for table in candidate.tables if table.key not in self._context.table_keys]
        lines = [
            f"Error: {candidate.error.message}",
            *(describe_missing_column(missing, catalog) for missing in candidate.missing_columns[:2]),
            *render_tables(unseen_tables, catalog, self._profile.context_budget // 4).values(),
            describe_table_names(catalog) if _has_unknown_table(candidate) else "",
            # A small model takes NONE whenever it is offered, so it first gets one attempt without it.
            "Write a different query, or NONE if the database does not record this."
            if _has_unknown_name(candidate) and len(self.candidates) > 1
            else "Write a different, simpler query.",
        ]
        return "\n".join(dict.fromkeys(filter(None, lines)))


def _has_unknown_name(candidate: Candidate) -> bool:
    return bool(candidate.missing_columns) or isinstance(candidate.error, UnknownName)


def _has_unknown_table(candidate: Candidate) -> bool:
    return isinstance(candidate.error, UnknownName) and not candidate.missing_columns


def _is_looping(partial_reply: Reply) -> bool:
    return bool(_REPEATED_SUFFIX.match(" ".join(partial_reply.text.split())[::-1]))
