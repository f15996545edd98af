from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from pydantic import BaseModel

from insightflow.auth.callers import OWNER
from insightflow.db.store import Store
from insightflow.db.tables.models import model_calls
from insightflow.errors import Cancelled, InvalidInput, TooLarge, Unavailable
from insightflow.llm.chat import Message, Reply, Scope
from insightflow.llm.gateway import LLMGateway
from insightflow.settings import Settings
from tests.support.models import send_chat
from tests.support.scripted import CutOff, Disconnect, Fail, ScriptedModel, Stall


class Route(BaseModel):
    agent: str


def request_route(models):
    return models.generate_structured(
        "supervisor", [Message("user", "Which?")], Route, Scope(OWNER), max_tokens=20
    )


def list_logged_calls(store):
    with store.read() as connection:
        return connection.execute(sa.select(model_calls).order_by(model_calls.c.id)).all()


def test_a_reply_streams_and_is_counted(models, scripted):
    scripted.reply("one two\u2028three")
    pieces = []
    reply = send_chat(models, "count up", on_text=pieces.append)
    assert reply == Reply("one two\u2028three", cut_off=False, prompt_tokens=2, completion_tokens=3)
    assert pieces == ["one", " two", "\u2028three"]


def test_a_reply_that_runs_out_of_tokens_says_so(models, scripted):
    scripted.reply(CutOff("SELECT na"))
    assert send_chat(models).cut_off


def test_each_agent_has_its_own_model_temperature_and_thinking(create_gateway, scripted):
    with ScriptedModel().reply_when("", "other") as other:
        own = {"model": "openai:big", "url": other.url, "temperature": 0.7, "thinking": True}
        models = create_gateway(agents={"critic": own}, model_api_key="main-key", thinking_tokens=100)
        scripted.reply("main")
        assert [send_chat(models, agent=agent).text for agent in ("critic", "writer")] == ["other", "main"]
        send_chat(models, agent="critic", temperature=0)
    sent = [
        (
            body["model"],
            body["temperature"],
            body["chat_template_kwargs"]["enable_thinking"],
            body["max_tokens"],
        )
        for body in other.requests + scripted.requests
    ]
    assert sent == [("big", 0.7, True, 120), ("big", 0.6, True, 120), ("scripted", 0, False, 20)]
    assert scripted.keys == ["Bearer main-key"]
    assert other.keys == [None, None]
    assert [(status.model, status.agents) for status in models.get_statuses(OWNER)[:2]] == [
        ("openai:scripted", []),
        ("openai:big", ["critic"]),
    ]


def test_an_agent_is_set_up_from_the_environment(monkeypatch):
    monkeypatch.setenv("INSIGHTFLOW_AGENTS__ANALYST__THINKING", "true")
    assert Settings().agents["analyst"].thinking


def test_a_prompt_that_fills_the_budget_is_sent_whole_and_a_longer_one_is_refused(create_gateway, scripted):
    models = create_gateway(token_budget=600)
    fits = "word " * models.get_prompt_budget("writer", 20)
    scripted.reply("fine")
    send_chat(models, fits)
    with pytest.raises(TooLarge, match=r"has 700 tokens.* window of 600"):
        send_chat(models, "word " * 700)
    assert scripted.prompts == [fits]


def test_a_server_with_a_smaller_window_lowers_the_budget(models, scripted):
    scripted.listed[0]["max_model_len"] = 1000
    assert 400 < models.get_prompt_budget("writer", 200) < 800


def test_an_overflow_that_only_the_server_sees_is_too_large(models, scripted):
    scripted.reply(Fail(400, "request (9000 tokens) exceeds the available context size (8192 tokens)"))
    with pytest.raises(TooLarge):
        send_chat(models)


@pytest.mark.parametrize("before", ["", "half a"], ids=["while it reads the prompt", "in mid-reply"])
def test_cancelling_drops_the_connection(models, scripted, store, before):
    scripted.reply(stall := Stall(before))
    scope = Scope(OWNER)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(send_chat, models, scope=scope)
        assert stall.reached.wait(10)
        scope.cancelled.set()
        assert isinstance(call.exception(10), Cancelled)
    assert scripted.client_disconnected.wait(10)
    assert [row.error for row in list_logged_calls(store)] == ["Stopped."]


def test_a_stalled_server_times_out_and_is_not_asked_again(create_gateway, scripted):
    models = create_gateway(model_timeout=0.5)
    scripted.reply(Stall("half"))
    with pytest.raises(Unavailable, match="INSIGHTFLOW_MODEL_TIMEOUT"):
        send_chat(models)
    assert len(scripted.requests) == 1


def test_transient_errors_are_retried_a_bounded_number_of_times(models, scripted):
    busy = Fail(429, "busy", {"Retry-After": "0"})
    scripted.reply(Fail(503), busy, "there", busy, busy, busy)
    assert send_chat(models).text == "there"
    with pytest.raises(Unavailable, match="HTTP 429: busy"):
        send_chat(models)
    assert len(scripted.requests) == 6


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Fail(400, "bad key-123 here"), r"HTTP 400: bad \*\*\* here"),
        (Fail(401), "INSIGHTFLOW_MODEL_API_KEY"),
        (Fail(404), "It offers: scripted, scripted-embedder"),
        (Fail(429, "quota", {"Retry-After": "3600"}), "quota"),
        (Disconnect("half a"), "broke off"),
    ],
)
def test_a_permanent_error_is_reported_without_a_retry(create_gateway, scripted, reply, message):
    scripted.reply(reply)
    with pytest.raises(Unavailable, match=message):
        send_chat(create_gateway(model_api_key="key-123"))
    assert len(scripted.requests) == 1


def test_a_server_that_is_down_is_named_without_its_password(create_gateway, store):
    with ScriptedModel() as gone:
        url = gone.url.replace("//", "//me:hunter2@")
    models = create_gateway(model_url=url, model_retries=0)
    with pytest.raises(Unavailable, match=f"Cannot reach the model server at {gone.url}"):
        send_chat(models)
    assert models.get_statuses(OWNER)[0].state == "failed"
    assert [row.model for row in list_logged_calls(store)] == ["openai:scripted"]


def test_a_proxy_in_the_environment_never_sees_a_local_prompt(models, scripted, monkeypatch):
    with ScriptedModel() as proxy:
        monkeypatch.setenv("http_proxy", proxy.origin)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("NO_PROXY", "")
        scripted.reply("direct")
        assert send_chat(models).text == "direct"


def test_a_field_that_the_server_refuses_is_left_out_from_then_on(models, scripted):
    scripted.reply(Fail(400, "Unrecognized request argument: chat_template_kwargs"), "one", "two")
    assert [send_chat(models).text, send_chat(models).text] == ["one", "two"]
    assert ["chat_template_kwargs" in body for body in scripted.requests] == [True, False, False]


def test_structured_output_sends_the_schema_and_reads_through_a_fence(models, scripted):
    scripted.reply('<think>{"agent": "no"}</think>```json\n{"agent": "analyst"}\n```')
    assert request_route(models) == Route(agent="analyst")
    assert scripted.requests[0]["response_format"]["json_schema"]["schema"]["required"] == ["agent"]


def test_a_model_that_ignores_the_schema_is_shown_it_once(models, scripted):
    scripted.reply("The analyst.", {"agent": "analyst"}, "None.", {"who": 1})
    assert request_route(models) == Route(agent="analyst")
    assert '"required": ["agent"]' in scripted.prompts[1]
    with pytest.raises(Unavailable, match="twice"):
        request_route(models)


@pytest.mark.parametrize("on_postgres", [False, True])
def test_the_log_holds_counts_but_no_question_or_prompt(request, settings, scripted, on_postgres):
    url = request.getfixturevalue("postgres_url") if on_postgres else None
    store = Store(Settings(home=settings.home, database_url=url))
    models = LLMGateway(settings, store)
    scope = Scope(OWNER, question="Who paid with 4111 1111 1111 1111?", turn_id="turn")
    scripted.reply("two words", Fail(400, "no"))
    send_chat(models, "private row text", scope=scope)
    with pytest.raises(Unavailable):
        send_chat(models, scope=scope)
    first, second = list_logged_calls(store)
    assert first.agent == "writer"
    assert first.model == "openai:scripted"
    assert first.temperature == 0
    assert first.error is None
    assert "Who paid" not in repr(first)
    assert "HTTP 400" in second.error
    assert "private" not in repr([first, second])
    usage = models.get_usage("turn")
    assert usage.model_calls == 2
    assert usage.prompt_tokens == 3
    assert usage.completion_tokens == 2
    assert models.get_usage("another").model_calls == 0
    store.close()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "qwen3:8b"}, "ollama:TAG"),
        ({"model": "hf:not a/repo/at all"}, "hf:ORG/REPO"),
        ({"model": __file__}, "not a GGUF file"),
        ({"model_url": None}, "INSIGHTFLOW_MODEL_URL"),
        ({"model_url": "localhost:8080"}, "must look like http://"),
        ({"model_url": "http://127.0.0.1:port/v1"}, "must look like http://"),
        ({"model": "groq:any"}, "GROQ_API_KEY"),
    ],
)
def test_a_bad_model_setting_names_the_remedy(create_gateway, monkeypatch, changes, message):
    monkeypatch.delenv("GROQ_API_KEY", raising=False)
    with pytest.raises(InvalidInput, match=message):
        send_chat(create_gateway(**changes))
