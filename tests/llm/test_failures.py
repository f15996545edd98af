"""A model server that crashes, hangs or sends malformed data: a clear error, and the next call works."""

import json
from itertools import repeat

import pytest

from insightflow.errors import Unavailable
from insightflow.llm.replies import EmptyReply
from tests.support.models import send_chat
from tests.support.scripted import Disconnect, ScriptedModel, Stall

NOT_A_MODEL = "did not answer as a model server does"
DONE = b'data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}\n\ndata: [DONE]\n\n'


class MalformedReplyServer(ScriptedModel):
    """Sends `chunks` in place of its next reply."""

    chunks = None

    def handle_request(self, exchange):
        if self.chunks is None or exchange.path != "/v1/chat/completions":
            return super().handle_request(exchange)
        chunks, self.chunks = self.chunks, None
        exchange.start_response("text/event-stream")
        return exchange.wfile.writelines(chunks)


def build_event(**fields):
    return f"data: {json.dumps(fields)}\n\n".encode()


def build_content_event(content, **choice):
    return build_event(choices=[{"delta": {"content": content}, **choice}])


@pytest.fixture
def scripted():
    with MalformedReplyServer() as model:
        yield model


RUBBISH = {
    "a web page": [b"<html><body>Welcome to the router</body></html>"],
    "bytes": [bytes(range(256))],
    "broken JSON": [b'data: {"choices": [\n\n', DONE],
    "JSON nested without end": [b"data: " + b"[" * 100_000 + b"\n\n"],
    "a list": [b"data: [1]\n\n", DONE],
    "a log probability that is no number": [
        build_content_event("a", logprobs={"content": [{"token": "a", "logprob": float("nan")}]}),
        DONE,
    ],
    "a line without end": repeat(b"a" * 100_000),
}


@pytest.mark.parametrize("kind", RUBBISH)
def test_a_malformed_response_is_reported_and_the_next_call_works(models, scripted, kind):
    scripted.chunks = RUBBISH[kind]
    with pytest.raises(Unavailable, match=NOT_A_MODEL):
        send_chat(models)
    scripted.reply("Better")
    assert send_chat(models).text == "Better"


@pytest.mark.parametrize("garbled", [{"message": {"content": 7}}, {"done": True, "eval_count": "two"}])
def test_a_malformed_ollama_response_is_reported(create_gateway, ollama, garbled):
    ollama.events = [garbled]
    with pytest.raises(Unavailable, match=NOT_A_MODEL):
        send_chat(create_gateway(model="ollama:smol", model_url=ollama.origin))


@pytest.mark.filterwarnings("ignore:Failed to extract usage")
@pytest.mark.parametrize("token_count", ["many", 10**30])
def test_malformed_usage_counts_as_zero(models, scripted, token_count):
    scripted.chunks = [build_content_event("a"), build_event(usage={"prompt_tokens": token_count}), DONE]
    assert send_chat(models).prompt_tokens == 0


def test_content_that_is_not_text_is_an_empty_reply(models, scripted):
    scripted.chunks = [build_content_event(7), DONE]
    with pytest.raises(EmptyReply):
        send_chat(models)


def test_an_error_event_within_the_stream_is_reported(models, scripted):
    scripted.chunks = [build_content_event("a"), build_event(error={"message": "out of memory"})]
    with pytest.raises(Unavailable, match="out of memory"):
        send_chat(models)


def test_a_reply_without_end_is_cut_off(models, scripted):
    scripted.chunks = repeat(build_content_event("and so on " * 10))
    reply = send_chat(models)
    assert reply.cut_off
    assert len(reply.text) < 20_000
    assert scripted.client_disconnected.wait(10)


def test_characters_that_cannot_be_stored_are_left_out(models, scripted):
    scripted.chunks = [build_content_event("a\0b \ud83d c"), DONE]
    assert send_chat(models).text == "ab ? c"


def test_a_turn_fails_with_the_cause_and_the_conversation_goes_on(settings, scripted, request):
    settings.model_timeout = 1.5
    server, conversation = request.getfixturevalue("server"), None
    for fault, cause in ((Disconnect("Rain"), "broke off"), (Stall("Rain"), "INSIGHTFLOW_MODEL_TIMEOUT")):
        scripted.queue_route("general").reply_when("", fault)
        answer = server.ask("Write a poem about rain.", conversation_id=conversation)
        assert answer["status"] == "failed"
        assert cause in answer["text"]
        conversation = answer["conversation_id"]
    assert len(scripted.requests) == 3 + 1  # a broken reply is tried again, and a hung server is not
    scripted.queue_route("general").reply_when("", "Rain falls.")
    assert server.ask("Write a poem about rain.", conversation_id=conversation)["text"].endswith(
        "Rain falls."
    )
