import shutil
from pathlib import Path

import pytest
import sqlalchemy as sa

from insightflow.auth.callers import OWNER
from insightflow.auth.secrets import Vault
from insightflow.datasources.service import DataSourceService
from insightflow.db.tables import metadata
from insightflow.errors import Conflict, InsightFlowError, InvalidInput, NotFound, Refused, Unavailable
from insightflow.schemas.databases import SourceChange
from tests.support.postgres import PASSWORD
from tests.support.server import wait_until
from tests.support.sources import FIRM


def test_the_catalogue_has_keys_views_values_and_joins(firm):
    catalog = firm.catalog
    staff = catalog.by_key["staff"]
    assert staff.primary_key == ("id",)
    assert staff.rows == 3
    assert catalog.by_key["directory"].is_view
    assert [column.kind for column in staff.columns] == [
        "integer",
        "text",
        "integer",
        "date",
        "number",
        "text",
    ]
    assert staff.get_column("hired").low == "2020-03-01"
    assert staff.get_column("hired").high == "2023-01-09"
    assert staff.get_column("status").values == ("Active", "OnHold")
    assert staff.get_column("status").values_complete
    assert [column.has_nulls for column in catalog.by_key["depots"].columns] == [False, False, True, False]
    assert [(join.table, join.columns, join.target, join.origin) for join in catalog.joins] == [
        ("staff", ("depot_id",), "depots", "declared"),
        ("log", ("staff_id",), "staff", "inferred"),
    ]
    assert firm.match_values("staff in da nang")[0] == ("depots", "city", "Đà Nẵng")
    assert firm.catalog is catalog


def test_a_changed_schema_is_noticed(firm):
    firm.execute(
        "ALTER TABLE log ADD COLUMN level VARCHAR(9); UPDATE log SET level = 'Urgent'; DROP VIEW callers"
    )
    assert "callers" not in firm.catalog.by_key
    assert firm.match_values("urgent entries") == [("log", "level", "Urgent")]
    firm.execute("DROP VIEW well_paid; CREATE VIEW well_paid AS SELECT password AS name FROM staff")
    assert "well_paid" not in firm.catalog.by_key


@pytest.mark.parametrize("engine", ["postgres", "duckdb"])
def test_same_named_tables_in_two_schemas_are_distinct(create_database, engine):
    firm = create_database(engine).connect(
        """CREATE SCHEMA sales; CREATE SCHEMA archive; CREATE SCHEMA hr;
        CREATE TABLE sales.orders AS SELECT 1 AS n; CREATE TABLE archive.orders AS SELECT 2 AS n;
        CREATE TABLE hr.staff AS SELECT 3 AS n, 'x' AS password; COMMENT ON TABLE hr.staff IS 'People';
        COMMENT ON COLUMN hr.staff.n IS 'A number'"""
    )
    assert set(firm.catalog.by_key) == {"sales.orders", "archive.orders", "hr.staff"}
    assert firm.fetch_rows("SELECT a.n, b.n, hr.staff.n FROM sales.orders a, archive.orders b, hr.staff") == [
        [1, 2, 3]
    ]
    staff = firm.catalog.by_key["hr.staff"]
    assert staff.description == "People"
    assert staff.columns[0].description == "A number"


def test_a_mysql_url_without_a_database_shows_each_as_a_schema(databases, mariadb, create_database):
    database = create_database("mariadb")
    database.execute("CREATE TABLE only_here (n INT COMMENT 'A number'); INSERT INTO only_here VALUES (4)")
    databases.connect_source(OWNER, "firm", mariadb.get_url(""))
    assert database.fetch_rows("SELECT n FROM only_here") == [[4]]
    assert database.catalog.resolve_tables("only_here")[0].schema == database.url.rpartition("/")[2]
    assert not database.catalog.resolve_tables("global_priv")


def test_sqlite_types_and_keys_are_inferred_from_a_loose_schema(create_database):
    firm = create_database("sqlite").connect(
        """CREATE TABLE a (id INTEGER PRIMARY KEY, day TEXT, n, grade INT);
        CREATE TABLE b (x REFERENCES A, y REFERENCES gone(id));
        CREATE TABLE gone (id); CREATE VIEW broken AS SELECT * FROM gone; DROP TABLE gone;
        INSERT INTO a VALUES (1, '2024-01-02', 5, 'high'), (2, '2024-03-04', 6, CAST(x'ff' AS TEXT))"""
    )
    assert set(firm.catalog.by_key) == {"a", "b"}
    assert [column.kind for column in firm.catalog.by_key["a"].columns] == [
        "integer",
        "date",
        "integer",
        "text",
    ]
    assert [(join.columns, join.target, join.target_columns) for join in firm.catalog.joins] == [
        (("x",), "a", ("id",))
    ]


def test_a_table_larger_than_its_sample_has_its_true_range_and_rare_values(
    create_database, databases, monkeypatch
):
    monkeypatch.setattr("insightflow.datasources.profiling.SAMPLE_ROWS", (20, 20))
    firm = create_database("postgres").connect(
        """CREATE TABLE events AS SELECT DATE '2020-01-01' + n AS day, 'Guest ' || n AS guest,
        CASE WHEN n < 99 THEN 'Done' ELSE 'OnHold' END AS status FROM generate_series(0, 99) n"""
    )
    events = firm.catalog.by_key["events"]
    assert events.rows == 100
    assert events.get_column("day").high == "2020-04-09"
    assert not events.get_column("day").has_nulls
    assert firm.match_values("on hold") == [("events", "status", "OnHold")]
    assert databases.catalogs.find_value(OWNER, "firm", "guest 77", ["events"])[0].value == "Guest 77"


def test_a_slow_view_does_not_block_connecting(create_database, settings):
    settings.profile_seconds = 0.3
    firm = create_database("sqlite").connect(
        """CREATE VIEW a_slow_one AS
        WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT max(n) AS n FROM c;
        CREATE TABLE depots AS SELECT 'Albany' AS city"""
    )
    assert firm.list_columns("a_slow_one") == ["n"]
    assert firm.match_values("albany") == [("depots", "city", "Albany")]


def test_a_value_newer_than_the_sample_is_still_found(create_database, databases):
    firm = create_database("postgres").connect(FIRM)
    firm.execute("UPDATE staff SET status = 'Retired' WHERE id = 1")
    assert databases.catalogs.find_value(OWNER, "firm", "retired", ["staff"])[0].value == "Retired"


def test_a_thousand_tables_are_all_indexed(create_database):
    tables = (f"CREATE TABLE t{n} AS SELECT 'Name {n}' AS name" for n in range(1000))
    wide = create_database("sqlite").connect(f"BEGIN; {';'.join(tables)}; COMMIT")
    assert wide.source.tables == 1000
    assert wide.match_values("who is name 999?") == [("t999", "name", "Name 999")]


def test_new_rows_reach_the_value_index(sqlite_firm):
    sqlite_firm.execute("INSERT INTO depots (id, city) VALUES (3, 'Zürich')")
    assert sqlite_firm.match_values("zurich")[0] == ("depots", "city", "Zürich")


def test_slow_sampling_is_repeated_in_the_background(sqlite_firm, databases, jobs, monkeypatch):
    monkeypatch.setattr("insightflow.datasources.catalog_cache.FAST_SAMPLE_SECONDS", 0)
    jobs.start()
    databases.start()
    sqlite_firm.execute("INSERT INTO depots (id, city) VALUES (3, 'Zürich')")
    assert wait_until(lambda: sqlite_firm.match_values("zurich"))[0] == ("depots", "city", "Zürich")


def test_a_restart_keeps_sources_teaching_and_samples(sqlite_firm, settings, store, jobs):
    sqlite_firm.set_teaching(description="A firm")
    settings.profile_seconds = 1e-9
    sqlite_firm.databases = DataSourceService(settings, store, Vault(settings.home), jobs)
    assert sqlite_firm.catalog.description == "A firm"
    assert sqlite_firm.match_values("albany")[0] == ("depots", "city", "Albany")


def test_sources_are_renamed_and_removed(sqlite_firm, databases, create_database):
    other = create_database("duckdb", "other").connect("CREATE TABLE t AS SELECT 1 AS n")
    with pytest.raises(Conflict):
        databases.update_source(OWNER, "other", SourceChange(name="FIRM"))
    with pytest.raises(Conflict):
        databases.connect_source(OWNER, "firm", other.url)
    with pytest.raises(InvalidInput, match="name"):
        databases.update_source(OWNER, "other", SourceChange(name="../up"))
    with pytest.raises(InvalidInput, match="writable"):
        databases.update_source(OWNER, "other", SourceChange(writable=True))
    databases.update_source(OWNER, "firm", SourceChange(name="Head office"))
    assert databases.queries.run_query(OWNER, "head office", "SELECT 1").source == "Head office"
    databases.remove_source(OWNER, "other")
    with pytest.raises(NotFound, match="The sources are: Head office"):
        other.run_query("SELECT 1")
    assert Path(other.url).exists()


def test_connecting_again_keeps_what_was_taught(sqlite_firm, databases):
    sqlite_firm.set_teaching(tables={"log": {"hidden": True}})
    databases.connect_source(OWNER, "firm", f"sqlite:///{sqlite_firm.url}")
    assert "log" not in sqlite_firm.catalog.by_key


def test_a_file_that_goes_missing_is_reported_and_not_made_again(sqlite_firm):
    Path(sqlite_firm.url).unlink()
    assert "staff" in sqlite_firm.catalog.by_key
    with pytest.raises(Unavailable, match="no longer there"):
        sqlite_firm.run_query("SELECT 1")
    assert not Path(sqlite_firm.url).exists()


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
def test_a_password_is_never_stored_shown_or_logged(create_database, engine, databases, settings, caplog):
    firm = create_database(engine).connect(FIRM)
    messages = [str(databases.list_sources(OWNER)), caplog.text]
    for url in (
        firm.url + "_missing",
        firm.url.replace(PASSWORD, PASSWORD + "x"),
        firm.url.replace("127.0.0.1:", "127.0.0.1:x"),
        firm.url + "?nonsense=1",
        firm.url.replace("://", ":/"),
        "oracle" + firm.url,
    ):
        with pytest.raises(InsightFlowError) as raised:
            databases.connect_source(OWNER, "other", url)
        messages.append(raised.value.message)
    assert PASSWORD not in "".join(messages)
    assert not any(PASSWORD.encode() in file.read_bytes() for file in settings.home.iterdir())
    assert [source.name for source in databases.list_sources(OWNER)] == ["firm"]


def test_its_own_records_and_keys_are_never_a_source(databases, settings, store, tmp_path, postgres_url):

    (tmp_path / "key.csv").symlink_to(settings.home / "secret.key")
    (tmp_path / "linked.csv").hardlink_to(settings.home / "secret.key")
    store.close()
    shutil.copy(settings.home / "records.sqlite", tmp_path / "copy.db")
    metadata.create_all(sa.create_engine(postgres_url.replace("://", "+psycopg://"), poolclass=sa.NullPool))
    files = [
        settings.home / "records.sqlite",
        *(tmp_path / name for name in ("key.csv", "linked.csv", "copy.db")),
    ]
    for location in [*map(str, files), postgres_url]:
        with pytest.raises(Refused, match="own records"):
            databases.connect_source(OWNER, "own", location)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("gone.db", None, "There is no file at"),
        ("notes.db", b"just words", "is not a SQLite"),
        ("cut.db", b"SQLite format 3\0 and then nothing", "not a database"),
        ("book.xlsx", b"PK\3\4 and then nothing", "cannot be opened as a workbook"),
        ("rows.parquet", b"PAR1", "Cannot read rows.parquet"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_nothing_is_kept(
    databases, tmp_path, settings, name, content, message
):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InsightFlowError, match=message):
        databases.connect_source(OWNER, "bad", str(tmp_path / name))
    assert databases.list_sources(OWNER) == list(settings.home.glob("spreadsheets/*")) == []
