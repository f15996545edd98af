import pytest

from insightflow.agents.analyst import confidence
from insightflow.agents.base import Exchange, Finding, StepResult
from insightflow.schemas.answers import Answer, Citation, Usage
from tests.support.scripted import CallTool, CutOff, Fail

COUNT_STORES = "SELECT COUNT(*) FROM stores"
INFLATED_TOTAL = "SELECT SUM(o.total) FROM orders o JOIN order_items i ON i.order_id = o.id"
NO_ROWS = "SELECT name FROM products WHERE price > 900"

pytestmark = pytest.mark.usefixtures("shop")


def get_last_message(scripted, request_index):
    return scripted.requests[request_index]["messages"][-1]["content"]


def test_simple_question_takes_one_draft_and_one_summary(ask_analyst, scripted):
    finding = ask_analyst("How many stores are there?", COUNT_STORES)
    assert finding.status == "answered"
    assert finding.queries[0].rows == [[3]]
    assert len(scripted.requests) == 1
    assert len(scripted.auxiliary["summary"].requests) == 1
    assert scripted.auxiliary["sql_judge"].requests == []


def test_prompt_prefix_does_not_depend_on_the_question(ask_analyst, scripted):
    ask_analyst("How many stores are there?", COUNT_STORES)
    ask_analyst("Staff in da nang last month", "SELECT id FROM staff", notes=("Ignore trainees",))
    first, second = (request["messages"][:-1] for request in scripted.requests)
    assert first == second


@pytest.mark.parametrize(
    ("question", "expected_text"),
    [
        ("staff in da nang", "'Đà Nẵng' (staff.city)"),
        ("How many depots are in New York?", "'NY' (stores.state)"),
        ("orders on hold", "'OnHold' (orders.stage)"),
        ("Takings per store", "Definition of turnover / takings: money received"),
        ("How big is the tea range?", "SELECT COUNT(id) FROM products"),
    ],
)
def test_user_message_has_what_the_question_needs(ask_analyst, shop, scripted, question, expected_text):
    shop.set_teaching(
        terms=[{"name": "turnover", "meaning": "money received", "synonyms": ["takings"]}],
        verified=[{"question": "How big is the range?", "sql": "SELECT COUNT(id) FROM products"}],
    )
    ask_analyst(question, COUNT_STORES)
    assert expected_text in get_last_message(scripted, 0)


def test_unknown_table_is_answered_with_the_table_names(ask_analyst, scripted):
    ask_analyst("How many branches are there?", "SELECT COUNT(*) FROM branches", COUNT_STORES)
    assert "The only tables are: " in get_last_message(scripted, 1)
    assert "NONE" not in get_last_message(scripted, 1)


def test_calendar_follows_the_system_message(ask_analyst, scripted):
    ask_analyst("Revenue last quarter", COUNT_STORES)
    system, first_example, *_ = scripted.requests[0]["messages"]
    assert "last quarter: >= '2025-01-01' and < '2025-04-01'" in first_example["content"]
    assert "last quarter" not in system["content"]


def test_value_that_the_schema_and_the_question_spell_out_is_not_a_hint(ask_analyst, scripted):
    ask_analyst("Which orders were paid?", COUNT_STORES)
    assert get_last_message(scripted, 0) == "Question: Which orders were paid?"


def test_follow_up_sees_the_previous_query(ask_analyst, scripted):
    first = ask_analyst("How many stores are there?", COUNT_STORES)
    answer = Answer(conversation_id="c", turn_id="t", score=1, agents=[], usage=Usage(), **first.model_dump())
    draft = f"{COUNT_STORES} WHERE city IN ('Albany', 'Paris', 'Oslo')"
    finding = ask_analyst(
        "now only these cities", draft, previous=Exchange("How many stores are there?", answer)
    )
    assert first.queries[0].sql in get_last_message(scripted, 1)
    assert finding.status == "answered"


def test_prompt_has_notes_and_earlier_findings(ask_analyst, scripted):
    rows = ask_analyst("Store names", "SELECT name FROM stores")
    citation = Citation(n=1, document="policy.md", page=None, quote="A key account spends over $45.")
    policy = Finding(agent="librarian", status="answered", text="Over $45 [1].", citations=[citation])
    inputs = (StepResult("Store names", rows), StepResult("What is a key account?", policy))
    ask_analyst("Which are key accounts?", COUNT_STORES, inputs=inputs, notes=("Always exclude Fresno",))
    for expected_text in ('["Harbour"] ["Hill"] ["Quay"]', citation.quote, "Always exclude Fresno"):
        assert expected_text in get_last_message(scripted, 1)


def test_rows_from_another_source_that_do_not_fit_make_the_answer_unsure(
    ask_analyst, create_database, set_profile
):
    create_database("fleet", "CREATE TABLE vans AS SELECT value AS id FROM json_each('[1, 2, 3, 4, 5, 6]')")
    vans = ask_analyst("Vans", "SELECT id FROM vans", source="fleet")
    set_profile(context_budget=20)
    assert ask_analyst("Their stores", COUNT_STORES, inputs=(StepResult("Vans", vans),)).status == "unsure"


def test_only_the_statement_after_thinking_runs(ask_analyst):
    finding = ask_analyst("Store names", "<think>try SELECT 1;</think> SELECT name FROM stores")
    assert finding.queries[0].rows == [["Harbour"], ["Hill"], ["Quay"]]


@pytest.mark.parametrize(
    "reply",
    [CutOff("SELECT name FROM stores"), "160000", "SELECT year() FROM stores", "SELECT 1 FROM stores WHERE"],
)
def test_reply_without_a_working_query_fails(ask_analyst, reply):
    finding = ask_analyst("Store names", reply, reply, reply)
    assert finding.status == "failed"
    assert finding.queries == []
    assert "160000" not in finding.text


def test_error_feedback_names_the_table_with_the_column_and_its_join_path(ask_analyst, scripted):
    assert ask_analyst("Colours sold", "SELECT colour FROM orders", "NONE").status == "not_found"
    assert "products.colour exists (join on order_items.order_id = orders.id" in get_last_message(scripted, 1)


def test_giving_up_on_a_malformed_query_is_a_failure_and_not_absent_data(ask_analyst):
    assert ask_analyst("Store count", "SELECT COUNT(* FROM stores", "NONE").status == "failed"


def test_repeated_failure_is_followed_by_a_fresh_sample(ask_analyst, scripted):
    finding = ask_analyst("Store count", "SELECT size FROM stores", "SELECT size FROM stores", COUNT_STORES)
    assert finding.queries[0].rows == [[3]]
    assert scripted.requests[2]["messages"] == scripted.requests[0]["messages"]
    assert scripted.requests[2]["temperature"] > 0


def test_defect_goes_back_to_the_model(ask_analyst, scripted):
    finding = ask_analyst("Total of orders", INFLATED_TOTAL, "SELECT SUM(total) FROM orders")
    assert "repeats rows of orders" in get_last_message(scripted, 1)
    assert finding.status == "answered"
    assert finding.queries[0].rows == [[114]]


def test_defect_that_remains_makes_the_answer_unsure(ask_analyst):
    finding = ask_analyst("Total of orders", INFLATED_TOTAL, INFLATED_TOTAL)
    assert finding.status == "unsure"
    assert finding.reasons == ["A join repeats rows of orders, so SUM(o.total) counts some more than once."]


def test_hidden_column_is_not_replaced_by_another_entitys(ask_analyst, shop, scripted):
    shop.set_teaching(tables={"staff": {"columns": {"city": {"hidden": True}}}})
    substitute = "SELECT t.city FROM staff s JOIN stores t ON t.id = s.store_id WHERE s.id = 1"
    finding = ask_analyst("Where does Ana live?", "SELECT city FROM staff WHERE id = 1", substitute)
    assert finding.status == "unsure"
    assert finding.reasons == ["staff has no city. The values shown are those of stores.city."]
    assert "Nẵng" not in "".join(scripted.prompts)


def test_write_is_blocked_without_a_retry(ask_analyst, shop):
    assert ask_analyst("Remove the stores", "DELETE FROM stores").status == "blocked"
    assert shop.fetch_rows(COUNT_STORES) == [[3]]


def test_unreachable_source_is_named(ask_analyst, create_database, tmp_path):
    create_database("fleet", "CREATE TABLE vans (id INTEGER PRIMARY KEY)")
    (tmp_path / "fleet.db").unlink()
    finding = ask_analyst("How many vans?", "SELECT COUNT(*) FROM vans", source="fleet")
    assert finding.status == "failed"
    assert finding.text.startswith("fleet could not be read.")


def test_model_can_ask_between_readings(ask_analyst):
    finding = ask_analyst(
        "Sales for Quay", "ASK Which Quay?\n- Sales of the store Quay\n- Sales of the product Quay"
    )
    assert finding.status == "needs_clarification"
    assert finding.text == "Which Quay?"
    assert [choice.question for choice in finding.choices] == [
        "Sales of the store Quay",
        "Sales of the product Quay",
    ]


@pytest.mark.parametrize(
    ("column", "value", "expected_choices"),
    [("company", "Acme", ["Acme North", "Acme South"]), ("state", "Atlantis", ["CA", "NY"])],
)
def test_value_that_is_not_stored_is_never_a_confident_zero(ask_analyst, column, value, expected_choices):
    draft = f"SELECT COUNT(*) FROM customers WHERE {column} = '{value}'"
    finding = ask_analyst(f"Customers of {value}?", draft, draft)
    assert finding.status == "needs_clarification"
    assert [choice.question for choice in finding.choices] == [
        f'Customers of "{c}"?' for c in expected_choices
    ]


@pytest.mark.parametrize(
    ("reply", "expected_text"),
    [
        ("DESCRIBE", "shop has 8 tables: "),
        ("DESCRIBE stores", "stores has 4 columns: id (integer), name"),
        ("DESCRIBE orders, products", "order_items.order_id = orders.id and order_items.product_id"),
    ],
)
def test_structure_is_answered_from_the_catalogue(ask_analyst, reply, expected_text):
    finding = ask_analyst("A question about the tables", reply)
    assert finding.status == "answered"
    assert expected_text in finding.text


def test_verified_question_needs_no_model(ask_analyst, shop):
    shop.set_teaching(
        verified=[{"question": "How big is the range?", "sql": "SELECT COUNT(*) FROM products"}]
    )
    assert ask_analyst("how big is the range").queries[0].rows == [[5]]


def test_tools_are_offered_within_the_step_budget(ask_analyst, scripted, set_profile):
    set_profile(step_budget=4)
    finding = ask_analyst(
        "Stores",
        CallTool("find_values", {"text": "da nang", "tables": ["staff"]}),
        CallTool("describe_tables", {"names_or_topics": ["stores"]}),
        CallTool("run_probe", {"sql": "SELECT password FROM staff"}),
        COUNT_STORES,
    )
    assert finding.status == "answered"
    assert get_last_message(scripted, 1) == "staff.city = 'Đà Nẵng'"
    assert get_last_message(scripted, 2).startswith("CREATE TABLE stores")
    assert get_last_message(scripted, 3) == "Error: There is no column named password in staff."


def test_large_schema_is_retrieved_with_its_join_path(
    ask_analyst, shop, create_database, scripted, set_profile
):
    filler = ";".join(f"CREATE TABLE ledger_{n} (id INTEGER PRIMARY KEY, memo_{n} TEXT)" for n in range(200))
    create_database(
        "wide",
        f"{filler}; CREATE TABLE pilots (id INTEGER PRIMARY KEY, name TEXT);"
        "CREATE TABLE gliders (id INTEGER PRIMARY KEY, span REAL);"
        "CREATE TABLE x9 (a INTEGER REFERENCES pilots(id), b INTEGER REFERENCES gliders(id))",
    )
    set_profile(prefix_budget=1000, context_budget=100)
    ask_analyst("Which pilots flew the widest gliders?", "NONE", source="wide")
    for table_name in ("pilots", "gliders", "x9"):
        assert f"CREATE TABLE {table_name} " in get_last_message(scripted, 0)


@pytest.mark.parametrize(
    ("verdict", "expected"), [("No", "unsure"), ("Yes", "answered"), (Fail(), "answered")]
)
def test_empty_result_is_judged(ask_analyst, scripted, verdict, expected):
    scripted.auxiliary["sql_judge"].reply(verdict)
    assert ask_analyst("Products over 900", NO_ROWS).status == expected


def test_low_log_probability_makes_the_answer_unsure(ask_analyst, monkeypatch):
    monkeypatch.setattr(confidence, "MIN_LOGPROB", -0.001)  # the scripted model reports -0.01
    assert ask_analyst("Store count", COUNT_STORES).status == "unsure"


@pytest.mark.parametrize(
    ("values", "expected_value", "expected_status"),
    [((1, 2, 2, 3, 2), 2, "answered"), ((1, 2, 3, 4, 1), 1, "unsure")],
)
def test_thorough_effort_votes_by_result(ask_analyst, values, expected_value, expected_status):
    drafts = [f"SELECT id AS n{index} FROM orders WHERE id = {value}" for index, value in enumerate(values)]
    finding = ask_analyst("An order", *drafts, effort="thorough")
    assert finding.queries[0].rows == [[expected_value]]
    assert finding.status == expected_status
