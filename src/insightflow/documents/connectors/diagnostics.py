"""The doctor's check of each connector."""

from collections.abc import Iterator
from contextlib import closing

from insightflow.auth.secrets import Vault
from insightflow.db.store import Store
from insightflow.documents.connectors.configuration import decrypt_config, read_config_from_settings
from insightflow.documents.connectors.registry import check_connection
from insightflow.documents.connectors.repository import ConnectorRepository
from insightflow.errors import Conflict, InsightFlowError
from insightflow.schemas.models import Check
from insightflow.settings import Settings


def check_connectors(settings: Settings) -> Iterator[Check]:
    with closing(Store(settings)) as store:
        repository = ConnectorRepository(store)
        rows = {row.name: row for row in repository.list_all()}
        for name in sorted({*rows, *settings.connectors}):
            label, row = f"Connector {name}", rows.get(name)
            try:
                if name in settings.connectors:
                    remedy = "Check its INSIGHTFLOW_CONNECTORS settings."
                    config = read_config_from_settings(settings, name)
                else:
                    remedy = "If its credentials have changed, run `insightflow connectors update`."
                    config = decrypt_config(rows[name], Vault(store.home))
                if not row and repository.is_collection_in_use(name):
                    raise Conflict(f"There is already a collection called {name}.")
                check_connection(config)
            except InsightFlowError as error:
                yield Check(name=label, status="fault", detail=error.message, remedy=remedy)
                continue
            if row and row.problem:
                remedy = "Run `insightflow connectors sync` to try again."
                yield Check(name=label, status="note", detail=f"Last sync: {row.problem}", remedy=remedy)
            else:
                yield Check(name=label, status="ok", detail=f"Connected to {config.url}.")
