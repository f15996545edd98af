"""Test calls: whether a model answers, whether it always reasons, and how fast it processes a prompt."""

import secrets
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from threading import Event
from time import perf_counter

from pydantic import BaseModel, ValidationError

from insightflow.db.home import prepare_home, write_atomically
from insightflow.llm.chat import ChatModel, Message, Reply, Request
from insightflow.llm.embedders import Embedder
from insightflow.llm.profiles import build_profile
from insightflow.llm.replies import generate_reply, require_content
from insightflow.llm.targets import Target
from insightflow.settings import Settings

TEST_PROMPT = "Connection test."
SAMPLE_SENTENCE = "The depot counts its stock every Friday and orders what has run low. "
_TEST_REPLY_TOKENS = 1024  # enough for a model that reasons first


class Calibration(BaseModel):
    """Saved in the home, so that budgets do not vary with the load at each start."""

    prompt_speed: float
    always_reasons: bool


def check_chat_model(model: ChatModel, settings: Settings) -> None:
    """Raise unless the model answers a real call."""
    profile = build_profile(model.capabilities, settings)
    messages = (Message("user", f"{TEST_PROMPT} Reply with the word OK."),)
    max_tokens = min(_TEST_REPLY_TOKENS, profile.context_window // 2)
    request = Request(messages, max_tokens, profile.context_window, profile.min_temperature)
    reply = generate_reply(model, request, Event())
    detect_reasoning(model, request, reply, settings)
    if not reply.has_reasoning:
        require_content(reply, model.name)


def check_embedder(embedder: Embedder, settings: Settings) -> None:
    embedder.embed_query(TEST_PROMPT)


def detect_reasoning(model: ChatModel, request: Request, reply: Reply, settings: Settings) -> None:
    """Record that the model always reasons, if it did so although `request.thinking` was off."""
    has_hidden_reasoning = reply.cut_off and not reply.text and not reply.tool_calls
    if not (request.thinking or settings.model_reasoning) and (reply.has_reasoning or has_hidden_reasoning):
        model.capabilities.reasoning = "always"


def calibrate_model(model: ChatModel, target: Target, settings: Settings, *, remeasure: bool = False) -> None:
    """Apply the model's saved calibration, measuring it if there is none. `remeasure` can only raise it."""
    capabilities, path = model.capabilities, _get_calibration_path(model, target, settings)
    with suppress(OSError, ValidationError):
        saved = Calibration.model_validate_json(path.read_bytes())
        capabilities.prompt_speed = saved.prompt_speed
        if saved.always_reasons and not settings.model_reasoning:
            capabilities.reasoning = "always"
        if not remeasure:
            return
    check_chat_model(model, settings)  # this also loads the model, which the measurement must exclude
    speed = max(capabilities.prompt_speed or 0, _measure_prompt_speed(model, settings))
    capabilities.prompt_speed = speed
    calibration = Calibration(prompt_speed=speed, always_reasons=capabilities.reasoning == "always")
    with suppress(OSError):  # the next start measures again
        prepare_home(settings.home)
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, calibration.model_dump_json().encode())


def _measure_prompt_speed(model: ChatModel, settings: Settings) -> float:
    # The random word defeats the prefix cache.
    prompt = f"{TEST_PROMPT} {secrets.token_hex(3)} {SAMPLE_SENTENCE * 7}"
    window = build_profile(model.capabilities, settings).context_window
    start_time = perf_counter()
    reply = generate_reply(model, Request((Message("user", prompt),), 1, window), Event())
    seconds = perf_counter() - start_time
    return (reply.prompt_tokens - reply.cached_tokens or model.count_tokens(prompt)) / seconds


def _get_calibration_path(model: ChatModel, target: Target, settings: Settings) -> Path:
    digest = sha256(f"{model.name} {target.url}".encode(errors="replace")).hexdigest()[:16]
    return settings.home / "calibration" / f"{digest}.json"
