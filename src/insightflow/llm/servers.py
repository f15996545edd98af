"""Opens the model that a `Target` names. Slow libraries are imported lazily."""

from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from insightflow.llm import ollama
from insightflow.llm.calibration import calibrate_model
from insightflow.llm.chat import ChatModel
from insightflow.llm.embedders import Embedder, OllamaEmbedder, OpenAIEmbedder
from insightflow.llm.progress import ProgressCallback
from insightflow.llm.targets import Target
from insightflow.llm.transport import Transport, list_models
from insightflow.schemas.models import Progress, Role
from insightflow.settings import Settings
from insightflow.settings.models import ModelSettings


def fetch_model(role: Role, target: Target, settings: ModelSettings, report: ProgressCallback) -> None:
    """Download and convert what the model needs, without loading it."""
    if target.is_local:
        from insightflow.llm.local import files

        (files.fetch_chat_file if role == "chat" else files.fetch_embedding_file)(target, report)
    elif target.provider == "ollama":
        with Transport(target.url, target.api_key, settings) as transport:
            ollama.install_model(transport, target.name, report)


def open_chat(target: Target, settings: Settings, report: ProgressCallback) -> ChatModel:
    with ExitStack() as stack:
        model = stack.enter_context(closing(_connect_chat(target, settings, report)))
        if model.capabilities.is_self_hosted:
            report(Progress(step=f"Loading {target}"))
            calibrate_model(model, target, settings)
        model.capabilities.reasoning = settings.model_reasoning or model.capabilities.reasoning
        stack.pop_all()
    return model


def _connect_chat(target: Target, settings: Settings, report: ProgressCallback) -> ChatModel:
    if target.is_local:
        from insightflow.llm.local.chat import EmbeddedChat
        from insightflow.llm.local.files import fetch_chat_file

        path = fetch_chat_file(target, report)
        report(Progress(step=f"Loading {target}"))
        return EmbeddedChat(path, settings)

    with ExitStack() as stack:
        transport = stack.enter_context(Transport(target.url, target.api_key, settings))
        model: ChatModel
        if target.provider == "ollama":
            model = ollama.OllamaChat(ollama.install_model(transport, target.name, report), transport)
        else:
            listing = list_models(transport)
            owners = {entry.get("owned_by") for entry in listing.values()}
            if "library" in owners and transport.probe_route("../api/version"):
                # This is Ollama, whose OpenAI-compatible route truncates long prompts silently.
                native = replace(target, provider="ollama", url=target.url.removesuffix("/v1"))
                return _connect_chat(native, settings, report)
            from insightflow.llm.llama_cpp import LlamaCppChat
            from insightflow.llm.openai import OpenAIChat
            from insightflow.llm.presets import GeminiChat, GroqChat

            default_type = LlamaCppChat if "llamacpp" in owners else OpenAIChat
            chat_type = {"groq": GroqChat, "gemini": GeminiChat}.get(target.provider, default_type)
            model = chat_type(target, transport, listing)
        stack.pop_all()
    return model


def open_embedder(target: Target, settings: ModelSettings, report: ProgressCallback) -> Embedder:
    if target.is_local:
        from insightflow.llm.local.embedder import LocalEmbedder
        from insightflow.llm.local.files import fetch_embedding_file

        # The label omits the parent directory, because moving the model does not change its vectors.
        label = Path(target.name).name if target.provider == "path" else str(target)
        return LocalEmbedder(label, *fetch_embedding_file(target, report))
    transport = Transport(target.url, target.api_key, settings)
    if target.provider == "ollama":
        return OllamaEmbedder(ollama.install_model(transport, target.name, report), transport)
    return OpenAIEmbedder(str(target), target.name, transport)
