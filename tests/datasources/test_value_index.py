import pytest

from insightflow.datasources.value_index import ValueIndex

STORED = {
    "city": ["Đà Nẵng", "York", "Łódź", "The Hague", "北京", "San Francisco"],
    "state": ["NY", "IN", "TX", "OR"],
    "country": ["USA", "United Kingdom"],
    "status": ["OnHold", "in_progress"],
    "role": ["Manager"],
    "skill": ["C", "C++"],
    "grade": ["A", "A+"],
    "customer": ["Acme Trading Ltd", "Johnson & Sons", "O'Brien"],
    "code": ["INV-2024-0017", "15"],
}
INDEX = ValueIndex(
    (("t", column, value) for column, values in STORED.items() for value in values), ["customer"]
)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("staff in da nang", ["Đà Nẵng"]),
        ("orders from LODZ or the hague?", ["The Hague", "Łódź"]),
        ("北京有多少员工", ["北京"]),
        ("Which orders are on hold or in progress?", ["OnHold", "in_progress"]),
        ("How many depots are in New York?", ["York", "NY"]),
        ("how many depots are in new york", ["York", "NY"]),
        ("Sales in the UK", ["United Kingdom"]),
        ("Sales in the United States of America", ["USA"]),
        ("Sales in the United States", ["USA"]),
        ("Sales in the US", ["USA"]),
        ("depots in san fransisco", ["San Francisco"]),
        ("How many managers are there?", ["Manager"]),
        ("What did Acme buy?", ["Acme Trading Ltd"]),
        ("What did johnson and sons or obrien buy?", ["Johnson & Sons", "O'Brien"]),
        ("Who knows C++?", ["C++"]),
        ("Who got an A?", ["A"]),
        ("Find inv 2024 0017", ["INV-2024-0017"]),
        ("A list of depots in or near a town", []),
        ("depots in IN", ["IN"]),
        ("weights over 1.5", []),
        ("", []),
    ],
)
def test_a_questions_spelling_finds_the_stored_one(question, expected):
    assert [match.value for match in INDEX.match_question(question)] == expected


@pytest.mark.parametrize(
    ("literal", "expected"),
    [
        ("on hold", ("status", "OnHold", 1)),
        ("New York", ("state", "NY", 0.8)),
        ("Texas", ("state", "TX", 0.5)),
    ],
)
def test_a_literal_is_found_in_whichever_column_holds_it(literal, expected):
    match = INDEX.find_literal(literal)[0]
    assert (match.column, match.value, match.score) == expected


def test_a_similar_number_does_not_match():
    assert INDEX.find_literal("INV-2024-0018") == []
