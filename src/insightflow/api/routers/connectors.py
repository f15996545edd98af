"""Connectors to wikis and drives."""

from fastapi import APIRouter

from insightflow.api.context import CallerDep, ServicesDep
from insightflow.schemas.connectors import Connector, ConnectorChange, NewConnector

router = APIRouter(tags=["connectors"])


@router.get("/connectors")
def list_connectors(services: ServicesDep, caller: CallerDep) -> list[Connector]:
    return services.documents.connectors.list_connectors(caller)


@router.post("/connectors", status_code=201)
def add_connector(services: ServicesDep, caller: CallerDep, connector: NewConnector) -> Connector:
    """Tests the connection, and returns before the first sync ends."""
    return services.documents.connectors.add_connector(caller, connector)


@router.get("/connectors/{name}")
def get_connector(services: ServicesDep, caller: CallerDep, name: str) -> Connector:
    return services.documents.connectors.get_connector(caller, name)


@router.patch("/connectors/{name}")
def update_connector(
    services: ServicesDep, caller: CallerDep, name: str, change: ConnectorChange
) -> Connector:
    """Tests new credentials, and starts a sync."""
    return services.documents.connectors.update_connector(caller, name, change)


@router.post("/connectors/{name}/sync", status_code=202)
def sync_connector(
    services: ServicesDep, caller: CallerDep, name: str, allow_empty: bool = False
) -> Connector:
    """With `allow_empty`, an empty listing deletes the documents."""
    return services.documents.connectors.sync_connector(caller, name, allow_empty=allow_empty)


@router.delete("/connectors/{name}", status_code=204)
def delete_connector(services: ServicesDep, caller: CallerDep, name: str) -> None:
    """Also deletes its documents. The source is not changed."""
    services.documents.connectors.delete_connector(caller, name)
