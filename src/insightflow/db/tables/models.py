"""The log of model calls. It holds counts, and never a question, a prompt or a reply."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_as_dataclass, mapped_column, registry

from insightflow.db.tables.base import Serial, Timestamp, metadata, now


def _build_partial_index(name: str, where: str, *columns: str) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


@mapped_as_dataclass(registry(metadata=metadata, type_annotation_map={str: sa.Text, float: sa.Float}))
class ModelCall:
    __tablename__ = "model_calls"
    __table_args__ = (
        # Covering indexes: the dashboard's range scans need no sort and no table lookup.
        sa.Index(
            "ix_model_calls_totals",
            *("agent", "model", "at", "seconds", "prompt_tokens", "cached_tokens", "completion_tokens"),
        ),
        _build_partial_index("ix_model_calls_latency", "error IS NULL", "seconds", "at"),
        _build_partial_index("ix_model_calls_failed", "error IS NOT NULL", "at", "agent"),
    )

    id: Mapped[int] = mapped_column(Serial, primary_key=True, init=False)
    at: Mapped[datetime] = mapped_column(Timestamp, index=True, init=False, default_factory=now)
    caller_id: Mapped[str]
    turn_id: Mapped[str | None] = mapped_column(index=True)
    agent: Mapped[str]
    model: Mapped[str]
    temperature: Mapped[float]
    prompt_tokens: Mapped[int]
    cached_tokens: Mapped[int]
    completion_tokens: Mapped[int]
    seconds: Mapped[float]
    error: Mapped[str | None]


model_calls = metadata.tables[ModelCall.__tablename__]
