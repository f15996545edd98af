from tests.support.actions import EMAIL_PAYLOAD
from tests.support.people import register_user


def test_a_grant_and_a_rule_from_the_command_line_reach_a_member(cli, server):
    ana = register_user(server, "Ana")
    grant = cli.run_json("grants", "add", "action", "email", "--person", ana.email)
    assert "needed" in cli.run("grants", "rules", "email", "--second-person").stdout
    action = ana.call("POST", "actions", json={"kind": "email", "payload": EMAIL_PAYLOAD})
    output = cli.run("approvals", "show", action["id"], INSIGHTFLOW_TOKEN=ana.token).stdout
    assert "Asked for by: Ana" in output
    assert "approvals approve" not in output

    assert grant["id"] in cli.run("grants").stdout
    cli.run("grants", "revoke", grant["id"])
    assert ana.call("GET", f"actions/{action['id']}")["status"] == "withdrawn"
