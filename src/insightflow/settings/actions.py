"""Settings for actions."""

from pathlib import Path
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, NonNegativeFloat, SecretStr, field_validator


class ActionSettings(BaseModel):
    smtp_url: SecretStr | None = Field(
        None, description="The mail server, as smtp:// or smtps://. Unset: emails are saved as drafts."
    )
    smtp_ca_file: Path | None = Field(
        None, description="A private certificate authority that signed its certificate."
    )
    mail_from: str | None = Field(None, description="The sender of emails.")
    approval_hours: float = Field(24, gt=0, description="How long after its proposal an action may run.")
    delivery_seconds: float = Field(30, gt=0, description="How long to wait for a mail server or webhook.")
    retry_seconds: list[NonNegativeFloat] = Field(
        [2, 10, 60], description="The pause before each retry of an action that is safe to retry."
    )
    max_recipients: int = Field(500, gt=0, description="Recipients under one approval.")
    max_action_megabytes: float = Field(20, gt=0, description="The size of one action, with its files.")
    max_write_rows: int = Field(1000, gt=0, description="Rows that one database write may touch.")

    @field_validator("smtp_url")
    @classmethod
    def _validate_smtp_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        try:
            parts = urlsplit(url.get_secret_value())
            valid = parts.scheme in ("smtp", "smtps") and parts.hostname and parts.port != 0
        except ValueError:  # the exception's message can contain part of the password
            valid = False
        if not valid:
            raise ValueError(
                "must look like smtp://user:password@host:587 or smtps://host, "
                "with any / ? or # in the password percent-encoded"
            )
        return url
