"""Data isolation between users, in responses and in prompts, on SQLite and PostgreSQL."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from insightflow.errors import InvalidInput, NotFound, Refused
from insightflow.schemas.answers import WITHHELD
from insightflow.schemas.board import NewPin
from insightflow.schemas.conversations import Mark
from insightflow.schemas.databases import Teaching
from tests.support.actions import run_sql, script_actions
from tests.support.people import insert_user
from tests.support.scripted import Fail, Stall
from tests.support.server import read_until, wait_until
from tests.support.shop import COUNT, POLICY, create_shop
from tests.support.user_clients import clear_user_data, create_user_with_client, upload_and_wait

WAGES = "SELECT surname, wage FROM wagebook"
MERGER = "# Osprey\n\nThe gate code is 4417 until the merger."
# Names and values that only the ungranted database and collection hold.
SECRETS = ("payroll", "wagebook", "quillfeather", "91234x", "osprey", "boardroom", "is 4417", "merger")


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def site_settings(request):
    url = request.getfixturevalue("postgres").create_database() if request.param == "postgresql" else None
    return {"database_url": url, "recent_messages": 4}


@pytest.fixture(scope="module")
def company(site, tmp_path_factory):
    directory, server = tmp_path_factory.mktemp("firm"), site.server
    server.connect("shop", create_shop(directory))
    run_sql(directory / "hr.sqlite", "CREATE TABLE wagebook AS SELECT 'Quillfeather' surname, '91234x' wage")
    server.connect("payroll", directory / "hr.sqlite")
    upload_and_wait(server, "returns.md", POLICY, collection="handbook", origin="/srv/files/returns.md")
    merger = upload_and_wait(server, "osprey.md", MERGER, collection="boardroom")
    site.scripted.reply_when("", "NOT_FOUND").reply_when("read-only SQL query", COUNT).reply_when(
        "wagebook", WAGES
    )
    site.scripted.reply_when("is 4417", "The gate code is 4417.").reply_when(
        "Update the summary", lambda prompt: prompt[-900:]
    )
    with ExitStack() as stack:
        ana, bo = (create_user_with_client(stack, server, name) for name in ("Ana", "Bo"))
        ida = create_user_with_client(stack, server, "Ida", "admin")
        yield SimpleNamespace(ana=ana, bo=bo, ida=ida, merger=merger, directory=directory)


@pytest.fixture
def people(site, company):
    site.scripted.requests.clear()
    yield company.ana, company.bo, company.ida
    clear_user_data(company.ana, company.bo, company.ida)


def find_leaks(*values):
    text = json.dumps(values, default=str).lower()
    return [secret for secret in SECRETS if secret in text]


def read_turn_responses(person, answer):
    """Return the text of every route that exposes the turn."""
    turn, conversation = f"turns/{answer.turn_id}", f"conversations/{answer.conversation_id}"
    paths = (
        turn,
        f"{turn}/trace",
        f"{turn}/events",
        f"{conversation}/messages",
        f"{conversation}/export?format=json",
    )
    responses = [person.http.get(path) for path in paths]
    assert {response.status_code for response in responses} <= {200, 403}
    return [response.text for response in responses]


def test_new_member_sees_no_data_and_gets_an_admin_contact(site, people):
    ana, _, ida = people
    for path in ("sources", "documents", "collections", "suggestions", "contacts", "webhooks", "grants"):
        assert ana.call("GET", path) == []
    welcome = ana.client.welcome()
    assert welcome.has_data is False
    assert ida.email in welcome.advice
    assert ida.client.welcome().has_data is True
    assert ida.client.welcome().advice == ""
    for mode in ("auto", "sql", "documents"):
        answer = ana.client.ask("How many customers are there?", mode=mode)
        assert answer.status == "not_found"
        assert answer.text.endswith(welcome.advice) is True
        assert "insightflow connect" not in answer.text
    assert site.scripted.prompts == []


def test_what_is_not_granted_reaches_no_prompt_list_answer_trace_or_error(site, company, people):
    ana, _, ida = people
    assert find_leaks(ida.client.ask("What is the gate code?"))
    assert find_leaks(site.scripted.prompts)
    site.scripted.requests.clear()
    ida.client.grants.add("database", "shop", everyone=True)
    ida.client.grants.add("collection", "handbook", person=ana.email)

    responses = [
        ana.call("GET", path) for path in ("sources", "documents", "collections", "suggestions?limit=20")
    ]
    assert [[item["name"] for item in matches] for matches in responses[:3]] == [
        ["shop"],
        ["returns.md"],
        ["handbook"],
    ]
    assert responses[0][0]["location"] == ""
    assert responses[1][0]["origin"] is None
    assert [hit.document for hit in ana.client.search("gate code")] == ["returns.md"]
    assert ana.client.search("gate code", sources=["boardroom", company.merger["id"]]) == []
    assert ana.client.ask("How many customers are there?").queries[0].rows == [[3]]
    for question in ("What is the gate code?", "List each surname and wage", "Which tables are there?"):
        responses += read_turn_responses(ana, ana.client.ask(question))
    responses += read_turn_responses(ana, ana.client.ask("Summarise the document"))
    assert site.scripted.prompts
    assert find_leaks(responses, site.scripted.prompts) == []

    for method, path, body in [
        ("GET", "sources/{source}/catalogue", None),
        ("GET", "sources/{source}/teaching", None),
        ("POST", "sources/{source}/query", {"sql": WAGES}),
        ("POST", "sources/{source}/export", {"sql": WAGES}),
        ("DELETE", "sources/{source}", None),
        ("GET", "documents/{document}", None),
        ("GET", "documents/{document}/file", None),
        ("DELETE", "documents/{document}", None),
        ("DELETE", "collections/{collection}", None),
    ]:
        real = {"source": "payroll", "document": "osprey.md", "collection": "boardroom"}
        hidden = ana.http.request(method, path.format(**real), json=body)
        absent = ana.http.request(method, path.format(**dict.fromkeys(real, "nothing")), json=body)
        masked_text = hidden.text.replace("osprey.md", "nothing").replace("boardroom", "nothing")
        assert hidden.status_code == 404
        assert masked_text == absent.text


def test_grant_allows_use_but_not_changes_or_resharing(company, people):
    ana, bo, ida = people
    grant = ida.client.grants.add("database", "shop", person=ana.id)
    assert ida.client.grants.add("database", "SHOP", person=ana.email) == grant
    ida.client.grants.add("collection", "handbook", person=ana.id)
    for attempt in (
        lambda: ana.client.grants.add("database", "shop", person=bo.id),
        lambda: ana.client.grants.add("collection", "handbook", everyone=True),
        lambda: ana.client.grants.add("document", "returns.md", everyone=True),
        lambda: ana.client.grants.add("action", "email", person=ana.id),
        lambda: ana.client.documents.delete("returns.md"),
        lambda: ana.client.documents.move("returns.md", "mine"),
        lambda: ana.client.collections.delete("handbook"),
        lambda: ana.client.sources.teaching("shop"),
        lambda: ana.client.sources.set_writable("shop", True),
        lambda: ana.client.sources.delete("shop"),
        lambda: ana.client.sources.teach("shop", Teaching()),
        lambda: ana.client.sources.connect("mine", str(company.directory / "hr.sqlite")),
        lambda: ana.client.watches.add(company.directory),
    ):
        with pytest.raises(Refused, match="Only an admin"):
            attempt()
    with pytest.raises(NotFound):
        ana.client.grants.revoke(grant.id)
    with pytest.raises(InvalidInput, match="one of"):
        ida.client.grants.add("database", "shop")
    events = [(e.event, e.actor_name, e.detail.get("holder")) for e in ida.client.audit.list()]
    assert events[-2:] == [("granted", "Ida", "Ana")] * 2


def test_groups_and_roles_are_evaluated_on_each_request(site, people):
    ana, _, ida = people
    databases, dee = site.app.services.databases, insert_user(site.app.store, "Dee")
    callers = (ana.caller, dee, ida.caller)
    group = ida.call("POST", "groups", json={"name": "Finance"})
    ida.client.grants.add("database", "payroll", group="finance")
    ida.call("PUT", f"groups/{group['id']}/members/{ana.id}")
    assert [len(databases.list_sources(item)) for item in callers] == [1, 0, 2]

    ida.call("DELETE", f"groups/{group['id']}/members/{ana.id}")
    ida.client.grants.add("database", "shop", everyone=True)
    ida.call("PATCH", f"people/{dee.id}", json={"disabled": True})
    site.server.call("PATCH", f"people/{ida.id}", json={"role": "member"})
    assert [[source.name for source in databases.list_sources(item)] for item in callers] == [
        ["shop"],
        [],
        ["shop"],
    ]
    site.server.call("PATCH", f"people/{ida.id}", json={"role": "admin"})
    ida.call("DELETE", f"groups/{group['id']}")
    assert [grant.name for grant in ida.client.grants.list()] == ["shop"]


def test_an_upload_is_private_from_admins_too_until_it_is_shared(people):
    ana, bo, ida = people
    note = upload_and_wait(ana, "lockers.txt", "The locker key is under the fern.")
    sheet = upload_and_wait(ana, "plants.csv", "plant,price\nfern,4\nivy,6\n", collection="garden")

    def get_access(person):
        matches = {hit.document for hit in person.client.search("fern")} & {"lockers.txt", "plants.csv"}
        return sorted(matches), sheet["source"] in [source.name for source in person.client.sources.list()]

    assert [get_access(item) for item in people] == [
        (["lockers.txt", "plants.csv"], True),
        ([], False),
        ([], False),
    ]
    ana.client.grants.add("collection", "garden", person=bo.id)
    ana.client.grants.add("document", note["id"], person=ida.id)
    assert get_access(bo) == (["plants.csv"], True)
    assert get_access(ida) == (["lockers.txt"], False)
    assert bo.client.sources.query(sheet["source"], "SELECT SUM(price) FROM plants").rows == [[10]]
    with pytest.raises(Refused, match="person who added it"):
        ida.client.documents.delete("lockers.txt")
    assert ida.client.grants.list() == []
    assert "lockers" not in str(ida.client.audit.list())

    ana.client.documents.delete("plants.csv")
    upload_and_wait(ana, "later.txt", "A fern for a new garden.", collection="garden")
    assert bo.client.documents.list() == []


def test_upload_neither_conflicts_with_nor_reveals_other_users_documents(company, people):
    ana, bo, ida = people
    same = {"files": {"file": ("osprey.md", MERGER.encode())}, "data": {"collection": "boardroom"}}
    copy = ana.call("POST", "documents", **same)
    assert copy["status"] in ("pending", "reading")
    assert copy["id"] != company.merger["id"]
    upload_and_wait(
        ana, "returns.md", "Nothing may be returned.", collection="handbook", origin="/srv/files/returns.md"
    )
    assert b"".join(ida.client.documents.file("returns.md")).decode() == POLICY
    sheet = upload_and_wait(ana, "payroll.csv", "n\n1\n")
    assert sheet["source"] == f"payroll_{sheet['id'][:6]}"

    ana.client.grants.add("collection", "boardroom", person=bo.id)
    ida.client.grants.add("collection", "handbook", person=bo.id)
    assert [item.keeper for item in bo.client.documents.list()] == [ana.id, None]
    ana.client.collections.delete("boardroom")
    assert ida.client.documents.get("osprey.md").id == company.merger["id"]


def test_revoking_reaches_pins_old_answers_and_the_history_of_follow_ups(site, people):
    ana, _, ida = people
    ida.client.grants.add("database", "shop", person=ana.id)
    grant = ida.client.grants.add("database", "payroll", person=ana.id)
    pin = ana.client.pins.add(NewPin(title="Pay", source="payroll", sql=WAGES))
    first = ana.client.ask("List each surname and wage")
    conversation = {"conversation_id": first.conversation_id}
    for _ in range(2):
        ana.client.ask("List each surname and wage", **conversation)
    wait_until(lambda: any("Update the summary" in prompt for prompt in site.scripted.prompts))
    wait_until(lambda: not site.app.is_busy())
    tables = ana.client.ask("Which tables are there?", sources=["payroll"])
    assert find_leaks(read_turn_responses(ana, first))
    assert find_leaks(tables)

    ida.client.grants.revoke(grant.id)
    site.scripted.requests.clear()
    assert ana.client.pins.list() == ana.call("GET", "conversations?search=Quillfeather") == []
    with pytest.raises(NotFound):
        ana.client.pins.refresh(pin.id)
    assert ana.call("GET", f"turns/{first.turn_id}")["text"] == WITHHELD
    ida.client.grants.add("action", "file", person=ana.id)
    draft = {"kind": "file", "result": 1, "file": "pay.txt"}
    script_actions(site.scripted, draft)
    site.scripted.reply({"actions": [draft]})  # the retry, since the withheld result is not offered
    assert ana.client.ask("Save that as pay.txt", **conversation).actions == []
    later = [
        ana.client.ask(question, **conversation)
        for question in ("How many customers are there?", "And them?")
    ]
    assert site.scripted.prompts
    assert (
        find_leaks(
            site.scripted.prompts,
            later,
            read_turn_responses(ana, first),
            read_turn_responses(ana, tables)[:3],
        )
        == []
    )

    ida.client.grants.add("database", "payroll", person=ana.id)
    assert ana.client.pins.refresh(pin.id).rows == first.queries[0].rows == [["Quillfeather", "91234x"]]
    assert ana.call("GET", f"turns/{first.turn_id}")["text"] == first.text
    ana.client.pins.delete(pin.id)


def test_a_grant_that_is_revoked_while_the_model_writes_withholds_the_answer(site, people):
    ana, _, ida = people
    grant = ida.client.grants.add("collection", "boardroom", person=ana.id)
    site.scripted.reply(stall := Stall(after="The gate code is 4417."))
    with ThreadPoolExecutor() as pool:
        future = pool.submit(ana.client.ask, "What is the gate code?", mode="documents")
        assert stall.reached.wait(60)
        ida.client.grants.revoke(grant.id)
        stall.release.set()
    answer = future.result()
    assert answer.status == "blocked"
    assert answer.text == WITHHELD
    assert find_leaks(answer, read_turn_responses(ana, answer)) == []


@pytest.mark.parametrize("question", ["What is the gate code?", "Summarise osprey.md"])
def test_a_draft_stops_streaming_when_its_grant_is_revoked_and_stopping_does_not_keep_it(
    site, people, question
):
    ana, _, ida = people
    grant = ida.client.grants.add("collection", "boardroom", person=ana.id)
    site.scripted.reply(stall := Stall(before="The gate code", after=" is 4417."))
    with ana.stream(question, mode="documents") as stream:
        turn_id = read_until(stream, "token")[0].data["turn_id"]
        ida.client.grants.revoke(grant.id)
        interim_events = site.app.services.conversations.list_next_events(ana.caller, turn_id, 0)
        if question.startswith("What"):
            ana.call("POST", f"turns/{turn_id}/cancel")
        stall.release.set()
        rest = read_until(stream, "complete")
    assert interim_events == []
    assert rest[-1].data["text"] == WITHHELD
    assert find_leaks(rest) == []


def test_streamed_rows_are_not_replayed_after_their_grant_is_revoked(site, people):
    ana, _, ida = people
    grant = ida.client.grants.add("database", "payroll", person=ana.id)
    site.scripted.reply(WAGES)
    turn_id = ana.client.ask("List each surname and wage", mode="sql").turn_id
    assert "query_result" in [event.event for event in ana.replay_turn(turn_id)]
    ida.client.grants.revoke(grant.id)
    assert [event.event for event in ana.replay_turn(turn_id)] == ["complete", "done"]


def test_a_query_that_is_drafted_while_its_grant_is_revoked_is_withheld(site, people):
    ana, _, ida = people
    grant = ida.client.grants.add("database", "payroll", person=ana.id)
    site.scripted.reply(stall := Stall(after=WAGES))
    with ThreadPoolExecutor() as pool:
        future = pool.submit(ana.client.ask, "List each surname and wage", mode="sql")
        assert stall.reached.wait(60)
        ida.client.grants.revoke(grant.id)
        stall.release.set()
    answer = future.result()
    assert answer.text == WITHHELD
    assert find_leaks(read_turn_responses(ana, answer)) == []


def test_unavailable_database_location_is_hidden_from_members(site, company, people):
    ana, _, ida = people
    run_sql(path := company.directory / "vanished.sqlite", "CREATE TABLE vans AS SELECT 1 n")
    site.server.connect("fleet", path)
    ida.client.grants.add("database", "fleet", person=ana.id)
    ida.client.sources.set_writable("fleet", True)  # invalidates the cached catalogue
    path.unlink()
    own, theirs = (item.client.ask("How many vans?", mode="sql", sources=["fleet"]) for item in (ida, ana))
    ida.client.sources.delete("fleet")
    assert "vanished" in own.text
    assert "fleet could not be read" in theirs.text
    assert "vanished" not in str([theirs, read_turn_responses(ana, theirs)])


def test_spreadsheet_warnings_are_visible_only_to_its_owner(people):
    ana, bo, _ = people
    sheet = upload_and_wait(ana, "lots.csv", "lot,bid\na,$4\nb,€6\n")
    ana.client.grants.add("document", sheet["id"], person=bo.id)

    def find_notes(person):
        [document], [source] = person.client.documents.list(), person.client.sources.list()
        return ["bid" in str(item) for item in (document.warnings, source.notes)]

    assert find_notes(ana) == [True, True]
    assert find_notes(bo) == [False, False]


def test_server_error_details_are_visible_only_to_admins(site, people):
    ana, _, ida = people
    site.scripted.on_embed = lambda texts: Fail()
    try:
        added = ana.call("POST", "documents", files={"file": ("late.txt", b"The van is late.")})
        error = wait_until(lambda: ana.client.documents.get(added["id"]).error)
    finally:
        site.scripted.on_embed = lambda texts: None
    ana.client.grants.add("document", added["id"], person=ida.id)
    assert "127.0.0.1" not in error
    assert "127.0.0.1" in ida.client.documents.get(added["id"]).error


def test_an_attached_spreadsheet_leaves_its_name_free_for_a_database(site, company):
    conversation = site.server.call("POST", "conversations")["id"]
    upload_and_wait(site.server, "depots.csv", "n\n1\n", conversation_id=conversation)
    assert site.server.connect("depots", company.directory / "hr.sqlite")["name"] == "depots"
    site.client.sources.delete("depots")
    site.server.call("DELETE", f"conversations/{conversation}")


def test_an_export_stops_when_its_grant_is_revoked(site, people):
    ana, _, ida = people
    grant = ida.client.grants.add("database", "shop", person=ana.id)
    many = f"SELECT a.name FROM customers a, {', '.join(f'customers c{n}' for n in range(9))}"
    chunks = site.app.services.databases.queries.export_query(ana.caller, "shop", many, "csv")
    assert b"Alder" in next(chunks)
    ida.client.grants.revoke(grant.id)
    with pytest.raises(NotFound):
        next(chunks)


def test_an_admin_sees_an_answer_only_if_it_is_marked_and_its_owner_may_show_it(people):
    ana, bo, ida = people
    upload_and_wait(ana, "own.txt", "The gate code is 4417.")
    own = ana.client.ask("What is the gate code?")
    ana.client.documents.delete("own.txt")
    upload_and_wait(bo, "lent.txt", "The gate code is 4417.")
    bo.client.grants.add("document", "lent.txt", person=ana.id)
    shared = ana.client.ask("What is the gate code?")
    assert [answer.citations[0].document for answer in (own, shared)] == ["own.txt", "lent.txt"]
    assert ida.http.get(f"turns/{own.turn_id}").status_code == 404
    assert ida.client.reviews.list() == []

    for answer in (own, shared):
        ana.client.reviews.mark(answer.turn_id, Mark(verdict="wrong"))
    assert [review.turn_id for review in ida.client.reviews.list()] == [own.turn_id]


def test_what_someone_shared_passes_to_the_admins_when_they_are_removed(site, people):
    ana, bo, ida = people
    with ExitStack() as stack:
        cy = create_user_with_client(stack, site.server, "Cy")
        upload_and_wait(cy, "diary.txt", "Nobody else reads this.")
        shared = upload_and_wait(cy, "routes.txt", "Take the coast road.", collection="handbook")
        cy.client.grants.add("collection", "handbook", person=ana.id)
    ida.client.grants.add("collection", "handbook", person=bo.id)
    ida.call("DELETE", f"people/{cy.id}")
    assert [[item.name for item in person.client.documents.list()] for person in people] == [
        ["routes.txt"],
        ["returns.md"],
        ["osprey.md", "returns.md", "routes.txt"],
    ]
    ida.client.documents.delete(shared["id"])
