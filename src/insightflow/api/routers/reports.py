"""Reports. They are written and revised through `POST /chat`."""

from functools import partial

from fastapi import APIRouter, Request, Response

from insightflow.api.cancellation import run_until_disconnect
from insightflow.api.context import CallerDep, ServicesDep
from insightflow.api.downloads import build_download_response
from insightflow.schemas.reports import Report, ReportFormat, ReportInfo

router = APIRouter(prefix="/reports", tags=["reports"])


@router.get("")
def list_reports(services: ServicesDep, caller: CallerDep) -> list[ReportInfo]:
    """Yours, the latest first."""
    return services.reports.list_reports(caller)


@router.get("/{report_id}")
def get_report(services: ServicesDep, caller: CallerDep, report_id: str) -> Report:
    return services.reports.get_report(caller, report_id)


@router.post("/{report_id}/refresh")
async def refresh_report(
    services: ServicesDep, caller: CallerDep, report_id: str, request: Request
) -> Report:
    """Run its queries again, and rewrite the sections whose rows changed."""
    return await run_until_disconnect(request, partial(services.reports.refresh_report, caller, report_id))


@router.get("/{report_id}/export", response_class=Response)
def export_report(
    services: ServicesDep, caller: CallerDep, report_id: str, format: ReportFormat = "pdf"
) -> Response:
    return build_download_response(*services.reports.export_report(caller, report_id, format))


@router.delete("/{report_id}", status_code=204)
def delete_report(services: ServicesDep, caller: CallerDep, report_id: str) -> None:
    services.reports.delete_report(caller, report_id)
