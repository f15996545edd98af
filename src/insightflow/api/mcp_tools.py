"""The MCP tools. Each mirrors an HTTP route, with the same caller. None can approve or reject an action."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Annotated, Any

from mcp.server.lowlevel import Server
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field, JsonValue, ValidationError

from insightflow.api.cancellation import run_in_own_thread
from insightflow.api.context import Services
from insightflow.api.routers import documents
from insightflow.api.routers.chat import ask_and_wait
from insightflow.auth.callers import Caller
from insightflow.errors import InsightFlowError
from insightflow.llm.chat import Scope
from insightflow.schemas.actions import Action
from insightflow.schemas.analysis import ChangeAnalysis, ChangeRequest, Overview
from insightflow.schemas.answers import Answer, Effort, Mode, Query, Question
from insightflow.schemas.board import DashboardLayout, DashboardRefresh, FilterValue, TileResult
from insightflow.schemas.databases import Outline, Source
from insightflow.schemas.documents import SearchRequest, SearchResult
from insightflow.schemas.mcp import INSTRUCTIONS
from insightflow.schemas.people import TokenScope
from insightflow.schemas.reports import Report, ReportInfo
from insightflow.schemas.schedules import (
    SCHEDULE_KIND,
    RunStatus,
    ScheduleDefinition,
    ScheduledQuery,
    ScheduleRun,
)

_READ_ONLY = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_NON_DESTRUCTIVE = ToolAnnotations(destructive_hint=False)

SourceNames = Annotated[
    list[str] | None, Field(description="Only these databases, collections or documents.")
]
ToolContext = Context[Any, Any]


@contextmanager
def _authorize_call(call: ToolContext, scope: TokenScope) -> Iterator[Caller]:
    """Yields the caller if it has `scope`. Converts errors to ToolError, as the SDK hides other messages."""
    assert call.request_context.request
    caller: Caller = call.request_context.request.state.caller
    try:
        caller.require_scope(scope)
        yield caller
    except InsightFlowError as error:
        raise ToolError(error.told(is_admin=caller.is_admin)) from None
    except ValidationError as error:
        raise ToolError(
            " ".join(f"{detail['loc'][0]}: {detail['msg']}." for detail in error.errors())
        ) from None


def create_tool_server(services: Services) -> Server[Any]:
    server: MCPServer[None] = MCPServer(
        "InsightFlow",
        version=version("insightflow"),
        instructions=INSTRUCTIONS,
        log_level=None,
        subscriptions=False,
    )

    @server.tool(annotations=_NON_DESTRUCTIVE)
    async def ask(
        call: ToolContext,
        question: str,
        conversation_id: Annotated[str | None, Field(description="From an earlier answer.")] = None,
        mode: Mode = "auto",
        sources: SourceNames = None,
        effort: Effort = "auto",
        report_id: Annotated[str | None, Field(description="A report that the question revises.")] = None,
    ) -> Answer:
        """Answer a plain-English question, with a status and the queries or quotations behind it."""
        with _authorize_call(call, "ask") as caller:
            request = Question(
                message=question,
                conversation_id=conversation_id,
                mode=mode,
                sources=sources,
                effort=effort,
                report_id=report_id,
            )
            return await ask_and_wait(services, caller, request)

    @server.tool(annotations=_READ_ONLY)
    def search(call: ToolContext, query: str, limit: int = 10, sources: SourceNames = None) -> SearchResult:
        """Find passages in the documents, by keyword and by meaning."""
        with _authorize_call(call, "read") as caller:
            return documents.search(
                services, caller, SearchRequest(query=query, limit=limit, sources=sources)
            )

    @server.tool(annotations=_READ_ONLY)
    def list_sources(call: ToolContext) -> list[Source]:
        """The databases and spreadsheets that you may query."""
        with _authorize_call(call, "read") as caller:
            return services.databases.list_sources(caller)

    @server.tool(annotations=_READ_ONLY)
    def describe_source(call: ToolContext, source: str) -> Outline:
        """A source's tables, columns, joins and metrics. In SQL, write a metric as METRIC('name')."""
        with _authorize_call(call, "read") as caller:
            return services.databases.catalogs.get_outline(caller, source)

    @server.tool(annotations=_READ_ONLY)
    async def run_query(call: ToolContext, source: str, sql: str) -> Query:
        """Run one read-only SQL statement in the source's dialect. A spreadsheet's is DuckDB's.

        To join sources, set source to "@combined" and write DuckDB SQL that reads from
        source_query('SOURCE', $$SELECT ...$$) or document_table('DOCUMENT_ID', TABLE_NUMBER).
        """
        with _authorize_call(call, "read") as caller:
            return await run_in_own_thread(lambda: services.databases.queries.run_query(caller, source, sql))

    @server.tool(annotations=_READ_ONLY)
    def list_dashboards(call: ToolContext) -> list[DashboardLayout]:
        """Your dashboards, with their filters. `ask` with the mode `dashboard` drafts one."""
        with _authorize_call(call, "read") as caller:
            board = services.dashboards
            return [board.get_dashboard(caller, each.id) for each in board.list_dashboards(caller)]

    @server.tool(annotations=_READ_ONLY)
    async def refresh_dashboard(
        call: ToolContext, dashboard: str, filters: dict[str, FilterValue] | None = None
    ) -> list[TileResult]:
        """Run the tiles of a dashboard, given by id or name. `filters` is keyed by the filter's name."""
        with _authorize_call(call, "read") as caller:
            request = DashboardRefresh(filters=filters or {})
            return await run_in_own_thread(
                lambda: services.dashboards.refresh_dashboard(caller, dashboard, request)
            )

    @server.tool(annotations=_READ_ONLY)
    async def explain_change(call: ToolContext, source: str, request: ChangeRequest) -> ChangeAnalysis:
        """Find what contributed to a metric's change between two periods, or two groups."""
        with _authorize_call(call, "read") as caller:
            return await run_in_own_thread(
                lambda: services.analyses.explain_change(Scope(caller), source, request)
            )

    @server.tool(annotations=_READ_ONLY)
    async def get_overview(call: ToolContext, source: str) -> Overview:
        """A source's sizes, date ranges, trends, outliers and quality problems."""
        with _authorize_call(call, "read") as caller:
            return await run_in_own_thread(lambda: services.analyses.build_overview(Scope(caller), source))

    @server.tool(annotations=_NON_DESTRUCTIVE)
    def propose_action(call: ToolContext, kind: str, payload: dict[str, JsonValue]) -> Action:
        """Propose an action. Nothing happens until a person approves it in InsightFlow.

        Kinds and their payloads:
        - email: {"to": ["address"], "subject", "body"}
        - webhook: {"endpoint": the name of a saved endpoint, "body": {...}}
        - file: {"name", "content"} or {"name", "source", "sql"}
        - database_write: {"source", "sql"}
        """
        with _authorize_call(call, "propose") as caller:
            return services.actions.propose_action(caller, kind, payload)

    @server.tool(annotations=_READ_ONLY)
    def list_reports(call: ToolContext) -> list[ReportInfo]:
        """Your reports. To write or revise one, use `ask`."""
        with _authorize_call(call, "ask") as caller:
            return services.reports.list_reports(caller)

    @server.tool(annotations=_READ_ONLY)
    def get_report(call: ToolContext, report_id: str) -> Report:
        """A report's sections, with their rows, queries and quotations."""
        with _authorize_call(call, "ask") as caller:
            return services.reports.get_report(caller, report_id)

    @server.tool(annotations=_NON_DESTRUCTIVE)
    async def refresh_report(call: ToolContext, report_id: str) -> Report:
        """Run a report's queries again, and rewrite the sections whose rows changed."""
        with _authorize_call(call, "ask") as caller:
            return await run_in_own_thread(lambda: services.reports.refresh_report(caller, report_id))

    @server.tool(annotations=_NON_DESTRUCTIVE)
    def propose_schedule(call: ToolContext, definition: ScheduleDefinition) -> Action:
        """Propose a recurring delivery of a query's result, or an alert. A person must approve it."""
        with _authorize_call(call, "propose") as caller:
            return services.actions.propose_action(caller, SCHEDULE_KIND, definition.model_dump(mode="json"))

    @server.tool(annotations=_READ_ONLY)
    def list_schedules(call: ToolContext) -> list[ScheduledQuery]:
        """Your scheduled queries and alerts."""
        with _authorize_call(call, "propose") as caller:
            return services.scheduled_queries.list_schedules(caller)

    @server.tool(annotations=_READ_ONLY)
    def list_schedule_runs(
        call: ToolContext, schedule_id: str, status: RunStatus | None = None
    ) -> list[ScheduleRun]:
        """A schedule's latest runs, newest first."""
        with _authorize_call(call, "propose") as caller:
            return services.scheduled_queries.list_runs(caller, schedule_id, status=status)

    @server.tool(annotations=_NON_DESTRUCTIVE)
    def pause_schedule(call: ToolContext, schedule_id: str) -> ScheduledQuery:
        """Pause a schedule. A person can resume or delete it in InsightFlow."""
        with _authorize_call(call, "propose") as caller:
            return services.scheduled_queries.pause_schedule(caller, schedule_id)

    # The SDK exposes its low-level server only through the session manager that this call creates.
    server.streamable_http_app()
    return server.session_manager.app
