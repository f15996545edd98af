"""Checks that a cross-source join matches some rows."""

from collections.abc import Iterator

from insightflow.schemas.answers import Query
from insightflow.text2sql.validation.defect import Defect


def check_key_matches(result: Query) -> Iterator[Defect]:
    disjoint = {
        (each.table, each.other_table): each for each in result.unmatched_keys if each.count == each.total
    }
    for (table, other_table), report in disjoint.items():
        if table <= other_table and (other := disjoint.get((other_table, table))):
            fix = (
                "Compare both keys with lower(replace(key, ' ', ''))."
                if report.similar
                else f"One has values like {report.keys[0]!r} and the other like {other.keys[0]!r}. "
                "Join on other columns, or convert them to the same form."
            )
            yield Defect("unmatched_keys", f"No row of {table} matches a row of {other_table}.", fix)
