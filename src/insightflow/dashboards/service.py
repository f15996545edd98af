"""Dashboards and their pins. A grant on a dashboard allows viewing it, and gives no access to its data."""

from collections.abc import Sequence
from threading import Event

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.grants import ORGANIZATION, require_manager
from insightflow.auth.repository.uses import Evidence, record_uses
from insightflow.dashboards import repository
from insightflow.dashboards.filters import resolve_column
from insightflow.dashboards.repository import SAMPLE_DASHBOARD_ID, DashboardRow
from insightflow.dashboards.suggestions import suggest_filters
from insightflow.dashboards.tiles import TileRunner
from insightflow.datasources.service import DataSourceService
from insightflow.db.store import Store
from insightflow.db.tables.base import new_id
from insightflow.errors import Conflict, InvalidInput, NotFound
from insightflow.schemas.answers import Query
from insightflow.schemas.board import (
    DashboardChange,
    DashboardFilter,
    DashboardLayout,
    DashboardRefresh,
    DashboardSummary,
    FilterChoices,
    FilterColumn,
    NewPin,
    Pin,
    PinChange,
    Tile,
    TileResult,
)

MAX_PINS = 100
MAX_DASHBOARDS = 100
DEFAULT_NAME = "Board"


class DashboardService:
    """A `dashboard` parameter is a dashboard's id or its name."""

    def __init__(self, store: Store, databases: DataSourceService) -> None:
        self._store, self._databases, self._runner = store, databases, TileRunner(databases)

    def list_dashboards(self, caller: Caller) -> list[DashboardSummary]:
        return [row.summary for row in self._list_rows(caller)]

    def get_dashboard(self, caller: Caller, dashboard: str) -> DashboardLayout:
        """A viewer gets only the filter columns that are in their own catalogs."""
        row = self._get_row(caller, dashboard)
        tiles, filters = self._list_tiles(caller, row.summary.id), row.filters
        if not row.summary.can_edit:
            filters = [
                each.model_copy(update={"columns": columns})
                for each in filters
                if (columns := self._list_known_columns(caller, each, tiles))
            ]
        return DashboardLayout(**row.summary.model_dump(), filters=filters, tiles=tiles)

    def create_dashboard(
        self, caller: Caller, name: str, pins: Sequence[NewPin] = (), dashboard_id: str | None = None
    ) -> DashboardLayout:
        """Idempotent for a given `dashboard_id`: an existing dashboard is returned unchanged."""
        dashboard_id = dashboard_id or new_id()
        owned = [each for each in self.list_dashboards(caller) if each.can_edit and each.id != dashboard_id]
        if len(owned) >= MAX_DASHBOARDS:
            raise Conflict(f"A user can have {MAX_DASHBOARDS} dashboards. Delete one first.")
        keeper = ORGANIZATION if dashboard_id == SAMPLE_DASHBOARD_ID else caller.id
        validated = [self._validate_pin(caller, pin) for pin in pins]
        with self._store.write() as connection:
            if repository.insert_dashboard(self._store, connection, dashboard_id, keeper, name):
                for pin in validated:
                    _insert_pin(connection, dashboard_id, pin)
        return self.get_dashboard(caller, dashboard_id)

    def update_dashboard(self, caller: Caller, dashboard: str, change: DashboardChange) -> DashboardLayout:
        row = self._get_editable_row(caller, dashboard)
        tiles = self._list_tiles(caller, row.summary.id)
        for definition in change.filters or ():
            if definition not in row.filters:
                self._validate_filter(caller, definition, tiles)
        if values := change.model_dump(exclude_none=True):
            with self._store.write() as connection:
                repository.update_dashboard(connection, row.summary.id, values)
        return self.get_dashboard(caller, row.summary.id)

    def delete_dashboard(self, caller: Caller, dashboard: str) -> None:
        row = self._get_editable_row(caller, dashboard)
        with self._store.write() as connection:
            repository.delete_dashboard(connection, row.summary.id)

    def get_grant_target(self, caller: Caller, dashboard: str) -> tuple[str, str]:
        row = self._get_editable_row(caller, dashboard)
        return row.summary.id, row.keeper

    def refresh_dashboard(
        self, caller: Caller, dashboard: str, request: DashboardRefresh, cancelled: Event | None = None
    ) -> list[TileResult]:
        return self._runner.run_tiles(caller, self.get_dashboard(caller, dashboard), request, cancelled)

    def list_filter_choices(
        self, caller: Caller, dashboard: str, name: str, cancelled: Event | None = None
    ) -> FilterChoices:
        return self._runner.list_choices(caller, self.get_dashboard(caller, dashboard), name, cancelled)

    def suggest_filters(self, caller: Caller, dashboard: str) -> list[DashboardFilter]:
        tiles = self._list_tiles(caller, self._get_row(caller, dashboard).summary.id)
        return suggest_filters(self._runner.resolve_queries(caller, tiles))

    def list_pins(self, caller: Caller, dashboard_id: str | None = None) -> list[Pin]:
        """Return the visible pins of the default dashboard, or of an already authorized `dashboard_id`."""
        return [tile.pin for tile in self._list_tiles(caller, dashboard_id or caller.id) if tile.pin]

    def add_pin(self, caller: Caller, pin: NewPin) -> Pin:
        """If the query is already pinned to that dashboard, update that pin's title and chart."""
        pin = self._validate_pin(caller, pin)
        dashboard_id = (
            self._get_editable_row(caller, pin.dashboard_id).summary.id if pin.dashboard_id else caller.id
        )
        pins = self.list_pins(caller, dashboard_id)
        if existing := next(
            (each for each in pins if (each.source, each.sql) == (pin.source, pin.sql)), None
        ):
            return self.update_pin(caller, existing.id, PinChange(title=pin.title, chart=pin.chart))
        _require_capacity(len(pins))
        with self._store.write() as connection:
            if not pin.dashboard_id:
                repository.insert_dashboard(self._store, connection, caller.id, caller.id, DEFAULT_NAME)
            pin_id = _insert_pin(connection, dashboard_id, pin)
        return self._get_pin(caller, pin_id)

    def update_pin(self, caller: Caller, pin_id: str, change: PinChange) -> Pin:
        pin = self._get_pin(caller, pin_id)
        values = change.model_dump(exclude_unset=True, include={"chart"})
        values |= {"title": change.title or pin.title, "width": change.width or pin.width}
        dashboard_id = self._get_editable_row(caller, change.dashboard_id or pin.dashboard_id).summary.id
        ordered_ids = [other.id for other in self.list_pins(caller, dashboard_id) if other.id != pin_id]
        is_moved = dashboard_id != pin.dashboard_id
        if is_moved:
            _require_capacity(len(ordered_ids))
        with self._store.write() as connection:
            repository.update_pin(connection, pin_id, values)
            if is_moved or change.position is not None:
                ordered_ids.insert(len(ordered_ids) if change.position is None else change.position, pin_id)
                repository.arrange_pins(connection, dashboard_id, ordered_ids)
        return self._get_pin(caller, pin_id)

    def remove_pin(self, caller: Caller, pin_id: str) -> None:
        """A withheld pin can be removed too."""
        with self._store.write() as connection:
            if not repository.find_editable_dashboard_id(connection, caller, pin_id):
                raise NotFound("There is no such pin.")
            repository.delete_pin(connection, pin_id)

    def remove_sample_pins(self, caller: Caller) -> None:
        """Also removes the sample's dashboard, unless it still has pins on other sources."""
        caller.require_admin("remove other people's pins")
        with self._store.write() as connection:
            repository.delete_sample_pins(connection)
            if not repository.list_tiles(connection, caller, SAMPLE_DASHBOARD_ID):
                repository.delete_dashboard(connection, SAMPLE_DASHBOARD_ID)

    def refresh_pin(self, caller: Caller, pin_id: str, cancelled: Event | None = None) -> Query:
        return self._runner.run_pin(caller, self._get_pin(caller, pin_id), cancelled)

    def _list_rows(self, caller: Caller) -> list[DashboardRow]:
        with self._store.read() as connection:
            return repository.list_dashboards(connection, caller)

    def _list_tiles(self, caller: Caller, dashboard_id: str) -> list[Tile]:
        with self._store.read() as connection:
            return repository.list_tiles(connection, caller, dashboard_id)

    def _get_row(self, caller: Caller, dashboard: str) -> DashboardRow:
        rows = self._list_rows(caller)
        named = [row for row in rows if row.summary.name.casefold() == dashboard.casefold()]
        own = [row for row in named if row.summary.can_edit]
        matches = [row for row in rows if row.summary.id == dashboard] or own or named
        if len(matches) > 1:
            raise Conflict(f"{len(matches)} dashboards have that name. Use the id of one.")
        if not matches:
            raise NotFound("There is no such dashboard.")
        return matches[0]

    def _get_editable_row(self, caller: Caller, dashboard: str) -> DashboardRow:
        row = self._get_row(caller, dashboard)
        require_manager(caller, row.keeper, "change or share this dashboard")
        return row

    def _get_pin(self, caller: Caller, pin_id: str) -> Pin:
        with self._store.read() as connection:
            dashboard_id = repository.find_editable_dashboard_id(connection, caller, pin_id)
        for pin in self.list_pins(caller, dashboard_id) if dashboard_id else ():
            if pin.id == pin_id:
                return pin
        raise NotFound("There is no such pin.")

    def _validate_pin(self, caller: Caller, pin: NewPin) -> NewPin:
        """Return `pin` with its source's stored spelling."""
        source = self._databases.queries.check_query(caller, pin.source, pin.sql)
        return pin.model_copy(update={"source": source})

    def _list_known_columns(
        self, caller: Caller, definition: DashboardFilter, tiles: Sequence[Tile]
    ) -> list[FilterColumn]:
        catalogs = self._runner.load_catalogs(caller, tiles).values()
        return [
            column
            for column in definition.columns
            if any(resolve_column(column, definition.kind, catalog) for catalog in catalogs)
        ]

    def _validate_filter(self, caller: Caller, definition: DashboardFilter, tiles: Sequence[Tile]) -> None:
        known_columns = self._list_known_columns(caller, definition, tiles)
        for column in definition.columns:
            if column not in known_columns:
                raise InvalidInput(
                    f"No source of this dashboard's tiles has a {definition.kind} column "
                    f"named {column.table}.{column.column}."
                )


def _insert_pin(connection: sa.Connection, dashboard_id: str, pin: NewPin) -> str:
    pin_id = new_id()
    repository.insert_pin(connection, dashboard_id, pin_id, pin)
    record_uses(connection, Evidence(statements=[(pin.source, pin.sql)]), pin_id=pin_id)
    return pin_id


def _require_capacity(pin_count: int) -> None:
    if pin_count >= MAX_PINS:
        raise Conflict(f"A dashboard holds {MAX_PINS} pins. Remove one first.")
