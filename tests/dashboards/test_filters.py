"""A filtered query is run on SQLite, and compared with the rows that the filter should leave."""

import sqlite3
from contextlib import closing

import pytest

from insightflow.dashboards.filters import apply_filters
from insightflow.dashboards.suggestions import suggest_filters
from insightflow.errors import InvalidInput
from insightflow.schemas.board import DashboardFilter, FilterColumn, FilterValue
from insightflow.sql.catalog import Catalog, Column, Join, Table
from insightflow.text2sql.resolved_query import ResolvedQuery

ROWS = """
CREATE TABLE shops (id, region);
INSERT INTO shops VALUES (1, 'North'), (2, 'South'), (3, 'North');
CREATE TABLE sales (id, shop_id, sold_at);
INSERT INTO sales VALUES (1, 1, '2024-01-31 23:59:59'), (2, 1, '2024-02-01'), (3, 2, '2024-01-01');
CREATE TABLE refunds (id, sale_id, paid_at);
INSERT INTO refunds VALUES (1, 2, '2024-01-15'), (2, 3, '2024-03-01');
CREATE TABLE transfers (id, from_id, to_id);
INSERT INTO transfers VALUES (1, 1, 2), (2, 2, 1), (3, 2, 3);
"""


def build_table(name, **kinds):
    columns = (Column(column, kind, kind) for column, kind in {"id": "integer", **kinds}.items())
    return Table(None, name, tuple(columns))


CATALOG = Catalog(
    "retail",
    "sqlite",
    (
        build_table("shops", region="text"),
        build_table("sales", shop_id="integer", sold_at="datetime"),
        build_table("refunds", sale_id="integer", paid_at="date"),
        build_table("transfers", from_id="integer", to_id="integer"),
    ),
    tuple(
        Join(table, (column,), target, ("id",), "declared")
        for table, column, target in [
            ("sales", "shop_id", "shops"),
            ("refunds", "sale_id", "sales"),
            ("transfers", "from_id", "shops"),
            ("transfers", "to_id", "shops"),
        ]
    ),
)


def build_filter(kind, *names, **value):
    columns = [FilterColumn(table=name.split(".")[0], column=name.split(".")[1]) for name in names]
    return DashboardFilter(name=kind, kind=kind, columns=columns), FilterValue(**value)


NORTH = build_filter("category", "shops.region", values=["North"])
JANUARY = build_filter("date", "sales.sold_at", start="2024-01-01", end="2024-01-31")


def run_filtered(sql, *filters):
    query = ResolvedQuery(sql, CATALOG)
    assert apply_filters(query, filters) == []
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(ROWS)
        return database.execute(query.render_node(query.tree)).fetchall()


@pytest.mark.parametrize(
    ("sql", "filters", "expected"),
    [
        ("SELECT id FROM sales", [JANUARY], [(1,), (3,)]),
        ("SELECT id FROM sales", [NORTH], [(1,), (2,)]),
        ("SELECT id FROM sales", [NORTH, JANUARY], [(1,)]),
        ("SELECT id FROM refunds", [NORTH], [(1,)]),
        ("SELECT id FROM sales WHERE id = 2 OR id = 3", [JANUARY], [(3,)]),
        ("SELECT id FROM sales ORDER BY id DESC LIMIT 1", [NORTH], [(2,)]),
        (
            "WITH s AS (SELECT id FROM sales) SELECT COUNT(*), (SELECT COUNT(*) FROM refunds) FROM s",
            [NORTH],
            [(2, 1)],
        ),
        ("SELECT id FROM sales UNION ALL SELECT id FROM shops", [NORTH], [(1,), (2,), (1,), (3,)]),
        (
            "SELECT h.id, COUNT(s.id) FROM shops h LEFT JOIN sales s ON s.shop_id = h.id GROUP BY 1",
            [JANUARY],
            [(1, 1), (2, 1), (3, 0)],
        ),
        ("SELECT s.id FROM sales s LEFT JOIN shops h ON s.shop_id = h.id", [NORTH], [(1,), (2,)]),
        (
            "SELECT h.id, s.id FROM sales s RIGHT JOIN shops h ON s.shop_id = h.id ORDER BY 1",
            [NORTH, JANUARY],
            [(1, 1), (3, None)],
        ),
        ("SELECT t.id FROM transfers t JOIN shops h ON h.id = t.to_id ORDER BY 1", [NORTH], [(2,), (3,)]),
        ("SELECT id FROM shops", [build_filter("category", "shops.id", values=["2"])], [(2,)]),
        ("SELECT id FROM shops", [build_filter("category", "shops.region", values=["x') OR ('1' = '1"])], []),
    ],
)
def test_a_filter_restricts_its_table_and_those_that_refer_to_it(sql, filters, expected):
    assert run_filtered(sql, *filters) == expected


def test_the_column_of_a_table_that_the_query_reads_is_preferred():
    january = build_filter("date", "sales.sold_at", "refunds.paid_at", end="2024-01-31")
    assert run_filtered("SELECT id FROM refunds", january) == [(1,)]


@pytest.mark.parametrize(
    ("sql", "active_filter"),
    [
        ("SELECT id FROM shops", JANUARY),
        ("SELECT id FROM transfers", NORTH),
        ("SELECT a.id FROM shops a JOIN shops b ON a.region = b.region", NORTH),
        ("WITH shops AS (SELECT 2 AS id, 'North' AS region) SELECT id FROM sales", NORTH),
        ("SELECT id FROM shops", build_filter("category", "shops.missing", values=["North"])),
    ],
)
def test_an_unreachable_or_ambiguous_filter_is_reported_and_not_applied(sql, active_filter):
    query = ResolvedQuery(sql, CATALOG)
    original_tree = query.tree.copy()
    assert apply_filters(query, [active_filter]) == [active_filter[0].name]
    assert query.tree == original_tree


def test_text_is_rejected_for_an_integer_column():
    with pytest.raises(InvalidInput, match="whole numbers"):
        run_filtered("SELECT id FROM shops", build_filter("category", "shops.id", values=["1 OR 1"]))


def test_suggestions_are_ordered_by_the_number_of_queries_that_they_apply_to():
    queries = [ResolvedQuery(f"SELECT id FROM {name}", CATALOG) for name in ("refunds", "sales", "shops")]
    assert [each.name for each in suggest_filters(queries)] == ["Region", "Sold at", "Paid at"]
