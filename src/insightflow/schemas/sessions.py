"""Signing a browser in."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from insightflow.schemas.people import Colleague, Email

Secret = Annotated[str, Field(max_length=256, repr=False)]
NewPassword = Annotated[Secret, Field(min_length=12)]


class SignInLink(BaseModel):
    url: str = Field(description="Works once. Its code is in the fragment, which no request carries.")
    expires_at: datetime


class SignIn(BaseModel):
    code: Secret = Field(description="What follows `#code=` in the link.")


class PasswordSignIn(BaseModel):
    email: Email
    password: Secret


class InvitationCode(BaseModel):
    code: Secret = Field(description="What follows `#invite=` in an invitation or reset link.")


class Acceptance(InvitationCode):
    password: NewPassword


class PasswordChange(BaseModel):
    current: Secret = Field("", description="Left out by an owner who has no password yet.")
    password: NewPassword


class SsoRedirect(BaseModel):
    url: str = Field(description="The identity provider's authorization URL, for the browser to open.")


class SsoCallback(BaseModel):
    """The query parameters with which the identity provider redirected the browser back."""

    state: Secret
    code: str | None = Field(None, max_length=8000, repr=False)
    error: str | None = Field(None, max_length=200)
    error_description: str | None = Field(None, max_length=2000)


class User(Colleague):
    is_admin: bool
    has_password: bool
    uses_sso: bool = Field(False, description="The account is linked to an identity provider.")


class Session(BaseModel):
    user: User | None = Field(description="None when signed out.")
    passwords: bool = Field(description="Whether anyone signs in with a password here.")
    team: bool = Field(description="Whether there is anyone besides the owner.")
    sso: bool = Field(False, description="Whether single sign-on is set up.")
    sso_required: bool = Field(False, description="Whether only the owner can use a password.")


class SignedIn(BaseModel):
    """A browser that is signed in."""

    id: str
    browser: str = Field(description="Its User-Agent header.")
    address: str = Field(description="Where it signed in from.")
    current: bool = Field(description="Whether it made this request.")
    created_at: datetime
    used_at: datetime | None = Field(description="To within a few minutes.")
    expires_at: datetime
