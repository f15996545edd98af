import pytest

from insightflow.llm.profiles import Capabilities, build_profile
from insightflow.settings.models import ModelSettings
from tests.support.models import FakeLlamaServer


def build_self_hosted_profile(billions, prompt_speed, *, thinking=False, **settings):
    capabilities = Capabilities(
        max_window=40_960, parameter_count=billions * 1e9, is_self_hosted=True, prompt_speed=prompt_speed
    )
    return build_profile(capabilities, ModelSettings(**settings), thinking=thinking)


@pytest.mark.parametrize("prompt_speed", [5, 20, 50])
def test_a_small_model_on_a_slow_cpu_gets_a_long_prefix_and_a_short_context(prompt_speed):
    profile = build_self_hosted_profile(3.1, prompt_speed)
    assert profile.prefix_budget == 3072
    assert profile.context_budget == 768
    assert profile.step_budget == 1


def test_a_larger_model_on_a_gpu_gets_larger_budgets():
    profile = build_self_hosted_profile(8.2, 2000)
    assert profile.context_window == 16_384
    assert profile.context_budget == 4096
    assert profile.step_budget == 6


@pytest.mark.parametrize("thinking", [False, True])
@pytest.mark.parametrize("token_budget", [512, 4096, None, 32_768])
def test_the_default_budgets_fit_the_window_together(token_budget, thinking):
    profile = build_self_hosted_profile(8.2, 100, thinking=thinking, token_budget=token_budget)
    total = profile.prefix_budget + profile.context_budget + profile.output_budget + profile.reasoning_budget
    assert total < profile.context_window


@pytest.mark.parametrize(
    ("setting", "field"),
    [
        ("token_budget", "context_window"),
        ("prefix_budget", "prefix_budget"),
        ("context_budget", "context_budget"),
        ("output_budget", "output_budget"),
        ("step_budget", "step_budget"),
        ("model_slots", "concurrency"),
    ],
)
def test_a_setting_overrides_each_budget(setting, field):
    assert getattr(build_self_hosted_profile(3.1, 20, **{setting: 999}), field) == 999


def test_a_model_without_tool_calling_has_one_step():
    assert build_profile(Capabilities(supports_tools=False), ModelSettings(step_budget=5)).step_budget == 1


def test_the_speed_is_measured_once_and_the_slot_count_comes_from_the_server(create_gateway):
    with FakeLlamaServer() as server:
        server.slot_count = 4
        first = create_gateway(model_url=server.url, model_slots=None).get_profile("analyst")
        server.connection_test.requests.clear()
        second = create_gateway(model_url=server.url, model_slots=None).get_profile("analyst")
    assert first.prompt_speed > 0
    assert first.concurrency == 4
    assert second == first
    assert server.connection_test.requests == []
