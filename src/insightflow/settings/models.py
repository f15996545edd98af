"""Settings for chat and embedding models."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr

AGENTS = (
    "supervisor",
    "planner",
    "analyst",
    "librarian",
    "researcher",
    "reflector",
    "writer",
    "critic",
    "executor",
)


def _resolve_model_path(model: str) -> str:
    """The background server has a different working directory."""
    path = Path(model).expanduser()
    return str(path.absolute()) if path.exists() else model.strip()


ModelName = Annotated[str, AfterValidator(_resolve_model_path)]
Reasoning = Literal["optional", "always"]


class AgentModel(BaseModel):
    """What one agent does differently, as in INSIGHTFLOW_AGENTS__ANALYST__MODEL."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    model: ModelName | None = Field(default=None, description="Its own model. Unset: the chat model.")
    url: str | None = Field(default=None, description="The base URL of that model's server.")
    api_key: SecretStr | None = Field(default=None, description="The key for that server, if it needs one.")
    temperature: float = Field(default=0, ge=0, le=2, description="Higher gives more varied replies.")
    thinking: bool = Field(default=False, description="Let a reasoning model think before it replies.")


class ModelSettings(BaseModel):
    model: ModelName | None = Field(
        None, description="The chat model. Unset: the best that suits the machine."
    )
    model_url: str | None = Field(None, description="The base URL of the model server.")
    model_api_key: SecretStr | None = Field(None, description="The key for that server, if it needs one.")
    agents: dict[str, AgentModel] = Field(
        {}, description="Per agent: `model`, `url`, `api_key`, `temperature` and `thinking`."
    )
    token_budget: int | None = Field(
        None,
        ge=512,
        description="Tokens for a prompt and its reply together. Unset: from the model's profile.",
    )
    prefix_budget: int | None = Field(
        None, ge=1, description="Tokens of instructions and schema in a prompt. Unset: from the profile."
    )
    context_budget: int | None = Field(
        None, ge=1, description="Tokens of passages, rows and history in a prompt. Unset: from the profile."
    )
    output_budget: int | None = Field(
        None, ge=1, description="Tokens for the longest reply. Unset: from the profile."
    )
    step_budget: int | None = Field(
        None, ge=1, description="Model calls in one tool loop; 1 offers no tools. Unset: from the profile."
    )
    model_reasoning: Reasoning | None = Field(
        None, description="Whether the chat model's reasoning can be turned off. Unset: detected."
    )
    thinking_tokens: int = Field(2048, ge=1, description="Tokens added to a reply when the model reasons.")
    model_timeout: float = Field(600, gt=0, description="Seconds that one model call may take.")
    model_retries: int = Field(2, ge=0, le=10, description="Retries after a transient server error.")
    model_slots: int | None = Field(
        None, ge=1, description="How many calls the chat server works on at once. Unset: from the profile."
    )
    prompt_cache_megabytes: int = Field(
        4096, ge=0, description="Disk space for the embedded model's saved prompt prefixes. 0 saves none."
    )
    model_threads: int | None = Field(
        None, ge=1, description="Threads for the embedded model. Unset: one for each usable core."
    )
    embedding_model: ModelName | None = Field(
        None, description="The embedding model. Unset: nomic-embed-text-v1.5, else MiniLM."
    )
    embedding_url: str | None = Field(None, description="The base URL of the embedding server.")
    embedding_api_key: SecretStr | None = Field(None, description="The key for that server, if it needs one.")
