"""Connectors to wikis and drives."""

import time

from insightflow.client.transport import Resource, build_path
from insightflow.schemas.connectors import Connector, ConnectorChange, ConnectorKind, NewConnector

_POLL_SECONDS = 0.25


class Connectors(Resource):
    def add(
        self,
        name: str,
        kind: ConnectorKind,
        url: str,
        *,
        scope: str | None = None,
        region: str | None = None,
        username: str | None = None,
        secret: str | None = None,
        interval_minutes: int = 60,
    ) -> Connector:
        """Test the connection, and start to fill a new collection called `name`. See `wait`."""
        connector = NewConnector.model_construct(
            name=name,
            kind=kind,
            url=url,
            scope=scope,
            region=region,
            username=username,
            secret=secret,
            interval_minutes=interval_minutes,
        )
        return self._transport.fetch(Connector, "POST", "connectors", connector)

    def get(self, name: str) -> Connector:
        return self._transport.fetch(Connector, "GET", build_path("connectors", name))

    def update(
        self,
        name: str,
        *,
        username: str | None = None,
        secret: str | None = None,
        interval_minutes: int | None = None,
    ) -> Connector:
        change = ConnectorChange.model_construct(
            username=username, secret=secret, interval_minutes=interval_minutes
        )
        return self._transport.fetch(Connector, "PATCH", build_path("connectors", name), change)

    def sync(self, name: str, *, allow_empty: bool = False) -> Connector:
        """Start a sync. With `allow_empty`, an empty listing deletes the documents."""
        path = build_path("connectors", name, "sync")
        return self._transport.fetch(Connector, "POST", path, params={"allow_empty": allow_empty})

    def wait(self, name: str) -> Connector:
        """Return the connector once its sync has ended. Its documents may still be indexing."""
        while (connector := self.get(name)).syncing:
            time.sleep(_POLL_SECONDS)
        return connector

    def delete(self, name: str) -> None:
        """Delete the connector and its documents."""
        self._transport.send("DELETE", build_path("connectors", name))

    def list(self) -> list[Connector]:
        return self._transport.fetch(list[Connector], "GET", "connectors")
