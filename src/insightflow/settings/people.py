"""Accounts and signing in."""

from pydantic import BaseModel, Field, HttpUrl, IPvAnyNetwork, field_validator


class PeopleSettings(BaseModel):
    public_url: str | None = Field(
        None, description="Where people reach the server, such as https://insightflow.example.com."
    )
    allowed_hosts: list[str] = Field(
        [], description="Host names the server answers to, besides loopback and the public URL's."
    )
    trusted_proxies: list[IPvAnyNetwork] = Field(
        default=["127.0.0.1", "::1"],
        validate_default=True,
        description="Addresses or networks of the proxies whose X-Forwarded-For header is trusted.",
    )
    link_minutes: float = Field(10, gt=0, le=1440, description="How long a sign-in link works.")
    invitation_hours: float = Field(
        72, gt=0, le=720, description="How long an invitation or reset link works."
    )
    session_days: float = Field(30, gt=0, le=400, description="How long a browser stays signed in.")
    oidc_session_hours: float = Field(
        12,
        gt=0,
        le=9600,
        description="How long after a user's last single sign-on their sessions last.",
    )
    oidc_token_days: float = Field(
        7, gt=0, le=400, description="How long after a user's last single sign-on their API tokens work."
    )
    upload_quota_megabytes: float = Field(
        5000, gt=0, description="The most that one person's uploads may add up to. Admins have no limit."
    )

    def get_public_origin(self, request_origin: str) -> str:
        """The origin for links: `public_url`, or else the one that the request was sent to."""
        return self.public_url or request_origin.rstrip("/")

    @field_validator("public_url")
    @classmethod
    def _normalize_origin(cls, text: str | None) -> str | None:
        """Normalize to the form of a browser's Origin header."""
        if text is None:
            return None
        try:
            url = HttpUrl(text)
            valid = url.path == "/" and not (url.username or url.password or url.query or url.fragment)
        except ValueError:
            valid = False
        if not valid:
            raise ValueError("must look like https://insightflow.example.com, with no path")
        return str(url).rstrip("/")
