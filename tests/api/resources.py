"""Creates one resource of each kind. Each contains a marker string, so that a leak is detectable."""

import re
import sqlite3
from contextlib import closing

from tests.support.confluence import FakeConfluence, Page
from tests.support.people import PASSWORD, create_browser_client, extract_link_code
from tests.support.server import wait_until
from tests.support.user_clients import upload_and_wait


def script_stock_queries(model):
    """Script `model` to select from the first `*_stock` table in its prompt."""
    model.reply_when("", "NOT_FOUND")
    model.intents["Write a report"] = "report"
    section = {"heading": "Stock", "source": "", "question": "What is in stock?"}
    model.reply_when("You plan a report", {"title": "", "pages": 0, "words": 0, "sections": [section]})
    model.reply_when(
        "read-only SQL query", lambda prompt: "SELECT * FROM " + re.findall(r"\w+_stock|$", prompt)[0]
    )


def _propose_file(person, **payload):
    return person.call("POST", "actions", json={"kind": "file", "payload": payload})["id"]


def create_user_resources(person, marker, approver):
    collection = f"{marker} papers"
    document = upload_and_wait(person, f"{marker}.txt", f"The gate code is {marker}.", collection=collection)
    sheet = upload_and_wait(
        person, f"{marker}_stock.csv", f"item,{marker}_count\n{marker},3\nrope,4\n", collection=collection
    )
    source = sheet["source"]
    stock = f"SELECT * FROM {marker}_stock"
    [hit] = person.call("POST", "search", json={"query": "gate code", "sources": [document["name"]]})["hits"]

    answer = person.ask(
        f"Show everything about {marker} stock", mode="sql", effort="thorough", sources=[source]
    )
    conversation = answer["conversation_id"]
    attachment = upload_and_wait(
        person, f"{marker}-2.txt", f"The new gate code is {marker}.", conversation_id=conversation
    )
    report = person.ask(f"Write a report on {marker}", mode="sql", sources=[source])
    person.ask(f"Remember that our warehouse is called {marker}.")
    marked = person.ask("Hello")["turn_id"]
    person.call("PUT", f"turns/{marked}/mark", json={"verdict": "right"})

    pin = person.call("POST", "pins", json={"title": marker, "source": source, "sql": stock})
    dashboard = person.call("POST", "dashboards", json={"name": marker})["id"]
    person.call(
        "POST", "pins", json={"title": marker, "source": source, "sql": stock, "dashboard_id": dashboard}
    )
    item = {"name": "Item", "kind": "category", "columns": [{"table": f"{marker}_stock", "column": "item"}]}
    person.call("PATCH", f"dashboards/{dashboard}", json={"filters": [item]})
    saved = _propose_file(person, name=f"{marker}-saved.txt", content=marker)
    [outbox_file] = approver.call("POST", f"hitl/{saved}/approve?wait=60", json={"version": 1})["files"]
    definition = {"title": marker, "source": source, "sql": stock, "to": [f"{marker}@example.com"]}
    proposal = {"kind": "schedule", "payload": definition | {"cron": "0 0 29 2 *", "time_zone": "UTC"}}
    scheduled_query = person.call("POST", "actions", json=proposal)["id"]
    approver.call("POST", f"hitl/{scheduled_query}/approve?wait=60", json={"version": 1})
    digest = person.call("POST", "digests", json={"topic": marker})
    person.call("GET", f"digests/{digest['id']}?wait=30")
    schedule = person.call(
        "POST", "digest-schedules", json={"topic": marker, "start": "2999-01-01T00:00:00Z"}
    )
    grant = person.call(
        "POST", "grants", json={"kind": "collection", "name": collection, "group": "Nobody yet"}
    )
    with create_browser_client(person, **{"User-Agent": marker}) as browser:
        link = person.call("POST", "session/links")["url"]
        browser.post("session", json={"code": extract_link_code(link)}).raise_for_status()
    return {
        "person": person.call("GET", "session")["user"]["id"],
        "collection": collection,
        "document": document["id"],
        "document_name": document["name"],
        "passage": hit["passage_id"],
        "source": source,
        "table": f"{marker}_stock",
        "item": marker,
        "conversation": conversation,
        "turn": answer["turn_id"],
        "marked_turn": marked,
        "attachment": attachment["id"],
        "memory": person.call("GET", "memories")[0]["id"],
        "pin": pin["id"],
        "report": report["report_id"],
        "dashboard": dashboard,
        "action": _propose_file(person, name=f"{marker}.csv", source=source, sql=stock),
        "action_file": f"{marker}.csv",
        "outbox_file": outbox_file,
        "digest": digest["id"],
        "schedule": schedule["id"],
        "scheduled_query": scheduled_query,
        "grant": grant["id"],
        "token": person.call("POST", "tokens", json={"name": marker})["id"],
        "sign_in": person.call("GET", "sign-ins")[0]["id"],
    }


def create_organisation_resources(admin, marker, marked_turn, directory, webhook_url):
    path = directory / f"{marker}.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"CREATE TABLE {marker}_stock AS SELECT '{marker}' AS stock")
    admin.connect(f"{marker}_database", path)
    (watched := directory / f"{marker}-folder").mkdir()
    admin.call("PUT", f"contacts/{marker}", json={"addresses": [f"{marker}@example.com"]})
    admin.call("PUT", f"webhooks/{marker}", json={"url": webhook_url})
    with FakeConfluence() as confluence:
        confluence.pages["1"] = Page(marker)
        admin.call("POST", "connectors", json=confluence.build_config(f"{marker}-wiki"))
        wait_until(lambda: not admin.call("GET", f"connectors/{marker}-wiki")["syncing"])
    golden = {"question": f"Hello {marker}", "refusal": True}
    admin.call("POST", f"reviews/{marked_turn}/golden", json=golden)
    run = admin.call("POST", "golden/run")["id"]
    wait_until(lambda: admin.call("GET", f"evaluations/{run}")["done"])
    return {
        "database": f"{marker}_database",
        "database_path": str(path),
        "directory": str(watched),
        "watch": admin.call("POST", "watches", json={"path": str(watched)})["id"],
        "connector": f"{marker}-wiki",
        "contact": marker,
        "webhook": marker,
        "golden": admin.call("GET", "golden")[0]["id"],
        "evaluation": run,
        "group": "Nobody yet",
        "kind": "file",
        "loopback": webhook_url,
        "password": PASSWORD,
    }
