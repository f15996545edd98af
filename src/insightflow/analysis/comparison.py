"""Binds a change request to the catalog: its metric, rows, sides and dimensions."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from sqlglot import exp

from insightflow.analysis.columns import name_measure, pluralize_table
from insightflow.analysis.metrics import Metric, list_summed_columns, parse_metric
from insightflow.analysis.rendering import SqlRenderer
from insightflow.analysis.sides import Sides, resolve_sides
from insightflow.analysis.star_schema import Field, Role, StarSchema, find_table
from insightflow.errors import InvalidInput
from insightflow.schemas.analysis import MAX_DIMENSIONS, ChangeRequest
from insightflow.sql.catalog import Catalog, Column, NamedMetric, Table
from insightflow.sql.guard import parse_query
from insightflow.sql.identifiers import split_words
from insightflow.sql.metrics import find_metric_calls, format_metric_call, resolve_metric_call
from insightflow.text2sql.column_formats import is_numeric_text, is_temporal
from insightflow.text2sql.default_filters import apply_default_filters
from insightflow.text2sql.metrics import describe_metric, imitates_metric
from insightflow.text2sql.resolved_query import ResolvedQuery
from insightflow.text2sql.source import BoundSource


@dataclass(frozen=True)
class Comparison:
    star: StarSchema
    renderer: SqlRenderer
    metric: Metric
    metric_name: str
    sides: Sides
    dimensions: list[Field]
    required_roles: list[Role]  # those that the metric, the filter and the sides read
    joins: dict[Role, str]  # with their default filters
    condition: str  # selects the rows of both sides
    notices: list[str]

    def render_from(self, dimensions: Sequence[Field]) -> str:
        roles = [*self.required_roles, *(dimension.role for dimension in dimensions)]
        steps = dict.fromkeys(step for role in roles for step in role.path)
        return " ".join([self.star.render_role(self.star.root), *(self.joins[step] for step in steps)])


def build_comparison(request: ChangeRequest, source: BoundSource, today: date) -> Comparison:
    catalog, renderer = source.catalog, SqlRenderer(source.catalog)
    named_metric = find_named_metric(request.metric, catalog)
    filter_notice = (
        f"Only rows where {request.filter.strip()} are included." if request.filter.strip() else ""
    )
    if named_metric:
        filters = " AND ".join(
            f"({each}\n)" for each in (named_metric.filter, request.filter.strip()) if each
        )
        request = request.model_copy(
            update={"table": named_metric.table, "metric": named_metric.expression, "filter": filters}
        )
    metric_node = _parse_expression(request.metric, "metric", catalog)
    star = StarSchema(source, _choose_fact_table(request.table, metric_node, catalog))
    metric_fields = star.bind_columns(metric_node)
    _validate_summed_columns(metric_node, star)
    metric = parse_metric(metric_node)
    filter_node = _parse_expression(request.filter.strip() or "1 = 1", "filter", catalog)
    side_field = star.find_field(request.column)
    required_roles = [field.role for field in (side_field, *metric_fields, *star.bind_columns(filter_node))]
    sides = resolve_sides(request, side_field, source, today)

    candidates = [*dict.fromkeys(map(star.find_field, request.dimensions))] or [
        field
        for field in star.list_dimensions()
        if field not in (side_field, *metric_fields) and star.is_many_to_one(field.role)
    ]
    dimensions = candidates[:MAX_DIMENSIONS]
    roles = [*required_roles, *(dimension.role for dimension in dimensions)]
    steps = [*dict.fromkeys(step for role in roles for step in role.path)]

    # Default filters are applied once, so that every query of the analysis reads the same rows.
    conditions = [f"({sides.baseline.condition} OR {sides.current.condition})"]
    conditions += [renderer.render(filter_node)] if request.filter.strip() else []
    from_sql = " ".join(map(star.render_role, [star.root, *steps]))
    query = ResolvedQuery(
        f"SELECT {renderer.render(metric_node)} FROM {from_sql} WHERE {' AND '.join(conditions)}", catalog
    )
    filter_uses = apply_default_filters(query)
    read_tables = [star.root.table, *(step.table for role in required_roles for step in role.path)]
    applied = [use.condition for use in filter_uses if use.is_applied and use.table in read_tables]
    notices = [
        describe_metric(named_metric) if named_metric else "",
        filter_notice,
        f"Default filters apply: {'; '.join(applied)}." if applied else "",
        sides.notice,
        f"Only the nearest {len(dimensions)} of {len(candidates)} dimensions were examined."
        if len(dimensions) < len(candidates)
        else "",
    ]
    return Comparison(
        star=star,
        renderer=renderer,
        metric=metric,
        metric_name=named_metric.name
        if named_metric
        else _name_metric(metric_node.this, star.root.table) or request.metric.strip(),
        sides=sides,
        dimensions=dimensions,
        required_roles=required_roles,
        joins=dict(zip(steps, map(renderer.render, query.tree.args.get("joins") or ()), strict=True)),
        condition=renderer.render(query.tree.args["where"].this),
        notices=[*filter(None, notices)],
    )


def find_named_metric(text: str, catalog: Catalog) -> NamedMetric | None:
    """Return the metric for which `text` is a name or a `METRIC('name')` call."""
    if metric := catalog.get_metric(text):
        return metric
    node = _parse_expression(text, "metric", catalog).unnest()
    return next(
        (resolve_metric_call(call, catalog) for call in find_metric_calls(node) if call is node), None
    )


def require_definitions(text: str, metrics: Sequence[NamedMetric], catalog: Catalog) -> None:
    """Raise if `text` is a variant of the formula of one of `metrics`, and not a named metric."""
    for metric in () if find_named_metric(text, catalog) else metrics:
        if imitates_metric(_parse_expression(text, "metric", catalog), metric, catalog.dialect):
            raise InvalidInput(
                f"“{metric.name}” has a definition. Set metric to {format_metric_call(metric)}."
            )


def _parse_expression(sql: str, parameter: str, catalog: Catalog) -> exp.Paren:
    tree = parse_query(f"SELECT {sql}", catalog.dialect)
    if len(tree.expressions) != 1 or any(value for key, value in tree.args.items() if key != "expressions"):
        raise InvalidInput(f"{parameter} must be one SQL expression, not {sql!r}.")
    return exp.Paren(this=tree.expressions[0].unalias())


def _choose_fact_table(name: str, metric_node: exp.Expr, catalog: Catalog) -> Table:
    """A sum of one table's columns is taken over that table, where each value occurs once."""
    table = find_table(catalog, name)
    qualifiers = {column.table for column in list_summed_columns(metric_node)}
    if len(qualifiers) != 1 or metric_node.find(exp.Count):
        return table
    owners = catalog.find_in_all_schemas(qualifiers.pop())
    return owners[0] if len(owners) == 1 else table


def _validate_summed_columns(metric_node: exp.Expr, star: StarSchema) -> None:
    for aggregate in metric_node.find_all(exp.Sum, exp.Avg):
        fields = [star.find_field(f"{each.table}.{each.name}") for each in list_summed_columns(aggregate)]
        if not fields:
            continue
        if isinstance(aggregate.this, exp.Column) and fields[0].column.kind == "boolean":
            aggregate.set("this", exp.cast(aggregate.this, "INT"))
        elif isinstance(aggregate.this, exp.Column) and _is_non_numeric(fields[0].column):
            raise InvalidInput(f"{fields[0].name} is not a number, so it cannot be added up.")
        is_flag = all(field.column.kind == "boolean" for field in fields)
        if not is_flag and all(field.role is not star.root for field in fields):
            raise InvalidInput(
                f"{fields[0].name} would be counted once for each row of {star.root.table.key}. "
                f"Use the table {fields[0].role.table.key}."
            )


def _is_non_numeric(column: Column) -> bool:
    """SQLite and MySQL would add such a column up without an error."""
    return is_temporal(column) or (column.kind == "text" and not is_numeric_text(column))


def _name_metric(node: exp.Expr, table: Table) -> str | None:
    """Return a plain name for an aggregate of one column."""
    rows, argument = pluralize_table(table), node.this
    if isinstance(node, exp.Count) and isinstance(argument, exp.Star):
        return name_measure(table, None)
    if isinstance(argument, exp.Distinct) and isinstance(argument.expressions[0], exp.Column):
        return (
            f"the number of distinct {' '.join(split_words(argument.expressions[0].name))} values in {rows}"
        )
    if isinstance(node, exp.Sum | exp.Avg) and isinstance(argument, exp.Column):
        return name_measure(
            table, table.get_column(argument.name), "total" if isinstance(node, exp.Sum) else "average"
        )
    return None
