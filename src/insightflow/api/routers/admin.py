"""The dashboard, saved settings and connection tests."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from insightflow.admin import connection_tests
from insightflow.admin.diagnostics import run_diagnosis
from insightflow.api.context import CallerDep, ServicesDep
from insightflow.api.routers.actions import WaitSeconds
from insightflow.schemas.actions import Action
from insightflow.schemas.configuration import (
    Configuration,
    MailTrial,
    SettingChanges,
)
from insightflow.schemas.dashboard import CallFilter, Dashboard, ModelCall
from insightflow.schemas.models import Check, Diagnosis

router = APIRouter(tags=["admin"])


@router.get("/dashboard")
def get_dashboard(
    services: ServicesDep,
    caller: CallerDep,
    days: Annotated[int, Query(ge=1, le=90, description="1 gives the last 24 hours, hour by hour.")] = 7,
    utc_offset: Annotated[int, Query(ge=-840, le=840, description="Minutes east of UTC.")] = 0,
) -> Dashboard:
    return services.usage_metrics.get_dashboard(caller, days, utc_offset)


@router.get("/calls")
def list_calls(
    services: ServicesDep, caller: CallerDep, filters: Annotated[CallFilter, Query()]
) -> list[ModelCall]:
    """The log of model calls, newest first."""
    return services.usage_metrics.list_calls(caller, filters)


@router.get("/settings")
def get_settings(services: ServicesDep, caller: CallerDep) -> Configuration:
    return services.configuration.get_configuration(caller)


@router.patch("/settings")
def save_settings(services: ServicesDep, caller: CallerDep, changes: SettingChanges) -> Configuration:
    """All of the changes take effect at once, or none is saved."""
    return services.configuration.save_settings(caller, changes.values)


@router.post("/mail/test")
def test_mail(services: ServicesDep, caller: CallerDep, request: MailTrial, wait: WaitSeconds = 10) -> Action:
    """Send a fixed message, as an action that the caller proposes and approves."""
    return connection_tests.send_mail(caller, services.actions, request.to, wait)


@router.post("/webhooks/{name}/test")
def test_webhook(services: ServicesDep, caller: CallerDep, name: str, wait: WaitSeconds = 10) -> Action:
    """Deliver a fixed body, as an action that the caller proposes and approves."""
    return connection_tests.send_webhook(caller, services.actions, name, wait)


@router.post("/sso/test")
def test_sso(services: ServicesDep, caller: CallerDep, request: Request) -> Check:
    """Check the identity provider's discovery document and keys, and the client's credentials."""
    return services.sso.test_connection(caller, str(request.base_url))


@router.post("/doctor")
def run_doctor(services: ServicesDep, caller: CallerDep) -> Diagnosis:
    """Check each part. It times the models, which can take a minute."""
    return run_diagnosis(caller, services.settings, services.models.registry)
