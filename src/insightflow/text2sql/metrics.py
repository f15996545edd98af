"""Describes named metrics to the model, and finds where a query computes them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlglot import exp, parse_one

from insightflow.errors import InsightFlowError
from insightflow.sql.catalog import Catalog, Dialect, NamedMetric
from insightflow.sql.guard import parse_query, render_sql
from insightflow.sql.metrics import (
    build_metric_expression,
    find_metric_calls,
    find_metric_tables,
    format_metric_call,
    list_own_columns,
    resolve_metric_call,
)
from insightflow.text2sql.resolved_query import ResolvedQuery, find_local

METRICS_HEADING = (
    "Metrics. When one is meant, write its METRIC call in place of an aggregate, never its formula:"
)


@dataclass(frozen=True)
class MetricUse:
    metric: NamedMetric
    select: exp.Select
    item: exp.Table  # the FROM item that it aggregates
    expression: exp.Expr


def format_metric(metric: NamedMetric) -> str:
    parts = [
        f"{format_metric_call(metric)} FROM {metric.table}",
        metric.date_column and f"dated by {metric.date_column}",
        f"also called {', '.join(metric.synonyms)}" if metric.synonyms else "",
        " ".join(metric.description.split()),
    ]
    return "; ".join(filter(None, parts))


def describe_metric(metric: NamedMetric) -> str:
    condition = f" where {metric.filter}" if metric.filter else ""
    return f"The metric “{metric.name}” is `{metric.expression}{condition}`."


def list_called_metrics(sql: str, catalog: Catalog) -> list[NamedMetric]:
    with suppress(InsightFlowError):
        calls = find_metric_calls(parse_query(sql, catalog.dialect)) if catalog.metrics else []
        return [resolve_metric_call(call, catalog) for call in calls]
    return []


def find_metric_uses(query: ResolvedQuery, metrics: Sequence[NamedMetric]) -> Iterator[MetricUse]:
    """Compare expressions, since a follow-up query copies the expanded SQL of the previous one."""
    catalog = query.catalog
    for metric in metrics:
        for select in query.tree.find_all(exp.Select):
            for item in find_metric_tables(metric, select, catalog):
                with suppress(InsightFlowError):
                    expected = build_metric_expression(metric, select, item, catalog)
                    expected_sql = _normalize_sql(expected, catalog.dialect)
                    for node in find_local(select, type(expected)):
                        if _normalize_sql(node, catalog.dialect) == expected_sql:
                            yield MetricUse(metric, select, item, node)


def imitates_metric(node: exp.Expr, metric: NamedMetric, dialect: Dialect) -> bool:
    """Whether `node` applies one of the aggregate functions of `metric` to one of the same columns."""
    return not _list_aggregated(node).isdisjoint(_list_aggregated(parse_one(metric.expression, dialect)))


def _list_aggregated(node: exp.Expr) -> set[tuple[str, str]]:
    return {
        (aggregate.key, operand.name.casefold())
        for aggregate in find_local(node, exp.AggFunc)
        for operand in aggregate.find_all(exp.Column, exp.Star)
    }


def _normalize_sql(node: exp.Expr, dialect: Dialect) -> str:
    node = parse_one(render_sql(node, dialect), dialect)
    for column in list_own_columns(node):
        column.set("table", None)
    return render_sql(node, dialect)
