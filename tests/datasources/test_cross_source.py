from contextlib import closing
from decimal import Decimal

import duckdb
import pytest

from insightflow.auth.callers import OWNER
from insightflow.auth.secrets import Vault
from insightflow.datasources.cross_source.staging import stage_result
from insightflow.datasources.service import DataSourceService
from insightflow.db.query_inputs import DocumentInput, SourceInput, list_inputs, rename_inputs
from insightflow.db.store import Store
from insightflow.errors import InvalidInput, NotFound, Refused, TooLarge
from insightflow.jobs.queue import JobQueue
from insightflow.settings import Settings
from tests.support.sources import FIRM, Database

PAY = SourceInput(
    "firm",
    "SELECT d.city, SUM(s.salary) AS pay FROM staff s JOIN depots d ON d.id = s.depot_id GROUP BY d.city",
).render_call()
BUDGET = SourceInput("budget", "SELECT city, amount FROM budget").render_call()


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("cross")


@pytest.fixture(scope="module")
def service(directory):
    settings = Settings(_env_file=None, home=directory / "home", query_rows=5, query_disk_megabytes=2)
    with (
        closing(Store(settings)) as store,
        closing(JobQueue(store)) as jobs,
        closing(DataSourceService(settings, store, Vault(settings.home), jobs)) as service,
    ):
        Database("sqlite", str(directory / "firm.sqlite"), service).connect(FIRM)
        (directory / "budget.csv").write_text(
            "city,amount\nAlbany,80000\nđà  nẵng,50000\nOslo,100\n", "utf-8"
        )
        service.connect_source(OWNER, "budget", str(directory / "budget.csv"))
        yield service


def run_query(service, sql):
    return service.queries.run_query(OWNER, "@combined", sql)


def test_join_lists_its_inputs_and_unmatched_keys(service, directory):
    result = run_query(
        service, f"SELECT a.city, pay - amount AS variance FROM {PAY} a JOIN {BUDGET} b ON a.city = b.city"
    )
    assert result.rows == [["Albany", 5000]]
    assert result.quantity_columns == [1]
    assert {each.name: each.row_count for each in result.inputs} == {"firm": 2, "budget": 3}
    assert result.warnings == [
        "In firm, 1 of 2 values of city has no match in budget: "
        "“Đà Nẵng” (differs from “đà  nẵng” only in case or spacing).",
        "In budget, 2 of 3 values of city have no match in firm: "
        "“đà  nẵng” (differs from “Đà Nẵng” only in case or spacing), “Oslo”.",
    ]
    assert not list(directory.glob("home/query-tmp/*/*.parquet"))


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (f"SELECT * FROM {PAY} a FULL JOIN {BUDGET} b USING (city)", ["Đà Nẵng", "đà  nẵng", "Oslo"]),
        (f"SELECT * FROM {PAY} a NATURAL JOIN {BUDGET} b WHERE amount < 500", ["Đà Nẵng", "Oslo"]),
        (f"SELECT * FROM {PAY} a, {BUDGET} b WHERE b.city = a.city", ["Đà Nẵng", "đà  nẵng", "Oslo"]),
        (
            f"WITH firm AS (FROM {PAY}), b AS (SELECT replace(city, '  ', ' ') AS town FROM {BUDGET}), "
            "j AS (SELECT city FROM firm JOIN b ON lower(city) = lower(town)) SELECT * FROM j",
            ["oslo"],
        ),
    ],
    ids=["using", "natural", "comma", "cte"],
)
def test_unmatched_keys_are_found_in_each_form_of_join(service, sql, expected):
    assert [key for report in run_query(service, sql).unmatched_keys for key in report.keys] == expected


def test_inputs_are_not_truncated_and_exports_have_every_row(service):
    numbers = SourceInput("budget", "SELECT n FROM range(2000) t(n)").render_call()
    assert run_query(service, f"SELECT SUM(n) FROM {numbers}").rows == [[1_999_000]]
    export = service.queries.export_query(OWNER, "@combined", f"SELECT * FROM {numbers}", "csv")
    assert len(b"".join(export).splitlines()) == 2001


def test_sum_of_integers_stays_exact(service):
    total = SourceInput("budget", "SELECT SUM(amount) * 1000000000000 + 1 AS total FROM budget").render_call()
    assert run_query(service, f"SELECT total % 10 FROM {total}").rows == [[1]]


def test_input_over_the_disk_limit_fails_the_query(service):
    hashes = SourceInput("budget", "SELECT md5(n::VARCHAR) AS hash FROM range(400000) t(n)").render_call()
    with pytest.raises(TooLarge, match="INSIGHTFLOW_QUERY_DISK_MEGABYTES"):
        run_query(service, f"SELECT COUNT(*) FROM {hashes}")


def test_empty_input_can_be_joined_and_summed(service):
    empty = SourceInput("firm", "SELECT name AS city, salary FROM staff WHERE id < 0").render_call()
    sql = f"SELECT COUNT(*), SUM(salary) FROM {BUDGET} b LEFT JOIN {empty} e ON e.city = b.city"
    assert run_query(service, sql).rows == [[3, None]]


@pytest.mark.parametrize(
    ("sql", "error", "message"),
    [
        ("FROM source_query('firm', 'SELECT password FROM staff')", Refused, "on firm: There is no column"),
        ("FROM source_query('firm', 'DELETE FROM staff')", Refused, "Only a query that reads"),
        ("FROM source_query('absent', 'SELECT 1')", NotFound, "no source by that name"),
        ("FROM source_query('@combined', 'SELECT 1')", NotFound, "no source by that name"),
        ("FROM source_query('firm', 'SELECT ' || '1')", InvalidInput, "must be literals"),
        ("SELECT 1", InvalidInput, "reads from source_query"),
        (f"SELECT * FROM {PAY} a, read_csv('budget.csv')", Refused, "not on the list"),
        (f"DELETE FROM {PAY}", Refused, "Only a query that reads"),
    ],
)
def test_inputs_and_outer_query_pass_the_guard(service, sql, error, message):
    with pytest.raises(error, match=message):
        run_query(service, sql)


@pytest.mark.parametrize("engine", ["postgres", "duckdb"])
def test_values_keep_their_types(engine, create_database, databases):
    create_database(engine).connect(FIRM)
    sql = "SELECT id, id, name, hired, salary, salary > 5 AS paid, hired + TIME '10:30' AS start FROM staff"
    call = SourceInput("firm", sql).render_call()
    result = run_query(
        databases, f"SELECT *, typeof(salary)[:7] AS kind, year(hired) FROM {call} WHERE id = 1"
    )
    assert result.columns[:2] == ["id", "id_2"]
    assert result.rows == [[1, 1, "Ana", "2020-03-01", 60000.5, True, "2020-03-01T10:30:00", "DECIMAL", 2020]]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2.5, None], [1, 2.5, None]),
        ([1, "n/a", 2.5], ["1", "n/a", "2.5"]),
        ([2**70 + 1, 1], [2**70 + 1, 1]),
        ([Decimal("1E+3"), Decimal("1.5E-7")], [1000, Decimal("0.00000015")]),
        ([Decimal("Infinity"), Decimal(1)], [float("inf"), 1]),
        ([float("-inf"), 0.1], [float("-inf"), 0.1]),
        (["", None, "007", 'a"\n'], ["", None, "007", 'a"\n']),
        ([b"\x01", {"a": 1}, None], ["\\x01", '{"a": 1}', None]),
    ],
)
def test_staging_loses_no_value(tmp_path, values, expected):
    (staged,) = stage_result((["value"], ([value] for value in values)), tmp_path / "rows.parquet")
    assert [value for (value,) in duckdb.read_parquet(str(staged.path)).fetchall()] == expected


@pytest.mark.parametrize("sql", ["SELECT '$$'", "SELECT a$", "SELECT 'source_query(1)' -- $q1$ $$"])
def test_rendered_inputs_parse_back(sql):
    items = [SourceInput("it's", sql), DocumentInput("abc", 2)]
    outer_sql = f"FROM {items[0].render_call()}, {items[1].render_call()}"
    assert list_inputs(outer_sql) == items
    assert list_inputs(rename_inputs(outer_sql, {"IT'S": "new"})) == [SourceInput("new", sql), items[1]]
