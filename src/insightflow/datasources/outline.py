"""Converts a catalog to its API representation."""

from dataclasses import asdict

from insightflow.datasources.semantic_layer import format_join_condition
from insightflow.schemas.databases import ColumnOutline, JoinOutline, MetricDefinition, Outline, TableOutline
from insightflow.sql.catalog import Catalog, Table


def build_outline(catalog: Catalog, unfiltered: Catalog | None = None) -> Outline:
    """Tables and columns that are only in `unfiltered` are included and marked as hidden."""
    tables = [
        _build_table_outline(table, catalog.by_key.get(table.key)) for table in (unfiltered or catalog).tables
    ]
    joins = [JoinOutline(condition=format_join_condition(j, catalog), origin=j.origin) for j in catalog.joins]
    metrics = [MetricDefinition(**asdict(metric)) for metric in catalog.metrics]
    return Outline(tables=tables, joins=joins, metrics=metrics)


def _build_table_outline(unfiltered: Table, visible: Table | None) -> TableOutline:
    table, visible_columns = (
        visible or unfiltered,
        {column.name: column for column in (visible.columns if visible else ())},
    )
    columns = [visible_columns.get(column.name, column) for column in unfiltered.columns]
    return TableOutline(
        name=table.key,
        description=table.description,
        is_view=table.is_view,
        rows=table.rows,
        primary_key=list(table.primary_key),
        columns=[
            ColumnOutline(
                name=c.name, type=c.type, description=c.description, hidden=c.name not in visible_columns
            )
            for c in columns
        ],
        hidden=visible is None,
    )
