import pytest

from insightflow.agents.base import Finding
from insightflow.agents.writer.charts import redraw_result
from insightflow.agents.writer.joining import join_findings
from insightflow.schemas.answers import Answer, Chart, Citation, Query


def create_step(text, *quotes):
    citations = [Citation(n=n, document="gate.txt", page=1, quote=quote) for n, quote in enumerate(quotes, 1)]
    return "A step", Finding(agent="librarian", status="answered", text=text, citations=citations)


def test_a_cited_sentence_that_two_steps_found_appears_once():
    joined = join_findings(
        [
            create_step("The code for the north gate is 4417 [1].", "code 4417"),
            create_step(
                "The code for the north gate is 4417 [1]. It changes in May [2].",
                "code 4417",
                "changes in May",
            ),
        ]
    )
    assert joined.text == "The code for the north gate is 4417 [1].\n\nIt changes in May [2]."
    assert [(c.n, c.quote) for c in joined.citations] == [(1, "code 4417"), (2, "changes in May")]


def test_two_results_with_the_same_text_are_both_kept():
    assert (
        join_findings([create_step("No rows match."), create_step("No rows match.")]).text.count(
            "No rows match."
        )
        == 2
    )


def test_a_short_answer_that_two_questions_share_is_given_for_each():
    assert (
        join_findings(
            [create_step("Yes [1].", "vans are covered"), create_step("Yes [1].", "so are bikes")]
        ).text
        == "Yes [1].\n\nYes [2]."
    )


@pytest.mark.parametrize(("kind", "expected_kind"), [("line", "line"), ("bar", "grouped_bar")])
def test_a_redrawn_chart_keeps_its_series(kind, expected_kind):
    chart = Chart(kind="stacked_bar", x=0, y=[2], series=1)
    query = Query.model_construct(
        columns=["month", "region", "sales"], rows=[["May", "East", 3]], chart=chart
    )
    answer = Answer.model_construct(text="Sales rose.", queries=[query])
    [redrawn] = redraw_result(answer, kind).queries
    assert redrawn.chart == chart.model_copy(update={"kind": expected_kind})


def redraw_rows(columns, rows, kind):
    query = Query.model_construct(columns=columns, rows=rows)
    return redraw_result(Answer.model_construct(text="Sales rose.", queries=[query]), kind)


def test_a_table_with_two_label_columns_is_redrawn_as_a_stacked_bar():
    rows = [[city, kind, 1] for city in ("Oslo", "Rome") for kind in ("Tea", "Jam")]
    [query] = redraw_rows(["city", "kind", "sales"], rows, "stacked_bar").queries
    assert query.chart == Chart(kind="stacked_bar", x=0, y=[2], series=1)


def test_rows_that_do_not_add_up_are_not_redrawn_as_a_waterfall():
    finding = redraw_rows(["city", "sales"], [["Oslo", 1], ["Rome", 2], ["Bern", 9]], "waterfall")
    assert finding.status == "unsure"
    assert "add up" in finding.text
