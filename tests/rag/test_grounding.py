"""A model's reply, through citation resolution, recalculation and verification."""

import pytest

from insightflow.agents.reader import ground_reply
from insightflow.rag.citations import CitationList
from insightflow.rag.context import Context
from insightflow.rag.equations import correct_equations
from insightflow.rag.grounding import verify_answer
from insightflow.rag.sentences import split_sentences
from tests.support.librarian import create_source

SOURCES = [
    create_source(
        "Acme acquired Zeno in 2019. The term ends on 31 March 2027. Notice is 90 days, or three months. "
        "Details are in the annex [2].",
        "contract.pdf",
    ),
    create_source(
        "Sales | 1,183.0 | 1,000.0\nProfit | 45.5 | (20.0)",
        "results.pdf",
        table_header="$ million | 2024 | 2023",
    ),
    create_source("Cash was 1.2 billion and debt 300 million.", "bank.pdf"),
]


@pytest.fixture
def context():
    context = Context()
    context.add_sources(SOURCES)
    return context


@pytest.fixture
def citations():
    return CitationList()


@pytest.fixture
def ground(context, citations):
    return lambda reply, question="What is it?": ground_reply(reply, question, context, citations)


def test_a_documents_own_reference_is_not_shown_as_a_label():
    assert "[4] Details are in the annex (ref. 2)." in Context().add_sources(SOURCES)


@pytest.mark.parametrize(
    ("reply", "expected_text", "expected_quotes"),
    [
        ("It is 90 days [3].", "It is 90 days [1].", ["Notice is 90 days, or three months."]),
        ("Es sind 90 Tage. [3]", "Es sind 90 Tage. [1]", ["Notice is 90 days, or three months."]),
        ("[3] It is 90 days.", "It is 90 days [1].", ["Notice is 90 days, or three months."]),
        ("It is 90 days.", "It is 90 days [1].", ["Notice is 90 days, or three months."]),
        ("It is 90 days [99].", "It is 90 days [1].", ["Notice is 90 days, or three months."]),
        ("Acme acquired Zeno [7].", "Acme acquired Zeno [1].", ["Acme acquired Zeno in 2019."]),
        ("Both rose [5-6].", "Both rose [1].", [SOURCES[1].text]),
        ("Both [6, 1].", "Both [1][2].", ["Acme acquired Zeno in 2019.", "Profit | 45.5 | (20.0)"]),
    ],
)
def test_code_copies_the_quotation_of_each_label(ground, citations, reply, expected_text, expected_quotes):
    text, problems = ground(reply)
    assert text == expected_text
    assert [citation.quote for citation in citations.get_citations()] == expected_quotes
    assert problems == []


@pytest.mark.parametrize(
    "reply",
    [
        "Sales grew by `(1,183.0 - 1,000.0) / 1,000.0 * 100 = 18.3%` [1].",
        "Sales grew 18.3% [1]: (1183 − 1000) ÷ 1000 = 18.3%.",
        "Growth was `1,183 - 1,000 = 183` million, or `183 / 1,000 = 18.3%` [1].",
        "Profit rose by $45.5 million - (-$20.0 million) = $65.5 million [1].",
        "The margin is 45.5 (profit) / 1,183.0 (sales) = 3.8% [1].",
        "Sales were $1.18 billion [1].",
        "Sales grew in 2 steps [1].",
    ],
)
def test_a_correct_derived_figure_passes_unchanged(ground, reply):
    text, problems = ground(reply.replace("[1]", "[5][6]"))
    assert problems == []
    assert text == reply


@pytest.mark.parametrize(
    ("equation", "is_valid"),
    [
        ("4,200 * 1.09 = 4,578", True),
        ("4,200 * 0.91 = 3,822", True),
        ("4,200 * 0.09 = 378", True),
        ("4,200 * 1.07 = 4,494", False),
    ],
)
def test_a_cited_percentage_may_be_written_as_a_factor(equation, is_valid):
    verification = verify_answer("What is the new rent?", equation, [], ["Rent of 4,200 changes by 9%."])
    assert (verification.problems == []) == is_valid


def test_a_correct_derived_date_passes(ground):
    assert ground("By 31 December 2026: `2027-03-31 - 90 days = 2026-12-31` [2][3].")[1] == []


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (
            "It grew 17.2%: `(1183 - 1000) / 1000 * 100 = 17.2%`",
            "It grew 18.3%: `(1183 - 1000) / 1000 * 100 = 18.3%`",
        ),
        ("It grew (1183 - 1000) / 1000 = 2%", "It grew (1183 - 1000) / 1000 = 18.3%"),
        ("The change is 1000 - 1183 = 183", "The change is 1000 - 1183 = -183"),
        ("It grew (1183 - 1000) / 1000 = 184 / 1000 = 18.3%", "It grew (1183 - 1000) / 1000 = 18.3%"),
    ],
)
def test_code_corrects_a_miscalculated_result(ground, reply, expected):
    text, problems = ground(f"{reply} [5].")
    assert text == f"{expected} [1]."
    assert problems == []


@pytest.mark.parametrize(
    ("reply", "expected_problem"),
    [
        ("Sales were 1,290 [5].", "The figure 1,290 is not"),
        ("Sales grew 7% [5].", "The figure 7 is not"),
        ("Sales were 300 [5].", "The figure 300 is not"),
        ("Sales were 870 * 1 = 870 [5].", "The figure 870 is not"),
        ("By `2027-03-31 - 90 days = 2027-01-01` [2][3].", "gives 2026-12-31, not 2027-01-01"),
        ("Net cash is 1.2 billion - 300 million = 800 million [7].", "The figure 800 is not"),
        ("Acme acquired Zeno from Harold Finch [1].", "“Harold Finch” is not"),
        ("Write to legal@example.com [1].", "“legal@example.com” is not"),
        ("It says “the term may end at any time” [2].", "word for word"),
        ("Penguins swim.", "cites no passage"),
    ],
)
def test_an_unsupported_claim_is_reported(ground, reply, expected_problem):
    assert expected_problem in " ".join(ground(reply)[1])


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("2019 sales - 2018 sales = 293.6", None),
        ("2019-2018 = 44.1 - 56.7 = -12.6", None),
        ("10-20 = $50", None),
        ("1/2 day = $40", None),
        ("$1,093M + $856M = $1,950M", "$1,093M + $856M = $1,949M"),
        ("(0.5 + 0.7) / 2 = 0.7%", "(0.5 + 0.7) / 2 = 0.6%"),
        ("2.9% × 450.58 + 80 × $0.30 = 37.07", None),
        ("(1,200/1,000)^(1/2) - 1 = 9.5%", None),
    ],
)
def test_only_unambiguous_arithmetic_is_corrected(reply, expected):
    assert correct_equations(reply) == (expected or reply)


def test_a_table_and_a_numbered_list_keep_their_form(ground):
    reply = "| Fact | Value |\n|---|---|\n| Notice | 90 days [3] |\n\n41. Sales were 1,183.0 [5]."
    text, problems = ground(reply)
    assert text == reply.replace("[3]", "[1]").replace("[5]", "[2]")
    assert problems == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dr. Voss paid 1.5 m. She left. [2] Done", ["Dr. Voss paid 1.5 m.", "She left. [2]", "Done"]),
        ("第一句。[1]第二句。", ["第一句。[1]", "第二句。"]),
        ("One\ntwo", ["One", "two"]),
    ],
)
def test_splits_sentences(text, expected):
    assert split_sentences(text) == expected
