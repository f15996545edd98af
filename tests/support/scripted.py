"""A model that says what a test tells it to, over the OpenAI-compatible API on a loopback port.

A reply is a string, a dict (sent as JSON), a CallTool, CutOff, Fail, Break or Stall, or a function that
takes the prompt and returns one of those. Queued replies are used first, then the newest rule that matches.

An auxiliary call (routing, summarising rows) is recognised by the start of its system message. It has its
own queue and a default reply, and is recorded apart, so that a test scripts only the calls that it is about.

The model lists itself as small, with a window of 8,192 tokens, so it is offered no tools. For a tool loop,
set `settings.step_budget`; for parallel calls, `settings.model_slots`.
"""

import json
import re
import zlib
from collections import deque
from dataclasses import dataclass, field
from threading import Event, Lock

from insightflow.llm.calibration import TEST_PROMPT
from tests.support.loopback import LoopbackServer

DIMENSIONS = 256


@dataclass
class CallTool:
    name: str
    arguments: dict


@dataclass
class AuxiliaryCall:
    system_prefix: str
    default: object  # a reply
    queue: deque = field(default_factory=deque)
    requests: list = field(default_factory=list)
    prompt_suffix: str = ""  # for a call that continues another call's conversation

    def reply(self, *replies):
        self.queue.extend(replies)

    @property
    def prompts(self):
        return [get_prompt(body) for body in self.requests]


@dataclass
class CutOff:
    """The model runs out of tokens after this text."""

    text: str


@dataclass
class Disconnect:
    """The connection drops after this text."""

    text: str = ""


@dataclass
class Fail:
    """An HTTP error. The transport retries a 429 or a 5xx, but not a 400."""

    status: int = 400
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)


@dataclass
class Stall:
    """Send `before`, set `reached`, wait until `release` is set, then send `after`."""

    before: str = ""
    after: str = ""
    reached: Event = field(default_factory=Event)
    release: Event = field(default_factory=Event)


def get_prompt(body):
    return "\n".join(message.get("content") or "" for message in body["messages"])


def _summarize_rows(prompt):
    """State a single cell. Any other result gets an empty reply, and so the analyst's fallback text."""
    cell = re.search(r"Result, 1 row:\n(\w+)\n(.+)\nAnswer.*:\Z", prompt)
    return f"The {cell[1].replace('_', ' ')} is {cell[2]}." if cell and cell[2] != "(empty)" else ""


def embed_bag_of_words(text, salt=""):
    vector = [0.0] * DIMENSIONS
    for word in re.findall(r"\w+", text.lower()) or [""]:
        vector[zlib.crc32((salt + word).encode()) % DIMENSIONS] += 1
    return vector


class ScriptedModel(LoopbackServer):
    def __init__(self, port=0):
        super().__init__(port)
        self.url = f"{self.origin}/v1"
        self.settings = {
            "model": "openai:scripted",
            "model_url": self.url,
            "embedding_model": "openai:scripted-embedder",
            "embedding_url": self.url,
            "reranker": "off",
            "model_slots": 1,  # queued replies are consumed in order
            "model_reasoning": "optional",
        }
        self.env = {f"INSIGHTFLOW_{name.upper()}": str(value) for name, value in self.settings.items()}
        self.listed = [
            {"id": "scripted", "max_model_len": 8192, "meta": {"n_params": 10**9}},
            {"id": "scripted-embedder"},
        ]
        self.connection_test = AuxiliaryCall(TEST_PROMPT, "OK")
        self.requests = []  # bodies of chat requests
        self.keys = []  # their Authorization headers
        self.embedded = []  # the texts of each embedding request
        self.on_embed = lambda texts: None  # may return a Fail or a Stall
        self.unscripted = []
        self.auxiliary = {}  # name: AuxiliaryCall
        self.auxiliary["memory"] = AuxiliaryCall("You maintain a user's saved statements.", {"replaces": []})
        self.auxiliary["chat"] = AuxiliaryCall("You are InsightFlow.", "Glad to help.")
        self.intents = {"Hello": "chat", "Thanks": "chat", "Write a poem": "general"}  # by a message's start
        self.auxiliary["routing"] = AuxiliaryCall("You route messages", self._choose_default_route)
        passing = dict.fromkeys(["grounded", "accurate", "complete", "clear"], "yes") | {"feedback": ""}
        self.auxiliary["judge"] = AuxiliaryCall("You check an answer against its evidence.", passing)
        self.auxiliary["search_query"] = AuxiliaryCall(
            "Rewrite a question as a search query", {"sample_language": "English", "query": ""}
        )
        self.auxiliary["web_search"] = AuxiliaryCall(
            "Plan one web search", {"kind": "fact", "period": "any", "query": ""}
        )
        self.auxiliary["summary"] = AuxiliaryCall("You answer a colleague's question", _summarize_rows)
        self.auxiliary["combination"] = AuxiliaryCall("You combine tables", "NONE")
        self.auxiliary["table_choice"] = AuxiliaryCall("You decide whether a question needs", {"table": 0})
        self.auxiliary["table_query"] = AuxiliaryCall("You query a table from a document", "NONE")
        self.auxiliary["translation"] = AuxiliaryCall("You translate a notice.", "")
        self.auxiliary["sql_judge"] = AuxiliaryCall(
            "You write one read-only SQL query", "Yes", prompt_suffix="Reply Yes or No."
        )
        self._queue, self._rules, self._lock = deque(), [], Lock()

    def reply(self, *replies):
        self._queue.extend(replies)
        return self

    def queue_route(self, intent="question", **fields):
        """Queue the supervisor's next decision."""
        self.auxiliary["routing"].reply({"intent": intent, **fields})
        return self

    def _choose_default_route(self, prompt):
        """A question for the best-matching database if SQL is scripted next, else for the default source."""
        context, _, message = prompt.rpartition("Message: ")
        for start, intent in self.intents.items():
            if message.startswith(start):
                return {"intent": intent, "sources": []}
        directory = context.partition("\nDatabases, ")[2].partition("\n")[2]
        if message.startswith("Remember that"):
            return {"intent": "remember"}
        databases = dict(re.findall(r"^- (.+?): (.*)$", re.split(r"\n(?!- )", directory)[0], re.M))
        words = re.findall(r"\w{4,}", message.lower())
        scores = {name: sum(word[:5] in line.lower() for word in words) for name, line in databases.items()}
        with self._lock:
            upcoming = [*self._queue][:1] or [
                reply for substring, reply in self._rules if substring and substring in message
            ]
        if upcoming and isinstance(upcoming[0], str | Stall):
            is_database_question = "SELECT" in str(upcoming[0]).upper()
        else:
            is_database_question = any(scores.values())
        is_first_choice = "did not hold the answer" not in context
        chosen = sorted(scores, key=scores.get, reverse=True)[: is_database_question and is_first_choice]
        return {"intent": "question", "sources": chosen}

    def reply_when(self, substring, reply):
        self._rules.insert(0, (substring, reply))
        return self

    @property
    def prompts(self):
        return [get_prompt(body) for body in self.requests]

    def __exit__(self, error_type, *rest):
        super().__exit__()
        if self.unscripted and error_type is None:
            raise AssertionError("No reply was scripted for:\n" + "\n---\n".join(self.unscripted))

    def handle_request(self, exchange):
        match exchange.path:
            case "/v1/models":
                exchange.send_json({"object": "list", "data": self.listed})
            case "/v1/embeddings":
                self._embed(exchange)
            case "/v1/chat/completions":
                self._chat(exchange)
            case _:
                _send_failure(exchange, Fail(404, "no such route"))

    def _embed(self, exchange):
        model, texts = exchange.body["model"], exchange.body["input"]
        is_connection_test = texts[0].endswith(TEST_PROMPT)
        if not is_connection_test:
            self.embedded.append(texts)
        match None if is_connection_test else self.on_embed(texts):
            case Fail() as failure:
                return _send_failure(exchange, failure)
            case Stall() as stall:
                stall.reached.set()
                exchange.wait_for(stall.release)
        rows = [{"index": n, "embedding": embed_bag_of_words(text, model)} for n, text in enumerate(texts)]
        return exchange.send_json({"data": rows})

    def _get_next_reply(self, exchange, prompt):
        with self._lock:
            for call in (self.connection_test, *self.auxiliary.values()):
                if prompt.startswith(call.system_prefix) and prompt.endswith(call.prompt_suffix):
                    call.requests.append(exchange.body)
                    return call.queue.popleft() if call.queue else call.default
            self.requests.append(exchange.body)
            self.keys.append(exchange.headers["Authorization"])
            if self._queue:
                return self._queue.popleft()
            for substring, reply in self._rules:
                if substring in prompt:
                    return reply
            self.unscripted.append(prompt)
            return Fail(400, "no reply was scripted")

    def _chat(self, exchange):
        prompt = get_prompt(exchange.body)
        reply = self._get_next_reply(exchange, prompt)
        reply = reply(prompt) if callable(reply) else reply
        if isinstance(reply, Fail):
            return _send_failure(exchange, reply)
        exchange.start_response("text/event-stream")
        match reply:
            case Stall():
                words = _send_text(exchange, reply.before)
                reply.reached.set()
                exchange.wait_for(reply.release)
                words += _send_text(exchange, reply.after)
            case Disconnect():
                return _send_text(exchange, reply.text)
            case CallTool():
                function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
                call = {"id": f"call_{len(self.requests)}", "type": "function", "function": function}
                _send_event(exchange, {"choices": [{"delta": {"tool_calls": [{"index": 0, **call}]}}]})
                words = 1
            case CutOff():
                words = _send_text(exchange, reply.text)
            case _:
                words = _send_text(exchange, reply if isinstance(reply, str) else json.dumps(reply))
        finish = "length" if isinstance(reply, CutOff) else "stop"
        _send_event(exchange, {"choices": [{"delta": {}, "finish_reason": finish}]})
        usage = {"prompt_tokens": len(prompt.split()), "completion_tokens": words}
        _send_event(exchange, {"choices": [], "usage": usage})
        return exchange.write("data: [DONE]\n\n")


def _send_text(exchange, text):
    words = re.findall(r"\s*\S+|\s+", text)
    for word in words:
        choice = {"delta": {"content": word}}
        if exchange.body.get("logprobs"):
            choice["logprobs"] = {"content": [{"token": word, "logprob": -0.01}]}
        _send_event(exchange, {"choices": [choice]})
    return len(words)


def _send_event(exchange, event):
    event = {"id": "reply", "object": "chat.completion.chunk", "created": 1, "model": "scripted"} | event
    exchange.write(f"data: {json.dumps(event, ensure_ascii=False)}\n\n")


def _send_failure(exchange, failure):
    exchange.send_json({"error": {"message": failure.message}}, failure.status, failure.headers)
