"""MCP over standard input and output, as a relay to the server, which defines the tools."""

from importlib.metadata import version
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from insightflow.cli.connection import load_settings, open_client
from insightflow.errors import InsightFlowError
from insightflow.schemas.mcp import INSTRUCTIONS
from insightflow.settings import Settings


def serve_mcp() -> None:
    """Serve MCP on standard input and output: as the home's owner, or at INSIGHTFLOW_URL with its token."""
    anyio.run(_serve_stdio, load_settings())


async def _serve_stdio(settings: Settings) -> None:
    async def list_tools(*_: object) -> types.ListToolsResult:
        result = await anyio.to_thread.run_sync(_relay_request, settings, "tools/list", {})
        return types.ListToolsResult.model_validate(result)

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        params = {"name": call.name, "arguments": call.arguments}
        result = await anyio.to_thread.run_sync(
            _relay_request, settings, "tools/call", params, abandon_on_cancel=True
        )
        return types.CallToolResult.model_validate(result)

    server: Server[Any] = Server(
        "InsightFlow",
        version=version("insightflow"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _relay_request(settings: Settings, method: str, params: dict[str, Any]) -> object:
    try:
        # Reconnect for each call, because an idle background server exits.
        with open_client(settings) as client:
            reply = client.mcp(method, params)
    except InsightFlowError as error:
        raise MCPError(types.INTERNAL_ERROR, error.message) from None
    if "error" in reply:
        raise MCPError(**reply["error"])
    return reply["result"]
