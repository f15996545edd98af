"""Names the computed result columns that a database would head `COUNT(*)` or `?column?`."""

from sqlglot import exp

from insightflow.sql.explain.wording import humanize_name, pluralize_phrase
from insightflow.sql.identifiers import build_identifier, generate_unique_name
from insightflow.text2sql.column_formats import is_temporal
from insightflow.text2sql.resolved_query import ResolvedQuery

_AGGREGATE_LABELS: dict[type[exp.Expr], str] = {
    exp.Sum: "total",
    exp.Avg: "average",
    exp.Max: "highest",
    exp.Min: "lowest",
}
_TEMPORAL_LABELS: dict[type[exp.Expr], str] = {exp.Max: "latest", exp.Min: "earliest"}


def add_headings(query: ResolvedQuery) -> None:
    """Modify `query.tree` in place. Rows are unaffected."""
    select: exp.Expr = query.tree
    while isinstance(select, exp.SetOperation | exp.Subquery):
        select = select.this
    # In these clauses an alias would shadow a column of the same name.
    used_names = {item.output_name.lower() for item in select.expressions} | {
        column.name.lower()
        for column in query.tree.find_all(exp.Column)
        if not column.table and column.find_ancestor(exp.Order, exp.Group, exp.Having)
    }
    for item in list(select.expressions):
        if not isinstance(item.unnest(), exp.Alias | exp.Column | exp.Star):
            label = _build_label(item, query)
            if label in used_names and isinstance(item, exp.AggFunc):
                label = f"{item.key} of {label}"
            used_names.add(name := generate_unique_name(label, used_names))
            alias = exp.Alias(alias=build_identifier(name, query.catalog.dialect))
            item.replace(alias)
            alias.set("this", item)


def _build_label(node: exp.Expr, query: ResolvedQuery) -> str:
    node = node.unnest()
    if isinstance(node, exp.Column):
        return humanize_name(node.name)
    if isinstance(node, exp.Round | exp.Cast | exp.Coalesce):
        return _build_label(node.this, query)
    if isinstance(node, exp.Count):
        return _build_count_label(node, query)
    if label := _AGGREGATE_LABELS.get(type(node)):
        if (binding := query.get_binding(node.this)) and is_temporal(binding.column):
            label = _TEMPORAL_LABELS.get(type(node), label)
        return f"{label} {_build_label(node.this, query).removeprefix(label).removesuffix('result')}".strip()
    bindings = query.find_bindings(node)
    return "period" if len(bindings) == 1 and is_temporal(bindings[0].column) else "result"


def _build_count_label(count: exp.Count, query: ResolvedQuery) -> str:
    if isinstance(count.this, exp.Distinct):
        return f"number of different {pluralize_phrase(_build_label(count.this.expressions[0], query))}"
    table = query.get_grain_table(count.parent_select) if count.parent_select else None
    return f"number of {pluralize_phrase(humanize_name(table.name))}" if table else "count"
