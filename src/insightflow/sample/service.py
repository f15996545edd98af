"""Adds the sample company to an installation, and removes it."""

import shutil

from insightflow.auth.callers import Caller
from insightflow.auth.repository.sample import SAMPLE_OWNER
from insightflow.dashboards.repository import SAMPLE_DASHBOARD_ID
from insightflow.dashboards.service import DashboardService
from insightflow.datasources.service import DataSourceService
from insightflow.dates import get_local_date
from insightflow.db.store import Store
from insightflow.documents.service import DocumentService
from insightflow.sample import SampleFiles, dashboard, repository
from insightflow.sample.metrics import METRICS
from insightflow.schemas.board import DashboardChange
from insightflow.schemas.databases import Teaching
from insightflow.schemas.welcome import SampleState
from insightflow.sql.identifiers import generate_unique_name

_OWNER = Caller(SAMPLE_OWNER, is_admin=True)
_COLLECTION = "sample company"


class SampleCompanyService:
    def __init__(
        self,
        store: Store,
        databases: DataSourceService,
        documents: DocumentService,
        dashboards: DashboardService,
    ) -> None:
        self._store, self._databases, self._documents, self._dashboards = (
            store,
            databases,
            documents,
            dashboards,
        )
        self._files = SampleFiles(store.home / "sample")

    def get_state(self, caller: Caller) -> SampleState:
        with self._store.read() as connection:
            return repository.get_sample_state(connection, caller)

    def add_sample(self, caller: Caller) -> SampleState:
        """Idempotent: restores missing parts and extends the data to today."""
        caller.require_admin("add the sample company")
        with self._store.locks.acquire("sample"):
            files, today, name = (
                self._files,
                get_local_date(),
                self.get_state(caller).source,
            )
            if is_stale := not files.is_current(today):
                files.write_files(today)
            if is_stale or name is None:
                existing_names = {source.name.casefold() for source in self._databases.list_sources(caller)}
                self._databases.connect_source(
                    _OWNER, name or generate_unique_name("sample sales", existing_names), str(files.database)
                )
            source = self.get_state(caller).source
            assert source is not None
            self._databases.semantics.merge_teaching(caller, source, Teaching(metrics=METRICS))
            self._add_dashboard(caller, source)
            for path in sorted(files.documents.iterdir()):
                with path.open("rb") as file:
                    origin = f"The sample company: {path.name}"
                    self._documents.add_document(
                        _OWNER, path.name, file, origin=origin, collection=_COLLECTION
                    )
        return self.get_state(caller)

    def _add_dashboard(self, caller: Caller, source: str) -> None:
        """An existing dashboard keeps the admins' edits."""
        pins = dashboard.build_pins(source)
        if not self._dashboards.create_dashboard(caller, dashboard.NAME, pins, SAMPLE_DASHBOARD_ID).filters:
            self._dashboards.update_dashboard(
                caller, SAMPLE_DASHBOARD_ID, DashboardChange(filters=dashboard.FILTERS)
            )

    def remove_sample(self, caller: Caller) -> None:
        """Select by owner rather than by name, so that no real data is deleted."""
        caller.require_admin("remove the sample company")
        with self._store.locks.acquire("sample"):
            self._dashboards.remove_sample_pins(caller)
            if name := self.get_state(caller).source:
                self._databases.remove_source(caller, name)
            with self._store.read() as connection:
                document_ids = repository.list_sample_document_ids(connection)
            for document_id in document_ids:
                self._documents.delete_document(caller, document_id)
            shutil.rmtree(self._files.directory, ignore_errors=True)
