"""MCP over streamable HTTP. It is stateless, so any replica can handle any request."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from fastapi.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from insightflow.api.context import Services

if TYPE_CHECKING:
    from mcp.server.lowlevel import Server


class McpEndpoint:
    """Imports the SDK on the first request, because the import takes most of a second."""

    def __init__(self, services: Services) -> None:
        self._services = services

    @cached_property
    def _server(self) -> Server[Any]:
        from insightflow.api.mcp_tools import create_tool_server

        return create_tool_server(self._services)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        server = await run_in_threadpool(lambda: self._server)
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        # The middleware has already validated the host, the origin and the token.
        manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        async with manager.run():
            await manager.handle_request(scope, receive, send)
