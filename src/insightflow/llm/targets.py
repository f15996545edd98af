"""Resolves a model setting to a provider, a URL and an API key."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import SecretStr

from insightflow.errors import InvalidInput
from insightflow.settings.models import ModelSettings

_PRESETS = {
    "groq": ("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "gemini": ("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
}
_PROVIDERS = {"ollama", "openai", "hf", *_PRESETS}


@dataclass(frozen=True)
class Target:
    provider: str  # one of _PROVIDERS, or "path"
    name: str
    url: str = field(default="", repr=False)
    api_key: str | None = field(default=None, repr=False)

    @property
    def is_local(self) -> bool:
        return self.provider in ("hf", "path")

    def __str__(self) -> str:
        return self.name if self.provider == "path" else f"{self.provider}:{self.name}"


def parse_target(
    settings: ModelSettings, model: str, url: str | None = None, key: SecretStr | None = None
) -> Target:
    provider, _, name = model.partition(":")
    if provider not in _PROVIDERS or not name:
        return _parse_path_target(model)
    if provider == "hf":
        return Target(provider, name)
    # The main server's address and key are shared only with models on that same server.
    if provider == (settings.model or "ollama").partition(":")[0] and url in (
        None,
        settings.model_url,
    ):
        url, key = settings.model_url, key or settings.model_api_key
    api_key = key.get_secret_value().strip() if key else None
    if provider == "ollama":
        return Target(provider, name, _resolve_ollama_url(url), api_key)
    if provider in _PRESETS:
        preset, variable = _PRESETS[provider]
        api_key = api_key or os.environ.get(variable)
        if not api_key:
            raise InvalidInput(f"{model} needs an API key. Set {variable}, or save one with the model.")
        return Target(provider, name, url or preset, api_key)
    if not url:
        raise InvalidInput(
            f"{model} needs its server's address, such as http://127.0.0.1:8080/v1. Save it with the model, "
            "or set INSIGHTFLOW_MODEL_URL (INSIGHTFLOW_EMBEDDING_URL for embeddings)."
        )
    url = url.rstrip("/")
    return Target(provider, name, url if url.count("/") > 2 else f"{url}/v1", api_key)


def _resolve_ollama_url(url: str | None) -> str:
    url = url or os.environ.get("OLLAMA_HOST") or "127.0.0.1"
    if "://" not in url:  # Ollama's own short form
        url = f"http://{url}" if ":" in url else f"http://{url}:11434"
    return url.rstrip("/").removesuffix("/v1").removesuffix("/api")


def _parse_path_target(model: str) -> Target:
    if not Path(model).exists():
        raise InvalidInput(
            f"There is no model file or directory at {model!r}. Name a model as ollama:TAG, openai:NAME, "
            "groq:NAME, gemini:NAME or hf:ORG/REPO, or give the path of a GGUF file or a model directory."
        )
    return Target("path", model)
