"""Restricted grants in queries, catalogs and writes, on every engine."""

from types import SimpleNamespace
from uuid import uuid4

import pytest

from insightflow.actions.kinds.base import Attempt
from insightflow.actions.kinds.database_write import DatabaseWrite, DatabaseWriteKind
from insightflow.auth.callers import OWNER
from insightflow.datasources.access import REDACTED_ERROR
from insightflow.errors import InvalidInput, Refused
from insightflow.schemas.databases import SourceChange
from insightflow.schemas.grants import TableRule
from tests.support.row_access import open_restricted_sources
from tests.support.sources import ENGINES, Database

SCHEMA = """
CREATE TABLE clients (id INTEGER PRIMARY KEY, name VARCHAR(40), region VARCHAR(20), margin INTEGER);
CREATE TABLE deals (id INTEGER PRIMARY KEY, client_id INTEGER, amount INTEGER, code VARCHAR(20),
    FOREIGN KEY (client_id) REFERENCES clients (id));
CREATE TABLE payroll (id INTEGER PRIMARY KEY, wage INTEGER);
CREATE VIEW totals (client, total) AS
    SELECT c.name, SUM(d.amount) FROM clients c JOIN deals d ON d.client_id = c.id GROUP BY c.name;
CREATE VIEW best AS SELECT MAX(total) AS total FROM totals;
CREATE VIEW margins AS SELECT name, margin * 2 AS doubled FROM clients;
INSERT INTO clients VALUES (1, 'Alder', 'north', 10), (2, 'Birch', 'north', 20), (3, 'Quince', 'south', 90),
    (4, 'Rowan', 'west', 40);
INSERT INTO deals VALUES (1, 1, 100, '1'), (2, 1, 50, '2'), (3, 3, 9000, 'classified'), (4, 4, 7, '4');
INSERT INTO payroll VALUES (1, 5000)
"""
BY_REGION = "region = :user.region"
REGIONAL = {
    "clients": TableRule(row_filter=BY_REGION, hidden_columns=["margin"]),
    "deals": f"client_id IN (SELECT id FROM clients WHERE {BY_REGION})",
    **dict.fromkeys(["totals", "best", "margins"]),
}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    with open_restricted_sources(tmp_path_factory.mktemp("home")) as sources:
        yield sources


@pytest.fixture(scope="module")
def connect_database(request, sources, tmp_path_factory):
    def connect_database(engine, script=SCHEMA):
        name = f"db{uuid4().hex}"
        is_file = engine in ("sqlite", "duckdb")
        url = (
            str(tmp_path_factory.mktemp(engine) / f"{name}.{engine}")
            if is_file
            else request.getfixturevalue(engine).create_database()
        )
        database = Database(engine, url, sources.databases, name).connect(script)
        if engine != "duckdb":
            sources.databases.update_source(OWNER, name, SourceChange(writable=True))
        return database

    return connect_database


@pytest.fixture(scope="module", params=ENGINES)
def database(request, connect_database):
    return connect_database(request.param)


@pytest.fixture(scope="module")
def sqlite_database(connect_database):
    return connect_database("sqlite")


@pytest.fixture(scope="module")
def create_user(sources):
    def create_user(database, *grants, **attributes):
        caller, name = sources.create_user(database.name, *grants, **attributes), database.name
        kind = DatabaseWriteKind(sources.settings, sources.databases)

        def preview_write(sql):
            return kind.prepare(caller, DatabaseWrite(source=name, sql=sql))

        def execute_write(sql):
            attempt = Attempt("key", caller, preview_write(sql).premise, {}, lambda: None)
            return kind.execute(DatabaseWrite(source=name, sql=sql), attempt)

        return SimpleNamespace(
            caller=caller,
            fetch_rows=lambda sql: sources.databases.queries.run_query(caller, name, sql).rows,
            get_catalog=lambda: sources.databases.catalogs.get_catalog(caller, name),
            preview_write=preview_write,
            execute_write=execute_write,
        )

    return create_user


@pytest.fixture(scope="module")
def north(database, create_user):
    return create_user(database, REGIONAL, region=["north"])


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT * FROM clients ORDER BY id", [[1, "Alder", "north"], [2, "Birch", "north"]]),
        ("SELECT COUNT(*) FROM clients c LEFT JOIN deals d ON d.id > 2 WHERE d.id IS NULL", [[2]]),
        ("SELECT (SELECT MAX(amount) FROM deals WHERE id = 3 OR 1 = 1)", [[100]]),
        ("SELECT * FROM totals", [["Alder", 150]]),
        ("SELECT * FROM best", [[150]]),
        ("SELECT * FROM margins ORDER BY 1", [["Alder"], ["Birch"]]),
        (
            "WITH clients AS (SELECT 3 AS id, 'north' AS region) SELECT SUM(amount) FROM deals, clients",
            [[150]],
        ),
        ("SELECT COUNT(*) FROM deals WHERE CAST(code AS DECIMAL) > 0", [[2]]),
    ],
)
def test_a_query_reads_only_the_filtered_rows(north, sql, expected):
    assert north.fetch_rows(sql) == expected


def test_ungranted_tables_and_hidden_columns_do_not_exist(north):
    with pytest.raises(Refused, match="no table named payroll"):
        north.fetch_rows("SELECT * FROM payroll")
    with pytest.raises(Refused, match="no column named margin"):
        north.fetch_rows("SELECT name FROM clients WHERE margin > 15")


def test_samples_and_look_ups_come_from_the_filtered_rows(sources, database, north):
    catalog, catalogs = north.get_catalog(), sources.databases.catalogs
    assert catalog.by_key["clients"].rows == 2
    assert catalog.by_key["clients"].get_column("region").values == ("north",)
    assert catalog.by_key["deals"].get_column("amount").high == "100"
    assert "Quince" not in repr(catalog)
    assert catalogs.match_values(north.caller, database.name, "How is Quince doing?") == []
    assert catalogs.find_value(north.caller, database.name, "quince", ["clients", "totals"]) == []
    assert catalogs.find_value(north.caller, database.name, "alder", ["clients"]) != []
    assert database.catalog.by_key["clients"].rows == 4


def test_an_attribute_stays_a_value(database, create_user):
    user = create_user(database, {"clients": BY_REGION}, region=["x' OR 1=1 OR '", "\\", "west"])
    assert user.fetch_rows("SELECT name FROM clients") == [["Rowan"]]


@pytest.mark.parametrize("engine", ["postgres", "duckdb"])
def test_an_error_does_not_quote_a_filtered_out_row(sources, connect_database, create_user, engine):
    database = connect_database(engine)
    user = create_user(database, {"deals": "CAST(code AS INTEGER) < 3"})
    with pytest.raises(InvalidInput) as raised:
        user.fetch_rows("SELECT * FROM deals")
    assert raised.value.message == REDACTED_ERROR
    with pytest.raises(InvalidInput) as raised:
        list(sources.databases.queries.export_query(user.caller, database.name, "SELECT * FROM deals", "csv"))
    assert raised.value.message == REDACTED_ERROR
    with pytest.raises(InvalidInput, match="GROUP BY"):
        user.fetch_rows("SELECT code, COUNT(*) FROM deals")


@pytest.mark.parametrize("table", ["clients", "deals", "best"])
def test_a_missing_attribute_refuses_the_query(sqlite_database, create_user, table):
    user = create_user(sqlite_database, REGIONAL)
    with pytest.raises(Refused, match="attribute `region`, which is not set"):
        user.fetch_rows(f"SELECT COUNT(*) FROM {table}")
    assert "Alder" not in repr(user.get_catalog())


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE clients RENAME TO accounts",
        "ALTER TABLE clients RENAME COLUMN region TO area",
        "ALTER TABLE clients RENAME COLUMN margin TO profit",
    ],
)
def test_a_rename_refuses_the_table_and_its_views(connect_database, create_user, change):
    database = connect_database("sqlite")
    rule = TableRule(row_filter='"region" <> :user.region', hidden_columns=["margin"])
    user = create_user(database, {"clients": rule, "totals": None}, region=["south"])
    assert user.fetch_rows("SELECT COUNT(*) FROM totals") == [[2]]
    database.execute(change)
    for table in ("clients", "accounts", "totals"):
        with pytest.raises(Refused):
            user.fetch_rows(f"SELECT COUNT(*) FROM {table}")


def test_a_view_that_calls_a_stored_function_is_refused(connect_database, create_user):
    script = f"""{SCHEMA};
        CREATE FUNCTION top_name() RETURNS text LANGUAGE sql AS 'SELECT MAX(name) FROM clients';
        CREATE VIEW opaque AS SELECT top_name() AS name"""
    user = create_user(connect_database("postgres", script), {"clients": "id = 1", "opaque": None})
    with pytest.raises(Refused, match="cannot be followed"):
        user.fetch_rows("SELECT * FROM opaque")
    assert "Rowan" not in repr(user.get_catalog())


def test_grants_combine_rows_and_never_widen_a_column(sqlite_database, create_user):
    first, second = (
        {"clients": "id = 1"},
        {"clients": TableRule(row_filter="id = 3", hidden_columns=["margin"])},
    )
    user = create_user(sqlite_database, first, second, {"payroll": None})
    assert user.fetch_rows("SELECT * FROM clients") == [[1, "Alder", "north"], [3, "Quince", "south"]]
    assert user.fetch_rows("SELECT wage FROM payroll") == [[5000]]
    user = create_user(sqlite_database, second, {"clients": None})
    assert user.fetch_rows("SELECT SUM(margin) FROM clients") == [[160]]


def test_verified_queries_and_terms_follow_the_grant(connect_database, create_user):
    database = connect_database("sqlite")
    database.set_teaching(
        verified=[{"question": "Deals of Quince?", "sql": "SELECT * FROM deals WHERE client_id = 3"}],
        terms=[{"name": "rich", "meaning": "margin > 50"}, {"name": "big", "meaning": "amount > 50"}],
    )
    catalog = create_user(database, REGIONAL, region=["north"]).get_catalog()
    assert catalog.verified == ()
    assert [term.name for term in catalog.terms] == ["big"]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"nothing": None}, "no table named nothing"),
        ({"clients": TableRule(hidden_columns=["nothing"])}, "no column named nothing"),
        ({"clients": "area = :user.region"}, "no column named area"),
        ({"clients": "1 = 1 UNION SELECT 1"}, "one condition"),
        ({"clients": "region = :region"}, "cannot be used"),
        ({"clients": "region = :user.Region"}, "lower case"),
        ({"clients": "region = strftime(:user.region, 'now')"}, "operand"),
    ],
)
def test_an_invalid_rule_is_rejected(sqlite_database, create_user, tables, message):
    with pytest.raises(InvalidInput, match=message):
        create_user(sqlite_database, tables)


@pytest.mark.parametrize("engine", ["sqlite", "postgres", "mysql", "mariadb"])
def test_a_write_touches_and_produces_only_filtered_rows(connect_database, create_user, engine):
    database = connect_database(engine)
    user = create_user(database, REGIONAL, region=["north"])
    update = "UPDATE deals SET amount = amount + 1 WHERE CAST(code AS DECIMAL) = 1 OR id = 3"
    assert user.preview_write(update).preview.rows == [[1, 1, 100, "1", 101]]
    user.execute_write(update)
    user.execute_write("INSERT INTO deals (id, client_id, amount) SELECT id + 10, 2, amount FROM deals")
    user.execute_write("INSERT INTO clients (id, region) VALUES (5, 'north'), (6, 'north')")
    user.execute_write("UPDATE clients AS c SET name = 'New' WHERE c.id > 2")
    user.execute_write("DELETE FROM deals WHERE id IN (SELECT MAX(id) FROM deals) OR id = 4")
    for sql in (
        "UPDATE clients SET region = 'south' WHERE id = 2",
        "UPDATE deals SET client_id = 3",
        "INSERT INTO clients (id, region) VALUES (7, 'north'), (8, NULL)",
        "INSERT INTO deals (id, client_id) SELECT id + 20, 3 FROM deals",
        "INSERT INTO clients (id, name) VALUES (9, 'Yew')",
        "DELETE FROM clients WHERE id = 1",
    ):
        with pytest.raises(Refused, match=r"no access|needs a value for region"):
            user.preview_write(sql)
    expected = [[1, 101], [2, 50], [3, 9000], [4, 7], [11, 101]]
    assert database.execute("SELECT id, amount FROM deals ORDER BY id") == expected
    assert database.execute("SELECT id FROM clients WHERE name = 'New' ORDER BY id") == [[5], [6]]


def test_a_write_is_rolled_back_if_the_stored_row_leaves_the_filter(connect_database, create_user):
    database = connect_database("postgres")
    user = create_user(database, {"deals": "amount < :user.ceiling"}, ceiling=["101"])
    with pytest.raises(Refused, match="no access"):
        user.execute_write("UPDATE deals SET amount = 100.6 WHERE id = 2")  # stored as 101
    assert database.execute("SELECT amount FROM deals WHERE id = 2") == [[50]]


def test_an_attribute_compares_with_an_integer_column_in_a_write(connect_database, create_user):
    database = connect_database("sqlite")
    user = create_user(database, {"deals": "client_id = :user.client"}, client=["1"])
    user.execute_write("INSERT INTO deals (id, client_id) VALUES (8, 1), (9, 1)")
    assert user.fetch_rows("SELECT COUNT(*) FROM deals") == [[4]]
