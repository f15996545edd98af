"""Evaluation runs."""

from fastapi import APIRouter

from insightflow.api.context import CallerDep, ServicesDep
from insightflow.api.routers.conversations import Limit
from insightflow.schemas.evaluation import EvaluationRun, GoldenSet, RunSummary

router = APIRouter(prefix="/evaluations", tags=["evaluation"])


@router.post("", status_code=202)
def begin_evaluation(services: ServicesDep, caller: CallerDep, golden: GoldenSet) -> RunSummary:
    return services.evaluations.start_run(caller, golden)


@router.get("")
def list_evaluations(services: ServicesDep, caller: CallerDep, limit: Limit = 50) -> list[RunSummary]:
    return services.evaluations.list_runs(caller, limit=limit)


@router.get("/{run_id}")
def get_evaluation(services: ServicesDep, caller: CallerDep, run_id: str) -> RunSummary:
    return services.evaluations.get_summary(caller, run_id)


@router.get("/{run_id}/report")
def report_evaluation(
    services: ServicesDep, caller: CallerDep, run_id: str, against: str | None = None
) -> EvaluationRun:
    """Each result and trace, compared with `against` or else with the last whole run of that name."""
    return services.evaluations.get_report(caller, run_id, against)
