"""What `backup` and `restore` report."""

from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, Field

from insightflow.schemas.grants import Grant
from insightflow.schemas.people import Colleague


class BackedUp(BaseModel):
    file: Path
    bytes: int
    home: Path
    has_keys: bool = Field(description="It is encrypted under a passphrase, and contains `secret.key`.")
    secrets: list[str] = Field(description="What would be lost with `secret.key`.")


class RestoredUser(Colleague):
    groups: list[str]


class Restored(BaseModel):
    home: Path
    created_at: datetime = Field(description="When the backup was made.")
    missing_keys: list[str] = Field(description="The key files that were not found, and are new.")
    enter_again: list[str]
    interrupted_actions: int = Field(description="Under way at the backup, and now `outcome_unknown`.")
    pending_actions: int
    paused_schedules: int = Field(0, description="Scheduled queries and alerts that wait to be resumed.")
    users: list[RestoredUser] = Field(
        description="The accounts that were active at the backup, and are again."
    )
    grants: list[Grant] = Field(description="The grants that applied at the backup, and apply again.")
