"""Refer to sources by id, track their schemas, and record the columns that answers, actions and pins read."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

from insightflow.db.column_references import ANY, WHOLE_TABLE, find_references

revision = "0006"
down_revision = "0005"

_USES = sa.table(
    "uses",
    *map(sa.column, ["id", "turn_id", "action_id", "pin_id", "target", "keeper", "source_name"]),
    *map(sa.column, ["table_name", "column_name", "revision"]),
)


def upgrade() -> None:
    op.add_column("sources", sa.Column("schema_snapshot", sa.Text(), nullable=True))
    op.add_column("sources", sa.Column("pending_changes", sa.Integer(), server_default="0", nullable=False))
    hidden_columns = op.create_table(
        "hidden_columns",
        sa.Column("source_id", sa.String(length=32), nullable=False),
        sa.Column("table_name", sa.Text(), nullable=False),
        sa.Column("column_name", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("source_id", "table_name", "column_name", name=op.f("pk_hidden_columns")),
    )
    with op.batch_alter_table("uses") as batch:
        batch.add_column(sa.Column("pin_id", sa.String(length=32), nullable=True))
        batch.create_foreign_key(op.f("fk_uses_pin_id"), "pins", ["pin_id"], ["id"], ondelete="CASCADE")
    op.create_index(op.f("ix_uses_pin_id"), "uses", ["pin_id"], unique=False)
    for name in ("source_name", "table_name", "column_name"):
        op.add_column("uses", sa.Column(name, sa.Text(), nullable=True))
    op.add_column("uses", sa.Column("revision", sa.Integer(), server_default="0", nullable=False))
    op.add_column("golden_questions", sa.Column("source_ids", sa.JSON(), server_default="{}", nullable=False))

    sources = list(_select("SELECT id, name, kind, keeper, document_id, teaching FROM sources"))
    op.bulk_insert(hidden_columns, [row for source in sources for row in _list_hidden_columns(source)])
    _link_golden_questions({source.name.casefold(): source.id for source in sources})
    for source in sources:
        _record_turns(source)
        _record_actions(source)
        for pin in _select("SELECT id, sql FROM pins WHERE source_id = :id", id=source.id):
            _record_columns(source, {"pin_id": pin.id}, find_references(pin.sql, source.kind))


def _select(sql: str, **parameters: str | int) -> sa.Result[*tuple[Any, ...]]:
    return op.get_bind().execute(sa.text(sql), parameters)


def _list_hidden_columns(source: sa.Row[*tuple[Any, ...]]) -> list[dict[str, object]]:
    """What the teaching hides by name. The rest is added when the source is next read."""
    references = set()
    for table_name, lesson in json.loads(source.teaching).get("tables", {}).items():
        for column_name, each in [(WHOLE_TABLE, lesson), *lesson.get("columns", {}).items()]:
            if each.get("hidden"):
                references.add((table_name.casefold(), column_name.casefold()))
    return [{"source_id": source.id, "table_name": t, "column_name": c, "revision": 0} for t, c in references]


def _link_golden_questions(ids_by_name: dict[str, str]) -> None:
    table = sa.table(
        "golden_questions", sa.column("id"), sa.column("golden", sa.JSON), sa.column("source_ids", sa.JSON)
    )
    for row in op.get_bind().execute(table.select()).all():
        names = [row.golden.get("source") or "", *(row.golden.get("sources") or ())]
        source_ids = {name: ids_by_name[name.casefold()] for name in names if name.casefold() in ids_by_name}
        op.execute(table.update().where(table.c.id == row.id).values(source_ids=source_ids))


def _record_turns(source: sa.Row[*tuple[Any, ...]]) -> None:
    for use in _select("SELECT * FROM uses WHERE target = :id AND turn_id IS NOT NULL", id=source.id).all():
        answers = _select(
            "SELECT CAST(answer AS TEXT) FROM messages WHERE turn_id = :id AND answer IS NOT NULL",
            id=use.turn_id,
        )
        queries = [query for answer in answers.scalars() for query in json.loads(answer).get("queries", ())]
        stored_names, name = {query["source"] for query in queries}, source.name
        others = _select(
            "SELECT 1 FROM uses WHERE turn_id = :turn "
            "AND target NOT IN (SELECT id FROM documents) AND target != :id",
            turn=use.turn_id,
            id=source.id,
        )
        if not others.first() and len(stored_names) == 1:  # it may have been renamed already
            [name] = stored_names
        op.execute(_USES.update().where(_USES.c.id == use.id).values(source_name=name))
        references = set() if queries else {(ANY, ANY)}
        for query in queries:
            if query["source"] == name:
                references |= find_references(query["sql"], source.kind, query["columns"])
        _record_columns(source, {"turn_id": use.turn_id}, references)
    if source.document_id:  # its passages show every visible column
        for use in _select("SELECT * FROM uses WHERE target = :id", id=source.document_id).all():
            _record_columns(source, {"turn_id": use.turn_id, "action_id": use.action_id}, [(ANY, ANY)])


def _record_actions(source: sa.Row[*tuple[Any, ...]]) -> None:
    of_actions = _USES.c.action_id.is_not(None) & (_USES.c.target == source.id) & _USES.c.table_name.is_(None)
    op.execute(_USES.update().where(of_actions).values(source_name=source.name))
    actions = _select(
        "SELECT DISTINCT a.id, CAST(a.payload AS TEXT) AS payload "
        "FROM actions a JOIN uses u ON u.action_id = a.id WHERE u.target = :id AND u.table_name IS NULL",
        id=source.id,
    )
    for action in actions.all():
        statements = list(_find_statements(json.loads(action.payload)))
        references = {reference for sql in statements for reference in find_references(sql, source.kind)}
        _record_columns(source, {"action_id": action.id}, references or [(ANY, ANY)])


def _find_statements(payload: dict[str, Any]) -> Iterator[str]:
    for part in (payload, *payload.get("attachments", ())):
        if part.get("sql"):
            yield part["sql"]


def _record_columns(
    source: sa.Row[*tuple[Any, ...]], subject: dict[str, str], references: Iterable[tuple[str, str]]
) -> None:
    """A named column was visible when it was read, so its revision precedes every hidden column's."""
    rows = [
        {"table_name": table_name, "column_name": column_name, "revision": 0 if column_name == ANY else -1}
        for table_name, column_name in references
        if not ("pin_id" in subject and column_name == ANY)
    ]
    if rows:
        op.get_bind().execute(_USES.insert().values(target=source.id, keeper=source.keeper, **subject), rows)
