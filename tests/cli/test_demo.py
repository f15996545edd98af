import re
import shlex
import shutil
import sqlite3
import subprocess
from contextlib import closing
from os import environ


def test_demo_uses_a_separate_home_refreshes_its_data_and_prints_valid_commands(
    local_cli, scripted, settings, shop
):
    scripted.reply_when("", "NOT_FOUND").reply_when(
        "read-only SQL query", "SELECT count(*) FROM invoices WHERE status = 'overdue'"
    )
    remote_env = {"INSIGHTFLOW_URL": scripted.origin, "INSIGHTFLOW_DATABASE_URL": "not-for-the-demo"}
    database = settings.home / "demo" / "home" / "sample" / "fictional-sales.db"

    output = local_cli.run("demo", **remote_env).stdout
    assert "From sample_sales" in output
    assert "which is fictional" in output
    assert re.search(r"signed in: http://127.0.0.1:\d+/#code=", output)

    with closing(sqlite3.connect(database)) as sales, sales:
        [(today,)] = sales.execute("SELECT max(order_date) FROM orders")
        sales.execute("DELETE FROM orders WHERE order_date = ?", [today])
    scripted.reply("SELECT max(order_date) FROM orders")
    [answer] = local_cli.run_json("demo", "What is the latest order date in orders?", **remote_env)
    assert answer["queries"][0]["rows"] == [[today]]

    calls = len(scripted.requests)
    browser = f"sh -c 'echo $0 > {local_cli.directory}/opened' %s"
    process, link = local_cli.start_in_terminal("demo", BROWSER=browser, **remote_env)
    assert process.wait() == 0
    assert (local_cli.directory / "opened").read_text().strip() == link
    assert len(scripted.requests) == calls
    demo_env = {"INSIGHTFLOW_HOME": str(settings.home / "demo" / "home")}
    [schedule] = local_cli.run_json("schedules", **demo_env)
    assert schedule["next_at"] is None
    assert [action["payload"]["title"] for action in local_cli.run_json("approvals", **demo_env)] == [
        "Overdue invoices"
    ]

    (local_cli.directory / "path/to").mkdir(parents=True)
    shutil.move(local_cli.directory / shop, local_cli.directory / "path/to")
    [connect] = re.findall(r".* connect shop .*", output)
    subprocess.run(shlex.split(connect), cwd=local_cli.directory, env=environ | local_cli.env, check=True)
    assert [source["name"] for source in local_cli.run_json("sources")] == ["shop"]
    assert local_cli.run_json("documents") == []
