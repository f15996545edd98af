import pytest

from insightflow.documents.name_matching import score_names
from insightflow.documents.passages import SearchableDocument
from insightflow.documents.ranking import fuse_scores
from insightflow.errors import InvalidInput
from insightflow.search.base import Matches

NAMES = [
    "ACME_2022_10K.pdf",
    "ACME_2023_10K.pdf",
    "BLUERIVER_2023.pdf",
    "ZENOHOLDINGS_FY23.pdf",
    "travel-policy.docx",
    "a.txt",
]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("what was acme's revenue in FY2022?", "ACME_2022_10K.pdf"),
        ("What did Blue River earn?", "BLUERIVER_2023.pdf"),
        ("Does the travel policy cover taxis?", "travel-policy.docx"),
        ("Who mows the lawn?", None),
    ],
)
def test_a_query_matches_file_names(query, expected):
    scores = score_names(query, [SearchableDocument(name, name, "", 1, name) for name in NAMES])
    assert max(scores, key=scores.get, default=None) == expected


def test_a_passage_without_its_vector_is_not_penalized():
    assert next(iter(fuse_scores(Matches({"new": 9, "old": 3}, {"old": 0.5, "other": 0.4})))) == "new"


def test_a_named_company_and_year_is_preferred(harness):
    harness.upload_and_wait("acme_2022.txt", "Revenue was 5.")
    harness.upload_and_wait("acme_2023.txt", "Revenue was 6.")
    harness.upload_and_wait("zeno_2022.txt", "Revenue in 2022 beat Acme's revenue.")
    assert harness.search("What was Acme's revenue in 2022?")[0].passage.document == "acme_2022.txt"
    assert harness.search_texts("revenue", sources=["acme_2023.txt"]) == ["Revenue was 6."]


def test_an_empty_library_finds_nothing_and_an_empty_query_is_refused(harness):
    assert harness.search("anything") == []
    with pytest.raises(InvalidInput, match="nothing to search for"):
        harness.search(" ")
