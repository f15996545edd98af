"""What differs between chat models, and the budgets that follow from it."""

from dataclasses import dataclass

from insightflow.settings.models import ModelSettings, Reasoning

HOSTED_CONCURRENCY = 32
CPU_WINDOW, GPU_WINDOW = 8192, 16_384
_UNKNOWN_WINDOW = 32_768
_MIN_TOOL_PARAMETERS = 3.5e9  # smaller models do not call tools reliably


@dataclass
class Capabilities:
    """What the server, the provider library and measurement report about one model."""

    max_window: int | None = None
    concurrency: int = HOSTED_CONCURRENCY
    parameter_count: float | None = None
    supports_tools: bool = True
    supports_json_schema: bool = True
    supports_logprobs: bool = True
    reasoning: Reasoning = "optional"
    reasoning_temperature: float = 0.6  # greedy decoding makes reasoning models repeat themselves
    is_self_hosted: bool = False  # llama.cpp or Ollama, whose speed depends on the user's hardware
    is_local: bool = False  # self-hosted on this machine
    prompt_speed: float | None = None  # measured tokens a second; self-hosted models only


@dataclass(frozen=True)
class ModelProfile:
    context_window: int  # tokens for a prompt and its reply together
    prefix_budget: int  # tokens of stable text (instructions, schema), which the server caches
    context_budget: int  # tokens of text that changes with each question (passages, rows, history)
    output_budget: int  # tokens for the longest reply, excluding reasoning
    step_budget: int  # model calls in one tool loop; 1 means that no tool is offered
    concurrency: int  # calls that the server processes at once
    supports_logprobs: bool
    supports_tools: bool = True
    supports_json_schema: bool = True  # False: the schema is in the prompt and decoding is unconstrained
    reasoning: Reasoning = "optional"
    reasoning_budget: int = 0  # tokens added to each reply; 0 when the model does not reason
    min_temperature: float = 0  # replaces a requested temperature of 0
    prompt_speed: float | None = None


@dataclass(frozen=True)
class _SpeedTier:
    """Upper limits on the default budgets."""

    min_prompt_speed: float
    window: int
    prefix: int
    context: int
    output: int
    steps: int


_HOSTED_TIER = _SpeedTier(0, 65_536, 32_768, 16_384, 4096, 8)
_SELF_HOSTED_TIERS = (
    _SpeedTier(400, GPU_WINDOW, 8192, 4096, 2048, 6),
    _SpeedTier(60, CPU_WINDOW, 4096, 2048, 1024, 4),
    _SpeedTier(0, CPU_WINDOW, 3072, 768, 512, 2),
)


def build_profile(
    capabilities: Capabilities, settings: ModelSettings, *, thinking: bool = False
) -> ModelProfile:
    """Derive the budgets for an agent with the given `thinking` setting. Settings override each one."""
    tier = _get_speed_tier(capabilities)
    max_window = capabilities.max_window or settings.token_budget or _UNKNOWN_WINDOW
    window = min(max_window, settings.token_budget or tier.window)
    is_reasoning = thinking or capabilities.reasoning == "always"
    reasoning_budget = min(settings.thinking_tokens, window // 2) if is_reasoning else 0
    available = window - reasoning_budget
    # An explicit `token_budget` above the tier's window raises the tier's limits in proportion.
    scale = max(1, window // tier.window)
    is_small = (capabilities.parameter_count or _MIN_TOOL_PARAMETERS) < _MIN_TOOL_PARAMETERS
    step_budget = settings.step_budget or (1 if is_small else tier.steps)
    return ModelProfile(
        context_window=window,
        prefix_budget=min(available, settings.prefix_budget or min(available // 2, tier.prefix * scale)),
        context_budget=min(available, settings.context_budget or min(available // 4, tier.context * scale)),
        output_budget=min(available, settings.output_budget or min(available // 8, tier.output * scale)),
        step_budget=step_budget if capabilities.supports_tools else 1,
        concurrency=settings.model_slots or capabilities.concurrency,
        supports_logprobs=capabilities.supports_logprobs and not is_reasoning,
        supports_tools=capabilities.supports_tools,
        supports_json_schema=capabilities.supports_json_schema,
        reasoning=capabilities.reasoning,
        reasoning_budget=reasoning_budget,
        min_temperature=capabilities.reasoning_temperature if is_reasoning else 0,
        prompt_speed=capabilities.prompt_speed,
    )


def _get_speed_tier(capabilities: Capabilities) -> _SpeedTier:
    if not capabilities.is_self_hosted:
        return _HOSTED_TIER
    speed = capabilities.prompt_speed or 0
    return next(tier for tier in _SELF_HOSTED_TIERS if speed >= tier.min_prompt_speed)
