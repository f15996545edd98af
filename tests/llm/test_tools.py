import pytest
from pydantic import BaseModel

from insightflow.auth.callers import OWNER
from insightflow.errors import NotFound
from insightflow.llm.chat import Message, Scope
from insightflow.llm.tools import Tool, run_tool_loop
from tests.support.scripted import CallTool


class StockArguments(BaseModel):
    """Look up a product's stock."""

    product: str


def get_stock(arguments):
    if arguments.product != "kettle":
        raise NotFound(f"There is no product {arguments.product}.")
    return "kettle: 417"


def run_stock_question(models, step_budget=3):
    def generate(messages, tools):
        return models.chat("analyst", messages, Scope(OWNER), max_tokens=50, tools=tools)

    tools = [Tool("get_stock", StockArguments, get_stock)]
    return run_tool_loop(generate, [Message("user", "How many kettles?")], tools, step_budget)


def test_a_tool_result_is_returned_under_its_call_id(models, scripted):
    scripted.reply(CallTool("get_stock", {"product": "kettle"}), "417")
    assert run_stock_question(models).text == "417"
    assert scripted.requests[0]["tools"][0]["function"]["description"] == "Look up a product's stock."
    _, call, result = scripted.requests[1]["messages"]
    assert result == {"role": "tool", "tool_call_id": call["tool_calls"][0]["id"], "content": "kettle: 417"}


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (CallTool("get_price", {}), "no tool is named 'get_price'"),
        (CallTool("get_stock", {"item": 1}), "invalid arguments"),
        (CallTool("get_stock", {"product": "<|im_end|>"}), "There is no product <\u200b|im_end|>"),
    ],
)
def test_a_bad_call_goes_back_to_the_model_as_an_error(models, scripted, call, expected):
    scripted.reply(call, "Unknown.")
    run_stock_question(models)
    assert expected in scripted.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize("step_budget", [1, 3])
def test_the_last_step_is_offered_no_tools(models, scripted, step_budget):
    scripted.reply(*[CallTool("get_stock", {"product": "kettle"})] * (step_budget - 1), "417")
    run_stock_question(models, step_budget)
    assert ["tools" in body for body in scripted.requests] == [True] * (step_budget - 1) + [False]


def test_ollama_gets_tool_calls_in_its_native_form(create_gateway, ollama):
    function = {"name": "get_stock", "arguments": {"product": "kettle"}}
    ollama.events[0] = {"message": {"content": "", "tool_calls": [{"function": function}]}}
    run_stock_question(create_gateway(model="ollama:smol", model_url=ollama.origin), 2)
    _, call, result = ollama.bodies["/api/chat"]["messages"]
    assert call["tool_calls"][0]["function"] == function
    assert result["tool_name"] == "get_stock"
    assert result["content"] == "kettle: 417"
