import pytest

from insightflow.errors import InsightFlowError, Refused

SCHEMA = """
CREATE TYPE address AS (town text, "Floor" int);
CREATE TABLE jobs (id int PRIMARY KEY, fee money, meta jsonb, site address, stay daterange, wage int);
INSERT INTO jobs VALUES
    (1, 1200.50, '{"plan": "gold", "a": {"b": [5, 6]}}', ('Leeds', 2), '[2026-01-01,2026-01-05)', 4242),
    (2, -20, '{"plan": null}', ('York', 1), '[2026-02-01,)', 4343);
CREATE TABLE readings (taken date, kwh int, tariff int) PARTITION BY RANGE (taken);
CREATE TABLE readings_2025 PARTITION OF readings FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
CREATE TABLE readings_2026 PARTITION OF readings FOR VALUES FROM ('2026-01-01') TO ('2027-01-01');
INSERT INTO readings VALUES ('2025-05-01', 10, 1), ('2026-05-01', 20, 2)
"""


@pytest.fixture
def database(create_database):
    return create_database("postgres").connect(SCHEMA)


def test_postgres_operators_and_types_give_their_values(database):
    expected = {
        "SELECT jsonb_typeof(meta->'plan') FROM jobs ORDER BY id": [["string"], ["null"]],
        "SELECT jsonb_array_length(meta->'a'->'b') FROM jobs WHERE id = 1": [[2]],
        "SELECT id FROM jobs WHERE meta @? '$.a'": [[1]],
        "SELECT id FROM jobs WHERE meta @@ '$.a.b[0] > 4'": [[1]],
        "SELECT meta #- '{a}' FROM jobs WHERE id = 1": [[{"plan": "gold"}]],
        "SELECT jsonb_path_query(meta, '$.a.b[*]') FROM jobs": [[5], [6]],
        "SELECT (site).town, (j.site).floor FROM jobs j ORDER BY id": [["Leeds", 2], ["York", 1]],
        "SELECT (site).* FROM jobs WHERE id = 2": [["York", 1]],
        "SELECT (s).town FROM (SELECT site AS s FROM jobs WHERE id = 2) x": [["York"]],
        "WITH x AS (SELECT * FROM jobs) SELECT (site).town FROM x WHERE id = 2": [["York"]],
        "SELECT row_to_json(x) FROM (SELECT id FROM jobs WHERE id = 1) x": [[{"id": 1}]],
        "SELECT SUM(fee), MIN(fee) FROM jobs": [[1180.5, -20]],
        "SELECT stay FROM jobs ORDER BY id": [["[2026-01-01,2026-01-05)"], ["[2026-02-01,)"]],
        "SELECT id FROM jobs WHERE upper_inf(stay)": [[2]],
        "SELECT SUM(readings_2026.kwh) FROM public.readings_2026": [[20]],
    }
    assert {sql: database.fetch_rows(sql) for sql in expected} == expected


def test_field_syntax_cannot_call_a_function(database):
    with pytest.raises(Refused, match="no field named pg_column_size"):
        database.run_query("SELECT (site).pg_column_size FROM jobs")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT row_to_json(j) FROM jobs j",
        "SELECT to_jsonb(jobs) FROM jobs",
        "SELECT to_jsonb(j.*) FROM jobs j",
        "SELECT json_agg(j) FROM public.jobs j",
        "SELECT wage FROM jobs wage",
        "SELECT (SELECT CAST(j AS text)) FROM jobs j",
    ],
)
def test_a_whole_row_omits_hidden_columns(database, sql):
    database.set_teaching(tables={"jobs": {"columns": {"wage": {"hidden": True}}}})
    text = str(database.fetch_rows(sql))
    assert "Leeds" in text
    assert "4242" not in text


def test_a_whole_row_omits_a_secret_added_since_the_last_schema_check(create_database, settings):
    settings.schema_check_seconds = 600
    database = create_database("postgres").connect(SCHEMA)
    database.execute("ALTER TABLE jobs ADD password text DEFAULT 'hunter2'")
    assert "hunter2" not in str(database.fetch_rows("SELECT row_to_json(j) FROM jobs j"))


def test_a_partition_is_hidden_as_its_parent_is(database):
    database.set_teaching(tables={"readings": {"columns": {"tariff": {"hidden": True}}}})
    assert database.run_query("SELECT * FROM readings_2026").columns == ["taken", "kwh"]
    database.set_teaching(tables={"readings": {"hidden": True}})
    with pytest.raises(InsightFlowError, match="no table named readings_2026"):
        database.run_query("SELECT kwh FROM readings_2026")


def test_a_partition_does_not_bypass_row_security(database):
    database.execute("ALTER TABLE readings ENABLE ROW LEVEL SECURITY")
    with pytest.raises(Refused, match="no table named readings_2026"):
        database.run_query("SELECT kwh FROM readings_2026")
