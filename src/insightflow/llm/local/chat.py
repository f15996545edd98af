"""llama.cpp in a child process, so that a crash in native code costs one reply and not the server."""

import json
import os
import secrets
import subprocess
import sys
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event, Lock
from typing import Any

from insightflow.db.home import prepare_home
from insightflow.errors import ModelUnavailable, Unavailable
from insightflow.llm.chat import (
    ChatModel,
    Request,
    StreamChunk,
    StreamEnd,
    build_warmup_request,
    get_stable_prefix,
)
from insightflow.llm.llama_cpp import LlamaCppChat
from insightflow.llm.local import engine, hardware
from insightflow.llm.local.prompt_cache import PromptCache
from insightflow.llm.local.slots import SlotAllocator
from insightflow.llm.profiles import CPU_WINDOW, GPU_WINDOW
from insightflow.llm.targets import Target
from insightflow.llm.transport import ServerError, TimedOut, Transport, list_models
from insightflow.processes import DETACHED_POPEN_OPTIONS
from insightflow.settings import Settings

_CPU_BATCH = 128  # llama.cpp notices a cancellation only between batches
_TEMPLATE_SUFFIX_TOKENS = 24  # what follows a prefix in a warm-up request, and is processed each time
_MAX_SPARE_SLOTS = 3
_MEMORY_PER_SPARE_TOKEN = 900_000  # six times Qwen3 8B's attention state for one token
# A space after a separator is part of the next token. Forbidding it forces improbable tokens.
_COMPACT_JSON = {"whitespace_flexible": False, "key_separator": ": ", "item_separator": ", "}
_MAX_METADATA_BYTES = 32 << 20


class EmbeddedChat(ChatModel):
    def __init__(self, path: Path, settings: Settings) -> None:
        self.name = f"embedded:{path.name}"
        self._path, self._settings = path, settings
        self._on_gpu = bool(engine.list_usable_gpus())
        self._window = settings.token_budget or (GPU_WINDOW if self._on_gpu else CPU_WINDOW)
        concurrency = settings.model_slots or 1
        spare_count = min(
            _MAX_SPARE_SLOTS, hardware.get_memory_bytes() // (self._window * _MEMORY_PER_SPARE_TOKEN)
        )
        self._slots = SlotAllocator(concurrency, 0 if self._on_gpu else spare_count)
        self._cache = PromptCache(prepare_home(settings.home), path, settings.prompt_cache_megabytes << 20)
        self._lock, self._is_closed = Lock(), False
        self._process, self._server = self._launch_process()
        self.capabilities = replace(self._server.capabilities, concurrency=concurrency)

    def stream(self, request: Request, cancelled: Event) -> Generator[StreamChunk | StreamEnd]:
        prefix = get_stable_prefix(request.messages)
        key = self._cache.compute_key([message.content for message in prefix])
        self._ensure_running()  # a restart empties the slots, so it must precede the choice of one
        with self._slots.acquire(key, cancelled) as (slot, is_resident):
            request = replace(self._constrain_to_compact_json(request), slot=slot)
            if not is_resident:
                self._cache.restore_state(key, partial(self._server.copy_slot, slot, "restore"))
            self._cache.mark_used(key)
            if request.is_warmup:
                yield self._process_prefix(key, slot, request, cancelled)
                return
            prefix_end = None
            if prefix and not self._cache.has_state(key) and self._cache.can_save():
                # A separate request, so that the saved state holds no question, row or passage.
                warmup = build_warmup_request(prefix, request.context_window, request.tools)
                prefix_end = self._process_prefix(
                    key, slot, replace(warmup, thinking=request.thinking), cancelled
                )
            with closing(self._stream_with_restart(request, cancelled)) as stream:
                for item in stream:
                    if prefix_end and isinstance(item, StreamEnd):  # the prefix was processed for this call
                        yield replace(item, cached_tokens=min(item.cached_tokens, prefix_end.cached_tokens))
                    else:
                        yield item

    def count_tokens(self, text: str) -> int:
        process, server = self._ensure_running()
        try:
            return server.count_tokens(text)
        except TimedOut:
            _kill_process(process)
            raise
        except ServerError:  # the process may have been exiting during the request
            return self._ensure_running()[1].count_tokens(text)

    def uses_gpu(self) -> bool:
        return self._on_gpu

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            _kill_process(self._process)
            self._server.close()

    def _constrain_to_compact_json(self, request: Request) -> Request:
        """`response_format` permits indentation, which costs tokens. A grammar leaves no room to reason."""
        if request.schema is None or request.thinking or self.capabilities.reasoning == "always":
            return request
        schema = _forbid_extra_properties(request.schema) | {"x-guidance": _COMPACT_JSON}
        return replace(request, schema=None, grammar=engine.load_engine().json_schema_to_grammar(schema))

    def _process_prefix(self, key: str, slot: int, request: Request, cancelled: Event) -> StreamEnd:
        """Run a warm-up request, and save the slot's state if it is new."""
        with self._cache.prepare_save(key) as save_state:
            *_, end = self._stream_with_restart(replace(request, slot=slot), cancelled)
            assert isinstance(end, StreamEnd)
            has_grown = end.prompt_tokens - end.cached_tokens > _TEMPLATE_SUFFIX_TOKENS
            if (has_grown or not self._cache.has_state(key)) and self._cache.can_save():
                save_state(partial(self._server.copy_slot, slot, "save"))
        return end

    def _stream_with_restart(self, request: Request, cancelled: Event) -> Generator[StreamChunk | StreamEnd]:
        for is_last_attempt in (False, True):
            process, server = self._ensure_running()
            has_started = False
            try:
                with closing(server.stream(request, cancelled)) as stream:
                    for item in stream:
                        has_started = True
                        yield item
                return
            except TimedOut:
                _kill_process(process)  # it may have hung, and the next call starts another
                raise
            except ServerError as error:
                if error.http_status or not _has_exited(process):
                    raise
                if has_started or is_last_attempt:
                    raise ModelUnavailable(
                        "The embedded model's process died. Ask again, and it will restart. If this "
                        "repeats, the machine may be short of memory: run `insightflow doctor`."
                    ) from error

    def _ensure_running(self) -> tuple[subprocess.Popen[str], LlamaCppChat]:
        with self._lock:
            if self._is_closed:
                raise Unavailable("The embedded model has been shut down.")
            if self._process.poll() is not None:
                _kill_process(self._process)
                self._server.close()
                self._slots.clear_slots()
                self._process, self._server = self._launch_process()
            return self._process, self._server

    def _build_options(self, key: str) -> dict[str, Any]:
        return {
            "path": str(self._path),
            "threads": self._settings.model_threads or hardware.count_cores(),
            "hostnames": ["127.0.0.1"],
            "port": 0,
            "api_keys": [key],
            "ui": False,
            "endpoint_slots": False,
            "chat_template": _get_chat_template(self._path),
            "n_ctx": self._window * self._slots.slot_count,
            "ctx_shift": False,
            "n_parallel": self._slots.slot_count,
            "kv_unified": False,  # in a unified cache, attention spans every slot's tokens
            "cache_idle_slots": False,
            "cache_ram_mib": 0,  # its second cache takes gigabytes, and skips short prefixes
            "slot_save_path": f"{self._cache.directory}{os.sep}",
            "verbosity": 1,
            "no_extra_bufts": self._slots.concurrency == 1 and engine.prefers_tiled_kernels(),
        } | ({} if self._on_gpu else {"n_batch": _CPU_BATCH, "n_ubatch": _CPU_BATCH})

    def _launch_process(self) -> tuple[subprocess.Popen[str], LlamaCppChat]:
        key = secrets.token_urlsafe()
        with TemporaryFile("w+", errors="replace") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.child"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                # Spin-waiting threads make decoding six times slower on a busy machine.
                env={"OMP_WAIT_POLICY": "PASSIVE", **os.environ},
                **DETACHED_POPEN_OPTIONS,  # Ctrl-C is for the parent, which then closes this
            )
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):  # the key goes by pipe because arguments are public
                print(json.dumps(self._build_options(key)), file=process.stdin, flush=True)
            address = next((line.strip() for line in process.stdout if line.startswith("http")), None)
            if address is None:
                _kill_process(process)
                log.seek(0)
                reason = log.readline().strip() or f"its process ended with status {process.returncode}"
                raise ModelUnavailable(
                    f"Cannot load {self._path}: {reason[:300]}. Check that the file is a whole GGUF chat "
                    "model, and that the machine has the memory for it."
                )
        transport = Transport(f"{address}/v1", key, self._settings)
        return process, LlamaCppChat(Target("path", self._path.name), transport, list_models(transport))


def _forbid_extra_properties(schema: Any) -> Any:
    """JSON Schema permits undeclared properties by default, and a model that may add them often does."""
    if isinstance(schema, list):
        return [_forbid_extra_properties(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    closed = {key: _forbid_extra_properties(value) for key, value in schema.items()}
    if schema.get("type") == "object" and "properties" in schema:
        closed.setdefault("additionalProperties", False)
    return closed


def _get_chat_template(model_path: Path) -> str:
    """The replacement for SmolLM3's template, or an empty string to use the model's own."""
    with model_path.open("rb") as file:
        is_smollm3 = b"/system_override" in file.read(_MAX_METADATA_BYTES)
    return Path(__file__).with_name("smollm3.jinja").read_text(encoding="utf-8") if is_smollm3 else ""


def _has_exited(process: subprocess.Popen[str]) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(2)  # its sockets close a moment before it is gone
    return process.returncode is not None


def _kill_process(process: subprocess.Popen[str]) -> None:
    with suppress(BrokenPipeError), process:
        process.kill()
