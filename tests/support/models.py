"""Fake Ollama, llama-server and model hub servers, and a helper that calls the gateway."""

import hashlib
import json
from dataclasses import dataclass, field
from threading import Event

from insightflow.auth.callers import OWNER
from insightflow.llm.calibration import TEST_PROMPT
from insightflow.llm.chat import Message, Scope
from tests.support.loopback import LoopbackServer
from tests.support.scripted import ScriptedModel, embed_bag_of_words

SMALL_MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
MINILM = "hf:Xenova/all-MiniLM-L6-v2"


def send_chat(models, text="Hello", *, agent="writer", scope=None, max_tokens=20, **options):
    messages = [Message("user", text)]
    return models.chat(agent, messages, scope or Scope(OWNER), max_tokens=max_tokens, **options)


class FakeLlamaServer(ScriptedModel):
    def __init__(self):
        super().__init__()
        self.listed = [{"id": "scripted", "owned_by": "llamacpp"}]
        self.slot_count = 1

    def handle_request(self, exchange):
        match exchange.path:
            case "/props":
                exchange.send_json(
                    {"default_generation_settings": {"n_ctx": 1024}, "total_slots": self.slot_count}
                )
            case "/tokenize":
                exchange.send_json({"tokens": list(range(len(exchange.body["content"].split())))})
            case _:
                super().handle_request(exchange)


class FakeOllama(LoopbackServer):
    DONE = ({"done": True, "done_reason": "stop", "prompt_eval_count": 7, "eval_count": 2},)

    def __init__(self):
        super().__init__()
        self.installed, self.pull_errors, self.capabilities = {"smol"}, {}, ["completion"]
        self.events = [{"message": {"content": "Hello"}}, *self.DONE]
        self.test_events = [{"message": {"content": "OK"}}, *self.DONE]
        self.bodies = {}
        self.may_finish_pull = Event()
        self.may_finish_pull.set()

    def handle_request(self, exchange):
        body = self.bodies[exchange.path] = exchange.body
        match exchange.path:
            case "/v1/models":
                exchange.send_json({"data": [{"id": tag, "owned_by": "library"} for tag in self.installed]})
            case "/api/version":
                exchange.send_json({"version": "0.30.0"})
            case "/api/tags" | "/api/ps":
                exchange.send_json({"models": [{"name": tag, "digest": "ab" * 32} for tag in self.installed]})
            case "/api/show" if body["model"] in self.installed:
                model_info = {"general.architecture": "llama", "llama.context_length": 4096}
                exchange.send_json({"model_info": model_info, "capabilities": self.capabilities})
            case "/api/pull" if body["model"] in self.pull_errors:
                self._stream(exchange, [{"error": self.pull_errors[body["model"]]}])
            case "/api/pull":
                self.installed.add(body["model"])
                self._stream(exchange, [{"status": "pulling", "total": 9, "completed": 4}])
                exchange.wait_for(self.may_finish_pull)
                exchange.write('{"status": "success"}')
            case "/api/chat":
                is_connection_test = body["messages"][0]["content"].startswith(TEST_PROMPT)
                self._stream(exchange, self.test_events if is_connection_test else self.events)
            case "/api/embed":
                exchange.send_json({"embeddings": [embed_bag_of_words(text) for text in body["input"]]})
            case _:
                exchange.send_json({"error": "not found"}, 404)

    def _stream(self, exchange, events):
        exchange.start_response("application/x-ndjson")
        exchange.write("".join(json.dumps(event) + "\n" for event in events))


@dataclass
class Repository:
    files: dict = field(default_factory=lambda: {"model-Q4_K_M.gguf": b"GGUF weights"})
    status: int = 200  # for its listing
    file_status: int = 200


class FakeHub(LoopbackServer):
    """It answers 403 for any repository that it has not been given."""

    COMMIT = "c" * 40

    def __init__(self):
        super().__init__()
        self.repositories, self.paths = {}, []

    def handle_request(self, exchange):
        self.paths.append(exchange.path)
        name, _, file = exchange.path.removeprefix("/api/models")[1:].partition("/resolve/main/")
        repository = self.repositories.get(name, Repository(status=403, file_status=403))
        if (status := repository.file_status if file else repository.status) != 200:
            return exchange.start_response("text/plain", status)
        if not file:
            return exchange.send_json(
                {"id": name, "siblings": [{"rfilename": filename} for filename in repository.files]}
            )
        content = repository.files[file]
        headers = {
            "Content-Length": len(content),
            "ETag": hashlib.sha256(content).hexdigest(),
            "X-Repo-Commit": self.COMMIT,
        }
        exchange.start_response("application/octet-stream", headers=headers)
        return exchange.command == "GET" and exchange.wfile.write(content)
