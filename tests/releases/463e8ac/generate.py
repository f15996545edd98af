"""Writes this directory's fixtures. It runs only in a checkout of commit 463e8ac: see ../README.md."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

from tests.support.people import PASSWORD, browser_of, join
from tests.support.research import StandInProvider
from tests.support.scripted import ScriptedModel, Stall
from tests.support.server import ServerProcess, eventually

ROOT = Path("/srv/example")
HOME, OUTPUT_DIRECTORY = ROOT / "home", Path(__file__).parent
PASSPHRASE = "a passphrase of some length"
SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, country TEXT);
INSERT INTO customers VALUES (1, 'Alder', 'France'), (2, 'Birch', 'France'), (3, 'Cedar', 'Spain');
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, status TEXT);
INSERT INTO orders VALUES (1, 1, 'paid'), (2, 1, 'void'), (3, 3, 'paid');
CREATE TABLE staff (id INTEGER PRIMARY KEY, name TEXT, salary INTEGER);
INSERT INTO staff VALUES (1, 'Dara', 51234), (2, 'Eli', 47890);
"""
COUNT = "SELECT COUNT(*) FROM customers"
TEACHING = {
    "description": "A fictional shop.",
    "tables": {
        "staff": {"columns": {"salary": {"hidden": True}}},
        "orders": {"default_filter": "status <> 'void'"},
    },
    "terms": [{"name": "buyer", "meaning": "a customer with an order"}],
    "verified": [{"question": "How many customers are there?", "sql": COUNT}],
}


def upload(server, name, text, **fields):
    return server.call("POST", "documents", files={"file": (name, text.encode())}, data=fields)["id"]


def ask(person, model, question, reply, **fields):
    model.when(question, reply)
    answer = person.ask(question, **fields)
    assert answer["status"] == "answered", answer
    return {key: answer[key] for key in ("conversation_id", "turn_id", "text")}


def populate(server, model):
    server.connect("shop", ROOT / "shop.sqlite")
    server.call("POST", "groups", json={"name": "Sales"})
    ana, ben = join(server, "Ana", groups=["Sales"]), join(server, "Ben", "approver")
    for document_id in (
        upload(server, "gate.md", "# Depot\n\nThe gate code is 4417.", collection="Policies"),
        upload(server, "stock.csv", "item,quantity\ntyres,12\nbulbs,30\n", collection="Policies"),
    ):
        eventually(lambda: server.call("GET", f"documents/{document_id}")["status"] == "complete")  # noqa: B023
    server.call("POST", "grants", json={"kind": "database", "name": "shop", "group": "Sales"})
    server.call("POST", "grants", json={"kind": "collection", "name": "Policies", "person": ana.id})
    server.call("PUT", "contacts/finance", json={"addresses": ["finance@example.com"]})
    server.call("PUT", "webhooks/ops", json={"url": "https://hooks.example.com/ops"})

    on_shop = {"mode": "sql", "sources": ["shop"]}
    manifest = {"tokens": {"owner": server.token, "Ana": ana.token, "Ben": ben.token}}
    manifest["salary_turn"] = ask(
        ana, model, "List the name and salary of staff", "SELECT name, salary FROM staff", **on_shop
    )
    manifest["count_turn"] = ask(ana, model, "How many customers are there?", COUNT, **on_shop)
    manifest["document_turn"] = ask(
        ana, model, "What is the gate code?", "The gate code is 4417. [1]", mode="documents"
    )
    server.call("PUT", "sources/shop/teaching", json=TEACHING)
    ana.call("POST", "pins", json={"title": "Customers", "source": "shop", "sql": COUNT})
    ana.ask("Remember that I work in Leeds")
    ana.call("POST", "digest-schedules", json={"topic": "tyres", "start": "2999-01-01T00:00:00Z"})
    turn_id = manifest["count_turn"]["turn_id"]
    ana.call("PUT", f"turns/{turn_id}/mark", json={"verdict": "right", "note": "Matches the ledger."})
    golden = {"question": "How many customers are there?", "sql": COUNT, "source": "shop", **on_shop}
    server.call("POST", f"reviews/{turn_id}/golden", json=golden)
    manifest["evaluation_id"] = run_id = server.call("POST", "golden/run")["id"]
    eventually(lambda: server.call("GET", f"evaluations/{run_id}")["passed"])
    with browser_of(server) as browser:
        browser.post("session", json={"email": ana.email, "password": PASSWORD}).raise_for_status()
        manifest["cookies"] = dict(browser.cookies)

    waiting = server.ask("Email finance: the van is booked")
    assert waiting["status"] == "awaiting_approval", waiting
    manifest["waiting_turn"] = {key: waiting[key] for key in ("conversation_id", "turn_id")}
    manifest["action_id"] = waiting["actions"][0]["id"]

    embedding, drafting = Stall(), Stall()
    model.on_embed = lambda texts: embedding if any("parking" in text for text in texts) else None
    manifest["unindexed_documents"] = [upload(server, "parking.md", "Visitor parking is in bay 12.")]
    assert embedding.reached.wait(120)
    manifest["unindexed_documents"].append(upload(server, "hours.md", "The depot closes at 18:30."))
    model.when("How many staff are there?", drafting)
    with ana.stream("How many staff are there?", **on_shop) as events:
        start = next(events).data
        assert drafting.reached.wait(120)
    manifest["unfinished_turn"] = {key: start[key] for key in ("conversation_id", "turn_id")}
    return manifest


def back_up(name, **variables):
    program = Path(sys.executable).with_name("insightflow")
    environment = os.environ | {"INSIGHTFLOW_HOME": str(HOME)} | variables
    subprocess.run([program, "backup", OUTPUT_DIRECTORY / name], env=environment, check=True)


def main():
    ROOT.mkdir()
    with closing(sqlite3.connect(ROOT / "shop.sqlite")) as connection:
        connection.executescript(SHOP)
    with ScriptedModel() as model, StandInProvider() as provider:
        variables = provider.settings | {"approval_hours": "876000"}
        environment = model.env | {f"INSIGHTFLOW_{name.upper()}": value for name, value in variables.items()}
        with ServerProcess(HOME, environment) as server:  # ends with SIGKILL
            manifest = populate(server, model) | {"passphrase": PASSPHRASE, "password": PASSWORD}
            back_up("backup.tar.gz")
            back_up("backup-with-passphrase.tar.gz", INSIGHTFLOW_BACKUP_PASSPHRASE=PASSPHRASE)
    (OUTPUT_DIRECTORY / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")
    (HOME / "server.json").unlink()  # describes the killed process and its machine
    with tarfile.open(OUTPUT_DIRECTORY / "home.tar.xz", "w:xz") as archive:
        for path in sorted(ROOT.iterdir()):
            archive.add(path, path.name)
    shutil.rmtree(ROOT)


if __name__ == "__main__":
    main()
