"""Source errors are redacted for members."""

from pathlib import Path

import pytest
import sqlalchemy as sa

from insightflow.auth.callers import OWNER, Caller
from insightflow.db.tables.databases import sources
from insightflow.db.tables.grants import grants
from insightflow.errors import InvalidInput, Unavailable
from insightflow.schemas.databases import SourceChange

ANA = Caller("ana")
TABLE = "CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1)"


def share_source(store):
    with store.write() as connection:
        target = connection.scalar(sa.select(sources.c.id))
        connection.execute(grants.insert().values(id="all", kind="database", target=target, keeper=""))


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_an_unreachable_location_is_shown_only_to_admins_and_the_log(
    create_database, databases, store, caplog, engine
):
    database = create_database(engine).connect(TABLE)
    databases.update_source(OWNER, "firm", SourceChange(writable=True))
    share_source(store)
    if engine == "sqlite":
        Path(location := database.url).unlink()
    else:
        url = sa.make_url(database.url)
        database.url, location = url.set(database="postgres").render_as_string(False), url.database
        database.execute(f"DROP DATABASE {location} WITH (FORCE)")

    for operation in (
        lambda caller: databases.catalogs.get_catalog(caller, "firm"),
        lambda caller: databases.catalogs.get_outline(caller, "firm"),
        lambda caller: databases.catalogs.match_values(caller, "firm", "one"),
        lambda caller: databases.catalogs.find_value(caller, "firm", "one", ["t"]),
        lambda caller: databases.queries.run_query(caller, "firm", "SELECT n FROM t"),
        lambda caller: databases.queries.export_query(caller, "firm", "SELECT n FROM t", "csv"),
        lambda caller: databases.queries.begin_write(caller, "firm").__enter__(),
    ):
        with pytest.raises(Unavailable, match=location):
            operation(OWNER)
        with pytest.raises(Unavailable) as raised:
            operation(ANA)
        assert raised.value.message == "The database is unavailable. The server's log has the cause."
    assert location in caplog.text


def test_a_member_is_not_shown_the_cells_of_a_sheet_that_can_no_longer_be_read(databases, store, tmp_path):
    (path := tmp_path / "staff.csv").write_text("name,born\nAna,1990-02-01\n")
    databases.connect_source(OWNER, "staff", str(path))
    share_source(store)
    path.write_text("name,born\nAna,01/02/1990\nBo,03/04/1991\n")
    with pytest.raises(InvalidInput, match="born"):
        databases.catalogs.get_catalog(OWNER, "staff")
    with pytest.raises(Unavailable, match=r"^The database is unavailable"):
        databases.catalogs.get_catalog(ANA, "staff")


def test_a_mysql_error_omits_the_account_for_a_member(create_database, databases, store):
    database = create_database("mysql")
    url = sa.make_url(database.url)
    database.execute(
        f"{TABLE}; CREATE USER modest IDENTIFIED BY 'plain'; GRANT SELECT ON {url.database}.* TO modest"
    )
    databases.connect_source(
        OWNER, "firm", url.set(username="modest", password="plain").render_as_string(False)
    )
    databases.update_source(OWNER, "firm", SourceChange(writable=True))
    share_source(store)
    with pytest.raises(InvalidInput) as raised, databases.queries.begin_write(ANA, "firm") as connection:
        connection.exec_driver_sql("DELETE FROM t")
    assert raised.value.message.startswith("DELETE command denied for table")
