"""One database, bound to the caller and the cancellation event of one turn."""

from collections.abc import Sequence
from contextlib import suppress

from sqlglot import exp

from insightflow.datasources.service import DataSourceService
from insightflow.errors import InvalidInput, Refused, TooLarge, Unavailable
from insightflow.llm.chat import Scope
from insightflow.schemas.answers import Query
from insightflow.sql.catalog import ValueMatch
from insightflow.sql.guard import render_sql

QUERY_ERRORS = (InvalidInput, Refused, TooLarge, Unavailable)


class BoundSource:
    def __init__(self, databases: DataSourceService, name: str, scope: Scope) -> None:
        self._databases, self._scope = databases, scope
        self.catalog = databases.catalogs.get_catalog(scope.caller, name)

    def run_query(self, sql: str) -> Query:
        return self._databases.queries.run_query(
            self._scope.caller, self.catalog.source, sql, self._scope.cancelled
        )

    def run_generated_query(self, sql: str, reading: str) -> Query:
        """Run a query that code has built, and can describe better than the explainer."""
        return self._databases.queries.run_query(
            self._scope.caller, self.catalog.source, sql, self._scope.cancelled, reading=reading
        )

    def run_probe(self, tree: exp.Expr) -> Query | None:
        """Run a query that validation needs. Return None if it fails or times out."""
        with suppress(*QUERY_ERRORS):
            return self.run_query(render_sql(tree, self.catalog.dialect))
        return None

    def find_values(self, text: str, table_keys: Sequence[str] = ()) -> list[ValueMatch]:
        matches = self._databases.catalogs.find_value(
            self._scope.caller, self.catalog.source, text, table_keys
        )
        return [match for match in matches if match.table in self.catalog.by_key]
