"""Queries on reports."""

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.sample import SAMPLE_OWNER
from insightflow.auth.repository.uses import is_report_withheld
from insightflow.db.query_inputs import rename_query_sources
from insightflow.db.tables.base import now
from insightflow.db.tables.databases import sources
from insightflow.db.tables.documents import documents
from insightflow.db.tables.grants import uses
from insightflow.db.tables.reports import reports
from insightflow.schemas.reports import Report, ReportContent, ReportInfo


def list_reports(connection: sa.Connection, caller: Caller, report_id: str | None = None) -> list[ReportInfo]:
    query = (
        sa.select(
            *reports.c["id", "title", "version", "sample", "data_as_of", "updated_at"],
            is_report_withheld(caller).label("withheld"),
        )
        .where(reports.c.owner == caller.id, sa.true() if report_id is None else reports.c.id == report_id)
        .order_by(reports.c.updated_at.desc())
    )
    return [ReportInfo(**row) for row in connection.execute(query).mappings()]


def load_report(connection: sa.Connection, info: ReportInfo) -> Report:
    """Queries have the current names of their sources."""
    stored = connection.execute(sa.select(reports.c.content).where(reports.c.id == info.id)).scalar_one()
    content = ReportContent.model_validate_json(stored)
    names = (
        sa.select(uses.c.source_name, sources.c.name)
        .join_from(uses, sources, sources.c.id == uses.c.target)
        .where(uses.c.report_id == info.id, uses.c.source_name.is_not(None))
    )
    current_names = {row.source_name: row.name for row in connection.execute(names)}
    for query in content.list_queries():
        rename_query_sources(query, current_names)
    return Report(**dict(content) | dict(info))


def find_id_by_turn(connection: sa.Connection, turn_id: str) -> str | None:
    report_id: str | None = connection.scalar(sa.select(reports.c.id).where(reports.c.turn_id == turn_id))
    return report_id


def insert_report(
    connection: sa.Connection, caller: Caller, report_id: str, content: ReportContent, turn_id: str
) -> None:
    values = _serialize_content(content)
    connection.execute(
        reports.insert().values(id=report_id, owner=caller.id, version=1, turn_id=turn_id, **values)
    )


def update_report(connection: sa.Connection, report: Report, turn_id: str | None) -> bool:
    """Return False if the stored version is not `report.version`. A refresh has no `turn_id`."""
    origin = {"turn_id": turn_id} if turn_id else {"data_as_of": now()}
    statement = (
        reports.update()
        .where(reports.c.id == report.id, reports.c.version == report.version)
        .values(version=report.version + 1, **_serialize_content(report), **origin)
    )
    if not connection.execute(statement).rowcount:
        return False
    # `load_report` renamed the sources in the content, so the recorded names must follow.
    connection.execute(
        uses.update()
        .where(uses.c.report_id == report.id, uses.c.source_name.is_not(None), uses.c.target == sources.c.id)
        .values(source_name=sources.c.name)
    )
    return True


def update_sample_flag(connection: sa.Connection, report_id: str) -> None:
    """Set `sample` if the report has used the sample company's data."""
    sample_ids = (sa.select(each.c.id).where(each.c.owner == SAMPLE_OWNER) for each in (sources, documents))
    uses_sample = sa.exists().where(uses.c.report_id == report_id, uses.c.target.in_(sa.union(*sample_ids)))
    connection.execute(reports.update().where(reports.c.id == report_id, uses_sample).values(sample=True))


def delete_report(connection: sa.Connection, caller: Caller, report_id: str) -> bool:
    statement = reports.delete().where(reports.c.id == report_id, reports.c.owner == caller.id)
    return bool(connection.execute(statement).rowcount)


def _serialize_content(content: ReportContent) -> dict[str, str]:
    return {"title": content.title, "content": content.model_dump_json(include={*ReportContent.model_fields})}
