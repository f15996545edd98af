"""Connectors, which keep a collection in sync with a wiki or a drive."""

import re
from datetime import datetime
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

ConnectorKind = Literal["confluence", "mediawiki", "s3", "webdav"]
IntervalMinutes = Annotated[int, Field(ge=1, le=43_200, description="The time between syncs.")]
Text = Annotated[str, Field(min_length=1, max_length=2000, pattern=r"^[^\x00-\x1f\x7f]+$")]

_SCOPE_FORMATS = {
    "confluence": (r"~?[\w.@:-]+", "a space key, such as ENG"),
    "mediawiki": (r"([0-9]{1,9}(, ?[0-9]{1,9})*)?", "namespace numbers, such as 0,12"),
    "s3": (r"[\w.-]+(/.*)?", "a bucket and an optional prefix, such as reports/2026"),
}


class NewConnector(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, str_strip_whitespace=True)

    name: Text = Field(description="Also the name of the new collection that it fills.")
    kind: ConnectorKind
    url: Text = Field(
        description="Confluence's base URL, MediaWiki's api.php, the S3 endpoint, or the WebDAV directory."
    )
    scope: Text | None = Field(
        None, description="A space key, namespace numbers, a bucket and prefix, or a subdirectory."
    )
    region: Annotated[str, Field(pattern=r"^[a-zA-Z0-9-]{1,63}$")] | None = Field(
        None, description="For S3. Unset: us-east-1."
    )
    username: Text | None = Field(None, description="For S3, the access key id.")
    secret: Text | None = Field(None, repr=False, description="A password, API token or secret access key.")
    interval_minutes: IntervalMinutes = 60

    @field_validator("url")
    @classmethod
    def _validate_url(cls, url: str) -> str:
        try:
            parts = urlsplit(url)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
            (parts.hostname or "").encode("idna")
        except ValueError:  # its message can quote a password
            is_valid = False
        if not is_valid or "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("must be an http or https URL without credentials, a query or a fragment")
        return url

    @model_validator(mode="after")
    def _validate_for_kind(self) -> Self:
        pattern, expected = _SCOPE_FORMATS.get(self.kind, (".*", ""))
        if not re.fullmatch(pattern, self.scope or ""):
            raise ValueError(f"scope must be {expected}")
        if self.username and not self.secret:
            raise ValueError("username needs a secret")
        if self.secret and not self.username and self.kind != "confluence":
            raise ValueError("secret needs a username")
        return self


class ConnectorChange(BaseModel):
    """Fields that are unset or null keep their values."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    username: Text | None = None
    secret: Text | None = Field(None, repr=False)
    interval_minutes: IntervalMinutes | None = None


class Connector(BaseModel):
    name: str = Field(description="Also the name of its collection.")
    kind: ConnectorKind
    url: str
    scope: str | None
    region: str | None
    username: str | None
    has_secret: bool
    interval_minutes: int
    from_settings: bool = Field(
        description="It is defined by settings, and cannot be changed or deleted here."
    )
    document_count: int
    syncing: bool = Field(description="A sync is due or running.")
    synced_at: datetime | None = Field(description="When the last sync ended, with or without a `problem`.")
    next_sync_at: datetime
    problem: str | None = Field(description="Why the last sync failed, wholly or for some items.")
