"""An earlier answer as the content of an action. Code copies every figure; no model retypes one."""

import re
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

from pydantic import JsonValue

from insightflow.actions.rendering import join_paragraphs, render_table
from insightflow.agents.base import Finding
from insightflow.agents.executor.errors import ClarificationNeeded, InvalidDraft
from insightflow.auth.repository.uses import Evidence
from insightflow.schemas.answers import Query

_ROW_RANGE = re.compile(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?")


@dataclass(frozen=True)
class Result:
    question: str
    finding: Finding
    row_indexes: tuple[int, ...] | None = None  # a selection from the last query; None is every row
    answered_on: date | None = None  # None: in this turn

    @property
    def queries(self) -> list[Query]:
        if self.row_indexes is None:
            return self.finding.queries
        query = self.finding.queries[-1]
        rows = [query.rows[index] for index in self.row_indexes]
        return [query.model_copy(update={"rows": rows, "truncated": False})]

    @property
    def evidence(self) -> Evidence:
        return Evidence.from_results(self.finding.queries, self.finding.citations)

    def get_last_query(self) -> Query:
        if not self.queries:
            raise InvalidDraft(
                "That result has no table.", "That answer has no table. Ask for the rows first."
            )
        return self.queries[-1]

    def select_rows(self, ranges: str | None) -> Self:
        """`ranges` holds 1-based positions, such as "1-3,7"."""
        if not ranges or not self.finding.queries:
            return self
        query = self.finding.queries[-1]
        row_count = len(query.rows)
        indexes: set[int] = set()
        for part in ranges.split(","):
            match = _ROW_RANGE.fullmatch(part)
            first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
            if not 1 <= first <= last <= row_count:
                raise InvalidDraft(
                    f'rows must be null, or positions from 1 to {row_count} such as "1-2".',
                    f"That result shows {row_count:,} rows. Which of them do you mean?",
                )
            indexes.update(range(first - 1, last))
        if len(indexes) == row_count and not query.truncated:
            return self
        return replace(self, row_indexes=tuple(sorted(indexes)))

    def render_text(self, *, include_tables: bool = True) -> str:
        """The answer with its caveats and sources. A selection omits the prose, which covers every row."""
        finding, is_selection = self.finding, self.row_indexes is not None
        prose = "" if is_selection else finding.text
        tables = [
            render_table(query)
            for query in self.queries
            # A single value is already in the prose.
            if include_tables and (is_selection or len(query.rows) * len(query.columns) > 1)
        ]
        sources = [
            f"[{each.n}] {each.url or each.document}{f', page {each.page}' if each.page else ''}"
            for each in finding.citations
        ]
        caveats = [reason for reason in finding.reasons if reason not in prose]
        return join_paragraphs(prose, *caveats, *tables, "\n".join(sources))

    def serialize_queries(self) -> list[JsonValue]:
        if any(query.truncated for query in self.queries):
            raise ClarificationNeeded(
                "That result is too long to pass on whole in this way. Narrow it down first."
            )
        return [
            query.model_dump(mode="json", include={"source", "columns", "rows"}) for query in self.queries
        ]

    def build_export(self, query: Query, file_name: str) -> dict[str, JsonValue]:
        """A whole result is exported by its SQL, so that rows beyond those shown are included."""
        fields = {"source", "sql"} if self.row_indexes is None else {"columns", "rows"}
        return {"name": file_name, **query.model_dump(mode="json", include=fields)}
