"""Checks of a query that ran. None depends on the question's language."""

from insightflow.schemas.answers import Query
from insightflow.text2sql.resolved_query import ResolvedQuery
from insightflow.text2sql.source import BoundSource
from insightflow.text2sql.validation import comparisons, joins, keys, literals, logic
from insightflow.text2sql.validation.defect import Defect

__all__ = ["Defect", "is_empty_result", "validate_query"]


def is_empty_result(result: Query) -> bool:
    """Whether there are no rows, or one row of the values that aggregates give for no rows."""
    return len(result.rows) <= 1 and all(cell in (None, 0) for row in result.rows for cell in row)


def validate_query(query: ResolvedQuery, result: Query, source: BoundSource) -> list[Defect]:
    defects = [
        *joins.check_join_keys(query),
        *joins.check_cartesian_products(query),
        *joins.check_fan_out(query, source),
        *keys.check_key_matches(result),
        *literals.check_literals(query, source),
        *comparisons.check_text_ordering(query),
        *comparisons.check_text_casts(query, source),
        *comparisons.check_date_comparisons(query),
        *comparisons.check_integer_division(query),
        *logic.check_ungrouped_columns(query),
        *logic.check_counted_conditions(query),
        *logic.check_rankings(query),
        *(logic.check_unsatisfiable_conditions(query) if is_empty_result(result) else ()),
    ]
    return list(dict.fromkeys(defects))
