"""Checks that tables are joined along keys and that no row is aggregated twice."""

from collections.abc import Iterator

from sqlglot import exp

from insightflow.datasources.semantic_layer import format_join_condition
from insightflow.sql.resolver import Relation
from insightflow.text2sql.resolved_query import (
    ColumnBinding,
    ResolvedQuery,
    build_column,
    find_aggregates,
    find_local,
    get_clause_terms,
    get_from_items,
)
from insightflow.text2sql.source import BoundSource
from insightflow.text2sql.validation.defect import Defect


def check_join_keys(query: ResolvedQuery) -> Iterator[Defect]:
    for left, right in _iter_equated_columns(query, query.tree):
        path = query.join_graph.find_shortest_path([left.table.key], right.table.key)
        if path and _are_unrelated(left, right, query):
            reason = f"{left} and {right} are matched, but they do not hold the same kind of value."
            yield Defect("join_keys", reason, _describe_path(query, left.table.key, right.table.key))


def check_cartesian_products(query: ResolvedQuery) -> Iterator[Defect]:
    if "cross join" in " ".join(query.original_sql.lower().split()):  # the tree equates it with a comma
        return
    for select in query.tree.find_all(exp.Select):
        tables = query.get_tables(select)
        if len(tables) < 2 or any(join.args.get("using") or join.method for join in select.args["joins"]):
            continue
        links = [
            {query.get_relation(column) for column in predicate.find_all(exp.Column)} - {None}
            for predicate in find_local(select, exp.Predicate)
        ]
        _, first_relation, first_table = tables[0]
        connected: set[Relation | None] = {first_relation}
        for _ in links:
            connected.update(*(link for link in links if link & connected))
        for _, relation, table in tables:
            if relation not in connected and (fix := _describe_path(query, first_table.key, table.key)):
                reason = f"Every row of {first_table.key} is paired with every row of {table.key}."
                yield Defect("cartesian_product", reason, fix)


def check_fan_out(query: ResolvedQuery, source: BoundSource) -> Iterator[Defect]:
    """Keys show where a join can repeat a row. A probe then shows whether it does."""
    for select in query.tree.find_all(exp.Select):
        if len(get_from_items(select)) < 2:
            continue
        grouped = {
            b.relation for term in get_clause_terms(select, "group") for b in query.find_bindings(term)
        }
        for aggregate in find_aggregates(select):
            if not isinstance(aggregate, exp.Sum | exp.Avg | exp.Count) or aggregate.find(exp.Distinct):
                continue
            operands = _find_value_bindings(query, aggregate.this)
            if len({binding.relation for binding in operands}) != 1:
                continue
            binding = operands[0]
            if isinstance(aggregate, exp.Count) and binding.relation in grouped:
                continue  # equivalent to COUNT(*)
            if repeats_rows(query, select, binding, source):
                name = binding.table.key
                is_count = isinstance(aggregate, exp.Count)
                fix = "Use COUNT(DISTINCT ...)." if is_count else _describe_rewrites(query, select, binding)
                call = query.render_node(aggregate)
                reason = f"A join repeats rows of {name}, so {call} counts some more than once."
                yield Defect("fan_out", reason, fix)


def _describe_rewrites(query: ResolvedQuery, select: exp.Select, binding: ColumnBinding) -> str:
    """The schema cannot show whether a value is a total or a per-unit amount, so offer a rewrite for each."""
    name = binding.table.key
    fix = f"To count each row of {name} once, drop that join and filter with IN (SELECT ...)."
    for pair in _iter_equated_columns(query, select):
        for key, reference in (pair, pair[::-1]):
            if key.relation is binding.relation and key.table.primary_key == (key.column.name,):
                value, left, right = (
                    query.render_node(build_column(each.column.name, each.relation.name, query.catalog))
                    for each in (binding, key, reference)
                )
                table = next(node for node, owner, _ in query.get_tables(select) if owner is key.relation)
                return (
                    f"{fix} But if {binding} is a per-unit amount that applies to each row of "
                    f"{reference.table.key}, keep the join and replace {value} by "
                    f"(SELECT {value} FROM {query.render_node(table)} WHERE {left} = {right})."
                )
    return fix


def _iter_equated_columns(
    query: ResolvedQuery, root: exp.Expr
) -> Iterator[tuple[ColumnBinding, ColumnBinding]]:
    for predicate in root.find_all(exp.EQ, exp.In):
        other = predicate.args.get("query") or predicate.expression
        if isinstance(other, exp.Subquery) and isinstance(inner := other.unnest(), exp.Select):
            other = inner.expressions[0].unalias()
        left, right = query.get_binding(predicate.this), query.get_binding(other)
        if left and right and left.relation is not right.relation:
            yield left, right


def _are_unrelated(left: ColumnBinding, right: ColumnBinding, query: ResolvedQuery) -> bool:
    """Keys are not always declared, so a shared name or a shared value counts as a relation."""
    left_targets, right_targets = (query.join_graph.get_referenced_columns(b.key) for b in (left, right))
    if left_targets & right_targets:
        return False
    are_primary = [binding.table.primary_key == (binding.column.name,) for binding in (left, right)]
    are_foreign = [len(targets) > 1 for targets in (left_targets, right_targets)]
    if left.column.name.casefold() == right.column.name.casefold():
        return all(are_primary) and left.column.name.casefold() == "id"
    if all(primary or foreign for primary, foreign in zip(are_primary, are_foreign, strict=True)):
        return True
    if left.column.values_complete and right.column.values_complete:
        return set(left.column.values).isdisjoint(right.column.values)
    return False


def _describe_path(query: ResolvedQuery, start_key: str, goal_key: str) -> str:
    path = query.join_graph.find_shortest_path([start_key], goal_key) or ()
    conditions = ", then ".join(format_join_condition(join, query.catalog) for join in path)
    return conditions and f"Join on {conditions}."


def _find_value_bindings(query: ResolvedQuery, operand: exp.Expr | None) -> list[ColumnBinding]:
    """Return the directly stored columns whose values `operand` aggregates, excluding its conditions."""
    columns = [
        column
        for column in (find_local(operand, exp.Column) if operand else ())
        if isinstance(column.find_ancestor(exp.Predicate, exp.AggFunc), exp.AggFunc)
    ]
    bindings = [b for c in columns if (b := query.get_binding(c)) and b.relation is query.get_relation(c)]
    return bindings if len(bindings) == len(columns) else []


def repeats_rows(
    query: ResolvedQuery, select: exp.Select, binding: ColumnBinding, source: BoundSource
) -> bool:
    """Whether the joins of `select` repeat a row of the table of `binding` within one group."""
    return _can_repeat(query, select, binding.relation) and _has_repeats(query, select, binding, source)


def _can_repeat(query: ResolvedQuery, select: exp.Select, start: Relation) -> bool:
    """Whether some FROM item is not reachable from `start` through joins to a primary key."""
    pairs = [pair for pair in _iter_equated_columns(query, select) for pair in (pair, pair[::-1])]
    reached: set[Relation | None] = {start}
    for _ in pairs:
        reached.update(
            far.relation
            for near, far in pairs
            if near.relation in reached and far.table.primary_key == (far.column.name,)
        )
    return any(query.get_relation(item) not in reached for item in get_from_items(select))


def _has_repeats(
    query: ResolvedQuery, select: exp.Select, binding: ColumnBinding, source: BoundSource
) -> bool:
    table = binding.table
    unique_names = [column.name for column in table.columns if column.is_unique]
    key_names = table.primary_key or unique_names
    if not key_names:  # rows cannot be identified, so only a foreign key is evidence
        keys = (query.join_graph.get_foreign_keys(other.key) for _, _, other in query.get_tables(select))
        return any(join.target == table.key for joins in keys for join in joins)
    key_columns = [build_column(name, binding.relation.name, query.catalog) for name in key_names]
    probe = query.build_probe(select)
    for clause in ("order", "having", "offset", "distinct", "qualify"):
        probe.set(clause, None)
    terms = [term.copy() for term in get_clause_terms(select, "group")]
    probe = probe.select("1", append=False).group_by(*terms, *key_columns, append=False)
    result = source.run_probe(probe.having(exp.Count(this=key_columns[0].copy()) > 1).limit(1))
    return result is None or bool(result.rows)
