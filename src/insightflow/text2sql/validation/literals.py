"""Checks that a text column is compared with values that it stores."""

from collections import defaultdict
from collections.abc import Iterator

from sqlglot import exp

from insightflow.datasources.value_index import INITIALS_SCORE, PARTIAL_SCORE
from insightflow.sql.catalog import ValueMatch
from insightflow.text2sql.ddl import format_literal
from insightflow.text2sql.join_graph import ColumnKey
from insightflow.text2sql.resolved_query import ColumnBinding, ResolvedQuery, build_column, build_table
from insightflow.text2sql.schema_context import format_value_matches
from insightflow.text2sql.source import BoundSource
from insightflow.text2sql.validation.defect import Defect

MAX_ALTERNATIVES = 6
MAX_PROBED_LITERALS = 20  # per column


def check_literals(query: ResolvedQuery, source: BoundSource) -> Iterator[Defect]:
    """A list may name absent values, such as every country of a region, if one of its values is stored."""
    bindings: dict[ColumnKey, ColumnBinding] = {}
    texts: dict[ColumnKey, dict[str, None]] = defaultdict(dict)
    for _, binding, literals in query.iter_comparisons(exp.EQ, exp.NEQ, exp.In):
        if binding.column.kind == "text":
            bindings[binding.key] = binding
            texts[binding.key] |= {literal.name: None for literal in literals if literal.name}
    for key, binding in bindings.items():
        unknown = [text for text in texts[key] if text not in binding.column.values][:MAX_PROBED_LITERALS]
        missing = [text for text in unknown if not _is_stored(text, binding, source)]
        is_any_stored = len(missing) < len(texts[key])
        for text in missing:
            matches = [
                match
                for match in source.find_values(text, [] if is_any_stored else [binding.table.key])
                if (match.table, match.column) != key or match.value not in texts[key]
            ]
            is_misspelt = any((m.table, m.column) == key and m.score >= INITIALS_SCORE for m in matches)
            if is_misspelt or not is_any_stored:
                yield _build_defect(text, binding, matches, query)


def _is_stored(text: str, binding: ColumnBinding, source: BoundSource) -> bool:
    """The database decides, since its collation may ignore case and its rows may be newer than the sample."""
    column = build_column(binding.column.name, None, source.catalog)
    probe = exp.select("1").from_(build_table(binding.table, source.catalog)).where(column.eq(text))
    result = source.run_probe(probe.limit(1))
    return result is None or bool(result.rows)


def _build_defect(
    text: str, binding: ColumnBinding, matches: list[ValueMatch], query: ResolvedQuery
) -> Defect:
    column = binding.column
    local = [match for match in matches if (match.table, match.column) == binding.key]
    elsewhere = [match for match in matches if match not in local and match.score >= PARTIAL_SCORE]
    closest = [match for match in local if match.score >= PARTIAL_SCORE] or [*elsewhere, *local]
    alternatives = [match.value for match in closest if match.value != text]
    if closest:
        fix = f"Stored values that may be meant: {format_value_matches(closest, query.catalog)}."
    elif column.values_complete:
        fix = f"Its values are {', '.join(map(format_literal, sorted(column.values)))}."
        alternatives = sorted(filter(None, column.values)) if len(column.values) <= MAX_ALTERNATIVES else []
    else:
        fix = "If it is part of a value, use LIKE. Otherwise keep the query."
    reason = (
        f"“{text}” is not stored in {binding}."
        if column.is_fully_indexed or closest
        else f"No row has exactly “{text}” in {binding}, and I could not check every other spelling."
    )
    return Defect("stored_literals", reason, fix, text, tuple(dict.fromkeys(alternatives))[:MAX_ALTERNATIVES])
