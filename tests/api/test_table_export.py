"""A table across documents, from the question to the Excel file."""

import json
from contextlib import ExitStack

import pytest
from python_calamine import CalamineWorkbook

from insightflow.cli import main
from insightflow.client import Client
from insightflow.errors import Conflict
from tests.support.librarian import build_cited_reply
from tests.support.user_clients import create_user_with_client

QUESTION = "Notice period of every contract"


@pytest.fixture
def client(server, scripted):
    server.add_document("=cedar_1.txt", "Notice is 30 days.")
    scripted.queue_route("tabulate", sources=["documents"])
    scripted.reply({"columns": [{"heading": "Notice", "question": "Notice period?"}]})
    scripted.reply_when(
        "Fill one row", build_cited_reply(json.dumps({"cells": ["=30 days | written <Notice>"]}))
    )
    with Client(server.url, server.token) as client:
        yield client


def test_the_command_saves_the_table_with_text_cells(client, server, monkeypatch, tmp_path):
    path = tmp_path / "table.xlsx"
    monkeypatch.setenv("INSIGHTFLOW_URL", server.url)
    monkeypatch.setenv("INSIGHTFLOW_TOKEN", server.token)
    monkeypatch.setattr("sys.argv", ["insightflow", "ask", QUESTION, "--export", str(path)])
    with pytest.raises(SystemExit, match="0"):
        main()
    # A formula would be read as its cached value.
    assert CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python() == [
        ["Document", "Notice", "Sources"],
        ["=cedar_1.txt", "=30 days | written [1]", "[1] =cedar_1.txt: “Notice is 30 days.”"],
    ]


def test_the_table_is_withheld_after_its_grant_is_revoked(client, server):
    with ExitStack() as stack:
        member = create_user_with_client(stack, server, "Ana")
        grant = client.grants.add("document", "=cedar_1.txt", person=member.id)
        turn_id = member.client.ask(QUESTION).turn_id
        assert b"".join(member.client.turns.export(turn_id)).startswith(b"PK")
        client.grants.revoke(grant.id)
        with pytest.raises(Conflict):
            b"".join(member.client.turns.export(turn_id))
