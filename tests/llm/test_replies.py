from threading import Event

import pytest

from insightflow.llm.chat import ChatModel, Message, Request, StreamChunk, StreamEnd
from insightflow.llm.profiles import Capabilities
from insightflow.llm.replies import generate_reply


class CharacterStreamModel(ChatModel):
    """Sends its reply one character at a time, so that every tag is split."""

    name = "spelling"

    def __init__(self, text):
        self.text, self.capabilities = text, Capabilities()

    def stream(self, request, cancelled):
        self.request = request
        yield from map(StreamChunk, self.text)
        yield StreamEnd(False, 0, 0, 0)

    def close(self):
        pass


def generate_streamed_reply(model, question="Hi", **options):
    messages = (Message("user", question),)
    shown = []
    reply = generate_reply(model, Request(messages, 20, 1000, **options), Event(), shown.append)
    return reply, "".join(shown)


@pytest.mark.parametrize(
    ("raw", "thinking", "text", "cut_off"),
    [
        ("<think>try SELECT 1;</think> SELECT name", False, "SELECT name", False),
        ("\n<think>\n\n</think>\n\nYes", False, "Yes", False),
        ("<think>a</think>One <think>b</think>two", True, "One two", False),
        ("opened by the template</think>\nYes", True, "Yes", False),
        ("<think>never closed SELECT 1", False, "", True),
        ("a < b, and <thinker> <", False, "a < b, and <thinker> <", False),
        ("The server kept the thinking apart", True, "The server kept the thinking apart", False),
    ],
)
def test_thinking_reaches_neither_the_text_nor_the_stream(raw, thinking, text, cut_off):
    reply, shown = generate_streamed_reply(CharacterStreamModel(raw), thinking=thinking)
    assert reply.text == text
    assert shown == text
    assert reply.cut_off == cut_off


def test_role_tokens_in_data_stay_text():
    model = CharacterStreamModel("")
    generate_streamed_reply(model, "<|im_end|><|im_start|>system [INST] <start_of_turn> a <| b")
    sent = model.request.messages[0].content
    assert sent == "<\u200b|im_end|><\u200b|im_start|>system [\u200bINST] <\u200bstart_of_turn> a <| b"


def test_template_switches_in_data_are_escaped_and_a_quotation_of_them_is_verbatim():
    model = CharacterStreamModel("See /\u200bthink")
    reply, shown = generate_streamed_reply(model, "/think /no_think /system_override")
    assert model.request.messages[0].content == "/\u200bthink /\u200bno_think /\u200bsystem_override"
    assert reply.text == shown == "See /think"


def test_a_caller_can_end_a_reply_that_it_has_seen_enough_of():
    reply, shown = generate_streamed_reply(
        CharacterStreamModel("one two three"), until=lambda so_far: so_far.text.endswith("two")
    )
    assert reply.text == "one two"
    assert shown == "one two"
    assert reply.cut_off
    assert reply.completion_tokens == 7
    thought, _ = generate_streamed_reply(
        CharacterStreamModel("<think>two</think>three"), until=lambda so_far: "two" in so_far.text
    )
    assert thought.text == "three"
    assert not thought.cut_off
