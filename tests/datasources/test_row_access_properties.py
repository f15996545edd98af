"""Seeded random policies and queries give the same rows as PostgreSQL's own row security."""

from collections import Counter
from random import Random
from uuid import uuid4

import psycopg
import pytest

from insightflow.auth.callers import OWNER
from tests.support.row_access import open_restricted_sources

QUERIES_PER_SEED = 30
REGIONS = ["north", "south", "o'brien", "west"]
TABLES = ["clients", "deals", "notes"]
VIEWS = {
    "joined": "SELECT d.id, c.region, d.amount FROM deals d LEFT JOIN clients c ON c.id = d.amount",
    "summed": "SELECT COUNT(*)::int AS id, region, SUM(amount)::int AS amount FROM joined GROUP BY region",
    "unmatched": "WITH deals AS (SELECT id FROM notes) SELECT * FROM clients WHERE id NOT IN "
    "(SELECT id FROM deals)",
}
# Each filter as a grant has it, and as a policy has it.
FILTERS = [
    ("region = :user.region", "region = ANY({regions})"),
    ("region NOT IN (:user.region)", "region <> ALL({regions})"),
    ("region <> :user.region AND amount > 2", "region <> ALL({regions}) AND amount > 2"),
    ("amount <= :user.level OR region IS NULL", "amount <= {level} OR region IS NULL"),
    (
        "id IN (SELECT id FROM assignments WHERE region IN (:user.region))",
        "id IN (SELECT id FROM assignments WHERE region = ANY({regions}))",
    ),
    (
        "EXISTS (SELECT 1 FROM assignments a WHERE a.amount = {table}.amount AND a.id > :user.level)",
        "EXISTS (SELECT 1 FROM assignments a WHERE a.amount = {table}.amount AND a.id > {level})",
    ),
    (None, "true"),
]


class QueryGenerator:
    """Every relation and every generated query has the columns `id`, `region` and `amount`."""

    def __init__(self, random):
        self._random = random

    def generate_relation(self, depth):
        if depth and self._random.random() < 0.5:
            return f"({self.generate_query(depth - 1)})"
        return self._random.choice([*TABLES, *VIEWS, "public.deals"])

    def generate_condition(self, depth):
        relation, number = self.generate_relation(depth), self._random.randrange(10)
        return self._random.choice(
            [
                f"a.amount > {number} OR a.region = 'south'",
                f"a.id NOT IN (SELECT id FROM {relation} s WHERE s.amount = {number})",
                f"EXISTS (SELECT 1 FROM {relation} s WHERE s.region = a.region AND s.id > a.id)",
                f"a.amount >= (SELECT AVG(amount) FROM {relation} s)",
                f"100 / (a.id - {number}) > 0",  # fails on one row, which may be filtered out
                "true",
            ]
        )

    def generate_query(self, depth):
        choose = self._random.choice
        left, right = self.generate_relation(depth), self.generate_relation(depth)
        rows = f"SELECT a.* FROM {left} a WHERE {self.generate_condition(depth)}"
        return choose(
            [
                rows,
                f"SELECT a.id, b.region, b.amount FROM {left} a {choose(['', 'LEFT', 'RIGHT', 'FULL'])} "
                f"JOIN {right} b ON a.amount = b.id",
                f"SELECT * FROM {left} a NATURAL FULL JOIN {right} b",
                f"{rows} {choose(['UNION', 'UNION ALL', 'EXCEPT', 'INTERSECT'])} SELECT * FROM {right} b",
                f"SELECT COUNT(*) AS id, region, MAX(amount) AS amount FROM {left} a GROUP BY region",
                f"SELECT RANK() OVER (ORDER BY amount) AS id, region, amount FROM {left} a",
                f"WITH {choose([*TABLES, 'assignments'])} AS (SELECT * FROM {right} b) {rows}",
                f"SELECT a.id, a.region, b.amount FROM {left} a, "
                f"LATERAL (SELECT MIN(amount) AS amount FROM {right} c WHERE c.id > a.id) b",
                f"WITH RECURSIVE walk AS (SELECT * FROM {choose(TABLES)} WHERE id < 4 UNION "
                f"SELECT n.* FROM walk JOIN {choose(TABLES)} n ON n.id = walk.amount) SELECT * FROM walk",
            ]
        )


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    with open_restricted_sources(tmp_path_factory.mktemp("home")) as sources:
        yield sources


def create_tables(connection, random):
    for table in [*TABLES, "assignments"]:
        connection.execute(f"CREATE TABLE {table} (id int PRIMARY KEY, region text, amount int)")
        rows = [(n, random.choice([*REGIONS, None]), random.choice([*range(10), None])) for n in range(14)]
        connection.cursor().executemany(f"INSERT INTO {table} VALUES (%s, %s, %s)", rows)
    connection.execute("ANALYZE")  # overestimated row counts would start the JIT compiler
    for name, definition in VIEWS.items():
        connection.execute(f"CREATE VIEW {name} WITH (security_invoker) AS {definition}")


def create_policies(connection, random, regions, level):
    """Return the equivalent grants. Permissive policies combine with OR, as grants do."""
    array = psycopg.sql.Literal(regions).as_string(connection) + "::text[]"
    grants = [dict.fromkeys(VIEWS) for _ in range(random.randint(1, 2))]
    for table in TABLES:
        connection.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
        for index, grant in enumerate(grants):
            row_filter, policy = random.choice(FILTERS)
            grant[table] = row_filter and row_filter.format(table=table)
            condition = policy.format(table=table, regions=array, level=level)
            connection.execute(f"CREATE POLICY p{index} ON {table} USING ({condition})")
    return grants


@pytest.mark.parametrize("seed", range(5))
def test_results_equal_those_under_row_security(sources, postgres_url, seed):
    random, name = Random(seed), f"seed_{uuid4().hex}"
    regions, level = random.sample(REGIONS, random.randint(1, 2)), random.randrange(2, 8)
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        create_tables(connection, random)
        grants = create_policies(connection, random, regions, level)
        sources.databases.connect_source(OWNER, name, postgres_url)
        user = sources.create_user(name, *grants, region=regions, level=[str(level)])
        connection.execute(f"CREATE ROLE {name}; GRANT SELECT ON ALL TABLES IN SCHEMA public TO {name}")
        connection.execute(f"SET ROLE {name}")
        non_empty_count = 0
        for _ in range(QUERIES_PER_SEED):
            sql = QueryGenerator(random).generate_query(depth=1)
            try:
                expected = connection.execute(sql).fetchall()
            except psycopg.errors.DivisionByZero:  # on a visible row
                continue
            result = sources.databases.queries.run_query(user, name, sql)
            assert Counter(map(tuple, result.rows)) == Counter(expected), sql
            non_empty_count += bool(expected)
    assert non_empty_count > QUERIES_PER_SEED / 3
