"""Dashboards and their pins."""

from collections.abc import Mapping

from insightflow.client.transport import Resource, build_path
from insightflow.schemas.answers import Query
from insightflow.schemas.board import (
    DashboardChange,
    DashboardFilter,
    DashboardLayout,
    DashboardRefresh,
    DashboardSummary,
    FilterChoices,
    FilterValue,
    NewDashboard,
    NewPin,
    Pin,
    PinChange,
    TileResult,
)


class Pins(Resource):
    def add(self, pin: NewPin) -> Pin:
        return self._transport.fetch(Pin, "POST", "pins", pin)

    def change(self, pin_id: str, change: PinChange) -> Pin:
        return self._transport.fetch(Pin, "PATCH", build_path("pins", pin_id), change)

    def refresh(self, pin_id: str) -> Query:
        return self._transport.fetch(Query, "POST", build_path("pins", pin_id, "refresh"))

    def delete(self, pin_id: str) -> None:
        self._transport.send("DELETE", build_path("pins", pin_id))

    def list(self) -> list[Pin]:
        return self._transport.fetch(list[Pin], "GET", "pins")


class Dashboards(Resource):
    """`dashboard` is an id or a name. Tiles are added and changed through `Client.pins`."""

    def create(self, name: str) -> DashboardLayout:
        return self._transport.fetch(DashboardLayout, "POST", "dashboards", NewDashboard(name=name))

    def get(self, dashboard: str) -> DashboardLayout:
        return self._transport.fetch(DashboardLayout, "GET", build_path("dashboards", dashboard))

    def change(self, dashboard: str, change: DashboardChange) -> DashboardLayout:
        return self._transport.fetch(DashboardLayout, "PATCH", build_path("dashboards", dashboard), change)

    def refresh(self, dashboard: str, filters: Mapping[str, FilterValue] | None = None) -> list[TileResult]:
        path, body = (
            build_path("dashboards", dashboard, "refresh"),
            DashboardRefresh(filters=dict(filters or {})),
        )
        return self._transport.fetch(list[TileResult], "POST", path, body)

    def list_filter_choices(self, dashboard: str, name: str) -> FilterChoices:
        path = build_path("dashboards", dashboard, "filter-choices")
        return self._transport.fetch(FilterChoices, "GET", path, params={"name": name})

    def suggest_filters(self, dashboard: str) -> list[DashboardFilter]:
        path = build_path("dashboards", dashboard, "suggested-filters")
        return self._transport.fetch(list[DashboardFilter], "GET", path)

    def delete(self, dashboard: str) -> None:
        self._transport.send("DELETE", build_path("dashboards", dashboard))

    def list(self) -> list[DashboardSummary]:
        return self._transport.fetch(list[DashboardSummary], "GET", "dashboards")
