"""Record that every earlier use of a source had unrestricted access.

It follows 0009, which rebuilds `uses` on SQLite and so deletes the rows that refer to it.
"""

from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.execute(
        "INSERT INTO use_restrictions (use_id) SELECT id FROM uses "
        "WHERE table_name IS NULL AND id NOT IN (SELECT use_id FROM use_restrictions)"
    )
