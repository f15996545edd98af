"""Presents several results as the tables of one database, so that a model can join them with plain SQL."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from sqlglot import exp

from insightflow.datasources.cells import to_text
from insightflow.datasources.cross_source.service import deduplicate_names
from insightflow.datasources.service import DataSourceService
from insightflow.datasources.structure import classify_type
from insightflow.db.query_inputs import SourceInput
from insightflow.llm.chat import Scope
from insightflow.schemas.answers import COMBINED_SOURCE, Query
from insightflow.sql.catalog import Catalog, Column, Table, ValueMatch
from insightflow.sql.identifiers import generate_unique_name
from insightflow.text2sql.ddl import format_column_name
from insightflow.text2sql.resolved_query import ResolvedQuery
from insightflow.text2sql.source import BoundSource

_MAX_VALUE_MATCHES = 6


@dataclass(frozen=True)
class ResultTable:
    name: str
    description: str
    result: Query  # its rows are only a sample: its SQL is run again, in full


def render_from_item(query: Query) -> str:
    """Return the FROM item through which a cross-source query reads the whole result of `query`."""
    if query.source == COMBINED_SOURCE:
        return f"({query.sql.strip().rstrip(';')}\n)"  # the line break ends a trailing comment
    return SourceInput(query.source, query.sql).render_call()


class CombinedSource(BoundSource):
    def __init__(self, databases: DataSourceService, tables: Sequence[ResultTable], scope: Scope) -> None:
        self._databases, self._scope = databases, scope
        self.results: dict[str, Query] = {}  # by table name
        described = []
        for table in tables:
            name = generate_unique_name(table.name, self.results)
            self.results[name] = table.result
            described.append(self._describe_table(name, table))
        self.catalog = Catalog(COMBINED_SOURCE, "duckdb", tuple(described))

    def run_query(self, sql: str) -> Query:
        """The result keeps `sql`, which resolves against `catalog`."""
        return super().run_query(self.expand_tables(sql)).model_copy(update={"sql": sql})

    def expand_tables(self, sql: str) -> str:
        """Return `sql` as a self-contained cross-source query."""
        query = ResolvedQuery(sql, self.catalog)
        for node in list(query.tree.find_all(exp.Table)):
            if (relation := query.get_relation(node)) and relation.table:
                node.set("alias", node.args.get("alias") or exp.TableAlias(this=node.this.copy()))
                node.set("this", exp.Var(this=render_from_item(self.results[relation.table.name])))
        return query.render_node(query.tree)

    def find_values(self, text: str, table_keys: Sequence[str] = ()) -> list[ValueMatch]:
        return [
            ValueMatch(text, table.key, column.name, value, 1)
            for table in self.catalog.tables
            for column in table.columns
            for value in column.values
            if _fold_key(value) == _fold_key(text)
        ][:_MAX_VALUE_MATCHES]

    def suggest_join_conditions(self) -> Iterator[str]:
        """Yield a condition for each pair of tables that has columns with a common name or common values."""
        for left, right in combinations(self.catalog.tables, 2):
            pairs = [
                (
                    format_column_name(left.key, a.name, self.catalog),
                    format_column_name(right.key, b.name, self.catalog),
                )
                for a in self._list_key_columns(left)
                for b in self._list_key_columns(right)
                if _is_same_key(a, b)
            ]
            if pairs:
                yield " AND ".join(f"{a} = {b}" for a, b in pairs)

    def _list_key_columns(self, table: Table) -> list[Column]:
        quantities = self.results[table.name].quantity_columns
        return [c for index, c in enumerate(table.columns) if index not in quantities and c.kind != "number"]

    def _describe_table(self, name: str, table: ResultTable) -> Table:
        result = table.result
        names = deduplicate_names(result.columns)
        # JSON rows do not tell a date from text, so the workspace is asked for the types.
        positional_names = [f"c{index}" for index in range(len(names))]
        types_sql = (
            f"SELECT {', '.join(f'typeof(any_value({each}))' for each in positional_names)} "
            f"FROM {render_from_item(result)} AS t({', '.join(positional_names)})"
        )
        (types,) = self._databases.queries.run_query(
            self._scope.caller, COMBINED_SOURCE, types_sql, self._scope.cancelled
        ).rows
        columns = tuple(
            Column(
                names[index],
                str(sql_type),
                classify_type(str(sql_type)),
                values=tuple(
                    dict.fromkeys(to_text(row[index]) for row in result.rows if row[index] is not None)
                ),
                values_complete=not result.truncated,
            )
            for index, sql_type in enumerate(types)
        )
        return Table(None, name, columns, tuple(names[: _count_key_columns(result)]), table.description)


def _count_key_columns(result: Query) -> int:
    """Return how many leading columns identify a row. A sample proves nothing, so it needs them all."""
    for width in range(1, 0 if result.truncated else len(result.columns)):
        if len({repr(row[:width]) for row in result.rows}) == len(result.rows):
            return width
    return len(result.columns)


def _is_same_key(left: Column, right: Column) -> bool:
    if left.name.casefold() == right.name.casefold():
        return True
    left_values, right_values = ({_fold_key(value) for value in each.values} for each in (left, right))
    return len(left_values & right_values) * 2 > min(len(left_values), len(right_values))


def _fold_key(value: str) -> str:
    return "".join(value.casefold().split())
