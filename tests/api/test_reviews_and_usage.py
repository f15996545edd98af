"""What admins see of marks, evaluation runs and usage counts, on both kinds of store."""

from datetime import timedelta
from uuid import uuid4

import pytest
import sqlalchemy as sa

from insightflow.db.tables.base import now
from insightflow.db.tables.conversations import agent_runs
from insightflow.db.tables.evaluation import evaluation_results
from insightflow.research.repository import insert_digest
from tests.support.people import register_user
from tests.support.research import FakeSearchProvider
from tests.support.server import wait_until
from tests.support.shop import COUNT, create_shop
from tests.support.user_clients import upload_and_wait

QUESTION = "How many customers are there?"
CORRECTED_SQL = f"{COUNT} WHERE country = 'France'"


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def site_settings(request):
    url = request.getfixturevalue("postgres").create_database() if request.param == "postgresql" else None
    with FakeSearchProvider() as provider:
        yield {"database_url": url, **provider.settings}


@pytest.fixture(scope="module")
def owner(site, tmp_path_factory):
    site.scripted.reply_when("", COUNT)
    site.server.connect("shop", create_shop(tmp_path_factory.mktemp("shop")))
    site.server.call("POST", "grants", json={"kind": "database", "name": "shop", "everyone": True})
    return site.server


def create_user(owner, role="member"):
    return register_user(owner, f"User {uuid4().hex[:8]}", role)


def share_spreadsheet(member, recipient):
    """Returns the name of the source."""
    document = upload_and_wait(member, "customers.csv", "id,name,country\n1,quillwort,France\n2,b,Spain\n")
    grant = {"kind": "document", "name": document["id"], "person": recipient.id}
    member.call("POST", "grants", json=grant)
    return next(s["name"] for s in member.call("GET", "sources") if s["document_id"] == document["id"])


def ask_and_mark(user, source="shop"):
    answer = user.ask(QUESTION, mode="sql", sources=[source])
    user.call("PUT", f"turns/{answer['turn_id']}/mark", json={"verdict": "wrong"})
    return answer


def read_usage(site):
    with site.app.store.read() as connection:
        views = {
            name: connection.execute(sa.text(f"SELECT * FROM {name} ORDER BY 1, 2")).all()
            for name in ("log_turns", "log_agent_runs", "log_model_calls", "log_evaluation_results")
        }
    return views | {"dashboard": site.server.call("GET", "dashboard")["answers"]}


def run_evaluation(admin, source):
    golden = {"question": QUESTION, "mode": "sql", "sources": [source], "facts": "absent"}
    run_id = admin.call("POST", "evaluations", json={"name": source, "questions": [golden]})["id"]
    wait_until(lambda: admin.call("GET", f"evaluations/{run_id}")["done"])
    return run_id


@pytest.mark.parametrize("deleted", ["conversation", "user"])
def test_deletion_keeps_usage_counts_and_reports_open_reviews(site, owner, deleted):
    member = create_user(owner)
    answer = ask_and_mark(member)
    of_turn = agent_runs.c.turn_id == answer["turn_id"]
    with site.app.store.write() as connection:
        connection.execute(agent_runs.update().where(of_turn).values(error="Quotes the question."))
    assert member.call("GET", "conversations")[0]["open_review_count"] == 1
    assert len(owner.call("GET", "reviews", params={"marked_by": member.id})) == 1
    expected = read_usage(site)

    if deleted == "user":
        owner.call("DELETE", f"people/{member.id}")
    else:
        member.call("DELETE", f"conversations/{answer['conversation_id']}")

    assert read_usage(site) == expected
    assert owner.call("GET", "deleted-reviews")[0]["marked_by_name"] == member.caller.name
    with site.app.store.read() as connection:
        assert set(connection.scalars(sa.select(agent_runs.c.error).where(of_turn))) == {""}


def test_closed_review_is_not_reported_as_deleted(owner):
    answer, expected = ask_and_mark(owner), owner.call("GET", "deleted-reviews")
    owner.call("PATCH", f"reviews/{answer['turn_id']}", json={"closed": True})
    owner.call("DELETE", f"conversations/{answer['conversation_id']}")
    assert owner.call("GET", "deleted-reviews") == expected


def test_review_holds_the_current_correction(owner):
    path = f"reviews/{ask_and_mark(owner)['turn_id']}"
    correction = {"question": "How many local customers?", "source": "shop", "sql": CORRECTED_SQL}
    assert owner.call("POST", f"{path}/verified", json=correction)["saved_query"] == correction
    assert owner.call("POST", f"{path}/golden", json=correction)["saved_golden"]["sql"] == CORRECTED_SQL

    edited = {"question": correction["question"], "sql": f"{COUNT} WHERE country = 'Spain'"}
    owner.call("PUT", "sources/shop/teaching", json={"verified": [edited]})
    assert owner.call("PATCH", path, json={"closed": True})["saved_query"]["sql"] == edited["sql"]
    owner.call("PUT", "sources/shop/teaching", json={})


def test_answer_from_a_colleagues_private_file_is_not_reviewable(owner):
    member, asker = create_user(owner), create_user(owner)
    source = share_spreadsheet(member, asker)

    def is_reviewable(user, source):
        turn_id = ask_and_mark(user, source)["turn_id"]
        return user.call("GET", f"turns/{turn_id}/reviewability")["reviewable"]

    assert not is_reviewable(asker, source)
    assert owner.call("GET", "reviews", params={"marked_by": asker.id}) == []
    assert is_reviewable(asker, "shop")
    assert is_reviewable(member, source)


def test_every_admin_sees_a_run_except_its_private_answers(site, owner):
    admin = create_user(owner, "admin")
    shared_id = run_evaluation(admin, "shop")
    private_id = run_evaluation(admin, share_spreadsheet(create_user(owner), admin))

    def get_queries(user, run_id):
        return user.call("GET", f"evaluations/{run_id}/report")["results"][0]["answer"]["queries"]

    assert [run["id"] for run in owner.call("GET", "evaluations")] == [private_id, shared_id]
    assert get_queries(owner, shared_id)[0]["rows"] == [[3]]
    assert get_queries(admin, private_id)[0]["rows"] == [[2]]
    assert get_queries(owner, private_id) == []

    expected = read_usage(site)
    owner.call("DELETE", f"people/{admin.id}")
    assert read_usage(site) == expected
    with site.app.store.read() as connection:
        stored = connection.execute(evaluation_results.select().filter_by(run_id=private_id)).one()
    assert stored.answer["queries"] == []
    assert stored.trace == []


def test_schedule_is_paused_while_its_user_is_disabled(site, owner):
    member, services = create_user(owner), site.app.services
    start = now() + timedelta(hours=1)
    member.call("POST", "digest-schedules", json={"topic": "ferries", "start": start.isoformat()})
    owner.call("PATCH", f"people/{member.id}", json={"disabled": True})

    services.schedules.run_due_schedules(start + timedelta(days=30))
    assert services.digests.list_digests(member.caller, 10) == []
    assert not services.schedules.is_busy()

    with site.app.store.write() as connection:  # as if it had been queued before the user was disabled
        digest_id = insert_digest(connection, member.id, "ferries", "week")
    services.digests.submit_job(digest_id)
    assert "disabled" in services.digests.get_digest(member.caller, digest_id, wait=60).error

    owner.call("PATCH", f"people/{member.id}", json={"disabled": False})
    services.schedules.run_due_schedules(start + timedelta(days=30))
    assert len(services.digests.list_digests(member.caller, 10)) == 2


def test_blank_title_is_rejected_in_plain_words(owner):
    conversation_id = owner.call("POST", "conversations")["id"]
    response = owner.http.patch(f"conversations/{conversation_id}", json={"title": "  "})
    assert response.json()["message"] == "title: must not be blank"
