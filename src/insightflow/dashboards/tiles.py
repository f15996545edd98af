"""Runs a dashboard's tiles with the viewer's grants. It calls no model."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from threading import Event

from insightflow.auth.callers import Caller
from insightflow.dashboards.filters import ActiveFilters, apply_filters, build_choices_query, list_targets
from insightflow.datasources.service import DataSourceService
from insightflow.db.query_inputs import Input, SourceInput, list_inputs, replace_inputs
from insightflow.errors import Cancelled, InsightFlowError, InvalidInput, NotFound
from insightflow.schemas.answers import COMBINED_SOURCE, WITHHELD, Chart, Query
from insightflow.schemas.board import (
    MAX_FILTER_VALUES,
    DashboardFilter,
    DashboardLayout,
    DashboardRefresh,
    FilterChoices,
    FilterValue,
    Pin,
    Tile,
    TileResult,
)
from insightflow.sql.catalog import Catalog
from insightflow.sql.guard import render_sql
from insightflow.text2sql.resolved_query import ResolvedQuery


class TileRunner:
    def __init__(self, databases: DataSourceService) -> None:
        self._databases = databases

    def run_tiles(
        self, caller: Caller, layout: DashboardLayout, request: DashboardRefresh, cancelled: Event | None
    ) -> list[TileResult]:
        """Run the tiles concurrently. A tile that fails does not fail the others."""
        filters = _select_active_filters(layout, request.filters)
        tiles = [tile for tile in layout.tiles if request.tile_id in (None, tile.id)]
        if request.tile_id is not None and not tiles:
            raise NotFound("The dashboard has no such tile.")
        sources = [tile.pin.source if tile.pin else "" for tile in tiles]
        get_concurrency = partial(self._databases.queries.get_max_concurrency, caller)
        with ExitStack() as stack:
            # No more threads than a source admits, so that no tile times out in its queue.
            executors = {
                source: stack.enter_context(ThreadPoolExecutor(get_concurrency(source), "tile"))
                for source in set(sources)
            }
            futures = [
                executors[source].submit(self._run_tile, caller, tile, filters, cancelled)
                for source, tile in zip(sources, tiles, strict=True)
            ]
            return [future.result() for future in futures]

    def run_pin(self, caller: Caller, pin: Pin, cancelled: Event | None) -> Query:
        query = self._databases.queries.run_query(caller, pin.source, pin.sql, cancelled)
        if pin.chart is None or _is_chart_valid(pin.chart, query):
            query.chart = pin.chart
        return query

    def list_choices(
        self, caller: Caller, layout: DashboardLayout, name: str, cancelled: Event | None
    ) -> FilterChoices:
        definition, values, is_truncated = _get_filter(layout, name), dict[str, None](), False
        for catalog in self.load_catalogs(caller, layout.tiles).values():
            for target in list_targets(definition, catalog):
                sql = render_sql(build_choices_query(target, catalog, MAX_FILTER_VALUES + 1), catalog.dialect)
                result = self._databases.queries.run_query(caller, catalog.source, sql, cancelled)
                values |= dict.fromkeys(str(value) for (value,) in result.rows)
                is_truncated |= result.truncated
        return FilterChoices(
            values=[*values][:MAX_FILTER_VALUES], truncated=is_truncated or len(values) > MAX_FILTER_VALUES
        )

    def load_catalogs(self, caller: Caller, tiles: Sequence[Tile]) -> dict[str, Catalog]:
        """Return the catalogs of the visible tiles by source name, except those that cannot be read."""
        catalogs = {}
        for source in dict.fromkeys(name for tile in tiles if tile.pin for name in _list_sources(tile.pin)):
            with suppress(InsightFlowError):
                catalogs[source] = self._databases.catalogs.get_catalog(caller, source)
        return catalogs

    def resolve_queries(self, caller: Caller, tiles: Sequence[Tile]) -> Iterator[ResolvedQuery]:
        """Yield the query of each visible tile that is still valid."""
        catalogs = self.load_catalogs(caller, tiles)
        for tile in tiles:
            if tile.pin and tile.pin.source in catalogs:
                with suppress(InsightFlowError):
                    yield ResolvedQuery(tile.pin.sql, catalogs[tile.pin.source])

    def _run_tile(
        self, caller: Caller, tile: Tile, filters: ActiveFilters, cancelled: Event | None
    ) -> TileResult:
        result = TileResult(id=tile.id, width=tile.width, pin=tile.pin)
        if tile.pin is None:
            result.error = WITHHELD
            return result
        try:
            pin = tile.pin
            if filters:
                sql, result.unapplied_filters = self._filter_query(caller, pin.source, pin.sql, filters)
                pin = pin.model_copy(update={"sql": sql})
            result.query = self.run_pin(caller, pin, cancelled)
        except Cancelled:
            raise
        except InsightFlowError as error:
            result.error = error.told(is_admin=caller.is_admin)
        return result

    def _filter_query(
        self, caller: Caller, source: str, sql: str, filters: ActiveFilters
    ) -> tuple[str, list[str]]:
        """Return the filtered SQL, and the names of the filters that do not apply."""
        if source != COMBINED_SOURCE:
            query = ResolvedQuery(sql, self._databases.catalogs.get_catalog(caller, source))
            unapplied_names = apply_filters(query, filters)
            return query.render_node(query.tree), unapplied_names

        def filter_input(item: Input, selected: ActiveFilters) -> tuple[Input, list[str]]:
            if not isinstance(item, SourceInput):
                return item, [definition.name for definition, _ in selected]
            input_sql, names = self._filter_query(caller, item.source, item.sql, selected)
            return SourceInput(item.source, input_sql), names

        # A filter applies to every input or to none: one month's actuals must not meet the year's budget.
        unapplied_names = sorted(
            {name for item in list_inputs(sql) for name in filter_input(item, filters)[1]}
        )
        applied = [each for each in filters if each[0].name not in unapplied_names]
        return replace_inputs(sql, lambda item: filter_input(item, applied)[0].render_call()), unapplied_names


def _list_sources(pin: Pin) -> list[str]:
    if pin.source != COMBINED_SOURCE:
        return [pin.source]
    return [item.source for item in list_inputs(pin.sql) if isinstance(item, SourceInput)]


def _get_filter(layout: DashboardLayout, name: str) -> DashboardFilter:
    if definition := next((each for each in layout.filters if each.name == name), None):
        return definition
    names = ", ".join(each.name for each in layout.filters)
    raise InvalidInput(f"The dashboard has no filter named {name!r}. Its filters: {names or 'none'}.")


def _select_active_filters(layout: DashboardLayout, values: Mapping[str, FilterValue]) -> ActiveFilters:
    active = []
    for name, value in values.items():
        definition, has_dates = _get_filter(layout, name), bool(value.start or value.end)
        if definition.kind == "date" and value.values:
            raise InvalidInput(f"The date filter {name!r} takes `start` and `end`, not `values`.")
        if definition.kind == "category" and has_dates:
            raise InvalidInput(f"The category filter {name!r} takes `values`, not `start` or `end`.")
        if has_dates or value.values:
            active.append((definition, value))
    return active


def _is_chart_valid(chart: Chart, query: Query) -> bool:
    """A table can lose columns after `SELECT *` was pinned."""
    return all(0 <= index < len(query.columns) for index in (chart.x or 0, chart.series or 0, *chart.y))
