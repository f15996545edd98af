"""Checks that a query computes a named metric by its definition, over each row once."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from insightflow.sql.catalog import NamedMetric
from insightflow.sql.metrics import find_metric_tables, format_metric_call
from insightflow.text2sql.metrics import MetricUse, imitates_metric
from insightflow.text2sql.resolved_query import ColumnBinding, ResolvedQuery, find_aggregates
from insightflow.text2sql.source import BoundSource
from insightflow.text2sql.validation.defect import Defect
from insightflow.text2sql.validation.joins import repeats_rows


def check_metric_definitions(
    query: ResolvedQuery, metrics: Sequence[NamedMetric], uses: Sequence[MetricUse]
) -> Iterator[Defect]:
    """A question may use a metric's name in another sense, so only a variant of its formula is a defect."""
    catalog = query.catalog
    defined = {id(node) for use in uses for node in use.expression.walk()}
    for metric in metrics:
        if all(use.metric != metric for use in uses) and any(
            id(aggregate) not in defined and imitates_metric(aggregate, metric, catalog.dialect)
            for select in query.tree.find_all(exp.Select)
            if find_metric_tables(metric, select, catalog)
            for aggregate in find_aggregates(select)
        ):
            reason = f"The query does not use the definition of the metric “{metric.name}”."
            yield Defect("metric", reason, f"Write {format_metric_call(metric)} in place of the aggregate.")


def check_metric_fan_out(
    query: ResolvedQuery, uses: Sequence[MetricUse], source: BoundSource
) -> Iterator[Defect]:
    for use in uses:
        relation, table = query.get_relation(use.item), query.catalog.by_key[use.metric.table]
        is_affected = any(
            not isinstance(aggregate, exp.Min | exp.Max) and not isinstance(aggregate.this, exp.Distinct)
            for aggregate in use.expression.find_all(exp.AggFunc)
        )
        if not (relation and is_affected and use.select.args.get("joins")):
            continue
        if repeats_rows(query, use.select, ColumnBinding(relation, table, table.columns[0]), source):
            reason = f"A join repeats rows of {table.key}, so “{use.metric.name}” counts some more than once."
            yield Defect("fan_out", reason, "Drop that join, and filter with IN (SELECT ...).")
