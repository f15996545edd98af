"""Dashboards, their filters, and the pinned queries that are their tiles."""

from datetime import date, datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, StringConstraints, model_validator

from insightflow.schemas.actions import Strict
from insightflow.schemas.answers import Chart, Query

MAX_FILTERS = 8
MAX_FILTER_VALUES = 200
MAX_NAME_LENGTH = 100
MAX_TITLE_LENGTH = 500

_Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TITLE_LENGTH)]
_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_LENGTH)]
_Width = Annotated[int, Field(ge=3, le=12, description="The number of columns that it spans, of 12.")]

FilterKind = Literal["date", "category"]


class NewPin(Strict):
    title: _Title
    source: str
    sql: str
    chart: Chart | None = Field(None, description="None shows the table.")
    dashboard_id: str | None = Field(None, description="None is the caller's default dashboard.")
    width: _Width = 6


class PinChange(Strict):
    """Only the fields that are sent change."""

    title: _Title | None = None
    chart: Chart | None = None
    position: int | None = Field(None, ge=0, lt=2**31, description="Its new index on its dashboard, from 0.")
    dashboard_id: str | None = Field(None, description="The dashboard to move it to.")
    width: _Width | None = None


class Pin(BaseModel):
    id: str
    title: str
    source: str
    sql: str
    chart: Chart | None
    sample: bool
    created_at: datetime
    dashboard_id: str
    width: int


class FilterColumn(Strict):
    table: str
    column: str


class DashboardFilter(Strict):
    name: _Name
    kind: FilterKind
    columns: list[FilterColumn] = Field(
        min_length=1, max_length=20, description="A tile is filtered on one of these, in its own source."
    )


def _require_distinct_names(filters: list[DashboardFilter]) -> list[DashboardFilter]:
    if len({each.name for each in filters}) < len(filters):
        raise ValueError("must have distinct names")
    return filters


class NewDashboard(Strict):
    name: _Name


class DashboardChange(Strict):
    """Only the fields that are sent change."""

    name: _Name | None = None
    filters: (
        Annotated[
            list[DashboardFilter], Field(max_length=MAX_FILTERS), AfterValidator(_require_distinct_names)
        ]
        | None
    ) = None


class DashboardSummary(BaseModel):
    id: str
    name: str
    is_default: bool = Field(description="It receives the caller's pins that name no dashboard.")
    can_edit: bool
    sample: bool


class Tile(BaseModel):
    id: str = Field(description="The id of its pin.")
    width: int
    pin: Pin | None = Field(description="None if it reads data that the caller may not see.")


class DashboardLayout(DashboardSummary):
    filters: list[DashboardFilter]
    tiles: list[Tile]


class FilterValue(Strict):
    """`start` and `end` are for a date filter, and `values` is for a category filter."""

    start: date | None = Field(None, description="The first day.")
    end: date | None = Field(None, lt=date.max, description="The last day, which is included.")
    values: list[str] = Field([], max_length=MAX_FILTER_VALUES)

    @model_validator(mode="after")
    def _require_ordered_dates(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise ValueError("`start` must not be after `end`")
        return self


class DashboardRefresh(Strict):
    filters: dict[str, FilterValue] = Field({}, description="By the filter's name.")
    tile_id: str | None = Field(None, description="Run only this tile.")


class TileResult(Tile):
    query: Query | None = None
    error: str | None = Field(None, description="Why there is no `query`.")
    unapplied_filters: list[str] = Field([], description="Filters that are set, but cannot apply to it.")


class FilterChoices(BaseModel):
    values: list[str]
    truncated: bool
