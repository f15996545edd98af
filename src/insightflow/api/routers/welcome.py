"""Onboarding: the sample company, suggested questions and access advice."""

from typing import Annotated

from fastapi import APIRouter, Query

from insightflow.api.context import CallerDep, ServicesDep
from insightflow.schemas.welcome import SampleState, Suggestion, Welcome

router = APIRouter(tags=["welcome"])


@router.get("/sample")
def get_sample(services: ServicesDep, caller: CallerDep) -> SampleState:
    return services.sample.get_state(caller)


@router.put("/sample")
def add_sample(services: ServicesDep, caller: CallerDep) -> SampleState:
    """Add it, or bring its dates up to today. Its documents are still being read when this returns."""
    return services.sample.add_sample(caller)


@router.delete("/sample", status_code=204)
def remove_sample(services: ServicesDep, caller: CallerDep) -> None:
    """Remove its database, its documents and the pins on it. Conversations stay."""
    services.sample.remove_sample(caller)


@router.get("/suggestions")
def list_suggestions(
    services: ServicesDep, caller: CallerDep, limit: Annotated[int, Query(ge=1, le=20)] = 6
) -> list[Suggestion]:
    """Made by code from what is connected."""
    return services.suggestions.list_suggestions(caller, limit)


@router.get("/welcome")
def get_welcome(services: ServicesDep, caller: CallerDep) -> Welcome:
    return services.grants.get_welcome(caller)
