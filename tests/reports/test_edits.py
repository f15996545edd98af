import pytest

from insightflow.agents.reporter.edits import apply_edits
from insightflow.agents.reporter.replies import Revision, constrain_reply
from insightflow.errors import InvalidInput
from insightflow.schemas.answers import Citation
from tests.support.reports import build_report, build_section


def build_cited_report():
    def cite(n):
        return [Citation(n=n, document=f"{n}.md", page=None, quote="Text")]

    return build_report(
        *(build_section(name, f"{name} [{n}].", citations=cite(n)) for n, name in enumerate("ABC", 1))
    )


def apply_report_edits(report, *edits):
    return apply_edits(report, Revision(edits=edits).edits, [None])


def test_section_numbers_refer_to_the_report_before_the_revision():
    report = build_cited_report()
    stale = apply_report_edits(
        report, {"action": "remove", "section": 1}, {"action": "move", "section": 3, "position": 1}
    )
    assert stale == []
    assert [section.text for section in report.sections] == ["C [1].", "B [2]."]
    assert [citation.document for citation in report.list_citations()] == ["3.md", "2.md"]


def test_a_word_limit_is_shared_with_the_summary():
    report = build_cited_report()
    apply_report_edits(report, {"action": "limit", "pages": 0, "words": 105})
    assert [section.max_words for section in report.sections] == [25, 25, 25]


@pytest.mark.parametrize(
    "edit",
    [
        {"action": "remove", "section": 0},
        {"action": "shorten", "section": 4},
        {"action": "display", "section": 1, "display": "pie"},
        {"action": "replace", "section": 1, "heading": "H", "source": "shop", "question": "Unanswerable?"},
    ],
)
def test_an_impossible_edit_is_rejected(edit):
    with pytest.raises(InvalidInput):
        apply_report_edits(build_cited_report(), edit)


def test_the_schema_admits_only_real_sources_and_sections():
    properties = constrain_reply(Revision, ["shop"], 5, 2).model_json_schema()["$defs"]["ReplaceEdit"][
        "properties"
    ]
    assert list(properties) == ["action", "section", "heading", "source", "question"]
    assert properties["source"]["enum"] == ["shop"]
    assert properties["section"]["enum"] == [0, 1, 2]
