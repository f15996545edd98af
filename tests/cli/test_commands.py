import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

from insightflow.cli import COMMANDS
from tests.support.scripted import Fail, Stall

GATE = "The gate code for the north depot is 4417."


def test_a_database_is_connected_by_a_relative_path_then_asked_queried_and_exported(cli, shop, scripted):
    cli.run("connect", "shop", f"sqlite:///{shop}")
    scripted.reply("SELECT sum(vans) FROM depots")

    answer = cli.run_json("ask", "What is the total number of vans in depots?")
    assert answer["status"] == "answered"
    assert answer["queries"][0]["rows"] == [[11]]

    output = cli.run("sql", "shop", "SELECT * FROM depots", FORCE_COLOR="1").stdout
    assert "[red]Leeds[/]\\x1b[2J" in output
    assert "\x1b[2J" not in output

    cli.run("sql", "shop", "-", "--export", "rows.csv", input="SELECT * FROM depots WHERE vans < 5")
    assert (
        cli.run_json("sql", "shop", "DELETE FROM depots", "--export", "rows.csv", status=1)["code"]
        == "refused"
    )
    assert (cli.directory / "rows.csv").read_text("utf-8-sig").splitlines() == ["name,vans", "Đà Nẵng,4"]
    assert sorted(path.name for path in cli.directory.iterdir()) == ["rows.csv", shop]


def test_invalid_file_does_not_stop_the_others_from_being_indexed(cli):
    notes = cli.directory / "notes"
    (notes / ".git").mkdir(parents=True)
    for name, text in {
        "gate #1?.md": GATE,
        "broken.pdf": "%PDF-",
        "caf\udce9.mp4": "",
        ".git/x.txt": "x",
    }.items():
        (notes / name).write_text(text)

    added = cli.run_json("add", "missing.txt", "notes", "--collection", "site", status=1)

    assert [(item["name"], item["collection"]) for item in added["documents"]] == [("gate #1?.md", "site")]
    assert [item["path"] for item in added["failed"]] == ["missing.txt", str(notes / "broken.pdf")]
    assert added["passed_over"] == ["caf\udce9.mp4"]
    assert [hit["document"] for hit in cli.run_json("search", "gate code")["hits"]] == ["gate #1?.md"]

    cli.run("remove", "gate #1?.md")
    cli.run("remove", "notes/broken.pdf")
    assert cli.run_json("documents") == []


def test_watched_directory_is_searchable_on_return_and_can_be_unwatched(cli):
    (cli.directory / "site").mkdir()
    (cli.directory / "site" / "gate.txt").write_text(GATE)

    assert [item["status"] for item in cli.run_json("add", "site", "--watch")["documents"]] == ["complete"]

    cli.run("watches", "delete", "site")
    assert cli.run_json("watches") == []


def test_chat_keeps_one_conversation_and_shows_citations_and_statuses(cli, server, scripted):
    server.add_document("gate.txt", GATE)
    scripted.reply(GATE, "NOT_FOUND")

    questions = (
        "What is the gate code for the north depot?\n/new\nWhich volcanoes erupted in Iceland during 1783?\n"
    )
    output = cli.run("chat", "--mode", "documents", input=questions).stdout

    assert output.index("4417") < output.index("[1] gate.txt") < output.index("Not found")
    latest, first = cli.run_json("conversations")
    cli.run("conversations", "rename", first["id"], "Gate")
    cli.run("conversations", "delete", latest["id"])
    assert [item["title"] for item in cli.run_json("conversations", "list")] == ["Gate"]


def test_ctrl_c_cancels_the_turn_on_the_server(cli, server, scripted):
    server.add_document("gate.txt", GATE)
    scripted.reply(stall := Stall("The gate code"))
    process = cli.start("ask", "What is the gate code?", "--mode", "documents", "--json")
    assert stall.reached.wait(60)

    process.send_signal(signal.SIGINT)

    assert json.loads(process.communicate()[0])["status"] == "cancelled"
    assert process.returncode == 1
    assert scripted.client_disconnected.wait(10)


def test_a_failed_turn_exits_with_1(cli, server, scripted):
    server.add_document("gate.txt", GATE)
    scripted.reply_when("", Fail(400, "out of memory"))

    assert "out of memory" in cli.run("ask", "What is the gate code?", "--mode", "documents", status=1).stdout


def test_help_lists_every_command_and_loads_none_of_them():
    script = "import sys, insightflow.cli\ntry: insightflow.cli.main()\nfinally: print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", script, "--help"], text=True).split()

    assert set(COMMANDS) <= set(words)
    assert not {"pydantic", "httpx2", "insightflow.cli.output"} & set(words)


def test_a_moved_database_is_relocated_and_its_schema_changes_are_decided(cli, shop):
    cli.run("connect", "shop", shop)
    (cli.directory / "shop.yaml").write_text("tables: {depots: {columns: {vans: {hidden: true}}}}")
    cli.run("teach", "shop", "shop.yaml")
    with closing(sqlite3.connect((cli.directory / shop).rename(cli.directory / "moved.db"))) as database:
        database.executescript("ALTER TABLE depots ADD city TEXT; ALTER TABLE depots ADD rent INTEGER")

    assert "2 schema changes to decide" in cli.run("sources", "relocate", "shop", "moved.db").stdout
    assert "depots.rent" in cli.run("sources", "changes", "shop").stdout
    assert cli.run_json("sources", "changes", "shop", "--accept-all", "--hide", "depots.rent") == []
    assert cli.run_json("sql", "shop", "SELECT * FROM depots")["columns"] == ["name", "city"]
