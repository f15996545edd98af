"""Alembic's environment script. The connection comes from `create_alembic_config`."""

from typing import Any, Literal

from alembic import context

from insightflow.db.migrations import VERSION_TABLE
from insightflow.db.tables import metadata
from insightflow.db.tables.base import Timestamp


def _render_item(kind: str, item: Any, _: Any) -> str | Literal[False]:
    """Renders SQLAlchemy's own types, so that a migration does not depend on the application's."""
    return "sa.DateTime(timezone=True)" if kind == "type" and isinstance(item, Timestamp) else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
    render_item=_render_item,
)
context.run_migrations()
