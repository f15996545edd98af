"""Selects the default model for a role that the settings leave unset."""

import logging
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from insightflow.db.home import prepare_home, write_atomically
from insightflow.errors import Unavailable
from insightflow.llm import ollama
from insightflow.llm.local import engine, hardware
from insightflow.llm.local.hardware import Hardware
from insightflow.llm.progress import ModelNotServed, ProgressCallback
from insightflow.llm.servers import fetch_model
from insightflow.llm.targets import parse_target
from insightflow.llm.transport import Transport
from insightflow.schemas.models import Role
from insightflow.settings import Settings

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Candidate:
    label: str
    embedded: str
    ollama: str = ""
    billions: float = 0  # of parameters


# Best first.
CANDIDATES: dict[Role, tuple[Candidate, ...]] = {
    "chat": (
        Candidate("Qwen3 8B", "hf:Qwen/Qwen3-8B-GGUF", "ollama:qwen3:8b", 8.2),
        Candidate("Qwen3 4B", "hf:Qwen/Qwen3-4B-GGUF", "ollama:qwen3:4b-q4_K_M", 4.0),
        Candidate(
            "SmolLM3 3B", "hf:ggml-org/SmolLM3-3B-GGUF", "ollama:hf.co/ggml-org/SmolLM3-3B-GGUF:Q4_K_M", 3.1
        ),
        Candidate("SmolLM3 3B (converted)", "hf:HuggingFaceTB/SmolLM3-3B", billions=3.1),
    ),
    "embedding": (
        Candidate("nomic-embed-text-v1.5", "hf:nomic-ai/nomic-embed-text-v1.5"),
        Candidate("MiniLM", "hf:Xenova/all-MiniLM-L6-v2"),
    ),
}

# Defaults of earlier releases. A saved choice of one of these is replaced.
_RETIRED_MODELS = (
    "hf:Qwen/Qwen3-1.7B",
    "ollama:qwen3:1.7b",
    "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct",
    "ollama:smollm2:1.7b",
)

CHOOSE_AGAIN_COMMAND = "insightflow models pull --choose-again"
SLOW_SECONDS = 30
QUESTION_TOKENS, ANSWER_TOKENS = 800, 60  # a simple question, with nothing cached
_BYTES_PER_PARAMETER = 0.62  # Q4_K_M
_WINDOW_BYTES = 1.5e9  # the attention cache of a full window
_OTHER_BYTES = 2.5e9  # the system, the server and the embedder


class ModelChoice(BaseModel):
    model: str
    reason: str


def choose_default(
    role: Role, settings: Settings, report: ProgressCallback, *, choose_again: bool = False
) -> ModelChoice:
    """The saved default, or else the best candidate that suits the hardware and can be downloaded."""
    previous = None if choose_again else load_saved_choice(role, settings)
    if previous is None:
        choice = _fetch_best_candidate(role, settings, report)
    elif previous.model not in _RETIRED_MODELS:
        return previous
    else:
        try:
            choice = _fetch_best_candidate(role, settings, report)
        except Unavailable as error:  # the home must keep working offline; the next start tries again
            logger.warning("%s was not replaced: %s", previous.model, error.message)
            reason = "This model is no longer a default, but its replacement could not be downloaded."
            return ModelChoice(model=previous.model, reason=reason)
        choice.reason = f"Replaces {previous.model}, which is no longer a default. {choice.reason}"
        logger.warning("The default chat model is now %s. %s", choice.model, choice.reason)
    prepare_home(settings.home)
    write_atomically(_get_choice_path(role, settings), choice.model_dump_json().encode())
    return choice


def _fetch_best_candidate(role: Role, settings: Settings, report: ProgressCallback) -> ModelChoice:
    rejections: list[str] = []
    for candidate, model, rejection in _assess_candidates(role, settings):
        if rejection:
            rejections.append(f"{candidate.label} {rejection}.")
            continue
        try:
            fetch_model(role, parse_target(settings, model), settings, report)
        except ModelNotServed:
            rejections.append(f"{candidate.label} was refused by the model hub.")
            continue
        reason = (
            f"{candidate.label} is the best default that can run here. " if rejections else "The default. "
        )
        return ModelChoice(model=model, reason=(reason + " ".join(rejections)).strip())
    variable = "INSIGHTFLOW_MODEL" if role == "chat" else "INSIGHTFLOW_EMBEDDING_MODEL"
    raise ModelNotServed(
        f"No default {role} model can be used. {' '.join(rejections)} Name one in {variable}."
    )


def load_saved_choice(role: Role, settings: Settings) -> ModelChoice | None:
    try:
        return ModelChoice.model_validate_json(_get_choice_path(role, settings).read_bytes())
    except OSError, ValidationError:
        return None


def find_better_candidate(role: Role, settings: Settings, current: str | None) -> Candidate | None:
    """A candidate ranked above `current` that the hardware can run and the hub serves."""
    from insightflow.llm.local import hub

    sizes = (option.billions for option in CANDIDATES[role] if current in (option.embedded, option.ollama))
    current_size = next(sizes, 0)
    for candidate, model, rejection in _assess_candidates(role, settings):
        if current == candidate.embedded or 0 < candidate.billions <= current_size:
            break
        # Ollama cannot be asked whether its library has a model without starting the download.
        if not rejection and (model == candidate.ollama or hub.is_served(model.removeprefix("hf:"))):
            return candidate
    return None


def get_hardware_rejection(billions: float, machine: Hardware) -> str | None:
    weights = billions * 1e9 * _BYTES_PER_PARAMETER
    if machine.gpu_memory >= weights + _WINDOW_BYTES:
        return None
    if (needed := weights + _WINDOW_BYTES + _OTHER_BYTES) > machine.memory:
        return f"needs {needed / 1e9:.1f} GB of memory, and there are {machine.memory / 1e9:.1f}"
    prompt_seconds = QUESTION_TOKENS * 2 * billions * 1e9 / machine.operations
    decode_seconds = ANSWER_TOKENS * weights / machine.bandwidth
    if (seconds := prompt_seconds + decode_seconds) > SLOW_SECONDS:
        return f"would take about {seconds:.0f} s for a simple question"
    return None


def _assess_candidates(role: Role, settings: Settings) -> list[tuple[Candidate, str, str | None]]:
    """Each candidate, its model name on this machine, and the reason that the hardware rules it out."""
    candidates = CANDIDATES[role]
    if role == "embedding":
        return [(candidate, candidate.embedded, None) for candidate in candidates]
    server = parse_target(settings, candidates[0].ollama)
    with Transport(server.url, server.api_key, settings) as transport:
        running = ollama.is_running(transport)
    if running and not transport.is_loopback:  # the local hardware is irrelevant
        return [(candidate, candidate.ollama or candidate.embedded, None) for candidate in candidates]
    machine = hardware.measure_hardware(
        hardware.list_installed_gpus() if running else engine.list_usable_gpus()
    )
    smallest = candidates[-1].billions  # the smallest candidate is always accepted
    return [
        (
            candidate,
            (running and candidate.ollama) or candidate.embedded,
            get_hardware_rejection(candidate.billions, machine) if candidate.billions > smallest else None,
        )
        for candidate in candidates
    ]


def _get_choice_path(role: Role, settings: Settings) -> Path:
    return settings.home / f"{role}-model.json"
