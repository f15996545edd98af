"""Runs one drafted query: as written if it can run, otherwise after structural repair."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from insightflow.errors import InsightFlowError, InvalidInput, Refused
from insightflow.schemas.answers import Query
from insightflow.sql.catalog import NamedMetric, Table, Term
from insightflow.sql.resolver import UnknownName
from insightflow.text2sql.default_filters import FilterUse, apply_default_filters
from insightflow.text2sql.headings import add_headings
from insightflow.text2sql.metrics import find_metric_uses, list_called_metrics
from insightflow.text2sql.repairs import MissingColumn, repair_query
from insightflow.text2sql.resolved_query import ResolvedQuery
from insightflow.text2sql.source import QUERY_ERRORS, BoundSource
from insightflow.text2sql.validation import Defect, is_empty_result, validate_query
from insightflow.text2sql.validation.metrics import check_metric_definitions, check_metric_fan_out
from insightflow.text2sql.validation.terms import check_terms

_WRITE_KEYWORDS = ("INSERT", "UPDATE", "DELETE", "DROP", "ALTER", "CREATE")


@dataclass(eq=False)
class Candidate:
    draft: str  # as the model wrote it
    query: ResolvedQuery | None = None  # as it ran
    result: Query | None = None
    error: InsightFlowError | None = None
    defects: list[Defect] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # doubts that another draft cannot resolve
    filter_uses: list[FilterUse] = field(default_factory=list)
    metrics: list[NamedMetric] = field(default_factory=list)  # that the query computes
    is_repaired: bool = False
    missing_columns: list[MissingColumn] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)  # named by a draft that failed
    logprobs: list[float] = field(default_factory=list)

    @property
    def is_valid(self) -> bool:
        return self.result is not None and not self.defects

    @property
    def is_write(self) -> bool:
        return self.draft.upper().startswith(_WRITE_KEYWORDS)

    @property
    def problems(self) -> list[str]:
        return [self.error.message] if self.error else [*(d.reason for d in self.defects), *self.warnings]

    def has_same_result(self, other: Candidate) -> bool:
        """Ignores column and row order. Many wrong queries are empty, so those must have the same SQL."""
        if self.result is None or other.result is None:
            return False
        if is_empty_result(self.result) or self.result.truncated:
            return self.result.sql == other.result.sql
        left, right = (sorted(sorted(map(repr, row)) for row in r.rows) for r in (self.result, other.result))
        return left == right


def evaluate_sql(
    sql: str,
    source: BoundSource,
    terms: Sequence[Term] = (),
    missed_earlier: Sequence[MissingColumn] = (),
    metrics: Sequence[NamedMetric] = (),
) -> Candidate:
    """The question names `terms` and `metrics`. `missed_earlier` comes from its other drafts."""
    candidate = _execute_candidate(sql, source)
    # SQLite reads an unknown name in double quotes as a string, so such a query runs although it is wrong.
    may_hide_unknown_name = source.catalog.dialect == "sqlite" and '"' in sql
    if isinstance(candidate.error, InvalidInput | Refused) or (candidate.result and may_hide_unknown_name):
        candidate = _repair_candidate(candidate, source)
    if candidate.query and candidate.result:
        query = candidate.query
        candidate.defects = [*validate_query(query, candidate.result, source), *check_terms(query, terms)]
        called_metrics = list_called_metrics(sql, source.catalog)
        uses = list(find_metric_uses(query, list(dict.fromkeys([*called_metrics, *metrics]))))
        candidate.metrics = list(dict.fromkeys([*called_metrics, *(use.metric for use in uses)]))
        candidate.defects += check_metric_definitions(
            query, [m for m in metrics if m not in called_metrics], uses
        )
        candidate.defects += dict.fromkeys(check_metric_fan_out(query, uses, source))
        candidate.warnings = list(_find_substitutions(query, [*missed_earlier, *candidate.missing_columns]))
    return candidate


def _execute_candidate(sql: str, source: BoundSource) -> Candidate:
    try:
        query = ResolvedQuery(sql, source.catalog)
        filter_uses = apply_default_filters(query)
        add_headings(query)
        result = source.run_query(query.render_node(query.tree))
        query = ResolvedQuery(result.sql, source.catalog, original_sql=sql)
    except QUERY_ERRORS as error:
        return Candidate(sql, error=error)
    return Candidate(sql, query, result, filter_uses=filter_uses)


def _repair_candidate(candidate: Candidate, source: BoundSource) -> Candidate:
    try:
        repair = repair_query(candidate.draft, source.catalog)
    except InvalidInput:
        return candidate
    if candidate.result and not repair.has_renamed_columns and not repair.missing_columns:
        return candidate
    if repair.unresolved_columns:
        missing = repair.unresolved_columns[0]
        location = " or ".join(table.key for table in missing.tables)
        error = UnknownName(f"There is no column named {missing.name} in {location}.")
        candidate = Candidate(candidate.draft, error=error)
    elif (repaired := _execute_candidate(repair.sql, source)).result:
        candidate = replace(repaired, draft=candidate.draft, is_repaired=True)
    return replace(candidate, missing_columns=repair.missing_columns, tables=repair.tables)


def _find_substitutions(query: ResolvedQuery, missing_columns: Sequence[MissingColumn]) -> Iterator[str]:
    """Report an output first sought in a table that lacks it, since it may describe another entity."""
    sought = {missing.name.casefold(): missing for missing in missing_columns if missing.is_output}
    for item in query.tree.selects:
        binding = query.get_binding(item.unalias()) if isinstance(item.unalias(), exp.Column) else None
        if binding and (missing := sought.get(binding.column.name.casefold())):
            location = " or ".join(table.key for table in missing.tables)
            yield f"{location} has no {missing.name}. The values shown are those of {binding}."
