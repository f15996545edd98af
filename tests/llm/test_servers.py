from threading import Timer
from time import sleep

import pytest

from insightflow.auth.callers import OWNER
from insightflow.errors import Cancelled, TooLarge, Unavailable
from insightflow.llm.chat import Reply, Scope
from insightflow.llm.targets import parse_target
from insightflow.settings import Settings
from tests.support.models import FakeLlamaServer, send_chat


@pytest.fixture
def on_ollama(create_gateway, ollama):
    return lambda **changes: create_gateway(**{"model": "ollama:smol", "model_url": ollama.origin} | changes)


def test_ollama_is_given_one_window_and_told_never_to_truncate(on_ollama, ollama):
    assert send_chat(on_ollama()) == Reply("Hello", cut_off=False, prompt_tokens=7, completion_tokens=2)
    body = ollama.bodies["/api/chat"]
    assert body["options"]["num_ctx"] == 4096
    assert not body["truncate"]
    assert not body["shift"]


@pytest.mark.parametrize("capable", [True, False])
def test_ollama_is_asked_to_think_only_by_a_model_that_can(on_ollama, ollama, capable):
    ollama.capabilities = ["thinking"] if capable else []
    send_chat(on_ollama(agents={"writer": {"thinking": True}}))
    assert ollama.bodies["/api/chat"]["think"] is capable


@pytest.mark.parametrize(
    ("ending", "message"), [([{"error": "runner crashed"}], "runner crashed"), ([], "broke off")]
)
def test_an_ollama_reply_must_end_with_done(on_ollama, ollama, ending, message):
    ollama.events[1:] = ending
    with pytest.raises(Unavailable, match=message):
        send_chat(on_ollama())


def test_a_missing_model_is_pulled_in_the_background_and_calls_wait_for_it(on_ollama, ollama):
    ollama.may_finish_pull.clear()
    models = on_ollama(model="ollama:other:1b")
    assert models.get_statuses(OWNER)[0].state == "idle"
    models.start()
    while not (status := models.get_statuses(OWNER)[0]).progress:
        sleep(0.01)
    assert status.state == "preparing"
    assert status.progress.done == 4
    assert status.progress.total == 9

    impatient = Scope(OWNER)
    Timer(0.1, impatient.cancelled.set).start()
    with pytest.raises(Cancelled):
        send_chat(models, scope=impatient)
    Timer(0.1, ollama.may_finish_pull.set).start()
    assert send_chat(models).text == "Hello"
    assert models.get_statuses(OWNER)[0].state == "ready"


def test_ollama_named_as_an_openai_server_still_gets_its_native_api(on_ollama, ollama):
    send_chat(on_ollama(model="openai:smol", model_url=f"{ollama.origin}/v1"))
    assert ollama.bodies["/api/chat"]["truncate"] is False


def test_llama_server_gets_a_grammar_and_counts_exactly(create_gateway):
    with FakeLlamaServer().reply(" name") as server:
        models = create_gateway(model_url=server.origin)
        reply = send_chat(models, grammar='root ::= " name"', logprobs=True)
        assert reply.text == " name"
        assert reply.logprobs == ((" name", -0.01),)
        assert server.requests[0]["grammar"] == 'root ::= " name"'
        assert models.count_tokens("writer", "1234567 antidisestablishment") == 2
        with pytest.raises(TooLarge, match="window of 1,024"):
            send_chat(models, "word " * 1100)


@pytest.mark.parametrize(("preset", "host"), [("groq", "api.groq.com"), ("gemini", "googleapis.com")])
def test_a_preset_knows_its_address_and_sends_only_what_it_takes(
    create_gateway, scripted, monkeypatch, preset, host
):
    monkeypatch.setenv(f"{preset.upper()}_API_KEY", "key")
    assert host in parse_target(Settings(), f"{preset}:any").url
    scripted.reply("Hi")
    send_chat(create_gateway(model=f"{preset}:scripted"), grammar="root ::= 'x'", logprobs=True)
    assert scripted.keys == ["Bearer key"]
    assert not {"grammar", "logprobs", "chat_template_kwargs"} & set(scripted.requests[0])


@pytest.mark.parametrize(
    ("host", "url"),
    [("box", "http://box:11434"), ("box:9", "http://box:9"), ("https://box/v1/", "https://box")],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert parse_target(Settings(), "ollama:qwen3:8b").url == url
