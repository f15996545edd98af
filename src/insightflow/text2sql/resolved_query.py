"""A guarded syntax tree whose column references are bound to catalog columns."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from insightflow.sql.catalog import Catalog, Column, Table
from insightflow.sql.guard import render_sql, validate_query
from insightflow.sql.identifiers import build_identifier, set_schema
from insightflow.sql.resolver import Relation, Resolution
from insightflow.text2sql.join_graph import ColumnKey, get_join_graph

RANGE_COMPARISONS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)


@dataclass(frozen=True)
class ColumnBinding:
    relation: Relation  # distinguishes the two sides of a self-join
    table: Table
    column: Column

    @property
    def key(self) -> ColumnKey:
        return self.table.key, self.column.name

    def __str__(self) -> str:
        return f"{self.table.key}.{self.column.name}"


class ResolvedQuery:
    def __init__(self, sql: str, catalog: Catalog, *, original_sql: str = "") -> None:
        """Raises what `guard` raises. `original_sql` is the draft from which `sql` was rendered."""
        self.original_sql = original_sql or sql
        self.catalog = catalog
        self.join_graph = get_join_graph(catalog)
        self.tree = validate_query(sql, catalog)
        self._resolution = Resolution(self.tree, catalog)

    def render_node(self, node: exp.Expr) -> str:
        return render_sql(node, self.catalog.dialect)

    def get_relation(self, node: exp.Expr) -> Relation | None:
        """Return the relation of a FROM item, or the one that a column reads from."""
        if isinstance(node, exp.Column):
            return self._resolution.columns.get(id(node), (None, None))[0]
        return self._resolution.relations.get(id(node))

    def get_binding(self, node: exp.Expr | None) -> ColumnBinding | None:
        """Return the stored column that `node` is, following aliases and subquery outputs."""
        if node is None or (resolved := self._resolution.columns.get(id(node.unnest()))) is None:
            return None
        relation, output = resolved
        if relation and relation.table and output.column:
            return ColumnBinding(relation, relation.table, output.column)
        return self.get_binding(output.expression)

    def find_bindings(self, node: exp.Expr) -> list[ColumnBinding]:
        return [binding for column in node.find_all(exp.Column) if (binding := self.get_binding(column))]

    def get_tables(self, select: exp.Select) -> list[tuple[exp.Expr, Relation, Table]]:
        """Return the FROM items of `select` that are catalog tables."""
        return [
            (item, relation, relation.table)
            for item in get_from_items(select)
            if (relation := self.get_relation(item)) and relation.table
        ]

    def get_grain_table(self, select: exp.Select) -> Table | None:
        """Return the table with one row per joined row: the only one that no other references."""
        tables = {table.key: table for _, _, table in self.get_tables(select)}
        referenced = {
            join.target
            for key in tables
            for join in self.join_graph.get_foreign_keys(key)
            if join.target != key
        }
        unreferenced = [table for key, table in tables.items() if key not in referenced]
        return unreferenced[0] if len(unreferenced) == 1 else None

    def iter_comparisons(
        self, *kinds: type[exp.Expr]
    ) -> Iterator[tuple[exp.Expr, ColumnBinding, list[exp.Literal]]]:
        """Yield each predicate of `kinds` that compares a stored column with literals."""
        for predicate in self.tree.find_all(*kinds):
            operands = list(predicate.iter_expressions())
            literals = [operand for operand in map(unwrap_cast, operands) if isinstance(operand, exp.Literal)]
            binding = next(filter(None, map(self.get_binding, operands)), None)
            if binding and literals:
                yield predicate, binding, literals

    def build_probe(self, select: exp.Select) -> exp.Select:
        """Return a copy of `select` that can run alone, with the common table expressions in its scope."""
        probe = select.copy()
        if select is not self.tree and self.tree.ctes and not select.ctes:
            enclosing = select.find_ancestor(exp.CTE)
            ctes = self.tree.ctes[: enclosing.index] if enclosing else self.tree.ctes
            probe.set("with_", exp.With(expressions=[cte.copy() for cte in ctes]) if ctes else None)
        return probe


def unwrap_cast(node: exp.Expr) -> exp.Expr:
    return node.this if isinstance(node, exp.Cast) else node


def find_local[Node: exp.Expr](root: exp.Expr, *kinds: type[Node]) -> list[Node]:
    """Return the nodes under `root` that are not inside a nested query."""
    nodes = root.walk(bfs=False, prune=lambda node: node is not root and isinstance(node, exp.Query))
    return [node for node in nodes if isinstance(node, kinds)]


def find_aggregates(root: exp.Expr) -> list[exp.AggFunc]:
    """Return the aggregate calls of `root`'s own query, excluding window functions."""
    return [node for node in find_local(root, exp.AggFunc) if not isinstance(node.parent, exp.Window)]


def get_from_items(select: exp.Select) -> list[exp.Expr]:
    from_clause = select.args.get("from_")
    return [from_clause.this, *(join.this for join in select.args.get("joins") or ())] if from_clause else []


def get_clause_terms(select: exp.Select, clause: str) -> list[exp.Expr]:
    """Return the terms of `group` or `order`, with positions and aliases replaced by their expressions."""
    aliases = {item.alias.casefold(): item.this for item in select.expressions if item.alias}
    terms = []
    for item in select.args[clause].expressions if select.args.get(clause) else ():
        term = item.this if isinstance(item, exp.Ordered) else item
        if term.is_int and 0 < term.to_py() <= len(select.expressions):
            term = select.expressions[term.to_py() - 1].unalias()
        elif isinstance(term, exp.Column) and not term.table:
            term = aliases.get(term.name.casefold(), term)
        terms.append(term)
    return terms


def build_column(name: str, qualifier: exp.Identifier | None, catalog: Catalog) -> exp.Column:
    return exp.Column(
        this=build_identifier(name, catalog.dialect), table=qualifier.copy() if qualifier else None
    )


def build_table(table: Table, catalog: Catalog) -> exp.Table:
    node = exp.Table(this=build_identifier(table.name, catalog.dialect))
    set_schema(node, table.schema, catalog.dialect)
    return node
