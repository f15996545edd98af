"""Expands `METRIC('name')` calls to the aggregate expressions that the semantic layer defines."""

from sqlglot import exp, parse_one

from insightflow.errors import InvalidInput
from insightflow.sql.catalog import Catalog, NamedMetric
from insightflow.sql.identifiers import build_identifier, generate_unique_name, get_schema

# Aggregates of one argument that skip NULL, so a CASE in the argument filters their rows.
_FILTERABLE_AGGREGATES = (
    exp.Sum,
    exp.Avg,
    exp.Count,
    exp.Min,
    exp.Max,
    exp.Median,
    exp.Stddev,
    exp.StddevPop,
    exp.StddevSamp,
    exp.Variance,
    exp.VariancePop,
)


def format_metric_call(metric: NamedMetric) -> str:
    return f"METRIC({exp.Literal.string(metric.name).sql()})"


def find_metric_calls(tree: exp.Expr) -> list[exp.Anonymous]:
    return [call for call in tree.find_all(exp.Anonymous) if call.name.upper() == "METRIC"]


def resolve_metric_call(call: exp.Anonymous, catalog: Catalog) -> NamedMetric:
    if len(call.expressions) == 1 and (metric := catalog.get_metric(call.expressions[0].name)):
        return metric
    calls = ", ".join(map(format_metric_call, catalog.metrics))
    raise InvalidInput(f"{call.sql(catalog.dialect)} names no metric. The metrics are: {calls or 'none'}.")


def expand_metrics(tree: exp.Query, catalog: Catalog) -> None:
    """Modify `tree` in place. A call that is a whole output column is aliased with the metric's name."""
    for call in find_metric_calls(tree):
        metric, select = resolve_metric_call(call, catalog), call.parent_select
        items = find_metric_tables(metric, select, catalog) if select else []
        if select is None or len(items) != 1:
            raise InvalidInput(
                f"{format_metric_call(metric)} needs the table {metric.table} exactly once "
                "in the FROM clause of its own SELECT."
            )
        expression = build_metric_expression(metric, select, items[0], catalog)
        if call.parent is select and call.arg_key == "expressions":
            # An alias that is also a column's name would shadow the column in some dialects.
            used_names = {column.name.lower() for column in expression.find_all(exp.Column)}
            used_names |= {item.alias.lower() for item in select.expressions}
            alias = build_identifier(generate_unique_name(metric.name, used_names), catalog.dialect)
            expression = exp.Alias(this=expression, alias=alias)
        elif not isinstance(expression, exp.Func) and not isinstance(call.parent, exp.Alias):
            expression = exp.Paren(this=expression)
        call.replace(expression)


def find_metric_tables(metric: NamedMetric, select: exp.Select, catalog: Catalog) -> list[exp.Table]:
    """Return the FROM items of `select` that are the table of `metric`, and not a CTE of the same name."""
    cte_names = {
        cte.alias.casefold()
        for cte in select.root().find_all(exp.CTE)
        if not any(node is select for node in cte.find_all(exp.Select))
    }
    return [
        item
        for item in select.find_all(exp.Table)
        if item.parent_select is select
        and (item.db or item.name.casefold() not in cte_names)
        and [table.key for table in catalog.resolve_tables(item.name, get_schema(item))] == [metric.table]
    ]


def build_metric_expression(
    metric: NamedMetric, select: exp.Select, item: exp.Table, catalog: Catalog
) -> exp.Expr:
    """The filter goes inside each aggregate, so that it affects no other output of `select`."""
    expression = parse_one(metric.expression, catalog.dialect)
    conditions = [parse_one(metric.filter, catalog.dialect)] if metric.filter else []
    if _is_outer_joined(select, item):
        conditions.append(_find_match_column(metric, select, item, catalog).is_(exp.null()).not_())
    for aggregate in list(expression.find_all(exp.AggFunc)) if conditions else ():
        _filter_aggregate(aggregate, exp.and_(*conditions))
    if select.args.get("joins"):
        qualifier = (item.args.get("alias") or item).this
        for column in list_own_columns(expression):
            column.set("table", qualifier.copy())
    return expression


def list_own_columns(expression: exp.Expr) -> list[exp.Column]:
    """Return the columns of `expression` that are outside its subqueries."""
    nodes = expression.walk(prune=lambda node: isinstance(node, exp.Query))
    return [node for node in nodes if isinstance(node, exp.Column)]


def _filter_aggregate(aggregate: exp.AggFunc, condition: exp.Expr) -> None:
    is_distinct = isinstance(aggregate.this, exp.Distinct)
    arguments = list((aggregate.this if is_distinct else aggregate).iter_expressions())
    if not isinstance(aggregate, _FILTERABLE_AGGREGATES) or len(arguments) != 1:
        raise InvalidInput(f"{aggregate.sql()} cannot be combined with a metric's filter or an outer join.")
    value = exp.Literal.number(1) if isinstance(arguments[0], exp.Star) else arguments[0]
    arguments[0].replace(exp.case().when(condition, value.copy()))


def _is_outer_joined(select: exp.Select, item: exp.Table) -> bool:
    """Whether an outer join can add rows in which every column of `item` is NULL."""
    joins = select.args.get("joins") or []
    index = next((index for index, join in enumerate(joins) if join.this is item), -1)
    return (index >= 0 and joins[index].side in ("LEFT", "FULL")) or any(
        join.side in ("RIGHT", "FULL") for join in joins[index + 1 :]
    )


def _find_match_column(
    metric: NamedMetric, select: exp.Select, item: exp.Table, catalog: Catalog
) -> exp.Column:
    """Return a column of `item` that is NULL only in the rows that an outer join adds."""
    names = list(catalog.by_key[metric.table].primary_key)
    if isinstance(join := item.parent, exp.Join) and join.side == "LEFT":
        names += [identifier.name for identifier in join.args.get("using") or ()]
        names += [
            column.name
            for column in join.find_all(exp.Column)
            if isinstance(column.parent, exp.EQ)
            and column.parent_select is select
            and not isinstance(column.find_ancestor(exp.Or, exp.Join), exp.Or)
            and column.table.casefold() == item.alias_or_name.casefold()
        ]
    if not names:
        raise InvalidInput(f"Compute {format_metric_call(metric)} in a subquery, before the outer join.")
    return exp.Column(this=build_identifier(names[0], catalog.dialect))
