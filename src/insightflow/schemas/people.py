"""People, their groups and their tokens."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, StringConstraints

Role = Literal["admin", "approver", "member"]
TokenScope = Literal["read", "ask", "upload", "propose", "approve", "metrics", "full"]
# The defaults for a new token.
TOKEN_SCOPES: tuple[TokenScope, ...] = ("read", "ask")
TOKEN_DAYS = 90

# A single line, with no control or bidirectional override characters.
Name = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=100, pattern="^[^\x00-\x1f\x7f-\x9f\u2028-\u202e]*$"
    ),
]
Email = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, max_length=254)]

BUILT_IN_ATTRIBUTES = ("id", "email", "groups")


def _reject_built_in_attribute(name: str) -> str:
    if name in BUILT_IN_ATTRIBUTES:
        raise ValueError(f"the attribute `{name}` is built in, and cannot be set")
    return name


AttributeName = Annotated[
    str, StringConstraints(pattern="^[a-z][a-z0-9_]{0,63}$"), AfterValidator(_reject_built_in_attribute)
]
AttributeValue = Annotated[str, StringConstraints(min_length=1, max_length=254, pattern="^[^\x00-\x1f]*$")]
AttributeValues = Annotated[
    list[AttributeValue],
    Field(max_length=1000),
    BeforeValidator(
        lambda value: [value] if isinstance(value, str) else value, json_schema_input_type=str | list[str]
    ),
]


class Colleague(BaseModel):
    """What everyone who is signed in may know of a person."""

    id: str
    name: str
    email: str | None = Field(description="The owner has none until they give one.")
    role: Role


class Person(Colleague):
    status: Literal["invited", "active", "disabled", "removed"] = Field(
        description="`invited` until they choose a password or use single sign-on, and again after a reset."
    )
    groups: list[str] = Field(description="Their names.")
    attributes: dict[str, list[str]] = Field({}, description="Row filters read them as `:user.NAME`.")
    created_at: datetime
    signed_in_at: datetime | None


class NewPerson(BaseModel):
    email: Email
    name: Name | None = Field(None, description="Unset: the address.")
    role: Role = "member"
    groups: list[str] = Field([], max_length=100, description="Ids or names.")


class PersonChange(BaseModel):
    name: Name | None = None
    email: Email | None = None
    role: Role | None = None
    disabled: bool | None = None
    attributes: dict[AttributeName, AttributeValues] | None = Field(
        None, max_length=100, description="Replaces those that it names. An empty list deletes one."
    )


class Invitation(BaseModel):
    person: Person
    url: str = Field(
        description="Lets its holder choose this person's password, once. It is not shown again."
    )
    expires_at: datetime


class GroupName(BaseModel):
    name: Name


class Group(BaseModel):
    id: str
    name: str
    members: list[Colleague]


class NewToken(BaseModel):
    name: Name = Field(description="What it is for.")
    scopes: list[TokenScope] = Field([*TOKEN_SCOPES], min_length=1, max_length=20)
    days: float = Field(TOKEN_DAYS, gt=0, le=366, description="How long it works.")


class Token(BaseModel):
    id: str
    name: str
    scopes: list[TokenScope]
    created_at: datetime
    used_at: datetime | None = Field(description="To within a few minutes.")
    expires_at: datetime


class IssuedToken(Token):
    token: str = Field(repr=False, description="It is not shown again.")
