import subprocess
from functools import partial

from tests.support.people import PASSWORD, create_browser_client, extract_link_code, register_user

OTHER = "some other words entirely"


def test_a_colleague_is_invited_managed_and_removed(cli, server):
    cli.run("users", "groups", "create", "Sales")
    invited = cli.run("users", "invite", "ana@example.com", "--name", "[red]Ana", "--group", "sales")
    assert "INSIGHTFLOW_PUBLIC_URL" in invited.stderr
    with create_browser_client(server) as browser:
        acceptance = {"code": extract_link_code(invited.stdout.strip()), "password": PASSWORD}
        browser.post("session/password", json=acceptance).raise_for_status()
    assert len(cli.run_json("users", "sign-ins", "list", "--person", "ana@example.com")) == 1
    assert cli.run_json("users", "role", "ana@example.com", "approver")["role"] == "approver"
    assert "[red]Ana ana@example.com approver active Sales" in " ".join(cli.run("users").stdout.split())

    assert "--yes" in cli.run("users", "remove", "ana@example.com", status=2).stderr
    cli.run("users", "remove", "ana@example.com", "--yes")
    assert [item["id"] for item in server.call("GET", "people")] == ["owner"]


def can_sign_in(server, email, password):
    with create_browser_client(server) as browser:
        return browser.post("session", json={"email": email, "password": password}).is_success


def test_a_colleague_is_disabled_enabled_and_reset(cli, server):
    ana = register_user(server, "Ana")
    assert cli.run_json("users", "disable", ana.email)["status"] == "disabled"
    assert ana.http.get("sources").status_code == 401
    assert can_sign_in(server, ana.email, PASSWORD) is False
    cli.run("users", "enable", ana.email)
    assert can_sign_in(server, ana.email, PASSWORD)

    link = cli.run("users", "reset", ana.email).stdout.strip()
    assert not can_sign_in(server, ana.email, PASSWORD)
    with create_browser_client(server) as browser:
        browser.post(
            "session/password", json={"code": extract_link_code(link), "password": OTHER}
        ).raise_for_status()
    assert can_sign_in(server, ana.email, OTHER)


def test_the_owner_sets_a_password_and_needs_it_to_change_it(cli, server, monkeypatch):
    # Without a new session, getpass would prompt on the terminal that runs the tests.
    monkeypatch.setattr(subprocess, "Popen", partial(subprocess.Popen, start_new_session=True))
    server.call("PATCH", "people/owner", json={"email": "olga@example.com"})
    cli.run("users", "password", input=f"{PASSWORD}\n{PASSWORD}\n")
    wrong = cli.run("users", "password", input=f"a wrong one\n{OTHER}\n{OTHER}\n", status=1)
    assert "current password is wrong" in wrong.stderr
    changed = cli.run("users", "password", input=f"{PASSWORD}\n{OTHER}\n{OTHER}\n")
    assert OTHER not in changed.stdout + changed.stderr
    assert [can_sign_in(server, "olga@example.com", item) for item in (PASSWORD, OTHER)] == [False, True]


def test_a_token_made_by_the_command_works_within_its_scopes(cli):
    token = cli.run("users", "tokens", "create", "Reports", "--scope", "read").stdout.strip()
    assert cli.run_json("sources", INSIGHTFLOW_TOKEN=token) == []
    assert "scope `full`" in cli.run_json("users", INSIGHTFLOW_TOKEN=token, status=1)["message"]
