import pytest

from tests.support.analyst import Shop
from tests.support.scripted import CutOff, Fail

AVERAGE_AGE = "SELECT AVG(age) * 100 / 3.0 AS score FROM staff"  # 1233.333...
MONTHLY_TOTALS = "SELECT STRFTIME('%Y-%m', placed) AS month, SUM(total) AS amount FROM orders GROUP BY 1"
REVENUE_PER_STORE = (
    "SELECT t.name, SUM(o.total) FROM orders o JOIN customers c ON c.id = o.customer_id "
    "JOIN stores t ON t.id = c.store_id GROUP BY t.id"
)


@pytest.mark.parametrize("summary", ["The score is 1,233.33.", "Der Wert beträgt 1.233,3."])
def test_summary_with_traceable_figures_is_the_answer(ask_analyst, shop, scripted, summary):
    scripted.auxiliary["summary"].reply(summary)
    assert ask_analyst("Score?", AVERAGE_AGE).text == summary


def test_a_currency_that_no_source_gives_is_removed(ask_analyst, shop, scripted):
    scripted.auxiliary["summary"].reply("It is £1,233.33.")
    assert ask_analyst("Score?", AVERAGE_AGE).text == "It is 1,233.33."


@pytest.mark.parametrize("summary", ["It is 1,233.33, up 12%.", "It is 100.", CutOff("It is 1,233"), Fail()])
def test_rows_stand_when_the_summary_is_unusable(ask_analyst, shop, scripted, summary):
    scripted.auxiliary["summary"].reply(summary)
    finding = ask_analyst("Score?", AVERAGE_AGE)
    assert finding.status == "answered"
    assert finding.text == "Score: 1233.33."


def test_result_is_emitted_before_the_summary(ask_analyst, shop, events):
    finding = ask_analyst("Score?", AVERAGE_AGE)
    result, first_token, *_ = (event for event in events if event.type in ("query_result", "token"))
    assert result.query == finding.queries[0]
    assert first_token.type == "token"


@pytest.mark.parametrize(
    ("draft", "expected_caveat"),
    [
        (
            "SELECT id FROM orders WHERE placed >= '2025-01-01' AND placed < '2025-04-01'",
            "This covers 2025-01-01 to 2025-03-31.",
        ),
        (
            "SELECT SUM(total) FROM orders WHERE placed >= '2025-05-01' AND placed < '2025-06-01'",
            "The data ends earlier: the latest placed is 2025-04-03.",
        ),
        (
            "SELECT id FROM orders WHERE STRFTIME('%Y', placed) = '2020'",
            "The data for placed runs from 2024-11-03 to 2025-04-03.",
        ),
        ("SELECT name FROM customers WHERE state <> 'CA'", "Rows of customers with no state are left out."),
        ("SELECT SUM(total) FROM orders", "whatever their status: fail or paid."),
        ("SELECT SUM(on_shelf) FROM stock_snapshots", "so one item may count more than once."),
        (f"SELECT AVG(amount) FROM ({MONTHLY_TOTALS}) m", "Periods with no rows are skipped"),
        (
            f"WITH m AS ({MONTHLY_TOTALS}) SELECT month, amount - LAG(amount) OVER (ORDER BY month) FROM m",
            "Periods with no rows are skipped",
        ),
        (
            "SELECT staff_id FROM orders GROUP BY staff_id ORDER BY COUNT(*) DESC LIMIT 1",
            "At least one other row ties with this one.",
        ),
        (REVENUE_PER_STORE, "matched to its store through customers; it could also go through staff."),
    ],
)
def test_caveat_is_appended(ask_analyst, shop, draft, expected_caveat):
    finding = ask_analyst("A question", draft)
    assert finding.status == "answered"
    assert expected_caveat in finding.text


def test_other_join_path_is_offered_until_one_is_taught(ask_analyst, shop):
    [choice] = ask_analyst("Revenue per store", REVENUE_PER_STORE).choices
    assert choice.question == "Revenue per store, through staff?"
    shop.set_teaching(joins=["orders.customer_id = customers.id"])
    assert ask_analyst("Revenue per store", REVENUE_PER_STORE).choices == []


def test_default_filter_is_stated(ask_analyst, shop):
    shop.set_teaching(tables={"orders": {"default_filter": "status = 'paid'"}})
    usual = ask_analyst("Revenue", "SELECT SUM(total) FROM orders")
    failed = ask_analyst("Failed revenue", "SELECT SUM(total) FROM orders WHERE status = 'fail'")
    assert usual.text == "The total is 74. As usual for orders, only rows with status = 'paid' are included."
    assert failed.text == "The total is 40. The usual filter for orders, status = 'paid', is not applied."


@pytest.mark.parametrize(
    ("translation", "expected_caveat"),
    [
        ("Vom 01.01.2025 bis 31.03.2025.", "Vom 01.01.2025 bis 31.03.2025."),
        ("Im ersten Quartal.", "This covers 2025-01-01 to 2025-03-31."),
    ],
)
def test_caveat_is_translated_if_its_figures_survive(
    ask_analyst, shop, scripted, translation, expected_caveat
):
    scripted.auxiliary["translation"].reply(translation)
    draft = "SELECT id FROM orders WHERE placed >= '2025-01-01' AND placed < '2025-04-01'"
    assert ask_analyst("Bestellungen im letzten Quartal", draft, language="German").text.endswith(
        expected_caveat
    )
    assert scripted.auxiliary["summary"].prompts[0].endswith("Answer in German:")


def test_long_result_is_summarised_from_its_extremes_unless_it_is_truncated(
    ask_analyst, create_database, scripted
):
    create_database(
        "meters",
        "CREATE TABLE readings AS WITH RECURSIVE n(level) AS "
        "(SELECT 1 UNION ALL SELECT level + 1 FROM n LIMIT 5000) SELECT level FROM n",
    )
    ask_analyst("Low levels", "SELECT level FROM readings WHERE level < 500", source="meters")
    truncated = ask_analyst("Levels", "SELECT level FROM readings", source="meters")
    [prompt] = scripted.auxiliary["summary"].prompts
    assert "Row with the highest level: 499" in prompt
    assert truncated.text == "The result is cut off after 1,000 rows. Export it to get them all."


def test_wide_decimal_stays_exact(ask_analyst, databases, tmp_path):
    Shop("duckdb", str(tmp_path / "a.duckdb"), databases).connect(
        "CREATE TABLE funds (amount DECIMAL(24, 2)); INSERT INTO funds VALUES (12345678901234567890.12)"
    )
    assert "12345678901234567890.12" in ask_analyst("Total amount", "SELECT SUM(amount) FROM funds").text
