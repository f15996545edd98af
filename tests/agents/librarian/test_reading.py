"""What the librarian shows the model, and what it makes of the reply."""

import pytest

from insightflow.agents.base import Finding, StepResult
from insightflow.llm.replies import EmptyReply
from insightflow.rag.context import PARTIAL_TABLE_NOTICE
from insightflow.schemas.events import Token
from tests.support.documents import build_pdf, build_sections
from tests.support.librarian import build_cited_reply, set_profile
from tests.support.scripted import CallTool, CutOff

GATE_QUESTION = "What is the gate code?"


def get_last_message(scripted):
    return scripted.requests[-1]["messages"][-1]["content"]


def test_the_prompt_prefix_is_the_same_for_every_question(harness, ask_librarian, scripted):
    harness.upload_and_wait("gate.txt", "The gate code is 4417.")
    scripted.reply("It is 4417.", "NOT_FOUND")
    ask_librarian(
        GATE_QUESTION, language="German", notes=("I work at the north site.",), feedback=("Cite it.",)
    )
    for expected in ("Answer in German.", "I work at the north site.", "Cite it."):
        assert expected in get_last_message(scripted)
    ask_librarian("Who mows the lawn?")
    first, second = (request["messages"][:-1] for request in scripted.requests)
    assert first == second


@pytest.mark.parametrize("reply", ["NOT_FOUND", " NOT_FOUND.", "**NOT_FOUND**", "They do not say. NOT_FOUND"])
def test_not_found_is_the_models_verdict(harness, ask_librarian, scripted, reply):
    harness.upload_and_wait("gate.txt", "The gate code is 4417.")
    scripted.reply(reply)
    assert ask_librarian("Who won the chess tournament?").status == "not_found"
    assert "4417" in get_last_message(scripted)


def test_an_answer_streams_and_the_sentinel_does_not(harness, ask_librarian, scripted, events):
    harness.upload_and_wait("gate.txt", "The gate code is 4417.")
    scripted.reply("NOT_FOUND", "NOT 1 but 4417 [1].")
    ask_librarian(GATE_QUESTION)
    ask_librarian(GATE_QUESTION)
    assert "".join(event.text for event in events if isinstance(event, Token)) == "NOT 1 but 4417 [1]."


def test_an_empty_reply_is_an_error(harness, ask_librarian, scripted):
    harness.upload_and_wait("gate.txt", "The gate code is 4417.")
    scripted.reply("")
    with pytest.raises(EmptyReply):
        ask_librarian(GATE_QUESTION)


def test_a_cut_off_reply_is_unsure(harness, ask_librarian, scripted):
    harness.upload_and_wait("gate.txt", "The gate code is 4417.")
    scripted.reply(CutOff("It is 4417 [1]. The other co"))
    finding = ask_librarian(GATE_QUESTION)
    assert finding.status == "unsure"
    assert "other co" not in finding.text


def test_the_context_budget_limits_the_passages(harness, ask_librarian, scripted, monkeypatch):
    harness.upload_and_wait("terms.md", build_sections(30))
    scripted.reply_when("Question", "NOT_FOUND")
    set_profile(monkeypatch, harness.models, context_budget=70)
    ask_librarian("Where is the marker m7x?")
    assert "m7x." in get_last_message(scripted)
    assert get_last_message(scripted).count("## ") <= 3
    set_profile(monkeypatch, harness.models, context_budget=6000)
    ask_librarian("Where is the marker m7x?")
    assert get_last_message(scripted).count("## ") == 30


def test_a_question_in_another_language_is_searched_in_translation(
    harness, ask_librarian, scripted, monkeypatch
):
    harness.upload_and_wait("terms.md", build_sections(30) + "\n\n## Access\n\nThe gate code is 4417.")
    set_profile(monkeypatch, harness.models, context_budget=70)
    scripted.auxiliary["search_query"].reply({"sample_language": "English", "query": "gate code"})
    scripted.reply(build_cited_reply("Er lautet 4417 <The gate>."))
    finding = ask_librarian("Wie lautet die Geheimzahl für das Tor?")
    assert finding.status == "answered"
    assert finding.citations[0].quote == "The gate code is 4417."


def test_conflicting_documents_are_both_shown_and_cited(harness, ask_librarian, scripted):
    harness.upload_and_wait("old.txt", "The gate code is 4417.")
    harness.upload_and_wait("new.txt", "The gate code is 9021.")
    scripted.reply(
        build_cited_reply("old.txt says 4417 <The gate code is 4417>, new.txt 9021 <The gate code is 9021>.")
    )
    finding = ask_librarian(GATE_QUESTION)
    assert finding.status == "answered"
    assert [citation.document for citation in finding.citations] == ["old.txt", "new.txt"]


def test_a_calculation_may_use_the_result_of_an_earlier_step(harness, ask_librarian, scripted):
    harness.upload_and_wait("fees.txt", "The fee is 2.5% of revenue.")
    earlier = StepResult("Revenue?", Finding(agent="analyst", status="answered", text="Revenue is 840."))
    scripted.reply("The fee is `2.5% * 840 = 21` [1].")
    assert ask_librarian("What is the fee?", inputs=(earlier,)).status == "answered"
    assert "Revenue is 840." in get_last_message(scripted)


def test_rows_of_a_longer_table_are_flagged(harness, ask_librarian, scripted, monkeypatch):
    harness.upload_and_wait("claims.csv", "claim,status\n" + "".join(f"{n},approved\n" for n in range(600)))
    harness.upload_and_wait("vans.md", "| Van | Cost |\n|---|---|\n| North | 40 |\n| South | 50 |")
    set_profile(monkeypatch, harness.models, context_budget=500)
    scripted.reply_when("Question", "NOT_FOUND")
    ask_librarian("How many claims are approved?")
    assert PARTIAL_TABLE_NOTICE in get_last_message(scripted)
    ask_librarian("What do the vans cost?", sources=("vans.md",))
    assert PARTIAL_TABLE_NOTICE not in get_last_message(scripted)


def test_the_model_can_list_search_read_and_calculate(
    harness, ask_librarian, scripted, monkeypatch, used_document_ids
):
    harness.upload_and_wait("terms.md", build_sections(60))
    site = harness.upload_and_wait(
        "site.pdf", build_pdf("Lunch is served at noon.", "The gate code is 4417.")
    )
    set_profile(monkeypatch, harness.models, context_budget=600, step_budget=6)
    scripted.reply(
        CallTool("search_documents", {"query": "lunch", "document": "absent.txt"}),
        CallTool("read_document", {"document": "site.pdf", "page": 2}),
        CallTool("search_documents", {"query": "lunch noon"}),
        CallTool("list_documents", {}),
        CallTool("calculate", {"expression": "4417 / 7"}),
        build_cited_reply("It is 4417 <The gate>."),
    )
    finding = ask_librarian("Where is the marker of this part?")
    results = [m["content"] for m in scripted.requests[-1]["messages"] if m["role"] == "tool"]
    expected_parts = ["No document is named", "4417", "Lunch is served", "2 of 2 documents", "631"]
    for result, expected in zip(results, expected_parts, strict=True):
        assert expected in result
    assert finding.citations[0].page == 2
    assert site.id in used_document_ids


def test_tools_cannot_leave_the_users_sources(harness, ask_librarian, scripted, monkeypatch):
    harness.upload_and_wait("menu.txt", "Soup is served on Mondays.")
    harness.upload_and_wait("gate.txt", "The gate code is 4417.")
    set_profile(monkeypatch, harness.models, context_budget=600, step_budget=4)
    scripted.reply(
        CallTool("read_document", {"document": "gate.txt"}),
        CallTool("search_documents", {"query": "gate code"}),
        CallTool("list_documents", {}),
        "NOT_FOUND",
    )
    ask_librarian(GATE_QUESTION, sources=("menu.txt",))
    assert "4417" not in scripted.prompts[-1]


def test_selected_documents_are_read_whole(harness, ask_librarian, scripted, monkeypatch):
    terms = harness.upload_and_wait("terms.md", build_sections(30))
    harness.upload_and_wait("menu.txt", "Soup is served on Mondays.")
    set_profile(monkeypatch, harness.models, context_budget=70)
    scripted.reply(build_cited_reply("It lists markers <The marker of this part is m29x>."))
    finding = ask_librarian(
        "Summarise it in one sentence", coverage="whole_documents", selected_sources=(terms.id,)
    )
    assert finding.text == "It lists markers [1]."
    assert get_last_message(scripted).count("## ") == 30
    assert "Soup" not in get_last_message(scripted)


def test_a_document_that_exceeds_the_budget_is_sampled_throughout(
    harness, ask_librarian, scripted, monkeypatch
):
    harness.upload_and_wait("terms.md", build_sections(256))
    set_profile(monkeypatch, harness.models, context_budget=70)
    scripted.reply(build_cited_reply("It lists markers <The marker>."))
    finding = ask_librarian("Summarise this document", coverage="whole_documents")
    for marker in ("m0x", "m64x", "m128x", "m192x"):
        assert marker in get_last_message(scripted)
    assert finding.text.endswith("Only excerpts of terms.md fit the model's context.")


def test_documents_with_one_name_are_told_apart_by_collection(harness, ask_librarian):
    north = harness.upload_and_wait("policy.txt", "Staff travel by rail.", collection="north")
    south = harness.upload_and_wait("policy.txt", "Staff travel by air.", collection="south")
    finding = ask_librarian("Summarise the policy", coverage="whole_documents")
    assert finding.status == "needs_clarification"
    assert {choice.label: choice.sources for choice in finding.choices} == {
        "north/policy.txt": [north.id],
        "south/policy.txt": [south.id],
    }
