"""Queries on dashboards and their pins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.grants import (
    Condition,
    can_use_source,
    is_managed_by,
    select_granted_targets,
)
from insightflow.auth.repository.sample import SAMPLE_OWNER
from insightflow.auth.repository.uses import PIN_WITHHELD, can_use_pin_inputs, update_input_names
from insightflow.db.store import Store
from insightflow.db.tables.board import dashboards, pins
from insightflow.db.tables.databases import sources
from insightflow.db.tables.grants import grants
from insightflow.schemas.answers import COMBINED_SOURCE
from insightflow.schemas.board import DashboardFilter, DashboardSummary, NewPin, Pin, Tile

SAMPLE_DASHBOARD_ID = SAMPLE_OWNER


@dataclass(frozen=True)
class DashboardRow:
    summary: DashboardSummary
    keeper: str
    filters: list[DashboardFilter]


def list_dashboards(connection: sa.Connection, caller: Caller) -> list[DashboardRow]:
    """The default dashboard is first. The sample's is visible to every user of the sample database."""
    can_edit = is_managed_by(caller, dashboards.c.keeper)
    can_use_sample = sa.exists().where(sources.c.owner == SAMPLE_OWNER, can_use_source(caller))
    query = (
        sa.select(dashboards, can_edit.label("can_edit"))
        .where(
            can_edit
            | dashboards.c.id.in_(select_granted_targets(caller, "dashboard"))
            | ((dashboards.c.id == SAMPLE_DASHBOARD_ID) & can_use_sample)
        )
        .order_by(dashboards.c.id != caller.id, dashboards.c.created_at)
    )
    return [
        DashboardRow(
            DashboardSummary(
                **row, is_default=row["id"] == caller.id, sample=row["id"] == SAMPLE_DASHBOARD_ID
            ),
            row["keeper"],
            [DashboardFilter(**fields) for fields in row["filters"]],
        )
        for row in connection.execute(query).mappings()
    ]


def insert_dashboard(
    store: Store, connection: sa.Connection, dashboard_id: str, keeper: str, name: str
) -> bool:
    """Returns False if `dashboard_id` already exists."""
    insert = (
        store.insert(dashboards).values(id=dashboard_id, keeper=keeper, name=name).on_conflict_do_nothing()
    )
    return connection.scalar(insert.returning(dashboards.c.id)) is not None


def update_dashboard(connection: sa.Connection, dashboard_id: str, values: Mapping[str, object]) -> None:
    connection.execute(dashboards.update().where(dashboards.c.id == dashboard_id).values(**values))


def delete_dashboard(connection: sa.Connection, dashboard_id: str) -> None:
    _delete_dashboards(connection, dashboards.c.id == dashboard_id)


def delete_user_dashboards(connection: sa.Connection, user_id: str) -> None:
    _delete_dashboards(connection, dashboards.c.keeper == user_id)


def _delete_dashboards(connection: sa.Connection, where: Condition) -> None:
    ids = sa.select(dashboards.c.id).where(where)
    connection.execute(pins.delete().where(pins.c.dashboard_id.in_(ids)))
    connection.execute(grants.delete().where(grants.c.kind == "dashboard", grants.c.target.in_(ids)))
    connection.execute(dashboards.delete().where(where))


def list_tiles(connection: sa.Connection, caller: Caller, dashboard_id: str) -> list[Tile]:
    """A tile has no pin while its source is not granted to `caller`, or a column that it names is hidden.

    A pin on a removed source is visible only to those who can edit the dashboard.
    """
    can_edit = is_managed_by(caller, dashboards.c.keeper)
    is_usable = sa.case(
        (pins.c.source_name == COMBINED_SOURCE, can_use_pin_inputs(caller, can_edit)),
        (sources.c.id.is_(None), can_edit),
        else_=can_use_source(caller),
    )
    query = (
        sa.select(
            *pins.c["id", "dashboard_id", "width", "title", "sql", "chart", "created_at"],
            sa.func.coalesce(sources.c.name, pins.c.source_name).label("source"),
            sources.c.owner.label("source_owner"),
            (is_usable & ~PIN_WITHHELD).label("is_visible"),
        )
        .join_from(pins, dashboards, dashboards.c.id == pins.c.dashboard_id)
        .outerjoin(sources, sources.c.id == pins.c.source_id)
        .where(pins.c.dashboard_id == dashboard_id)
        .order_by(pins.c.position, pins.c.created_at)
    )
    tiles = [
        Tile(**row, pin=Pin(**row, sample=row["source_owner"] == SAMPLE_OWNER) if row["is_visible"] else None)
        for row in connection.execute(query).mappings()
    ]
    for pin in (tile.pin for tile in tiles if tile.pin):
        pin.sql = update_input_names(connection, pin.source, pin.sql, pin_id=pin.id)
    return tiles


def find_editable_dashboard_id(connection: sa.Connection, caller: Caller, pin_id: str) -> str | None:
    """Return the id of the dashboard that holds `pin_id`, if `caller` can edit it."""
    query = sa.select(dashboards.c.id).where(
        pins.c.id == pin_id,
        dashboards.c.id == pins.c.dashboard_id,
        is_managed_by(caller, dashboards.c.keeper),
    )
    return connection.scalar(query) if pin_id.isalnum() else None


def insert_pin(connection: sa.Connection, dashboard_id: str, pin_id: str, pin: NewPin) -> None:
    """`pin.source` must have the source's stored spelling."""
    last_position = sa.select(sa.func.coalesce(sa.func.max(pins.c.position), 0)).where(
        pins.c.dashboard_id == dashboard_id
    )
    connection.execute(
        pins.insert().values(
            id=pin_id,
            dashboard_id=dashboard_id,
            position=last_position.scalar_subquery() + 1,
            source_id=connection.scalar(sa.select(sources.c.id).where(sources.c.name == pin.source)) or "",
            source_name=pin.source,
            **pin.model_dump(exclude={"source", "dashboard_id"}),
        )
    )


def update_pin(connection: sa.Connection, pin_id: str, values: Mapping[str, object]) -> None:
    connection.execute(pins.update().where(pins.c.id == pin_id).values(**values))


def arrange_pins(connection: sa.Connection, dashboard_id: str, ordered_ids: Sequence[str]) -> None:
    for position, pin_id in enumerate(ordered_ids):
        update_pin(connection, pin_id, {"dashboard_id": dashboard_id, "position": position})


def delete_pin(connection: sa.Connection, pin_id: str) -> None:
    connection.execute(pins.delete().where(pins.c.id == pin_id))


def delete_sample_pins(connection: sa.Connection) -> None:
    sample_source_ids = sa.select(sources.c.id).where(sources.c.owner == SAMPLE_OWNER)
    connection.execute(pins.delete().where(pins.c.source_id.in_(sample_source_ids)))
