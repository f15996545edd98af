"""Connected databases."""

from functools import partial
from threading import Event

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse

from insightflow.api.cancellation import CancellableDownload, run_until_disconnect
from insightflow.api.context import CallerDep, ServicesDep
from insightflow.llm.chat import Scope
from insightflow.schemas.analysis import ChangeAnalysis, ChangeRequest, Overview
from insightflow.schemas.answers import Query
from insightflow.schemas.databases import (
    ConnectionTrial,
    DbtFiles,
    DraftRequest,
    ExportRequest,
    NewSource,
    Outline,
    Reached,
    SchemaChange,
    SchemaDecisions,
    Source,
    SourceChange,
    SqlRequest,
    Teaching,
    TeachingProposal,
)

router = APIRouter(prefix="/sources", tags=["sources"])

_MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


@router.get("")
def list_sources(
    services: ServicesDep, caller: CallerDep, conversation_id: str | None = None
) -> list[Source]:
    return services.databases.list_sources(caller, conversation_id)


@router.post("", status_code=201)
def connect_source(new: NewSource, services: ServicesDep, caller: CallerDep) -> Source:
    return services.databases.connect_source(caller, new.name, new.url, customs=new.list_values())


@router.post("/test")
def test_connection(request: ConnectionTrial, services: ServicesDep, caller: CallerDep) -> Reached:
    """Reach a database and count its tables. Nothing is saved, and a failure is an error response."""
    return services.databases.check_connection(caller, request)


@router.patch("/{name}")
def change_source(name: str, change: SourceChange, services: ServicesDep, caller: CallerDep) -> Source:
    return services.databases.update_source(caller, name, change)


@router.delete("/{name}", status_code=204)
def remove_source(name: str, services: ServicesDep, caller: CallerDep) -> None:
    services.databases.remove_source(caller, name)


@router.get("/{name}/catalogue")
def get_catalogue(name: str, services: ServicesDep, caller: CallerDep, hidden: bool = False) -> Outline:
    """With `hidden`, an admin also gets the names of hidden tables and columns."""
    return services.databases.catalogs.get_outline(caller, name, hidden=hidden)


@router.get("/{name}/changes")
def list_schema_changes(name: str, services: ServicesDep, caller: CallerDep) -> list[SchemaChange]:
    """What has changed in a source with hidden or filtered data, and waits for a decision."""
    return services.databases.semantics.list_changes(caller, name)


@router.post("/{name}/changes")
def decide_schema_changes(
    name: str, body: SchemaDecisions, services: ServicesDep, caller: CallerDep
) -> list[SchemaChange]:
    """Returns the changes that still wait."""
    return services.databases.semantics.decide_changes(caller, name, body.decisions)


@router.get("/{name}/teaching")
def get_teaching(name: str, services: ServicesDep, caller: CallerDep) -> Teaching:
    return services.databases.semantics.get_teaching(caller, name)


@router.put("/{name}/teaching")
def replace_teaching(name: str, teaching: Teaching, services: ServicesDep, caller: CallerDep) -> Teaching:
    return services.databases.semantics.set_teaching(caller, name, teaching)


@router.patch("/{name}/teaching")
def merge_teaching(name: str, additions: Teaching, services: ServicesDep, caller: CallerDep) -> Teaching:
    """Add the entries that the teaching lacks. Those that it has are kept."""
    return services.databases.semantics.merge_teaching(caller, name, additions)


@router.post("/{name}/teaching/draft")
async def draft_teaching(
    name: str, body: DraftRequest, request: Request, services: ServicesDep, caller: CallerDep
) -> TeachingProposal:
    """Have the model draft descriptions and metrics for a few tables. Nothing is saved."""
    return await run_until_disconnect(
        request,
        lambda cancelled: services.drafter.draft_teaching(
            Scope(caller, cancelled=cancelled), name, body.tables
        ),
    )


@router.post("/{name}/teaching/dbt")
def preview_dbt(name: str, body: DbtFiles, services: ServicesDep, caller: CallerDep) -> TeachingProposal:
    """Read descriptions, relationships and accepted values from dbt's files. Nothing is saved."""
    return services.databases.semantics.preview_dbt(caller, name, body.files)


@router.post("/{name}/query")
async def run_query(
    name: str, body: SqlRequest, request: Request, services: ServicesDep, caller: CallerDep
) -> Query:
    return await run_until_disconnect(
        request, partial(services.databases.queries.run_query, caller, name, body.sql)
    )


@router.post("/{name}/why")
async def explain_change(
    name: str, body: ChangeRequest, request: Request, services: ServicesDep, caller: CallerDep
) -> ChangeAnalysis:
    """Break a metric's change down into its contributors. No chat model is called."""
    return await run_until_disconnect(
        request,
        lambda cancelled: services.analyses.explain_change(Scope(caller, cancelled=cancelled), name, body),
    )


@router.get("/{name}/overview")
async def get_overview(name: str, request: Request, services: ServicesDep, caller: CallerDep) -> Overview:
    """Sizes, date ranges, trends, outliers and quality problems. No model is called."""
    return await run_until_disconnect(
        request, lambda cancelled: services.analyses.build_overview(Scope(caller, cancelled=cancelled), name)
    )


@router.post("/{name}/export", response_class=StreamingResponse)
async def export_query(
    name: str, body: ExportRequest, request: Request, services: ServicesDep, caller: CallerDep
) -> StreamingResponse:
    cancelled = Event()
    start_export = partial(services.databases.queries.export_query, caller, name, body.sql, body.format)
    chunks = await run_until_disconnect(request, start_export, cancelled)
    headers = {
        "Content-Type": _MEDIA_TYPES[body.format],
        "Content-Disposition": f'attachment; filename="result.{body.format}"',
    }
    return CancellableDownload(chunks, cancelled, services.settings.export_seconds, headers)
