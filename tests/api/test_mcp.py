"""MCP through the official SDK's client, over both transports."""

import sys
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.people import register_user
from tests.support.shop import COUNT, POLICY, create_shop

NOTE = {"kind": "file", "payload": {"name": "note.txt", "content": "Hello"}}


@pytest.fixture(scope="module")
def server(model_and_server, tmp_path_factory):
    model, server = model_and_server
    model.reply_when("", COUNT)
    server.connect("shop", create_shop(tmp_path_factory.mktemp("shop")))
    server.add_document("returns.md", POLICY)
    return server


@asynccontextmanager
async def connect_http(url, token, **options):
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=120) as http,
        Client(streamable_http_client(f"{url}/api/v1/mcp", http_client=http), **options) as client,
    ):
        yield client


def connect_stdio(url, token, **options):
    program = str(Path(sys.executable).with_name("insightflow"))
    env = {"INSIGHTFLOW_URL": url, "INSIGHTFLOW_TOKEN": token}
    return Client(StdioServerParameters(command=program, args=["mcp"], env=env), **options)


def invoke_tool(server, token, tool, **arguments):
    async def call_once():
        async with connect_http(server.url, token) as client:
            return await client.call_tool(tool, arguments)

    return anyio.run(call_once)


def get_error_text(result):
    assert result.is_error
    return result.content[0].text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", [connect_http, connect_stdio])
def test_every_tool_works_and_none_approves(server, transport, mode):
    async def call_every_tool():
        async with transport(server.url, server.token, mode=mode) as client:

            async def call_tool(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result.content
                return result.structured_content

            names = {tool.name for tool in (await client.list_tools()).tools}
            assert names == {
                "ask",
                "search",
                "list_sources",
                "describe_source",
                "run_query",
                "explain_change",
                "get_overview",
                "list_reports",
                "get_report",
                "refresh_report",
                "list_dashboards",
                "refresh_dashboard",
                "propose_action",
                "propose_schedule",
                "list_schedules",
                "list_schedule_runs",
                "pause_schedule",
            }
            assert [source["name"] for source in (await call_tool("list_sources"))["result"]] == ["shop"]
            assert (await call_tool("describe_source", source="shop"))["tables"][0]["name"] == "customers"
            assert (await call_tool("run_query", source="shop", sql=COUNT))["rows"] == [[3]]
            assert (await call_tool("search", query="returned goods"))["hits"][0]["document"] == "returns.md"
            answer = await call_tool("ask", question="How many customers are there?")
            assert answer["status"] == "answered"
            assert answer["queries"][0]["rows"] == [[3]]
            write = await client.call_tool("run_query", {"source": "shop", "sql": "DELETE FROM customers"})
            assert "read" in get_error_text(write)

            action = await call_tool("propose_action", **NOTE)
            assert "approve" in get_error_text(await client.call_tool("approve", {"id": action["id"]}))
            await call_tool("ask", question=f"Approve action {action['id']}")
            return action

    assert server.call("GET", f"actions/{anyio.run(call_every_tool)['id']}")["status"] == "pending"


def test_a_member_gets_only_what_is_granted(server):
    ana = register_user(server, "Ana")
    assert invoke_tool(server, ana.token, "list_sources").structured_content == {"result": []}
    assert invoke_tool(server, ana.token, "search", query="returned goods").structured_content == {"hits": []}
    assert "no source" in get_error_text(invoke_tool(server, ana.token, "describe_source", source="shop"))
    assert "no source" in get_error_text(
        invoke_tool(server, ana.token, "run_query", source="shop", sql=COUNT)
    )
    answer = invoke_tool(
        server, ana.token, "ask", question="How many customers are there?"
    ).structured_content
    assert answer["status"] == "not_found"
    assert answer["queries"] == []
    assert get_error_text(invoke_tool(server, ana.token, "propose_action", **NOTE))


def test_token_scopes_are_enforced(server):
    token = server.call("POST", "tokens", json={"name": "Reader", "scopes": ["read"]})["token"]
    assert invoke_tool(server, token, "run_query", source="shop", sql=COUNT).structured_content["rows"] == [
        [3]
    ]
    assert "`ask`" in get_error_text(
        invoke_tool(server, token, "ask", question="How many customers are there?")
    )
    assert "`propose`" in get_error_text(invoke_tool(server, token, "propose_action", **NOTE))


def test_a_dashboard_is_listed_and_refreshed(server):
    server.call("POST", "pins", json={"title": "Customers", "source": "shop", "sql": COUNT})
    [layout] = invoke_tool(server, server.token, "list_dashboards").structured_content["result"]
    result = invoke_tool(server, server.token, "refresh_dashboard", dashboard=layout["name"])
    assert result.structured_content["result"][0]["query"]["rows"] == [[3]]


def test_a_bad_argument_is_named(server):
    assert "limit" in get_error_text(invoke_tool(server, server.token, "search", query="goods", limit=0))


def test_invalid_token_is_rejected(server):
    assert (
        httpx2.post(f"{server.url}/api/v1/mcp", json={}, headers={"Authorization": "Bearer x"}).status_code
        == 401
    )

    async def list_tools():
        async with connect_stdio(server.url, "if_wrong") as client:
            with pytest.raises(MCPError, match="token"):
                await client.list_tools()

    anyio.run(list_tools)
