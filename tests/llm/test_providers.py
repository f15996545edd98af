"""Each provider's documented behaviour, replayed by a loopback server."""

import json
from pathlib import Path

import pytest
import yaml
from pydantic import BaseModel

from insightflow.auth.callers import OWNER
from insightflow.errors import ModelUnavailable, TooLarge
from insightflow.llm.chat import Message, Scope
from insightflow.llm.replies import EmptyReply
from insightflow.llm.targets import parse_target
from insightflow.settings import Settings
from tests.llm.test_tools import run_stock_question
from tests.support.models import send_chat
from tests.support.scripted import CallTool, CutOff, Fail, ScriptedModel

REASONING_TOKENS = 300


class Verdict(BaseModel):
    is_correct: bool


class FakeProvider(ScriptedModel):
    """`intercept(exchange)` answers a chat request and returns True, or leaves it to the script."""

    def __init__(self):
        super().__init__()
        self.listed, self.bodies = [], []
        self.intercept = lambda exchange: False

    def handle_request(self, exchange):
        if exchange.path == "/v1/chat/completions":
            self.bodies.append(exchange.body)
            if self.intercept(exchange):
                return
        super().handle_request(exchange)


def send_deltas(exchange, *deltas, finish_reason="stop"):
    exchange.start_response("text/event-stream")
    for choice in (*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": finish_reason}):
        exchange.write(f"data: {json.dumps({'choices': [{'index': 0, **choice}]})}\n\n")
    return True


def send_error(exchange, status, body, headers=None):
    exchange.send_json(body, status, headers)
    return True


def get_token_limit(body):
    return body.get("max_tokens") or body["max_completion_tokens"]


def ask_for_verdict(models):
    return models.generate_structured(
        "critic", [Message("user", "Is it?")], Verdict, Scope(OWNER), max_tokens=24
    )


@pytest.fixture
def scripted():
    with FakeProvider() as provider:
        yield provider


@pytest.fixture
def connect(create_gateway):
    defaults = {"model_api_key": "key", "model_reasoning": None, "model_slots": None}
    return lambda model, **changes: create_gateway(model=model, **defaults | changes)


def test_an_unknown_hosted_model_gets_generous_budgets_and_a_tool_loop(connect):
    profile = connect("openai:relay").get_profile("analyst")
    assert profile.prefix_budget == 16_384
    assert profile.context_budget == 8192
    assert profile.step_budget == 8
    assert profile.concurrency == 32


def test_a_small_model_is_recognised_by_its_name(connect):
    assert connect("openai:HuggingFaceTB/SmolLM3-3B").get_profile("analyst").step_budget == 1
    assert connect("openai:Qwen/Qwen3-30B-A3B").get_profile("analyst").step_budget == 8


@pytest.mark.parametrize(
    ("model", "effort"),
    [
        ("gemini-2.5-pro", "low"),
        ("gemini-3-pro-preview", "low"),
        ("gemini-3-flash-preview", "low"),
        ("gemini-2.5-flash", "none"),
    ],
)
def test_gemini_gets_only_a_reasoning_effort_that_it_accepts(connect, scripted, model, effort):
    error = [{"error": {"code": 400, "message": "Request contains an invalid argument."}}]
    scripted.intercept = lambda exchange: (
        exchange.body["reasoning_effort"] != effort and send_error(exchange, 400, error)
    )
    scripted.reply({"is_correct": True})
    assert ask_for_verdict(connect(f"gemini:{model}")) == Verdict(is_correct=True)
    [body] = scripted.bodies
    assert get_token_limit(body) == (24 if effort == "none" else 24 + 2048)
    assert body["response_format"]["type"] == "json_schema"


def test_gemini_gets_its_thought_signature_back(connect, scripted):
    signature = {"google": {"thought_signature": "c2ln"}}
    function = {"name": "get_stock", "arguments": '{"product": "kettle"}'}
    call = {"id": "call_1", "type": "function", "function": function, "extra_content": signature}
    scripted.intercept = lambda exchange: (
        len(scripted.bodies) == 1 and send_deltas(exchange, {"tool_calls": [call]})
    )
    scripted.reply("417")
    assert run_stock_question(connect("gemini:gemini-3-pro-preview")).text == "417"
    assert scripted.bodies[1]["messages"][1]["tool_calls"][0]["extra_content"] == signature


def test_geminis_rate_limit_delay_is_read_from_its_body(connect, scripted):
    error = [{"error": {"code": 429, "message": "Quota exceeded.", "details": [{"retryDelay": "3600s"}]}}]
    scripted.intercept = lambda exchange: send_error(exchange, 429, error)
    with pytest.raises(ModelUnavailable, match=r"HTTP 429: Quota exceeded\.$"):
        send_chat(connect("gemini:gemini-2.5-pro"))
    assert len(scripted.bodies) == 1


@pytest.mark.parametrize("model", ["groq:openai/gpt-oss-120b", "openai:gpt-5", "openai:o3", "openai:unknown"])
def test_a_model_that_always_reasons_gets_tokens_for_it(connect, scripted, model):
    scripted.intercept = lambda exchange: (
        get_token_limit(exchange.body) < REASONING_TOKENS
        and send_deltas(exchange, {"reasoning": "Let me see"}, finish_reason="length")
    )
    scripted.reply_when("", {"is_correct": True})
    models = connect(model)
    assert ask_for_verdict(models).is_correct
    assert ask_for_verdict(models).is_correct
    assert len(scripted.bodies) == (3 if model == "openai:unknown" else 2)
    assert scripted.bodies[-1].get("reasoning_effort") != "none"
    assert models.get_profile("critic").reasoning == "always"


def test_an_ollama_tag_that_always_reasons_is_found_by_the_first_test_call(connect, ollama):
    ollama.capabilities = ["thinking"]
    ollama.test_events[0] = {"message": {"content": "The user wants OK.\n</think>\n\nOK"}}
    send_chat(connect("ollama:smol", model_url=ollama.origin))
    assert ollama.bodies["/api/chat"]["think"] is True
    assert ollama.bodies["/api/chat"]["options"]["num_predict"] == 20 + 2048


def test_openais_reasoning_models_get_no_sampling_fields(connect, scripted):
    scripted.reply("Yes")
    send_chat(connect("openai:gpt-5"), logprobs=True)
    assert not {"logprobs", "temperature", "max_tokens", "chat_template_kwargs"} & set(scripted.bodies[0])


def test_a_403_for_log_probabilities_is_not_a_bad_key(connect, scripted):
    scripted.reply(Fail(403, "You are not allowed to request logprobs from this model"), "Yes", "No")
    models = connect("openai:my-deployment")
    assert send_chat(models, logprobs=True).text == "Yes"
    assert send_chat(models, logprobs=True).text == "No"
    assert ["logprobs" in body for body in scripted.bodies] == [True, False, False]
    assert not models.get_profile("analyst").supports_logprobs


def test_a_server_that_rejects_max_tokens_gets_max_completion_tokens(connect, scripted):
    scripted.reply(Fail(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."), "Yes")
    assert send_chat(connect("openai:my-deployment")).text == "Yes"
    assert scripted.bodies[1]["max_completion_tokens"] == 20


def test_groqs_413_is_a_rate_limit_that_lowers_the_budgets(connect, scripted):
    error = {"error": {"message": "Request too large on tokens per minute (TPM): Limit 8000, Requested 9000"}}
    scripted.intercept = lambda exchange: send_error(exchange, 413, error, {"x-ratelimit-limit-tokens": 8000})
    models = connect("groq:llama-3.3-70b-versatile")
    with pytest.raises(TooLarge, match="tokens a minute"):
        send_chat(models)
    assert models.get_profile("analyst").context_window == 8000


def test_a_groq_model_without_json_schema_is_shown_the_schema(connect, scripted):
    scripted.reply({"is_correct": False})
    assert not ask_for_verdict(connect("groq:llama-3.3-70b-versatile")).is_correct
    assert scripted.bodies[0]["response_format"] == {"type": "json_object"}
    assert "is_correct" in scripted.prompts[0]


def test_qwen3_with_thinking_on_is_not_decoded_greedily(connect, scripted):
    scripted.intercept = lambda exchange: send_deltas(
        exchange, {"reasoning_content": "SELECT 1?"}, {"content": "\n\nSELECT"}, {"content": " name"}
    )
    chunks = []
    models = connect("openai:Qwen/Qwen3-8B", agents={"writer": {"thinking": True}})
    assert send_chat(models, temperature=0, on_text=chunks.append).text == "SELECT name"
    assert chunks == ["SELECT", " name"]
    assert scripted.bodies[0]["temperature"] == 0.6
    assert scripted.bodies[0]["chat_template_kwargs"] == {"enable_thinking": True}


@pytest.mark.parametrize("reply", ["", " \n", "<think>Yes</think>", CutOff("")])
def test_an_empty_reply_is_an_error(connect, scripted, reply):
    scripted.reply_when("", reply)
    with pytest.raises(EmptyReply):
        send_chat(connect("openai:any"))


@pytest.mark.parametrize("model", ["groq:qwen/qwen3-32b", "gemini:gemini-2.5-flash", "openai:gpt-5"])
def test_each_provider_calls_tools(connect, scripted, model):
    scripted.reply(CallTool("get_stock", {"product": "kettle"}), "417")
    assert run_stock_question(connect(model)).text == "417"
    assert scripted.bodies[1]["messages"][-1]["content"] == "kettle: 417"


@pytest.mark.parametrize(
    ("model", "host"),
    [("groq:any", "api.groq.com"), ("gemini:any", "googleapis.com"), ("ollama:any", "//ollama:11434")],
)
def test_under_compose_each_provider_keeps_its_own_address(monkeypatch, model, host):
    compose = yaml.safe_load((Path(__file__).parents[2] / "compose.yaml").read_text())
    for name, value in compose["services"]["insightflow"]["environment"].items():
        if "MODEL" in name or "OLLAMA" in name:
            monkeypatch.setenv(name, value)
    assert host in parse_target(Settings(model=model, model_api_key="key"), model).url
