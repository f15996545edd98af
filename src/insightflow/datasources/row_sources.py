"""Combines a user's grants into each table's hidden columns, and the query that stands in for the table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from insightflow.auth.repository.restrictions import AccessPolicy
from insightflow.datasources.semantic_layer import build_filter_query
from insightflow.datasources.structure import Structure
from insightflow.datasources.visibility import parse_view
from insightflow.errors import InsightFlowError, Refused
from insightflow.schemas.grants import TableRule
from insightflow.sql.catalog import Catalog, RowSource, Table
from insightflow.sql.guard import render_sql, validate_query
from insightflow.sql.identifiers import quote_identifier, quote_table, set_schema
from insightflow.sql.query_rewriter import rewrite_query
from insightflow.sql.resolver import Resolution
from insightflow.sql.row_filters import bind_attributes, quote_attributes

_NO_ROWS = "1 = 0"
_OUTDATED_GRANT = "The grant names a table or column that has been renamed or dropped."
_UNTRACEABLE_VIEW = "It is a view whose definition cannot be followed, so your grant cannot be applied to it."


@dataclass(frozen=True)
class _BoundRule:
    hidden_columns: frozenset[str] = frozenset()
    condition: str | None = None  # None selects every row
    error: str = ""  # why the table cannot be read

    @property
    def is_limiting(self) -> bool:
        return bool(self.hidden_columns or self.condition or self.error)


def attach_row_source(table: Table, row_source: RowSource | None) -> Table:
    """A partition that is read directly would bypass `row_source`."""
    return replace(table, row_source=row_source, partitions=()) if row_source else table


class TableAccess:
    """What `policy` allows of each table in `structure`."""

    def __init__(self, structure: Structure, policy: AccessPolicy) -> None:
        self._structure, self._catalog = structure, structure.catalog
        self._row_sources: dict[str, RowSource | None] = {}
        rules_by_table = defaultdict(list)
        for restriction in policy.list_restrictions():
            for key, rule in restriction.tables.items():
                rules_by_table[key].append(_bind_rule(rule, key, self._catalog, dict(policy.attributes)))
        self._rules = {key: _combine_rules(rules) for key, rules in rules_by_table.items()}
        self._limited_keys = {key for key, rule in self._rules.items() if rule.is_limiting}
        self.granted_keys = set(self._rules)
        self.hidden_columns = {
            (key, name) for key, rule in self._rules.items() for name in rule.hidden_columns
        }

    def get_row_source(self, table: Table) -> RowSource | None:
        """Return None if `table` can be read directly."""
        if table.key not in self._row_sources:
            self._row_sources[table.key] = self._deny_table(table, _UNTRACEABLE_VIEW)  # ends a cycle of views
            try:
                self._row_sources[table.key] = self._build_row_source(self._catalog.by_key[table.key])
            except Refused as error:
                self._row_sources[table.key] = self._deny_table(table, error.message)
        return self._row_sources[table.key]

    def _deny_table(self, table: Table, error: str) -> RowSource:
        relation = quote_table(table, self._catalog.dialect)
        return RowSource(
            f"SELECT {self._format_columns(table)} FROM {relation} WHERE {_NO_ROWS}", _NO_ROWS, error
        )

    def _build_row_source(self, table: Table) -> RowSource | None:
        rule, dialect = self._rules.get(table.key, _BoundRule()), self._catalog.dialect
        if rule.error:
            raise Refused(rule.error)
        columns = self._format_columns(table)
        if table.key in self._structure.definitions and (definition := self._rewrite_view(table)):
            sql = (
                f"WITH insightflow_view ({columns}) AS ({definition}) "
                f"SELECT {columns} FROM insightflow_view AS {quote_identifier(table.name, dialect)}"
            )
        elif rule.condition:
            sql = f"SELECT {columns} FROM {quote_table(table, dialect)}"
        else:
            return None
        return RowSource(f"{sql} WHERE {rule.condition}" if rule.condition else sql, rule.condition)

    def _rewrite_view(self, view: Table) -> str | None:
        """Return the definition of `view` over filtered tables, or None if it reads no filtered table."""
        catalog = self._catalog
        if not self._limited_keys - {view.key}:
            return None
        if not self._limited_keys <= catalog.by_key.keys():  # the view may read the table under its new name
            raise Refused(_OUTDATED_GRANT)
        query = parse_view(view, self._structure.definitions[view.key], catalog)
        if query is None or view.has_hidden:
            raise Refused(_UNTRACEABLE_VIEW)
        try:
            sql = render_sql(query, catalog.dialect)
            relations = Resolution(validate_query(sql, catalog), catalog).relations.values()
            tables = {each.table.key: each.table for each in relations if each.table}
            row_sources = {key: self.get_row_source(table) for key, table in tables.items()}
            if not any(row_sources.values()):
                return None
            if not (errors := [each.error for each in row_sources.values() if each and each.error]):
                filtered_tables = (attach_row_source(t, row_sources.get(t.key)) for t in catalog.tables)
                filtered = replace(catalog, tables=tuple(filtered_tables))
                return rewrite_query(validate_query(sql, filtered), filtered)
        except InsightFlowError:
            raise Refused(_UNTRACEABLE_VIEW) from None
        raise Refused(errors[0])

    def _format_columns(self, table: Table) -> str:
        return ", ".join(quote_identifier(column.name, self._catalog.dialect) for column in table.columns)


def _bind_rule(
    rule: TableRule, key: str, catalog: Catalog, attributes: Mapping[str, Sequence[str]]
) -> _BoundRule:
    hidden, table = frozenset(rule.hidden_columns), catalog.by_key.get(key)
    if not (hidden or rule.row_filter):
        return _BoundRule()
    if not (table and hidden <= {column.name for column in table.columns}):
        return _BoundRule(hidden, error=_OUTDATED_GRANT)
    if not rule.row_filter:
        return _BoundRule(hidden)
    try:
        query = build_filter_query(table, quote_attributes(rule.row_filter), catalog)
    except InsightFlowError:  # its message can name hidden columns
        return _BoundRule(hidden, error=_OUTDATED_GRANT)
    try:
        bind_attributes(query, attributes)
    except InsightFlowError as error:
        return _BoundRule(hidden, error=error.message)
    for column in query.find_all(exp.Column):
        set_schema(column, None, catalog.dialect)  # a view is replaced by a subquery, which has no schema
    return _BoundRule(hidden, render_sql(query.args["where"].this, catalog.dialect))


def _combine_rules(rules: list[_BoundRule]) -> _BoundRule:
    """Rows are the union. A column is visible only if the rules that show it cover all of those rows."""
    candidates = frozenset().union(*(rule.hidden_columns for rule in rules))
    if not (valid := [rule for rule in rules if not rule.error]):
        return _BoundRule(candidates, error=rules[0].error)
    conditions = {rule.condition for rule in valid}

    def is_visible(name: str) -> bool:
        covered = {rule.condition for rule in valid if name not in rule.hidden_columns}
        return None in covered or covered == conditions

    union = None if None in conditions else " OR ".join(sorted(f"({each})" for each in conditions))
    return _BoundRule(frozenset(name for name in candidates if not is_visible(name)), union)
