"""Shows an admin a source with another user's grants and attributes. Every use is audited."""

from dataclasses import dataclass
from threading import Event

from insightflow.auth.callers import Caller
from insightflow.auth.repository import users
from insightflow.auth.repository.audit import record_event
from insightflow.auth.repository.directory import load_caller
from insightflow.datasources.service import DataSourceService
from insightflow.db.store import Store
from insightflow.errors import NotFound
from insightflow.schemas.grants import TableAccessSummary, UserView, ViewAsRequest


@dataclass(frozen=True)
class ViewAsService:
    store: Store
    databases: DataSourceService

    def view_source(self, caller: Caller, request: ViewAsRequest, cancelled: Event | None = None) -> UserView:
        """`caller` must manage the source, so the result has nothing that they could not read themselves."""
        caller.require_admin("view a source as another user")
        self.databases.get_grant_target(caller, request.source)
        name = self.databases.get_source(caller, request.source).name
        with self.store.write() as connection:
            user = load_caller(connection, users.get_user(connection, request.person).id)
            record_event(connection, caller.id, "viewed_as", person=user.id, name=name, sql=request.sql)
        try:
            catalog = self.databases.catalogs.get_catalog(user, name)
        except NotFound:
            raise NotFound(f"{name} is not shared with {user.name}.") from None
        tables = [
            TableAccessSummary(
                name=table.key,
                columns=[column.name for column in table.columns],
                rows=table.rows,
                is_filtered=table.row_source is not None,
                row_filter=table.row_source.condition if table.row_source else None,
                error=(table.row_source.error or None) if table.row_source else None,
            )
            for table in catalog.tables
        ]
        query = self.databases.queries.run_query(user, name, request.sql, cancelled) if request.sql else None
        return UserView(tables=tables, query=query)
