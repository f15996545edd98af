"""Runs the examples in docs/. Commands that need external servers or ids are only parsed."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.core import TyperGroup

from insightflow.actions.kinds import base
from insightflow.auth.callers import OWNER
from insightflow.cli.evaluation import read_golden
from insightflow.cli.teach import read_teaching
from tests.support.reference import DOCS
from tests.support.reference.commands import get_cli_command
from tests.support.shop import COUNT, POLICY, create_shop

PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
HANDBOOK = "# Leave\n\nStaff get 25 days of leave. Leave is booked a month ahead.\n"


def find_examples(language, page="*"):
    texts = [path.read_text(encoding="utf-8") for path in PAGES if path.match(page)]
    matches = [block for text in texts for block in re.findall(rf"(?ms)^```(?:{language})\n(.*?)^```", text)]
    assert matches
    return matches


def find_command_lines():
    lines = "".join(find_examples("sh|console|")).splitlines()
    return [
        matches[1] for line in lines if (matches := re.match(r"(?:\$ )?(?:\w+=\S+ )*insightflow (.+)", line))
    ]


@pytest.fixture(scope="module")
def run(model_and_server, tmp_path_factory):
    """Runs a command against a server that has a database named shop and two documents."""
    model, server = model_and_server
    model.reply_when("", "Staff get 25 days of leave.").reply_when("read-only SQL query", COUNT)
    directory = tmp_path_factory.mktemp("reader")
    (directory / "handbook.md").write_text(HANDBOOK)
    server.connect("shop", create_shop(directory))
    server.add_document("returns.md", POLICY)
    env = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "INSIGHTFLOW_URL": server.url,
        "INSIGHTFLOW_TOKEN": server.token,
    }

    def run(*command):
        process = subprocess.run(command, cwd=directory, env=env, capture_output=True, text=True, check=False)
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout

    return run


@pytest.mark.parametrize("line", find_command_lines())
def test_a_command_is_one_that_exists(line):
    name, *arguments = shlex.split(re.sub(r" [>|] .*", "", line), comments=True)
    command = get_cli_command(name)
    while isinstance(command, TyperGroup) and arguments and arguments[0] in command.commands:
        command = command.commands[arguments.pop(0)]
    context = command.context_class(command)
    parsed, unparsed, _ = command.make_parser(context).parse_args(arguments)
    assert unparsed == []
    assert [p.name for p in command.params if p.required and not parsed.get(p.name)] == []


def test_the_python_client(run):
    [program] = find_examples("python", "python-client.md")
    output = run(sys.executable, "-c", program).splitlines()
    assert output[0] == "answered Staff get 25 days of leave [1]. ['handbook.md']"
    assert output[1] == "turn_start"
    assert output[-1] == "complete"


def test_asking_with_curl(run, model_and_server):
    [script] = find_examples("sh", "api.md")
    script = script.replace("http://127.0.0.1:8000", "$INSIGHTFLOW_URL").replace(
        "invoices are overdue", "customers"
    )
    answer = json.loads(run("sh", "-c", script.replace("$(insightflow token)", "$INSIGHTFLOW_TOKEN")))
    assert answer["queries"][0]["rows"] == [[3]]


def test_inviting_people_and_making_a_token(run):
    script = "".join(find_examples("sh", "people.md"))
    output = run("sh", "-e", "-c", re.sub(r".* users password.*", "", script))  # it prompts on a terminal
    assert "/#" in output
    assert "ana@example.com" in run("insightflow", "users", "--json")


def test_saving_settings(model_and_server):
    [body] = find_examples("json", "api.md")
    names = {setting["name"] for setting in model_and_server[1].call("GET", "settings")["settings"]}
    assert json.loads(body)["values"].keys() <= names


def test_the_log_views(store):
    with store.read() as connection:
        for query in find_examples("sql", "operations.md"):
            assert connection.exec_driver_sql(query).all() == []


def test_teaching_and_golden_questions(tmp_path):
    file = tmp_path / "example.yaml"
    file.write_text(*find_examples("yaml", "databases.md"))
    assert read_teaching(file).tables["customers"].columns["phone"].hidden
    file.write_text(*find_examples("yaml", "evaluation.md"))
    assert len(read_golden(file).questions) == 3


def test_the_tutorials_teaching_file(tmp_path):
    file = tmp_path / "shop.yaml"
    file.write_text(*find_examples("yaml", "tutorial.md"))
    assert read_teaching(file).tables["orders"].default_filter == "status <> 'cancelled'"


def test_a_new_kind_of_action():
    names = vars(base) | {"tracker": SimpleNamespace(open=len)}
    exec(find_examples("python", "actions.md")[-1], names)
    kind, ticket = names["TicketKind"](), names["Ticket"](title="Leak")
    assert kind.prepare(OWNER, ticket).preview.fields == {"Title": "Leak"}
    assert kind.execute(ticket, SimpleNamespace(begin=lambda: None)) == base.Done("Opened ticket 4.")


@pytest.mark.parametrize("example", find_examples("json", "mcp.md"))
def test_mcp_configuration_is_json(example):
    assert "insightflow" in json.loads(example)["mcpServers"]
