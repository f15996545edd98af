def test_a_long_list_shows_the_latest_and_says_so(cli, server):
    for _ in range(51):
        last = server.call("POST", "conversations")
    server.call("PATCH", f"conversations/{last['id']}", json={"title": "Gate"})
    latest = cli.run("conversations")
    assert latest.stdout.count("New conversation") == 49
    assert "--all" in latest.stderr
    assert cli.run("conversations", "list", "--all").stdout.count("New conversation") == 50
    assert len(cli.run_json("conversations")) == 51
    assert [item["title"] for item in cli.run_json("conversations", "list", "--search", "gate")] == ["Gate"]
