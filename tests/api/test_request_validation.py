import stat


def test_another_host_or_origin_is_refused(server):
    def get_status(**headers):
        return server.http.get("conversations", headers=headers).status_code

    assert (
        get_status(Host="evil.example")
        == get_status(Origin="http://evil.example")
        == get_status(Origin="null")
        == 403
    )
    assert get_status(Origin="http://127.0.0.1:1") == 403
    assert (
        get_status(Origin=server.url) == get_status(Host="localhost:9") == get_status(Host="[::1]:9") == 200
    )


def test_bad_input_gets_a_clear_error_that_repeats_none_of_it(server):
    for body, status, expected_message in [
        (b'{"message": "x", "mode": "hunter2"}', 422, "mode: Input should be"),
        (b'{"message": "  "}', 400, "empty"),
        (b'{"message": "a\\u0000b"}', 400, "not text"),
        (b'{"message": "\\ud800"}', 422, "message"),
        (b'{"message": "x", "conversation_id": "hunter2"}', 404, "no such conversation"),
        (b"{hunter2", 422, "JSON"),
    ]:
        response = server.http.post("chat", content=body, headers={"Content-Type": "application/json"})
        assert response.status_code == status, response.text
        assert expected_message in response.json()["message"], response.text
        assert "hunter2" not in response.text
    assert server.call("GET", "conversations") == []


def test_the_home_is_private_to_its_owner(app):
    home = app.settings.home
    assert [stat.S_IMODE(path.stat().st_mode) for path in (home, home / "token", home / "secret.key")] == [
        0o700,
        0o600,
        0o600,
    ]
