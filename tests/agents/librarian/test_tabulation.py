import json

import pytest

from insightflow.errors import Cancelled
from insightflow.schemas.events import ToolStart
from tests.support.librarian import build_cited_reply, set_profile
from tests.support.scripted import Fail

QUESTION = "Notice period and cap for every contract"
COLUMNS = [{"heading": "Notice", "question": "Notice period?"}, {"heading": "Cap", "question": "The cap?"}]


def script_row(scripted, document, *cells):
    scripted.reply_when(f"## {document}", build_cited_reply(json.dumps({"cells": cells})))


@pytest.fixture(autouse=True)
def _contracts(harness, scripted, monkeypatch):
    harness.upload_and_wait("alder.txt", "Notice is 30 days. Liability is capped at $5,000.")
    harness.upload_and_wait("birch_2.txt", "Notice is 90 days.")
    set_profile(monkeypatch, harness.models, context_budget=500, concurrency=2)
    scripted.reply({"columns": COLUMNS})
    script_row(scripted, "alder.txt", "30 days <Notice>", "$5,000 | fixed <Liability>")


def test_each_document_gets_a_row_and_each_cell_a_citation(ask_librarian, scripted, events):
    script_row(scripted, "birch_2.txt", "90 days", "NOT_FOUND")
    finding = ask_librarian(QUESTION, coverage="each_document")
    assert finding.status == "answered"
    assert finding.text.splitlines() == [
        "| Document | Notice | Cap |",
        "| --- | --- | --- |",
        r"| alder.txt | 30 days [1] | $5,000 \| fixed [2] |",
        r"| birch\_2.txt | 90 days [3] | Not found |",
    ]
    assert [citation.document for citation in finding.citations] == ["alder.txt", "alder.txt", "birch_2.txt"]
    progress = [event.detail for event in events if isinstance(event, ToolStart)]
    assert progress == ["1 of 2: alder.txt", "2 of 2: birch_2.txt"]


def test_a_figure_from_another_row_is_reported(ask_librarian, scripted):
    script_row(scripted, "birch_2.txt", "30 days <Notice>", "NOT_FOUND")
    finding = ask_librarian(QUESTION, coverage="each_document")
    assert finding.status == "unsure"
    assert finding.reasons[0].startswith("birch_2.txt: The figure 30")


def test_a_failed_row_is_named_and_the_others_are_kept(ask_librarian, scripted):
    scripted.reply_when("## birch_2.txt", Fail())
    finding = ask_librarian(QUESTION, coverage="each_document")
    assert finding.reasons == ["birch_2.txt could not be read."]
    assert "30 days [1]" in finding.text


def test_stopping_reads_no_further_document(ask_librarian, scripted, harness, monkeypatch, run):
    set_profile(monkeypatch, harness.models, context_budget=500, concurrency=1)
    scripted.reply_when("## alder.txt", lambda prompt: run.scope.cancelled.set() or {"cells": ["", ""]})
    with pytest.raises(Cancelled):
        ask_librarian(QUESTION, coverage="each_document")
    assert not any("birch" in prompt for prompt in scripted.prompts)
