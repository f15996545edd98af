"""The same behaviour on Qdrant Edge and, over HTTP to a fake server, the server adapter."""

from contextlib import closing
from uuid import UUID

import numpy as np
import pytest

from insightflow.search import open_index
from insightflow.search.base import Point
from insightflow.settings import Settings
from tests.support.qdrant import FakeQdrant


@pytest.fixture(scope="module", params=["edge", "server"])
def shared_index(request, tmp_path_factory):
    with FakeQdrant() as qdrant:
        url = qdrant.url if request.param == "server" else None
        with closing(open_index(Settings(home=tmp_path_factory.mktemp("home"), qdrant_url=url))) as index:
            yield index


@pytest.fixture
def index(shared_index):
    shared_index.create("notes", 3, ["file"])
    yield shared_index
    for collection in shared_index.list_collections():
        shared_index.drop(collection)


def build_id(number):
    return str(UUID(int=number + 1))


def build_vector(*values):
    return np.array(values, dtype=np.float32)


def add_texts(index, *texts, file="a", start=0):
    index.add("notes", [Point(build_id(n), text, {"file": file}) for n, text in enumerate(texts, start)])


def search_ids(index, text, **options):
    return list(index.search("notes", text, None, limit=5, **options).keyword)


def test_a_point_is_found_by_keyword_before_it_has_a_vector(index):
    add_texts(index, "The gate code is 4417", "Lunch is at noon")
    matches = index.search("notes", "gate codes", build_vector(1, 0, 0), limit=5)
    assert list(matches.keyword) == [build_id(0)]
    assert matches.dense == {}
    assert index.count("notes") == 2
    assert index.count("notes", with_vectors=True) == 0


def test_keyword_matches_come_with_their_cosine_even_when_far(index):
    add_texts(index, "gate", "lunch", "parking")
    index.set_vectors(
        "notes", [build_id(0), build_id(1), build_id(2)], build_vector([0, 1, 0], [1, 0, 0], [0.6, 0.8, 0])
    )
    matches = index.search("notes", "gate", build_vector(1, 0, 0), limit=1)
    assert list(matches.keyword) == [build_id(0)]
    assert matches.dense == pytest.approx({build_id(1): 1, build_id(0): 0})


@pytest.mark.parametrize(
    ("query", "expected", "others"),
    [
        ("三码", "请核对三码信息", ["请核对信息", "三个密码"]),
        ("码", "请核对三码信息", ["请核对信息"]),
        ("INV-2024-0017", "Invoice INV-2024-0017 is paid in full", ["INV-2024-0018", "INV-0017-2024"]),
        ("inv20240017", "Invoice INV-2024-0017", ["INV-2024-0018"]),
        ("Muller", "Frau Müller", ["Frau Miller"]),
        ("Müller", "Frau Mu\u0308ller", ["Frau Miller"]),
        ("da nang", "Office in Đà Nẵng", ["Office in Hanoi"]),
        ("1577", "We paid $1,577.00 for it", ["1 of 577"]),
        ("12.50", "It costs 12.5 euros today", ["12 or 50", "125"]),
        ("FY2018", "Results for 2018", ["Results for 2019"]),
        ("office", "The oﬃce", ["The yard"]),
    ],
)
def test_codes_amounts_accents_and_chinese_are_the_first_hit(index, query, expected, others):
    add_texts(index, *others, expected)
    assert search_ids(index, query)[0] == build_id(len(others))


@pytest.mark.parametrize("query", ["", "the of", "?!"])
def test_a_query_with_no_words_matches_nothing(index, query):
    add_texts(index, "The gate code", "")
    assert search_ids(index, query) == []


def test_filters_apply_inside_the_search(index):
    index.add("notes", [Point(build_id(n), "gate", {"file": "a"}, build_vector(1, 0, 0)) for n in range(20)])
    index.add(
        "notes", [Point(build_id(20), "a gate among many other words", {"file": "b"}, build_vector(0, 1, 0))]
    )
    matches = index.search("notes", "gate", build_vector(1, 0, 0), limit=2, where={"file": ["b", "c"]})
    assert list(matches.keyword) == list(matches.dense) == [build_id(20)]
    assert search_ids(index, "gate", where={"file": []}) == []


def test_adding_again_replaces(index):
    add_texts(index, "old words")
    add_texts(index, "new text")
    assert index.count("notes") == 1
    assert search_ids(index, "old") == []
    assert search_ids(index, "text") == [build_id(0)]


@pytest.mark.parametrize("others", [1, 300])
def test_deleted_points_stay_deleted_when_their_vectors_arrive_late(index, others):
    add_texts(index, "gate")
    add_texts(index, *["lunch"] * others, file="b", start=1)
    index.delete("notes", {"file": ["a"]})
    index.set_vectors("notes", [build_id(0), build_id(1)], build_vector([1, 0, 0], [0, 1, 0]))
    matches = index.search("notes", "gate", build_vector(1, 0, 0), limit=5)
    assert matches.keyword == {}
    assert list(matches.dense) == [build_id(1)]
    assert index.count("notes") == others


def test_a_large_deletion_leaves_the_rest_as_it_was(index):
    index.add(
        "notes",
        [Point(build_id(n), f"w{n}", {"file": "ab"[n % 2]}, build_vector(1, n, 0)) for n in range(600)],
    )
    index.delete("notes", {"file": ["a"]})
    assert index.count("notes", {"file": ["b"]}, with_vectors=True) == index.count("notes") == 300
    assert search_ids(index, "w599") == [build_id(599)]


def test_deleting_with_an_empty_list_deletes_nothing(index):
    add_texts(index, "gate")
    index.delete("notes", {"file": []})
    assert index.count("notes") == 1


def test_collections_are_isolated_and_creating_again_keeps_the_points(index):
    add_texts(index, "gate")
    index.create("notes", 3, ["file"])
    index.create("next", 5, [])
    assert index.list_collections() == ["next", "notes"]
    assert index.count("notes") == 1
    assert index.count("next") == 0
    index.drop("notes")
    index.drop("notes")
    assert index.list_collections() == ["next"]
