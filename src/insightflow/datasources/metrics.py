"""Validates metric definitions against a catalog, and keeps them in step with renames."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sqlglot import exp

from insightflow.datasources.schema_snapshot import SchemaSnapshot, find_current_name
from insightflow.errors import InsightFlowError, InvalidInput
from insightflow.schemas.databases import MetricDefinition, Teaching
from insightflow.sql.catalog import Catalog, Dialect, NamedMetric, Table
from insightflow.sql.guard import parse_query, render_sql, validate_query
from insightflow.sql.identifiers import build_identifier, quote_table
from insightflow.sql.metrics import format_metric_call, list_own_columns


def attach_metrics(catalog: Catalog, definitions: Sequence[MetricDefinition]) -> Catalog:
    """A metric that reads a hidden or missing table or column is omitted."""
    metrics = []
    for definition in definitions:
        with suppress(InsightFlowError):
            metrics.append(compile_metric(definition, catalog))
    return replace(catalog, metrics=tuple(metrics))


def compile_metric(definition: MetricDefinition, catalog: Catalog) -> NamedMetric:
    tables = catalog.find_tables(definition.table)
    if len(tables) != 1:
        problem = "are several tables" if tables else "is no table"
        raise InvalidInput(f"There {problem} named {definition.table} in {catalog.source}.")
    [table] = tables
    expression = _compile_expression(definition.expression, "expression", table, catalog)
    if expression.find(exp.Query, exp.Window):
        raise InvalidInput("expression cannot contain a subquery or a window function.")
    if not expression.find(exp.AggFunc) or any(
        not column.find_ancestor(exp.AggFunc, exp.Filter, exp.WithinGroup)
        for column in expression.find_all(exp.Column)
    ):
        raise InvalidInput("expression must aggregate every column that it reads, as in SUM(total).")
    condition = (
        _compile_expression(definition.filter, "filter", table, catalog) if definition.filter else None
    )
    date_column = table.get_column(definition.date_column) if definition.date_column else None
    if definition.date_column and not date_column:
        raise InvalidInput(f"There is no column named {definition.date_column} in {table.key}.")
    return NamedMetric(
        name=definition.name,
        table=table.key,
        expression=render_sql(expression, catalog.dialect),
        filter=render_sql(condition, catalog.dialect) if condition else "",
        date_column=date_column.name if date_column else "",
        description=definition.description,
        synonyms=tuple(definition.synonyms),
    )


def build_metric_query(definition: MetricDefinition, catalog: Catalog) -> exp.Query:
    """Return the query that computes `definition` over its whole table."""
    metric = compile_metric(definition, catalog)
    table = catalog.by_key[metric.table]
    date_column = table.get_column(metric.date_column) if metric.date_column else None
    if date_column and date_column.kind not in ("date", "datetime", "text", "integer"):
        raise InvalidInput(f"date_column {date_column.name} has the type {date_column.type}, not a date.")
    sql = f"SELECT {format_metric_call(metric)} FROM {quote_table(table, catalog.dialect)}"
    return validate_query(sql, replace(catalog, metrics=(metric,)))


def require_unique_names(definitions: Sequence[MetricDefinition]) -> None:
    used_names: set[str] = set()
    for definition in definitions:
        if duplicates := used_names & definition.folded_names:
            raise InvalidInput(f"Two metrics have the name or synonym “{min(duplicates)}”.")
        used_names |= definition.folded_names


def follow_metric_renames(teaching: Teaching, snapshot: SchemaSnapshot, dialect: Dialect) -> Teaching:
    metrics = [_rename_metric(definition, snapshot, dialect) for definition in teaching.metrics]
    return teaching.model_copy(update={"metrics": metrics})


def _rename_metric(
    definition: MetricDefinition, snapshot: SchemaSnapshot, dialect: Dialect
) -> MetricDefinition:
    tables = snapshot.present_tables
    key = find_current_name(definition.table, tables)
    if key not in tables:
        return definition
    columns = tables[key].columns

    def rename_columns(sql: str) -> str:
        """Return `sql` as it was written, unless a name in it has changed."""
        with suppress(InsightFlowError):
            expression = _parse_expression(sql, "expression", dialect)
            references = list_own_columns(expression)
            names = [find_current_name(column.name, columns) for column in references]
            if key != definition.table or names != [column.name for column in references]:
                for column, name in zip(references, names, strict=True):
                    _set_column_name(column, name, dialect)
                return render_sql(expression, dialect)
        return sql

    return definition.model_copy(
        update={
            "table": key,
            "expression": rename_columns(definition.expression),
            "filter": definition.filter and rename_columns(definition.filter),
            "date_column": find_current_name(definition.date_column, columns),
        }
    )


def _parse_expression(sql: str, field_name: str, dialect: Dialect) -> exp.Expr:
    tree = parse_query(f"SELECT {sql}", dialect)
    if [clause.arg_key for clause in tree.iter_expressions()] != ["expressions"]:
        raise InvalidInput(f"{field_name} must be one SQL expression, not {sql!r}.")
    expression: exp.Expr = tree.expressions[0].unalias()
    return expression.copy()


def _compile_expression(sql: str, field_name: str, table: Table, catalog: Catalog) -> exp.Expr:
    """Return `sql` with its own columns unqualified, and spelled as in the database."""
    dialect, expression = catalog.dialect, _parse_expression(sql, field_name, catalog.dialect)
    for column in list_own_columns(expression):
        stored = table.get_column(column.name)
        if not stored or column.table.casefold() not in ("", table.name.casefold()):
            raise InvalidInput(f"There is no column named {column.sql(dialect)} in {table.key}.")
        _set_column_name(column, stored.name, dialect)
    catalog = replace(catalog, metrics=())
    for subquery in expression.find_all(exp.Select):
        validate_query(render_sql(subquery, dialect), catalog)  # a correlated one would depend on aliases
    query = validate_query(
        f"SELECT {render_sql(expression, dialect)} FROM {quote_table(table, dialect)}", catalog
    )
    compiled: exp.Expr = query.expressions[0].unalias()
    return compiled.copy()


def _set_column_name(column: exp.Column, name: str, dialect: Dialect) -> None:
    column.set("this", build_identifier(name, dialect))
    for qualifier in ("table", "db", "catalog"):
        column.set(qualifier, None)
