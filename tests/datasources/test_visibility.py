import zlib
from contextlib import suppress

import pytest
import sqlalchemy as sa

from insightflow.auth.callers import OWNER
from insightflow.datasources.secret_columns import has_secret_name
from insightflow.db.tables.databases import sources
from insightflow.errors import InvalidInput, Refused
from insightflow.sql.catalog import Column
from tests.support.sources import FIRM

SECRET_NAMES = """
password PasswordHash passwd user_pwd hashed_password password_new new_password password_confirmation pass
user_pass customer_pass_hash passwort Kennwort_alt contraseña mot_de_passe 密码 api_key apiKey APIKEY
api_key_old stripe_key access_token client_secret otp_secret private_key
"""
SIMILAR_NAMES = """
password_changed_at password_expires passwordless token_type token_id secretary passenger passport
boarding_pass pass_type product_key sort_key compass
"""
HIDE_PHONE = {"depots": {"columns": {"phone": {"hidden": True}}}}


def test_a_password_column_is_hidden_by_default(firm):
    assert firm.run_query("SELECT * FROM staff").columns == [
        "id",
        "name",
        "depot_id",
        "hired",
        "salary",
        "status",
    ]
    assert firm.list_columns("directory") == ["name", "contact", "city"]
    assert firm.match_values("who has hunter2") == []
    for sql in (
        "SELECT password FROM staff",
        "SELECT name FROM staff WHERE password LIKE 'h%'",
        "SELECT name FROM staff s ORDER BY s.password",
        "SELECT code FROM directory",
        "SELECT name FROM staff JOIN (SELECT 'hunter2' AS password) AS g USING (password)",
    ):
        with pytest.raises(Refused):
            firm.run_query(sql)


def test_no_alias_or_star_exposes_a_hidden_column(firm):
    for sql in (
        "SELECT s.* FROM staff s",
        "SELECT * FROM (SELECT * FROM staff) AS t",
        "SELECT * FROM directory",
        "SELECT s FROM staff s",
        "SELECT 1 AS s, s FROM staff s",
        "SELECT to_json(s.*) FROM staff s",
        "SELECT 1 AS password, password FROM staff",
        'SELECT "password" FROM staff',
        "SELECT * FROM staff AS s(a, b, c, d, e, f, g)",
        "SELECT (SELECT password FROM staff WHERE id = 1) FROM (SELECT 1 AS password) AS g",
        "SELECT * FROM (staff JOIN log ON log.staff_id = staff.id)",
    ):
        with suppress(Refused, InvalidInput):
            assert "hunter2" not in str(firm.fetch_rows(sql)), sql
            assert b"hunter2" not in firm.export_query(sql), sql
    # A correct guess and an incorrect one must be indistinguishable.
    guess = "SELECT COUNT(*) FROM staff NATURAL JOIN (SELECT '{}' AS password) AS g"
    with suppress(InvalidInput):
        assert firm.fetch_rows(guess.format("hunter2")) == firm.fetch_rows(guess.format("wrong"))


def test_what_an_admin_hides_is_hidden_in_views_of_views_too(firm):
    firm.set_teaching(
        tables={**HIDE_PHONE, "staff": {"columns": {"salary": {"hidden": True}}}, "log": {"hidden": True}}
    )
    assert firm.list_columns("directory") == ["name", "city"]
    assert firm.run_query("SELECT * FROM callers").columns == ["name"]
    assert {"log", "well_paid"}.isdisjoint(firm.catalog.by_key)  # its rows reveal salaries
    assert all(join.table != "log" for join in firm.catalog.joins)
    assert firm.match_values("555-0101") == []
    with pytest.raises(Refused, match=r"^There is no table named log\.$"):
        firm.run_query("SELECT * FROM log")


def test_a_hidden_table_is_not_counted_or_read_by_its_partitions_through_a_view(create_database):
    firm = create_database("postgres").connect(
        """CREATE TABLE pay (year INT, amount INT) PARTITION BY LIST (year); CREATE TABLE other (n INT);
        CREATE TABLE pay_2024 PARTITION OF pay FOR VALUES IN (2024);
        CREATE VIEW latest AS SELECT amount FROM pay_2024; CREATE VIEW paid AS SELECT COUNT(*) FROM pay;
        CREATE VIEW once_more AS SELECT COUNT(*) FROM latest"""
    )
    assert set(firm.catalog.by_key) == {"pay", "other", "latest", "paid", "once_more"}
    firm.set_teaching(tables={"pay": {"hidden": True}})
    assert set(firm.catalog.by_key) == {"other"}


def test_hidden_values_leave_the_saved_sample(sqlite_firm, store):
    def read_saved_sample():
        with store.read() as connection:
            return zlib.decompress(connection.scalar(sa.select(sources.c.profile)))

    assert b"555-0101" in read_saved_sample()
    assert b"hunter2" not in read_saved_sample()
    sqlite_firm.set_teaching(tables=HIDE_PHONE)
    assert b"555-0101" not in read_saved_sample()


def test_an_admin_can_show_what_would_be_hidden(sqlite_firm):
    sqlite_firm.set_teaching(
        tables={
            "staff": {"columns": {"password": {"hidden": False}, "salary": {"hidden": True}}},
            "well_paid": {"hidden": False},
        }
    )
    assert sqlite_firm.fetch_rows("SELECT password FROM staff WHERE id = 1") == [["hunter2"]]
    assert sqlite_firm.fetch_rows("SELECT * FROM well_paid") == [["Ana"]]


def test_a_star_excludes_a_newly_added_secret_column(sqlite_firm, settings):
    settings.schema_check_seconds = 3600
    sqlite_firm.run_query("SELECT id FROM log")
    sqlite_firm.execute("ALTER TABLE log ADD COLUMN api_key TEXT")
    assert "api_key" not in sqlite_firm.run_query("SELECT * FROM log").columns


def test_an_untraceable_view_is_hidden(sqlite_firm):
    sqlite_firm.execute("CREATE VIEW odd AS SELECT rowid AS n, password AS word FROM staff")
    sqlite_firm.execute("CREATE VIRTUAL TABLE found USING fts5(name, salary, content='staff')")
    assert not [key for key in sqlite_firm.catalog.by_key if key.startswith(("odd", "found"))]


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
def test_grouping_by_the_key_still_works_on_a_table_with_hidden_columns(create_database, engine):
    sql = "SELECT s.name, COUNT(*) FROM staff s JOIN log ON staff_id = s.id GROUP BY s.id ORDER BY hired"
    assert create_database(engine).connect(FIRM).fetch_rows(sql) == [["Ana", 1], ["Cy", 1]]


def test_a_join_key_is_not_hidden_for_its_name(create_database):
    cards = create_database("sqlite").connect(
        "CREATE TABLE cards (card_token TEXT PRIMARY KEY);"
        "CREATE TABLE charges (card_token TEXT, reset_token TEXT)"
    )
    assert cards.list_columns("charges") == cards.list_columns("cards") == ["card_token"]


def test_an_account_sees_only_what_it_was_granted(create_database, databases):
    firm = create_database("postgres")
    role = firm.url.rpartition("/")[2]
    firm.execute(
        f"{FIRM}; CREATE ROLE {role} LOGIN PASSWORD 'p@ss/w#rd'; GRANT SELECT ON well_paid TO {role};"
        f"GRANT SELECT (city) ON depots TO {role}"
    )
    databases.connect_source(OWNER, "firm", f"postgresql://{role}:p@ss/w#rd@{firm.url.partition('@')[2]}")
    assert set(firm.catalog.by_key) == {"depots", "well_paid"}
    assert firm.run_query("SELECT * FROM depots").columns == ["city"]
    assert firm.fetch_rows("SELECT * FROM well_paid") == [["Ana"]]


@pytest.mark.parametrize("name", SECRET_NAMES.split())
def test_a_secret_is_recognised_by_its_name(name):
    assert has_secret_name(Column(name, "text", "text"))


@pytest.mark.parametrize("name", SIMILAR_NAMES.split())
def test_a_similar_name_is_not_a_secret(name):
    assert not has_secret_name(Column(name, "text", "text"))


@pytest.mark.parametrize(
    "column", [Column("cost_per_token", "real", "number"), Column("pass", "int", "integer")]
)
def test_a_numeric_column_is_not_a_secret_by_these_names(column):
    assert not has_secret_name(column)
