"""Small fictional databases, on any engine, that a test can modify directly."""

import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import duckdb
import psycopg
import pymysql
import sqlalchemy as sa

from insightflow.auth.callers import OWNER
from insightflow.datasources.service import DataSourceService
from insightflow.schemas.databases import Teaching

ENGINES = ["sqlite", "postgres", "mysql", "mariadb", "duckdb"]
WAREHOUSES = ["clickhouse", "trino"]

FIRM = """
CREATE TABLE depots (id INTEGER PRIMARY KEY, city VARCHAR(40), state VARCHAR(2), phone VARCHAR(20));
CREATE TABLE staff (
    id INTEGER PRIMARY KEY, name VARCHAR(40) NOT NULL, depot_id INTEGER, hired DATE, salary DECIMAL(10, 2),
    status VARCHAR(10), password VARCHAR(40), FOREIGN KEY (depot_id) REFERENCES depots (id));
CREATE TABLE log (id INTEGER PRIMARY KEY, note VARCHAR(40), "update" INTEGER, staff_id INTEGER);
CREATE TABLE "SalesOrders" (id INTEGER PRIMARY KEY, "销售额" INTEGER, "Net Amount (€)" INTEGER);
CREATE VIEW directory AS
    SELECT s.name, d.phone AS contact, s.password AS code, d.city
    FROM staff s JOIN depots d ON d.id = s.depot_id;
CREATE VIEW callers AS SELECT name, contact AS line FROM directory;
CREATE VIEW well_paid AS SELECT name FROM staff WHERE salary > 50000;
INSERT INTO depots VALUES (1, 'Đà Nẵng', NULL, '555-0101'), (2, 'Albany', 'NY', '555-0102');
INSERT INTO staff VALUES (1, 'Ana', 1, '2020-03-01', 60000.50, 'Active', 'hunter2'),
    (2, 'Bo', 2, '2021-07-15', 40000, 'OnHold', 'swordfish'),
    (3, 'Cy', 2, '2023-01-09', 45000, 'Active', 'opensesame');
INSERT INTO log VALUES (1, 'DROP TABLE', 7, 1), (2, '100% done', 8, 3);
INSERT INTO "SalesOrders" VALUES (1, 10, 20)
"""


@dataclass
class Database:
    engine: str
    url: str
    databases: DataSourceService
    name: str = "firm"

    def adapt_quotes(self, sql):
        """Replace double quotes with the engine's identifier quotes."""
        return sql.replace('"', "`") if self.engine in ("mysql", "mariadb") else sql

    def _connect_directly(self):
        if self.engine == "sqlite":
            return sqlite3.connect(self.url, isolation_level=None)
        if self.engine == "duckdb":
            return duckdb.connect(self.url)
        if self.engine == "postgres":
            return psycopg.connect(self.url, autocommit=True)
        return pymysql.connect(
            **sa.make_url(self.url).translate_connect_args(username="user"), autocommit=True
        )

    def execute(self, script):
        """Run `script` directly on the database. Return the last statement's rows."""
        with closing(self._connect_directly()) as connection:
            cursor = connection.cursor()
            for statement in self.adapt_quotes(script).split(";"):
                cursor.execute(statement)
            return [list(row) for row in cursor.fetchall()] if cursor.description else None

    def connect(self, script):
        self.execute(script)
        self.source = self.databases.connect_source(OWNER, self.name, self.url)
        return self

    def run_query(self, sql, cancelled=None):
        return self.databases.queries.run_query(OWNER, self.name, self.adapt_quotes(sql), cancelled)

    def fetch_rows(self, sql):
        return self.run_query(sql).rows

    def export_query(self, sql, format="csv"):
        return b"".join(self.databases.queries.export_query(OWNER, self.name, self.adapt_quotes(sql), format))

    def set_teaching(self, **fields):
        return self.databases.semantics.set_teaching(OWNER, self.name, Teaching(**fields))

    def match_values(self, question):
        return [
            (m.table, m.column, m.value)
            for m in self.databases.catalogs.match_values(OWNER, self.name, question)
        ]

    @property
    def catalog(self):
        return self.databases.catalogs.get_catalog(OWNER, self.name)

    def list_columns(self, table):
        return [column.name for column in self.catalog.by_key[table].columns]


@dataclass
class Warehouse(Database):
    """One schema of a ClickHouse or Trino `server`. Neither has key constraints, so scripts lose theirs."""

    server: Any = None
    schema: str = ""

    def execute(self, script):
        script = re.sub(r" PRIMARY KEY| NOT NULL|,\s+FOREIGN KEY .*? REFERENCES \w+ \(\w+\)", "", script)
        if self.engine == "trino":
            script = re.sub(r"(?<=, )'\d{4}-\d\d-\d\d'", r"DATE \g<0>", script)
        else:
            script = re.sub(r"VARCHAR\(\d+\)", "Nullable(String)", script)
        return [self.server.execute(statement, self.schema) for statement in script.split(";")][-1]
