"""Model status and connection tests."""

from fastapi import APIRouter

from insightflow.api.context import CallerDep, ServicesDep
from insightflow.schemas.models import ModelStatus

router = APIRouter(tags=["models"])


@router.get("/models")
def list_models(services: ServicesDep, caller: CallerDep) -> list[ModelStatus]:
    """Each model, why it was chosen, and how far its download has come."""
    return services.models.get_statuses(caller)


@router.post("/models/test")
def test_models(services: ServicesDep, caller: CallerDep) -> list[ModelStatus]:
    """Make a real call to each model, and report whether it answered. Admins only."""
    return services.models.test_models(caller)
