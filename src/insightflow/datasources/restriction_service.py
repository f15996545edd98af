"""Validates the table rules of a new grant, and compares two users' access."""

from collections import defaultdict
from collections.abc import Mapping

from sqlglot import exp

from insightflow.auth.callers import Caller
from insightflow.auth.repository.restrictions import AccessPolicy, Restriction, covers_policy
from insightflow.datasources.access import SourceAccess, SourceHandle
from insightflow.datasources.catalog_cache import CatalogState
from insightflow.datasources.repository import SourceRepository
from insightflow.datasources.restricted_state import restrict_catalog
from insightflow.datasources.semantic_layer import build_filter_query, resolve_column, resolve_table
from insightflow.errors import InvalidInput, Refused
from insightflow.schemas.grants import TableRule
from insightflow.sql.catalog import Catalog, Table
from insightflow.sql.query_rewriter import rewrite_query
from insightflow.sql.row_filters import find_attributes, is_monotonic, quote_attributes, validate_attributes


class RestrictionService:
    def __init__(self, repository: SourceRepository, access: SourceAccess) -> None:
        self._repository, self._access = repository, access

    def build_restriction(self, caller: Caller, name: str, rules: Mapping[str, TableRule]) -> Restriction:
        """Normalize names to the database's spelling, and sort them so that equal rules have one digest."""
        record = self._access.get_managed_record(caller, name, "share a source")
        tables: dict[str, TableRule] = {}
        attributes: dict[str, bool] = defaultdict(lambda: True)
        with self._access.open_source(caller, record) as source:
            state = source.get_state(check_now=True)
            catalog = state.structure.catalog
            for table_name, rule in rules.items():
                table, row_filter = resolve_table(table_name, catalog), (rule.row_filter or "").strip()
                if table.key in tables:
                    raise InvalidInput(f"{table.key} is listed twice.")
                hidden = sorted({resolve_column(table, column) for column in rule.hidden_columns})
                tables[table.key] = TableRule(hidden_columns=hidden, row_filter=row_filter or None)
                for attribute, is_additive in (
                    self._check_filter(source, catalog, table, row_filter) if row_filter else ()
                ):
                    attributes[attribute] &= is_additive
        restriction = Restriction(
            tables=dict(sorted(tables.items())), attributes=dict(sorted(attributes.items()))
        )
        _check_default_filters(state, restriction)
        return restriction

    def covers_access(self, caller: Caller, other: Caller, name: str) -> bool:
        """Return whether `caller` may read all that `other` may of the source `name`."""
        record = self._access.get_record(caller, name)
        return covers_policy(*(self._repository.load_policy(user, record) for user in (caller, other)))

    def _check_filter(
        self, source: SourceHandle, catalog: Catalog, table: Table, row_filter: str
    ) -> list[tuple[str, bool]]:
        """Run the filter with LIMIT 0. Return the name and monotonicity of each attribute in it."""
        try:
            query = build_filter_query(table, quote_attributes(row_filter), catalog)
            validate_attributes(query, row_filter)
            attributes = [(name, is_monotonic(literal)) for name, literal in find_attributes(query)]
            for name, literal in find_attributes(query):
                if name != name.lower():
                    raise InvalidInput(f"Attribute names are in lower case: write :user.{name.lower()}.")
                literal.replace(exp.Null())
            source.cache.dry_run(rewrite_query(query.limit(0), catalog))
        except (InvalidInput, Refused) as error:
            raise InvalidInput(f"The row filter of {table.key} cannot be used. {error.message}") from None
        return attributes


def _check_default_filters(state: CatalogState, restriction: Restriction) -> None:
    for table in restrict_catalog(state, AccessPolicy((restriction.model_dump_json(),))).tables:
        if table.has_broken_filter and not state.catalog.by_key[table.key].has_broken_filter:
            raise InvalidInput(
                f"The default filter of {table.key} reads a table or column that this grant leaves out."
            )
