"""A home that commit 463e8ac left behind opens with all its data, and its unfinished work completes."""

from hashlib import sha256
from importlib.resources import files
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from insightflow.app import App
from insightflow.auth.callers import OWNER
from insightflow.auth.repository.uses import is_turn_withheld
from insightflow.db.backups.records import copy_to_postgres, create_file_engine
from insightflow.db.migrations import upgrade_to_revision
from insightflow.db.store import open_engine
from insightflow.db.tables.conversations import turns
from insightflow.settings import Settings
from tests.support.actions import ActionStack, MailServer, run_sql
from tests.support.people import create_browser_client, with_token
from tests.support.releases import MANIFEST, extract_home
from tests.support.scripted import ScriptedModel
from tests.support.server import run_server, wait_until


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home = extract_home(tmp_path_factory.mktemp("release"))
    with ScriptedModel() as model, MailServer() as mail:
        model.reply_when("How many staff are there?", "SELECT COUNT(*) FROM staff")
        settings = Settings(
            _env_file=None, home=home, smtp_url=mail.url, keep_events_days=0, **model.settings
        )
        with App(settings) as app, run_server(app) as owner:
            ana = with_token(owner, MANIFEST["tokens"]["Ana"])
            yield SimpleNamespace(owner=owner, ana=ana, model=model, mail=mail)


def get_last_answer(person, turn):
    return person.call("GET", f"conversations/{turn['conversation_id']}/messages")[-1]["answer"]


def run_query(person, source, sql):
    return person.http.post(f"sources/{source}/query", json={"sql": sql})


def search_documents(person, query):
    return [hit["document"] for hit in person.call("POST", "search", json={"query": query})["hits"]]


def test_the_released_migration_is_unchanged():
    source = files("insightflow.db.migrations").joinpath("versions/v0001.py").read_text("utf-8")
    assert (
        sha256(source.encode()).hexdigest()
        == "22a27ea172582c661698217cdf88a3348ac5eead84a3900dd6e22e0d1d11382e"
    )


def test_tokens_sessions_and_passwords_still_authenticate(site):
    assert site.owner.token == MANIFEST["tokens"]["owner"]
    assert site.ana.call("GET", "session")["user"]["name"] == "Ana"
    with create_browser_client(site.owner) as browser:
        browser.cookies.update(MANIFEST["cookies"])
        assert browser.get("session").json()["user"]["name"] == "Ana"
    with create_browser_client(site.owner) as browser:
        credentials = {"email": "ben@example.com", "password": MANIFEST["password"]}
        assert browser.post("session", json=credentials).json()["user"]["role"] == "approver"


def test_grants_apply_to_the_same_users(site):
    assert [source["name"] for source in site.ana.call("GET", "sources")] == ["shop", "stock"]
    assert with_token(site.owner, MANIFEST["tokens"]["Ben"]).call("GET", "sources") == []


def test_teaching_and_the_hidden_column_are_kept(site):
    teaching = site.owner.call("GET", "sources/shop/teaching")
    assert teaching["tables"]["orders"]["default_filter"] == "status <> 'void'"
    assert teaching["terms"][0]["name"] == "buyer"
    assert run_query(site.ana, "shop", "SELECT * FROM staff").json()["columns"] == ["id", "name"]


def test_the_spreadsheet_is_queryable(site):
    assert run_query(site.ana, "stock", "SELECT SUM(quantity) FROM stock").json()["rows"] == [[42]]


def test_the_indexed_document_is_found(site):
    wait_until(lambda: search_documents(site.ana, "gate code")[:1] == ["gate.md"])


def test_the_indexed_document_is_parsed_again_and_its_citation_still_opens(site):
    citation = get_last_answer(site.ana, MANIFEST["document_turn"])["citations"][0]

    def is_reparsed():
        hits = site.ana.call("POST", "search", json={"query": "gate code"})["hits"]
        return hits[0]["passage_id"] != citation["passage_id"]

    wait_until(is_reparsed)
    route = f"documents/{citation['document_id']}/passages/{citation['passage_id']}"
    assert citation["quote"] in site.ana.call("GET", route, params={"quote": citation["quote"]})["text"]


def test_answers_keep_their_evidence_and_trace(site):
    answer = get_last_answer(site.ana, MANIFEST["count_turn"])
    assert answer["text"] == MANIFEST["count_turn"]["text"]
    assert answer["queries"][0]["source"] == "shop"
    assert answer["queries"][0]["rows"] == [[3]]
    assert site.ana.get_trace_events(answer, "complete")[0]["text"] == answer["text"]
    assert get_last_answer(site.ana, MANIFEST["document_turn"])["citations"][0]["document"] == "gate.md"


def test_the_pin_is_on_its_owners_default_dashboard(site):
    [dashboard] = site.ana.call("GET", "dashboards")
    assert dashboard["is_default"]
    [tile] = site.ana.call("GET", f"dashboards/{dashboard['id']}")["tiles"]
    assert tile["pin"]["title"] == "Customers"


def test_the_pin_refreshes(site):
    [pin] = site.ana.call("GET", "pins")
    assert site.ana.call("POST", f"pins/{pin['id']}/refresh")["rows"] == [[3]]


def test_the_review_golden_question_and_evaluation_are_kept(site):
    [review] = site.owner.call("GET", "reviews", params={"closed": True})
    assert review["mark"]["note"] == "Matches the ledger."
    [saved] = site.owner.call("GET", "golden")
    assert saved["golden"]["source"] == "shop"
    [result] = site.owner.call("GET", f"evaluations/{MANIFEST['evaluation_id']}/report")["results"]
    assert result["passed"]


def test_the_memory_schedule_and_webhook_are_kept(site):
    assert "Leeds" in site.ana.call("GET", "memories")[0]["text"]
    assert site.ana.call("GET", "digest-schedules")[0]["topic"] == "tyres"
    assert site.owner.call("GET", "webhooks")[0]["name"] == "ops"


def test_the_waiting_action_runs_once_and_is_reported(site):
    action = site.owner.call("POST", f"hitl/{MANIFEST['action_id']}/approve?wait=60", json={"version": 1})
    assert action["status"] == "done"
    wait_until(lambda: get_last_answer(site.owner, MANIFEST["waiting_turn"])["status"] != "awaiting_approval")
    answer = get_last_answer(site.owner, MANIFEST["waiting_turn"])
    assert answer["text"] == "Sent the email to finance@example.com."
    assert [mail.recipients for mail in site.mail.received] == [["finance@example.com"]]


def test_the_unfinished_turn_is_answered(site):
    answer = wait_until(lambda: get_last_answer(site.ana, MANIFEST["unfinished_turn"]))
    assert answer["status"] == "answered"
    assert answer["queries"][0]["rows"] == [[2]]


def test_queued_documents_are_indexed(site):
    paths = [f"documents/{document_id}" for document_id in MANIFEST["unindexed_documents"]]
    wait_until(lambda: all(site.owner.call("GET", path)["status"] == "complete" for path in paths))
    assert search_documents(site.owner, "visitor parking")[0] == "parking.md"
    assert search_documents(site.owner, "closes at 18:30")[0] == "hours.md"


def test_an_answer_that_showed_the_since_hidden_column_is_withheld(site):
    assert get_last_answer(site.ana, MANIFEST["salary_turn"])["status"] == "blocked"


def test_no_schema_change_waits_after_the_upgrade(site):
    assert site.owner.call("GET", "sources/shop/changes") == []


def test_stored_answers_pins_and_golden_questions_follow_a_rename(site):
    wait_until(lambda: get_last_answer(site.ana, MANIFEST["unfinished_turn"]))
    site.owner.call("PATCH", "sources/shop", json={"name": "store"})
    try:
        assert get_last_answer(site.ana, MANIFEST["count_turn"])["queries"][0]["source"] == "store"
        assert site.ana.call("GET", "pins")[0]["source"] == "store"
        assert site.owner.call("GET", "golden")[0]["golden"]["source"] == "store"
    finally:
        site.owner.call("PATCH", "sources/store", json={"name": "shop"})


def test_a_hidden_column_that_was_renamed_before_the_upgrade_stays_hidden(tmp_path):
    home = extract_home(tmp_path)
    run_sql(tmp_path / "shop.sqlite", "ALTER TABLE staff RENAME salary TO pay")
    with ActionStack(Settings(home=home)) as stack:
        assert stack.databases.queries.run_query(OWNER, "shop", "SELECT * FROM staff").columns == [
            "id",
            "name",
        ]


def test_the_released_records_migrate_on_postgresql(tmp_path, postgres_url):
    settings = Settings(home=extract_home(tmp_path), database_url=postgres_url)
    engine = open_engine(settings, poolclass=sa.NullPool)
    with create_file_engine(settings.home / "records.sqlite").connect() as source, engine.begin() as target:
        upgrade_to_revision(target, "0001")
        copy_to_postgres(source, target)
    with ActionStack(settings) as stack, stack.store.read() as connection:
        withheld_ids = connection.scalars(sa.select(turns.c.id).where(is_turn_withheld(OWNER))).all()
        assert withheld_ids == [MANIFEST["salary_turn"]["turn_id"]]
