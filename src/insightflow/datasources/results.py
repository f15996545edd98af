"""Builds the result that a caller sees from a query and its rows."""

from insightflow.datasources.access import PreparedQuery
from insightflow.datasources.charts import choose_chart
from insightflow.datasources.percentages import find_percent_columns
from insightflow.datasources.quantities import find_additive_columns, find_quantity_columns
from insightflow.datasources.result_warnings import list_warnings
from insightflow.datasources.workers.encoders import Page
from insightflow.schemas.answers import Query
from insightflow.sql.explain import explain_query
from insightflow.sql.guard import render_sql


def build_result(query: PreparedQuery, page: Page, reading: str | None = None) -> Query:
    """Without `reading`, one is generated from the syntax tree."""
    return Query(
        source=query.catalog.source,
        sql=render_sql(query.tree, query.catalog.dialect),
        reading=explain_query(query.tree, query.catalog) if reading is None else reading,
        columns=page.columns,
        rows=page.rows,
        truncated=page.truncated,
        chart=None
        if page.truncated
        else choose_chart(page.columns, page.rows, find_additive_columns(query.tree)),
        quantity_columns=find_quantity_columns(query.tree),
        percent_columns=find_percent_columns(query.tree, query.catalog),
        warnings=list_warnings(query.tree, query.catalog),
    )
