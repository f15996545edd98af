import pytest

from insightflow.auth.callers import OWNER
from insightflow.llm.chat import Scope
from insightflow.reports.prose import ProseWriter, describe_changes, limit_words
from insightflow.schemas.answers import Citation
from tests.support.reports import build_query, build_report, build_section
from tests.support.scripted import Fail

YEARS = build_query(["year", "sales"], [["2025", 180.5], ["2024", 200]])
QUOTE = Citation(n=1, document="returns.md", page=None, quote="Goods may be returned within 30 days.")


@pytest.fixture
def write_text(models):
    def write(**fields):
        section = build_section(text="", **fields)
        ProseWriter(models).write_section(build_report(section), section, Scope(OWNER))
        return section.text

    return write


def test_a_change_is_relative_to_the_earlier_period():
    assert list(describe_changes(YEARS)) == ["Calculated: sales of 2025 is 19.50 (9.8%) below sales of 2024."]


def test_an_invented_figure_is_sent_back(scripted, write_text):
    scripted.reply("Sales fell 12% to 180.5.", "Sales fell 9.8% to $180.5.")
    assert write_text(query=YEARS) == "Sales fell 9.8% to 180.5."
    assert "12 is not in the evidence." in scripted.prompts[-1]


@pytest.mark.parametrize("replies", [["Sales were 999.", "Sales were 998."], [Fail()]])
def test_code_states_the_rows_if_no_draft_passes(scripted, write_text, replies):
    scripted.reply(*replies)
    assert write_text(query=YEARS) == "2025: 180.5; 2024: 200."


def test_a_misquotation_is_replaced_by_the_quotation(scripted, write_text):
    scripted.reply("It says “goods can always be sent back for free” [1].", "Returns take 45 days [1].")
    assert write_text(citations=[QUOTE]) == f"“{QUOTE.quote}” [1]"


def test_a_truncated_result_is_not_summarised(write_text):
    assert "not summarised" in write_text(query=YEARS.model_copy(update={"truncated": True}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One two three [1]. Four five six.", "One two three [1]."),
        ("销售额增长了。利润也增长了。", "销售额增长了。"),
        ("", ""),
    ],
)
def test_whole_sentences_are_dropped_to_meet_a_word_limit(text, expected):
    assert limit_words(text, 4) == expected
