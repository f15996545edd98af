"""Logs, spans, retention and backups."""

from typing import Literal

from pydantic import BaseModel, Field, SecretStr

_CENTURY = 36_500


class OperationSettings(BaseModel):
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="`info` logs each turn, and `debug` each model call and request too."
    )
    log_format: Literal["json", "text"] | None = Field(
        None, description="Unset: `text` on a terminal, else one JSON object a line."
    )
    log_megabytes: float = Field(
        20, gt=0, description="The size at which a background server's log becomes `server.log.1`."
    )
    otlp_url: str | None = Field(
        None,
        pattern=r"^https?://[^/\s]",
        description="An OpenTelemetry collector's OTLP/HTTP address. Unset: no spans are made.",
    )
    keep_logs_days: float = Field(
        400,
        ge=0,
        le=_CENTURY,
        description="How long model calls, agent runs and schedule runs are kept. 0: for ever.",
    )
    keep_events_days: float = Field(
        90, ge=0, le=_CENTURY, description="How long an ended turn's trace is kept. 0: for ever."
    )
    keep_checkpoints_days: float = Field(
        1, ge=0, le=_CENTURY, description="How long finished jobs and orphaned checkpoints stay. 0: for ever."
    )
    backup_passphrase: SecretStr | None = Field(
        None, description="Encrypts a whole backup, `secret.key` included, and decrypts it at a restore."
    )
    backup_before_migration: bool = Field(
        True, description="Back up into the home's `backups` directory before an upgrade changes the records."
    )
