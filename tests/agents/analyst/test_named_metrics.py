import pytest

INCOME = {"name": "income", "table": "orders", "expression": "SUM(total)", "filter": "status = 'paid'"}
CALL = "SELECT METRIC('income') FROM orders"


@pytest.fixture
def taught_shop(shop):
    shop.set_teaching(metrics=[INCOME, {"name": "volume", "table": "orders", "expression": "COUNT(*)"}])


def test_a_source_without_metrics_has_none_in_its_prompt(ask_analyst, shop, scripted):
    ask_analyst("How many stores are there?", "SELECT COUNT(*) FROM stores")
    assert "metric" not in scripted.prompts[0].lower()


def test_the_answer_shows_the_expanded_sql_and_names_the_metric(ask_analyst, taught_shop, scripted):
    finding = ask_analyst("What did we earn?", CALL)
    assert "METRIC('income') FROM orders" in scripted.prompts[0]
    assert (
        finding.queries[0].sql == "SELECT SUM(CASE WHEN status = 'paid' THEN total END) AS income FROM orders"
    )
    assert "The metric “income”" in finding.text


def test_a_variant_of_the_formula_is_sent_back(ask_analyst, taught_shop, scripted):
    finding = ask_analyst("What is our income?", "SELECT SUM(total) FROM orders", CALL)
    assert "Write METRIC('income')" in scripted.prompts[1]
    assert finding.queries[0].rows == [[74]]


def test_a_copy_of_the_expanded_sql_counts_as_the_metric(ask_analyst, taught_shop):
    finding = ask_analyst(
        "What is our income?", "SELECT SUM(CASE WHEN o.status = 'paid' THEN o.total END) FROM orders o"
    )
    assert finding.status == "answered"
    assert "The metric “income”" in finding.text


def test_the_name_can_be_used_in_another_sense(ask_analyst, taught_shop):
    finding = ask_analyst("What is the most income from one order?", "SELECT MAX(total) FROM orders")
    assert finding.status == "answered"
    assert "metric" not in finding.text


def test_a_join_that_repeats_the_rows_of_a_metric_is_sent_back(ask_analyst, taught_shop, scripted):
    sql = "SELECT METRIC('volume') FROM orders o"
    finding = ask_analyst("How busy were we?", f"{sql} JOIN order_items i ON i.order_id = o.id", sql)
    assert "A join repeats rows of orders" in scripted.prompts[1]
    assert finding.queries[0].rows == [[5]]
