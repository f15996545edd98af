"""Each feature, through each interface that has it."""

import json
import subprocess
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.common import Record
from benchmarks.speed import inputs
from benchmarks.speed.browser import open_browser_scenarios
from benchmarks.speed.homes import format_conversation_id
from benchmarks.speed.inputs import Size
from benchmarks.speed.script import SOURCE
from benchmarks.speed.server import COMMAND, SeededServer, measure_median, start_seeded_server
from insightflow.schemas.board import NewPin
from insightflow.schemas.conversations import Mark
from insightflow.schemas.evaluation import GoldenSet
from tests.support.server import wait_until

INTERFACES = ("CLI", "HTTP", "client", "MCP", "browser")
Features = dict[str, dict[str, Callable[[], object]]]

_SQL = "SELECT * FROM orders WHERE city = 'Delft' LIMIT 1000"
_WEB = "When will the island ferry sail twice a day?"


def measure_features(data: Path, size: Size) -> Record:
    """Seconds, or what went wrong, by feature and interface."""
    with start_seeded_server(data, size) as site, open_browser_scenarios(site) as in_browser:
        site.call_mcp_tool("describe_source", source=SOURCE)  # the first call loads the SDK
        features = (
            _build_read_scenarios(site)
            | _build_question_scenarios(site)
            | _build_source_scenarios(site)
            | _build_action_scenarios(site)
            | _build_write_scenarios(site)
        )
        for name, visit in in_browser.items():
            features.setdefault(name, {})["browser"] = visit
        times = {
            name: {interface: _measure_scenario(operation) for interface, operation in interfaces.items()}
            for name, interfaces in features.items()
        }
        dashboard = measure_median(partial(site.drain_response, "GET", "dashboard"), 3, 10)
        return {"ready": site.ready_seconds, "dashboard": dashboard, "times": times}


def _measure_scenario(operation: Callable[[], object]) -> float | str:
    try:
        return measure_median(operation, budget=0.3)
    except Exception as error:  # the other features are still measured
        return f"failed: {error!r}"[:400]


def _count_bytes(chunks: Iterable[bytes]) -> int:
    return sum(map(len, chunks))


def _build_question_scenarios(site: SeededServer) -> Features:
    def build_interfaces(
        question: Callable[[], str], mode: str = "auto", effort: str = "auto"
    ) -> dict[str, Callable]:
        def by_http() -> None:
            answer = site.ask(question(), mode=mode, effort=effort)
            assert answer["status"] != "failed", answer["text"]

        return {
            "CLI": lambda: site.run_cli("ask", question(), "--mode", mode, "--effort", effort),
            "HTTP": by_http,
            "client": lambda: site.client.ask(question(), mode=mode, effort=effort),
            "MCP": lambda: site.call_mcp_tool("ask", question=question(), mode=mode, effort=effort),
        }

    def digest_by_http() -> None:
        digest = site.call("POST", "digests", json={"topic": "island ferry"})
        assert site.call("GET", f"digests/{digest['id']}?wait=30")["status"] == "done"

    def run_evaluation(begin: Callable[[], str]) -> None:
        run = begin()
        wait_until(lambda: site.client.evaluations.get(run).is_over)

    golden = {"name": "golden", "questions": [{"question": site.next_sql_question(), "route": "analyst"}] * 3}
    (file := site.home.parent / "golden.yaml").write_text(json.dumps(golden))
    return {
        "Ask the database": build_interfaces(site.next_sql_question),
        "Ask the database, thoroughly": build_interfaces(site.next_sql_question, "sql", "thorough"),
        "Ask the documents": build_interfaces(site.next_document_question),
        "Ask the web": build_interfaces(lambda: _WEB, "web"),
        "Search": {
            "CLI": lambda: site.run_cli("search", site.next_document_question()),
            "HTTP": lambda: site.call("POST", "search", json={"query": site.next_document_question()}),
            "client": lambda: site.client.search(site.next_document_question()),
            "MCP": lambda: site.call_mcp_tool("search", query=site.next_document_question()),
        },
        "Search over standard input, from the start": {"MCP": partial(_search_over_stdio, site)},
        "News digest": {
            "CLI": lambda: site.run_cli("digest", "island ferry"),
            "HTTP": digest_by_http,
            "client": lambda: site.client.digests.get(
                site.client.digests.request("island ferry").id, wait=30
            ),
        },
        "Evaluate three questions": {
            "CLI": lambda: site.run_cli("eval", file),
            "HTTP": lambda: run_evaluation(lambda: site.call("POST", "evaluations", json=golden)["id"]),
            "client": lambda: run_evaluation(lambda: site.client.evaluations.begin(GoldenSet(**golden)).id),
        },
    }


def _search_over_stdio(site: SeededServer) -> None:
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    search = {"name": "search", "arguments": {"query": site.next_document_question()}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([COMMAND, "mcp"], env=site.env, cwd=site.home.parent, **pipes) as program:
        for message in (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": search},
        ):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=program.stdin, flush=True)
            if "id" in message:
                assert not json.loads(program.stdout.readline())["result"].get("isError")


def _build_source_scenarios(site: SeededServer) -> Features:
    sources, route = site.client.sources, f"sources/{SOURCE}"
    pin = site.client.pins.add(NewPin(title="Delft", source=SOURCE, sql=_SQL))

    def build_export_scenarios(kind: str, divisor: int) -> dict[str, Callable]:
        sql = f"SELECT * FROM orders WHERE id < {site.size.rows // divisor}"
        return {
            "CLI": lambda: site.run_cli("sql", SOURCE, sql, "--export", site.home.parent / f"orders.{kind}"),
            "HTTP": lambda: site.drain_response("POST", f"{route}/export", json={"sql": sql, "format": kind}),
            "client": lambda: _count_bytes(sources.export(SOURCE, sql, kind)),
        }

    return {
        "Run a query for up to 1,000 rows": {
            "CLI": lambda: site.run_cli("sql", SOURCE, _SQL),
            "HTTP": lambda: site.call("POST", f"{route}/query", json={"sql": _SQL}),
            "client": lambda: sources.query(SOURCE, _SQL),
            "MCP": lambda: site.call_mcp_tool("run_query", source=SOURCE, sql=_SQL),
        },
        "Describe the database": {
            "CLI": lambda: site.run_cli("sources", "show", SOURCE),
            "HTTP": lambda: site.call("GET", f"{route}/catalog"),
            "client": lambda: sources.catalog(SOURCE),
            "MCP": lambda: site.call_mcp_tool("describe_source", source=SOURCE),
        },
        "Teach it": {
            "HTTP": lambda: site.call("PUT", f"{route}/teaching", json=site.call("GET", f"{route}/teaching")),
            "client": lambda: sources.teach(SOURCE, sources.teaching(SOURCE)),
        },
        "Export a tenth of the orders as CSV": build_export_scenarios("csv", 10),
        "Export a hundredth as Excel": build_export_scenarios("xlsx", 100),
        "Refresh a pin": {
            "HTTP": lambda: site.call("POST", f"pins/{pin.id}/refresh"),
            "client": lambda: site.client.pins.refresh(pin.id),
        },
    }


def _build_action_scenarios(site: SeededServer) -> Features:
    actions, numbers = site.client.actions, count()

    def build_proposal() -> Record:
        return {"kind": "file", "payload": {"name": f"note-{next(numbers)}.txt", "content": "Call Delft."}}

    def by_http() -> None:
        action = site.call("POST", "actions", json=build_proposal())
        assert (
            site.call("POST", f"hitl/{action['id']}/approve?wait=30", json={"version": 1})["status"] == "done"
        )

    return {
        "Propose an action": {
            "HTTP": lambda: site.call("POST", "actions", json=build_proposal()),
            "client": lambda: actions.propose(**build_proposal()),
            "MCP": lambda: site.call_mcp_tool("propose_action", **build_proposal()),
        },
        "Propose, approve and execute it": {
            "CLI": lambda: site.run_cli("approvals", "approve", actions.propose(**build_proposal()).id),
            "HTTP": by_http,
            "client": lambda: actions.approve(actions.propose(**build_proposal()).id, 1, wait=30),
        },
    }


def _build_read_scenarios(site: SeededServer) -> Features:
    client, first = site.client, format_conversation_id(0)
    turn = site.ask(site.next_sql_question())["turn_id"]
    client.actions.propose("file", {"name": "note-first.txt", "content": "Call Delft."})
    client.reviews.mark(turn, Mark(verdict="wrong"))

    def build_read_scenario(command: str, path: str, method: Callable[[], object]) -> dict[str, Callable]:
        by_cli = {"CLI": lambda: site.run_cli(*command.split())} if command else {}
        return by_cli | {"HTTP": lambda: site.drain_response("GET", path), "client": method}

    chats = client.conversations
    return {
        "List conversations": build_read_scenario(
            "conversations", "conversations", partial(chats.list, limit=50)
        ),
        "Search them, with no match": build_read_scenario(
            "", "conversations?search=zebra", partial(chats.list, search="zebra")
        ),
        "Open one of 100 messages": build_read_scenario(
            f"conversations show {first}", f"conversations/{first}/messages", partial(chats.messages, first)
        ),
        "Export it": build_read_scenario(
            "", f"conversations/{first}/export", lambda: _count_bytes(chats.export(first))
        ),
        "Trace a turn": build_read_scenario(
            f"trace {turn}", f"turns/{turn}/trace", partial(client.turns.trace, turn)
        ),
        "List documents": build_read_scenario("documents", "documents", client.documents.list),
        "List approvals": build_read_scenario("approvals", "actions?status=pending", client.actions.list),
        "Audit log": build_read_scenario("audit", "audit", client.audit.list),
        "Review queue": build_read_scenario("", "reviews", client.reviews.list),
        "Memories": build_read_scenario("memories", "memories", client.memories.list),
        "Suggestions": build_read_scenario("", "suggestions", client.suggestions),
        "Dashboard": build_read_scenario("", "dashboard", client.admin.dashboard),
        "Call log": build_read_scenario("", "calls", client.admin.calls),
        "Settings": build_read_scenario("", "settings", client.admin.settings),
        "List people": build_read_scenario("users", "people", client.people.list),
        "List grants": build_read_scenario("grants", "grants", client.grants.list),
        "Metrics": {"HTTP": partial(site.drain_response, "GET", "metrics")},
    }


def _build_write_scenarios(site: SeededServer) -> Features:
    """Last, because these leave work behind in the background."""
    client, numbers = site.client, count()

    def write_note() -> Path:
        number = next(numbers)
        path = site.home.parent / f"note-{number}.md"
        path.write_text(f"# Note {number}\n\nThe boiler is serviced every {number} months.")
        return path

    def add_by_http() -> None:
        path = write_note()
        site.call("DELETE", f"documents/{site.add_document(path.name, path.read_text())['id']}")

    def add_by_cli() -> None:
        site.run_cli("add", path := write_note())
        client.documents.delete(path.name)

    def connect_by_http(path: Path) -> None:
        site.connect(name := f"copy{next(numbers)}", path)
        site.call("DELETE", f"sources/{name}")

    def connect_by_cli(path: Path) -> None:
        site.run_cli("connect", name := f"copy{next(numbers)}", path)
        client.sources.delete(name)

    def share_database() -> None:
        person = client.people.invite(f"person{next(numbers)}@example.com").person
        client.grants.add("database", SOURCE, person=person.id)

    return {
        "Invite a person, and share the database": {"client": share_database},
        "Make a token": {"client": lambda: client.tokens.create(f"token {next(numbers)}")},
        "Back up": {"CLI": lambda: site.run_cli("backup", site.home.parent / f"backup-{next(numbers)}")},
        "Add a note, and remove it": {
            "CLI": add_by_cli,
            "HTTP": add_by_http,
            "client": lambda: client.documents.delete(
                client.documents.wait(client.documents.add(write_note())).id
            ),
        },
        "Connect a tenth of the orders as CSV": {
            "CLI": partial(connect_by_cli, inputs.prepare_spreadsheet(site.size))
        },
        "Connect the database": {"HTTP": partial(connect_by_http, inputs.prepare_database(site.size))},
    }
