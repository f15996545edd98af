"""Model status and failures, as the API's callers see them."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from insightflow.auth.callers import OWNER
from insightflow.llm import registry
from tests.support.people import register_user
from tests.support.scripted import Fail, ScriptedModel
from tests.support.server import wait_until


def wait_for_state(models, state):
    wait_until(lambda: models.get_statuses(OWNER)[0].state == state)
    return models.get_statuses(OWNER)[0]


def test_thirty_turns_reach_the_model_in_parallel(settings, scripted, request):
    barrier = Barrier(30, timeout=120)  # released only when all the requests are in progress
    settings.model_slots = None
    scripted.auxiliary["routing"].default = {"intent": "general"}
    scripted.reply_when("", lambda prompt: f"Reply {barrier.wait()}")
    server = request.getfixturevalue("server")
    with ThreadPoolExecutor(30) as pool:
        answers = pool.map(server.ask, ["Write a poem about rain."] * 30)
        assert len({answer["text"] for answer in answers}) == 30


def test_the_route_says_which_models_are_in_use_and_why(model_and_server):
    listed = model_and_server[1].call("GET", "models")
    assert [(each["role"], each["model"], each["reason"]) for each in listed] == [
        ("chat", "openai:scripted", "Named in the settings."),
        ("embedding", "openai:scripted-embedder", "Named in the settings."),
    ]


def test_the_test_route_makes_a_real_call_for_admins_only(model_and_server):
    scripted, server = model_and_server
    assert [each["state"] for each in server.call("POST", "models/test")] == ["ready", "ready"]
    scripted.connection_test.reply(Fail(401))
    assert "refused the API key" in server.call("POST", "models/test")[0]["error"]
    assert server.call("POST", "models/test")[0]["error"] is None
    assert register_user(server, "Member One").http.post("models/test").status_code == 403


@pytest.mark.parametrize("status", [400, 401, 404, 413])
def test_a_member_sees_no_server_address_or_model_list(model_and_server, monkeypatch, status):
    scripted, server = model_and_server
    member = register_user(server, f"Member {status}")
    failure = Fail(status, f"scripted-embedder is at {scripted.origin}")
    monkeypatch.setattr(scripted.auxiliary["routing"], "default", failure)
    scripted.reply_when("", failure)
    answer = member.ask("What is a haiku?")
    assert answer["status"] == "failed"
    visible = f"{answer} {member.replay_turn(answer['turn_id'])} {member.call('GET', 'models')[0]}"
    assert scripted.origin.removeprefix("http://") not in visible
    assert "scripted-embedder" not in visible


@pytest.mark.parametrize(("status", "expected"), [(404, "has no model"), (401, "refused the API key")])
def test_a_model_that_does_not_answer_is_failed_with_the_reason(models, scripted, status, expected):
    scripted.connection_test.default = Fail(status)
    models.start()
    assert expected in wait_for_state(models, "failed").error


def test_the_error_clears_when_a_late_server_starts(create_gateway, monkeypatch):
    monkeypatch.setattr(registry, "RECHECK_SECONDS", 0)
    with ScriptedModel() as stopped:
        port = stopped.port
    models = create_gateway(model_url=stopped.url, model_retries=0)
    models.start()
    assert "Cannot reach" in wait_for_state(models, "failed").error
    with ScriptedModel(port):
        assert wait_for_state(models, "ready").error is None
