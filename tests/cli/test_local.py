"""Starting, reusing and stopping a home's local server."""

import json
import signal

import httpx2
import psutil

from insightflow.auth.owner import load_owner_token
from insightflow.client import Client
from tests.support.server import wait_until


def read_address(home):
    return json.loads((home / "server.json").read_text())


def test_commands_share_one_background_server_until_their_settings_differ(local_cli, settings, shop):
    processes = [local_cli.start("connect", name, shop) for name in ("first", "second")]
    assert [process.communicate() and process.returncode for process in processes] == [0, 0]
    first = read_address(settings.home)
    assert (settings.home / "server.log").read_text().count("http://127.0.0.1") == 1

    assert local_cli.run_json("sql", "second", "SELECT sum(vans) FROM depots")["rows"] == [[11]]
    assert local_cli.run("open").stdout.startswith(f"{first['url']}/#code=")
    with Client(first["url"], load_owner_token(settings.home)) as client:
        client.admin.save_settings({"mail_from": "reports@example.com"})
    local_cli.run("conversations")
    assert read_address(settings.home) == first

    changed = local_cli.run("ask", "How many vans?", status=1, INSIGHTFLOW_MAX_MESSAGE_CHARACTERS="5")
    assert "Refused" in changed.stdout
    assert "INSIGHTFLOW_MAX_MESSAGE_CHARACTERS changed" in changed.stderr
    assert read_address(settings.home)["pid"] != first["pid"]
    assert read_address(settings.home)["url"] == first["url"], "An open tab would lose its server."

    assert local_cli.run_json("stop") == {"stopped": True}
    assert local_cli.run_json("stop") == {"stopped": False}


def test_serve_takes_over_from_a_background_server_but_not_from_another_serve(local_cli, settings):
    local_cli.run("conversations")
    background = read_address(settings.home)

    serve = local_cli.start("serve", "--port", "0")
    assert "ready at" in serve.stderr.readline()
    foreground = read_address(settings.home)
    assert foreground["pid"] == serve.pid != background["pid"]
    with Client(foreground["url"], local_cli.run("token").stdout) as client:
        assert client.conversations.list() == []

    assert "already runs" in local_cli.run("serve", "--port", "0", status=1).stderr
    assert (
        "keeps its own INSIGHTFLOW_MODEL"
        in local_cli.run("conversations", INSIGHTFLOW_MODEL="openai:b").stderr
    )

    serve.send_signal(signal.SIGINT)
    log = serve.stderr.read()
    serve.communicate()
    assert "insightflow open" in log
    assert "#code=" not in log
    assert "Traceback" not in log
    assert serve.returncode == 0


def test_in_a_terminal_serve_prints_a_link_that_signs_in(local_cli):
    serve, link = local_cli.start_in_terminal("serve", "--port", "0")
    origin, code = link.split("/#code=")
    headers = {"X-Requested-With": "test"}
    assert httpx2.post(
        f"{origin}/api/v1/session", json={"code": code}, headers=headers, trust_env=False
    ).cookies
    serve.send_signal(signal.SIGINT)
    assert serve.wait() == 0


def test_killed_server_is_replaced_and_idle_server_exits(local_cli, settings):
    local_cli.run("conversations")
    psutil.Process(read_address(settings.home)["pid"]).kill()

    assert local_cli.run_json("conversations", INSIGHTFLOW_IDLE_SECONDS="2") == []

    wait_until(lambda: not (settings.home / "server.json").exists())


def test_a_server_that_cannot_start_gives_its_reason(local_cli):
    problem = local_cli.run_json(
        "conversations", status=1, INSIGHTFLOW_DATABASE_URL="oracle://me:hunter2@/records"
    )

    assert problem["code"] == "unavailable"
    assert "INSIGHTFLOW_DATABASE_URL" in problem["message"]
    assert "hunter2" not in problem["message"]


def test_misuse_exits_with_2_and_starts_no_server(local_cli, settings):
    assert "--mode" in local_cli.run("ask", "Why?", "--mode", "magic", status=2).stderr
    assert "empty" in local_cli.run("ask", " ", status=2).stderr
    assert ".xlsx" in local_cli.run("sql", "shop", "SELECT 1", "--export", "rows.pdf", status=2).stderr
    assert (
        "INSIGHTFLOW_IDLE_SECONDS" in local_cli.run("chat", status=2, INSIGHTFLOW_IDLE_SECONDS="soon").stderr
    )
    assert not (settings.home / "server.log").exists()
